package catalog

import (
	"context"
	"errors"
	"time"

	"github.com/mantlet-mcp/mantlet/internal/sleep"
	"github.com/mantlet-mcp/mantlet/internal/upstream"
)

const (
	// quickTries is how often a fetch reads its list before it fails.
	quickTries = 3
	// maxPause bounds the back-off while a client waits, and maxPatience that wait: both clients give up after 30 seconds.
	maxPause    = time.Second
	maxPatience = 20 * time.Second
)

// A downError says that a list could not even be asked for. Its server is started again, and then listed.
type downError struct{ error }

func (e downError) Unwrap() error { return e.error }

func isDown(err error) bool {
	_, ok := errors.AsType[downError](err)
	return ok
}

// readPatiently reads the list again after a failure that may pass. A client's first list of tools
// is worth all of limits.startup, since Codex does not ask for another within a turn.
func (l *Listing) readPatiently(ctx context.Context, f *Fetch) (*List, error) {
	c := l.Connection.pool.catalog
	if time.Now().Before(l.heldUntil) {
		return nil, l.heldBy
	}
	deadline := f.since.Add(min(c.Current().Config.Limits.Startup, maxPatience))
	first := l.Kind == Tools && c.Serving() && !l.Last().Fetched()
	for tries := 1; ; tries++ {
		list, err := l.read(ctx)
		if err == nil || c.Replaying {
			return list, err
		}
		l.heldUntil, l.heldBy = time.Now().Add(upstream.RetryAfter(err)), err
		pause := max(min(upstream.Backoff(tries, nil), maxPause), upstream.RetryAfter(err))
		lasting := upstream.Refused(err) || isDown(err) && !upstream.Busy(err)
		if lasting || f.retry || !first && tries == quickTries || time.Until(deadline) < pause {
			return nil, err
		}
		if !sleep.For(ctx, pause) {
			return nil, err
		}
	}
}

// planRetry has a list that failed fetched again with no client asking, since none asks for what it has not heard of. l.mu is held.
func (l *Listing) planRetry(err error) {
	c := l.Connection.pool.catalog
	if l.nextTry != nil {
		l.nextTry.Stop()
	}
	if err == nil {
		l.failures = 0
		return
	}
	if isDown(err) && !upstream.Busy(err) || !c.Serving() {
		return
	}
	l.announce = true
	l.failures++
	l.nextTry = time.AfterFunc(upstream.Backoff(quickTries+l.failures, err), func() {
		if _, s := l.Connection.Owner(); s != nil && c.ctx.Err() == nil {
			l.Refresh()
		}
	})
}
