package login

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/mantlet-mcp/mantlet/internal/contain"
)

const (
	// A token is refreshed this long before it expires, or in the last quarter of a short life.
	refreshAhead   = time.Minute
	refreshTimeout = 30 * time.Second
	// earlyPatience is how long a call waits for a new token while the old one is still good.
	earlyPatience = 2 * time.Second
	// restAfterRefresh keeps a failing authorization server from delaying every call.
	restAfterRefresh = 5 * time.Second
	restAfterDoubt   = time.Minute
	// closeWait is how long a closing process waits for the token that it has paid for.
	closeWait = 5 * time.Second
)

func (r *record) due(now time.Time) bool {
	return r.RefreshToken != "" && !r.Expires.IsZero() && r.Expires.Sub(now) <= min(refreshAhead, r.Expires.Sub(r.Issued)/4)
}

// refresh replaces the access token old. Callers share one refresh, which none
// of them can cancel: a rotating refresh token is spent once it has been sent.
func (s *Session) refresh(ctx context.Context, old string) error {
	s.mu.Lock()
	flight := s.flight
	if flight == nil {
		flight = make(chan struct{})
		s.flight, s.began = flight, time.Now()
		go func() {
			defer close(flight)
			ctx := context.WithoutCancel(ctx)
			err := s.vault.locked(ctx, func() error { return s.refreshLocked(ctx, old) })
			s.mu.Lock()
			defer s.mu.Unlock()
			s.flight, s.failure, s.ended = nil, err, time.Now()
		}()
	}
	s.mu.Unlock()
	select {
	case <-flight:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failure
}

func (s *Session) refreshLocked(ctx context.Context, old string) (err error) {
	defer contain.Panic(&s.Log, contain.As(&err))
	ctx, cancel := context.WithTimeout(ctx, refreshTimeout)
	defer cancel()
	// Again under the lock: another process may have been first.
	r, err := s.read(ctx)
	switch {
	case r == nil || r.AccessToken != old:
		return err
	case r.RefreshToken == "":
		return s.needed(Challenge{}, whyExpired)
	}
	// A full disk should show before the token is spent, not after.
	if err := s.vault.save(ctx, r); err != nil {
		return err
	}
	next := *r
	err = next.exchange(ctx)
	switch refusal, _ := errors.AsType[transport.OAuthError](err); {
	case err == nil:
		return s.vault.save(ctx, &next)
	case errors.Is(err, transport.ErrAuthorizationServerChanged):
		return s.needed(Challenge{}, "it has moved to another authorization server")
	case isFinal(refusal.ErrorCode):
		// So that no process sends it again.
		next.RefreshToken = ""
		_ = s.vault.save(ctx, &next)
		return s.needed(Challenge{}, whyExpired)
	}
	// The error itself may quote anything that the authorization server sent.
	why := "its authorization server gave no token"
	if _, ok := errors.AsType[net.Error](err); ok {
		why = "its authorization server cannot be reached"
	}
	remedy := "run `mantlet login " + s.server + "` in a terminal"
	if s.account != nil {
		remedy = "remove the login in the console, and log in again"
	}
	return fmt.Errorf("its login could not be refreshed: %s\nhint: try again; if it lasts, the user can %s", why, remedy)
}

// isFinal knows the errors of RFC 6749, section 5.2 that a second try will not fix, and GitHub's.
func isFinal(code string) bool {
	return code == "invalid_grant" || code == "invalid_client" || code == "unauthorized_client" || code == "bad_refresh_token"
}

func unsaved(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("its login cannot be saved: %w\nhint: free space in Mantlet's state folder, or fix its permissions", err)
}

// exchange spends r's refresh token, at the issuer that gave it and no other.
func (r *record) exchange(ctx context.Context) error {
	server, err := newOAuthServer(r.URL)
	if err != nil {
		return err
	}
	resource, err := server.discover(ctx, r.Metadata)
	if err != nil {
		return err
	}
	token, err := server.handler(resource, transport.OAuthConfig{
		ClientID: r.ClientID, ClientSecret: r.ClientSecret, TokenEndpointAuthMethod: r.AuthMethod, CredentialsIssuer: r.Issuer,
	}).RefreshToken(ctx, r.RefreshToken)
	if err != nil {
		return err
	}
	return r.take(token)
}

// Close waits a little for a refresh that is under way.
func (s *Session) Close() {
	s.mu.Lock()
	flight := s.flight
	s.mu.Unlock()
	if flight != nil {
		select {
		case <-flight:
		case <-time.After(closeWait):
		}
	}
}
