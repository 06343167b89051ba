//go:build linux

package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// A process is a running proxy, with a client's connection to it. Its figures leave out its children.
type process struct {
	conn
	cmd     *exec.Cmd
	input   io.Closer
	spawned time.Time
}

func spawn(p plan) (*process, error) {
	cmd := exec.Command(p.Command[0], p.Command[1:]...)
	cmd.Env, cmd.Stderr = append([]string{}, p.Env...), os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	spawned := time.Now()
	in, out, err := startPiped(cmd)
	if err != nil {
		return nil, err
	}
	proxy := &process{cmd: cmd, input: in, spawned: spawned}
	if !p.HTTP {
		proxy.conn = newPipes(in, out)
		return proxy, nil
	}
	line, _ := bufio.NewReader(out).ReadString('\n')
	url := strings.TrimSpace(strings.TrimPrefix(line, "listening on "))
	if !strings.HasPrefix(url, "http://127.0.0.1:") {
		proxy.stop()
		return nil, fmt.Errorf("it does not listen on loopback, but says %q", line)
	}
	proxy.conn = &session{url: url, web: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: inFlight, DisableCompression: true}}}
	return proxy, nil
}

func (p *process) stop() {
	p.input.Close()
	if _, endsWithInput := p.conn.(*pipes); !endsWithInput {
		_ = p.cmd.Process.Signal(syscall.SIGTERM)
	}
	defer time.AfterFunc(5*time.Second, func() { _ = p.cmd.Process.Kill() }).Stop()
	_ = p.cmd.Wait() // how it ends is not measured
}

func (p *process) memory(name string) float64 {
	return mebibytes(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid), name)
}

func (p *process) watches() (count float64) {
	files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fdinfo/*", p.cmd.Process.Pid))
	for _, file := range files {
		text, _ := os.ReadFile(file)
		count += float64(strings.Count(string(text), "inotify wd:"))
	}
	return count
}

// cpu is how long its threads have run.
func (p *process) cpu() (total time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", p.cmd.Process.Pid))
	for _, thread := range threads {
		// One that has ended meanwhile counts for nothing.
		text, _ := os.ReadFile(thread)
		var ran int64
		_, _ = fmt.Sscan(string(text), &ran)
		total += time.Duration(ran)
	}
	return total
}

// record has perf sample the process into a file while work runs.
func (p *process) record(file string, work func() error) error {
	// perf runs cat once it is sampling, and stops when cat does.
	perf := exec.Command("perf", "record", "--quiet", "--no-buildid-cache", "-g", "-o", file, "-p", fmt.Sprint(p.cmd.Process.Pid), "--", "cat")
	perf.Stderr = os.Stderr
	in, out, err := startPiped(perf)
	if err != nil {
		return fmt.Errorf("%w\nhint: -profile needs Linux's perf", err)
	}
	_, err = in.Write([]byte{0})
	if err == nil {
		_, err = out.Read([]byte{0})
	}
	if err == nil {
		err = work()
	}
	return errors.Join(err, in.Close(), perf.Wait())
}
