//go:build unix

package integration

import (
	"fmt"
	"strings"
	"testing"
)

func TestDoctorFindsOutWhetherTheHookRuns(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	h.setUp("--client", "claude", "--hooks")
	line := h.installedHook(".claude/settings.json").Command
	program, err := binary()
	must(t, err)
	gone := strings.Replace(line, program, "/gone/mantlet", 1)
	settings := func(matcher, command, more string) string {
		group := fmt.Sprintf(`[{"matcher": %q, "hooks": [{"type": "command", "command": %q%s}]}]`, matcher, command, more)
		return fmt.Sprintf(`{"hooks": {"PreToolUse": %s, "PostToolUse": %[1]s, "SessionStart": %[1]s}}`, group)
	}
	for _, c := range []struct {
		file, text, want string
		status           int
	}{
		{".claude/settings.json", settings("*", line, ""), "ok       hook Claude Code: it runs the hook", 0},
		{"work/.claude/settings.json", `{"disableAllHooks": true}`, "work/.claude/settings.json has disableAllHooks", 1},
		{".claude/remote-settings.json", `{"allowManagedHooksOnly": true}`, "has allowManagedHooksOnly", 1},
		{"work/.claude/settings.json", settings("*", "mantlet hook; exit 0", ""), "comes with the project, and was not tried", 0},
		{".claude/settings.json", settings("Bash|Edit|Glob|Grep|Monitor|NotebookEdit|read|Write", line, ""), "misses Read, WebFetch, WebSearch, other tools\n", 1},
		{".claude/settings.json", strings.Replace(settings("*", line, ""), "PostToolUse", "Stop", 1), "its tools are not masked", 1},
		{".claude/settings.json", strings.Replace(settings("*", line, ""), "SessionStart", "Stop", 1), "a command that fails are not masked", 1},
		{".claude/settings.json", settings("*", line, `, "async": true`), "it is async", 1},
		{".claude/settings.json", settings("*", gone, ""), "it fails, and so stops every call", 1},
		{".claude/settings.json", settings("*", strings.TrimSuffix(gone, "|| exit 2"), ""), "would go through, after status 127", 1},
		{".codex/hooks.json", settings("*", line, ""), "you have not trusted it in Codex", 1},
	} {
		h.write(".claude/settings.json", settings("*", line, ""))
		h.write(c.file, c.text)
		if output, status := h.mantlet("doctor"); status != c.status || !strings.Contains(output, c.want) {
			t.Errorf("want status %d and %q, got %d:\n%s", c.status, c.want, status, output)
		}
		h.write(c.file, "{}")
	}
	h.configure("mode: observe")
	h.write(".claude/settings.json", settings("*", line, ""))
	output, _ := h.mantlet("doctor")
	wantContains(t, output, "ok       hook Claude Code")
	// The trial is no call of the user's, and a tool's input cannot pass for one.
	output, _ = h.mantlet("audit")
	wantContains(t, output, "no decisions to show")
	h.hook(`{"cwd":` + string(quote(h.work)) + `,"tool_name":"Bash","tool_input":{"command":"mantlet reject 1","mantlet_trial":true}}`)
	wantEqual(t, h.lastDecision().text("rule"), "hook.reserved")
}

func TestInitUpgradesWhatTheFirstReleaseWrote(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	h.configure("")
	program, err := binary()
	must(t, err)
	old := h.dir + "/old-state"
	h.write(".claude.json", fmt.Sprintf(`{"mcpServers": {"mantlet": {"type": "stdio", "command": %q, "args": ["run", "--config", %q],
		"env": {"MANTLET_STATE_DIR": %q, "MANTLET_WORKSPACE": "/src", "MANTLET_BUNDLES": "${BUNDLES}"}}}}`, program, h.config, old))
	h.write(".claude/settings.json", fmt.Sprintf(`{"hooks": {"PreToolUse": [{"matcher": "*", "hooks": [{"type": "command", "command": %q, "timeout": 30}]},
		{"matcher": "Bash", "hooks": [{"type": "command", "command": "lint"}]}]}}`, "MANTLET_STATE_DIR="+old+" "+program+" hook --config "+h.config+" || exit 2"))
	output, _ := h.mantlet("doctor")
	wantContains(t, output, "sets MANTLET_BUNDLES, MANTLET_STATE_DIR, MANTLET_WORKSPACE, which `mantlet run` ignores")
	wantContains(t, output, "settings.json does not name the config and the state folder")

	h.setUp()
	var installed struct {
		MCPServers struct{ Mantlet struct{ Args []string } }
	}
	h.readJSON(".claude.json", &installed)
	places := "--config " + h.config + " --state-dir " + old
	wantEqual(t, strings.Join(installed.MCPServers.Mantlet.Args, " "), "run "+places+" --set-env HOME="+h.dir+" --trust-env=MANTLET_WORKSPACE")
	wantContains(t, h.installedHook(".claude/settings.json").Command, program+" hook "+places)
	output, _ = h.mantlet("init", "--yes")
	wantContains(t, output, "Nothing to change.")
}
