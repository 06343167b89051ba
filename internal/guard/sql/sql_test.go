package sql_test

import (
	"strings"
	"testing"

	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/guard/approval"
	"github.com/mantlet-mcp/mantlet/internal/guard/args"
	"github.com/mantlet-mcp/mantlet/internal/guard/guardtest"
	"github.com/mantlet-mcp/mantlet/internal/guard/sql"
)

func TestAnArgumentThatIsDescribedAsSQL(t *testing.T) {
	r := guardtest.New(t, guardtest.Config(`allow: ["*"]`), "").Use(args.Guard{}, sql.Guard{})
	r.Server("s").Offer(catalog.Tools,
		`{"name":"run","inputSchema":{"type":"object","properties":{"query":{"description":"The SQL to run"}}}}`,
		`{"name":"search","inputSchema":{"type":"object","properties":{"query":{"description":"What to look for"}}}}`)
	const smuggled = `{"query":"SELECT 1; DROP TABLE t"}`
	r.Call("run", `{"query":"SELECT TOP 10 a FROM t WITH (NOLOCK)"}`).Passed()
	r.Call("run", smuggled).Refused(guardtest.Want{Rule: "sql.stacked", Reason: "DROP TABLE", Remedy: "{roles: {query: plain}}"})
	r.Call("search", smuggled).Passed()
}

func TestSQL(t *testing.T) {
	type want = guardtest.Want
	guardtest.Table{
		Config: guardtest.Config(`allow: ["*"], sql: {dialect: postgres, columns: {deny: [users.ssn]}}, tools: {snow: {sql: {dialect: Snowflake}}, `+
			`query: {roles: {text: sql}, sql: {tables: [orders]}}, write: {sql: {statements: [update], columns: {deny: [cards.number]}}}, `+
			`describe: {roles: {table: sql_identifier}}, note: {roles: {sql: plain}}}`) + "approval: {via: none}\n",
		Tools: []string{"query", "write", "describe", "note", "guessed", "snow"},
		Guards: func(r *guardtest.Rig) []guard.Guard {
			return []guard.Guard{args.Guard{}, approval.New(r.Log), sql.Guard{}}
		},
	}.Run(t, []guardtest.Case{
		{Name: "a read", Tool: "query", Arguments: `{"text":"SELECT count(*) FROM orders WHERE note = 'drop; it'"}`},
		{Name: "a kind that the config adds", Tool: "write", Arguments: `{"sql":"UPDATE orders SET paid = true WHERE id = 1"}`},
		{Name: "a plain name", Tool: "describe", Arguments: `{"table":"orders"}`},
		{Name: "declared plain", Tool: "note", Arguments: `{"sql":"is a language"}`},
		{Name: "a write", Tool: "query", Arguments: `{"text":"DELETE FROM orders"}`, Want: want{Rule: "sql.statement", Reason: "text, line 1", Remedy: "`sql.statements`"}},
		{Name: "two reads", Tool: "query", Arguments: `{"text":"BEGIN READ ONLY; SELECT 1; SELECT 2; COMMIT"}`},
		{Name: "a write after a read", Tool: "query", Arguments: `{"text":"SELECT 1; COMMIT; DROP TABLE orders"}`, Want: want{Rule: "sql.stacked", Reason: "in statement 3, DROP TABLE", Remedy: "`drop`, `transaction`"}},
		{Name: "half a transaction", Tool: "write", Arguments: `{"sql":"BEGIN"}`, Want: want{Rule: "sql.transaction", Reason: "left open", Remedy: "from BEGIN to COMMIT"}},
		{Name: "open columns", Tool: "guessed", Arguments: `{"sql":"SELECT name, count(*) FROM users GROUP BY name"}`},
		{Name: "a closed column", Tool: "guessed", Arguments: `{"sql":"SELECT ssn AS name FROM users"}`, Want: want{Rule: "sql.column", Reason: "users.ssn is closed", Remedy: "`sql.columns`"}},
		{Name: "closed for the server too", Tool: "write", Arguments: `{"sql":"SELECT * FROM users"}`, Want: want{Rule: "sql.column", Reason: "users.ssn is closed", Remedy: "count(*)"}},
		{Name: "a read in another engine", Tool: "snow", Arguments: `{"sql":"SELECT v:a::int FROM t, LATERAL FLATTEN(input => v)"}`},
		{Name: "more in another engine", Tool: "snow", Arguments: `{"sql":"UNDROP TABLE t"}`, Want: want{Rule: "approval", Reason: "snowflake is not supported", Remedy: "approval"}},
		{
			Name: "a question settles no later value", Tool: "snow", Arguments: `{"sql":["UNDROP TABLE t","SELECT ssn FROM users"]}`,
			Want: want{Rule: "sql.column", Reason: "sql[1]", Remedy: "`sql.columns`"},
		},
		{Name: "another table", Tool: "query", Arguments: `{"text":"SELECT * FROM users"}`, Want: want{Rule: "sql.table", Reason: "users is not among", Remedy: "`sql.tables`"}},
		{Name: "a file", Tool: "query", Arguments: `{"text":"SELECT pg_read_file('a')"}`, Want: want{Rule: "sql.function", Reason: "touches files", Remedy: "`sql.functions`"}},
		{Name: "SQL in a name", Tool: "describe", Arguments: `{"table":"a; DROP TABLE b"}`, Want: want{Rule: "sql.shape", Reason: "as sql_identifier", Remedy: "{roles: {table: plain}}"}},
		{Name: "every row", Tool: "write", Arguments: `{"sql":"UPDATE orders SET paid = true"}`, Want: want{Rule: "approval", Reason: "may change every row", Remedy: "a person's approval"}},
		{Name: "a key in another letter case", Tool: "query", Arguments: `{"TEXT":"DROP TABLE orders"}`, Want: want{Rule: "sql.statement", Reason: "TEXT, line 1", Remedy: "may only read"}},
		{
			Name: "the remedy is for the argument at fault", Tool: "guessed", Arguments: `{"a":{"sql":"SELECT 1"},"b":[{"sql":"DROP TABLE t"}]}`,
			Want: want{Rule: "sql.statement", Reason: "b[0].sql", Remedy: `{roles: {"b[].sql": plain}}`},
		},
		{Name: "no text", Tool: "query", Arguments: `{"text":{"a":1}}`, Want: want{Rule: "arguments", Reason: "must be a string", Remedy: "Correct"}},
		{Name: "too many", Tool: "query", Arguments: `{"text":[` + strings.Repeat(`"SELECT 1",`, 1000) + `"SELECT 1"]}`, Want: want{Rule: "arguments", Reason: "more than 1000", Remedy: "Correct"}},
	})
}
