package sqlguard

import (
	"errors"
	"strings"

	"github.com/sqlc-dev/meyer/ast"
	"github.com/sqlc-dev/meyer/parser"
)

var sqlite = grammar{
	title:    "SQLite",
	lexicons: []lexicon{{quotes: "'\"`"}},
	schema:   "main",
	folds:    true,
	exact:    true,
	parse:    parseSQLite,
	visit:    visitSQLite,
	logic:    sqliteLogic,
	risks:    func() *risks { return sqliteRisks() },
	nodes: `SelectStmt SelectQuery ValuesClause CompoundOp ResultColumn TableRef JoinOperator OrderingTerm Limit WindowDef FrameBound
		ExplainStmt Ident QualifiedName QualifiedRef Star Literal BindParam BinaryExpr UnaryExpr ParenExpr LikeExpr IsExpr NullCheckExpr
		BetweenExpr InExpr CaseExpr CaseWhen CastExpr CollateExpr FuncCall ExistsExpr SubqueryExpr VectorExpr TypeName
		InsertStmt Upsert SetPair UpdateStmt DeleteStmt
		CreateTableStmt CreateIndexStmt CreateViewStmt TableOption ColumnDef ColumnName ColumnConstraint TableConstraint IndexedColumn
		ForeignKeyClause ForeignKeyArg DeferClause AlterTableStmt DropTableStmt DropViewStmt DropIndexStmt DropTriggerStmt`,
}

// Pragmas that only read, each between spaces. The last kind sets its value if it is given one.
const (
	tablePragmas   = " table_info table_xinfo table_list index_list foreign_key_list foreign_key_check "
	readingPragmas = " index_info index_xinfo integrity_check quick_check database_list collation_list function_list module_list" +
		" pragma_list compile_options page_count freelist_count data_version" + duckDBPragmas
	settingPragmas = " application_id auto_vacuum busy_timeout cache_size encoding foreign_keys journal_mode page_size query_only" +
		" recursive_triggers schema_version synchronous temp_store user_version max_page_count locking_mode mmap_size journal_size_limit" +
		" wal_autocheckpoint automatic_index cache_spill defer_foreign_keys read_uncommitted secure_delete trusted_schema writable_schema" +
		" analysis_limit cell_size_check ignore_check_constraints legacy_alter_table reverse_unordered_selects threads" +
		" fullfsync checkpoint_fullfsync soft_heap_limit hard_heap_limit default_cache_size "
	// rowFunctions stand in FROM and read only their arguments. Any other name there may be a virtual table.
	rowFunctions = " json_each json_tree jsonb_each jsonb_tree generate_series "
)

func parseSQLite(_ *reading, sql string) ([]any, *syntaxError) {
	statements, err := parser.Options{UpdateDeleteLimit: true}.ParseString(sql)
	if e, ok := errors.AsType[*parser.Error](err); ok {
		return nil, &syntaxError{e.Offset, e.Message}
	} else if err != nil {
		return nil, &syntaxError{message: err.Error()}
	}
	return operands(statements...), nil
}

func visitSQLite(r *reading, node any) bool {
	switch n := node.(type) {
	case *ast.Ident:
		r.last = n.Start
	case *ast.SelectStmt:
		r.statement("select")
	case *ast.With:
		var ctes []cte
		for _, c := range n.CTEs {
			ctes = append(ctes, cte{c.Name.Name, c.Select})
		}
		r.with(ctes, true, true)
		return false
	case *ast.TableRef:
		sqliteSource(r, n.Name, n.HasArgs)
	case *ast.InExpr:
		sqliteSource(r, n.Table, n.HasArgs)
	case *ast.FuncCall:
		r.call(n.Start, n.Name.Name)
	case *ast.LikeExpr:
		r.mayCall(n.Op.Start, n.Op.Name)
	case *ast.ExplainStmt:
		r.explain(false)
	case *ast.PragmaStmt:
		name := lower(n.Name.Name.Name)
		if !among(tablePragmas, name) && !among(readingPragmas, name) && (n.HasValue || !among(settingPragmas, name)) {
			return r.opaque("set")
		}
		r.statement("show")
		if n.HasValue && among(tablePragmas, name) {
			r.table(n.Start, sqliteName(n.Name)[0], strings.Trim(n.Value, "'\"`[]"))
		}
		return false
	default:
		return visitSQLiteWrite(r, node)
	}
	return true
}

func sqliteName(n *ast.QualifiedName) []string {
	if n.Schema == nil {
		return []string{"", n.Name.Name}
	}
	return []string{n.Schema.Name, n.Name.Name}
}

func sqliteSource(r *reading, n *ast.QualifiedName, called bool) {
	if n == nil {
		return
	}
	name := lower(n.Name.Name)
	if called && among(rowFunctions, name) {
		r.call(n.Start, name)
		return
	}
	r.source(n.Start, sqliteName(n)...)
	r.virtualTable(n.Start, name, called)
}

// virtualTable minds that a table-valued function needs no brackets: WHERE can give it its arguments.
func (r *reading) virtualTable(offset int, name string, called bool) {
	if pragma, ok := strings.CutPrefix(name, "pragma_"); ok && !among(tablePragmas+readingPragmas+settingPragmas, pragma) {
		r.judge(offset, name, "setting")
	} else if called || among(" file network ", sqliteRisks().class(name)) || name == "bytecode" || name == "tables_used" {
		r.mayCall(offset, name)
	}
}

func visitSQLiteWrite(r *reading, node any) bool {
	target := func(n *ast.QualifiedName) {
		r.table(n.Start, sqliteName(n)...)
		r.virtualTable(n.Start, lower(n.Name.Name), false)
	}
	switch n := node.(type) {
	case *ast.InsertStmt:
		r.effect("insert", "INSERT", "insert", "replace")
		if n.Replace || n.OrConflict == ast.ConflictReplace {
			r.effect("update", "REPLACE of a row")
		}
		target(n.Table)
	case *ast.Upsert:
		if !n.DoNothing {
			r.effect("update", "ON CONFLICT DO UPDATE", "conflict")
		}
	case *ast.UpdateStmt:
		r.change("update", n.Where)
		target(n.Table)
	case *ast.DeleteStmt:
		r.change("delete", n.Where)
		target(n.Table)
	case *ast.CreateTableStmt:
		r.define("create")
		target(n.Name)
	case *ast.CreateViewStmt:
		r.define("create")
		target(n.Name)
	case *ast.CreateIndexStmt:
		r.define("create")
		r.table(n.Table.Start, sqliteName(n.Name)[0], n.Table.Name)
	case *ast.ForeignKeyClause:
		r.table(n.Table.Start, n.Table.Name)
	case *ast.AlterTableStmt:
		r.define("alter")
		target(n.Table)
		if n.NewName != nil && n.Column == nil {
			r.table(n.NewName.Start, sqliteName(n.Table)[0], n.NewName.Name)
		}
	case *ast.DropTableStmt:
		r.define("drop")
		target(n.Name)
	case *ast.DropViewStmt:
		r.define("drop")
		target(n.Name)
	case *ast.DropIndexStmt, *ast.DropTriggerStmt:
		r.define("drop")
	case *ast.BeginStmt, *ast.CommitStmt, *ast.RollbackStmt, *ast.SavepointStmt, *ast.ReleaseStmt:
		return r.transaction()
	case *ast.VacuumStmt:
		if n.Into == nil {
			return r.opaque("other")
		}
		return r.opaque("file")
	case *ast.AttachStmt, *ast.DetachStmt:
		return r.opaque("file")
	}
	return true
}

func sqliteLogic(node any) (connective, []any) {
	switch n := node.(type) {
	case *ast.ParenExpr:
		return and, operands(n.X)
	case *ast.BinaryExpr:
		switch n.Op {
		case ast.OpAnd:
			return and, operands(n.X, n.Y)
		case ast.OpOr:
			return or, operands(n.X, n.Y)
		}
	case *ast.UnaryExpr:
		if n.Op == ast.OpNot {
			return not, operands(n.X)
		}
	// An Ident is a column, but for these names of other things.
	case *ast.FuncCall:
		return wrapper, operands(n.Args...)
	case *ast.LikeExpr:
		return wrapper, operands(n.X, n.Y)
	case *ast.CollateExpr:
		return wrapper, operands(n.X)
	case *ast.Ident:
		if !among(" true false ", lower(n.Name)) {
			return columnNode, operands(n.Name)
		}
	case *ast.QualifiedRef:
		var parts []any
		for _, part := range n.Parts {
			parts = append(parts, part.Name)
		}
		return columnNode, parts
	case *ast.SelectStmt:
		return queryNode, nil
	}
	return otherNode, nil
}
