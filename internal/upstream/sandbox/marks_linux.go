package sandbox

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/mantlet-mcp/mantlet/internal/pathguard"
)

// All sandboxes of one Mantlet together take at most this part of the user's fanotify marks.
const markShare = 4

var marksTaken atomic.Int64

// markedFolders are those that fanotify reports on. It does for them what inotify does for the nearest, from a
// limit of its own that editors and build tools do not draw on. Linux has it for every user since 5.13.
type markedFolders struct {
	events  *os.File // nil if the kernel gave none
	fd      int      // of events
	folders map[folderID]folder
	buffer  []byte
}

// A folderID is how an event names its folder.
type folderID struct {
	volume [2]int32
	handle string
}

func newMarkedFolders() markedFolders {
	fd, err := unix.FanotifyInit(unix.FAN_REPORT_DFID_NAME|unix.FAN_CLOEXEC|unix.FAN_NONBLOCK, unix.O_RDONLY)
	if err != nil {
		return markedFolders{}
	}
	return markedFolders{os.NewFile(uintptr(fd), "fanotify"), fd, map[folderID]folder{}, make([]byte, 16<<10)}
}

// add reports whether new members of f, which is open as fd, are heard of from now on.
func (m *markedFolders) add(fd int, f folder) bool {
	if m.events == nil {
		return false
	}
	var volume unix.Statfs_t
	handle, _, err := unix.NameToHandleAt(fd, "", unix.AT_EMPTY_PATH)
	if err != nil || unix.Fstatfs(fd, &volume) != nil {
		return false
	}
	id := folderID{volume.Fsid.Val, string(handle.Bytes())}
	was, known := m.folders[id]
	if !known && int(marksTaken.Load()) >= pathguard.UserMarks()/markShare ||
		unix.FanotifyMark(m.fd, unix.FAN_MARK_ADD, unix.FAN_CREATE|unix.FAN_MOVED_TO|unix.FAN_DELETE_SELF|unix.FAN_ONDIR, fd, "") != nil {
		return false
	}
	if !known {
		marksTaken.Add(1)
	}
	m.folders[id] = f.deeperOf(was)
	return true
}

// drain returns the members that have appeared. If whole is false some are missing, and no folder is marked any more.
func (m *markedFolders) drain() (appeared []member, whole bool) {
	// The bound ends a flood, and is well above what the kernel queues.
	for range 1024 {
		if len(m.folders) == 0 {
			return appeared, true
		}
		n, err := unix.Read(m.fd, m.buffer)
		if errors.Is(err, unix.EAGAIN) {
			return appeared, true
		}
		if err != nil || !m.decode(m.buffer[:n], &appeared) {
			break
		}
	}
	_ = unix.FanotifyMark(m.fd, unix.FAN_MARK_FLUSH, 0, unix.AT_FDCWD, "")
	m.forget()
	return appeared, false
}

// decode returns false if the kernel's queue ran over. The layout is that of fanotify(7): an event's
// metadata, then a record with a header of 4 bytes, the volume, a struct file_handle and the name.
func (m *markedFolders) decode(events []byte, appeared *[]member) (whole bool) {
	order := binary.NativeEndian
	for len(events) > 0 {
		size, mask := order.Uint32(events), order.Uint64(events[8:])
		record := events[order.Uint16(events[6:]):size]
		events = events[size:]
		if mask&unix.FAN_Q_OVERFLOW != 0 {
			return false
		}
		end := 20 + order.Uint32(record[12:])
		id := folderID{[2]int32{int32(order.Uint32(record[4:])), int32(order.Uint32(record[8:]))}, string(record[20:end])}
		switch f, known := m.folders[id]; {
		case !known:
		case mask&unix.FAN_DELETE_SELF != 0:
			delete(m.folders, id)
			marksTaken.Add(-1)
		default:
			*appeared = append(*appeared, member{filepath.Join(f.path, unix.ByteSliceToString(record[end:])), f})
		}
	}
	return true
}

func (m *markedFolders) forget() {
	marksTaken.Add(-int64(len(m.folders)))
	clear(m.folders)
}
