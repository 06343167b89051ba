package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
)

// requestsFor makes each request that can name a tool, prompt or resource called name.
func requestsFor(name string) [][2]raw {
	const argument = `,"argument":{"name":"who","value":""}}`
	prefixed, uri := quote("s__"+name), quote("note://"+name)
	return [][2]raw{
		{"tools/call", `{"name":` + prefixed + `}`},
		{"prompts/get", `{"name":` + prefixed + `}`},
		{"resources/read", `{"uri":` + uri + `}`},
		{"completion/complete", `{"ref":{"type":"ref/prompt","name":` + prefixed + `}` + argument},
		{"completion/complete", `{"ref":{"type":"ref/resource","uri":` + uri + `}` + argument},
	}
}

func (s *server) offerEverywhere(names ...string) {
	for _, l := range []list{toolList, promptList, resourceList} {
		var items []raw
		for _, name := range names {
			item, _ := l.item(name)
			items = append(items, item)
		}
		s.offer(l, items...)
	}
}

func TestAnUnlistedItemLooksLikeNone(t *testing.T) {
	forEach(t, eraPairings, func(t *testing.T, p pairing) {
		h, s := newHome(t), newServer(t, p.server, p.transport)
		s.offerEverywhere("open", "shut")
		h.configure("", s.entry("s", `allow: [open], prompts: [open], resources: ["note://open"]`))
		c := h.run(p.client)
		for _, l := range []list{toolList, promptList, resourceList} {
			_, shown := l.item("open")
			wantEqual(t, c.listed(l), shown)
		}
		wantEqual(t, c.listed(templateList), "")
		for i, request := range requestsFor("shut") {
			method := string(request[0])
			shut := c.do(method, request[1])
			wantError(t, shut, -32602)
			wantEqual(t, h.lastDecision().text("verdict")+" "+h.lastDecision().text("rule"), "deny unlisted")

			none := c.do(method, requestsFor("none")[i][1])
			wantEqual(t, strings.ReplaceAll(string(shut.at("error")), "shut", "none"), string(none.at("error")))
			if !strings.Contains(string(request[1]), "note://") {
				wantEqual(t, h.lastDecision().text("rule"), "unknown")
			}
			wantOK(t, c.do(method, requestsFor("open")[i][1]))
		}
		wantEqual(t, len(s.received.all(func(m *message) bool { return strings.Contains(string(m.raw), "shut") })), 0)
	})
}

func TestNothingIsListedByDefault(t *testing.T) {
	t.Parallel()
	_, c, _ := connect(t, plain, "timeout: 1m")
	for _, l := range lists {
		wantEqual(t, c.listed(l), "")
	}
	wantError(t, c.call("s__echo", `{}`), -32602)
	wantError(t, c.do("prompts/get", `{"name":"s__greet"}`), -32602)
	wantError(t, c.read("note://a"), -32602)
}

func TestDenyBeatsAskBeatsAllow(t *testing.T) {
	t.Parallel()
	h, s := newHome(t), newServer(t, legacy, overStdio)
	s.offerEverywhere("a", "b", "bc")
	h.configure("approval: {via: none}", s.entry("s", `allow: ["*"], ask: ["b*"], deny: [bc]`))
	c := h.run(legacy)
	wantEqual(t, c.listed(toolList), "s__a s__b")
	wantDenied(t, c.call("s__b", `{}`), "approval")
	wantEqual(t, h.lastDecision().text("verdict"), "ask")
	for _, name := range []string{"s__bc", "a", "S__a", "s__A", "s__a ", ""} {
		wantError(t, c.call(name, `{}`), -32602)
	}
	wantOK(t, c.call("s__a", `{}`))
	wantEqual(t, s.count("tools/call"), 1)
}

func TestAURIMustMatchOnceNormalized(t *testing.T) {
	t.Parallel()
	_, c, s := connect(t, plain, `resources: ["note://docs/open/*"]`)
	for _, rest := range []string{"../shut", "%2e%2e/shut", "%252e%252e/shut", "..%2fshut", `..\shut`, "a/../../shut", "a%00"} {
		wantError(t, c.read("note://docs/open/"+rest), -32602)
		granted, _ := c.subscribe("note://docs/open/" + rest)
		wantEqual(t, granted, false)
	}
	for _, rest := range []string{"a%20b", "a/../b", "a..b?rev=2"} {
		wantOK(t, c.read("note://docs/open/"+rest))
		wantEqual(t, s.expect("resources/read").text("params", "uri"), "note://docs/open/"+rest)
	}
}

// withRules is connect with a Rego file, rules.rego.
func withRules(t *testing.T, rules, top string) (*home, *client, *server) {
	t.Helper()
	h, s := newHome(t), newServer(t, legacy, overStdio)
	h.write("rules.rego", rules)
	h.configure("policy: [rules.rego]\n"+top, s.entry("s", allowAll))
	return h, h.run(legacy), s
}

func TestRegoJudgesEachCall(t *testing.T) {
	t.Parallel()
	h, c, s := withRules(t, `package mantlet.call
deny contains "too much" if input.args.amount > 9007199254740992
deny contains sprintf("%s may not greet on %s", [input.principal.id, input.server]) if input.prompt == "greet"
deny contains "not that note" if input.uri == "note://by/secret"
ask contains "a large sum" if input.args.amount == 500
deny contains "never given" if 1 / input.args.divisor == 7
`, "approval: {via: none}")
	text := wantDenied(t, c.call("s__echo", `{"amount":9007199254740993}`), "too much")
	decision := h.lastDecision()
	wantEqual(t, strings.HasSuffix(text, decision.text("ref")), true)
	wantEqual(t, decision.at("reasons"), `["too much"]`)
	wantDenied(t, c.call("s__echo", `{"amount":500}`), "a large sum", "approval")
	wantDenied(t, c.call("s__echo", `{"divisor":0}`), "policy failed", "divide by zero")
	wantDenied(t, c.do("prompts/get", `{"name":"s__greet"}`), "local may not greet on s")
	wantDenied(t, c.read("note://by/secret"), "not that note")
	wantDenied(t, c.read("note://by/%73ecret"), "not that note")
	wantEqual(t, s.count("tools/call")+s.count("prompts/get")+s.count("resources/read"), 0)

	wantOK(t, c.call("s__echo", `{"amount":9007199254740992,"divisor":1}`))
	wantOK(t, c.read("note://by/other"))
}

func TestRegoHidesAnItemFromListsAndCalls(t *testing.T) {
	t.Parallel()
	h, s := newHome(t), newServer(t, legacy, overStdio)
	s.offerEverywhere("open", "shut")
	h.write("rules.rego", "package mantlet.list\nhide contains \"shut\" if endswith(concat(\"\", [input.tool, input.prompt, input.uri]), \"shut\")\n")
	h.configure("policy: [rules.rego]", s.entry("s", allowAll))
	c := h.run(legacy)
	wantEqual(t, c.listed(toolList)+c.listed(promptList)+c.listed(resourceList), "s__opens__opennote://open")
	for i, request := range requestsFor("shut") {
		wantError(t, c.do(string(request[0]), request[1]), -32602)
		wantEqual(t, h.lastDecision().text("rule"), "hidden")
		wantOK(t, c.do(string(request[0]), requestsFor("open")[i][1]))
	}
}

func TestRegoHasADeadline(t *testing.T) {
	t.Parallel()
	h, s := newHome(t), newServer(t, legacy, overStdio)
	h.limitsFromConfig()
	h.write("rules.rego", `package mantlet.call
deny contains "never given" if {
	some a in numbers.range(1, input.args.n)
	some b in numbers.range(1, input.args.n)
	some c in numbers.range(1, input.args.n)
	a + b + c < 0
}
`)
	h.configure("policy: [rules.rego]", s.entry("s", allowAll))
	c := h.run(legacy)
	wantDenied(t, c.call("s__echo", `{"n":5000}`), "limits.policy")
	h.configure("policy: [rules.rego]\nlimits: {policy: 1h}", s.entry("s", allowAll))
	wantOK(t, c.call("s__echo", `{"n":2}`))
	wantEqual(t, s.count("tools/call"), 1)
}

func TestASaveJudgesTheVeryNextCall(t *testing.T) {
	forEach(t, []era{legacy, modern}, func(t *testing.T, e era) {
		h, s := newHome(t), newServer(t, legacy, overStdio)
		rules := func(n int) {
			h.write("policy/a.rego", fmt.Sprintf("package mantlet.call\ndeny contains \"no\" if input.args.n == %d\n", n))
		}
		rules(9)
		h.configure("policy: [policy]", s.entry("s", allowAll))
		c := h.run(e)
		c.listen()
		revisions := map[string]bool{}
		for n := range 4 {
			arguments := `{"n":` + number(n) + `}`
			wantOK(t, c.call("s__echo", arguments))
			rules(n)
			wantDenied(t, c.call("s__echo", arguments))
			revisions[h.lastDecision().text("revision")] = true
			c.expect(toolList.changed)
		}
		wantEqual(t, len(revisions), 4)

		added := h.write("policy/b.rego", "package mantlet.call\ndeny contains \"a new file\"\n")
		wantDenied(t, c.call("s__echo", `{}`), "a new file")
		must(t, os.Remove(added))
		wantOK(t, c.call("s__echo", `{}`))
		_, status := h.mantlet("deny", "s", "echo")
		wantEqual(t, status, 0)
		wantError(t, c.call("s__echo", `{}`), -32602)
		wantEqual(t, int(s.connections.Load()), 1)
	})
}

func TestAnIdleClientHearsOfASave(t *testing.T) {
	t.Parallel()
	h, c, s := connect(t, plain, "allow: [echo]")
	wantEqual(t, c.listed(toolList), "s__echo")
	h.configure("", s.entry("s", "allow: [hold]"))
	c.expect(toolList.changed)
	wantEqual(t, c.listed(toolList), "s__hold")
}

func TestACallThatWaitedIsJudgedAgain(t *testing.T) {
	t.Parallel()
	h, s := newHome(t), newServer(t, legacy, overStdio)
	s.on("initialize", nil)
	h.configure("", s.entry("s", allowAll))
	c := h.run(legacy)
	dropped, kept := c.begin("tools/call", holdParams), c.begin("tools/call", callParams("s__echo", `{}`))
	starting := s.expect("initialize")
	wantOK(t, c.do("ping", ""))
	h.configure("", s.entry("s", "allow: [echo]"))
	s.answer(starting)
	wantError(t, c.reply(dropped), -32602)
	wantOK(t, c.reply(kept))
	wantEqual(t, s.count("tools/call"), 1)
}

func TestABrokenFileRefusesCallsWhileServersRun(t *testing.T) {
	t.Parallel()
	const rules = "package mantlet.call\n"
	h, c, s := withRules(t, rules, "")
	config, err := os.ReadFile(h.config)
	must(t, err)
	open := c.begin("tools/call", holdParams)
	call := s.held()
	for _, broken := range []struct{ file, text, want string }{
		{"mantlet.yaml", string(config) + "sevrers: {}\n", "mantlet.yaml:6"},
		{"mantlet.yaml", "", "mantlet.yaml"},
		{"rules.rego", rules + "deny contains \"x\" if input.tol == 1\n", "rules.rego:2"},
		{"rules.rego", "", "rules.rego"},
	} {
		h.write(broken.file, broken.text)
		wantDenied(t, c.call("s__echo", `{}`), broken.want, "mantlet check")
		wantEqual(t, c.listed(toolList), "s__echo s__hold")
		h.write("mantlet.yaml", "\uFEFF"+strings.ReplaceAll(string(config), "\n", "\r\n"))
		h.write("rules.rego", rules)
		wantOK(t, c.call("s__echo", `{}`))
	}
	call.reply(textResult("done"))
	wantOK(t, c.reply(open))
	wantEqual(t, int(s.connections.Load()), 1)
}

func TestABrokenConfigAtTheStartGivesFileLineAndMend(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	h.configure("", "s: {command: x, alow: [a]}")
	output, status := h.mantlet("run")
	wantContains(t, output, "mantlet.yaml:4", "alow", "allow")
	wantEqual(t, status, 2)
}

func TestPolicyAndServerReadACallTheSameWay(t *testing.T) {
	t.Parallel()
	const schema = `"inputSchema":{"type":"object","properties":{"n":{"type":"integer"},"o":{"properties":{"kind":{}}}},"required":["n"]}`
	h, s := newHome(t), newServer(t, legacy, overStdio)
	s.offer(toolList, `{"name":"strict",`+schema+`}`, `{"name":"loose",`+schema+`}`, `{"name":"odd","inputSchema":{"type":"object","properties":{"n":{"$ref":"#/nowhere"}}}}`)
	h.configure("", s.entry("s", allowAll+", tools: {loose: {validate: false}}"))
	c := h.run(legacy)
	for _, name := range []string{"s__strict", "s__loose"} {
		for _, arguments := range []raw{`{"n":1,"n":2}`, `{"n":1,"\u006e":2}`, `{"n":1,"o":[{"a":1,"a":2}]}`} {
			wantError(t, c.call(name, arguments), -32600, "duplicate key")
		}
		for _, arguments := range []raw{`{"n":1,"N":2}`, `{"n":1,"o":{"Kind":1}}`, `{"n":1,"o":{"\u212aind":1}}`} {
			wantDenied(t, c.call(name, arguments), "letter case")
		}
		wantDenied(t, c.call(name, `[1]`), "must be an object")
		wantDenied(t, c.call(name, raw(`{"n":1,"o":[`+strings.Repeat("{},", 100_000)+`{}]}`)), "more than 100000 JSON objects")
		for _, member := range []raw{`"Name":"s__odd"`, `"ARGUMENTS":{}`, `"argument\u017f":{}`, `"_Meta":{}`} {
			wantError(t, c.do("tools/call", callParams(name, `{"n":1}`).with(member)), -32602, "letter case")
		}
		wantError(t, c.call(name, `{"n":1,"s":"\ud800"}`), -32700)
	}
	c.send(requestLine(`"m"`, "ping", "").with(`"Method":"tools/call"`))
	wantError(t, c.reply(`"m"`), -32600, "letter case")
	wantDenied(t, c.do("prompts/get", callParams("s__greet", `{"Who":"x"}`)), "letter case")
	for _, arguments := range []raw{`{"n":"one"}`, `{}`, `null`} {
		wantContains(t, h.withRemedy(wantDenied(t, c.call("s__strict", arguments), "input schema")), "validate: false")
	}
	wantEqual(t, s.count("tools/call"), 0)

	wantOK(t, c.call("s__strict", `{"n":1,"p":1,"P":2}`))
	wantOK(t, c.call("s__loose", `{"n":"1"}`))
	wantOK(t, c.call("s__odd", `{"n":1}`))
	c.mantlet.logged("does not compile")
}

func TestTheDecisionIsOnDiskBeforeTheServerHasTheCall(t *testing.T) {
	t.Parallel()
	h, c, s := connect(t, plain, allowAll)
	onArrival := make(chan []byte, 1)
	s.on("tools/call", func(*message) {
		text, _ := os.ReadFile(filepath.Join(h.state, "audit", "00000001.jsonl"))
		_ = c.mantlet.cmd.Process.Kill()
		onArrival <- text
	})
	c.begin("tools/call", holdParams)
	c.mantlet.wait()
	decision := h.lastDecision()
	wantContains(t, string(<-onArrival), string(decision))
	for key, want := range map[string]raw{
		"principal": `"local"`, "client": `"test-client"`, "server": `"s"`, "tool": `"hold"`, "args": `{"a":1}`, "verdict": `"allow"`,
	} {
		wantEqual(t, decision.at(key), want)
	}
	wantEqual(t, regexp.MustCompile(`^[0-9a-f]+$`).MatchString(decision.text("revision")) && decision.text("reasons", "0") != "", true)
	output, status := h.mantlet("audit", "verify")
	if status != 0 {
		t.Fatal(output)
	}
}

func TestSeveralMantletsShareOneAuditLog(t *testing.T) {
	t.Parallel()
	h, s := newHome(t), newServer(t, modern, overHTTP)
	h.configure("audit: {max_size: 4KiB}", s.entry("s", allowAll))
	clients := []*client{h.run(legacy), h.run(modern), h.run(legacy)}
	var id raw
	var ids []raw
	for range 10 {
		for _, c := range clients {
			id = c.begin("tools/call", callParams("s__echo", `{}`))
		}
		ids = append(ids, id)
	}
	for _, c := range clients {
		for _, id := range ids {
			wantOK(t, c.reply(id))
		}
	}
	wantEqual(t, len(h.audit()), 2*3*10)
	output, status := h.mantlet("audit", "verify")
	if status != 0 {
		t.Fatal(output)
	}
}

func TestAnUnwritableAuditLogRefusesTheCall(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a folder with open files cannot be moved")
	}
	t.Parallel()
	h, c, s := connect(t, plain, allowAll)
	open := c.begin("tools/call", holdParams)
	call := s.held()
	// Permissions would not stop root. A file in the folder's place stops anyone.
	folder := filepath.Join(h.state, "audit")
	must(t, os.Rename(folder, folder+".moved"))
	must(t, os.WriteFile(folder, nil, 0o600))
	wantDenied(t, c.call("s__echo", `{}`), "audit log cannot be written")
	wantEqual(t, s.count("tools/call"), 1)
	call.reply(textResult("unrecorded"))
	wantLacks(t, wantWithheld(t, c.reply(open), "audit log cannot be written"), "unrecorded")

	must(t, os.Remove(folder))
	must(t, os.Rename(folder+".moved", folder))
	wantOK(t, c.call("s__echo", `{}`))
}
