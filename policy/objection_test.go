package policy

import (
	"slices"
	"testing"
)

func TestBuiltinRulesGiveTheirIDAndEntry(t *testing.T) {
	inside := Path{Arg: "a", Access: "read", ApparentZone: "workspace", CanonicalZone: "workspace"}
	outside := Path{Arg: "p", Access: "read", Apparent: "/x", Canonical: "/x", CanonicalZone: "outside"}
	stacked := SQL{Arg: "q", Role: "sql", Findings: []SQLFinding{{Type: "problem", Class: "stacked", Name: "two", Line: 1, Column: 2}}}
	const (
		pathReason = `p: read of "/x": it is outside the workspace [path.outside]`
		sqlReason  = "q, line 1, column 2: two [sql.stacked]"
	)
	denied := call("t")
	denied.Settings.Standing = "deny"
	denied.Paths, denied.SQL = []Path{outside, inside, outside}, []SQL{{Arg: "q"}, stacked}
	asked := call("t")
	asked.Labels, asked.Secrets = []string{"egress", "private", "untrusted"}, []Secret{{Arg: "body", Kind: "jwt"}}

	e := mustCompile(t, nil)
	for in, want := range map[*Input][]Objection{
		denied: {
			{Reason: pathReason, Rule: "path.outside", Field: "paths", Index: 0},
			{Reason: pathReason, Rule: "path.outside", Field: "paths", Index: 2},
			{Reason: sqlReason, Rule: "sql.stacked", Field: "sql", Index: 1},
			{Reason: "the config lists it under servers.fs.deny", Rule: "config"},
		},
		asked: {
			{Reason: "the Rule of Two: this call can send data out, and the agent has both untrusted and private content", Rule: "rule_of_two"},
			{Reason: `this call can send data out, and "body" holds a secret (jwt)`, Rule: "secret", Field: "secrets"},
		},
	} {
		var reasons []string
		for _, o := range want {
			reasons = append(reasons, o.Reason)
		}
		got, err := e.Decide(t.Context(), in)
		if err != nil || !slices.Equal(got.Objections, want) || !slices.Equal(got.Reasons, slices.Compact(reasons)) {
			t.Errorf("got %+v, %v\nwant %+v", got, err, want)
		}
	}
}

func TestAUsersRuleCannotPoseAsABuiltinOne(t *testing.T) {
	e := mustCompile(t, module(inCall+`
deny contains "it is protected [path.protected]"
deny contains {"rule": "path.protected", "reason": "no", "field": "paths", "index": 0}
deny contains o if some o in data.mantlet.builtin.call.deny with input.settings.standing as "deny"`))
	got, err := e.Decide(t.Context(), call("t"))
	if err != nil || len(got.Objections) != 3 {
		t.Fatalf("%+v, %v", got, err)
	}
	for i, o := range got.Objections {
		if o != (Objection{Reason: got.Reasons[i], File: "p.rego", Line: 3 + i}) {
			t.Errorf("%+v", o)
		}
	}
}
