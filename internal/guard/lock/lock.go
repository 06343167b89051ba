// Package lock keeps two calls with the same key from running at once, in any Mantlet that shares the store.
package lock

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/rs/zerolog"

	"github.com/mantlet-mcp/mantlet/internal/attach"
	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/guard/lock/lease"
	"github.com/mantlet-mcp/mantlet/internal/upstream"
	"github.com/mantlet-mcp/mantlet/internal/wire"
	"github.com/mantlet-mcp/mantlet/internal/world"
)

const rule = "lock"

// Guard has the locks that this process holds or waits for.
type Guard struct{ locker lease.Locker }

// New returns a Guard that logs to log.
func New(log zerolog.Logger) *Guard { return &Guard{locker: lease.Locker{Log: log}} }

// Name implements [guard.Guard].
func (*Guard) Name() string { return "lock" }

// held are a call's locks.
type held struct {
	keys    []string
	lease   *lease.Lease // nil in a replay
	running bool         // the server has the call, and has not answered it
}

func (h *held) covers(keys []string) bool {
	return slices.Equal(h.keys, keys) && (h.lease == nil || h.lease.Sound())
}

// parkedLocks are those of a call that still runs on a legacy server while that asks the client something.
// Whoever swaps them out has them: the call's next round, or the end of its wait for one.
type parkedLocks struct{ atomic.Pointer[held] }

// outcome is what the World says to a call that wants its keys.
type outcome struct {
	Held bool `json:"held"`
	// Closed is for how many more seconds a key is, if that is why not.
	Closed int `json:"closed,omitempty"`
}

// Wait implements [guard.Waiter]. It returns when no other call has any of this one's keys.
func (g *Guard) Wait(ctx context.Context, c *guard.Call) error {
	settings := c.Settings().Lock
	if settings == nil || c.Target.Kind != catalog.Tools || c.Origin != guard.FromAgent {
		return nil
	}
	keys, err := keysOf(settings, c.Input.Args)
	if err != nil {
		return guard.Deny(rule, err.Error(), "Correct the arguments and call again").
			WithUserRemedy("If they are right, the user can change `lock` for this tool in Mantlet's config")
	}
	h := guard.State[held](c)
	if h.covers(keys) {
		return nil
	}
	got, err := world.Ask(ctx, c.World, world.Question{Kind: "lock", Key: wire.DigestOf(keys)}, func() (outcome, error) {
		return g.take(ctx, c, h, keys, settings.Cooldown)
	})
	switch {
	case err != nil:
		return guard.StoreFailed(err)
	case !got.Held:
		return lockedOut(ctx, c, settings, got)
	}
	h.keys = keys
	// The action gets all of its time: one that is cut short would close the key for everyone.
	c.Timeout.Restart()
	return guard.ErrWaited
}

func (g *Guard) take(ctx context.Context, c *guard.Call, h *held, keys []string, cooldown time.Duration) (outcome, error) {
	if parked := c.Parked(); parked != nil {
		if earlier := attach.Get[parkedLocks](&parked.State).Swap(nil); earlier != nil {
			g.release(h)
			*h = *earlier
			// This round has come in time, whatever it may still wait for.
			parked.Limit(0)
		}
	}
	if h.lease != nil && h.covers(keys) {
		return outcome{Held: true}, nil
	}
	g.release(h)
	ctx, cancel := c.Timeout.Context(ctx, c.Target.Server)
	defer cancel()
	taken, err := g.locker.Take(ctx, c.Store, keys, cooldown)
	if closed, ok := errors.AsType[*lease.ClosedError](err); ok {
		return outcome{Closed: int(closed.For/time.Second) + 1}, nil
	}
	if err != nil && errors.Is(err, context.Cause(ctx)) {
		return outcome{}, nil
	}
	h.lease = taken
	return outcome{Held: err == nil}, err
}

func lockedOut(ctx context.Context, c *guard.Call, settings *config.Lock, got outcome) *guard.Refusal {
	key := strings.Join(settings.Args, " or ")
	reason := fmt.Sprintf("another call with the same %s has held its lock for all of this one's `timeout` of %v", key, c.Target.Server.Timeout)
	if got.Closed > 0 {
		reason = fmt.Sprintf("an earlier call with the same %s got no answer and may still be running, so its lock stays closed for another %ds", key, got.Closed)
	} else if ctx.Err() != nil {
		reason = "it was cancelled while it waited for its lock"
	}
	return guard.Deny(rule, reason, "This call did not run, so try again later; the user can see the other call with `mantlet audit`")
}

// Confirm implements [guard.Confirmer]. It releases the keys as soon as the server has answered.
func (g *Guard) Confirm(_ context.Context, c *guard.Call, reply *wire.Reply, failure error) error {
	h := guard.FindState[held](c)
	switch {
	case h == nil:
		return nil
	case h.lease == nil:
	case reply.Parked != nil:
		g.park(*h, reply.Parked, c.Target.Server.Timeout)
		*h = held{}
	case failure == nil:
		// That is also how a round is turned away that is not the parked call's, which is then cancelled.
		h.running = h.running && reply.Code() == mcp.INVALID_PARAMS
	case !upstream.NotRun(failure):
		h.running = true
	}
	g.release(h)
	return nil
}

// park keeps h for the call's next round. Others wait for these keys, so that round must come within patience.
func (g *Guard) park(h held, parked *wire.Parked, patience time.Duration) {
	h.running = true
	kept := attach.Get[parkedLocks](&parked.State)
	kept.Store(&h)
	parked.Limit(patience)
	context.AfterFunc(parked.Ended, func() { g.release(kept.Swap(nil)) })
}

// Pause implements [guard.Pauser]: nobody else should wait for this person.
func (g *Guard) Pause(c *guard.Call) { g.release(guard.FindState[held](c)) }

// Finish implements [guard.Finisher].
func (g *Guard) Finish(_ context.Context, c *guard.Call, _ *wire.Reply) { g.Pause(c) }

// release gives up h's keys. Those of a call that may still be running stay closed for their cooldown.
func (g *Guard) release(h *held) {
	if h == nil {
		return
	}
	var err error
	switch {
	case h.lease == nil:
	case h.running:
		err = h.lease.Abandon()
	default:
		err = h.lease.Release()
	}
	*h = held{}
	if err != nil {
		g.locker.Log.Warn().Str("reason", err.Error()).Msg("a lock is left to expire")
	}
}
