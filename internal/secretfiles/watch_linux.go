package secretfiles

import (
	"errors"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/mantlet-mcp/mantlet/internal/pathguard"
)

// One process takes at most this part of the user's inotify watches, and this many.
const watchShare, maxWatches = 64, 4096

// A watcher hears from the kernel of changes in folders. An event is queued before the write
// that caused it returns, so after drain no earlier change is unheard. fsnotify reads in a
// goroutine of its own, and cannot promise that. The zero value is ready for use.
type watcher struct {
	opened bool
	fd     int // negative when there is none
	limit  int
	buffer []byte
	// folders has the paths of each watch: links and moves can give a folder several.
	folders map[int][]string
	watches map[string]int
}

func (w *watcher) open() {
	w.opened, w.buffer = true, make([]byte, 16<<10)
	w.folders, w.watches = map[int][]string{}, map[string]int{}
	w.fd, _ = unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	w.limit = min(pathguard.UserWatches()/watchShare, maxWatches)
}

func (w *watcher) close() {
	if w.opened && w.fd >= 0 {
		_ = unix.Close(w.fd)
	}
	w.opened, w.fd = true, -1
}

// spent reports whether no watch is left for need. An eighth is kept back from each need for the more urgent.
func (w *watcher) spent(need watchNeed) bool {
	return w.fd >= 0 && len(w.folders) >= w.limit-int(watchContent-need)*w.limit/8
}

func (w *watcher) watch(folder string, need watchNeed) (ok bool) {
	if !w.opened {
		w.open()
	}
	if w.fd < 0 || w.watches[folder] == 0 && (w.spent(need) || !pathguard.Notifies(folder)) {
		return false
	}
	// Writes are heard only beside a secret file, or a build would flood the queue.
	events := uint32(unix.IN_CREATE | unix.IN_MOVED_TO | unix.IN_ONLYDIR | unix.IN_MASK_ADD | unix.IN_EXCL_UNLINK)
	if need == watchContent {
		events |= unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_DELETE | unix.IN_MOVED_FROM
	}
	watch, err := unix.InotifyAddWatch(w.fd, folder, events)
	if err != nil {
		return false
	}
	w.watches[folder] = watch
	if !slices.Contains(w.folders[watch], folder) {
		w.folders[watch] = append(w.folders[watch], folder)
	}
	return true
}

// drain calls hear once for each path that has changed, and reports whether no event was lost.
func (w *watcher) drain(hear func(path string, isFolder bool)) (whole bool) {
	if !w.opened || w.fd < 0 {
		return true
	}
	var changed map[string]bool
	// The bound ends a flood, and is well above what the kernel queues.
	for range 1024 {
		n, err := unix.Read(w.fd, w.buffer)
		if errors.Is(err, unix.EAGAIN) {
			for path, isFolder := range changed {
				hear(path, isFolder)
			}
			return true
		}
		if changed == nil {
			changed = map[string]bool{}
		}
		if err != nil || !w.decode(w.buffer[:n], changed) {
			break
		}
	}
	return false
}

// decode notes in changed whether each path is a folder's, and returns false if the kernel's queue ran over.
func (w *watcher) decode(events []byte, changed map[string]bool) (whole bool) {
	for e := range pathguard.InotifyEvents(events) {
		isFolder := e.Mask&unix.IN_ISDIR != 0
		if e.Mask&unix.IN_Q_OVERFLOW != 0 {
			return false
		}
		for _, folder := range w.folders[e.Watch] {
			if e.Mask&unix.IN_IGNORED != 0 && w.watches[folder] == e.Watch {
				delete(w.watches, folder)
				changed[folder] = true
			} else if e.Name != "" && (!isFolder || e.Mask&(unix.IN_CREATE|unix.IN_MOVED_TO) != 0) {
				changed[filepath.Join(folder, e.Name)] = isFolder
			}
		}
		if e.Mask&unix.IN_IGNORED != 0 {
			delete(w.folders, e.Watch)
		}
	}
	return true
}
