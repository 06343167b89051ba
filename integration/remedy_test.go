//go:build unix

package integration

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A wayOut is a refusal, and one of the things that its remedy says to do.
type wayOut struct {
	rule                 string
	top, settings, tools string
	prepare              func(*stuckUser)
	// call passes once the remedy is followed, and near is refused before and after.
	call, near string
	// says is that part of the remedy, and follow does it to the letter.
	says   string
	follow func(u *stuckUser, told string)
	// fixed is what `mantlet fix` writes. If it is empty, and fixedAbove is not set, fix must change nothing.
	fixed      string
	fixedAbove bool
}

func (w wayOut) String() string { return w.rule }

func edits(old, with string) func(*stuckUser, string) {
	return func(u *stuckUser, _ string) { u.edit(old, with) }
}

func addsTop(text string) func(*stuckUser, string) { return edits("# Mine.\n", "# Mine.\n"+text+"\n") }
func setsOwn(text string) func(*stuckUser, string) {
	return edits(`prefix: "", `, `prefix: "", `+text+", ")
}
func setsTool(text string) func(*stuckUser, string) { return edits("tools: {", "tools: {"+text+", ") }

// pastesDeclaration adds the very text that the refusal gives, in the place of any entry for that tool.
func pastesDeclaration(u *stuckUser, told string) {
	all := regexp.MustCompile("`tools: \\{((\\w+): [^`]*)\\}` under servers.s").FindAllStringSubmatch(told, -1)
	last := all[len(all)-1]
	u.write("mantlet.yaml", regexp.MustCompile(`\b`+last[2]+`: \{roles: \{[^}]*\}\}, `).ReplaceAllString(u.configText(), ""))
	u.edit("tools: {", "tools: {"+last[1]+", ")
}

func withPolicy(text string) func(*stuckUser) {
	return func(u *stuckUser) { u.write("p.rego", text+"\n") }
}

func hardLinked(target string) func(*stuckUser) {
	return func(u *stuckUser) {
		u.link(os.Link, "work/hard", target)
		u.link(os.Link, "work/other", "out/b.txt")
	}
}

const (
	readsEnv, readsAppEnv = `read {"path":".env"}`, `read {"path":"app/.env"}`
	readsA, readsB        = `read {"path":"~/out/a.txt"}`, `read {"path":"~/out/b.txt"}`
	writesA, writesB      = `write {"path":"~/out/a.txt"}`, `write {"path":"~/out/b.txt"}`
	fetchesA, fetchesB    = `fetch {"url":"https://a.example/x"}`, `fetch {"url":"https://b.example/x"}`
	nobodyAsked           = "approval: {via: none}"
	verifiedByClock       = `echo: {verify: {tool: clock}}, other: {verify: {tool: clock}}, `
)

var waysOut = []wayOut{
	{rule: "unlisted", settings: "allow: [read]", call: "echo {}", near: "other {}", fixed: "allow: [read, echo]",
		follow: func(u *stuckUser, _ string) { u.agree("allow", "s", "echo") }},
	{rule: "unlisted", settings: "deny: [echo, other]", call: "echo {}", near: "other {}", fixed: "deny: [other]", follow: edits("[echo, ", "[")},
	{rule: "unlisted", call: "prompt greet", near: "prompt nothing", fixed: "prompts: [greet]", follow: setsOwn("prompts: [greet]")},

	{rule: "path.protected", call: readsEnv, near: readsAppEnv, says: "add it to `paths.except`",
		follow: addsTop("paths: {except: [~/work/.env]}"), fixed: `except: ["~/work/.env"]`},
	{rule: "path.protected", call: "hook Read file_path .env", near: "hook Read file_path app/.env", says: "add it to `paths.except`",
		follow: addsTop("paths: {except: [~/work/.env]}"), fixed: `except: ["~/work/.env"]`},
	{rule: "path.protected", call: "hook Bash command cat .env", near: "hook Bash command cat app/.env", says: "add it to `paths.except`",
		follow: addsTop("paths: {except: [~/work/.env]}"), fixed: `except: ["~/work/.env"]`},
	{rule: "path.hard_link", prepare: hardLinked("out/a.txt"), call: `read {"path":"hard"}`, near: `read {"path":"other"}`, says: "add it to `paths.except`",
		follow: addsTop("paths: {except: [~/work/hard]}"), fixed: `except: ["~/work/hard"]`},
	{rule: "path.hard_link", prepare: hardLinked("work/.env"), call: `read {"path":"hard"}`, near: readsAppEnv, says: "add it to `paths.except`",
		follow: addsTop("paths: {except: [~/work/.env]}"), fixed: `except: ["~/work/.env"]`},
	{rule: "path.hard_link", prepare: hardLinked("out/a.txt"), call: `read {"path":"hard"}`, near: `read {"path":"other"}`, says: "replace the link with a copy", fixedAbove: true,
		follow: func(u *stuckUser, _ string) {
			u.write("work/copy", "plain")
			must(u.t, os.Rename(filepath.Join(u.work, "copy"), filepath.Join(u.work, "hard")))
		}},
	{rule: "path.content", call: `move {"from":"app","to":"app2"}`, near: `move {"from":"lib","to":"lib2"}`, says: "add it to `paths.except`",
		follow: addsTop("paths: {except: [~/work/app/.env, ~/work/app2/.env]}"), fixed: `"~/work/app/.env"`},
	{rule: "path.landing", call: `move {"from":"cfg","to":".claude"}`, near: `move {"from":"cfg","to":"app/.claude"}`, says: "add that place to `paths.except`",
		follow: addsTop("paths: {except: [~/work/.claude/settings.json]}"), fixed: `except: ["~/work/.claude/settings.json"]`},
	{rule: "path.outside", call: readsA, near: writesA, says: "add it to `paths.read`", follow: addsTop("paths: {read: [~/out/a.txt]}"), fixed: `read: ["~/out/a.txt"]`},
	{rule: "path.outside", top: nobodyAsked, call: writesA, near: writesB, says: "`paths.write`", follow: addsTop("paths: {write: [~/out/a.txt]}"), fixed: `write: ["~/out/a.txt"]`},
	{rule: "path.outside", top: "workspace: [work]", call: readsA, near: readsB, says: "`workspace`", follow: edits("[work]", "[work, ~/out/a.txt]"), fixedAbove: true},
	{rule: "path.outside", call: `get_page {"path":"/v1/users"}`, near: readsA, says: "if it is none, the user can set", follow: pastesDeclaration, fixedAbove: true},
	{rule: "path.outside", settings: "remote: {root: /srv}", call: `read {"path":"/app/a"}`, near: `read {"path":"/etc/a"}`, says: "set `remote` under servers.s",
		follow: edits("/srv", "/app")},
	{rule: "path.read_only", top: "paths:\n  read: [out]", call: writesA, near: writesB, says: "add it to `paths.write`",
		follow: edits("[out]", "[out]\n  write: [~/out/a.txt]"), fixed: "  read: [out]\n  write: [\"~/out/a.txt\"]\n"},
	{rule: "triage", top: "triage: required", call: "echo {}", near: readsEnv, says: "`mantlet scan --accept`",
		follow: func(u *stuckUser, _ string) { u.agree("scan", "--accept") }},

	{rule: "url.unlisted", top: "hosts: {allow: []}", settings: "hosts: {allow: [b.example]}", call: fetchesA, near: fetchesB,
		says: "add \"a.example\" to `hosts.allow` and `servers.s.hosts.allow`", fixed: "[b.example, a.example]",
		follow: func(u *stuckUser, _ string) {
			u.edit("[]", "[a.example]")
			u.edit("[b.example", "[a.example, b.example")
		}},
	{rule: "url.denied", top: "hosts:\n  deny:\n    - a.example\n    - b.example", call: fetchesA, near: fetchesB, says: "take it out of `hosts.deny`",
		follow: edits("    - a.example\n", ""), fixed: "deny:\n    - b.example\n"},
	{rule: "url.link_local", call: `fetch {"url":"http://[fe80::1]:81/"}`, near: `fetch {"url":"http://[fe80::1]:82/"}`, says: "add \"[fe80::1]:81\" to `hosts.trusted`",
		follow: addsTop(`hosts: {trusted: ["[fe80::1]:81"]}`), fixed: `hosts: {trusted: ["[fe80::1]:81"]}`},
	{rule: "url.ambiguous", call: `echo {"url":"http://a\\@b.example/"}`, near: `other {"url":"http://a\\@b.example/"}`, says: "If the tool never opens this argument", follow: pastesDeclaration},

	{rule: "sql.statement", settings: "sql: {statements: [lock]}", call: `query {"q":"INSERT INTO t VALUES (1)"}`, near: `query {"q":"DELETE FROM t WHERE a = 1"}`,
		says: "add `insert` to `sql.statements`", follow: edits("[lock]", "[lock, insert]"), fixed: "query: {sql: {statements: [lock, insert]}}"},
	{rule: "sql.table", settings: "sql: {dialect: postgres, tables: [a]}", call: `query {"q":"SELECT * FROM a, \"Mixed\""}`, near: `query {"q":"SELECT * FROM mixed"}`,
		says: "add it to `sql.tables`", follow: edits("[a]", `[a, '"Mixed"']`), fixed: `query: {sql: {tables: [a, "\"Mixed\""]}}`},
	{rule: "sql.function", call: `query {"q":"SELECT nextval('s')"}`, near: `query {"q":"SELECT setval('s', 1)"}`, says: "change `sql.functions`",
		follow: setsOwn("sql: {functions: {allow: [nextval]}}"), fixed: "query: {sql: {functions: {allow: [nextval]}}}"},
	{rule: "sql.function", settings: "sql: {functions: {deny: [f, g]}}", call: `query {"q":"SELECT f()"}`, near: `query {"q":"SELECT g()"}`, says: "change `sql.functions`",
		follow: edits("[f, g]", "[g]"), fixed: "query: {sql: {functions: {deny: [g]}}}"},
	{rule: "sql.stacked", call: `query {"q":"SELECT $$; DROP TABLE t; --$$"}`, near: `query {"q":"SELECT 1; DROP TABLE t"}`, says: "name one in `sql.dialect`",
		follow: setsOwn("sql: {dialect: postgres}")},
	{rule: "sql.shape", call: `query {"name":"O'Brien"}`, near: `query2 {"name":"O'Brien"}`, says: "declare the argument `plain`", follow: pastesDeclaration},
	{rule: "sql.syntax", call: `echo {"sql":"not that kind"}`, near: `other {"sql":"not that kind"}`, says: "if it is none, the user can set", follow: pastesDeclaration},

	{rule: "budget", top: "budgets: [{name: b, sum: amount, max: 5, per: 1h}]", call: `echo {"amount":6}`, near: `echo {"amount":60}`, says: "raise `max`", follow: edits("max: 5", "max: 9")},
	{rule: "arguments", call: `strict_in {"v":"x"}`, near: `strict_in {"V":"x"}`, says: "set `validate: false` for this tool", follow: setsTool("strict_in: {validate: false}")},
	{rule: "input", call: "sample {}", near: readsEnv, says: "set `sampling: true` for this server", follow: setsOwn("sampling: true"), fixed: "sampling: true"},
	{rule: "scrub", call: "strict_out {}", near: "strict_too {}", says: "set `redact: false` for this tool",
		follow: setsTool("strict_out: {redact: false}"), fixed: "strict_out: {redact: false}"},
	{rule: "scrub", call: "strict_out {}", near: readsEnv, says: "an exception under `secrets`", follow: addsTop("secrets: {ignore: [github-pat]}"), fixedAbove: true},
	{rule: "inspector", tools: `echo: {inspect: [{command: "false"}]}, other: {inspect: [{command: "false"}]}, `, call: "echo {}", near: "other {}",
		says: "its entry under `inspect`", follow: edits(`echo: {inspect: [{command: "false"}]}`, "echo: {inspect: []}")},
	{rule: "result", top: "policy: [p.rego]", prepare: withPolicy("package mantlet.result\ndeny contains \"no\" if input.tool in {\"echo\", \"other\"}"), call: "echo {}", near: "other {}",
		says: "change Mantlet's policy", follow: func(u *stuckUser, _ string) {
			withPolicy("package mantlet.result\ndeny contains \"no\" if input.tool == \"other\"")(u)
		}},
	{rule: "policy", top: "policy: [p.rego]", prepare: withPolicy("package mantlet.call\nv := 1 if input.tool == \"echo\"\nv := 2 if input.tool == \"echo\"\ndeny contains \"no\" if v == 1"),
		call: "echo {}", near: readsEnv, says: "repeat this with `mantlet explain`", follow: func(u *stuckUser, _ string) {
			out, _ := u.mantlet("explain", "s", "echo")
			wantContains(u.t, out, "p.rego:")
			withPolicy("package mantlet.call")(u)
		}},
	{rule: "broken", prepare: func(u *stuckUser) { u.passes("echo {}"); u.edit("# Mine.", "pahts: {} # Mine.") }, call: "echo {}", near: readsEnv, says: "run `mantlet check`",
		follow: func(u *stuckUser, _ string) {
			out, _ := u.mantlet("check")
			wantContains(u.t, out, `did you mean "paths"`)
			u.edit("pahts", "paths")
		}},
	{rule: "pin", call: "echo {}", near: readsEnv, says: "`mantlet trust s echo`", follow: func(u *stuckUser, _ string) { u.agree("trust", "s", "echo") },
		prepare: func(u *stuckUser) { u.agree("tools"); u.offerTools("Changed.") }},
	{rule: "lock", tools: "echo: {lock: di}, ", call: `echo {"id":1}`, near: "echo {}", says: "change `lock` for this tool", follow: edits("lock: di", "lock: id")},
	{rule: "verify", tools: "echo: {verify: {tool: other, args: {id: di}}}, ", call: `echo {"id":1}`, near: "echo {}", says: "change `verify` for this tool",
		follow: func(u *stuckUser, _ string) { u.edit("id: di", "id: id"); u.passes(`other {"id":1}`) }},
	{rule: "verify", tools: verifiedByClock, prepare: func(u *stuckUser) { u.passes("clock {}") }, call: "echo {}", near: "other {}", says: "add it to `verify.ignore`",
		follow: func(u *stuckUser, _ string) {
			u.edit("tool: clock", `tool: clock, ignore: ['\d+']`)
			u.passes("clock {}")
		}},
	{rule: "verify", settings: "allow: [echo]", tools: "echo: {verify: {tool: other}}, ", call: "echo {}", near: "clock {}", says: "see to it that it is allowed and answers without asking anyone, or change `verify`",
		follow: func(u *stuckUser, _ string) { u.agree("allow", "s", "other"); u.passes("other {}") }},
	// The call passes as far as the form, which the client of these tests can show.
	{rule: "approval", top: "approval:\n  via: none # Quiet.", settings: "ask: [echo]", call: "echo {}", near: readsEnv, says: "set `approval: {via: auto}`",
		follow: edits("none", "auto"), fixed: "via: auto # Quiet."},
}

func (w wayOut) provoke(t *testing.T) (u *stuckUser, told string, record raw) {
	u = newStuckUser(t, w.top, w.settings, w.tools)
	if w.prepare != nil {
		w.prepare(u)
	}
	told, record = u.refused(w.call)
	wantEqual(t, record.text("rule"), w.rule)
	return u, told, record
}

func TestEachRemedyWorksAsWorded(t *testing.T) {
	forEach(t, waysOut, func(t *testing.T, w wayOut) {
		u, told, _ := w.provoke(t)
		told = u.withRemedy(told)
		wantContains(t, told, w.says)
		w.follow(u, told)
		u.passes(w.call)
		u.refused(w.near)
	})
}

func TestARefusalIsThreeSentences(t *testing.T) {
	// These are in no row, since no setting lifts them.
	forTheModel := []wayOut{
		{rule: "path.own", call: `get_page {"path":"~/mantlet.yaml"}`},
		{rule: "path.own", call: "hook Bash command echo x > ~/mantlet.yaml"},
		{rule: "path.stale", call: `write {"path":"a.txt"}`, prepare: func(u *stuckUser) { u.passes(`read {"path":"a.txt"}`); u.write("work/a.txt", "someone else's") }},
		{rule: "sql.stacked", call: `echo {"sql":"SELECT $$; DROP TABLE t; --$$"}`},
		{rule: "sql.transaction", settings: "sql: {statements: [transaction]}", call: `query {"q":"BEGIN"}`},
		{rule: "sql.column", settings: "sql: {columns: {deny: [users.ssn]}}", call: `query {"q":"SELECT * FROM users"}`},
		{rule: "placeholder", call: `echo {"v":"[redacted:hidden-text:00007931]"}`},
		{rule: "hook.reserved", call: "hook Bash command mantlet approve 0123456789ab"},
	}
	const maxRemedyWords = 45
	told := slices.DeleteFunc(slices.Concat(waysOut, forTheModel), func(w wayOut) bool { return w.rule == "unlisted" })
	forEach(t, told, func(t *testing.T, w wayOut) {
		_, text, record := w.provoke(t)
		sentences := strings.Split(strings.TrimSpace(text), ". ")
		if len(sentences) != 3 || len(strings.Fields(sentences[1])) > maxRemedyWords {
			t.Fatalf("want the reason, a remedy of up to %d words, and the reference; got %q", maxRemedyWords, sentences)
		}
		wantEqual(t, sentences[2], "Audit reference: "+record.text("ref"))
	})
}

func TestFixMendsWhatItOffersAndNothingElse(t *testing.T) {
	forEach(t, slices.DeleteFunc(slices.Clone(waysOut), func(w wayOut) bool { return w.fixedAbove }), func(t *testing.T, w wayOut) {
		u, told, record := w.provoke(t)
		ref, before := record.text("ref"), u.configText()
		// What is not listed does not exist for the model.
		wantEqual(t, strings.Contains(told, "`mantlet fix "+ref+"`"), w.fixed != "" && w.rule != "unlisted")
		if w.fixed == "" {
			screen, status := u.atTerminal("y\n", "fix", ref)
			wantContains(t, screen, "Nothing to change", w.says)
			wantEqual(t, status, 1)
			wantEqual(t, u.configText(), before)
			return
		}
		wantLacks(t, u.agree("fix", ref), "could not be judged")
		wantContains(t, u.configText(), strings.ReplaceAll(w.fixed, "~", u.dir), "# Mine.\n", "# The one server.")
		u.passes(w.call)
		u.refused(w.near)
		if strings.HasPrefix(w.call, "query ") {
			u.refused("query2" + w.call[len("query"):])
		}
	})
}

func TestThePrivateHostRemedyWorksForAPrincipal(t *testing.T) {
	forEach(t, []string{"by hand", "with fix"}, func(t *testing.T, way string) {
		u := newStuckUser(t, authWith(tokens("alice")), "", "")
		alice := u.serve().as("alice").dial(modern)
		// Alice has no terminal on the endpoint's machine.
		told := wantDenied(t, alice.call("fetch", at("http://10.1.0.1:81/")), "this endpoint's administrator")
		wantLacks(t, told, "`mantlet ")
		wantContains(t, u.withRemedy(told), "add \"10.1.0.1:81\" to `hosts.trusted`")
		if way == "by hand" {
			addsTop(`hosts: {trusted: ["10.1.0.1:81"]}`)(u, "")
		} else {
			wantContains(t, u.agree("fix", u.lastDecision().text("ref")), "could not be judged again")
		}
		wantOK(t, alice.call("fetch", at("http://10.1.0.1:81/")))
		wantDenied(t, alice.call("fetch", at("http://10.1.0.2:81/")), "url.private")
	})
}

func TestThePlaceholderRemedyWorks(t *testing.T) {
	t.Parallel()
	u := newStuckUser(t, "", "", "")
	sendsBack := func() string { return `echo {"v":` + string(quote(u.passes("token {}"))) + `}` }
	stale := sendsBack()
	told, _ := u.refused(stale)
	wantContains(t, u.withRemedy(told), "set `redact: false` for the tool that reads it")
	setsTool("token: {redact: false}")(u, "")
	u.passes(sendsBack())
	u.refused(stale)
}

func TestThePersonalDataRemedyWorks(t *testing.T) {
	t.Parallel()
	u := newStuckUser(t, "", "", "token: {mask: [email]}, ")
	u.server.on("tools/call", func(m *message) { m.reply(textResult("ann@shop.example")) })
	sendsBack := func() string { return `echo {"v":` + string(quote(u.passes("token {}"))) + `}` }
	told, _ := u.refused(sendsBack())
	wantContains(t, u.withRemedy(told), "change `mask` for the tool that reads it")
	u.edit("[email]", "[]")
	u.passes(sendsBack())
}

func TestTheApprovalRemediesWork(t *testing.T) {
	t.Parallel()
	u := newStuckUser(t, "approval: {timeout: 10m}", "ask: [echo]", "")
	c, params := u.run(modern), callParams("echo", `{}`)
	wantContains(t, u.withRemedy(wantDenied(t, c.reply(c.asked(params).answer(`{"action":"decline"}`)))), "set `approval: {via: terminal}`")
	u.edit("timeout: 10m", "timeout: 10ms, via: terminal")
	wantDenied(t, c.call("echo", `{}`), "`mantlet pending` and `mantlet approve ID`")
	u.edit("10ms", "10m")
	id := c.begin("tools/call", params)
	var approval []string
	eventually(t, "the call to wait", func() bool {
		listed, _ := u.mantlet("pending")
		approval = regexp.MustCompile(`mantlet approve (\w+)`).FindStringSubmatch(listed)
		return approval != nil
	})
	u.approve(approval[1])
	wantOK(t, c.reply(id))
}

// withoutARow has the rules that the table leaves out.
var withoutARow = slices.Concat(
	// The tests above follow these.
	strings.Fields("url.private placeholder"),
	// Only the model can act on their remedy, or the user by hand.
	strings.Fields("path.unchecked path.own path.special path.stale path.changed path.probed secret.encoded url.metadata sql.transaction sql.column sql.ambiguous sql.limit sql.unknown hook.reserved auth audit state internal"),
	// They have no remedy: they ask, allow, or answer as if nothing were there.
	strings.Fields("config hidden unknown collision unavailable malformed rule_of_two"),
)

// followedElsewhere has what remedies name that no row of the table says.
var followedElsewhere = []string{"`mask`", "`over: ask`", "`sql: {dialect: other}`", "`approval: {via: terminal}`", "`mantlet pending`", "`mantlet approve ID`", "`mantlet audit`" /* only shows the other call */}

// A new rule or a new setting in a remedy fails this test until it has a row, and a change in cmd/mantlet/internal/fix if one is right.
func TestEveryRemedyHasARow(t *testing.T) {
	t.Parallel()
	ruleID := regexp.MustCompile(`(?m)^(?:const |\t)[rR]ule\w* += "([a-z_.]+)"|"((?:path|sql|url)\.[a-z_]+)"`)
	advice := regexp.MustCompile(`(?:[uU]ser|they) can (?:[^"\\\n]|\\.)*"`)
	named := regexp.MustCompile("`[^`\"]+`")
	var says string
	rules := slices.Clone(withoutARow)
	for _, w := range waysOut {
		rules, says = append(rules, w.rule), says+w.says
	}
	says += strings.Join(followedElsewhere, "")
	seen := map[string]bool{}
	for _, root := range []string{"../internal/guard", "../internal/catalog", "../proxy", "../rego/builtin"} {
		must(t, filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || filepath.Ext(path) != ".go" && filepath.Ext(path) != ".rego" || strings.Contains(path, "_test.") {
				return err
			}
			source, err := os.ReadFile(path)
			for _, m := range ruleID.FindAllStringSubmatch(string(source), -1) {
				seen[m[1]+m[2]] = true
				if !slices.Contains(rules, m[1]+m[2]) {
					t.Errorf("%s: the rule %s has no row in waysOut", path, m[1]+m[2])
				}
			}
			for _, name := range named.FindAllString(strings.Join(advice.FindAllString(string(source), -1), ""), -1) {
				if !strings.Contains(says, name) {
					t.Errorf("%s: a remedy names %s, and no row in waysOut follows it", path, name)
				}
			}
			return err
		}))
	}
	for _, rule := range rules {
		if !seen[rule] {
			t.Errorf("the source has no rule %s", rule)
		}
	}
}
