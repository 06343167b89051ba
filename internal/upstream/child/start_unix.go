//go:build linux || darwin

package child

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"
)

const (
	// startLimit only matters when the supervisor or the server's file system hangs.
	startLimit = 30 * time.Second
	// stopLimit is past the longest that a working supervisor takes.
	stopLimit = 4 * grace
)

func start(r Resolved) (*Process, error) { return startSupervised(r, nil, syscall.SysProcAttr{}) }

// StartSelf runs this binary as a server, for a program that prepares its own
// process and then becomes the real one. files are its descriptors from 3 on.
// The supervisor is started with sys, so both are in the namespaces that it names.
func StartSelf(argv []string, files []*os.File, sys syscall.SysProcAttr) (*Process, error) {
	self, err := executable()
	if err != nil {
		return nil, supervisorFailed(err)
	}
	return startSupervised(Resolved{Path: self, Dir: "/", Argv: argv, Env: []string{"GOMAXPROCS=1"}}, files, sys)
}

// startSupervised starts a supervisor, and has it start r.
func startSupervised(r Resolved, extra []*os.File, sys syscall.SysProcAttr) (*Process, error) {
	var lifeline, report, stdin, stdout, stderr pipe
	if err := openPipes(&lifeline, &report, &stdin, &stdout, &stderr); err != nil {
		return nil, err
	}
	ours := []*os.File{lifeline.w, report.r, stdin.w, stdout.r, stderr.r}
	theirs := []*os.File{lifeline.r, report.w, stdin.r, stdout.w, stderr.w}
	supervisor, err := startSupervisor(append(theirs, extra...), sys)
	closeAll(theirs...)
	if err != nil {
		closeAll(ours...)
		return nil, supervisorFailed(err)
	}
	if err := handOver(launch{r, len(extra)}, lifeline.w, report.r); err != nil {
		closeAll(ours...)
		_ = supervisor.Kill()
		bury(supervisor)
		return nil, err
	}

	out, errOut := &output{file: stdout.r}, &output{file: stderr.r}
	p := &Process{Stdin: stdin.w, Stdout: out, Stderr: errOut, done: make(chan struct{})}
	p.end = func() {
		_ = lifeline.w.Close()
		if !p.endsWithin(stopLimit) {
			_ = supervisor.Kill()
			<-p.done
		}
	}
	go func() {
		if status, err := readNumber(report.r); err == nil {
			p.err = ending(syscall.WaitStatus(status))
			_, _ = supervisor.Wait()
		} else {
			p.err = errors.New("killed, because its supervisor process ended")
			bury(supervisor)
		}
		closeAll(lifeline.w, report.r, stdin.w)
		out.finish()
		errOut.finish()
		close(p.done)
	}()
	return p, nil
}

func startSupervisor(files []*os.File, sys syscall.SysProcAttr) (*os.Process, error) {
	self, err := executable()
	if err != nil {
		return nil, err
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer closeAll(null)
	sys.Setsid = true
	return os.StartProcess(self, []string{supervisorName, supervisorProtocol}, &os.ProcAttr{
		Dir:   "/",
		Env:   []string{"GOMAXPROCS=1"},
		Files: append([]*os.File{null, null, null}, files...),
		Sys:   &sys,
	})
}

// handOver has the supervisor start the server.
func handOver(l launch, lifeline, report *os.File) error {
	deadline := time.Now().Add(startLimit)
	if err := errors.Join(lifeline.SetDeadline(deadline), report.SetDeadline(deadline)); err != nil {
		return supervisorFailed(err)
	}
	if err := writeLaunch(lifeline, l); err != nil {
		return supervisorFailed(err)
	}
	errno, err := readNumber(report)
	if err != nil {
		return supervisorFailed(err)
	}
	if errno != 0 {
		return ExecFailed(l.Path, syscall.Errno(errno))
	}
	return report.SetDeadline(time.Time{})
}

// bury kills what a dead supervisor left. The supervisor is reaped last: until then no
// other process can get its id, which names the session.
func bury(supervisor *os.Process) {
	left := family{root: supervisor.Pid}
	for deadline := time.Now().Add(grace); left.signal(syscall.SIGKILL) && time.Now().Before(deadline); {
		time.Sleep(pollInterval)
	}
	_, _ = supervisor.Wait()
}

func supervisorFailed(err error) error {
	return fmt.Errorf("cannot start the server's supervisor process: %w\nhint: %s", err,
		"Mantlet runs its own binary again for each server; check the limit on processes and, on Linux, that /proc is mounted")
}

func ending(status syscall.WaitStatus) error {
	if status.Signaled() {
		return errors.New("signal: " + status.Signal().String())
	}
	return exitStatus(status.ExitStatus())
}
