package sandbox

import (
	"sync/atomic"

	"github.com/mantlet-mcp/mantlet/internal/pathguard"
)

// All sandboxes of one Mantlet together take less than this part of the user's inotify watches.
const watchShare = 32

var watchesTaken atomic.Int64

// mayWatchMore lets a sandbox have a quarter of what the others have left, so that a later one gets some too.
func mayWatchMore(has int) bool {
	return 3*has < pathguard.UserWatches()/watchShare-int(watchesTaken.Load())
}

// polledFolders are those whose changes show only in their time stamps. The zero value has none.
type polledFolders struct {
	folders map[string]polledFolder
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

// poll gives up each folder that has changed to look, which may add it again.
func (p *polledFolders) poll(look func(folder) error) error {
	var changed []polledFolder
	for path, was := range p.folders {
		if now, _ := pathguard.Stat(path); now != was.stamp {
			changed = append(changed, was)
		}
	}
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
