//go:build linux

package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/creack/pty"
)

// A command is one use of the command line, whose output must have want.
type command struct {
	metric      metric
	args        []string
	input, want string
}

func commands(work string) []command {
	payload := func(event, more string) string {
		return fmt.Sprintf(`{"hook_event_name":%q,"session_id":"bench","cwd":%q,"tool_name":"Bash","tool_input":{"command":"go test ./... 2>&1 | tee log"}%s}`, event, work, more)
	}
	return []command{
		{"`version`, ms", []string{"version"}, "", "mantlet"},
		{"`hook` before a command, ms", []string{"hook"}, payload("PreToolUse", ""), ""},
		{"`hook` after it, ms", []string{"hook"}, payload("PostToolUse", `,"tool_response":{"stdout":"`+madeUpToken+`"}`), "[redacted:"},
		{"`check`, ms", []string{"check"}, "", ""},
		{"`tools`, ms", []string{"tools"}, "", "echo"},
		{"`explain`, ms", []string{"explain", "s1", "echo", `{"text":"a"}`}, "", "allow"},
		{"`audit`, ms", []string{"audit"}, "", "echo"},
		{"`audit verify`, ms", []string{"audit", "verify"}, "", "records"},
	}
}

// A view is one request of the console's page, whose answer must have want.
type view struct {
	metric     metric
	path, want string
}

var views = []view{
	{"Console: waiting calls, ms", "/api/inbox", `"calls"`},
	{"Console: the log, ms", "/api/audit?period=24h", "echo"},
	{"Console: a search of it, ms", "/api/audit?period=24h&text=first", "first"},
	{"Console: tools, ms", "/api/tools", "echo"},
}

// interfaces fills the audit log, and then times the commands and the console on that home.
func (t *trial) interfaces() error {
	if t.Logged == 0 {
		return nil
	}
	if _, err := repeat(t.Logged, min(inFlight, t.Logged), time.Minute, t.smallCall); err != nil {
		return err
	}
	for _, c := range commands(t.work) {
		err := t.timeOutput(c.metric, c.want, func() (string, error) {
			cmd := t.mantlet(c.args...)
			cmd.Stdin = strings.NewReader(c.input)
			return output(cmd)
		})
		if err != nil {
			return err
		}
	}
	return t.console()
}

const transcript = "../session.jsonl"

// replay fails if anything differs from the recording.
func (t *trial) replay() error {
	if t.Recorded == 0 {
		return nil
	}
	t.stop()
	cmd, began := t.mantlet("replay", transcript), time.Now()
	if _, err := output(cmd); err != nil {
		return err
	}
	t.sample[replayTime] = in(time.Millisecond, time.Since(began))
	t.sample[replayPeak] = float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	return os.Remove(transcript)
}

func (t *trial) mantlet(args ...string) *exec.Cmd {
	cmd := exec.Command(t.Command[0], args...)
	cmd.Env, cmd.SysProcAttr = t.Env, &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	return cmd
}

func (t *trial) timeOutput(m metric, want string, run func() (string, error)) error {
	took, err := repeat(mostStarts, 1, t.Phase, func() (time.Duration, error) {
		began := time.Now()
		got, err := run()
		if err == nil && !strings.Contains(got, want) {
			err = fmt.Errorf("%s: the output lacks %q: %.400s", m, want, got)
		}
		return time.Since(began), err
	})
	t.sample[m] = in(time.Millisecond, median(took))
	return err
}

func (t *trial) console() error {
	cmd := t.mantlet("console")
	terminal, err := pty.Start(cmd)
	if err != nil {
		return err
	}
	defer func() { _, _, _ = cmd.Process.Signal(syscall.SIGTERM), cmd.Wait(), terminal.Close() }()
	var address, key string
	for lines := bufio.NewScanner(terminal); key == "" && lines.Scan(); {
		address, key, _ = strings.Cut(strings.TrimSpace(lines.Text()), "/#key=")
	}
	if !strings.HasPrefix(address, "http://127.0.0.1:") {
		return errors.New("the console printed no link to loopback")
	}
	var session struct{ Token string }
	request := func(method, path, body string) (string, error) {
		req, err := http.NewRequest(method, address+path, strings.NewReader(body))
		if err != nil {
			return "", err
		}
		req.Header = http.Header{"Authorization": {"Bearer " + session.Token}, "Content-Type": {"application/json"}, "Origin": {address}}
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			return "", err
		}
		defer resp.Body.Close()
		text, err := io.ReadAll(resp.Body)
		return string(text), err
	}
	answer, err := request(http.MethodPost, "/api/session", `{"key":`+quote(key)+`}`)
	if err == nil {
		err = json.Unmarshal([]byte(answer), &session)
	}
	for _, v := range views {
		if err == nil {
			err = t.timeOutput(v.metric, v.want, func() (string, error) { return request(http.MethodGet, v.path, "") })
		}
	}
	return err
}
