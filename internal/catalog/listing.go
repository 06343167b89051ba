package catalog

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/mantlet-mcp/mantlet/internal/attach"
	"github.com/mantlet-mcp/mantlet/internal/contain"
	"github.com/mantlet-mcp/mantlet/internal/sleep"
	"github.com/mantlet-mcp/mantlet/internal/wire"
)

// fixedListLife is how long a local server is taken at its word that its list does not change.
const fixedListLife = time.Second

// A Listing keeps one of a connection's lists, and fetches it again once it is stale.
type Listing struct {
	Connection *Connection
	Kind       *Kind
	// State is for what guards keep from one list to the next.
	State attach.Set

	mu       sync.Mutex
	list     *List     // the last one fetched; empty before the first
	stale    bool      // there is reason to fetch that no fetch has begun since
	fetch    *Fetch    // the one under way
	failure  error     // of the last one
	announce bool      // clients hold the old list: tell them if the next is another
	shown    bool      // a list has been in a client's
	asked    time.Time // when the last fetch that succeeded began
	nextTry  *time.Timer

	// These belong to the fetch under way.
	failures  int       // fetches that have failed in a row
	heldUntil time.Time // the end of the server's Retry-After
	heldBy    error     // the answer that had it

	// Some servers add to their lists just after they have started. That is their burst.
	burst      bool      // what made it stale came during the burst
	burstUntil time.Time // zero until ExtendBurst is called
}

// Last returns the last list that was fetched, or an empty one.
func (l *Listing) Last() *List {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.list
}

// Show is [Listing.Last] for a client's list. If a fresher one is on its way, the client will hear of it.
func (l *Listing) Show() *List {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.shown, l.announce = true, l.announce || l.fetch != nil
	return l.list
}

// Shown reports whether a client has been given a list.
func (l *Listing) Shown() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.shown
}

// Fetching returns the fetch under way, or nil.
func (l *Listing) Fetching() *Fetch {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.fetch
}

// Refresh starts a fetch if one is due. It returns the one to wait for, or nil if the last list is fresh.
func (l *Listing) Refresh() *Fetch {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.begin()
	return l.fetch
}

// RefreshForClient is [Listing.Refresh] for a client's list, which asks again where the server would not tell.
func (l *Listing) RefreshForClient() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stale = l.stale || l.shown && !l.announces() && l.fetch == nil
	l.begin()
}

// refreshSince is [Listing.Refresh] for a call that began at a time. Where a change would not be
// heard of, only a list that was asked for since then is fresh. Calls that come together share one.
func (l *Listing) refreshSince(began time.Time) *Fetch {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.begin()
	// A process that says that its list never changes is noticed when it restarts, unlike a remote server that is deployed anew.
	if !l.list.announced && !l.Connection.pool.remote {
		began = began.Add(-fixedListLife)
	}
	sure := l.announces() || !l.asked.Before(began)
	switch {
	case sure && l.fetch != nil && l.fetch.routine && !l.stale:
		return nil
	case !sure && l.fetch == nil:
		l.fetch = &Fetch{since: time.Now(), routine: true, done: make(chan struct{})}
		l.announce = l.announce || l.shown
		go l.run(l.fetch)
	}
	return l.fetch
}

// refreshAndAnnounce tells the clients if the next list is another.
func (l *Listing) refreshAndAnnounce() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.announce = true
	l.begin()
}

// refetch begins a fetch that is waited for as the first one is.
func (l *Listing) refetch() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stale, l.failure = true, nil
	l.begin()
}

// Announce tells the principal's clients that what they were shown has changed.
func (l *Listing) Announce() {
	l.Connection.pool.catalog.Listeners.tell(l.Connection.Principal, "", wire.Message{Method: l.Kind.Changed})
}

// announces reports whether a change would be heard of. l.mu is held.
func (l *Listing) announces() bool {
	server := l.Connection.live.Load()
	return l.list.announced && (server == nil || !server.Deaf())
}

func (l *Listing) expire() {
	l.mu.Lock()
	defer l.mu.Unlock()
	// Before the first list is in, nobody knows whether there will be a burst to follow.
	l.stale, l.burst = true, !l.Connection.used.Load() && (!l.list.Fetched() || time.Now().Before(l.burstUntil))
	l.followBurst()
}

// ExtendBurst has the changes that the server announces from now on for a time fetched
// at once, and marked as part of its burst. The connection's first call ends that.
func (l *Listing) ExtendBurst(d time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.burstUntil = time.Now().Add(d)
}

// followBurst fetches at once, as a client may not list again until the burst is long over. l.mu is held.
func (l *Listing) followBurst() {
	if l.burst && !l.burstUntil.IsZero() {
		l.begin()
	}
}

// AwaitBurst returns when the burst is over, giving each fetch in it patience. A command
// that ended sooner would leave the rest of the burst to look new at the next start.
func (l *Listing) AwaitBurst(ctx context.Context, patience time.Duration) {
	for ctx.Err() == nil {
		l.mu.Lock()
		f, left, announced := l.fetch, time.Until(l.burstUntil), l.list.announced
		l.mu.Unlock()
		if !announced || left <= 0 {
			return
		}
		sleep.For(ctx, left)
		if f != nil {
			f.await(ctx, f.since.Add(patience))
		}
	}
}

// begin starts a fetch if one is due. l.mu is held.
func (l *Listing) begin() {
	if l.stale && l.fetch == nil {
		l.fetch = &Fetch{since: time.Now(), retry: l.failure != nil, burst: l.burst, done: make(chan struct{})}
		l.stale, l.burst = false, false
		go l.run(l.fetch)
	}
}

func (l *Listing) run(f *Fetch) {
	c := l.Connection.pool.catalog
	ctx, cancel := context.WithTimeoutCause(c.ctx, fetchTimeout, fmt.Errorf("it did not answer %s within %v", l.Kind.ListMethod, fetchTimeout))
	defer cancel()
	fresh, err := l.fetchList(ctx, f)
	if err != nil && !f.retry && c.ctx.Err() == nil {
		l.Connection.Log.Warn().Str("reason", c.Mask(err.Error())).Msgf("its %ss could not be listed", l.Kind.Noun)
	}

	l.mu.Lock()
	// After a reconnection that this fetch began before, one more is owed.
	owed := l.announce && l.stale
	changed := err == nil && l.announce && !slices.EqualFunc(fresh.Items, l.list.Items, (*Item).same)
	if err == nil {
		l.list, l.announce, l.asked = fresh, owed, f.since
	}
	f.err, l.fetch, l.failure, l.stale = err, nil, err, l.stale || err != nil
	l.planRetry(err)
	l.followBurst()
	l.mu.Unlock()
	close(f.done)
	if changed {
		l.Announce()
	}
	if owed && f.retry {
		l.Refresh()
	}
}

func (l *Listing) fetchList(ctx context.Context, f *Fetch) (fresh *List, err error) {
	defer contain.Panic(&l.Connection.Log, contain.As(&err))
	fresh, err = l.readPatiently(ctx, f)
	if err != nil {
		return nil, err
	}
	// The same list needs nothing from the store.
	last := l.Last()
	if f.routine && slices.EqualFunc(fresh.raw, last.raw, slices.Equal) {
		return last, nil
	}
	fresh.parseItems(ctx, last)
	l.Connection.pool.catalog.Hooks.Fetched(ctx, fresh, f.burst && !l.Connection.used.Load())
	return fresh, nil
}
