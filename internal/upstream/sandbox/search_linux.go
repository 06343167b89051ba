package sandbox

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/mantlet-mcp/mantlet/internal/contain"
)

func (w *watcher) survey() error {
	for _, path := range w.roots {
		w.enqueue(folder{path: filepath.Dir(path)})
	}
	for _, path := range w.layout.temporary {
		if err := w.visit(path, true, folder{depth: shallow + 1, cover: uncover}); err != nil {
			return err
		}
	}
	for _, g := range w.layout.grants {
		if g.depth > 0 {
			if err := w.visit(g.path, true, folder{depth: g.depth + 1, cover: uncover}); err != nil {
				return err
			}
		}
	}
	if err := w.searchQueued(); err != nil {
		return err
	}
	for _, path := range w.layout.own {
		if err := w.mounts.do(hide, path); err != nil {
			return err
		}
	}
	return nil
}

// visit covers path if it needs more than its parent has, and queues it if it may be a folder.
func (w *watcher) visit(path string, search bool, parent folder) error {
	cover := w.layout.cover(path)
	var stat unix.Stat_t
	isFile := cover != uncover && unix.Lstat(path, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFREG
	if cover == hide && isFile && w.isOrdinary(path, parent) {
		return w.reveal(path, stat.Ino)
	}
	if cover != uncover && cover != parent.cover {
		w.covered[stat.Ino] = true
		how := cover
		if cover == hide && withinAny(w.layout.work, path) && !withinAny(w.secrets.paths, path) {
			how = outline
		}
		if err := w.mounts.do(how, path); err != nil {
			return err
		}
	}
	if search && cover != hide && parent.depth > 1 && !slices.Contains(w.skip, path) && (path != w.layout.user || !w.layout.onlyTemporary(path)) {
		w.enqueue(folder{path, parent.depth - 1, cover, parent.bulk || w.layout.isBulk(path)})
	}
	return nil
}

func (w *watcher) enqueue(f folder) {
	queue := &w.queues[0]
	if f.bulk {
		queue = &w.queues[1]
	}
	*queue = append(*queue, f)
}

// searchQueued takes the nearest folders first, so that they are the ones to get a watch.
func (w *watcher) searchQueued() error {
	for i := range w.queues {
		for len(w.queues[i]) > 0 {
			level := w.queues[i]
			w.queues[i] = nil
			listings, err := w.listAll(level)
			if err != nil {
				return err
			}
			for at, found := range listings {
				f, err := level[at], found.err
				for _, entry := range found.members {
					if err == nil {
						err = w.visit(filepath.Join(f.path, entry.Name()), entry.IsDir(), f)
					}
				}
				// Anyone can put anything in a temporary folder, which must not stop the server.
				if err != nil && !w.layout.onlyTemporary(f.path) {
					return err
				}
			}
		}
	}
	return nil
}

// A listing has those members of a folder that are folders, or may be protected.
type listing struct {
	members []os.DirEntry
	err     error
}

// listAll lists on every core, since that is most of a start in a large repository.
func (w *watcher) listAll(folders []folder) ([]listing, error) {
	const batch = 64
	listings := make([]listing, len(folders))
	var listers errgroup.Group
	listers.SetLimit(runtime.GOMAXPROCS(0))
	for from := 0; from < len(folders); from += batch {
		listers.Go(func() (err error) {
			defer contain.Panic(w.log, contain.As(&err))
			for at := from; at < min(from+batch, len(folders)); at++ {
				members, err := w.list(folders[at])
				mayBeProtected := w.layout.rules.Sieve(folders[at].path)
				members = slices.DeleteFunc(members, func(e os.DirEntry) bool { return !e.IsDir() && !mayBeProtected(e.Name()) })
				listings[at] = listing{members, err}
			}
			return nil
		})
	}
	return listings, listers.Wait()
}

// list reads a folder only once it is followed, so that no member is missed by both.
func (w *watcher) list(f folder) ([]os.DirEntry, error) {
	fd, err := openExactly(f.path, unix.O_RDONLY|unix.O_DIRECTORY)
	if moved(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	dir := os.NewFile(uintptr(fd), f.path)
	defer dir.Close()
	if err := w.follow(fd, f); err != nil || f.depth == 0 {
		return nil, err
	}
	members, err := dir.ReadDir(-1)
	if moved(err) {
		return nil, nil
	}
	return members, err
}

// follow sees to it that new members of f, which is open as fd, are noticed: by a watch, a mark or a poll.
func (w *watcher) follow(fd int, f folder) error {
	w.following.Lock()
	defer w.following.Unlock()
	mayWatch := f.depth == 0 || mayWatchMore(len(w.folders))
	if mayWatch && w.watch(fd, f) || w.marked.add(fd, f) {
		delete(w.polled.folders, f.path)
		return nil
	}
	w.polled.add(f)
	if mayWatch && !w.layout.onlyTemporary(f.path) {
		w.unseen = errUnwatched
		if w.strict {
			return w.unseen
		}
	}
	return nil
}

func (w *watcher) watch(fd int, f folder) bool {
	id, err := unix.InotifyAddWatch(w.fd, fdPath(fd), unix.IN_CREATE|unix.IN_MOVED_TO)
	if err != nil {
		return false
	}
	was, known := w.folders[id]
	if !known {
		watchesTaken.Add(1)
	}
	w.folders[id] = f.deeperOf(was)
	return true
}

// look deals with the members of a polled folder that has changed.
func (w *watcher) look(f folder) error {
	members, err := w.list(f)
	for _, entry := range members {
		if err == nil {
			err = w.appeared(filepath.Join(f.path, entry.Name()), f)
		}
	}
	if err != nil && !w.layout.onlyTemporary(f.path) {
		return err
	}
	return w.searchQueued()
}
