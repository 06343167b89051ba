package integration

import "testing"

func TestARegoRefusalNamesItsRuleToThePersonAlone(t *testing.T) {
	t.Parallel()
	h, s := newHome(t), newServer(t, legacy, overStdio)
	s.offer(toolList, tool("echo"), tool("kept"), tool("gone"))
	const deny = `deny contains "no" if input.args.x == "bad"`
	h.configure(withSources(h, policySource{
		"call.rego":   callPackage + deny,
		"list.rego":   listPackage + `hide contains "no" if input.tool == "gone"`,
		"result.rego": resultPackage + `deny contains "no" if input.tool == "kept"`,
	}, policySource{"central.rego": callPackage + "\n" + deny}), s.entry("s", allowAll))
	c := h.run(legacy)
	for tool, places := range map[string][]string{"echo": {"call.rego:2", "!/central.rego:3"}, "gone": {"list.rego:2"}, "kept": {"result.rego:2"}} {
		arguments := raw(`{"x":"good"}`)
		if tool == "echo" {
			arguments = `{"x":"bad"}`
		}
		wantLacks(t, c.call("s__"+tool, arguments), ".rego")
		shown, _ := h.mantlet("audit", h.lastDecision().text("ref"))
		wantContains(t, shown, append(places, "defined_at")...)
	}
	wantEqual(t, c.refusal("good"), "")
	wantLacks(t, h.lastDecision(), "defined_at")
}
