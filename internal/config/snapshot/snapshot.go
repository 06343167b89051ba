// Package snapshot gives each call one immutable view of the config and the
// policy, as they are on disk when the call starts.
//
// It compares the files' identities on every call, since a watcher would hear
// of a save only some time after a call could have started. It cannot tell a
// writer that pauses for longer than the quiet period from one that has
// finished.
package snapshot

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/config/bundle"
	"github.com/mantlet-mcp/mantlet/internal/config/pinfile"
	"github.com/mantlet-mcp/mantlet/internal/pathguard"
	"github.com/mantlet-mcp/mantlet/internal/sleep"
	"github.com/mantlet-mcp/mantlet/policy"
)

const (
	// quietPeriod is how long files must rest before they count as saved: half a
	// file can be valid, and looser than the whole.
	quietPeriod = 50 * time.Millisecond
	// maxQuietWait is how long a call waits for files to come to rest.
	maxQuietWait = 2 * time.Second
)

// A Snapshot is a config with its compiled policy. Nothing in it may be changed.
type Snapshot struct {
	// Revision is a hash of the config, the policy files, the bundles and the
	// built-in rules. It does not depend on where they are kept.
	Revision string
	// BundleRevisions has what each bundle's manifest calls it, in the config's order.
	BundleRevisions []string
	Config          *config.Config
	// Policy returns the engine, and waits for it if it is still being compiled.
	Policy func() *policy.Engine
	// Files are the user's policy files and those of the bundles, tests included.
	Files []policy.File
	Pins  *pinfile.File // nil unless the config names a pins file
}

// A Source takes snapshots. It is safe for concurrent use.
type Source struct {
	// PathsOnly, if set before the first Take, has policy.CompilePaths build the engine.
	PathsOnly bool
	// Overrides and Cache are also set before the first Take.
	Overrides config.Overrides
	Cache     bundle.Cache
	// Candidates, if set before the first Take, are folders or archives that are read, with no signature, in the place of the bundles.
	Candidates []string

	path  string
	fixed *config.Config // takes the place of the file
	// lookedAt is how long after opened there was still no managed file.
	opened   time.Time
	lookedAt atomic.Int64
	// stat is replaced in tests, to stand in for other file systems' clocks.
	stat    func(string) (pathguard.Stamp, error)
	current atomic.Pointer[state]

	// loading is a lock that a context can give up on. It is held while files are read and
	// compiled, and guards what follows.
	loading chan struct{}
	// last is the latest load, even of files that were still being written.
	last *loadResult
	// lastGood is the latest snapshot that loaded, whose engine may serve again.
	lastGood *Snapshot
}

// A state is the outcome of loading one content.
type state struct {
	digest   digest
	snapshot *Snapshot
	err      error
	// If trusted is set, unchanged stamps in watched prove that the content is unchanged.
	// It is not set while a further save could still get the same timestamps.
	watched []watch
	trusted bool
	bundles []loadedBundle
	// managed says that watched has the managed file.
	managed bool
}

// Open returns a source for the config file at path. It reads nothing yet.
func Open(path string) *Source {
	return &Source{path: path, opened: time.Now(), stat: pathguard.Stat, loading: make(chan struct{}, 1)}
}

// Fixed returns a source that takes c for the config file, and fails if c names other files.
func Fixed(c *config.Config) *Source {
	s := Open(c.Path)
	s.fixed = c
	return s
}

// Take returns the config and policy as last saved. While their content is
// unchanged it returns the same pointer, or the same error value.
// It fails while a bundle is past its max_age.
func (s *Source) Take(ctx context.Context) (*Snapshot, error) {
	for {
		now, err := s.take(ctx)
		if err == nil {
			err = checkFresh(ctx, now.bundles)
		}
		if err != nil {
			return nil, err
		}
		// checkFresh may have fetched a newer bundle than this snapshot has.
		if sameBundles(now.bundles) {
			return now.snapshot, now.err
		}
	}
}

func (s *Source) take(ctx context.Context) (*state, error) {
	if now := s.unchanged(); now != nil {
		return now, nil
	}
	for start := time.Now(); ; {
		select {
		case s.loading <- struct{}{}:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		now, wait, moved := s.refresh()
		if now != nil {
			return now, nil
		}
		if moved.After(start.Add(maxQuietWait)) {
			return nil, fmt.Errorf("%s or its policy keeps changing\nhint: stop whatever is writing to these files or folders", s.path)
		}
		if !sleep.For(ctx, wait) {
			return nil, ctx.Err()
		}
	}
}

func (s *Source) unchanged() *state {
	if now := s.current.Load(); now != nil && now.trusted && s.stampsMatch(now.watched) && sameBundles(now.bundles) && (now.managed || !s.managedFileAppeared()) {
		return now
	}
	return nil
}

func (s *Source) stampsMatch(watched []watch) bool {
	for _, w := range watched {
		if now, err := s.stat(w.path); err != nil || now != w.stamp {
			return false
		}
	}
	return true
}

// refresh reads the files and releases s.loading. It returns the new state, or
// else how long to wait and when the files were last seen to change.
func (s *Source) refresh() (_ *state, wait time.Duration, moved time.Time) {
	defer func() { <-s.loading }()
	if now := s.unchanged(); now != nil {
		return now, 0, moved
	}

	began := time.Now()
	r := s.read()
	r.since = time.Now()
	switch {
	case !s.stampsMatch(r.watched):
	case s.last == nil:
		// Start-up should not wait for files that were saved long ago. Later
		// only this process's clock counts: a file server's may lag.
		if changed := r.lastChange(); r.err == nil && changed.Before(r.since) {
			r.since = changed
		}
	case r.digest == s.last.digest && slices.Equal(r.watched, s.last.watched):
		r.since = s.last.since
	}
	s.last = r
	rested := began.Sub(r.since)

	next := &state{digest: r.digest, watched: r.watched, bundles: r.bundles, trusted: r.err == nil && rested >= quietPeriod+r.tick()}
	next.managed = r.config != nil && r.config.Managed != nil
	if old := s.current.Load(); old != nil && old.digest == r.digest {
		next.snapshot, next.err = old.snapshot, old.err
	} else if rested < quietPeriod {
		return nil, quietPeriod - time.Since(r.since), r.since
	} else {
		next.snapshot, next.err = s.build(r)
	}
	s.current.Store(next)
	return next, 0, moved
}

func (s *Source) build(r *loadResult) (*Snapshot, error) {
	if r.err != nil {
		return nil, r.err
	}
	snapshot := &Snapshot{Revision: r.digest.revision(), Config: r.config, Files: r.files, Pins: r.pins}
	for _, b := range r.bundles {
		snapshot.BundleRevisions = append(snapshot.BundleRevisions, b.content.Revision)
	}
	if s.lastGood != nil && slices.EqualFunc(s.lastGood.Files, r.files, sameFile) {
		snapshot.Policy = s.lastGood.Policy
	} else {
		var err error
		snapshot.Policy, err = s.compile(r.files)
		if err != nil {
			return nil, err
		}
	}
	s.lastGood = snapshot
	return snapshot, nil
}

func sameFile(a, b policy.File) bool {
	return a.Path == b.Path && a.Bundle == b.Bundle && a.DataPath == b.DataPath && bytes.Equal(a.Source, b.Source)
}
