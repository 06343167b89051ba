package sql

import (
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/policy"
	"github.com/mantlet-mcp/mantlet/sqlguard"
)

const onlyReads = "This tool may only read"

// remedies has a line for each rule that denies in rego/builtin/sql.rego: what the model is told, and what the user can change.
var remedies = map[string]struct{ model, user string }{
	"sql.syntax":      {model: "Correct it and call again"},
	"sql.stacked":     {model: onlyReads},
	"sql.statement":   {model: onlyReads},
	"sql.transaction": {model: "Send the whole transaction in one call, from BEGIN to COMMIT"},
	"sql.ambiguous":   {model: "Leave that comment or character out, or write a quote in a string as two quotes"},
	"sql.limit":       {model: "Send something shorter or flatter"},
	"sql.unknown":     {model: "Write it another way"},
	"sql.shape":       {model: "Give a plain value, since the server pastes it into SQL"},
	"sql.function":    {"Leave that function out", "If it should be allowed, the user can change `sql.functions` in Mantlet's config"},
	"sql.table":       {"Leave that table out", "If it should be open, the user can add it to `sql.tables` in Mantlet's config"},
	"sql.column":      {"Name only columns that are open, or use count(*)", "The closed ones are under `sql.columns` in Mantlet's config"},
}

// Advise implements [guard.Adviser].
func (Guard) Advise(c *guard.Call, r *guard.Refusal) {
	// A statement that is smuggled in after another is the thing to tell of.
	i := slices.IndexFunc(r.Objections, func(o policy.Objection) bool { return o.Rule == "sql.stacked" })
	if i < 0 {
		i = slices.IndexFunc(r.Objections, func(o policy.Objection) bool { return remedies[o.Rule].model != "" })
	}
	if i < 0 {
		return
	}
	known := guard.Facts[facts](c)
	rule, entry := r.Objections[i].Rule, r.Objections[i].Index
	a, remedy := known.sources[entry], remedies[rule]
	r.Blame(rule, remedy.model, remedy.user)
	if kinds := c.Input.SQL[entry].Statements; remedy.model == onlyReads && a.Role == config.SQLStatement && len(kinds) > 0 {
		r.Remedy += ", or run `" + strings.Join(kinds, "`, `") + "` statements"
	}
	if kinds := missingKinds(c.Input.SQL); kinds != "" && (remedy.model == onlyReads || rule == "sql.transaction") {
		r.TellUser("If it should be allowed, the user can add " + kinds + " to `sql.statements` in Mantlet's config")
	}
	parsed := a.Role == config.SQLStatement || a.Role == config.SQLExpression || a.Role == config.SQLTableOrQuery
	switch {
	case known.dialect != "":
	case rule == "sql.syntax":
		r.TellUser("If it is right for an engine that is not supported, the user can set `sql: {dialect: other}`, and is then asked")
	case parsed && (rule == "sql.ambiguous" || rule == "sql.shape") || dialectsDiffer(c.Input.SQL):
		r.TellUser("It was read in every dialect; the user can name one in `sql.dialect`")
	}
	switch plain := a.Declaration(c.Target, config.Plain); {
	case !a.Declared:
		r.TellUser("Only its name or description says that this argument is SQL; if it is none, the user can set " + plain)
	case !parsed && rule == "sql.shape":
		r.TellUser("If the server binds it as a parameter, the user can declare the argument `plain`: " + plain)
	}
}

// missingKinds lists all that `sql.statements` lacks for the call, so that one change to the config is enough.
func missingKinds(entries []policy.SQL) string {
	var kinds []string
	for _, s := range entries {
		for _, f := range s.Findings {
			if f.Type == string(sqlguard.Effect) && s.Role == string(config.SQLStatement) && !slices.Contains(s.Statements, f.Class) {
				kinds = append(kinds, "`"+f.Class+"`")
			}
		}
	}
	slices.Sort(kinds)
	return strings.Join(slices.Compact(kinds), ", ")
}

// dialectsDiffer reports whether some dialect finds nothing in the call.
func dialectsDiffer(entries []policy.SQL) bool {
	return slices.ContainsFunc(entries, func(s policy.SQL) bool { return s.Findings == nil && s.Arg == entries[len(entries)-1].Arg })
}
