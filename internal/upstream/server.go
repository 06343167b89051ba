package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/mantlet-mcp/mantlet/internal/wire"
)

const (
	// startTimeout leaves npx and uvx time to download a server.
	startTimeout = 2 * time.Minute
	firstBackoff = 100 * time.Millisecond
	maxBackoff   = 30 * time.Second
	// steadyAfter is how long a connection must last for back-off to start afresh.
	steadyAfter = 10 * time.Second
	// restartPatience is how far off a restart may be for a call to wait for it.
	restartPatience = 2 * time.Second
)

// ErrNotSent marks a request that the server certainly did not act on.
var ErrNotSent = errors.New("the connection was lost before the request was sent")

// NotRun reports whether the server certainly did not act on a request that has failed with err.
func NotRun(err error) bool { return errors.Is(err, ErrNotSent) || needsLogin(err) }

// MaxSends bounds how often one request is sent.
const MaxSends = 4

// MayResend reports whether a request that has failed with err, after so many sends, may be sent again.
func MayResend(err error, sends int) bool { return errors.Is(err, ErrNotSent) && sends < MaxSends }

// ErrStopped is why the calls of a Server end when it is closed.
var ErrStopped = errors.New("it was stopped, because Mantlet is closing or the server's settings changed")

// Conn is a Server, or the recording of one.
type Conn interface {
	wire.Handler
	Ready(ctx context.Context, caller wire.Caller) (waited bool, err error)
	Parked(requestState string) *wire.Parked
	Close()
}

// Server is one configured server: a connection that is made again whenever it ends.
type Server struct {
	launch Launch
	owner  Owner
	stop   context.CancelCauseFunc
	done   chan struct{}
	state  atomic.Pointer[state] // stored only by supervise
}

// state is one moment in a Server's life. With neither conn nor err, it is starting.
type state struct {
	conn     *conn
	err      error
	retry    time.Time // with err: when it starts again; zero for never
	login    string    // with err: the id of the login that failed
	failures int       // starts that have failed so far
	last     error     // while it starts again: why it was down
	next     chan struct{}
}

// Start returns at once; the server starts in the background.
func Start(launch Launch, owner Owner) *Server {
	ctx, stop := context.WithCancelCause(context.Background())
	s := &Server{launch: launch, owner: owner, stop: stop, done: make(chan struct{})}
	s.state.Store(&state{next: make(chan struct{})})
	go s.supervise(ctx)
	return s
}

func (s *Server) become(now state) {
	now.next = make(chan struct{})
	close(s.state.Swap(&now).next)
}

func (s *Server) supervise(ctx context.Context) {
	defer close(s.done)
	defer s.become(state{err: ErrStopped})
	if s.owner.Login != nil {
		defer s.owner.Login.Close()
	}
	var (
		failures int
		lastErr  error
	)
	for delay, first := firstBackoff, true; ; delay, first = min(2*delay, maxBackoff), false {
		login := s.owner.loginID()
		c, err := connect(ctx, s.launch, s.owner)
		if err != nil {
			failures++
		} else {
			s.owner.Log.Debug().Str("protocol", c.version()).Msg("connected")
			// First, or a call that waits in Ready would be judged by the last run's lists.
			if !first {
				s.owner.Reconnected()
			}
			s.become(state{conn: c, failures: failures})
			since := time.Now()
			err = c.wait()
			if time.Since(since) > steadyAfter || errors.Is(err, errLoginChanged) {
				delay = firstBackoff
			}
		}
		if ctx.Err() != nil {
			return
		}
		pause := max(delay, RetryAfter(err))
		if needsLogin(err) {
			pause = maxBackoff
		}
		if !needsLogin(err) || !needsLogin(lastErr) {
			s.owner.Log.Warn().Str("reason", s.owner.Mask(err.Error())).Stringer("retry_in", pause).Msg("server is down")
		}
		lastErr = err
		s.become(state{err: err, retry: time.Now().Add(pause), login: login, failures: failures})
		if !s.owner.awaitLogin(ctx, login, pause) {
			return
		}
		s.become(state{failures: failures, last: err})
	}
}

// Ready returns once a request from caller can be sent without delay, and says
// whether it had to wait. It waits out one start, not a run of failing ones.
func (s *Server) Ready(ctx context.Context, caller wire.Caller) (waited bool, err error) {
	if err := s.owner.Login.Look(ctx); err != nil {
		return false, err
	}
	for now, failures := s.state.Load(), -1; ; now, waited = s.state.Load(), true {
		if failures < 0 {
			failures = now.failures
		}
		switch {
		case now.conn != nil && s.owner.loginChanged(now.conn.login):
			now.conn.end(errLoginChanged)
		case now.conn != nil && now.conn.ctx.Err() == nil:
			waited = now.conn.freshenLogin(ctx) || waited
			waited = now.conn.awaitRoots(ctx, caller) || waited
			return now.conn.lowerLogLevel(ctx, caller.LogLevel) || waited, nil
		case now.err != nil && !now.retry.IsZero() && s.owner.loginChanged(now.login):
			// The next start is at hand.
		case now.err != nil && (now.retry.IsZero() || now.failures > failures || time.Until(now.retry) > restartPatience):
			return waited, now.err
		}
		select {
		case <-now.next:
		case <-ctx.Done():
			return true, fmt.Errorf("it is still starting: %w", context.Cause(ctx))
		}
	}
}

// Handle sends req on the present connection. It never waits for one: what was
// decided before a wait is stale after it, so the caller calls Ready first.
func (s *Server) Handle(ctx context.Context, req *wire.Request) (wire.Reply, error) {
	c := s.state.Load().conn
	if c == nil {
		return wire.Reply{}, ErrNotSent
	}
	return c.handle(ctx, req)
}

// Health says whether the server works, and if it is down, whether for want of a login. At its first start it is neither up nor down.
func (s *Server) Health() (up, down, loggedOut bool) {
	now := s.state.Load()
	if now.conn != nil {
		down = now.conn.unreachable.Load()
		return !down, down, false
	}
	err := cmp.Or(now.err, now.last)
	return false, err != nil, needsLogin(err)
}

// Deaf reports whether the server cannot announce a changed list just now, whatever it declares.
func (s *Server) Deaf() bool {
	c := s.state.Load().conn
	return c != nil && c.deaf.Load()
}

// Parked returns the parked call that requestState stands for, or nil.
func (s *Server) Parked(requestState string) *wire.Parked {
	if c := s.state.Load().conn; c != nil {
		return c.findParked(requestState)
	}
	return nil
}

// Close fails the open calls and returns when the server's processes are gone.
func (s *Server) Close() {
	s.stop(ErrStopped)
	<-s.done
}
