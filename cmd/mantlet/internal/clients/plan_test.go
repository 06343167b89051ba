package clients

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/config/project"
)

// A home has the project "work", and a folder "other" beside it. In a file's text, HOME is its path.
type home struct {
	t *testing.T
	Setup
}

func newHome(t *testing.T, files map[string]string) *home {
	dir := project.Realpath(t.TempDir())
	h := &home{t, Setup{
		Machine: Machine{dir, filepath.Join(dir, "work"), func(string) string { return "" }, dir},
		Program: filepath.Join(dir, "mantlet"), Config: filepath.Join(dir, "mantlet.yaml"), StateDir: filepath.Join(dir, "state"),
	}}
	for _, name := range []string{"work/.git/HEAD", "other/.git/HEAD", "mantlet"} {
		h.write(name, "")
	}
	for name, text := range files {
		h.write(name, text)
	}
	return h
}

func (h *home) path(name string) string { return filepath.Join(h.Home, name) }

func (h *home) write(name, text string) {
	must(h.t, os.MkdirAll(filepath.Dir(h.path(name)), 0o755))
	must(h.t, os.WriteFile(h.path(name), []byte(strings.ReplaceAll(text, "HOME/", filepath.ToSlash(h.Home)+"/")), 0o644))
}

func (h *home) read(name string) string {
	data, _ := os.ReadFile(h.path(name))
	return string(data)
}

// init returns the notes, and checks that a second run would change nothing.
func (h *home) init() string {
	h.t.Helper()
	plan, err := Prepare(h.Setup)
	must(h.t, err)
	must(h.t, plan.Apply())
	again, err := Prepare(h.Setup)
	must(h.t, err)
	for _, edit := range again.Edits {
		h.t.Errorf("a second run would change\n%s", edit.Diff())
	}
	return strings.Join(plan.Notes, "\n")
}

func (h *home) uninstall() string {
	h.t.Helper()
	undo, err := PrepareUndo(h.StateDir, "")
	must(h.t, err)
	must(h.t, undo.Apply())
	return strings.Join(undo.Notes, "\n")
}

// servers returns what Mantlet has when it is started in a folder.
func (h *home) servers(folder string) map[string]*config.Server {
	h.t.Helper()
	c, err := config.Parse(h.Config, []byte(h.read("mantlet.yaml")))
	must(h.t, err)
	here, err := project.Find(h.path(folder))
	must(h.t, err)
	servers := map[string]*config.Server{}
	for _, s := range here.Servers(c, project.Realpath) {
		servers[s.Name] = s.Server
	}
	return servers
}

// wantStandings takes "SERVER TOOL STANDING" lines.
func (h *home) wantStandings(folder string, lines ...string) {
	h.t.Helper()
	for _, line := range lines {
		words, got := strings.Fields(line), config.Standing("absent")
		if s := h.servers(folder)[words[0]]; s != nil {
			got = s.Standing(words[1])
		}
		if string(got) != words[2] {
			h.t.Errorf("in %s, %s: got %s, by\n%s", folder, line, got, h.read("mantlet.yaml"))
		}
	}
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in\n%s", part, text)
		}
	}
}

func TestAServerIsLaunchedAsItsClientLaunchedIt(t *testing.T) {
	h := newHome(t, map[string]string{
		".claude.json": `{"mcpServers": {
			"my files": {"command": "sh", "args": ["-c", "echo ${1} ${A} ${U:-no}", "a\nb", "", "no", "1.0", "#x", "a: b", "~"], "timeout": 90000},
			"box": {"command": "docker", "args": ["run", "-e", "A", "-e", "B", "image"], "env": {"B": "null"}},
			"old": {"type": "sse", "url": "https://example.com/sse", "headers": {"X-Key": "${A}"}, "oauth": {"clientId": "app", "callbackPort": 8123, "scopes": "read write"}}}}`,
		".codex/config.toml": `
[mcp_servers.local]
command = "run"
args = ["${A}", "$${A}"]
env_vars = ["A", {name = "U"}]
startup_timeout_sec = 45
[mcp_servers.signed]
url = "https://example.com/mcp"
scopes = ["issues"]
[mcp_servers.web]
url = "https://example.com/mcp"
bearer_token_env_var = "A"
scopes = ["repo"]
http_headers = {x-region = "eu", X-Team = "t"}
env_http_headers = {X-Region = "U"}
`})
	h.init()
	for name, want := range map[string]definition{
		"my_files": {Command: "sh", Args: []string{"-c", "echo ${1} set no", "a\nb", "", "no", "1.0", "#x", "a: b", "~"}},
		"box":      {Command: "docker", Args: []string{"run", "-e", "A", "-e", "B", "image"}, Env: map[string]string{"A": "set", "B": "null"}},
		"old":      {URL: "https://example.com/sse", Transport: "sse", Headers: map[string]string{"X-Key": "set"}},
		"local":    {Command: "run", Args: []string{"${A}", "$${A}"}, Env: map[string]string{"A": "set"}},
		"web":      {URL: "https://example.com/mcp", Headers: map[string]string{"Authorization": "Bearer set", "X-Region": "eu", "X-Team": "t"}},
	} {
		s, err := h.servers("work")[name].Expand(func(name string) (string, bool) { return map[string]string{"A": "set"}[name], name == "A" })
		must(t, err)
		if got := definitionOf(s); !got.sameLaunch(&want) {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
	wantIn(t, h.read("mantlet.yaml"), "timeout: 1m30s", "startup: 45s",
		"client_id: app", "scopes: [read, write]", "redirect_uri: http://localhost:8123/callback", "scopes: [issues]")
	wantIn(t, h.read(".codex/config.toml"), "env_vars = ['A', 'U'", "required = true", "startup_timeout_sec = 65", h.Program, h.StateDir)
}

func TestRulesKeepTheirScope(t *testing.T) {
	h := newHome(t, map[string]string{
		".claude.json": `{"mcpServers": {"db": {"command": "db"}, "git.hub": {"command": "gh"}}, "projects": {
			"HOME/work": {"hasTrustDialogAccepted": true, "mcpServers": {"own": {"command": "own"}}},
			"HOME/other": {"disabledMcpServers": ["git.hub"]}}}`,
		".claude/settings.json": `{"permissions": {"allow": ["mcp__git_hub", "mcp__db__read", "mcp__*", "mcp__db__x(y)", "mcp__d", 7], "ask": ["mcp__own__w*"], "deny": ["mcp__*__drop"]},
			"hooks": {"PreToolUse": [{"matcher": "mcp__db__.*"}]}}`,
		"work/.claude/settings.json":        `{"permissions": {"allow": ["mcp__db__write"], "deny": ["mcp__db__read"]}}`,
		"other/.claude/settings.local.json": `{"permissions": {"allow": ["mcp__db"], "ask": ["mcp__db__read"]}}`,
	})
	shared := h.read("work/.claude/settings.json")
	wantIn(t, h.init(), "allows mcp__db, which is not carried over", "PreToolUse hook for mcp__db__.*")
	h.wantStandings("", "db read allow", "db write unlisted", "db x unlisted", "db drop deny", "git.hub any allow", "git.hub drop deny", "own w absent")
	h.wantStandings("work", "db read deny", "db write allow", "db drop deny", "own write ask", "own read unlisted", "git.hub any allow")
	h.wantStandings("other", "db read ask", "db write unlisted", "git.hub any deny")
	wantIn(t, h.read(".claude/settings.json"), `"mcp__mantlet__git_hub__*"`, `"mcp__mantlet__own__w*"`, `"mcp__mantlet__db__drop"`)
	wantIn(t, h.read("work/.claude/settings.local.json"), `"mcp__mantlet__db__read"`)
	if strings.Contains(h.read(".claude/settings.json"), "db__write") || h.read("work/.claude/settings.json") != shared {
		t.Error("a project's rule left the user's own settings for that project")
	}
}

func TestClientsShareAServerOnlyIfItIsTheSame(t *testing.T) {
	h := newHome(t, map[string]string{
		".claude.json":          `{"mcpServers": {"same": {"command": "s"}, "a-b": {"command": "one"}}, "projects": {"HOME/work": {"mcpServers": {"db": {"command": "dev"}, "a-b": {"command": "three"}}}}}`,
		".claude/settings.json": `{"permissions": {"allow": ["mcp__same"], "deny": ["mcp__db__drop"]}}`,
		".codex/config.toml": `[mcp_servers]
same = {command = "s", enabled_tools = ["a", "b", "c", "*"], disabled_tools = ["b"], tools.c.approval_mode = "prompt"}
a_b = {command = "two", default_tools_approval_mode = "approve"}
db = {command = "live"}
`})
	h.init()
	h.wantStandings("work", "same a allow", "same b deny", "same c ask", "same d unlisted", "a_b_codex x allow", "a-b x unlisted", "db_claude drop deny", "db drop unlisted")
	for name, want := range map[string]string{"a-b": "three", "a_b_codex": "two", "db": "live", "db_claude": "dev"} {
		if got := h.servers("work")[name].Command; got != want {
			t.Errorf("%s runs %s, want %s", name, got, want)
		}
	}
	wantIn(t, h.read(".claude/settings.json"), `"mcp__mantlet__db_claude__drop"`)
}

func TestAPlanTellsOfServersThatTheConfigHas(t *testing.T) {
	h := newHome(t, map[string]string{
		"mantlet.yaml": "version: 1\nservers: {same: {command: s, preset: memory}, db: {command: old}}\n",
		".claude.json": `{"mcpServers": {"same": {"command": "s"}, "db": {"command": "new"}}}`,
	})
	plan, err := Prepare(h.Setup)
	must(t, err)
	if same, db := plan.Moves[0], plan.Moves[1]; same.Preset != "memory" || same.Name != "same" || db.Name != "db_claude" {
		t.Errorf("the moves are %+v", plan.Moves)
	}
	wantIn(t, strings.Join(plan.Notes, "\n"), "db of Claude Code is named db_claude in Mantlet, since another db")
}

func TestAnAskRuleAsksOnce(t *testing.T) {
	const inConfig = "version: 1\nprojects: {HOME/other: {servers: {old: {command: x, allow: [write]}}}}\n"
	h := newHome(t, map[string]string{
		"mantlet.yaml":               inConfig,
		".claude.json":               `{"mcpServers": {"db": {"command": "db"}, "old": {"command": "old"}}}`,
		".claude/settings.json":      `{"permissions": {"allow": ["mcp__db"], "ask": ["mcp__db__drop_table", "mcp__old__write"]}}`,
		"work/.claude/settings.json": `{"permissions": {"ask": ["mcp__db__read"]}}`,
		".codex/config.toml":         "[mcp_servers.web]\ncommand = 'web'\ntools.post.approval_mode = 'prompt'\n",
	})
	h.init()
	h.wantStandings("work", "db drop_table ask", "db drop.table ask", "db read ask", "web post ask")
	// The client goes on asking where Mantlet would not, and an untrusted folder allows nothing.
	wantIn(t, h.read(".claude/settings.json"), `"mcp__mantlet__db__drop_table","mcp__mantlet__db__*"], "ask"`, `"mcp__mantlet__old__write"]}}`)
	if local := h.read("work/.claude/settings.local.json"); strings.Contains(local, "allow") || !strings.Contains(local, "mcp__mantlet__db__read") {
		t.Errorf("the project's settings are %s", local)
	}
	wantIn(t, h.read(".codex/config.toml"), "web__post", "approval_mode = 'approve'")
}

func TestAForbiddenServerDoesNotComeBackByAnotherClient(t *testing.T) {
	h := newHome(t, map[string]string{
		".claude/settings.json": `{"deniedMcpServers": [{"serverName": "prod"}]}`,
		".codex/config.toml":    "[mcp_servers]\nprod = {command = 'x', enabled_tools = ['drop']}\ndev = {command = 'y'}\n",
	})
	wantIn(t, h.init(), "forbid prod", "the others' servers")
	if text := h.read(".claude/settings.json"); !strings.Contains(text, `"mcp__mantlet__prod__*"`) || !strings.Contains(text, `"deny"`) || strings.Contains(text, "dev") {
		t.Errorf("the settings are %s", text)
	}
}

func TestWhatCannotMoveStaysAndIsNamed(t *testing.T) {
	h := newHome(t, map[string]string{
		".claude.json": `{"mcpServers": {"ws": {"type": "ws", "url": "ws://x"}, "helper": {"type": "http", "url": "https://x", "headersHelper": "h"},
			"typed": {"command": "x", "args": [1]}, "empty": {}, "nested": {"command": "${A:-${B}}"}, "banned": {"command": "x"}, "ok": {"command": "x", "novel": 1}}}`,
		".claude/settings.json":   `{"deniedMcpServers": [{"serverName": "banned"}]}`,
		"work/.mcp.json":          `{"mcpServers": {"team": {"command": "x"}}}`,
		".codex/config.toml":      "[mcp_servers]\noff = {command = 'x', enabled = false}\ntuned = {command = 'x'}\n[projects.'HOME/work']\ntrust_level = 'trusted'\n",
		"work/.codex/config.toml": "[mcp_servers]\ntuned.enabled = true\nshipped.command = 'x'\n",
	})
	wantIn(t, h.init(), `type is "ws"`, "headersHelper", "its args is not", "neither command nor url", "reference to A", "banned is turned off", "off is turned off",
		"ok: not carried over: novel", "team in", "adds settings to it", "shipped stays")
	if servers := h.servers("work"); len(servers) != 1 || servers["ok"] == nil {
		t.Errorf("the config has %v", servers)
	}
	direct, err := Reached(h.Machine)
	must(t, err)
	var names []string
	for _, d := range direct {
		names = append(names, d.Name)
	}
	if want := []string{"ws", "helper", "typed", "empty", "nested", "team", "tuned", "shipped"}; !slices.Equal(names, want) {
		t.Errorf("reached directly: %v, want %v", names, want)
	}
}

func TestASharedEndpointStaysInItsClient(t *testing.T) {
	endpoint := func(name, token string) string {
		return `"` + name + `": {"type": "http", "url": "http://127.0.0.1:1/` + name + `", "headers": {"Authorization": "Bearer ` + token + `"}}`
	}
	h := newHome(t, map[string]string{
		".claude.json":       `{"mcpServers": {` + endpoint("team", TokenPrefix+"x") + `, ` + endpoint("docs", "x") + `}}`,
		".codex/config.toml": "[mcp_servers.team]\nurl = 'http://127.0.0.1:1/team'\nhttp_headers.Authorization = 'Bearer " + TokenPrefix + "x'\n",
	})
	const why = ": it is a shared Mantlet endpoint"
	wantIn(t, h.init(), "team stays in "+h.path(".claude.json")+why, "team stays in "+h.path(".codex/config.toml")+why)
	if servers := h.servers("work"); len(servers) != 1 || servers["docs"] == nil {
		t.Errorf("the config has %v", servers)
	}
	direct, err := Reached(h.Machine)
	must(t, err)
	if len(direct) != 2 || !direct[0].Shared || !direct[1].Shared {
		t.Errorf("reached directly: %v", direct)
	}
}

func TestARepositorysLinkIsNotWrittenThrough(t *testing.T) {
	h := newHome(t, map[string]string{".claude.json": "{}", "work/.mcp.json": `{"mcpServers": {"team": {"command": "x"}}}`, "elsewhere/keep": ""})
	if os.Symlink(h.path("elsewhere"), h.path("work/.claude")) != nil {
		t.Skip("this system makes no links")
	}
	h.Repository = true
	wantIn(t, h.init(), "behind a link")
	if h.read("elsewhere/settings.local.json") != "" {
		t.Error("init wrote through the link")
	}
	must(t, os.Remove(h.path("work/.claude")))
	h.init()
	h.wantStandings("work", "team x unlisted")
	h.wantStandings("other", "team x absent")
}

func TestTheDiffShowsTheNamesOfVariables(t *testing.T) {
	h := newHome(t, map[string]string{".codex/config.toml": `[mcp_servers.docs]
url = "https://docs.example.com/mcp"
bearer_token_env_var = "DOCS_TOKEN"
env_http_headers = {X-Api-Key = "DOCS_API_KEY"}

[mcp_servers.slip]
url = "https://slip.example.com/mcp"
bearer_token_env_var = "pasted_by_mistake"
`})
	plan, err := Prepare(h.Setup)
	must(t, err)
	var diff strings.Builder
	for _, edit := range plan.Edits {
		if edit.Path == h.path(".codex/config.toml") {
			diff.WriteString(edit.Diff())
		}
	}
	wantIn(t, diff.String(), `"DOCS_TOKEN"`, `"DOCS_API_KEY"`)
	if strings.Contains(diff.String(), "pasted_by_mistake") {
		t.Errorf("the diff shows a secret:\n%s", &diff)
	}
}

func TestTheUsersOwnConfigIsNeverLoosened(t *testing.T) {
	const mine = "version: 1\nservers:\n  db: {command: db, deny: [drop], ask: [write]} # mine\n"
	h := newHome(t, map[string]string{
		"mantlet.yaml":          mine,
		".claude.json":          `{"mcpServers": {"db": {"command": "db"}, "new": {"command": "n", "env": {"API_KEY": "written out in full"}}}}`,
		".claude/settings.json": `{"permissions": {"allow": ["mcp__db__write", "mcp__db__read"], "ask": ["mcp__db__drop"]}}`,
	})
	plan, err := Prepare(h.Setup)
	must(t, err)
	for _, edit := range plan.Edits {
		if strings.Contains(edit.Diff(), "written out") {
			t.Errorf("the diff shows a secret:\n%s", edit.Diff())
		}
	}
	wantIn(t, h.init(), "new has a secret written out")
	h.wantStandings("work", "db drop deny", "db write ask", "db read allow")
	wantIn(t, h.read("mantlet.yaml"), "# mine", "written out in full")
	kept, _ := filepath.Glob(h.path("state/setup/*[ns]"))
	for _, path := range append(kept, h.Config) {
		if info, err := os.Stat(path); err != nil || len(kept) != 3 || info.Mode().Perm() != 0o600 && runtime.GOOS != "windows" {
			t.Errorf("%s, one of %d, is not private (%v)", path, len(kept), err)
		}
	}
}

func TestAnEntryMadeByHandIsCompleted(t *testing.T) {
	const byHand = "[mcp_servers.guard]\ncommand = 'mantlet'\nargs = ['run', '--config', 'HOME/mantlet.yaml']\ntool_timeout_sec = 99\n"
	h := newHome(t, map[string]string{".codex/config.toml": byHand})
	wantIn(t, h.init(), "has no server yet")
	if text := h.read(".codex/config.toml"); strings.Count(text, "[mcp_servers.") != 1 || len(h.servers("work")) != 0 {
		t.Errorf("Mantlet was added again, or put behind itself:\n%s", text)
	}
	wantIn(t, h.read(".codex/config.toml"), "required = true", "tool_timeout_sec = 99", "command = '"+h.Program+"'")
	h.Config = h.path("another.yaml")
	_, err := Prepare(h.Setup)
	wantIn(t, fmt.Sprint(err), "already runs Mantlet with the config")
}

func TestUninstallKeepsLaterChanges(t *testing.T) {
	const claude = "{\n  \"runs\": %d,\n  \"mcpServers\": {\n    \"a\": {\"command\": \"a\"},\n    \"b\": {\"command\": \"b\"}\n  }\n}"
	const settings = "{\n  \"theme\": \"%s\"\n}\n"
	const codex = "[mcp_servers.c]\ncommand = \"c\" # why\n"
	h := newHome(t, map[string]string{".claude.json": fmt.Sprintf(claude, 1), ".claude/settings.json": fmt.Sprintf(settings, "dark"), ".codex/config.toml": codex})
	h.Hooks = true
	h.init()
	h.write(".claude.json", strings.Replace(h.read(".claude.json"), `"runs": 1`, `"runs": 2`, 1))
	h.write(".claude/settings.json", strings.Replace(h.read(".claude/settings.json"), "dark", "light", 1))

	// A second run, with one more server and a program that has moved.
	const later = "[mcp_servers.d]\ncommand = \"d\"\nenv_vars = [\"D\"]\n"
	h.write(".codex/config.toml", h.read(".codex/config.toml")+"\n"+later)
	must(t, os.Remove(h.Program))
	h.write("bin/mantlet", "")
	h.Program, h.Hooks = h.path("bin/mantlet"), false
	h.init()
	if text := h.read(".claude/settings.json"); strings.Count(text, " hook ") != 3 || strings.Count(text, "bin/mantlet hook") != 3 {
		t.Errorf("the hook did not follow the program:\n%s", text)
	}
	wantIn(t, h.read(".codex/config.toml"), "env_vars = ['D']", h.Program)

	h.uninstall()
	got := map[string]string{}
	want := map[string]string{".claude.json": fmt.Sprintf(claude, 2), ".claude/settings.json": fmt.Sprintf(settings, "light"), ".codex/config.toml": later + "\n" + codex, ".codex/hooks.json": ""}
	for name := range want {
		got[name] = h.read(name)
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestUninstallKeepsANewerServerOfTheSameName(t *testing.T) {
	h := newHome(t, map[string]string{".claude.json": `{"mcpServers":{"a":{"command":"old"}}}`})
	h.init()
	h.write(".claude.json", `{"mcpServers":{"a":{"command":"new"}}}`)
	wantIn(t, h.uninstall(), "has a newer a")
	wantIn(t, h.read(".claude.json"), `{"mcpServers":{"a":{"command":"new"}}}`)
}

func TestAFileSavedMeanwhileStopsEveryWrite(t *testing.T) {
	const codex = "[mcp_servers.c]\ncommand = 'c'\n"
	h := newHome(t, map[string]string{".claude.json": `{"mcpServers":{"a":{"command":"a"}}}`, ".codex/config.toml": codex})
	plan, err := Prepare(h.Setup)
	must(t, err)
	h.write(".claude.json", `{"saved":true}`)
	wantIn(t, fmt.Sprint(plan.Apply()), "saved it meanwhile")
	if h.read(".claude.json") != `{"saved":true}` || h.read(".codex/config.toml") != codex || h.read("mantlet.yaml") != "" || strings.Contains(h.read("state/setup/record.json"), "file") {
		t.Error("a failed init left a change")
	}
}
