//go:build linux || darwin

package child

import (
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"
)

const (
	// supervisorName leaves out "mantlet", so that killing Mantlet by name spares
	// the process that cleans up after it.
	supervisorName     = "mcp-keeper"
	supervisorProtocol = "2"

	pollInterval = 5 * time.Millisecond
)

// The supervisor's descriptors, in the order that start passes them.
const (
	lifelineFD = 3 + iota
	reportFD
	stdinFD
	stdoutFD
	stderrFD
)

// Go initializes a package once its imports are ready, so this runs before the
// costly initializers of OPA and others only while those imports stay few.
func init() {
	if len(os.Args) != 2 || os.Args[0] != supervisorName {
		return
	}
	// A set-id program that embeds Mantlet must not run commands for its caller.
	if os.Args[1] != supervisorProtocol || os.Getuid() != os.Geteuid() || os.Getgid() != os.Getegid() || supervise() != nil {
		syscall.Exit(1)
	}
	// os.Exit would wait for the race detector and write coverage files.
	syscall.Exit(0)
}

type supervisor struct {
	family
	server   int
	status   syscall.WaitStatus // the server's, once ended
	ended    bool
	children chan os.Signal
}

func supervise() error {
	syscall.CloseOnExec(lifelineFD)
	syscall.CloseOnExec(reportFD)
	lifeline, report := os.NewFile(lifelineFD, "lifeline"), os.NewFile(reportFD, "report")
	s := supervisor{family: family{root: os.Getpid()}, children: make(chan os.Signal, 1)}
	stop := make(chan os.Signal, 1)
	signal.Notify(s.children, syscall.SIGCHLD)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)

	l, err := readLaunch(lifeline)
	if err != nil {
		return err
	}
	var files []uintptr
	for fd := stdinFD; fd <= stderrFD+l.extra; fd++ {
		syscall.CloseOnExec(fd)
		files = append(files, uintptr(fd))
	}
	s.server, err = syscall.ForkExec(l.Path, l.Argv, &syscall.ProcAttr{
		Dir: l.Dir, Env: l.Env, Files: files, Sys: becomeSupervisor(),
	})
	if err != nil {
		errno := syscall.EINVAL
		errors.As(err, &errno)
		return writeNumber(report, int(errno))
	}
	for _, fd := range files {
		_ = syscall.Close(int(fd))
	}
	// If this fails Mantlet is gone, which the lifeline says too.
	_ = writeNumber(report, 0)
	go func() {
		_, _ = io.Copy(io.Discard, lifeline)
		stop <- syscall.SIGHUP
	}()

	s.watch(stop)
	s.shutDown()
	if !s.ended {
		return errors.New("the server survived SIGKILL")
	}
	return writeNumber(report, int(s.status))
}

// watch returns when the server has ended or is to be stopped.
func (s *supervisor) watch(stop <-chan os.Signal) {
	var census <-chan time.Time
	if !adoptsOrphans {
		census = time.Tick(500 * time.Millisecond)
	}
	for !s.ended {
		select {
		case <-s.children:
			s.reap()
		case <-census:
			s.members()
		case <-stop:
			return
		}
	}
}

func (s *supervisor) shutDown() {
	if !adoptsOrphans {
		s.members()
	}
	s.await(func() bool { s.reap(); return s.ended })
	if s.alone() {
		return
	}
	s.signal(syscall.SIGTERM)
	if s.await(s.alone) {
		return
	}
	// Repeated, since a process may start another between the census and the signal.
	s.await(func() bool { s.signal(syscall.SIGKILL); return s.alone() })
}

// await reports whether done came true within the grace period.
func (s *supervisor) await(done func() bool) bool {
	for deadline := time.Now().Add(grace); !done(); {
		if time.Now().After(deadline) {
			return false
		}
		select {
		case <-s.children:
		case <-time.After(pollInterval):
		}
	}
	return true
}

// alone reports whether every descendant is gone.
func (s *supervisor) alone() bool {
	return !s.reap() && (adoptsOrphans || !anyAlive(s.members()))
}

// reap collects the children that have ended, and reports whether any is left.
func (s *supervisor) reap() bool {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return false
		case pid == 0:
			return true
		case pid == s.server && !s.ended:
			s.status, s.ended = status, true
		}
	}
}
