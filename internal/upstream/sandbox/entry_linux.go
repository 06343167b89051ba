package sandbox

import (
	"cmp"
	"encoding/gob"
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mantlet-mcp/mantlet/internal/upstream/child"
)

// An entry is a process in the server's namespaces, waiting to become it.
type entry struct {
	process                *child.Process
	control, mounter, gate *os.File
	messages               *gob.Encoder
}

func (o Offer) startEntry(l *layout, p Policy, nameFiles string) (_ *entry, err error) {
	var rules *os.File
	if o.Landlock > 0 {
		rules, err = o.ruleset(l, !p.isolated())
	} else {
		rules, err = os.Open(os.DevNull)
	}
	if err != nil {
		return nil, err
	}
	defer rules.Close()
	control, theirControl, err1 := socketPair()
	mounter, theirMounter, err2 := socketPair()
	gate, theirGate, err3 := socketPair()
	defer theirGate.Close()
	defer theirControl.Close()
	defer theirMounter.Close()

	e := &entry{control: control, mounter: mounter, gate: gate, messages: gob.NewEncoder(control)}
	cut := (!p.Network || p.Hosts != nil) && o.Network
	err = errors.Join(err1, err2, err3)
	if err == nil {
		err = e.messages.Encode(plan{Mounter: o.Mounts, Landlock: o.Landlock > 0, Loopback: cut, NameFiles: nameFiles})
	}
	if err == nil {
		var sys syscall.SysProcAttr
		if o.Mounts {
			sys = o.namespaces(cut)
		}
		e.process, err = child.StartSelf([]string{helperName, roleEntry}, []*os.File{theirControl, rules, theirMounter, theirGate}, sys)
	}
	if err != nil {
		control.Close()
		mounter.Close()
		gate.Close()
		return nil, err
	}
	return e, nil
}

// become returns once the entry is the server.
func (e *entry) become(server child.Resolved) error {
	unsent := errors.Join(e.control.SetDeadline(time.Now().Add(orderLimit)), e.messages.Encode(server))
	failure, unread := io.ReadAll(e.control)
	if len(failure) > 0 {
		return errors.New(string(failure))
	}
	if err := cmp.Or(unsent, unread); err != nil {
		return failed(err)
	}
	return nil
}

// socketPair returns two ends, of which ours takes deadlines.
func socketPair() (ours, theirs *os.File, err error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	err = unix.SetNonblock(fds[0], true)
	return os.NewFile(uintptr(fds[0]), "sandbox"), os.NewFile(uintptr(fds[1]), "sandbox"), err
}

// attend calls leave once the entry has ended, which it has it do now if its start failed. It returns that failure.
func (e *entry) attend(failure error, leave func()) error {
	if failure != nil {
		e.control.Close()
		e.process.Stop()
		e.process.Stdout.Close()
		e.process.Stderr.Close()
		leave()
		return failure
	}
	go func() {
		_ = e.process.Wait()
		leave()
	}()
	return nil
}
