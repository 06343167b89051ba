package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The roles of arguments that are SQL, or that a server pastes into SQL.
const (
	SQLStatement    Role = "sql"
	SQLIdentifier   Role = "sql_identifier"
	SQLTable        Role = "sql_table"
	SQLTableOrQuery Role = "sql_table_or_query"
	SQLLiteral      Role = "sql_literal"
	SQLNumber       Role = "sql_number"
	SQLExpression   Role = "sql_expression"
)

// IsSQL reports whether an argument with this role is SQL, or is pasted into it.
func (r Role) IsSQL() bool { return slices.Contains(sqlRoleNames, string(r)) }

var (
	sqlRoleNames = []string{
		string(SQLStatement), string(SQLIdentifier), string(SQLTable), string(SQLTableOrQuery),
		string(SQLLiteral), string(SQLNumber), string(SQLExpression),
	}
	ddlKinds       = []string{"create", "alter", "drop", "truncate"}
	statementKinds = slices.Concat([]string{"select", "explain", "show", "insert", "update", "delete", "merge", "ddl"}, ddlKinds,
		[]string{"lock", "call", "transaction", "set", "file", "other"})
)

// IsStatementKind reports whether `sql.statements` can hold kind.
func IsStatementKind(kind string) bool { return slices.Contains(statementKinds, kind) }

// SQL is what a tool's SQL may do. The zero value is plain reads, of any table, in any dialect.
type SQL struct {
	Dialect    string   // in lower case, and by its main name
	Statements []string // the kinds that may run besides reads, with "ddl" spelt out
	Tables     []string // patterns; nil is any table, and empty is none

	AllowFunctions, DenyFunctions, DenyColumns []string // patterns
}

// inherit fills in each key that s does not set.
func (s *SQL) inherit(from SQL) {
	fill := func(list *[]string, from []string) {
		if *list == nil {
			*list = from
		}
	}
	s.Dialect = cmp.Or(s.Dialect, from.Dialect)
	fill(&s.Statements, from.Statements)
	fill(&s.Tables, from.Tables)
	fill(&s.AllowFunctions, from.AllowFunctions)
	fill(&s.DenyFunctions, from.DenyFunctions)
	// A column that is closed for a server stays closed for a tool that closes more.
	s.DenyColumns = unite(s.DenyColumns, from.DenyColumns)
}

func (d *decoder) sql(e entry) (s SQL) {
	d.fields(e, fields{
		"dialect": func(e entry) { s.Dialect = d.dialect(e) },
		"statements": func(e entry) {
			s.Statements = d.list(e, func(e entry) (string, bool) { return d.choice(e, statementKinds...) })
			if slices.Contains(s.Statements, "ddl") {
				s.Statements = append(slices.DeleteFunc(s.Statements, func(kind string) bool { return kind == "ddl" }), ddlKinds...)
			}
		},
		"tables": func(e entry) {
			s.Tables = d.list(e, d.sqlName)
			if e.isNull() {
				d.fail(e.key, `"tables" has no value`, "list the tables, write [] for none, or remove the key for any")
			}
		},
		"columns": func(e entry) {
			if e.value.Kind != yaml.MappingNode {
				d.mistyped(e, "a mapping", "say which way it goes: columns: {deny: [users.ssn]}")
				return
			}
			d.fields(e, fields{"deny": func(e entry) { s.DenyColumns = d.list(e, d.columnName) }})
		},
		"functions": func(e entry) {
			if e.value.Kind != yaml.MappingNode && !e.isNull() {
				d.mistyped(e, "a mapping", "say which way it goes: functions: {allow: [nextval], deny: [my_func]}")
				return
			}
			d.fields(e, fields{
				"allow": func(e entry) { s.AllowFunctions = d.list(e, d.functionName) },
				"deny":  func(e entry) { s.DenyFunctions = d.list(e, d.functionName) },
			})
		},
	})
	return s
}

func (d *decoder) dialect(e entry) string {
	if dialect := dialectNamed(e.value.Value); dialect != "" {
		return dialect
	}
	dialect, _ := d.choice(e, slices.Concat(parsedDialects, otherEngines)...)
	return dialect
}

// sqlName refuses "a, b", which YAML reads as one name that matches nothing.
func (d *decoder) sqlName(e entry) (string, bool) {
	s, ok := d.filled(e)
	if !strings.ContainsAny(s, "\"`") && strings.ContainsAny(s, ", \t“”‘’()") {
		d.fail(e.value, fmt.Sprintf("%q is not one plain name", s), "write several as [a, b], with no brackets or curly quotes after a name")
		return "", false
	}
	return s, ok
}

func (d *decoder) columnName(e entry) (string, bool) {
	s, ok := d.sqlName(e)
	if ok && slices.Contains(strings.Split(s, "."), "") {
		d.fail(e.value, fmt.Sprintf("%q names no column", s), "write table.column, or the column alone for any table")
		return "", false
	}
	return s, ok
}

// functionName drops quotes, since a function is matched in any letter case.
func (d *decoder) functionName(e entry) (string, bool) {
	s, ok := d.sqlName(e)
	return strings.NewReplacer(`"`, "", "`", "").Replace(s), ok
}
