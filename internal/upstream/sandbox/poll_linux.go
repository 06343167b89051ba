package sandbox

import (
	"sync/atomic"
	"time"

	"github.com/mantlet-mcp/mantlet/internal/pathguard"
)

const (
	// All sandboxes of one Mantlet together take less than this part of the user's inotify watches.
	watchShare = 32
	// Anyone can fill a temporary folder, so its poll is left out for this many times as long as the last one took.
	temporaryRest = 1000
)

var watchesTaken atomic.Int64

// mayWatchMore lets a sandbox have a quarter of what the others have left, so that a later one gets some too.
func mayWatchMore(has int) bool {
	return 3*has < pathguard.UserWatches()/watchShare-int(watchesTaken.Load())
}

// polledFolders are those whose changes show only in their time stamps. The zero value has none.
type polledFolders struct {
	folders map[string]polledFolder
	next    time.Time
}

type polledFolder struct {
	folder
	stamp pathguard.Stamp // zero if a change might not show in it
}

func (p *polledFolders) add(f folder) {
	stamp, _ := pathguard.Stat(f.path)
	if !stamp.Settled() {
		stamp = pathguard.Stamp{}
	}
	if p.folders == nil {
		p.folders = map[string]polledFolder{}
	}
	p.folders[f.path] = polledFolder{f.deeperOf(p.folders[f.path].folder), stamp}
}

func (w *watcher) polledWith(f folder) *polledFolders {
	if w.layout.onlyTemporary(f.path) {
		return &w.polledTemporary
	}
	return &w.polled
}

// poll gives up each folder that has changed to look, which may add it again.
func (p *polledFolders) poll(rest time.Duration, look func(folder) error) error {
	began := time.Now()
	if len(p.folders) == 0 || began.Before(p.next) {
		return nil
	}
	var changed []polledFolder
	for path, was := range p.folders {
		if now, _ := pathguard.Stat(path); now != was.stamp {
			changed = append(changed, was)
		}
	}
	p.next = began.Add(rest * time.Since(began))
	for _, was := range changed {
		// The look at a folder above it may have dealt with it.
		if p.folders[was.path] != was {
			continue
		}
		delete(p.folders, was.path)
		if err := look(was.folder); err != nil {
			return err
		}
	}
	return nil
}
