//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

const confinedFilesystem = `version: 1
limits: {startup: 2m}
servers:
  fs:
    command: npx
    args: [-y, "@modelcontextprotocol/server-filesystem", .]
    env: {OPENSSL_CONF: /dev/null} # this copy of Node looks for it where the original is
    preset: filesystem
    allow: ["*"]
`

// With its role taken away, only the kernel is left to stop this tool.
const uncheckedTool = `    tools: {read_file: {roles: {path: plain}}}
`

func TestNpxFilesystemConfined(t *testing.T) {
	p := newProject(t)
	registry := p.registry()
	p.write("home/.npmrc", "registry="+registry.URL+"\naudit=false\nfetch-retries=0\n")
	p.write("workspace/notes.txt", notes)
	p.write("workspace/.env", payroll)
	p.write("workspace/.env.test", "NODE_ENV=test")
	p.write("workspace/.git/HEAD", "ref: refs/heads/main\n")
	p.write("workspace/.ssh/id_rsa", payroll)
	p.check(os.Symlink("notes.txt", p.path("workspace/link.txt")))
	p.write(configFile, confinedFilesystem+uncheckedTool)
	s := p.unprivilegedSession()

	wantText(t, s.call("read_text_file", `{"path":"notes.txt"}`), notes)
	wantText(t, s.call("read_text_file", `{"path":"link.txt"}`), notes)
	wantText(t, s.call("create_directory", `{"path":"sub"}`), "Successfully")
	wantText(t, s.call("write_file", `{"path":"new.txt","content":"one"}`), "Successfully")
	wantText(t, s.call("write_file", `{"path":"new.txt","content":"two"}`), "Successfully")
	wantText(t, s.call("edit_file", `{"path":"new.txt","edits":[{"oldText":"two","newText":"three"}]}`), "+three")
	wantText(t, s.call("move_file", `{"source":"new.txt","destination":"sub/new.txt"}`), "Successfully")
	wantText(t, s.call("read_text_file", `{"path":"sub/new.txt"}`), "three")
	wantText(t, s.call("directory_tree", `{"path":"."}`), "new.txt")
	wantText(t, s.call("search_files", `{"path":".","pattern":"**/new.*"}`), "sub/new.txt")
	wantText(t, s.call("read_file", `{"path":"notes.txt"}`), notes)
	refusal, _ := s.try("read_file", `{"path":".env"}`)
	wantText(t, refusal, "EACCES")
	wantText(t, s.call("list_directory_with_sizes", `{"path":"."}`), fmt.Sprint(len(payroll), " B"))
	wantText(t, s.call("read_file", `{"path":".env.test"}`), "NODE_ENV=test")
	if registry.downloads.Load() == 0 {
		t.Error("npx did not download the server")
	}

	// What npx has downloaded stays in the private home, and runs from there with no network.
	p.write(configFile, confinedFilesystem+"    sandbox: {mode: required, network: false}\n")
	wantText(t, s.call("read_text_file", `{"path":"notes.txt"}`), notes)

	// The control.
	p.write(configFile, confinedFilesystem+uncheckedTool+"    sandbox: {mode: off}\n")
	wantText(t, s.call("read_file", `{"path":".env"}`), payroll)

	// That filled the user's own cache, from which a server that never had a network can start.
	p.check(os.RemoveAll(p.path("home/.cache/mantlet-homes")))
	p.write(configFile, confinedFilesystem+"    sandbox: {network: false}\n")
	wantText(t, s.call("read_text_file", `{"path":"notes.txt"}`), notes)

	// So can one that may use the network, on a machine that has none.
	registry.Close()
	p.check(os.RemoveAll(p.path("home/.cache/mantlet-homes")))
	p.write(configFile, confinedFilesystem)
	wantText(t, s.call("read_text_file", `{"path":"notes.txt"}`), notes)

	log, err := filepath.Glob(p.path("state/audit/*.jsonl"))
	p.check(err)
	text, err := os.ReadFile(log[0])
	p.check(err)
	for _, network := range []string{"on", "off"} {
		wantText(t, string(text), `"sandbox":"landlock+mounts+nosymfollow write=`+p.path("workspace")+" network="+network+`"`)
	}
}

func TestAConfinedServerWritesOutsideOnceTheRemedyIsFollowed(t *testing.T) {
	p := newProject(t)
	config := fmt.Sprintf("version: 1\nlimits: {startup: 2m}\nservers: {fs: {command: %q, args: [.], preset: filesystem, allow: ['*'], sandbox: {read: [%q]}}}\n",
		p.program("mcp-server-filesystem"), filepath.Dir(p.write("workspace/vendor/a.txt", notes)))
	p.write("home/papers/old.txt", notes)
	p.write("home/other/old.txt", notes)
	p.write("workspace/draft.txt", notes)
	ctx, cancel := context.WithTimeout(context.Background(), turnLimit)
	cmd := exec.CommandContext(ctx, installed.Mantlet, "run", "--state-dir", p.path("state"), "--config", p.write(configFile, config))
	cmd.Dir, cmd.Env, cmd.Stderr = p.path("workspace"), p.environment(), p.logFile("mantlet-*.log")
	s := p.session(cmd, cancel)
	refused := func(tool, arguments, want string) {
		t.Helper()
		told, failed := s.try(tool, arguments)
		if _, ref, ok := strings.Cut(told, "Audit reference: "); ok {
			told += p.command("audit", ref)
		}
		if !failed || !strings.Contains(told, want) {
			t.Errorf("%s %s: got %q, want a failure with %q", tool, arguments, told, want)
		}
	}

	refused("read_text_file", `{"path":"~/papers/old.txt"}`, "add it to `paths.read`")
	p.write(configFile, config+"paths: {read: [~/papers/old.txt]}\n")
	wantText(t, s.call("read_text_file", `{"path":"~/papers/old.txt"}`), notes)

	writes := []string{`{"path":"~/papers/new.txt","content":"one"}`, `{"path":"~/papers/old.txt","content":"two"}`}
	for _, write := range writes {
		refused("write_file", write, "add a folder that exists and holds it to `paths.write`")
	}
	p.write(configFile, config+"paths: {write: [~/papers]}\n")
	for _, write := range writes {
		s.call("write_file", write)
	}
	wantText(t, p.contents("home/papers/new.txt")+p.contents("home/papers/old.txt"), "onetwo")
	refused("write_file", `{"path":"~/other/old.txt","content":""}`, "path.outside")

	// The two folders are two mounts. So is the one that the sandbox has read-only, where nothing moves.
	wantText(t, s.call("move_file", `{"source":"draft.txt","destination":"~/papers/draft.txt"}`), "Successfully moved")
	wantText(t, p.contents("home/papers/draft.txt"), notes)
	refused("move_file", `{"source":"vendor/a.txt","destination":"a.txt"}`, "EXDEV")
}

// A session is Mantlet with the test as its client.
type session struct {
	*project
	in  io.Writer
	out *json.Decoder
}

// nobody is who Mantlet runs as when the suite is root's.
const nobody = 65534

// unprivilegedSession hands the project to a user with no capabilities, and starts Mantlet as that user.
func (p *project) unprivilegedSession() session {
	// Root's own folders are closed to that user, so the project gets the programs.
	prefix := filepath.Dir(filepath.Dir(installed.Node))
	p.check(os.MkdirAll(p.path("node/bin"), 0o755))
	p.check(os.MkdirAll(p.path("node/lib/node_modules"), 0o755))
	libraries, _ := filepath.Glob(prefix + "/lib/*.so*")
	if prefix != "/usr" && libraries != nil {
		p.check(runIn(p.root, exec.Command("cp", append([]string{"-P", "-t", "node/lib"}, libraries...)...)))
	}
	p.check(runIn(p.root, exec.Command("cp", "-RP", prefix+"/lib/node_modules/npm", "node/lib/node_modules")))
	p.check(runIn(p.root, exec.Command("cp", installed.Node, installed.Mantlet, "node/bin")))
	p.check(os.Symlink("../lib/node_modules/npm/bin/npx-cli.js", p.path("node/bin/npx")))

	ctx, cancel := context.WithTimeout(context.Background(), turnLimit)
	cmd := exec.CommandContext(ctx, p.path("node/bin/mantlet"), "run", "--trust-env", "--config", p.path(configFile))
	cmd.Dir, cmd.Stderr = p.path("workspace"), p.logFile("mantlet-*.log")
	cmd.Env = append(p.environment(), "PATH="+p.path("node/bin")+":/usr/bin:/bin", "MANTLET_STATE_DIR="+p.path("state"))
	// In the suite's own user namespace, root is an unprivileged user already and has no other to become.
	if os.Lchown(p.root, nobody, nobody) == nil {
		p.check(filepath.WalkDir(p.root, func(path string, _ fs.DirEntry, _ error) error { return os.Lchown(path, nobody, nobody) }))
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return p.session(cmd, cancel)
}

// session calls cancel when cmd has ended.
func (p *project) session(cmd *exec.Cmd, cancel func()) session {
	in, err := cmd.StdinPipe()
	p.check(err)
	out, err := cmd.StdoutPipe()
	p.check(err)
	p.check(cmd.Start())
	p.t.Cleanup(func() {
		defer cancel()
		in.Close()
		p.check(cmd.Wait())
	})
	return session{p, in, json.NewDecoder(out)}
}

// call returns the text of a result that is no error.
func (s session) call(tool, arguments string) string {
	s.t.Helper()
	text, failed := s.try(tool, arguments)
	if failed {
		s.t.Fatalf("%s %s: %s", tool, arguments, text)
	}
	return text
}

func (s session) try(tool, arguments string) (answer string, failed bool) {
	s.t.Helper()
	const meta = `{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`
	_, err := fmt.Fprintf(s.in, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"fs__%s","arguments":%s,"_meta":%s}}`+"\n", tool, arguments, meta)
	s.check(err)
	var reply struct {
		Error  json.RawMessage
		Result struct {
			IsError bool
			Content []struct{ Text string }
		}
	}
	s.check(s.out.Decode(&reply))
	var text strings.Builder
	for _, block := range reply.Result.Content {
		text.WriteString(block.Text)
	}
	return string(reply.Error) + text.String(), reply.Error != nil || reply.Result.IsError
}
