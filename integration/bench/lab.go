//go:build linux

package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A lab has the programs, and gives each row a home of its own under dir.
type lab struct {
	options
	dir, self, corpus, remoteURL string
}

func newLab(ctx context.Context, o options, dir string) (l *lab, err error) {
	l = &lab{options: o}
	// The path call's reply is checked against the path that Mantlet resolves.
	l.dir, err = filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	l.self, err = os.Executable()
	if err != nil {
		return nil, err
	}
	root, err := output(exec.CommandContext(ctx, "go", "env", "GOROOT"))
	if err != nil {
		return nil, err
	}
	l.corpus = filepath.Join(root, "src", "runtime")

	// As a release is built, but a profile needs the symbols, and the binary beside it.
	strip := "-ldflags=-s -w"
	if o.profile != "" {
		strip = "-ldflags=-w"
		l.profile, err = filepath.Abs(o.profile)
		if err != nil {
			return nil, err
		}
		if err := os.MkdirAll(l.profile, 0o755); err != nil {
			return nil, err
		}
	}
	if o.binary != "" {
		l.binary, err = filepath.Abs(o.binary)
		return l, err
	}
	l.binary = filepath.Join(cmp.Or(l.profile, l.dir), "mantlet")
	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", strip, "-o", l.binary, "github.com/mantlet-mcp/mantlet/cmd/mantlet")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	_, err = output(build)
	return l, err
}

// measure adds one sample to r. A new client takes it, so that no row inherits the heap of another.
func (l *lab) measure(ctx context.Context, r *row, phase time.Duration) error {
	r.Phase = phase
	if r.home == "" {
		if err := l.prepare(ctx, r); err != nil {
			return err
		}
	}
	encoded, err := json.Marshal(r.plan)
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, l.self, "client", string(encoded))
	cmd.Dir = filepath.Join(r.home, "work")
	text, err := outputOn(r.oneCore, cmd)
	if err != nil {
		return err
	}
	var s sample
	if err := json.Unmarshal([]byte(text), &s); err != nil {
		return err
	}
	r.samples, r.Fresh = append(r.samples, s), false
	audit := filepath.Join(r.home, ".local", "state", "mantlet", "audit")
	if logs, _ := os.ReadDir(audit); r.Guarded && len(logs) == 0 {
		return errors.New("it wrote no audit log")
	}
	// Or the kernel would be writing this row's log to the disk during the next.
	return errors.Join(os.RemoveAll(audit), os.RemoveAll(audit+"-head"))
}

// prepare makes r's home, and completes its plan.
func (l *lab) prepare(ctx context.Context, r *row) (err error) {
	r.home, err = os.MkdirTemp(l.dir, "")
	if err != nil {
		return err
	}
	r.Fresh, r.Corpus = true, l.corpus
	server := []string{l.self, "server", strconv.Itoa(r.Tools / max(r.servers, 1)), l.corpus}
	files := map[string]string{filepath.Join("work", sourceFile): "package orders\n", filepath.Join("work", packageFile): "export {}\n"}
	switch {
	case r.proxy == byteRelay:
		r.Command = append([]string{l.self, "relay"}, server...)
	case r.proxy == noProxy:
		r.Command = []string{l.self, "remote"}
	case r.proxy == supergateway:
		r.Command, err = supergatewayCommand(ctx, server)
		if err != nil {
			return err
		}
	case r.servers == 0:
		r.Command = append([]string{l.binary, "run", "--allow", "echo,blob", "--"}, server...)
	default:
		r.Command = []string{l.binary, "run"}
		if r.HTTP {
			r.Command = []string{l.binary, "serve", "--listen", "127.0.0.1:0"}
		}
		if r.Recorded > 0 {
			r.Command = append(r.Command, "--record", transcript)
		}
		r.Prefix = fmt.Sprintf("s%d__", r.servers)
		files[".config/mantlet/mantlet.yaml"], files[".config/mantlet/rules.rego"] = r.config(server, l.remoteURL), r.policy
	}
	if r.proxy == mantlet {
		// On a busy machine a row is slow, and not refused.
		r.Env = []string{"HOME=" + r.home, "MANTLET_LIMITS_POLICY=1h", "MANTLET_LIMITS_STARTUP=1h"}
		r.Guarded = true
		if l.profile != "" {
			r.Profile = filepath.Join(l.profile, strings.NewReplacer(",", "", " ", "-").Replace(strings.ToLower(r.name)))
		}
	}
	for name, text := range files {
		path := filepath.Join(r.home, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			return err
		}
	}
	return errors.Join(os.Link(filepath.Join(r.home, "work", packageFile), filepath.Join(r.home, "pnpm-store")),
		makeRepository(filepath.Join(r.home, "work"), r.folders))
}

const filesInFolder = 8

// makeRepository makes folders of empty files, 50 to a parent, and two thirds of them packages.
func makeRepository(top string, folders int) error {
	for i := range folders {
		folder := filepath.Join(top, [3]string{"apps", "node_modules", "node_modules"}[i%3], strconv.Itoa(i/150), strconv.Itoa(i))
		err := os.MkdirAll(folder, 0o700)
		for n := range filesInFolder {
			err = cmp.Or(err, os.WriteFile(filepath.Join(folder, fmt.Sprintf("part%d.ts", n)), nil, 0o600))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *row) config(server []string, url string) string {
	where := fmt.Sprintf("command: %q, args: [%q, %q, %q]", server[0], server[1], server[2], server[3])
	if r.remote {
		where = fmt.Sprintf("url: %q", url)
	}
	text := "version: 1\n"
	if r.policy != "" {
		text += "policy: [rules.rego]\n"
	}
	text += "servers:\n"
	for i := 1; i <= r.servers; i++ {
		text += fmt.Sprintf("  s%d: {%s, allow: ['*'], %s}\n", i, where, r.settings)
	}
	return text
}

// outputOn runs cmd, and with oneCore keeps it and all that it starts to one core.
func outputOn(oneCore bool, cmd *exec.Cmd) (text string, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		// A child has the cores of the thread that starts it. This one is never unlocked, so it ends here.
		runtime.LockOSThread()
		if oneCore {
			err = keepToOneCore()
			if err != nil {
				return
			}
		}
		cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		text, err = output(cmd)
	}()
	<-done
	return text, err
}

func keepToOneCore() error {
	var cores unix.CPUSet
	if err := unix.SchedGetaffinity(0, &cores); err != nil {
		return err
	}
	for core := 0; cores.Count() > 1; core++ {
		cores.Clear(core)
	}
	return unix.SchedSetaffinity(0, &cores)
}

func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}
