package upstream

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"net/http"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/rs/zerolog"

	"github.com/mantlet-mcp/mantlet/internal/sleep"
	"github.com/mantlet-mcp/mantlet/internal/upstream/login"
	"github.com/mantlet-mcp/mantlet/internal/wire"
)

// loginPoll is how soon a login or logout is noticed while no call is made.
const loginPoll = 500 * time.Millisecond

var errLoginChanged = errors.New("the user logged in to it or out of it")

// TakesLogin reports whether OAuth applies: l dials a server, and brings no credentials in its place.
func (l Launch) TakesLogin() bool {
	for name := range l.Headers {
		if http.CanonicalHeaderKey(name) == "Authorization" {
			return false
		}
	}
	return l.URL != ""
}

// Probe connects once and asks for the tools, since some servers let anyone make the handshake.
func Probe(ctx context.Context, launch Launch, session *login.Session) error {
	c, err := connect(ctx, launch, Owner{
		Log: zerolog.Nop(), Mask: func(text string) string { return text }, Limit: func() int { return 64 << 20 },
		Notice: func(wire.Message, string) {}, Reconnected: func() {}, Login: session,
	})
	if err == nil {
		_, err = c.handle(ctx, &wire.Request{Message: wire.Message{Method: mcp.MethodToolsList}})
		c.end(ErrStopped)
		_ = c.wait()
	}
	session.Close()
	return err
}

func needsLogin(err error) bool {
	_, ok := errors.AsType[*login.NeededError](err)
	return ok
}

func (o Owner) loginID() string {
	if o.Login == nil {
		return ""
	}
	id, _ := o.Login.ID()
	return id
}

// loginChanged reports whether the login is no longer the one with the id.
func (o Owner) loginChanged(id string) bool {
	if o.Login == nil {
		return false
	}
	now, ok := o.Login.ID()
	return ok && now != id
}

// awaitLogin is [sleep.For], cut short by a login or logout.
func (o Owner) awaitLogin(ctx context.Context, id string, d time.Duration) bool {
	if o.Login == nil {
		return sleep.For(ctx, d)
	}
	for end := time.Now().Add(d); time.Now().Before(end) && !o.loginChanged(id); {
		if !sleep.For(ctx, min(loginPoll, time.Until(end))) {
			return false
		}
	}
	return true
}

// followLogin ends c when its login does, since a session and its lists belong to one user.
func (c *conn) followLogin() {
	for sleep.For(c.ctx, loginPoll) {
		if c.owner.loginChanged(c.login) {
			c.end(errLoginChanged)
		}
	}
}

// freshenLogin does before a call is judged what would otherwise delay it after.
func (c *conn) freshenLogin(ctx context.Context) (waited bool) {
	return c.owner.Login != nil && c.owner.Login.Freshen(ctx)
}

// authorized is do with the login's token. After a refusal it sends again with
// a new token, unless the request was judged: that is stale after the wait, so
// the error is ErrNotSent.
func (r remote) authorized(ctx context.Context, judged bool, method, target string, header http.Header, body []byte) (*http.Response, error) {
	session := r.conn.owner.Login
	if session == nil {
		return r.do(ctx, method, target, header, body)
	}
	if !judged {
		session.Freshen(ctx)
	}
	for tries := 1; ; tries++ {
		token, err := session.Token(ctx)
		if token != "" || err != nil {
			r.following()
		}
		if err != nil {
			return nil, err
		}
		resp, err := r.do(ctx, method, target, withToken(header, token), body)
		if err != nil {
			return nil, err
		}
		challenge, refused := login.Challenged(resp)
		if !refused {
			session.Accepted()
			return resp, nil
		}
		resp.Body.Close()
		r.following()
		if err := session.Refused(ctx, token, challenge); err != nil {
			return nil, err
		}
		if judged || tries == maxTokenTries {
			return nil, ErrNotSent
		}
	}
}

// maxTokenTries allows for a token from another process that is refused in its turn.
const maxTokenTries = 3

func withToken(header http.Header, token string) http.Header {
	with := http.Header{}
	maps.Copy(with, header)
	if token != "" {
		with.Set("Authorization", "Bearer "+token)
	}
	return with
}

// isJudged reports whether k, which may be nil, comes from a client.
func (k *call) isJudged() bool { return k != nil && k.caller.Client != "" }

// withoutTokens masks the login's tokens in a message before anything else
// reads it, so that a server which quotes one passes it to no log, transcript or model.
func (r remote) withoutTokens(text *wire.Buffer) *wire.Buffer {
	if r.conn.owner.Login == nil {
		return text
	}
	masked := r.conn.owner.Login.Masker().JSON(text.Bytes())
	if bytes.Equal(masked, text.Bytes()) {
		return text
	}
	clean := &wire.Buffer{Limit: text.Limit, Hold: text.Hold}
	_, _ = clean.Write(masked)
	return clean
}
