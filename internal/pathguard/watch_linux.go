package pathguard

import (
	"errors"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	// maxWatches leaves most of the smallest default, 8,192 for each user, to editors.
	maxWatches = 1024
	maxNames   = 1 << 15

	watched = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_CLOSE_WRITE |
		unix.IN_ONLYDIR | unix.IN_DONT_FOLLOW | unix.IN_EXCL_UNLINK
)

// A Watcher hears from the kernel which names in a folder were given to another
// file. Time stamps say only that some name was. The zero value is ready for
// use, and is safe for concurrent use.
//
// The kernel queues an event before it unlocks the folder. So if a file is swapped
// and swapped back, either lstat still shows the swap or its event is in the queue.
type Watcher struct {
	mu     sync.Mutex
	opened bool
	fd     int // negative when there is none
	buffer []byte

	clock   moment
	lost    moment         // nothing is known from before it
	folders map[int]moment // when each watch was last asked for
	names   map[watchedName]history
	cookie  uint32 // of the move under way, if it takes a file that was just written
}

// The name is folded, since a volume or a server may take several spellings for one.
type watchedName struct {
	watch int
	name  string
}

// Close gives up the watches. Checks under way fall back on time stamps.
func (w *Watcher) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.opened && w.fd >= 0 {
		_ = unix.Close(w.fd)
	}
	w.opened, w.fd, w.folders = true, -1, nil
}

// now reads the events so far, and returns a moment after them.
func (w *Watcher) now() moment {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.opened {
		w.opened, w.buffer = true, make([]byte, 16<<10)
		w.folders, w.names = map[int]moment{}, map[watchedName]history{}
		// It fails with -1, and then no folder is watched.
		w.fd, _ = unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	}
	// Stop after 1,024 reads, far more than a full queue takes, so that a flood of events cannot hold up the call.
	for reads := 0; w.fd >= 0; reads++ {
		n, err := unix.Read(w.fd, w.buffer)
		if errors.Is(err, unix.EAGAIN) {
			break
		}
		if err != nil || reads == 1024 {
			w.forget()
			break
		}
		for e := range InotifyEvents(w.buffer[:n]) {
			w.hear(e.Watch, e.Mask, e.Cookie, e.Name)
		}
	}
	w.clock++
	return w.clock
}

func (w *Watcher) forget() {
	w.clock++
	w.lost = w.clock
	clear(w.names)
}

func (w *Watcher) hear(watch int, mask, cookie uint32, name string) {
	if mask&unix.IN_Q_OVERFLOW != 0 || len(w.names) >= maxNames {
		w.forget()
	}
	if mask&unix.IN_IGNORED != 0 {
		delete(w.folders, watch)
	}
	if name == "" {
		return
	}
	w.clock++
	key := watchedName{watch, foldName(name)}
	h := w.names[key]
	if mask&unix.IN_CLOSE_WRITE != 0 {
		if !h.moved {
			h.unknown, h.written = false, true
			w.names[key] = h
		}
		return
	}
	if h.unknown {
		h.stranger = h.arrived
	}
	switch {
	case mask&unix.IN_CREATE != 0:
		h.arrived, h.unknown = w.clock, mask&unix.IN_ISDIR == 0
	case mask&unix.IN_MOVED_TO != 0:
		h.arrived, h.unknown = w.clock, cookie != w.cookie
	case mask&unix.IN_MOVED_FROM != 0 && h.written:
		h.unknown, w.cookie = false, cookie
	default:
		h.unknown = false
	}
	// A file that was just written is known to be no link for one move only. The kernel reports
	// RENAME_EXCHANGE as two moves, and the second would pass that trust on to the other file.
	h.written, h.moved = false, mask&unix.IN_MOVED_TO != 0
	w.names[key] = h
}

// watch returns the watch on folder, or 0 if it cannot have one. It asks the kernel
// each time, since a remembered path or inode may belong to another folder by now.
func (w *Watcher) watch(folder string) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.fd < 0 {
		return 0
	}
	watch, err := unix.InotifyAddWatch(w.fd, folder, watched)
	if err != nil {
		return 0
	}
	if _, known := w.folders[watch]; !known && !Notifies(folder) {
		_, _ = unix.InotifyRmWatch(w.fd, uint32(watch))
		return 0
	}
	w.folders[watch] = w.clock
	if len(w.folders) > maxWatches {
		oldest := slices.SortedFunc(maps.Keys(w.folders), func(a, b int) int { return int(w.folders[a] - w.folders[b]) })
		for _, old := range oldest[:maxWatches/4] {
			_, _ = unix.InotifyRmWatch(w.fd, uint32(old))
			delete(w.folders, old)
		}
	}
	return watch
}

// history returns what has become of a name. whole says that no event after since is missing.
func (w *Watcher) history(watch int, name string, since moment) (h history, whole bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, alive := w.folders[watch]
	return w.names[watchedName{watch, foldName(name)}], alive && w.lost < since
}
