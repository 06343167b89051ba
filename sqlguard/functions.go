package sqlguard

import (
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/mantlet-mcp/mantlet/internal/wildcard"
)

// call notes a function that is called.
func (r *reading) call(offset int, parts ...string) {
	name := lower(strings.Join(parts, "."))
	r.remember(&r.Functions, name)
	class := r.grammar.risks().class(name)
	// Among PostgreSQL's own pg_ functions the rule is turned round, as each release adds some that act.
	if class == "" && r.Dialect == Postgres && !postgresRisks().knows(name) && matchFunction("pg_*", name) {
		class = "admin"
	}
	// These take several arguments, so t.pgr_status is a column and no call.
	if r.Dialect == Postgres && (matchFunction("pgr_*", name) || matchFunction("cypher", name)) {
		class = "sql"
	}
	// MariaDB looks its own functions up with a collation that ignores accents.
	if class == "" && r.Dialect == MySQL && len(parts) == 1 && utf8.RuneCountInString(name) != len(name) {
		class = "disguised"
	}
	r.judge(offset, name, class)
}

// mayCall notes a name that is a call if such a function exists, and else a column or table.
func (r *reading) mayCall(offset int, name string) {
	name = lower(name)
	if r.judge(offset, name, r.grammar.risks().class(name)) {
		r.remember(&r.Functions, name)
	}
}

func (r *reading) judge(offset int, name, class string) (found bool) {
	r.last = offset
	listed := func(patterns []string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool { return matchFunction(lower(pattern), name) })
	}
	switch {
	case listed(r.DenyFunctions):
		r.add(Finding{Type: Function, Class: "denied", Name: name}, r.place(offset))
	case class != "":
		r.add(Finding{Type: Function, Class: class, Name: name, Listed: listed(r.AllowFunctions)}, r.place(offset))
	default:
		return false
	}
	return true
}

// matchFunction ignores what name has in front of as many parts as the pattern has.
func matchFunction(pattern, name string) bool {
	for extra := strings.Count(name, ".") - strings.Count(pattern, "."); extra > 0; extra-- {
		_, name, _ = strings.Cut(name, ".")
	}
	return wildcard.Match(pattern, name)
}

// risks are a dialect's functions that do more than compute. A list of all the
// harmless ones would refuse every extension and every function of the user's own.
type risks struct {
	names    map[string]string
	patterns map[byte][][2]string // by first letter, with the class; the first that matches counts
}

func (k *risks) class(name string) string {
	class, _ := k.find(name)
	return class
}

func (k *risks) knows(name string) bool {
	_, ok := k.find(name)
	return ok
}

func (k *risks) find(name string) (class string, ok bool) {
	if class, ok := k.names[name[strings.LastIndexByte(name, '.')+1:]]; ok {
		return class, true
	}
	// A pattern starts where one of the name's parts does.
	for part := range strings.SplitSeq(name, ".") {
		if part == "" {
			continue
		}
		for _, p := range k.patterns[part[0]] {
			if matchFunction(p[0], name) {
				return p[1], true
			}
		}
	}
	return "", false
}

// newRisks reads words: "class:" starts a class, and "harmless:" the exceptions to a later pattern.
func newRisks(table string) *risks {
	k := &risks{names: map[string]string{}, patterns: map[byte][][2]string{}}
	var class string
	for w := range strings.FieldsSeq(table) {
		switch heading, ok := strings.CutSuffix(w, ":"); {
		case ok:
			class = strings.TrimPrefix(heading, "harmless")
		case strings.ContainsAny(w, "*."):
			k.patterns[w[0]] = append(k.patterns[w[0]], [2]string{w, class})
		default:
			k.names[w] = class
		}
	}
	return k
}

var postgresRisks = sync.OnceValue(func() *risks {
	return newRisks(`
	harmless: pgmq.metrics* pgmq.list_queues partman.show_*
	file: pg_read_* pg_ls_* pg_stat_file pg_file_* pg_logdir_ls pg_current_logfile pg_hba_file_rules pg_ident_file_mappings
		pg_show_all_file_settings lo_import lo_export autoprewarm_* read_csv read_csv_auto read_parquet read_json read_text read_blob
		iceberg_scan delta_scan utl_file.* xslt_process st_fromgdalraster st_asgdalraster
		pg_get_wal_record* pg_get_wal_block_info pg_get_wal_stats* get_raw_page list_postgres_log_files
	network: dblink dblink_* postgres_fdw_* http http_get http_post http_put http_patch http_delete http_head http_set_curlopt
		net.* aws_s3.* aws_lambda.* azure_storage.* azure_ai.* azure_openai.* google_ml.* pg_notify
		utl_http.* utl_smtp.* utl_mail.* aws_bedrock.* aws_sagemaker.* aws_comprehend.* ai.openai_* ai.ollama_* ai.anthropic_*
	setting: set_config setseed set_limit set_user set_user_u reset_user set_session_auth isn_weak pg_reload_conf
	sleep: pg_sleep pg_sleep_for pg_sleep_until dbms_lock.* dbms_alert.* dbms_pipe.*
	sql: query_to_xml* cursor_to_xml* table_to_xml* schema_to_xml* database_to_xml* ts_stat ts_rewrite crosstab crosstab2 crosstab3
		crosstab4 connectby xpath_table cron.* duckdb.* dbms_sql.* pg_background_* run_command_on_* graphql.resolve
		graphql_public.graphql pglogical.* pgtle.*
	lock: pg_advisory_* pg_try_advisory_*
	write: nextval setval lo_create lo_creat lo_unlink lo_put lo_from_bytea lo_open lo_truncate lo_truncate64 lowrite
		txid_current pg_current_xact_id brin_summarize_* brin_desummarize_range gin_clean_pending_list heap_force_*
		addgeometrycolumn dropgeometrycolumn dropgeometrytable updategeometrysrid populate_geometry_columns
		addrasterconstraints droprasterconstraints addoverviewconstraints dropoverviewconstraints updaterastersrid st_createoverview
		createtopology droptopology copytopology addtopogeometrycolumn droptopogeometrycolumn createtopogeom totopogeom cleartopogeom
		topogeo_* st_inittopogeo st_createtopogeo postgis_extensions_upgrade lockrow unlockrows enablelongtransactions disablelongtransactions
		create_hypertable drop_chunks compress_chunk decompress_chunk add_retention_policy add_compression_policy remove_retention_policy
		remove_compression_policy add_continuous_aggregate_policy add_job alter_job delete_job create_distributed_table
		create_reference_table undistribute_table partman.* repack.* pgmq.* vault.* create_graph drop_graph
	admin: binary_upgrade_* pg_terminate_backend pg_cancel_backend pg_promote pg_stat_reset* pg_stat_statements_reset pg_create_* pg_drop_*
		pg_copy_* pg_replication_* pg_logical_* pg_backup_* pg_start_backup pg_stop_backup pg_log_backend_memory_contexts pg_import_*
		pg_prewarm pg_truncate_* pg_buffercache_evict* pg_restore_* pg_clear_*_stats
	harmless: pg_get_* pg_stat_get_* pg_*_size pg_*_is_visible pg_size_* pg_typeof pg_backend_pid pg_blocking_pids pg_has_role
		pg_is_* pg_postmaster_start_time pg_conf_load_time pg_client_encoding pg_encoding_* pg_char_to_encoding pg_collation_for
		pg_column_* pg_index_* pg_indexam_* pg_relation_* pg_filenode_relation pg_tablespace_* pg_partition_* pg_describe_object
		pg_identify_object* pg_options_to_table pg_input_* pg_current_wal_* pg_last_* pg_wal_lsn_diff pg_walfile_name* pg_lsn*
		pg_current_snapshot pg_current_xact_id_if_assigned pg_snapshot_* pg_visible_in_snapshot pg_xact_* pg_my_temp_schema
		pg_trigger_depth pg_listening_channels pg_lock_status pg_timezone_* pg_available_* pg_show_all_settings pg_jit_available
		pg_sequence_last_value pg_stat_statements pg_basetype pg_safe_snapshot_blocking_pids pg_settings_get_flags
		pg_control_* pg_sequence_parameters pg_stat_have_stats pg_numa_available pg_notification_queue_usage pg_mcv_list_items pg_split_walfile_name pg_cursor pg_prepared_*
		pg_stat_statements_info pg_visibility* pg_freespace pg_relpages pg_buffercache_summary pg_buffercache_usage_counts
		pg_buffercache_pages pg_config pg_extension_update_paths pg_*collation_actual_version pg_show_replication_origin_status`)
})

var mysqlRisks = sync.OnceValue(func() *risks {
	return newRisks(`
	file: load_file load_rewrite_rules audit_log_* binlog_gtid_pos
	network: spider_* lambda_sync lambda_async http_get http_post asynchronous_connection_failover_*
	sleep: sleep benchmark master_pos_wait source_pos_wait master_gtid_wait wait_for_executed_gtid_set wait_until_sql_thread_after_gtids
		wsrep_sync_wait_upto_gtid
	lock: get_lock release_lock release_all_locks service_get_* service_release_locks version_tokens_*
	write: nextval setval
	admin: sys_exec sys_eval sys_get sys_set keyring_* group_replication_* set_firewall_mode mysql_firewall_* mroonga_command`)
})

var sqliteRisks = sync.OnceValue(func() *risks {
	return newRisks(`
	file: load_extension readfile writefile fsdir lsmode zipfile fileio_* sqlite_dbpage sqlite_dbdata sqlite_dbptr sqlite_log realpath
		lines_read blobfromfile blobtofile xb_loadxml xb_storexml importshp importdbf importxls importgeojson importdxf* importzip*
		exportshp exportdbf exportkml exportgeojson* exportdxf
	network: http_get http_get_* http_post http_post_* http_do http_do_* importwfs
	sleep: sleep usleep
	sql: eval sha3_query sha1_query define undefine bytecode tables_used sqlproc_execute* storedproc_execute*
	write: optimize initspatialmetadata* addgeometrycolumn recovergeometrycolumn discardgeometrycolumn createspatialindex
		disablespatialindex updatelayerstatistics droptable dropgeotable renametable renamecolumn clonetable
	admin: edit fts3_tokenizer fts5 icu_load_collation sqlite_rename_* sqlite_drop_column sqlite_attach sqlite_detach`)
})

var bigQueryRisks = sync.OnceValue(func() *risks {
	return newRisks(`
	sql: external_query
	file: external_object_transform obj.*
	harmless: ai.forecast ai.detect_anomalies ai.evaluate
	network: ai.* ml.generate_* ml.translate ml.transcribe ml.understand_text ml.annotate_image ml.process_document
	admin: bq.*`)
})

var sqlServerRisks = sync.OnceValue(func() *risks {
	return newRisks(`
	sql: openquery
	network: openrowset opendatasource ai_* invoke_external_api
	file: fn_xe_file_target_read_file fn_xe_telemetry_blob_target_read_file fn_trace_gettable fn_get_audit_file* fn_dump_dblog* fn_dblog*
		fn_full_dblog fn_msxe_read_event_stream fn_db_backup_file_snapshots dm_os_file_exists dm_os_enumerate_filesystem dm_db_page_info`)
})

var clickHouseRisks = sync.OnceValue(func() *risks {
	return newRisks(`
	file: file filecluster filesystem sqlite catboostevaluate modelevaluate
	network: url urlcluster s3 s3cluster s3queue gcs oss cosn hdfs hdfscluster azureblobstorage* azurequeue iceberg* deltalake* hudi hudicluster paimon*
		remote remotesecure cluster clusterallreplicas mysql postgresql mongodb redis jdbc odbc hive arrowflight ytsaurus kafka rabbitmq nats
		hascolumnintable aigenerate aiembed aiclassify aiextract aitranslate
	sleep: sleep sleepeachrow
	sql: merge dictionary loop eval mergetreeindex mergetreeprojection mergetreeanalyzeindexes* mergetreetextindex
		timeseriesdata timeseriestags timeseriesmetrics timeseriesselector prometheusquery*
	write: generateserialid
	admin: executable getclienthttpheader addresstoline* addresstosymbol logtrace`)
})

var duckDBRisks = sync.OnceValue(func() *risks {
	return newRisks(`
	file: read_csv* read_json* read_ndjson* read_parquet read_text read_blob read_xlsx read_avro read_duckdb read_arrow sniff_csv
		parquet_scan parquet_metadata parquet_schema parquet_file_metadata parquet_kv_metadata parquet_full_metadata parquet_bloom_probe
		st_read st_read_meta st_readosm st_readshp shapefile_meta iceberg_* delta_scan delta_list_files ducklake_* sqlite_scan sqlite_attach
		arrow_scan* duckdb_external_file_cache duckdb_temporary_files
	network: postgres_scan* postgres_attach postgres_query postgres_execute mysql_scan mysql_query mysql_execute odbc_* http_get http_post http_head
		start_ui start_ui_server md_run quack_* load_aws_credentials
	sql: query_table json_execute_serialized_sql sqlite_query
	sleep: sleep_ms
	setting: setseed enable_logging disable_logging enable_profiling disable_profiling enable_peg_parser disable_peg_parser
	write: nextval setval checkpoint force_checkpoint truncate_duckdb_logs write_log dbgen dsdgen
	admin: getenv duckdb_secrets which_secret`)
})
