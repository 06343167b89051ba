package login

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"net/url"
	"time"

	"github.com/mantlet-mcp/mantlet/internal/sleep"
	"github.com/mantlet-mcp/mantlet/internal/state"
)

// These are for the Session of a principal's own login. Whoever calls Begin and
// Finish has made sure that the browser is that principal's.

// ErrNotTheirs does not tell another's link from one that never was.
var ErrNotTheirs = errors.New("this link was made for someone else, has been used, or has expired\nhint: have your agent make the call again, and open the new link")

func (a *account) at(stage state.LoginStage) state.LoginKey {
	return state.LoginKey{Principal: a.key.Principal, Server: a.key.Server, Stage: stage}
}

func isLive(row state.Login) bool { return row.ID != "" && time.Since(row.Written) < browserWait }

// Offer returns the ticket for a link that leads to a login which answers c. Until
// that is used each call gets the same, so that a call which is repeated spoils no link.
func (s *Session) Offer(ctx context.Context, c Challenge) (ticket string, _ error) {
	a, key := s.account, s.account.at(state.LoginOffered)
	a.wake(browserWait)
	for {
		old, err := a.Store.Login(ctx, key)
		if err != nil {
			return "", err
		}
		ticket = old.ID
		if !isLive(old) {
			ticket = rand.Text()
		}
		if swapped, err := a.swap(ctx, key, old.ID, ticket, c); swapped || err != nil {
			return ticket, err
		}
	}
}

// pending reads into content what waits at a stage under id.
func (a *account) pending(ctx context.Context, stage state.LoginStage, id string, content any) error {
	row, err := a.Store.Login(ctx, a.at(stage))
	switch {
	case err != nil:
		return err
	case !isLive(row) || subtle.ConstantTimeCompare([]byte(row.ID), []byte(id)) != 1:
		return ErrNotTheirs
	}
	return a.open(row, content)
}

// spend succeeds for only one of all who try.
func (a *account) spend(ctx context.Context, stage state.LoginStage, id string) error {
	spent, err := a.Store.SwapLogin(ctx, id, state.Login{LoginKey: a.at(stage)})
	if err == nil && !spent {
		return ErrNotTheirs
	}
	return err
}

// Begin spends a ticket, and returns the address at which the principal authorizes. req.Redirect is Mantlet's own.
func (s *Session) Begin(ctx context.Context, ticket string, req Request) (address string, err error) {
	defer func() { err = s.presentable(err, req.ClientSecret) }()
	a := s.account
	a.wake(0)
	if err := errors.Join(a.pending(ctx, state.LoginOffered, ticket, &req.Challenge), s.Look(ctx)); err != nil {
		return "", err
	}
	before, _ := s.read(ctx)
	f, err := s.begin(ctx, req, before, req.Redirect, rand.Text())
	if err != nil {
		return "", err
	}
	address, err = f.address(ctx)
	if err != nil {
		return "", err
	}
	if err := a.spend(ctx, state.LoginOffered, ticket); err != nil {
		return "", err
	}
	return address, a.put(ctx, a.at(state.LoginBegun), f.State, f)
}

// Finish takes the query that the authorization server has sent the browser back with.
func (s *Session) Finish(ctx context.Context, query url.Values) (err error) {
	var f flow
	defer func() { err = s.presentable(err, f.Login.ClientSecret) }()
	a := s.account
	if err := a.pending(ctx, state.LoginBegun, query.Get("state"), &f); err != nil {
		return err
	}
	if err := f.resume(ctx); err != nil {
		return err
	}
	if err := a.spend(ctx, state.LoginBegun, f.State); err != nil {
		return err
	}
	// The code is spent once it is sent, so a tab that closes cannot stop this.
	ctx = context.WithoutCancel(ctx)
	r, err := f.finish(ctx, query)
	if err != nil {
		return err
	}
	if err := a.put(ctx, a.key, rand.Text(), r); err != nil {
		return err
	}
	a.wake(0)
	return s.Look(ctx)
}

// Await returns true once there is a login other than the one with the id, or false when ctx ends.
func (s *Session) Await(ctx context.Context, id string) bool {
	s.account.wake(browserWait)
	for {
		if now, _ := s.ID(); now != id && now != "" {
			return true
		}
		if !sleep.For(ctx, eagerLook/2) {
			return false
		}
	}
}

// Used reports whether the principal has had a login since s was opened.
func (s *Session) Used() bool {
	s.ID()
	s.account.mu.Lock()
	defer s.account.mu.Unlock()
	return s.account.used
}
