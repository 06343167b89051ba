package login

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/mantlet-mcp/mantlet/sanitize"
)

const (
	// maxMasked is how many of the latest secrets stay masked: a long call may still quote an old token.
	maxMasked = 32
	// Masking anything shorter would hide ordinary words.
	shortestMasked = 8
)

// A vault is where one login is kept: a file, or a principal's account.
type vault interface {
	id() (id string, ok bool)
	// read returns nil if there is no login. known is the last one read, or nil.
	read(ctx context.Context, known *record) (*record, error)
	// save is for a change to the login that read gave while locked.
	save(ctx context.Context, r *record) error
	locked(ctx context.Context, change func() error) error
}

// A Session is one process's use of a server's login. It looks at the login for
// each call, so it follows what other processes do. It is safe for concurrent use.
type Session struct {
	Log zerolog.Logger // for faults of Mantlet's own; set before the first use

	server, url string
	vault       vault // one of the next two
	file        file
	account     *account

	last   atomic.Pointer[record] // the last one read
	masker atomic.Pointer[sanitize.Masker]

	mu           sync.Mutex
	secrets      []string      // what masker hides, oldest first
	flight       chan struct{} // closed when the refresh under way ends; nil if there is none
	failure      error         // of the last refresh
	began, ended time.Time     // of the last refresh
	doubted      time.Time     // when a refusal last caused a refresh, unless a token has been accepted since
	refused      string        // the token of that refusal
}

// Open touches nothing until the Session is used.
func Open(stateDir, server, url string) *Session {
	f := fileFor(stateDir, server, url)
	return &Session{server: server, url: url, vault: f, file: f}
}

// Stranger returns a Session that never has a login, to learn what the server asks of a newcomer.
func (s *Session) Stranger() *Session { return &Session{server: s.server, url: s.url, vault: file("")} }

// ID changes with each login and logout, and not with a refresh. It is "" for
// no login. ok is false while the login cannot be read.
func (s *Session) ID() (id string, ok bool) { return s.vault.id() }

// Look brings a principal's own login up to date, which costs a use of the store. A file is read each time anyway.
func (s *Session) Look(ctx context.Context) error {
	if s == nil || s.account == nil {
		return nil
	}
	return s.account.look(ctx, time.Now())
}

// read returns nil if there is no login. What it returns is masked from then on.
func (s *Session) read(ctx context.Context) (*record, error) {
	r, err := s.vault.read(ctx, s.last.Load())
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		return nil, s.needed(Challenge{}, err.Error())
	case r == nil:
		return nil, nil
	case r.URL != s.url:
		return nil, s.needed(Challenge{}, "its stored login is for another url")
	}
	s.hide(r.AccessToken, r.RefreshToken, r.ClientSecret)
	s.last.Store(r)
	return r, nil
}

func (s *Session) hide(secrets ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, secret := range secrets {
		if len(secret) >= shortestMasked && !slices.Contains(s.secrets, secret) {
			s.secrets = append(s.secrets[max(0, len(s.secrets)+1-maxMasked):], secret)
			s.masker.Store(sanitize.NewMasker(s.secrets))
		}
	}
}

// Masker hides every token that Token has returned lately. It is nil before the first.
func (s *Session) Masker() *sanitize.Masker { return s.masker.Load() }

func (s *Session) needed(c Challenge, why string) error {
	needed := &NeededError{Server: s.server, Challenge: c, why: why, own: s.account != nil}
	if needed.own {
		needed.LoginID, _ = s.ID()
	}
	return needed
}

// Token returns the access token as it is stored, or "" if there is no login.
func (s *Session) Token(ctx context.Context) (string, error) {
	r, err := s.read(ctx)
	if r == nil {
		return "", err
	}
	return r.AccessToken, nil
}

// Freshen refreshes a token that is about to expire, and reports whether that
// meant a wait. If it fails the old token stays, for the server to judge.
func (s *Session) Freshen(ctx context.Context) (waited bool) {
	r, _ := s.read(ctx)
	if r == nil || !r.due(time.Now()) {
		return false
	}
	s.mu.Lock()
	resting, slow := time.Since(s.ended) < restAfterRefresh, s.flight != nil && time.Since(s.began) >= earlyPatience
	s.mu.Unlock()
	early := time.Now().Before(r.Expires)
	if resting || early && slow {
		return false
	}
	if early {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, earlyPatience)
		defer cancel()
	}
	_ = s.refresh(ctx, r.AccessToken)
	return true
}

// Accepted notes that the server took a token.
func (s *Session) Accepted() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.doubted = time.Time{}
}

// Refused is told that the server turned away a request with token, which may
// be "". It returns nil if there is now another token to try.
func (s *Session) Refused(ctx context.Context, token string, c Challenge) error {
	if s.account != nil {
		s.account.wake(0)
	}
	if err := s.Look(ctx); err != nil {
		return err
	}
	r, err := s.read(ctx)
	switch {
	case err != nil:
		return err
	case r == nil:
		return s.needed(c, "")
	case r.AccessToken != token:
		return nil
	case c.Lacking:
		return s.needed(c, "")
	case r.RefreshToken == "":
		return s.needed(c, whyExpired)
	}
	s.mu.Lock()
	// A server that refuses every token must not have them refreshed without end.
	failure, hopeless := s.failure, s.flight == nil && token != s.refused && time.Since(s.doubted) < restAfterDoubt
	failing := s.flight == nil && failure != nil && time.Since(s.ended) < restAfterRefresh
	s.mu.Unlock()
	switch {
	case failing:
		err = failure
	case hopeless:
		return s.needed(c, "it refuses even a refreshed token")
	default:
		err = s.refresh(ctx, token)
		if err == nil {
			s.mu.Lock()
			s.doubted, s.refused = time.Now(), token
			s.mu.Unlock()
		}
	}
	if needed, ok := errors.AsType[*NeededError](err); ok {
		return s.needed(c, needed.why)
	}
	return err
}
