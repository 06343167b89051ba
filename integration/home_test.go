package integration

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// A home is one user's machine: a config, a state folder, and a folder to work in.
type home struct {
	t      *testing.T
	dir    string // HOME
	state  string // MANTLET_STATE_DIR
	config string // MANTLET_CONFIG, in dir
	work   string // where Mantlet starts, and so the workspace
	env    []string
	// asClient starts run and hook with no --trust-env, so that env counts only as far as a repository's would.
	asClient bool
	// enter, if set, changes each command before it starts.
	enter func(*exec.Cmd)
}

func newHome(t *testing.T) *home {
	t.Helper()
	// Not t.TempDir, whose path holds the test's name and would show in every message.
	dir, err := os.MkdirTemp(buildDir, "home")
	must(t, err)
	dir, err = filepath.EvalSymlinks(dir)
	must(t, err)
	h := &home{t: t, dir: dir, state: filepath.Join(dir, "state"), config: filepath.Join(dir, "mantlet.yaml"), work: filepath.Join(dir, "work")}
	must(t, os.Mkdir(h.work, 0o755))
	h.env = []string{
		"HOME=" + dir, "USERPROFILE=" + dir, "PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0",
		"MANTLET_CONFIG=" + h.config, "MANTLET_STATE_DIR=" + h.state,
		// A busy machine can outlast the defaults, which would refuse a call or leave a server out of a list.
		"MANTLET_LIMITS_POLICY=1h", "MANTLET_LIMITS_STARTUP=1h",
	}
	return h
}

// limitsFromConfig gives limits.policy and limits.startup back to the config, for a test of them.
func (h *home) limitsFromConfig() {
	h.env = append(h.env, "MANTLET_LIMITS_POLICY=", "MANTLET_LIMITS_STARTUP=")
}

// write saves a file below the home folder, and returns its path.
func (h *home) write(name, text string) string {
	h.t.Helper()
	path := filepath.Join(h.dir, filepath.FromSlash(name))
	must(h.t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(h.t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

// configure saves the config: top is top-level YAML, and each server comes from server.entry.
func (h *home) configure(top string, servers ...string) {
	h.t.Helper()
	text := "version: 1\n" + top + "\n"
	if len(servers) > 0 {
		text += "servers:\n  " + strings.Join(servers, "\n  ") + "\n"
	}
	h.write("mantlet.yaml", text)
}

func (h *home) command(args ...string) *exec.Cmd {
	h.t.Helper()
	path, err := binary()
	must(h.t, err)
	if len(args) > 0 && (args[0] == "run" || args[0] == "hook") && !h.asClient {
		args = slices.Insert(slices.Clone(args), 1, "--trust-env")
	}
	cmd := exec.Command(path, args...)
	cmd.Dir, cmd.Env = h.work, h.env
	if h.enter != nil {
		h.enter(cmd)
	}
	return cmd
}

// mantlet runs a command to its end, and returns its stdout and stderr as one, and its exit status.
func (h *home) mantlet(args ...string) (output string, status int) {
	h.t.Helper()
	cmd := h.command(args...)
	out, err := cmd.CombinedOutput()
	if exit := (*exec.ExitError)(nil); !errors.As(err, &exit) {
		must(h.t, err)
	}
	return string(out), cmd.ProcessState.ExitCode()
}

// audit returns the audit log's decisions and outcomes so far.
func (h *home) audit() (records []raw) {
	h.t.Helper()
	files, err := filepath.Glob(filepath.Join(h.state, "audit", "*.jsonl"))
	must(h.t, err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		must(h.t, err)
		for line := range strings.Lines(string(text)) {
			if event := raw(line).text("event"); event == "decision" || event == "outcome" {
				records = append(records, raw(line))
			}
		}
	}
	return records
}

// lastDecision returns the newest decision in the audit log.
// withRemedy adds to what the model was told the remedy that the audit log has for a person.
func (h *home) withRemedy(told string) string {
	h.t.Helper()
	_, ref, _ := strings.Cut(told, "Audit reference: ")
	for _, record := range h.audit() {
		if record.text("ref") == strings.TrimSpace(ref) {
			told += "\n" + record.text("remedy")
		}
	}
	return told
}

func (h *home) lastDecision() (last raw) {
	h.t.Helper()
	for _, record := range h.audit() {
		if record.text("event") == "decision" {
			last = record
		}
	}
	return last
}

// A process is a running Mantlet.
type process struct {
	t      *testing.T
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	log    inbox[raw] // the lines of its stderr
	exited chan struct{}
}

// launch starts Mantlet and gives each line of its stdout to output. It is stopped when the test ends.
func (h *home) launch(output func(raw), args ...string) *process {
	t := h.t
	t.Helper()
	p := &process{t: t, cmd: h.command(args...), exited: make(chan struct{})}
	stdin, err1 := p.cmd.StdinPipe()
	stdout, err2 := p.cmd.StdoutPipe()
	stderr, err3 := p.cmd.StderrPipe()
	must(t, errors.Join(err1, err2, err3))
	must(t, p.cmd.Start())
	p.stdin = stdin
	go func() {
		var reading sync.WaitGroup
		reading.Go(func() { readLines(stdout, output) })
		readLines(stderr, p.log.add)
		reading.Wait()
		_ = p.cmd.Wait()
		close(p.exited)
	}()
	p.log.logOnFailure(t, "Mantlet's log")
	t.Cleanup(func() {
		if p.cmd.Process.Signal(os.Interrupt) != nil {
			_ = p.cmd.Process.Kill()
		}
		defer func() { _ = p.cmd.Process.Kill() }()
		p.wait()
		if log := p.logText(); strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic") {
			t.Errorf("Mantlet's log shows a fault:\n%s", log)
		}
	})
	return p
}

// wait returns the exit status.
func (p *process) wait() int {
	p.t.Helper()
	await(p.t, "Mantlet to exit", p.exited)
	return p.cmd.ProcessState.ExitCode()
}

// logged waits for a line of the log that has part.
func (p *process) logged(part string) raw {
	p.t.Helper()
	return p.log.take(p.t, "a log line with "+part, func(line raw) bool { return strings.Contains(string(line), part) })
}

func (p *process) logText() string {
	var text strings.Builder
	for _, line := range p.log.all(anything) {
		text.WriteString(string(line) + "\n")
	}
	return text.String()
}
