package sqlguard

import (
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/wildcard"
)

// source notes a name in FROM, which may be one that WITH has defined.
func (r *reading) source(offset int, parts ...string) {
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	// MySQL minds the case of such a name where MariaDB does not.
	folds := r.grammar.folds || r.Dialect == BigQuery
	if len(parts) == 1 && slices.ContainsFunc(r.ctes, func(name string) bool { return name == parts[0] || folds && lower(name) == lower(parts[0]) }) {
		r.noteSource(parts, false)
		return
	}
	r.table(offset, parts...)
}

func (r *reading) noteSource(parts []string, isTable bool) {
	if len(parts) == 0 || r.grammar.screen == nil && r.DenyColumns == nil {
		return
	}
	if r.sources == nil {
		r.sources = map[string]bool{}
	}
	name := foldName(parts[len(parts)-1])
	r.sources[name] = r.sources[name] || isTable
}

// table notes a real table. offset is the parser's, or negative if it gives none.
func (r *reading) table(offset int, parts ...string) {
	d := r.Dialect
	parts = slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" })
	if d == DuckDB && r.checkFile(r.place(offset), parts) {
		return
	}
	parts = r.canonical(parts)
	r.named++
	r.noteSource(parts, true)
	shown := parts
	if len(parts) == 2 && parts[0] == r.grammar.schema {
		shown = parts[1:]
	}
	name := strings.Join(shown, ".")
	r.remember(&r.Tables, name)
	if offset >= 0 {
		r.last = offset
	}
	if r.job.Tables == nil || slices.ContainsFunc(r.job.Tables, func(pattern string) bool {
		return slices.EqualFunc(r.canonical(splitPattern(d, pattern)), parts, wildcard.Match)
	}) {
		return
	}
	if f := (Finding{Type: UnlistedTable, Name: name}); offset >= 0 || len(parts) == 0 {
		r.add(f, r.place(offset))
	} else {
		r.addAtKeyword(f, shown[0], "`"+shown[0]+"`", `"`+shown[0]+`"`)
	}
}

// canonical gives a name its schema, where the dialect has a default one. It may change parts.
func (r *reading) canonical(parts []string) []string {
	if r.grammar.folds {
		for i := range parts {
			parts[i] = lower(parts[i])
		}
	}
	switch {
	case len(parts) != 1 || r.grammar.schema == "":
		return parts
	case r.Dialect == Postgres && strings.HasPrefix(parts[0], "pg_"):
		return []string{"pg_catalog", parts[0]}
	}
	return []string{r.grammar.schema, parts[0]}
}

// splitPattern reads a pattern as the dialect reads a name, but takes either kind of quote.
func splitPattern(d Dialect, pattern string) (parts []string) {
	var part []byte
	inQuotes := false
	for _, c := range []byte(pattern) {
		switch {
		case c == '"' || c == '`' || d == SQLServer && (c == '[' || c == ']'):
			inQuotes = !inQuotes
		case c == '.' && (!inQuotes || d == BigQuery):
			parts, part = append(parts, string(part)), part[:0]
		case d == Postgres && !inQuotes && 'A' <= c && c <= 'Z':
			part = append(part, c|0x20)
		default:
			part = append(part, c)
		}
	}
	return append(parts, string(part))
}
