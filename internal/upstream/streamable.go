package upstream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mantlet-mcp/mantlet/internal/contain"
	"github.com/mantlet-mcp/mantlet/internal/sleep"
	"github.com/mantlet-mcp/mantlet/internal/wire"
)

const (
	// drainWait is how long a stream may stay open after its answer. Hanging up
	// at once would cost a new connection for every call.
	drainWait = time.Second
	// goodbyeWait bounds the request that ends a session.
	goodbyeWait = 250 * time.Millisecond
	// maxResumes is how often in a row a call's stream may fail to open again, which takes about six seconds.
	maxResumes = 7
)

var errSessionEnded = errors.New("it ended the session")

// streamable is the streamable HTTP transport, in both eras.
type streamable struct {
	remote
	session atomic.Pointer[string] // a legacy server's session id
	server  *http.Server           // of an embedded server; nil for any other
}

func newStreamable(c *conn) *streamable { return &streamable{remote: newRemote(c)} }

func (t *streamable) header(accept string) http.Header {
	header := http.Header{"Accept": {accept}}
	if v := t.conn.version(); v != "" {
		header.Set(mcp.HeaderProtocolVersion, v)
	}
	if session := t.session.Load(); session != nil && !t.conn.modern() {
		header.Set(mcp.HeaderSessionID, *session)
	}
	return header
}

// postHeader derives the Mcp-* headers from the message as it leaves, so that they agree with it.
func (t *streamable) postHeader(m wire.Message, k *call) http.Header {
	header := t.header(typeJSON + ", " + typeEvents)
	v := m.Meta().Text(mcp.MetaKeyProtocolVersion)
	if k == nil || v == "" {
		return header
	}
	header.Set(mcp.HeaderProtocolVersion, v)
	for name, value := range mcp.StandardHeaders(v, m.Method, json.RawMessage(m.Params.Only("name", "uri").Raw())) {
		header.Set(name, value)
	}
	if tool := wire.HeaderTool(k.inputSchema); tool != nil {
		for name, value := range mcp.GenerateParamHeaders(tool, json.RawMessage(m.Params.Only("arguments").Raw())) {
			header.Set(name, value)
		}
	}
	return header
}

func (t *streamable) send(ctx context.Context, m wire.Message, k *call) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if t.conn.ctx.Err() != nil {
		return ErrNotSent
	}
	if k == nil {
		return t.post(ctx, m, nil, nil)
	}
	// The stream belongs to the call, which outlives ctx when it is parked.
	life, hangUp := context.WithCancel(t.conn.ctx)
	t.conn.mu.Lock()
	k.hangUp = hangUp
	t.conn.mu.Unlock()
	go func() {
		defer hangUp()
		defer contain.Panic(&t.conn.owner.Log, func(err error) { t.conn.abandon(k, err) })
		t.conn.settle(k, wire.Message{}, t.exchange(life, m, k))
	}()
	return nil
}

// exchange carries a call to its end. Its error counts only if the call is still open.
func (t *streamable) exchange(ctx context.Context, m wire.Message, k *call) error {
	stream := &eventStream{buffer: func() *wire.Buffer { return t.conn.newBuffer(ctx) }, retry: firstBackoff}
	err := t.post(ctx, m, k, stream)
	// A legacy server may close a stream and have the client fetch the rest.
	if err == nil && !t.conn.modern() {
		err = t.resume(ctx, k, stream)
	}
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err == nil:
		return errors.New("it closed the stream without an answer")
	}
	return err
}

// resume fetches the rest of k's stream. That does not make the call again, so it is safe to repeat.
func (t *streamable) resume(ctx context.Context, k *call, stream *eventStream) error {
	var (
		failures int
		pause    time.Duration
	)
	for stream.lastID != "" && t.conn.isOpen(k) && sleep.For(ctx, max(pause, stream.retry, 10*time.Millisecond)) {
		status, err := t.get(ctx, k, stream, func() {})
		failures++
		switch {
		case err == nil:
			failures, pause = 0, 0
		case needsLogin(err):
			// No longer as that type, which stands for a call that may be made again.
			return errors.New(err.Error())
		case failures == maxResumes || !mayOpenLater(status):
			return err
		default:
			pause = Backoff(failures, err)
		}
	}
	return nil
}

// mayOpenLater takes the status of get. A conflict is with the stream that has just broken, which the server has yet to notice.
func mayOpenLater(status int) bool {
	return status == 0 || status == http.StatusConflict || mayPass(status)
}

func (t *streamable) post(ctx context.Context, m wire.Message, k *call, stream *eventStream) error {
	header := t.postHeader(m, k)
	resp, err := t.patiently(ctx, k.isJudged(), http.MethodPost, t.conn.launch.URL, header, m.Encode())
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if session := resp.Header.Get(mcp.HeaderSessionID); session != "" && m.Method == mcp.MethodInitialize {
		t.session.Store(&session)
	}
	if k != nil && succeeded(resp) && mediaType(resp) == typeEvents {
		t.readEvents(resp.Body, k, stream)
		return nil
	}
	body := t.conn.newBuffer(ctx)
	defer func() { body.Hold.Release() }()
	if err := body.ReadBody(resp.Body, resp.ContentLength); err != nil {
		return err
	}
	if header.Get(mcp.HeaderSessionID) != "" && t.sessionLost(ctx, m, resp.StatusCode, body.Bytes()) {
		if k != nil {
			t.conn.endBefore(k, errSessionEnded)
		}
		return ErrNotSent
	}
	text := t.withoutTokens(body)
	if k != nil && text.IsBatch() {
		t.conn.receive(text, k)
	}
	reply, fault := text.Parse(wire.FromServer)
	switch {
	case k != nil && fault == nil && reply.Method == "" && (reply.Failed() || succeeded(resp)):
		t.conn.settleWith(k, reply, text)
		return nil
	case !succeeded(resp):
		return failedWith(resp)
	case k != nil && fault != nil:
		return fmt.Errorf("its answer was refused: %w", fault)
	}
	return nil
}

func (t *streamable) readEvents(body io.Reader, k *call, stream *eventStream) {
	var drain *time.Timer
	stream.read(body, func(kind string, data *wire.Buffer) bool {
		if isMessageEvent(kind) {
			t.conn.receive(t.withoutTokens(data), k)
		}
		if k != nil && drain == nil && !t.conn.isOpen(k) {
			drain = time.AfterFunc(drainWait, k.hangUp)
		}
		return true
	})
	if drain != nil {
		drain.Stop()
	}
}

// get opens a legacy server's own stream, or resumes k's. It returns the HTTP status.
func (t *streamable) get(ctx context.Context, k *call, stream *eventStream, opened func()) (int, error) {
	header := t.header(typeEvents)
	if stream.lastID != "" {
		header.Set(mcp.HeaderLastEventID, stream.lastID)
	}
	resp, err := t.patiently(ctx, false, http.MethodGet, t.conn.launch.URL, header, nil)
	switch {
	case needsLogin(err):
		return http.StatusUnauthorized, err
	case errors.Is(err, ErrNotSent):
		// k itself was sent, and must not be again.
		return 0, errors.New("it refused one token after another")
	case err != nil:
		return 0, err
	}
	defer resp.Body.Close()
	if !succeeded(resp) || mediaType(resp) != typeEvents {
		return resp.StatusCode, failedWith(resp)
	}
	opened()
	t.readEvents(resp.Body, k, stream)
	return resp.StatusCode, nil
}

// listen keeps open the stream on which a legacy server sends what belongs to no call.
func (t *streamable) listen(opened chan<- struct{}) {
	var offered bool
	stream := &eventStream{buffer: func() *wire.Buffer { return t.conn.newBuffer(t.conn.ctx) }}
	t.conn.keepOpen(opened, func(open func()) bool {
		status, err := t.get(t.conn.ctx, nil, stream, open)
		// A server that has forgotten the last event may still know the session.
		if err != nil && stream.lastID != "" && (!mayOpenLater(status) || status == http.StatusInternalServerError) {
			stream.lastID = ""
			status, err = t.get(t.conn.ctx, nil, stream, open)
		}
		switch {
		case err == nil:
			offered = true
			return sleep.For(t.conn.ctx, stream.retry)
		case offered && (status == http.StatusNotFound || status == http.StatusBadRequest):
			t.conn.end(errSessionEnded)
		}
		return (offered || mayOpenLater(status)) && sleep.For(t.conn.ctx, RetryAfter(err))
	})
}

func (t *streamable) close() {
	defer t.client.CloseIdleConnections()
	if t.server != nil {
		defer t.server.Close()
	}
	if t.session.Load() == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), goodbyeWait)
	defer cancel()
	var token string
	if session := t.conn.owner.Login; session != nil {
		token, _ = session.Token(ctx)
	}
	if resp, err := t.do(ctx, http.MethodDelete, t.conn.launch.URL, withToken(t.header(typeJSON), token), nil); err == nil {
		resp.Body.Close()
	}
}
