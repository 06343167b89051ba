// Package child starts a local server so that neither it nor any process it
// starts outlives Mantlet, even when Mantlet or its process group gets SIGKILL.
//
// On Linux and macOS each server's parent is a supervisor: this binary, run again
// as "mcp-keeper" in a session of its own and taken over by this package's
// init. It holds a pipe that only Mantlet can write to. When that pipe closes
// or the server ends, it ends every descendant, also those that left the
// server's group or session. If the supervisor is killed, Mantlet kills what is
// left of its session. On Windows the server runs in a job object that the
// kernel ends with Mantlet.
//
// Not covered anywhere: work handed to another service (a Docker daemon,
// systemd, launchd, WMI), and processes that Mantlet's user may not signal.
//
// Not covered on Linux, which needs its own /proc: after SIGKILL to the supervisor,
// descendants that had left the session; after SIGKILL to the supervisor and
// Mantlet together, all but the server itself.
//
// Not covered on macOS: the same, and in the second case the server too. macOS
// has no subreaper, so the supervisor reads the process table twice a second and
// misses a process that both leaves the session and loses its parent between
// two readings. The supervisor is started from the binary's path, so no server
// starts while that file is missing.
//
// Not covered on Windows: a server whose start Mantlet does not survive stays
// suspended, having run no code. There is no SIGTERM step.
package child

import (
	"errors"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"
)

// grace is how long a server gets after its input closes, and again after SIGTERM.
const grace = 400 * time.Millisecond

// Command describes a server.
type Command struct {
	// Path is a name in the server's PATH, whose relative entries are ignored,
	// or a path, which starts at Dir if it is relative.
	Path string
	Args []string
	// Env is added to the few variables that every server inherits.
	Env map[string]string
	// Dir is the server's working folder; empty means Mantlet's.
	Dir string
}

// Process is a running server.
type Process struct {
	// Stdin is closed by Stop, and when the server is gone.
	Stdin io.WriteCloser
	// Stdout and Stderr give all that the server wrote and then io.EOF, whoever
	// else holds them. Read each to its end or close it; Close interrupts Read.
	Stdout, Stderr io.ReadCloser

	stop sync.Once
	end  func()        // ends the server, whose input is closed, and waits for done
	done chan struct{} // closed when the server and its descendants are gone
	err  error         // set before done is closed
}

// Resolved is a Command as the kernel is to get it.
type Resolved struct {
	Path, Dir string
	Argv, Env []string
}

// Resolve finds a server's program, folder and variables, and starts nothing.
func Resolve(c Command) (Resolved, error) {
	if strings.ContainsRune(c.Path+c.Dir+strings.Join(c.Args, ""), 0) {
		return Resolved{}, hinted("the command holds a NUL byte", "remove it from the server's command, args or cwd")
	}
	env, err := environment(c.Env)
	if err != nil {
		return Resolved{}, err
	}
	dir, err := folder(c.Dir)
	if err != nil {
		return Resolved{}, err
	}
	path, err := find(c.Path, dir, env)
	if err != nil {
		return Resolved{}, err
	}
	return Resolved{Path: path, Dir: dir, Argv: append([]string{c.Path}, c.Args...), Env: entries(env)}, nil
}

// Start starts a server.
func Start(c Command) (*Process, error) {
	r, err := Resolve(c)
	if err != nil {
		return nil, err
	}
	return start(r)
}

// Wait returns once the server and its descendants are gone. It says how the
// server ended, or returns nil for status 0. Any number of callers may wait.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Stop closes the server's input, sends SIGTERM after 400 ms and SIGKILL after
// 400 more, and returns as soon as the server and its descendants are gone.
// It may be called repeatedly and concurrently.
func (p *Process) Stop() {
	p.stop.Do(func() {
		_ = p.Stdin.Close()
		p.end()
	})
}

func (p *Process) endsWithin(d time.Duration) bool {
	select {
	case <-p.done:
		return true
	case <-time.After(d):
		return false
	}
}

type pipe struct{ r, w *os.File }

func openPipes(pipes ...*pipe) error {
	for i, p := range pipes {
		var err error
		p.r, p.w, err = os.Pipe()
		if err != nil {
			for _, opened := range pipes[:i] {
				closeAll(opened.r, opened.w)
			}
			return hinted("cannot open the server's pipes: "+err.Error(), "raise the limit on open files")
		}
	}
	return nil
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}

func hinted(problem, hint string) error {
	return errors.New(problem + "\nhint: " + hint)
}

func exitStatus(code int) error {
	if code == 0 {
		return nil
	}
	return errors.New("exit status " + strconv.Itoa(code))
}
