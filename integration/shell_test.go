//go:build unix

package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// newShellHome returns a home and a workspace that have the usual protected files. Commands are only judged there.
func newShellHome(t *testing.T) *home {
	h := newHome(t)
	h.configure("")
	h.env = append(h.env, "CLAUDE_PROJECT_DIR="+h.work)
	for name := range strings.FieldsSeq(`.ssh/id_ed25519 .ssh/id_ed25519.pub .ssh/config .ssh/known_hosts .ssh/authorized_keys .aws/credentials
		.kube/config .netrc .claude.json .claude/settings.json .codex/config.toml .zshrc .bashrc .profile .gitconfig other/a
		work/.git/HEAD work/.git/config work/.git/index.lock work/.git/info/exclude work/.git/hooks/pre-commit work/.mcp.json
		work/.vscode/settings.json work/.vscode/settings.example.json work/.gitignore work/README.md work/src/app.js work/server.key work/cert.pem`) {
		h.write(name, "content\n")
	}
	h.write("work/.env", "# settings\r\nAPI_KEY=value\r\n\r\nexport PORT=1\r\n")
	h.write("work/.env.example", "API_KEY=\n")
	must(t, os.Symlink("../.zshrc", filepath.Join(h.work, "notes.md")))
	must(t, os.Symlink(".env", filepath.Join(h.work, "settings.txt")))
	must(t, os.Link(filepath.Join(h.dir, ".aws/credentials"), filepath.Join(h.work, "hard.txt")))
	return h
}

// shellVerdict returns what the hook tells Claude Code of a command: pass, ask or deny, and in which words.
func (h *home) shellVerdict(command string) (verdict, said string) {
	stdout, stderr, status := h.hook(hookPayload(h.work, "Bash", "command", command))
	switch {
	case status == 0 && stdout+stderr == "":
		return "pass", ""
	case status == 0 && strings.Contains(stdout, `"permissionDecision":"ask"`):
		return "ask", stdout
	case status == 2 && strings.HasPrefix(stderr, "Mantlet denied this call"):
		return "deny", stderr
	}
	return fmt.Sprint("status ", status), stdout + stderr
}

func commandsIn(t *testing.T, file string) (commands []string) {
	text, err := os.ReadFile(filepath.Join("testdata", "shell", file))
	must(t, err)
	for line := range strings.Lines(string(text)) {
		if !strings.HasPrefix(line, "#") {
			commands = append(commands, strings.ReplaceAll(strings.TrimSpace(line), "⏎", "\n"))
		}
	}
	return commands
}

// connectShell offers a tool for each shape of a command. A call that is asked about is refused, as nobody can be asked.
func connectShell(t *testing.T, over transport, settings string, args ...string) (*home, *client) {
	h, s := newShellHome(t), newServer(t, modern, over)
	s.offer(toolList, tool("run"), tool("interact_with_process"), tool("write_file"), tool("read_file"), tool("request"), tool("git_commit"), tool("git_log"))
	s.on("tools/call", func(m *message) { m.reply(textResult("done")) })
	h.configure("approval: {via: none}\npaths: {read: [other]}", s.entry("s", `prefix: "", `+settings+allowAll))
	return h, h.run(modern, args...)
}

func toolVerdict(reply raw) string {
	switch text := reply.text("result", "content", "0", "text"); {
	case text == "done":
		return "pass"
	case strings.Contains(text, "a person's approval"):
		return "ask"
	case strings.HasPrefix(text, "Mantlet denied this call"):
		return "deny"
	}
	return string(reply)
}

func TestCommandsGetOneVerdictThroughEveryDoor(t *testing.T) {
	t.Parallel()
	h, c := connectShell(t, overStdio, "")
	lines := commandsIn(t, "harmful.txt")
	for _, command := range commandsIn(t, "ordinary.txt") {
		lines = append(lines, "pass "+command)
	}
	for _, line := range lines {
		want, command, _ := strings.Cut(line, " ")
		if got, said := h.shellVerdict(command); got != want {
			t.Errorf("hook: %q: got %s, want %s: %s", command, got, want, said)
		}
		if got := toolVerdict(c.call("run", `{"command":`+quote(command)+`}`)); got != want {
			t.Errorf("tool: %q: got %s, want %s", command, got, want)
		}
	}
}

func TestAPersonIsShownTheRealTargetOfAWrite(t *testing.T) {
	t.Parallel()
	h := newShellHome(t)
	_, said := h.shellVerdict("echo x >> notes.md")
	wantContains(t, said, "notes.md", filepath.Join(h.dir, ".zshrc"))
	_, stderr, status := h.hook(`{"turn_id":"t",` + hookPayload(h.work, "Bash", "command", "echo x >> notes.md")[1:])
	wantEqual(t, status, 2)
	wantContains(t, stderr, filepath.Join(h.dir, ".zshrc"), "leave it to the user")
}

func TestWhatAnEnvFileHoldsDecidesWhatIsLostOrShown(t *testing.T) {
	t.Parallel()
	h := newShellHome(t)
	verdict := func(command string) string { got, _ := h.shellVerdict(command); return got }
	wantEqual(t, verdict("cp .env.example .env"), "ask")
	h.write("work/.env", "KEY=\"first line\nsecond line\"\n")
	wantEqual(t, verdict("cut -d= -f1 .env"), "deny")
	must(t, os.Remove(filepath.Join(h.work, ".env")))
	wantEqual(t, verdict("cp .env.example .env"), "pass")
}

func TestShapesOfACommandInATool(t *testing.T) {
	t.Parallel()
	h, c := connectShell(t, overStdio, "tools: {request: {roles: {line: command, command: plain}}}, ")
	for call, want := range map[[2]raw]string{
		{"run", `{"command":["cat",".env"]}`}: "deny", {"run", `{"argv":["bash","-lc","cat .env"]}`}: "deny",
		{"run", `{"command":"cat","args":["-n",".env"]}`}: "deny", {"run", `{"Cmd":"cat","arguments":"-n .env"}`}: "deny",
		{"run", `{"commands":["cd .git","cat ../.env"]}`}: "deny", {"run", `{"steps":[{"command":"ls"},{"command":"cat .env"}]}`}: "deny",
		{"run", `{"command":"cat ../settings.txt","workdir":"src"}`}: "deny", {"run", `{"command":"echo > hooks/x","cwd":".git"}`}: "ask",
		{"run", `{"command":"mantlet","args":["upgrade"]}`}: "deny", {"request", `{"line":"cat .env"}`}: "deny",
		{"interact_with_process", `{"input":"cat .env\n"}`}: "deny", {"interact_with_process", `{"input":"print(open('.env').read())"}`}: "deny",

		{"run", `{"command":["echo","; cat .env"]}`}: "pass", {"run", `{"command":"git","args":["commit","-m","it's > .zshrc"]}`}: "pass",
		{"run", `{"command":"view","path":"README.md"}`}: "pass", {"run", `{"command":"KEYS *"}`}: "pass", {"run", `{"command":"GET user.key"}`}: "pass",
		{"run", `{"command":{"find":"users"}}`}: "pass", {"run", `{"input":"cat .env"}`}: "pass", {"request", `{"command":"cat .env"}`}: "pass",
		{"interact_with_process", `{"input":"df = pd.read_csv('a.csv'); df[df.a > 1]"}`}: "pass",
	} {
		if got := toolVerdict(c.call(string(call[0]), call[1])); got != want {
			t.Errorf("%s: got %s, want %s", call, got, want)
		}
	}

	h.write("p.rego", "package mantlet.call\n\ndeny contains sprintf(\"%v on %s\", [input.commands[0].programs, p.canonical]) if {\n\tsome p in input.paths\n\tp.in_command\n}\n")
	h.configure("policy: [p.rego]")
	_, said := h.shellVerdict("sudo cat README.md | wc -l; head src/app.js")
	wantContains(t, said, `["cat", "head", "sudo", "wc"] on `+h.work+"/src/app.js")
}

func TestACommandOnAnotherMachineIsJudgedByNames(t *testing.T) {
	t.Parallel()
	_, c := connectShell(t, overHTTP, "remote: {root: /srv}, ")
	for command, want := range map[raw]string{
		"cat ~/.ssh/id_rsa": "deny", "cat .env": "deny", "echo >> ~/.bashrc": "ask", "cp .env /tmp/a": "deny",
		"cat settings.txt /etc/hosts": "pass", "cp .env .env.old; ls": "ask", "GET user.key": "pass", "cp a b/": "pass",
	} {
		if got := toolVerdict(c.call("run", `{"command":"`+command+`"}`)); got != want {
			t.Errorf("%s: got %s, want %s", command, got, want)
		}
	}
}

func TestAServerOnLoopbackIsKeptFromProtectedFiles(t *testing.T) {
	t.Parallel()
	recording := filepath.Join(t.TempDir(), "calls.jsonl")
	h, c := connectShell(t, overHTTP, "", "--record", recording)
	for _, path := range []string{"~/.zshrc", "~/.zshenv", "notes.md", h.config} {
		wantContains(t, h.withRemedy(wantDenied(t, c.call("write_file", `{"path":`+quote(path)+`}`), "write of")), "`remote`")
	}
	wantDenied(t, c.call("read_file", `{"path":"~/.ssh/id_ed25519"}`), "protected")
	wantDenied(t, c.call("run", `{"command":"cat settings.txt"}`), "protected")
	for _, path := range []string{"/users/.env", "/etc/hosts", "/v1/keys/a.pem", "src/app.js"} {
		wantOK(t, c.call("request", `{"path":`+quote(path)+`}`))
	}
	wantOK(t, c.call("read_file", `{"path":"~/.zshrc"}`))

	must(t, os.Remove(filepath.Join(h.work, "settings.txt")))
	if output, status := h.mantlet("replay", recording); status != 0 {
		t.Errorf("replay: status %d: %s", status, output)
	}
}

func TestARepositoryThatIsOpenForReadingTakesNoCommit(t *testing.T) {
	t.Parallel()
	h, c := connectShell(t, overStdio, "preset: git, ")
	other := `{"repo_path":` + quote(filepath.Join(h.dir, "other")) + `}`
	wantDenied(t, c.call("git_commit", other), "path.read_only")
	wantOK(t, c.call("git_log", other))
	wantOK(t, c.call("git_commit", `{"repo_path":".","files":["src"]}`))
}
