package integration

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/open-policy-agent/opa/v1/bundle"
)

const (
	callPackage   = "package mantlet.call\n"
	listPackage   = "package mantlet.list\n"
	resultPackage = "package mantlet.result\n"
)

// A policySource is the files of one bundle, or of `policy:`, by name.
type policySource map[string]string

// withSources publishes each bundle, writes the local files, and returns the top-level YAML that names them.
func withSources(h *home, local policySource, bundles ...policySource) string {
	var entries []string
	for i, files := range bundles {
		b := &bundle.Bundle{Data: map[string]any{}}
		b.Manifest.Init()
		for name, text := range files {
			if name == "data.json" {
				must(h.t, json.Unmarshal([]byte(text), &b.Data))
			} else {
				b.Modules = append(b.Modules, bundle.ModuleFile{URL: "/" + name, Path: "/" + name, Raw: []byte(text)})
			}
		}
		p := newPublisher(h)
		p.publish(b, `{"iat":1000}`)
		h.write(fmt.Sprint(i, ".pub"), p.public)
		entries = append(entries, fmt.Sprintf(`{url: "%s", key: %d.pub, max_age: 1h, headers: {X-Key: "${BUNDLE_KEY}"}}`, p.url, i))
	}
	top := "bundles: [" + strings.Join(entries, ", ") + "]"
	for name, text := range local {
		h.write("policy/"+name, text)
	}
	if local != nil {
		top += "\npolicy: [policy/]"
	}
	return top
}

func TestNoSourceSwitchesOffABundlesRule(t *testing.T) {
	t.Parallel()
	const deny = callPackage + `deny contains "centrally" if not host_ok` + "\n"
	for name, c := range map[string]struct{ central, other policySource }{
		"rule":     {policySource{"p.rego": deny + `host_ok if input.args.x == "good"`}, policySource{"p.rego": callPackage + `host_ok if true`}},
		"default":  {policySource{"p.rego": deny + `host_ok if input.args.x == "good"`}, policySource{"p.rego": callPackage + `default host_ok := true`}},
		"function": {policySource{"p.rego": deny + "host_ok if is(input.args.x)\nis(\"good\")"}, policySource{"p.rego": callPackage + `is(_)`}},
		"package": {
			policySource{"p.rego": deny + `host_ok if input.args.x in data.lib.words`, "l.rego": "package lib\nwords contains \"good\""},
			policySource{"l.rego": "package lib\nwords contains \"bad\""},
		},
		"data": {
			policySource{"p.rego": deny + `host_ok if data.words[input.args.x]`, "data.json": `{"words": {"good": true}}`},
			policySource{"data.json": `{"words": {"bad": true}}`},
		},
	} {
		for _, where := range []string{"policy", "bundle"} {
			t.Run(name+" in "+where, func(t *testing.T) {
				t.Parallel()
				h, s := newHome(t), newServer(t, legacy, overHTTP)
				if where == "policy" {
					h.configure(withSources(h, c.other, c.central), s.entry("s", allowAll))
				} else {
					h.configure(withSources(h, nil, c.other, c.central), s.entry("s", allowAll))
				}
				client := h.run(legacy)
				wantContains(t, client.refusal("bad"), "centrally")
				wantEqual(t, client.refusal("good"), "")
			})
		}
	}
}

func TestSourcesAreUnitedInEveryStageAndCommand(t *testing.T) {
	t.Parallel()
	source := func(name string) policySource {
		return policySource{
			"data.json":   fmt.Sprintf(`{"name": %q}`, name),
			"call.rego":   callPackage + "deny contains data.name if { input.tool in {\"echo\", \"Read\"}; not ok }\nok if input.args.x == data.name",
			"list.rego":   listPackage + "hide contains \"no\" if { startswith(input.tool, \"for_\"); not ok }\nok if input.tool != concat(\"_\", [\"for\", data.name])",
			"result.rego": resultPackage + "deny contains data.name if { input.tool == \"kept\"; not ok }\nok if input.args.x == data.name",
			"a_test.rego": fmt.Sprintf("package a_test\ntest_name if data.name == %q", name),
		}
	}
	h, s := newHome(t), newServer(t, legacy, overStdio)
	s.offer(toolList, tool("echo"), tool("kept"), tool("for_mine"), tool("for_first"), tool("for_second"), tool("for_all"))
	h.configure(withSources(h, source("mine"), source("first"), source("second")), s.entry("s", allowAll))
	r := h.record(legacy, s, func(c *client) {
		wantEqual(t, c.listed(toolList), "s__echo s__kept s__for_all")
		wantContains(t, c.refusal("mine"), "denied this call: first; second.")
		wantContains(t, c.refusal("first"), "denied this call: mine; second.")
		wantContains(t, c.call("s__kept", `{"x":"mine"}`), "withheld this result: first; second.")
	})
	for _, command := range [][]string{{"replay", r.file}, {"check"}} {
		if out, status := h.mantlet(command...); status != 0 {
			t.Errorf("%v: %s", command, out)
		}
	}
	out, status := h.mantlet("test")
	wantEqual(t, status, 0)
	wantContains(t, out, "0 failed", "(3 yours")
	_, stderr, status := h.hook(hookPayload(h.work, "Read", "file_path", "a.txt", "x", "mine"))
	wantEqual(t, status, 2)
	wantContains(t, stderr, "first; second.")
}

func TestABundleCannotReadLocalData(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	h.configure(withSources(h, policySource{"data.json": `{"words": []}`}, policySource{"p.rego": callPackage + `deny contains "no" if input.tool in data.words`}))
	out, status := h.mantlet("check")
	wantEqual(t, status, 2)
	wantContains(t, out, "p.rego:2: data.words does not exist", "Each bundle is compiled apart")
}

func TestNoSourceOverridesABundlesReplacement(t *testing.T) {
	t.Parallel()
	h, s := newHome(t), newServer(t, legacy, overStdio)
	s.offerEverywhere("echo")
	h.configure(withSources(h,
		policySource{"r.rego": resultPackage + "replace := input.args.mine\nreplace := \"local\" if input.uri == \"note://echo/%61\""},
		policySource{"r.rego": resultPackage + "replace := input.args.theirs\nreplace := \"central\" if input.uri == \"note://echo/a\"\ndeny contains \"centrally\" if input.args.stop"},
	), s.entry("s", allowAll))
	s.offer(resourceList, raw(`{"uri":"note://echo/%61","name":"a"}`))
	c := h.run(legacy)
	for args, want := range map[raw]string{
		`{"mine":"one"}`:                `"text":"one"`,
		`{"theirs":"two"}`:              `"text":"two"`,
		`{"mine":"two","theirs":"two"}`: `"text":"two"`,
		`{"mine":"one","theirs":"two"}`: "two sources replace this result differently",
		`{"mine":"one","stop":true}`:    "withheld this result: centrally",
	} {
		wantContains(t, c.call("s__echo", args), want)
	}
	wantContains(t, c.do("resources/read", `{"uri":"note://echo/%61"}`), "two sources replace this result differently")
}

func TestObserveModeLeavesABundleInForce(t *testing.T) {
	t.Parallel()
	rules := func(name string) policySource {
		return policySource{
			"call.rego": callPackage + fmt.Sprintf("deny contains \"no\" if startswith(input.args.x, %q)", name),
			"list.rego": listPackage + fmt.Sprintf("hide contains \"no\" if input.tool in {%q, \"both\"}", name),
		}
	}
	h, s := newHome(t), newServer(t, legacy, overStdio)
	s.offer(toolList, tool("echo"), tool("mine"), tool("theirs"), tool("both"))
	h.configure(observing+withSources(h, rules("mine"), rules("theirs")), s.entry("s", "allow: [echo]"))
	c := h.run(legacy)
	wantEqual(t, c.listed(toolList), "s__echo s__mine")
	wantError(t, c.call("s__theirs", `{}`), -32602)
	wantContains(t, c.refusal("theirs"), "denied this call: no.")
	wantDenied(t, c.call("s__echo", `{"x":1}`), "its policy failed")
	wantEqual(t, c.refusal("mine"), "")
	wantContains(t, h.lastDecision(), `"rule":"observe","reasons":["policy denies it: no"]`)
	for x, want := range map[string]int{"mine": 0, "theirs": 2} {
		_, _, status := h.hook(hookPayload(h.work, "Read", "file_path", "a.txt", "x", x))
		wantEqual(t, status, want)
	}
}

func TestAUsersReasonDoesNotCountAsABuiltinRule(t *testing.T) {
	t.Parallel()
	h, s := newHome(t), newServer(t, legacy, overStdio)
	h.write("p.rego", callPackage+"deny contains sprintf(`%s: %s of \"%s\", which resolves to \"%s\": no [path.protected]`, [p.arg, p.access, p.apparent, p.canonical]) if some p in input.paths")
	h.configure("policy: [p.rego]", s.entry("s", allowAll))
	wantLacks(t, h.withRemedy(wantDenied(t, h.run(legacy).call("s__echo", `{"path":"./a.txt"}`), "no [path.protected]")), "paths.except")
	wantEqual(t, h.lastDecision().text("rule"), "policy")
}
