package child

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

func start(r Resolved) (*Process, error) {
	var stdin, stdout, stderr pipe
	if err := openPipes(&stdin, &stdout, &stderr); err != nil {
		return nil, err
	}
	server, job, err := startInJob(r, []*os.File{stdin.r, stdout.w, stderr.w})
	closeAll(stdin.r, stdout.w, stderr.w)
	if err != nil {
		closeAll(stdin.w, stdout.r, stderr.r)
		return nil, hinted("cannot start command "+strconv.Quote(r.Path)+": "+err.Error(),
			"check the server's command and args")
	}
	p := &Process{Stdin: stdin.w, Stdout: output{stdout.r}, Stderr: output{stderr.r}, done: make(chan struct{})}
	endJob := sync.OnceFunc(func() { terminate(job) })
	p.end = func() {
		if !p.endsWithin(2 * grace) {
			endJob()
			<-p.done
		}
	}
	go func() {
		state, err := server.Wait()
		p.err = err
		if err == nil {
			p.err = exitStatus(state.ExitCode())
		}
		endJob()
		closeAll(stdin.w)
		close(p.done)
	}()
	return p, nil
}

// startInJob starts the server suspended, so that it can start nothing outside the job.
func startInJob(r Resolved, stdio []*os.File) (*os.Process, windows.Handle, error) {
	sys := &syscall.SysProcAttr{
		CreationFlags: windows.CREATE_SUSPENDED | windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW,
	}
	path := r.Path
	if extension := strings.ToLower(filepath.Ext(path)); extension == ".cmd" || extension == ".bat" {
		var err error
		path, sys.CmdLine, err = batchCommand(r)
		if err != nil {
			return nil, 0, err
		}
	}
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, 0, err
	}
	server, err := os.StartProcess(path, r.Argv, &os.ProcAttr{Dir: r.Dir, Env: r.Env, Files: stdio, Sys: sys})
	if err == nil {
		err = enrol(job, server.Pid)
		if err == nil {
			return server, job, nil
		}
		_ = server.Kill()
		_, _ = server.Wait()
	}
	_ = windows.CloseHandle(job)
	return nil, 0, err
}

// batchCommand quotes for cmd.exe, which runs batch files such as npx.cmd and
// would read & or | in an argument as another command.
func batchCommand(r Resolved) (shell, line string, err error) {
	var words []string
	for _, word := range append([]string{r.Path}, r.Argv[1:]...) {
		if strings.ContainsAny(word, "\"%\r\n") {
			return "", "", errors.New(`a batch file cannot be given ", % or a line break as text; pass it in env`)
		}
		trailing := word[len(strings.TrimRight(word, `\`)):]
		words = append(words, `"`+word+trailing+`"`)
	}
	system, err := windows.GetSystemDirectory()
	return filepath.Join(system, "cmd.exe"), `cmd.exe /d /v:off /s /c "` + strings.Join(words, " ") + `"`, err
}

// enrol puts a suspended process in a job that ends with Mantlet, and lets it run.
func enrol(job windows.Handle, pid int) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	set := windows.NewLazySystemDLL("kernel32.dll").NewProc("SetInformationJobObject")
	// Call keeps the pointer valid; the wrapper in x/sys takes a bare uintptr.
	if ok, _, err := set.Call(uintptr(job), windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), unsafe.Sizeof(limits)); ok == 0 {
		return err
	}
	const access = windows.PROCESS_SET_QUOTA | windows.PROCESS_TERMINATE | windows.PROCESS_SUSPEND_RESUME
	handle, err := windows.OpenProcess(access, false, uint32(pid))
	if err != nil {
		return err
	}
	defer func() { _ = windows.CloseHandle(handle) }()
	if err := windows.AssignProcessToJobObject(job, handle); err != nil {
		return err
	}
	if status, _, _ := windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess").Call(uintptr(handle)); status != 0 {
		return windows.NTStatus(status)
	}
	return nil
}

// terminate ends a job's processes, waits for them and closes the job.
func terminate(job windows.Handle) {
	_ = windows.TerminateJobObject(job, 1)
	var accounting struct { // JOBOBJECT_BASIC_ACCOUNTING_INFORMATION
		_      [4]int64
		_      [2]uint32
		active uint32
		_      uint32
	}
	query := windows.NewLazySystemDLL("kernel32.dll").NewProc("QueryInformationJobObject")
	for deadline := time.Now().Add(grace); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		ok, _, _ := query.Call(uintptr(job), windows.JobObjectBasicAccountingInformation,
			uintptr(unsafe.Pointer(&accounting)), unsafe.Sizeof(accounting), 0)
		if ok == 0 || accounting.active == 0 {
			break
		}
	}
	_ = windows.CloseHandle(job)
}

// output is a pipe from the server that closes itself at its end.
type output struct{ io.ReadCloser }

func (o output) Read(b []byte) (int, error) {
	n, err := o.ReadCloser.Read(b)
	if errors.Is(err, io.EOF) || errors.Is(err, os.ErrClosed) {
		_ = o.Close()
		return n, io.EOF
	}
	return n, err
}

func (o output) Close() error {
	if err := o.ReadCloser.Close(); !errors.Is(err, os.ErrClosed) {
		return err
	}
	return nil
}

// Prepare does nothing on Windows, where a server has no supervisor to start ahead of it.
func Prepare() (discard func()) { return func() {} }
