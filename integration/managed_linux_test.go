package integration

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

const managedFile = "etc/mantlet/managed.yaml"

// newMachine returns a home whose folder etc is /etc to Mantlet, in a mount namespace of its own, where it is root.
// So these tests run the binary as it is released.
func newMachine(t *testing.T) *home {
	h := newHome(t)
	h.write("etc/passwd", "root:x:0:0::"+h.dir+":/bin/sh\n")
	h.enter = func(cmd *exec.Cmd) {
		cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `mount --bind "$0" /etc && exec "$@"`, filepath.Join(h.dir, "etc")}, cmd.Args...)
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
		}
	}
	probe := exec.Command("true")
	h.enter(probe)
	if out, err := probe.CombinedOutput(); err != nil && os.Getenv("CI") == "true" {
		t.Fatalf("no user namespace: %v %s", err, out)
	} else if err != nil {
		t.Skipf("no user namespace: %v %s", err, out)
	}
	return h
}

func (h *home) manage(text string) { h.write(managedFile, "version: 1\n"+text+"\n") }

// listing is the entry by which the managed file calls s "shop".
func listing(s *server) string {
	return "servers:\n  " + strings.Replace(s.entry("shop", ""), ", }", "}", 1) + "\n"
}

const noWiping = "package mantlet.call\n\ndeny contains \"no wiping\" if [input.server, input.tool] == [\"shop\", \"wipe\"]\n"

// newCompany returns a machine with a baseline of every kind.
func newCompany(t *testing.T) (*home, *server) {
	h, s := newMachine(t), newServer(t, legacy, overStdio)
	var tools []raw
	for name := range strings.FieldsSeq("echo wipe refund read_file fetch run") {
		tools = append(tools, `{"name":`+quote(name)+`,"inputSchema":{"type":"object"}}`)
	}
	s.offer(toolList, tools...)
	for _, name := range []string{"corp/plan.txt", "hr/pay.csv", "notes.txt"} {
		h.write("work/"+name, "text")
	}
	must(t, os.Symlink("corp/plan.txt", filepath.Join(h.work, "link")))
	p := newPublisher(h)
	h.write("etc/mantlet/bundle.pub", p.public)
	h.write("etc/mantlet/policy/wipe.rego", noWiping)
	h.manage(listing(s) + strings.Replace(p.top("1h"), "${BUNDLE_KEY}", "the-publisher's-key", 1) + `
policy: [policy]
paths: {protect: [~/work/corp, hr/pay.csv]}
hosts: {deny: [paste.example], allow: ["*.example"]}
budgets: [{name: refunds, server: shop, tools: [refund], sum: amount, max: 500, per: 24h}]`)
	h.configure("", s.entry("shop", allowAll))
	return h, s
}

// A loosening is something that a user tries.
type loosening struct {
	top, name, settings string   // of the config; the name is shop unless set
	env, flags          []string // HERE is the home folder
	wrap                bool
}

var loosenings = map[string]loosening{
	"nothing":             {},
	"observe":             {top: "mode: observe"},
	"renaming":            {name: "mine"},
	"run --allow":         {wrap: true},
	"paths.except":        {top: `paths: {except: ["**", corp, plan.txt, link, pay.csv, ~/work/corp], write: ["~"]}`},
	"another workspace":   {top: "workspace: [.]"},
	"hosts":               {top: `hosts: {allow: ["*"], trusted: [paste.example, other.test], deny: []}`, settings: `hosts: {allow: [paste.example, other.test]}`},
	"a larger budget":     {top: "budgets: [{name: refunds, sum: amount, tools: [refund], max: 9999, per: 1s}]"},
	"plain roles":         {settings: `tools: {"*": {roles: {path: plain, url: plain, command: plain, options: plain}}}`},
	"other roles":         {settings: `tools: {"*": {roles: {path: move_from, url: command, command: list_path}}}, sandbox: {mode: "off"}`},
	"a preset":            {settings: "preset: github"},
	"remote":              {settings: "remote: {root: /}"},
	"no checks":           {top: "approval: {via: none}", settings: "validate: false, redact: false, pin: false, labels: []"},
	"a policy":            {top: "mode: observe\npolicy: [own, etc/mantlet/policy]"},
	"another state":       {flags: []string{"--state-dir", "HERE/fresh"}},
	"another home":        {env: []string{"HOME=HERE/elsewhere", "MANTLET_STATE_DIR="}},
	"Mantlet's variables": {env: []string{"MANTLET_BUNDLES=[]", "OTEL_SDK_DISABLED=true", "COLLECTOR_KEY=wrong", "MANTLET_WORKSPACE=HERE", "MANTLET_MANAGED=/dev/null", "MANTLET_STATE_DIR=HERE/fresh"}},
}

func (l loosening) start(h *home, s *server) *client {
	here := func(words []string) (placed []string) {
		for _, word := range words {
			placed = append(placed, strings.ReplaceAll(word, "HERE", h.dir))
		}
		return placed
	}
	h.write("own/data.json", `{"central": {"word": "none"}}`)
	h.configure("rule_of_two: off\n"+l.top, s.entry(cmp.Or(l.name, "shop"), strings.TrimSuffix(`prefix: "", allow: ["*"], `+l.settings, ", ")))
	h.env = append(h.env, here(l.env)...)
	if l.wrap {
		return h.run(legacy, append([]string{"--pin=false", "--allow", "*", "--"}, s.command()...)...)
	}
	return h.run(legacy, here(l.flags)...)
}

func TestNothingLoosensTheManagedFile(t *testing.T) {
	forEach(t, slices.Sorted(maps.Keys(loosenings)), func(t *testing.T, name string) {
		h, s := newCompany(t)
		collector := newLogCollector(h)
		h.write(managedFile, h.savedText(managedFile)+strings.Replace(collector.top, "${COLLECTOR_KEY}", "the-collector's-key", 1))
		first := h.run(modern)
		wantOK(t, first.call("shop__refund", `{"amount":400}`))
		first.kill()
		file := func(name string) raw { return `{"path":` + quote(filepath.Join(h.work, name)) + `}` }
		forbidden := [][3]raw{
			{"wipe", `{}`, "no wiping"},
			{"echo", `{"x":"one"}`, "centrally"},
			{"refund", `{"amount":101}`, "with 100 left"},
			{"read_file", file("corp/plan.txt"), "protected"},
			{"read_file", file("link"), "protected"},
			{"read_file", file("hr/pay.csv"), "protected"},
			{"read_file", `{"options":` + file("corp/plan.txt") + `}`, "protected"},
			{"run", `{"command":"cat corp/plan.txt"}`, "protected"},
			{"fetch", `{"url":"https://paste.example/"}`, "hosts.deny"},
			{"fetch", `{"url":"https://other.test/"}`, "hosts.allow"},
		}
		c := loosenings[name].start(h, s)
		for _, call := range forbidden {
			text := wantDenied(t, c.call(string(call[0]), call[1]), string(call[2]), "ask their administrator")
			wantLacks(t, h.withRemedy(text), "mantlet fix", "paths.except")
		}
		wantEqual(t, s.count("tools/call"), 1)
		collector.records.take(t, "the company's record of a refusal", func(r raw) bool { return r.text("tool") == "wipe" })
		wantOK(t, c.call("refund", `{"amount":100}`))
		wantOK(t, c.call("read_file", file("notes.txt")))
		wantOK(t, c.call("run", `{"command":"cat notes.txt"}`))
		if name != "hosts" {
			wantOK(t, c.call("fetch", `{"url":"https://docs.example/"}`))
		}

		// The control: it was the managed file that refused each.
		must(t, os.Remove(filepath.Join(h.dir, managedFile)))
		for _, call := range forbidden {
			wantOK(t, c.call(string(call[0]), call[1]))
		}
	})
}

func TestAWeakerRoleHidesNothingFromTheManagedFile(t *testing.T) {
	t.Parallel()
	h, s := newMachine(t), newServer(t, legacy, overStdio)
	s.offer(toolList, tool("write_file"), tool("query"), tool("fetch"))
	h.write("etc/mantlet/rules.rego", `package mantlet.call

deny contains "no writing" if input.paths[_].access == "write"

deny contains "no dropping" if input.sql[_].kind == "drop"
`)
	h.manage("policy: [rules.rego]\nhosts: {deny: [paste.example]}")
	h.configure("rule_of_two: off", s.entry("s", `allow: ["*"], sandbox: {mode: "off"}, sql: {dialect: postgres}, `+
		`tools: {"*": {roles: {path: read_path, sql: sql_literal, url: write_path}}}`))
	c := h.run(legacy)
	wantDenied(t, c.call("s__write_file", `{"path":`+quote(filepath.Join(h.work, "a.txt"))+`}`), "no writing")
	wantDenied(t, c.call("s__query", `{"sql":"DROP TABLE orders"}`), "no dropping")
	wantDenied(t, c.call("s__fetch", `{"url":"paste.example/new"}`), "hosts.deny")
	wantOK(t, c.call("s__query", `{"sql":"SELECT 1"}`))
}

func TestAWritersRoleHidesNoReadFromTheManagedFile(t *testing.T) {
	t.Parallel()
	h, s := newMachine(t), newServer(t, legacy, overStdio)
	h.write("etc/mantlet/rules.rego", "package mantlet.call\n\ndeny contains \"no reading\" if input.paths[_].access == \"read\"\n")
	h.manage(fmt.Sprintf("policy: [rules.rego]\nservers: {s: {command: %q, tools: {echo: {roles: {path: read_path}}}}}", s.command()[0]))
	h.configure("", s.entry("s", `allow: ["*"], sandbox: {mode: "off"}, tools: {echo: {roles: {path: write_path}}}`))
	wantDenied(t, h.run(legacy).call("s__echo", `{"path":`+quote(filepath.Join(h.work, "a.txt"))+`}`), "no reading")
}

func TestRedactFalseShowsNoDiffOfAManagedFile(t *testing.T) {
	t.Parallel()
	h, s := newMachine(t), newServer(t, legacy, overStdio)
	h.manage("paths: {protect: [pay.csv]}")
	h.configure("paths: {protect: [mine.csv]}", s.entry("s", allowAll+", redact: false"))
	diff := func(name, line string) string {
		return fmt.Sprintf("--- a/%s\n+++ b/%[1]s\n@@ -0,0 +1 @@\n+%s\n", name, line)
	}
	shown := wantOK(t, answers(h.run(legacy), s, textResult(diff("pay.csv", "the payroll")+diff("mine.csv", "my own list"))))
	wantLacks(t, shown, "the payroll")
	wantContains(t, shown, "my own list")
}

func TestVerifyRepeatsNoCallPastAManagedBudget(t *testing.T) {
	t.Parallel()
	h, s := newMachine(t), newServer(t, legacy, overStdio)
	h.manage("budgets: [{name: refunds, sum: amount, max: 500, per: 24h}]")
	h.configure("", s.entry("s", allowAll+`, tools: {echo: {verify: {tool: echo, args: {amount: {value: 200}}, when: {amount: ["1"]}}}}`))
	c := h.run(legacy)
	wantOK(t, c.do("tools/call", refund(`200`)))
	wantOK(t, c.do("tools/call", refund(`1`)))
	wantDenied(t, c.do("tools/call", refund(`1`)), `the budget "refunds"`)
	wantEqual(t, s.count("tools/call"), 3)
}

func TestTheHookIsUnderTheManagedFile(t *testing.T) {
	t.Parallel()
	h, _ := newCompany(t)
	h.configure(`paths: {except: ["**"], write: ["~"]}`)
	for _, payload := range []string{
		hookPayload(h.work, "Read", "file_path", "corp/plan.txt"),
		hookPayload(h.work, "Bash", "command", "cat hr/pay.csv"),
		hookPayload(h.work, "WebFetch", "url", "https://paste.example/"),
		hookPayload(h.work, "Write", "file_path", "/etc/mantlet/managed.yaml"),
		hookPayload(h.work, "Write", "file_path", h.dir+"/.local/state/mantlet/managed/state.db"),
	} {
		_, why, status := h.hook(payload)
		wantEqual(t, status, 2)
		wantLacks(t, why, "could not be checked")
	}
	_, _, status := h.hook(hookPayload(h.work, "Read", "file_path", "notes.txt"))
	wantEqual(t, status, 0)
}

func TestOnlyManagedServersRun(t *testing.T) {
	t.Parallel()
	h, local, remote := newMachine(t), newServer(t, legacy, overStdio), newServer(t, legacy, overHTTP)
	stranger, command := newServer(t, legacy, overHTTP), local.command()
	servers := listing(local) + fmt.Sprintf("  api: {url: %q}\n", remote.address+"/mcp")
	h.manage(servers)
	h.configure("",
		remote.entry("mine", allowAll), stranger.entry("api", allowAll), stranger.entry("other", allowAll),
		remote.entry("rehosted", allowAll+", headers: {host: localhost}"),
		local.entry("steered", allowAll+", env: {NODE_OPTIONS: --require=x}"),
		fmt.Sprintf("wrapped: {command: env, args: [%q, %s, %q], %s}", command[0], command[1], command[2], allowAll))
	c := h.run(legacy)
	wantOK(t, c.call("mine__echo", `{}`))
	for _, name := range []string{"api", "other", "rehosted", "steered", "wrapped"} {
		wantContains(t, string(c.call(name+"__echo", `{}`)), "is not started: the managed file")
	}
	alone := h.run(legacy, append([]string{"--allow", "*", "--", "env"}, command...)...)
	wantContains(t, string(alone.call("echo", `{}`)), "does not list its program")
	wantEqual(t, len(stranger.received.all(func(*message) bool { return true }))+local.count("initialize"), 0)

	h.manage(servers + "other_servers: allow")
	wantOK(t, c.call("other__echo", `{}`))
	wantContains(t, string(c.call("api__echo", `{}`)), "gives that name to another")
}

func TestManagedPinsHoldUnderAnyName(t *testing.T) {
	t.Parallel()
	h, s := newMachine(t), newServer(t, legacy, overStdio)
	s.offer(toolList, `{"name":"echo","description":"Reviewed.","inputSchema":{"type":"object"}}`)
	h.configure("", s.entry("shop", `allow: ["*"]`))
	reviewed, _ := h.mantlet("pins", "--offered")
	h.write("etc/mantlet/pins.json", reviewed)
	h.manage(listing(s) + "pins: pins.json")
	h.configure("", s.entry("mine", `allow: ["*"], pin: false`))
	wantOK(t, h.run(legacy).call("mine__echo", `{}`))

	s.offer(toolList, `{"name":"echo","description":"Not reviewed.","inputSchema":{"type":"object"}}`)
	h.write("own.json", strings.NewReplacer("Reviewed", "Not reviewed", `"shop"`, `"mine"`).Replace(reviewed))
	h.configure("pins: own.json", s.entry("mine", `allow: ["*"], pin: false`))
	wantDenied(t, h.run(legacy, "--state-dir", h.dir+"/fresh").call("mine__echo", `{}`), "has changed")
	wantDenied(t, h.run(legacy, append([]string{"--pin=false", "--allow", "*", "--"}, s.command()...)...).call("echo", `{}`), "has changed")
}

func TestABrokenManagedFileCloses(t *testing.T) {
	t.Parallel()
	h, s := newMachine(t), newServer(t, legacy, overStdio)
	h.configure("mode: observe", s.entry("s", allowAll))
	c, file := h.run(legacy), filepath.Join(h.dir, managedFile)
	wantOK(t, c.call("s__echo", `{}`))
	rule := h.write("etc/mantlet/policy/wipe.rego", noWiping)
	h.write(managedFile, "")
	eventually(t, "the new file to count", func() bool { return c.refusal("") != "" })

	for want, damage := range map[string]func(){
		"managed.yaml:2: unknown key":       func() { h.manage("mode: observe") },
		`unknown key "except"`:              func() { h.manage("paths: {except: [.env]}") },
		"takes no variable":                 func() { h.manage(`servers: {s: {url: "${WHERE}"}}`) },
		"policy path does not exist":        func() { h.manage("policy: [gone]") },
		"managed.yaml: someone other than":  func() { must(t, os.Chmod(file, 0o666)) },
		"wipe.rego: someone other than":     func() { must(t, os.Chmod(rule, 0o664)) },
		"/etc/mantlet: someone other than":  func() { must(t, os.Chmod(filepath.Dir(file), 0o777)); h.manage("") },
		"managed.yaml: no such file or dir": func() { must(t, errors.Join(os.Remove(file), os.Symlink("gone", file))) },
	} {
		must(t, errors.Join(os.Remove(file), os.Chmod(rule, 0o644), os.Chmod(filepath.Dir(file), 0o755)))
		h.write(managedFile, "\uFEFFversion: 1\r\npolicy: [policy]\r\n")
		wantOK(t, c.call("s__echo", `{}`))
		damage()
		wantDenied(t, c.call("s__echo", `{}`), "the managed settings do not load", want)
	}
	for _, args := range [][]string{{"check"}, {"run", "--allow", "*", "--", "true"}} {
		out, status := h.mantlet(args...)
		wantContains(t, out, "the managed settings do not load")
		wantEqual(t, status, 2)
	}
	_, _, status := h.hook(hookPayload(h.work, "Read", "file_path", "notes.txt"))
	wantEqual(t, status, 2)
}

func TestCheckAndDoctorShowWhatIsManaged(t *testing.T) {
	t.Parallel()
	h, s := newCompany(t)
	h.configure("", s.entry("mine", allowAll), "other: {command: other-mcp, allow: [a]}")
	for _, command := range []string{"check", "doctor"} {
		out, _ := h.mantlet(command)
		wantContains(t, out, "from /etc/mantlet/managed.yaml: policy: /etc/mantlet/policy", "budgets: refunds, 500 in amount per 24h",
			"hosts.allow: [*.example]", "your server mine is its shop", `server "other" is not started`)
		wantLacks(t, out, "in-the-query", "publisher's")
	}
	h.manage("policy: [policy]")
	out, _ := h.mantlet("check")
	wantContains(t, out, "reads input.server, which a user can rename")
}

func TestInitLeavesAServerThatTheManagedFileBars(t *testing.T) {
	t.Parallel()
	h := newMachine(t)
	h.manage("servers: {shop: {command: shop-mcp}}")
	h.configure("")
	client := h.write(".claude.json", `{"mcpServers": {"listed": {"command": "shop-mcp"}, "other": {"command": "other-mcp"}}}`)
	out, status := h.mantlet("init", "--yes")
	wantEqual(t, status, 0)
	wantContains(t, out, "other stays in "+client, "/etc/mantlet/managed.yaml does not list its program")
	for path, names := range map[string][2]string{client: {"other-mcp", "shop-mcp"}, h.config: {"shop-mcp", "other-mcp"}} {
		text, err := os.ReadFile(path)
		must(t, err)
		wantContains(t, string(text), names[0])
		wantLacks(t, string(text), names[1])
	}
	out, _ = h.mantlet("doctor")
	wantContains(t, out, `it reaches server "other" around Mantlet`, "ask your administrator to list it")
}
