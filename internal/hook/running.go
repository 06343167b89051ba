package hook

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/term"

	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
	"github.com/mantlet-mcp/mantlet/internal/wire"
)

// Codex shows no hook what a command prints before it ends, but lets one rewrite the command.
// So one that is likely to go on is run by Mantlet, which masks its output on the way.

// Wrapped returns the answer that has Codex run the call's command through program, the hook's own command line, or nil if that is not needed.
func (c *Call) Wrapped(program []string) []byte {
	script := c.Args.Text("command")
	if c.Client != Codex || runtime.GOOS == "windows" || c.Shell == nil || !c.Shell.Lasts || c.Shell.Patches != nil || c.hasRule(script) {
		return nil
	}
	line := "exec"
	for _, word := range append(program, "--project", c.Project, "--run", script) {
		// Codex matches its rules only in a script of plain words, which have no backslash.
		line += " '" + strings.ReplaceAll(word, "'", `'"'"'`) + "'"
	}
	// The shell never gets to the second line. It is there for the rules that forbid a command, and for whoever approves it.
	args := c.Args.With("command", wire.Quote(line+"\n"+script))
	// Codex wants this word with a rewrite, and still asks as it would have.
	return answerTo(Before, wire.Empty.With("permissionDecision", wire.Quote("allow")).WithObject("updatedInput", args))
}

var rulePattern = lazyregexp.New(`pattern\s*=\s*\[([^\]]+)\]`)

// hasRule reports whether the user has a rule in Codex for a command in script. One that allows it would not fit it once it is rewritten.
func (c *Call) hasRule(script string) bool {
	home, _ := os.UserHomeDir()
	for _, folder := range []string{CodexFolder(home, os.Getenv), filepath.Join(c.Project, ".codex")} {
		files, _ := os.ReadDir(filepath.Join(folder, "rules"))
		for _, file := range files {
			if !file.Type().IsRegular() {
				continue
			}
			text, _ := os.ReadFile(filepath.Join(folder, "rules", file.Name()))
			for _, match := range rulePattern().FindAllStringSubmatch(string(text), -1) {
				words := strings.FieldsFunc(match[1], func(r rune) bool { return strings.ContainsRune("\"', \t\r\n", r) })
				if strings.Contains(script, strings.Join(words, " ")) {
					return true
				}
			}
		}
	}
	return false
}

// Status is how the command of [RunMasked] has ended.
type Status int

func (s Status) Error() string { return fmt.Sprintf("the command ended with status %d", int(s)) }

// startEnvironment is the command's own, from before Mantlet has set any variable aside.
var startEnvironment = os.Environ()

// RunMasked runs script in the user's shell, and prints what mask makes of its output. It returns a [Status] if the script ran.
func RunMasked(script string, mask func(string) string) error {
	shell := os.Getenv("SHELL")
	if name := filepath.Base(shell); name != "bash" && name != "zsh" {
		shell = "bash"
	}
	output, input, err := openOutput()
	if err != nil {
		return err
	}
	cmd := exec.Command(shell, "-c", script)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = startEnvironment, os.Stdin, input, input
	if err := cmd.Start(); err != nil {
		return err
	}
	// A program in the background may keep the output open for good, so its end is marked.
	end := []byte("\x00" + rand.Text())
	go func() {
		_ = cmd.Wait()
		_, _ = input.Write(end)
	}()
	if err := relay(os.Stdout, output, end, mask); err != nil {
		return err
	}
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return Status(128 + int(status.Signal()))
	}
	return Status(cmd.ProcessState.ExitCode())
}

// openOutput returns a terminal if Mantlet prints to one, or else a pipe.
func openOutput() (output, input *os.File, _ error) {
	if term.IsTerminal(int(os.Stdout.Fd())) {
		if output, input, err := pty.Open(); err == nil {
			_ = pty.InheritSize(os.Stdout, output)
			_, err := term.MakeRaw(int(input.Fd()))
			return output, input, err
		}
	}
	return os.Pipe()
}

const (
	// Output is masked in bursts of this length, so that a secret is seen whole and with the lines around it.
	burstTime = 100 * time.Millisecond
	maxBurst  = 4 << 20
)

// relay copies from in to out, up to end. It holds a part of a line back while more of it arrives.
func relay(out io.Writer, in io.Reader, end []byte, mask func(string) string) error {
	reads := make(chan []byte, 64)
	go func() {
		defer close(reads)
		for buffer := make([]byte, 64<<10); ; {
			n, err := in.Read(buffer)
			if err != nil {
				return
			}
			reads <- bytes.Clone(buffer[:n])
		}
	}()
	var pending []byte
	var due <-chan time.Time
	for grown := false; ; {
		ready := 0
		select {
		case read, open := <-reads:
			if !open {
				return errors.New("the command's output could not be read")
			}
			from := max(0, len(pending)-len(end))
			pending, grown = append(pending, read...), true
			if at := bytes.Index(pending[from:], end); at >= 0 {
				_, err := io.WriteString(out, mask(string(pending[:from+at])))
				return err
			}
			if len(pending) > maxBurst {
				ready = cmp.Or(bytes.LastIndexByte(pending, '\n')+1, len(pending)-len(end))
			}
		case <-due:
			ready = bytes.LastIndexAny(pending, "\r\n") + 1
			if !grown && len(reads) == 0 && !bytes.Contains(pending[max(0, len(pending)-len(end)):], end[:1]) {
				ready = len(pending)
			}
			due, grown = nil, false
		}
		if ready > 0 {
			if _, err := io.WriteString(out, mask(string(pending[:ready]))); err != nil {
				return err
			}
			pending = pending[ready:]
		}
		if due == nil && len(pending) > 0 {
			due = time.After(burstTime)
		}
	}
}
