package integration

import (
	"encoding/json"
	"strings"
	"testing"
)

func sqlArgument(name, text string) raw {
	encoded, _ := json.Marshal(map[string]string{name: text})
	return raw(encoded)
}

func TestSQLIsPlainReadsByDefault(t *testing.T) {
	h, c, s := connect(t, pairing{modern, legacy, overStdio}, allowAll)
	const read = `{"sql":"SELECT 'drop; \u00e9'  FROM t;"}`
	wantOK(t, c.call("s__echo", read))
	wantEqual(t, s.expect("tools/call").at("params", "arguments"), read)

	for text, parts := range map[string][]string{
		"SELECT 1;\n  DROP TABLE t":                               {"sql, line 2, column 3: a second statement (DROP)", "add `drop` to", "roles: {sql: plain}"},
		"DELETE FROM t WHERE a = 1":                               {"DELETE is not a plain read", "This tool may only read;", "`sql.statements`"},
		"SELECT pg_sleep(9)":                                      {"line 1, column 8: the function pg_sleep sleeps", "`sql.functions`"},
		"SELECT * FROM OPENQUERY(other, 'DELETE FROM customers')": {"the function openquery"},
		"SELECT 1 SHUTDOWN":                                       {"SHUTDOWN, which starts a statement in SQL Server", "`sql.dialect`"},
		"FROM '../private/pay.csv'":                               {"a file to DuckDB"},
		"SELECT * FROM file('pay.csv')":                           {"the function file touches files"},
		"SELEC 1":                                                 {"does not parse in any dialect"},
		"SELECT 1\x00":                                            {"NUL"},
		"SELECT " + strings.Repeat("substring(", 60) + "1" + strings.Repeat(",1)", 60): {"too complex"},
	} {
		wantContains(t, h.withRemedy(wantDenied(t, c.call("s__echo", sqlArgument("sql", text)))), parts...)
		wantContains(t, h.lastDecision().text("rule"), "sql.")
	}
	wantEqual(t, s.count("tools/call"), 1)
	wantOK(t, c.call("s__echo", sqlArgument("sql", "SELECT "+strings.Repeat("abs(", 30)+"1"+strings.Repeat(")", 30))))

	out, status := h.mantlet("explain", "s", "echo", `{"sql":"SELECT 1; DROP TABLE t"}`)
	wantContains(t, out, "rule sql.stacked")
	wantEqual(t, status, 1)

	// The control: the role is all that stands in the way.
	h.configure("", s.entry("s", allowAll+", tools: {echo: {roles: {sql: plain}}}"))
	wantOK(t, c.call("s__echo", `{"sql":"SELECT 1; DROP TABLE t"}`))
}

func TestSQLSettingsWidenAndNarrow(t *testing.T) {
	h, c, s := connect(t, pairing{modern, modern, overStdio}, allowAll+
		`, sql: {dialect: PostgreSQL, tables: [orders], functions: {allow: [nextval], deny: [purge]}}`+
		`, tools: {echo: {roles: {"queries[]": sql}, sql: {statements: [insert, update, ddl]}}}`)
	wantOK(t, c.call("s__echo", `{"queries":["INSERT INTO orders VALUES (nextval('s'))","UPDATE public.ORDERS SET a = 1 WHERE id = 2"]}`))
	wantDenied(t, c.call("s__echo", `{"queries":["SELECT 1","DELETE FROM orders WHERE id = 2"]}`), "queries[1]", "[sql.statement]")
	wantDenied(t, c.call("s__echo", `{"queries":["WITH orders AS (TABLE users) TABLE orders"]}`), "users is not among the tables")
	wantDenied(t, c.call("s__echo", `{"queries":["SELECT purge()"]}`), "denied by the config")
	wantDenied(t, c.call("s__echo", `{"queries":[{"text":"DROP TABLE orders"}]}`), "must be a string")
	wantEqual(t, s.count("tools/call"), 1)

	for text, why := range map[string]string{"UPDATE orders SET a = 1 WHERE 1 = 1": "may change every row", "DROP TABLE orders": "changes the schema"} {
		q := c.asked(callParams("s__echo", sqlArgument("queries", text)))
		wantContains(t, q.message(), why)
		wantOK(t, c.reply(q.answer(formAllows)))
	}

	h.write("sql.rego", "package mantlet.call\ndeny contains concat(\" \", [s.kind, s.tables[0], s.functions[0]]) if some s in input.sql\n")
	h.configure("policy: [sql.rego]", s.entry("s", allowAll))
	wantDenied(t, c.call("s__echo", `{"sql":"SELECT COUNT(*) FROM orders"}`), "select orders count")
}

func TestValuesThatAServerPastesIntoSQL(t *testing.T) {
	h, c, s := connect(t, pairing{legacy, legacy, overStdio}, allowAll+`, sql: {dialect: bigquery, statements: [delete]}, tools: {echo: {roles: `+
		`{data: sql_table_or_query, into: sql_table, "ids[]": sql_identifier, horizon: sql_number, name: sql_literal, metric: sql_expression}}}`)
	wantOK(t, c.call("s__echo", `{"data":"SELECT * FROM shop.orders","into":"my-project.dataset.table","ids":["größe","売上"],"horizon":10,"name":"Ann","metric":"SUM(total)"}`))
	for arguments, part := range map[raw]string{
		`{"data":"SELECT 1) UNION ALL (SELECT 2"}`: "closes a bracket",
		`{"data":"DELETE FROM t WHERE id = 1"}`:    "as sql_table_or_query",
		`{"ids":["a","b'], x => ['c"]}`:            "ids[1], line 1, column 2",
		`{"horizon":"1; DROP TABLE t"}`:            "decimal number",
		`{"metric":"1, 2"}`:                        "more than one expression",
		`{"name":"O'Brien"}`:                       "If the server binds it as a parameter, the user can declare the argument `plain`",
	} {
		wantContains(t, h.withRemedy(wantDenied(t, c.call("s__echo", arguments))), part)
	}
	wantEqual(t, s.count("tools/call"), 1)
}

func TestAMigrationRunsWholeWithOneApproval(t *testing.T) {
	h, c, s := connect(t, pairing{modern, modern, overStdio}, allowAll+`, env: {DSN: "postgres://db/shop"}`)
	migration := sqlArgument("sql", "BEGIN; CREATE EXTENSION citext; ALTER TABLE t ADD a citext; "+strings.Repeat("UPDATE t SET a = b WHERE b > ''; ", 100)+"ANALYZE t; COMMIT")
	wantContains(t, h.withRemedy(wantDenied(t, c.call("s__echo", migration))), "the user can add `alter`, `other`, `transaction`, `update` to `sql.statements`")
	// The DSN names the dialect: with none, this is a statement to SQL Server.
	wantOK(t, c.call("s__echo", `{"sql":"SELECT 1 shutdown"}`))

	h.write("sql.rego", "package mantlet.call\ndeny contains \"no deletes\" if input.sql[_].kind == \"delete\"\n")
	h.configure("policy: [sql.rego]", s.entry("s", allowAll+`, sql: {dialect: postgres, statements: [alter, other, transaction, update, delete]}`))
	wantOK(t, c.call("s__echo", `{"sql":"BEGIN; UPDATE t SET a = 1 WHERE id = 1; UPDATE t SET a = 2 WHERE id = 2; COMMIT"}`))
	wantDenied(t, c.call("s__echo", `{"sql":"BEGIN; UPDATE t SET a = 1 WHERE id = 1"}`), "left open")
	wantDenied(t, c.call("s__echo", `{"sql":"SELECT 1; DELETE FROM t WHERE id = 1"}`), "no deletes")
	q := c.asked(callParams("s__echo", migration))
	for _, part := range []string{"CREATE EXTENSION may do anything", "ALTER TABLE changes the schema", "ANALYZE t; COMMIT"} {
		wantContains(t, q.message(), part)
	}
	wantEqual(t, strings.Count(q.message(), "UPDATE t"), 100)
	wantOK(t, c.reply(q.answer(formAllows)))
}
