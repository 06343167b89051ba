package sandbox

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/mantlet-mcp/mantlet/internal/pathguard"
)

// idleWatcher looks only when it is told to. Its mounter just notes the paths that it is to hide.
func idleWatcher(m *machine) (*watcher, *sync.Map) {
	ours, theirs, err := socketPair()
	m.must(err)
	var hidden sync.Map
	go func() {
		defer theirs.Close()
		for orders, answers := gob.NewDecoder(theirs), gob.NewEncoder(theirs); ; {
			var o order
			if orders.Decode(&o) != nil {
				return
			}
			hidden.Store(o.Path, o.Action == outline)
			_ = answers.Encode("")
		}
	}()
	w := newWatcher(newLayout(m.policy), newMountClient(ours), serverDirs{})
	m.Cleanup(w.close)
	return w, &hidden
}

func TestMoreChangesThanTheKernelQueues(t *testing.T) {
	t.Run("inotify", func(t *testing.T) { overflow(t, "inotify") })
	t.Run("fanotify", func(t *testing.T) {
		leaveWatches(t, 0)
		overflow(t, "fanotify")
	})
}

func overflow(t *testing.T, api string) {
	m := newMachine(t)
	limit, err := os.ReadFile("/proc/sys/fs/" + api + "/max_queued_events")
	if api == "inotify" {
		m.must(err)
	}
	n, _ := strconv.Atoi(strings.TrimSpace(string(limit)))
	if n > 1<<16 {
		t.Skipf("this kernel queues %d events", n)
	}
	m.write("work/odd\xff\n/a", "")
	w, hidden := idleWatcher(m)
	m.must(w.survey())
	if api == "fanotify" {
		needMarks(m, w)
	}
	// Events for one name would be merged.
	for i, name := 0, m.path("work/notes.txt"); i <= n; i++ {
		next := m.path(fmt.Sprint("work/", i))
		m.must(os.Rename(name, next))
		name = next
	}
	late := m.write("work/odd\xff\n/.env", secret)
	m.must(w.sync())
	if ok, _ := hidden.Load(late); ok != true {
		t.Error("a file whose event was dropped is not hidden")
	}
}

func TestNoWatchesLeft(t *testing.T) {
	m := newMachine(t)
	early := m.write("work/.env", secret)
	w, hidden := idleWatcher(m)
	w.fd = -1
	withoutMarks(w)
	m.must(w.survey())
	if ok, _ := hidden.Load(early); ok != true || w.unseen == nil {
		t.Errorf("hidden: %v, and the gap is %v", ok, w.unseen)
	}
	w.strict = true
	if !errors.Is(w.survey(), errUnwatched) {
		t.Error("a sandbox that had every watch goes on with fewer")
	}
}

// leaveWatches has other sandboxes take all but a few of Mantlet's share.
func leaveWatches(t *testing.T, left int) {
	others := int64(pathguard.UserWatches()/watchShare-left) - watchesTaken.Load()
	watchesTaken.Add(others)
	t.Cleanup(func() { watchesTaken.Add(-others) })
}

func withoutMarks(w *watcher) {
	w.marked.events.Close()
	w.marked = markedFolders{}
}

// needMarks skips on a kernel or a volume that gives none.
func needMarks(m *machine, w *watcher) {
	if len(w.marked.folders) == 0 && os.Getenv("CI") != "true" {
		m.Skip("no folder can have a fanotify mark")
	}
}

func TestFoldersBeyondTheShareOfWatches(t *testing.T) {
	for _, how := range []string{"marked", "polled"} {
		t.Run(how, func(t *testing.T) {
			m := newMachine(t)
			for i := range 40 {
				m.write(fmt.Sprintf("work/apps/%d/src/main.go", i), "")
			}
			early := m.write("work/apps/39/src/.env", secret)
			m.write("work/node_modules/p/index.js", "")
			const left = 20
			leaveWatches(t, left)
			w, hidden := idleWatcher(m)
			if how == "polled" {
				withoutMarks(w)
			}
			m.must(w.survey())
			if how == "marked" {
				needMarks(m, w)
			}
			counts := map[string]int{"marked": len(w.marked.folders), "polled": len(w.polled.folders)}
			if len(w.folders) > left || counts[how] < 60 || counts["marked"]*counts["polled"] > 0 || w.unseen != nil {
				t.Fatalf("%d folders are watched, the others %v, and the gap is %v", len(w.folders), counts, w.unseen)
			}

			m.must(w.sync()) // The next look comes at once, and must not be left out.
			m.must(os.Rename(m.path("work/apps/36/src"), m.path("work/apps/36/moved")))
			m.must(w.sync())
			late := []string{early}
			for _, folder := range []string{".", "apps/38/src", "apps/37/src/new/deep", "apps/36/moved", "node_modules/p"} {
				late = append(late, m.write(filepath.Join("work", folder, ".env"), secret))
			}
			m.must(w.sync())
			for _, path := range late {
				if ok, _ := hidden.Load(path); ok != true {
					t.Errorf("%s is not hidden", path)
				}
			}
			if _, ok := hidden.Load(m.path("work/apps/38/src/main.go")); ok {
				t.Error("an ordinary file is covered")
			}
		})
	}
}

func TestATemporaryFolderIsPolledBeforeEveryCall(t *testing.T) {
	m := newMachine(t)
	m.write("scratch/job/out", "")
	m.policy.Temporary = []string{m.path("scratch")}
	leaveWatches(t, 0)
	w, hidden := idleWatcher(m)
	withoutMarks(w)
	m.must(w.survey())
	m.must(w.sync())
	late := m.write("scratch/job/.env", secret)
	m.must(w.sync())
	if _, ok := hidden.Load(late); !ok {
		t.Error("it is not hidden")
	}
}

func TestADeletedFolderGivesItsMarkBack(t *testing.T) {
	m := newMachine(t)
	m.write("work/build/a/b/out", "")
	leaveWatches(t, 0)
	w, _ := idleWatcher(m)
	m.must(w.survey())
	needMarks(m, w)
	before := len(w.marked.folders)
	m.must(os.RemoveAll(m.path("work/build")))
	m.must(w.sync())
	if got := len(w.marked.folders); got != before-3 {
		t.Errorf("%d of %d marks are left", got, before)
	}
}

func TestASecondSearchKeepsTheMarksWhenNoneAreLeft(t *testing.T) {
	m := newMachine(t)
	m.write("work/a/b/main.go", "")
	leaveWatches(t, 0)
	w, _ := idleWatcher(m)
	m.must(w.survey())
	needMarks(m, w)
	marksTaken.Add(int64(pathguard.UserMarks()))
	defer marksTaken.Add(-int64(pathguard.UserMarks()))
	m.write("work/a/new/main.go", "")
	m.must(w.survey())
	_, old := w.polled.folders[m.path("work/a/b")]
	if _, added := w.polled.folders[m.path("work/a/new")]; old || !added {
		t.Errorf("each call polls %v", w.polled.folders)
	}
}

func TestDeadMounterIsAnError(t *testing.T) {
	m := newMachine(t)
	w, _ := idleWatcher(m)
	m.must(w.survey())
	w.mounts.socket.Close()
	m.write("work/.env", secret)
	if first, second := w.sync(), w.sync(); first == nil || second == nil {
		t.Error("a request could be sent while a protected file is uncovered")
	}
}

func BenchmarkSync(b *testing.B) {
	w := newWatcher(newLayout(Policy{}), nil, serverDirs{})
	defer w.events.Close()
	defer w.marked.events.Close()
	for b.Loop() {
		if err := w.sync(); err != nil {
			b.Fatal(err)
		}
	}
}
