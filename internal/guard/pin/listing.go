package pin

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mantlet-mcp/mantlet/internal/attach"
	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/config/snapshot"
	"github.com/mantlet-mcp/mantlet/internal/contain"
	"github.com/mantlet-mcp/mantlet/internal/sleep"
)

const (
	// First sight lasts until a server has announced no change for burstQuiet,
	// for burstLimit at most, and never past the first call.
	burstQuiet = time.Second
	burstLimit = 5 * time.Second
	// trustEvery is how soon an idle client hears that a person has trusted something.
	trustEvery = 500 * time.Millisecond
)

// listingState is what the guard keeps from one of a listing's lists to the next.
type listingState struct {
	mu        sync.Mutex // held while the store is consulted, and guards what follows
	firstSeen time.Time  // zero unless this listing had the first sight
	watching  bool
}

// A comparison is how a list compares with the store, under one config's lists. It outlasts
// a view, since each principal who brings secrets makes a new one.
type comparison struct {
	under *snapshot.Snapshot
	holds Holds // nil if there are none
}

func lastComparison(list *catalog.List) *atomic.Pointer[comparison] {
	return attach.Get[atomic.Pointer[comparison]](&list.State)
}

func knownHolds(v *catalog.View, list *catalog.List) (holds Holds, known bool) {
	if last := lastComparison(list).Load(); last != nil && last.under == v.Snapshot {
		return last.holds, true
	}
	return nil, false
}

// An occasion is why the store is consulted.
type occasion int

const (
	onUse   occasion = iota // a fetch, a list or a call
	onBurst                 // a fetch that is still part of first sight
	onWatch                 // only to see what a person has trusted
)

// consult compares list with the store, and pins what is first sight. It is for use inside a question to the World.
func (g *Guard) consult(ctx context.Context, v *catalog.View, s *catalog.Server, list *catalog.List, why occasion) (Holds, error) {
	l := list.Listing
	kept := attach.Get[listingState](&l.State)
	kept.mu.Lock()
	defer kept.mu.Unlock()
	all := offer{burst: why == onBurst && !kept.firstSeen.IsZero(), unseen: !l.Shown(), passive: why == onWatch}
	for _, it := range list.Items {
		one := offeredItem(v, it)
		// A pins file has only what is listed, so the store pins a tool that only Mantlet calls.
		ownOnly := l.Kind == catalog.Tools && s.RunsOwnScript(it.Name) && !s.Admits(l.Kind, it.Name)
		if v.Pins != nil && !ownOnly {
			one.reviewed = reviewOf(v, s, list).textOnly[it.Name]
			if one.reviewed == nil {
				continue
			}
		}
		one.listed, one.named = ownOnly || s.Admits(l.Kind, it.Name), ownOnly || s.ListsByName(l.Kind, it.Name)
		all.items = append(all.items, one)
	}
	holds, first, err := g.compareWithStore(ctx, s, g.pinSet(s, l.Connection.Principal, l.Kind.Noun), all)
	if err != nil {
		return nil, err
	}

	if first {
		kept.firstSeen = time.Now()
	}
	if first || all.burst {
		l.ExtendBurst(min(burstQuiet, burstLimit-time.Since(kept.firstSeen)))
	}
	same := func(a, b Hold) bool { return a.State == b.State && slices.Equal(a.Pinned, b.Pinned) }
	if was := lastComparison(list).Swap(&comparison{v.Snapshot, holds}); was != nil && was.under == v.Snapshot && !maps.EqualFunc(was.holds, holds, same) {
		l.Announce()
	}
	if holds.awaitTrust() && !kept.watching && g.env.Serving() {
		kept.watching = true
		go g.watchForTrust(l)
	}
	return holds, nil
}

// storedOwner returns the listing's server if the store has all of its pins.
func storedOwner(l *catalog.Listing) (*catalog.View, *catalog.Server) {
	v, s := l.Connection.Owner()
	if s == nil || v.Pins != nil || !s.Pins(l.Kind) || !s.Offers(l.Kind) {
		return v, nil
	}
	return v, s
}

// Fetched stores the pins of a list before anyone sees it. After a failure the next list or call tries again, and reports it.
func (g *Guard) Fetched(ctx context.Context, list *catalog.List, burst bool) {
	v, s := storedOwner(list.Listing)
	if s == nil {
		return
	}
	why := onUse
	if burst {
		why = onBurst
	}
	_ = g.env.Change(ctx, "fetched", func() error {
		_, _ = g.consult(ctx, v, s, list, why)
		return nil
	})
}

// AwaitFirstSight returns when all that a starting server adds to a list has been pinned with it.
func AwaitFirstSight(ctx context.Context, l *catalog.Listing) { l.AwaitBurst(ctx, burstLimit) }

// watchForTrust looks at the store for as long as something is held. A client
// cannot call what it does not see, so no call would bring the news.
func (g *Guard) watchForTrust(l *catalog.Listing) {
	ctx := g.env.Context()
	for watching := true; watching && sleep.For(ctx, trustEvery); watching = keepWatching(l) {
		g.lookForTrust(ctx, l)
	}
}

// lookForTrust leaves a failure to be reported by the next use of what is held.
func (g *Guard) lookForTrust(ctx context.Context, l *catalog.Listing) {
	defer contain.Panic(&l.Connection.Log, nil)
	if v, s := storedOwner(l); s != nil && l.Last().Fetched() {
		_, _ = g.consult(ctx, v, s, l.Last(), onWatch)
	}
}

func keepWatching(l *catalog.Listing) bool {
	kept := attach.Get[listingState](&l.State)
	kept.mu.Lock()
	defer kept.mu.Unlock()
	_, s := storedOwner(l)
	// In this order: a fetch that ends in between has left its list.
	fetching := l.Fetching() != nil
	last := lastComparison(l.Last()).Load()
	kept.watching = s != nil && (fetching || last == nil || last.holds.awaitTrust())
	return kept.watching
}
