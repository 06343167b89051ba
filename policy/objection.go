package policy

import (
	"cmp"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
)

// An Objection is one reason that a rule gave, with what is known of it as data.
type Objection struct {
	Reason string
	// Rule is the id of a built-in rule, such as "path.protected", "sql.stacked",
	// "secret", "rule_of_two" or "config". It is empty for any other rule, whatever that rule says.
	Rule string
	// Field and Index name the entry of the input that a built-in rule objects to:
	// "paths" and 2 stand for input.paths[2]. Field is empty if it objects to the call as a whole.
	Field string
	Index int
	// Bundle is the [File.Bundle] of the rule that objects.
	Bundle string
	// File and Line are where that rule starts. They are empty for a built-in rule.
	File string
	Line int
}

// builtinObjection decodes a member of a built-in deny or ask, whose form rego/builtin/call.rego gives.
func builtinObjection(member *ast.Term) Objection {
	get := func(key string) ast.Value { return within(member, ast.Ref{ast.InternedTerm(key)}) }
	reason, _ := get("reason").(ast.String)
	rule, _ := get("rule").(ast.String)
	field, _ := get("field").(ast.String)
	// With no id it would pass for a user's rule, which observe mode sets aside.
	o := Objection{Reason: string(reason), Rule: cmp.Or(string(rule), "builtin"), Field: string(field)}
	if index, ok := get("index").(ast.Number); ok {
		o.Index, _ = index.Int()
	}
	return o
}

// reasonText returns a member of a user's set as text. Any value counts as a reason.
func reasonText(member *ast.Term) string {
	if text, ok := member.Value.(ast.String); ok {
		return string(text)
	}
	return member.String()
}

func newDecision(verdict Verdict, objections []Objection) Decision {
	slices.SortFunc(objections, func(a, b Objection) int {
		return cmp.Or(cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Field, b.Field),
			cmp.Compare(a.Index, b.Index), cmp.Compare(a.Bundle, b.Bundle), cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	return Decision{Verdict: verdict, Reasons: reasonsOf(objections), Objections: slices.Compact(objections)}
}

// reasonsOf returns the reasons, sorted and without repeats.
func reasonsOf(objections []Objection) []string {
	var reasons []string
	for _, o := range objections {
		reasons = append(reasons, o.Reason)
	}
	slices.Sort(reasons)
	return slices.Compact(reasons)
}
