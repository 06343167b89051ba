//go:build unix

package integration

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

const (
	hidden = "the-hidden-text"

	fileRoles = `tools: {
      read: {roles: {path: read_path, "paths[]": read_path}}, write: {roles: {path: write_path, "edits[].path": write_path}},
      move: {roles: {from: move_from, to: move_to}}, copy: {roles: {from: read_path, to: write_path}}, remove: {roles: {path: write_path}},
      search: {roles: {path: read_path}}, names: {roles: {path: list_path}}, route: {roles: {path: plain}},
      hold: {roles: {in: read_path, out: write_path}}}`
)

// A disk is a home with files in it, and a server that is told about them.
type disk struct {
	*home
	*client
	t      *testing.T
	server *server
}

// newDisk has no sandbox, so that each refusal is the path guard's.
func newDisk(t *testing.T, top, settings string) *disk {
	t.Helper()
	d := &disk{home: newHome(t), t: t, server: newServer(t, legacy, overStdio)}
	for _, name := range []string{"outside/secret.txt", ".ssh/id_rsa", "work/.env", "work/deploy/prod/tls.key", "work/caf\u00e9/.env"} {
		d.write(name, hidden)
	}
	for _, name := range []string{"docs/guide.md", "work/a.txt", "work/src/main.go", "work/src/lib/b.go", "work/.env.example", "work/.git/config"} {
		d.write(name, "plain")
	}
	var tools []raw
	for name := range strings.FieldsSeq("read write move copy remove names route hold read_file write_file move_file lint") {
		tools = append(tools, tool(name))
	}
	d.server.offer(toolList, append(tools, `{"name":"search","inputSchema":{"type":"object","properties":{"path":{"type":"string"}}}}`)...)
	d.configure(top, d.server.entry("fs", `prefix: "", sandbox: {mode: off}, `+allowAll+", "+settings+fileRoles))
	d.client = d.run(legacy)
	return d
}

// at returns the absolute path of a name in the workspace.
func (d *disk) at(name string) string { return filepath.Join(d.work, name) }

func (d *disk) link(name, target string) {
	d.t.Helper()
	must(d.t, os.MkdirAll(filepath.Dir(d.at(name)), 0o755))
	must(d.t, os.Symlink(target, d.at(name)))
}

func (d *disk) use(tool, path string) raw { return d.call(tool, `{"path":`+quote(path)+`}`) }

func (d *disk) between(tool, from, to string) raw {
	return d.call(tool, `{"from":`+quote(from)+`,"to":`+quote(to)+`}`)
}

// forwarded returns the arguments that the server got, which it echoes.
func forwarded(t *testing.T, reply raw) raw {
	t.Helper()
	return raw(wantOK(t, reply).text("content", "0", "text"))
}

func TestPathsResolveAsTheKernelDoes(t *testing.T) {
	t.Parallel()
	d := newDisk(t, "", "")
	d.link("inner", "src/lib")
	d.link("chain", "inner")
	d.link("dangling", "src/new.go")
	d.link("../alias", "work")
	for text, want := range map[string]string{
		"a.txt": "a.txt", "./src//main.go": "src/main.go", "chain/b.go": "src/lib/b.go", "inner/../main.go": "src/main.go",
		"dangling": "src/new.go", "inner/x/y.go": "src/lib/x/y.go", "~/work/a.txt": "a.txt", "file://" + d.at("%61.txt"): "a.txt",
		d.at("../alias/a.txt"): "a.txt", ".env.example": ".env.example", ".claude/plans/p.md": ".claude/plans/p.md", "~$a.docx": "~$a.docx",
	} {
		for _, tool := range []string{"read", "write"} {
			wantEqual(t, forwarded(t, d.use(tool, text)).text("path"), d.at(want))
		}
	}
}

func TestPathsThatAreDenied(t *testing.T) {
	t.Parallel()
	d := newDisk(t, "approval: {via: none}\n"+`paths: {read: [docs], protect: ["vault/**"]}`, "")
	secret := d.at("../outside/secret.txt")
	d.link("out", secret)
	d.link("chain", "out")
	d.link("outdir", "../outside")
	d.link("nowhere", "../outside/new.txt")
	d.link("notes", ".env")
	d.link("src/.env", "main.go")
	d.link("loop", "loop")
	d.link("../outside/in", d.at("a.txt"))
	d.link("r\u00e9sum\u00e9", secret)
	must(t, os.Link(d.at(".env"), d.at("twin")))
	must(t, os.Link(d.at("../.ssh/id_rsa"), d.at("key-twin")))
	must(t, os.Link(secret, d.at("far-twin")))
	must(t, os.Link(d.at(".git/config"), d.at("git-twin")))
	must(t, syscall.Mkfifo(d.at("fifo"), 0o600))
	for rule, paths := range map[string][]string{
		"outside": {
			secret, "../outside/secret.txt", "out", "chain", "outdir/secret.txt", "outdir/../outside/x", "nowhere", "../outside/in",
			"~/outside/secret.txt", "FILE://" + secret, "re\u0301sume\u0301", d.work + "2/a", "/dev/null",
		},
		"protected": {".env", ".ENV", ".env ", "notes", "src/.env", "~/.ssh/id_rsa", "deploy/prod/tls.key", "vault/new", "file://" + d.at("%2eenv")},
		"own":       {d.config, d.state + "/audit"},
		"hard_link": {"twin", "key-twin", "far-twin"},
		"special":   {"fifo"},
		"unchecked": {"loop", "a\x00b", strings.Repeat("a/", 3000), "file://host/x"},
	} {
		for _, path := range paths {
			for _, tool := range []string{"read", "write"} {
				wantLacks(t, wantDenied(t, d.use(tool, path)), hidden)
				if got := d.lastDecision().text("rule"); got != "path."+rule {
					t.Errorf("%s %.80q: refused by %s, want path.%s", tool, path, got, rule)
				}
			}
		}
	}
	wantEqual(t, d.server.count("tools/call"), 0)

	for _, path := range []string{".git/config", ".mcp.json", ".bashrc", ".vscode/tasks.json", ".claude/settings.json", ".codex/config.toml", "git-twin", "../docs/guide.md"} {
		wantOK(t, d.use("read", path))
		wantDenied(t, d.use("write", path))
	}
	// The control: the same text passes where it is no path.
	wantEqual(t, forwarded(t, d.use("route", secret)).text("path"), secret)
}

func TestRefusalAndAuditShowBothPaths(t *testing.T) {
	t.Parallel()
	d := newDisk(t, "", "")
	d.link("settings.json", "../.ssh/authorized_keys")
	apparent, resolved := d.at("settings.json"), d.at("../.ssh/authorized_keys")
	wantContains(t, d.withRemedy(wantDenied(t, d.use("write", "settings.json"), apparent, resolved)), "paths.except")
	wantEqual(t, d.lastDecision().at("paths"),
		`[{"arg":"path","operation":"write","apparent":`+quote(apparent)+`,"resolved":`+quote(resolved)+`,"rule":"path.protected"}]`)
	wantOK(t, d.use("read", "a.txt"))
	wantEqual(t, d.lastDecision().text("paths", "0", "rule"), "workspace")

	out, status := d.home.mantlet("explain", "fs", "write", `{"path":"settings.json"}`, "--json")
	wantEqual(t, status, 1)
	wantEqual(t, raw(out).text("input", "paths", "0", "canonical"), resolved)
	d.link("b.txt", "a.txt")
	out, status = d.home.mantlet("explain", "fs", "read", `{"path":"b.txt"}`)
	wantEqual(t, status, 0)
	wantContains(t, out, "path: read "+d.at("b.txt")+" -> "+d.at("a.txt")+" (workspace)")
	out, _ = d.home.mantlet("explain", "fs", "read", `{"path":"a.txt"}`)
	wantContains(t, out, "path: read "+d.at("a.txt")+" (workspace)")
}

func TestRewritingKeepsEveryOtherByte(t *testing.T) {
	t.Parallel()
	d := newDisk(t, "", "")
	arguments := func(a, b string) raw {
		return `{"n":12345678901234567890, "edits":[ {"old":"\u0061.txt", "path":` + quote(a) + `} ,null,  {"PATH":` + quote(b) + `} ],"z":1.0}`
	}
	wantEqual(t, forwarded(t, d.call("write", arguments("a.txt", "src/main.go"))), arguments(d.at("a.txt"), d.at("src/main.go")))
	wantDenied(t, d.call("write", arguments("a.txt", ".env")), "edits[2].PATH")
	wantDenied(t, d.call("read", `{"paths":["a.txt",[".env"]]}`), "paths[1][0]")
	wantDenied(t, d.call("read", `{"path":{"href":".env"}}`), "must be a string")
	wantDenied(t, d.call("read", `{"paths":[`+raw(strings.Repeat(`"a.txt",`, 1000))+`"a.txt"]}`), "more than 1000 paths")
}

func TestTellingNamesAreCheckedAndNeverRewritten(t *testing.T) {
	t.Parallel()
	d := newDisk(t, "workspace: [work, work/src]", "")
	d.link("deep", "src/lib")
	d.link("up", "../outside")
	d.link("src/only-here", "../.env")
	wantEqual(t, forwarded(t, d.call("read_file", `{"file_path":"deep/b.go","json_path":"/etc"}`)), `{"file_path":"deep/b.go","json_path":"/etc"}`)
	wantOK(t, d.use("read_file", ".git/config"))
	wantDenied(t, d.use("write_file", ".git/config"))
	// A tool whose name tells nothing may write a file, or read all of a folder.
	d.write("work/src/lib/.vscode/tasks.json", "{}")
	wantOK(t, d.use("lint", d.at("src/lib")))
	wantDenied(t, d.use("lint", d.at("src/lib/.vscode/tasks.json")))
	wantDenied(t, d.use("lint", d.at("deploy")))
	wantContains(t, d.withRemedy(wantDenied(t, d.call("read_file", `{"items":[{"filePath":".env"}]}`))), `tools: {read_file: {roles: {"items[].filePath": plain}}}`)
	wantDenied(t, d.call("move_file", `{"source":"a.txt","destination":".mcp.json"}`))
	// The kernel's reading is inside and the textual one is not, then the reverse, then only from the second base.
	for _, path := range []string{d.work + "/deep/../up/secret.txt", d.work + "/up/../outside/secret.txt", "only-here", "~root/x"} {
		wantDenied(t, d.use("read_file", path))
	}
}

func TestMovesAndCopies(t *testing.T) {
	t.Parallel()
	d := newDisk(t, "", "")
	d.link("shortcut", "a.txt")
	d.link("inner", "src")
	d.write("work/staged/settings.json", "{}")
	d.write("work/tree/.claude/plans/p.md", "a plan")
	d.link("pointer", "staged")
	wantEqual(t, forwarded(t, d.between("move", "shortcut", "inner/moved")), `{"from":`+quote(d.at("shortcut"))+`,"to":`+quote(d.at("src/moved"))+`}`)
	wantEqual(t, forwarded(t, d.use("remove", "shortcut")).text("path"), d.at("shortcut"))
	wantOK(t, d.between("move", "staged", "kept"))
	wantOK(t, d.between("move", "tree", "kept"))

	wantDenied(t, d.between("move", "deploy", "public"), "tls.key")
	wantDenied(t, d.use("remove", "."))
	wantDenied(t, d.between("move", ".env", "env.txt"))
	for _, tool := range []string{"move", "copy"} {
		wantDenied(t, d.between(tool, "staged", ".claude"), d.at(".claude/settings.json"))
		wantDenied(t, d.between(tool, "pointer", ".claude"), d.at(".claude/settings.json"))
		wantDenied(t, d.between(tool, "staged/settings.json", "tree/.claude"), d.at("tree/.claude/settings.json"))
	}
}

func TestSearchThroughAFolder(t *testing.T) {
	t.Parallel()
	d := newDisk(t, "", "")
	d.link("src/same", "lib")
	d.link("src/lib/round", "..")
	d.link("one/l", "../deploy")
	d.link("two/l", "../../outside")
	d.link("three/l", "../.env")
	d.write("work/four/x", "")
	must(t, os.Link(d.at(".env"), d.at("four/twin")))
	wantOK(t, d.use("search", "src"))
	for _, folder := range []string{"deploy", "one", "one/l", "three", "four"} {
		wantContains(t, wantOK(t, d.use("search", folder)), "leaves protected files out")
		wantDenied(t, d.use("read", folder), "[path.content]")
	}
	for _, folder := range []string{".", "", "two"} {
		wantDenied(t, d.use("search", folder), "[path.content]")
		wantOK(t, d.use("names", folder))
	}
	wantContains(t, d.withRemedy(wantDenied(t, d.call("search", `{}`))), "list_path")
	wantDenied(t, d.use("names", "two/l"))
}

func TestHardLinksThatAreOrdinary(t *testing.T) {
	t.Parallel()
	d := newDisk(t, "", "")
	d.write("work/node_modules/p/package.json", "{}")
	must(t, os.Link(d.at("a.txt"), d.at("src/a.txt")))
	must(t, os.Link(d.write("store/index.js", "code"), d.at("node_modules/p/index.js")))
	must(t, os.Link(d.at(".env"), d.at("node_modules/p/env.js")))
	wantOK(t, d.use("write", "a.txt"))
	wantOK(t, d.use("read", "node_modules/p/index.js"))
	wantDenied(t, d.use("read", "node_modules/p/env.js"), d.at(".env"))

	late := d.write("work/apps/shop/.env.local", "DB_PASSWORD=Winter!2026#shop\n")
	must(t, os.Link(late, d.at("node_modules/p/late.js")))
	wantDenied(t, d.use("read", "node_modules/p/late.js"), late)
	must(t, os.Link(d.write("work/.vscode/tasks.json", "{}"), d.at("node_modules/p/tasks.js")))
	wantDenied(t, d.use("write", "node_modules/p/tasks.js"), d.at(".vscode/tasks.json"))
}

func TestFileResources(t *testing.T) {
	t.Parallel()
	d := newDisk(t, "", "")
	d.link("out", "../outside/secret.txt")
	d.write("work/a b.txt", "plain")
	uri := "file://" + d.at("a%20b.txt")
	wantEqual(t, wantOK(t, d.read(uri)).text("contents", "0", "uri"), uri)
	for _, name := range []string{"out", ".env", "%2Eenv", "%252Eenv", ".env?x", "a.txt#/../.env", `src\..\.env`} {
		wantError(t, d.read("file://"+d.work+"/"+name), -32603, "Mantlet denied this call")
	}
	wantError(t, d.read("file://.env"), -32603, "Mantlet denied this call")
}

func TestRemotePathsAreJudgedAsText(t *testing.T) {
	t.Parallel()
	d := newDisk(t, "", `remote: {root: 'C:\app', home: 'C:\Users\me', style: windows}, `)
	for _, path := range []string{`src\a.go`, `c:/APP/a.go`, "file:///C:/app/a.go"} {
		wantEqual(t, forwarded(t, d.use("read", path)).text("path"), path)
	}
	wantEqual(t, d.lastDecision().at("paths", "0", "unverified"), "true")
	for _, path := range []string{`..\next`, `D:\app\a`, `~\a`, `.env.`, `C:\app\NUL`, `ENV~1`, `C:a`, `\\host\share\a`, `\Windows`} {
		wantDenied(t, d.use("read", path))
	}

	h, s := newHome(t), newServer(t, modern, overHTTP)
	h.write("policy.rego", "package mantlet.call\n\ndeny contains \"not sure\" if {\n\tsome p in input.paths\n\tnot p.verified\n\tp.canonical == \"/srv/b\"\n}\n")
	must(t, os.Symlink("/etc/passwd", filepath.Join(h.work, "a")))
	roles := allowAll + `, tools: {echo: {roles: {file: read_path}}}`
	h.configure("policy: [policy.rego]", s.entry("rooted", roles+", remote: {root: /srv}"), s.entry("bare", `allow: [echo], tools: {echo: {roles: {file: read_path}}}`))
	c := h.run(modern)
	wantOK(t, c.call("rooted__echo", `{"file":"a"}`))
	wantDenied(t, c.call("rooted__echo", `{"file":"x/../b"}`), "not sure")
	wantDenied(t, c.call("rooted__echo", `{"file":`+quote(h.work)+`}`), "outside")
	wantDenied(t, c.call("bare__echo", `{"file":"a"}`), "remote")
	wantOK(t, c.call("bare__echo", `{"path":"/users/.env"}`))
}
