package policy

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func wantOrigins(t *testing.T, objections []Objection, err error, want ...string) {
	t.Helper()
	var got []string
	for _, o := range objections {
		got = append(got, fmt.Sprintf("%s %s:%d", o.Reason, o.File, o.Line))
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v\nwant %q", got, err, want)
	}
}

func TestAnObjectionNamesEachRuleThatGaveIt(t *testing.T) {
	e := mustCompile(t, append(tree(
		"a.rego", inCall+`deny contains "same" if input.tool == "other"
deny contains "same" if {
	some _ in [1, 2]
	input.tool == "t"
}
ask contains "same" if input.tool in {"t", "asked"}
deny contains $"made of {input.tool}" if input.tool == "t"
deny contains [x | some x in [input.tool]] if input.tool == "t"`,
		"b.rego", inCall+`deny contains "same" if startswith(input.tool, "t")`,
		"list.rego", inList+`hide contains "hidden"`,
		"result.rego", "package mantlet.result\n\n"+`deny contains "withheld" if input.tool == "t"`,
	), File{Path: "corp!/a.rego", Bundle: "corp", Source: []byte(inCall + "\r\n" + `deny contains "same" if input.tool == "t"`)}))

	d, err := e.Decide(t.Context(), call("t"))
	wantOrigins(t, d.Objections, err, `["t"] a.rego:9`, "made of t a.rego:8", "same a.rego:3", "same b.rego:2", "same corp!/a.rego:3")
	d, err = e.Decide(t.Context(), call("asked"))
	wantOrigins(t, d.Objections, err, "same a.rego:7")
	d, err = e.Decide(t.Context(), call("allowed"))
	wantOrigins(t, d.Objections, err)
	d, _, err = e.DecideListing(t.Context(), call("t"), false)
	wantOrigins(t, d.Objections, err, "hidden list.rego:2")
	ruling, err := e.JudgeResult(t.Context(), call("t"))
	wantOrigins(t, ruling.Objections, err, "withheld result.rego:3")
}

func TestAPolicyCannotNoteAnOrigin(t *testing.T) {
	_, err := Compile(denyIf(noteFunction + `("data.mantlet.call.deny", "no")`))
	wantProblem(t, err, "p.rego:2", "undefined function")
}

func TestAProblemShowsNoVariableOfTheCompiler(t *testing.T) {
	for body, want := range map[string]string{
		`some p in input.path; p.canonical == "/"`:                    "input.path does not exist",
		`some p in input.paths; p.canonicl == "/"`:                    "canonicl does not exist",
		`some p in input.paths; object.get(p, "canonicl", "") == "/"`: "input.paths[_].canonicl does not exist",
		`some p in input.paths; p.access == "wrote"`:                  `input.paths[_].access is never "wrote"`,
	} {
		_, err := Compile(denyIf(body))
		wantProblem(t, err, "p.rego:2", want)
		if strings.Contains(err.Error(), "__") {
			t.Error(err)
		}
	}
}
