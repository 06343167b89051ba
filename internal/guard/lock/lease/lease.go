// Package lease holds keys against every process that shares a state store.
//
// A holder keeps saying that it is alive. If it stops, or gives up on an action
// that may still be running, its keys stay closed for a cooldown.
package lease

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/mantlet-mcp/mantlet/internal/contain"
	"github.com/mantlet-mcp/mantlet/internal/sleep"
	"github.com/mantlet-mcp/mantlet/internal/state"
)

const (
	// grace is how long a process may be silent before it is taken for dead.
	grace = 3 * time.Second
	beat  = grace / 3

	firstPoll, slowestPoll = time.Millisecond, 500 * time.Millisecond
)

// A ClosedError says that a key will not open before the context's deadline.
type ClosedError struct{ For time.Duration }

func (e *ClosedError) Error() string { return fmt.Sprintf("the key is closed for another %v", e.For) }

// A Locker gives out one process's leases. The zero Locker is ready for use.
type Locker struct {
	Log zerolog.Logger

	mu     sync.Mutex
	gates  map[string]*gate
	leases map[*Lease]bool
	// beating is nil while there is no lease. All are renewed in one write, since a write
	// for each would, with enough of them, leave the store no time for anything else.
	beating *time.Timer
}

// A gate queues this process's calls for a key, so that only the first of them polls the store.
type gate struct {
	inside chan struct{}
	users  int // guarded by Locker.mu
}

// A Lease is a hold on some keys. It is safe for concurrent use.
type Lease struct {
	locker   *Locker
	store    state.Locks
	cooldown time.Duration

	mu      sync.Mutex
	claims  []state.Claim // nil once it has ended
	renewed time.Time     // by the wall clock, which is the store's and runs while the machine sleeps
	lost    bool
}

// Take waits until it holds all of keys. Those who wait are served in turn. Every call has the same store.
func (k *Locker) Take(ctx context.Context, store state.Locks, keys []string, cooldown time.Duration) (*Lease, error) {
	l := &Lease{locker: k, store: store, cooldown: cooldown}
	k.add(l)
	holder := rand.Text()
	// In one order for all, or two calls could each hold what the other waits for.
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		if err := l.take(ctx, state.Claim{Key: key, Holder: holder}); err != nil {
			_ = l.Release() // what is left expires, and err is the cause
			return nil, err
		}
	}
	return l, nil
}

func (l *Lease) take(ctx context.Context, c state.Claim) error {
	if err := l.locker.enter(ctx, c.Key); err != nil {
		return err
	}
	since, err := l.queue(ctx, c)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.claims = append(l.claims, c)
	if len(l.claims) == 1 {
		l.renewed = since
	}
	return err
}

// queue returns a time at or before which the key became l's.
func (l *Lease) queue(ctx context.Context, c state.Claim) (_ time.Time, err error) {
	defer contain.Panic(&l.locker.Log, contain.As(&err))
	for began := time.Now(); ; {
		now := time.Now()
		turn, err := l.store.Claim(context.WithoutCancel(ctx), c, grace, grace+l.cooldown)
		if err != nil || turn.Held {
			return now.Round(0), err
		}
		if deadline, ok := ctx.Deadline(); ok && turn.Closed > 0 && now.Add(turn.Closed).After(deadline) {
			return now, &ClosedError{turn.Closed}
		}
		// Polling adds a tenth to the wait at most, and costs little once that is long.
		pause := max(firstPoll, now.Sub(began)/10, turn.Closed)
		if !sleep.For(ctx, min(pause, slowestPoll)) {
			return now, context.Cause(ctx)
		}
	}
}

// Sound reports whether the keys are l's for at least the cooldown to come. They may
// not be after this process was suspended, or while the store cannot be written.
func (l *Lease) Sound() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return !l.lost && time.Since(l.renewed) < grace
}

// Release opens the keys.
func (l *Lease) Release() error {
	return l.end(func(c state.Claim) error { return l.store.Release(context.Background(), c) })
}

// Abandon leaves the keys closed for the cooldown.
func (l *Lease) Abandon() error {
	return l.end(func(c state.Claim) error { return l.store.Abandon(context.Background(), c, l.cooldown) })
}

// end does nothing the second time.
func (l *Lease) end(each func(state.Claim) error) (err error) {
	l.locker.remove(l)
	l.mu.Lock()
	claims := l.claims
	l.claims, l.lost = nil, true
	l.mu.Unlock()
	for _, c := range claims {
		err = errors.Join(err, each(c))
		l.locker.leave(c.Key, true)
	}
	return err
}

func (k *Locker) enter(ctx context.Context, key string) error {
	k.mu.Lock()
	g := k.gates[key]
	if g == nil {
		if k.gates == nil {
			k.gates = map[string]*gate{}
		}
		g = &gate{inside: make(chan struct{}, 1)}
		k.gates[key] = g
	}
	g.users++
	k.mu.Unlock()
	select {
	case g.inside <- struct{}{}:
		return nil
	case <-ctx.Done():
		k.leave(key, false)
		return context.Cause(ctx)
	}
}

func (k *Locker) leave(key string, wasInside bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	g := k.gates[key]
	if wasInside {
		<-g.inside
	}
	g.users--
	if g.users == 0 {
		delete(k.gates, key)
	}
}
