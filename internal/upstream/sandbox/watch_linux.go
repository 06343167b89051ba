package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rs/zerolog"

	"github.com/mantlet-mcp/mantlet/internal/contain"
	"github.com/mantlet-mcp/mantlet/internal/pathguard"
)

// A watcher keeps the protected files in a server's folders covered. A mount
// holds on to a file and not to its name, so each new or replaced one needs another.
//
// It reads inotify itself, because sync must know that no event is still on its way.
type watcher struct {
	log    *zerolog.Logger
	layout *layout
	mounts *mountClient
	skip   []string // holds the server's own files
	roots  []string // a grant holds on to one of these folders, so replacing it takes a new sandbox

	secrets secretCovers

	mu      sync.Mutex
	events  *os.File // nil if the kernel gave none
	fd      int      // of events
	folders map[int]folder
	queues  [2][]folder      // still to be searched: the user's own, and then packages and temporary files
	files   map[int][]member // the names of each file that is hidden or not by its content
	covered map[uint64]bool  // inodes, to know one when it takes a harmless name
	unseen  error            // why some folder is not watched
	strict  bool             // whether that is an error
	err     error            // the first failure, which is final

	following sync.Mutex    // for those who list folders side by side, while their caller holds mu
	marked    markedFolders // those that got no watch
	polled    polledFolders // those that got no mark either
}

type folder struct {
	path  string
	depth int    // levels left to search, this one's members included; 0 above a root
	cover action // what it has already
	bulk  bool   // it gets a watch only if the user's own folders leave some
}

// deeperOf returns f with the depth of what was known of it, if that is more: one grant may lie in another.
func (f folder) deeperOf(was folder) folder {
	if was.path == f.path {
		f.depth = max(f.depth, was.depth)
	}
	return f
}

type member struct {
	path   string
	parent folder
}

var errUnwatched = Gap{"inotify's limits are reached, so a protected file that appears later may not be covered",
	"raise the sysctls fs.inotify.max_user_watches and fs.inotify.max_user_instances"}

// pause gathers a burst of changes into one look. No request waits for it.
const pause = 2 * time.Millisecond

func newWatcher(l *layout, mounts *mountClient, dirs serverDirs) *watcher {
	w := &watcher{layout: l, mounts: mounts, skip: append(slices.Clone(l.installs), dirs.path, "/proc", "/sys", "/dev"),
		roots: outermost(l.work), folders: map[int]folder{}, files: map[int][]member{}, covered: map[uint64]bool{}, marked: newMarkedFolders()}
	var err error
	w.fd, err = unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err == nil {
		w.events = os.NewFile(uintptr(w.fd), "inotify")
	}
	return w
}

// isOrdinary reads a file only once it is watched. One that is not watched stays hidden.
func (w *watcher) isOrdinary(path string, parent folder) bool {
	id, err := unix.InotifyAddWatch(w.fd, path, unix.IN_DONT_FOLLOW|unix.IN_MODIFY|unix.IN_CLOSE_WRITE)
	if err != nil {
		return false
	}
	if m := (member{path, parent}); !slices.Contains(w.files[id], m) {
		w.files[id] = append(w.files[id], m)
	}
	if w.layout.ordinary(path) {
		return true
	}
	// Halfway through a save it may hold no secret, so it is looked at again only when that is over.
	_, _ = unix.InotifyAddWatch(w.fd, path, unix.IN_DONT_FOLLOW|unix.IN_CLOSE_WRITE)
	return false
}

func (w *watcher) reveal(path string, inode uint64) error {
	if !w.covered[inode] {
		return nil
	}
	delete(w.covered, inode)
	return w.mounts.do(uncover, path)
}

// sync covers all that has appeared by now. It comes before each request.
func (w *watcher) sync() error {
	w.mu.Lock()
	if w.err == nil {
		w.err = w.polled.poll(w.look)
	}
	w.mu.Unlock()
	return w.hear()
}

// hear deals with every event that is queued now. With none it is a system call or two.
func (w *watcher) hear() (err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	// The events that were read are lost, so this sandbox must end.
	defer contain.Panic(w.log, func(failure error) { w.err, err = failure, failure })
	if w.err == nil {
		w.err = w.secrets.renew(w.mounts)
	}
	if w.err == nil {
		w.err = w.hearMarked()
	}
	if w.err != nil || w.events == nil {
		return w.err
	}
	size, err := unix.IoctlGetUint32(w.fd, unix.TIOCINQ)
	if err == nil && size > 0 {
		queued := make([]byte, size)
		_, err = unix.Read(w.fd, queued)
		if err == nil {
			err = w.handle(queued)
		}
	}
	w.err = err
	return err
}

func (w *watcher) hearMarked() error {
	changed, whole := w.marked.drain()
	if !whole {
		if err := w.survey(); err != nil {
			return err
		}
	}
	return w.allAppeared(changed)
}

func (w *watcher) handle(queued []byte) error {
	var changed []member
	for e := range pathguard.InotifyEvents(queued) {
		id, mask, name := e.Watch, e.Mask, e.Name
		switch f, known := w.folders[id]; {
		case mask&unix.IN_Q_OVERFLOW != 0:
			if err := w.survey(); err != nil {
				return err
			}
		case mask&unix.IN_IGNORED != 0:
			if known {
				watchesTaken.Add(-1)
			}
			delete(w.folders, id)
			delete(w.files, id)
		case name == "":
			changed = append(changed, w.files[id]...)
		case known:
			changed = append(changed, member{filepath.Join(f.path, name), f})
		}
	}
	return w.allAppeared(changed)
}

// allAppeared looks at the disk after all of these happened, so once for each name is enough.
func (w *watcher) allAppeared(changed []member) error {
	seen := map[member]bool{}
	for _, m := range changed {
		if seen[m] {
			continue
		}
		seen[m] = true
		if err := w.appeared(m.path, m.parent); err != nil {
			return err
		}
	}
	return w.searchQueued()
}

func (w *watcher) appeared(path string, parent folder) error {
	if slices.Contains(w.roots, path) {
		return fmt.Errorf("the folder %q is new, and what was granted is not", path)
	}
	var stat unix.Stat_t
	if parent.depth == 0 || unix.Lstat(path, &stat) != nil {
		return nil
	}
	// A server cannot rename what is covered, so the user did.
	if w.covered[stat.Ino] && w.layout.cover(path) == uncover {
		if err := w.reveal(path, stat.Ino); err != nil {
			return err
		}
	}
	return w.visit(path, stat.Mode&unix.S_IFMT == unix.S_IFDIR, parent)
}

// run covers what appears between requests. It returns when that fails or w is closed.
func (w *watcher) run(events *os.File) error {
	conn, err := events.SyscallConn()
	if err != nil {
		return err
	}
	closed := conn.Read(func(uintptr) bool {
		time.Sleep(pause)
		err = w.hear()
		return err != nil
	})
	return errors.Join(err, closed)
}

func (w *watcher) close() {
	w.mounts.socket.Close()
	w.mu.Lock()
	queues := w.eventQueues()
	w.marked.forget()
	watchesTaken.Add(-int64(len(w.folders)))
	w.events, w.folders, w.marked, w.polled = nil, nil, markedFolders{}, polledFolders{}
	w.mu.Unlock()
	for _, events := range queues {
		events.Close()
	}
}

func (w *watcher) eventQueues() []*os.File {
	return slices.DeleteFunc([]*os.File{w.events, w.marked.events}, func(events *os.File) bool { return events == nil })
}
