package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/config/snapshot"
	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/serve/front"
	"github.com/mantlet-mcp/mantlet/internal/sleep"
	"github.com/mantlet-mcp/mantlet/internal/state"
	"github.com/mantlet-mcp/mantlet/internal/wire"
	"github.com/mantlet-mcp/mantlet/sanitize"
)

const (
	// handshakeWait is how long a broken config waits for a client to tell. A person at a terminal has the error then.
	handshakeWait = 3 * time.Second
	// retryEvery is how soon an idle client hears that the config has been fixed.
	retryEvery = 250 * time.Millisecond
)

// Run is [New], [Proxy.ServeStdio] and [Proxy.Close] in one. If the config or its policy is broken it
// still completes the handshake, since Codex would not start and not say why. It then
// allows nothing and says what is wrong, until the file is fixed. It returns that error if it never is.
func Run(ctx context.Context, options Options, in io.Reader, out io.Writer) error {
	p, err := New(ctx, options)
	if err == nil {
		// Only the start fails for its store, before anything is read.
		if err = errors.Join(p.ServeStdio(ctx, in, out), p.Close()); !errors.Is(err, state.ErrUnusable) {
			return err
		}
	}
	unopened := newProxy(options)
	defer unopened.logWriter.flush()
	log, badLevel := unopened.openLog()
	if options.Config != nil || badLevel != nil {
		return err
	}
	s := &standby{options: options, source: options.source(log), why: err}
	if _, broken := s.source.Take(ctx); broken == nil && !errors.Is(err, state.ErrUnusable) {
		return err
	}
	log.Error().Str("reason", reasonOf(err)).Msg("calls are refused until this is fixed")

	serving, stop := context.WithCancel(ctx)
	defer stop()
	s.ctx, s.silence = ctx, time.AfterFunc(handshakeWait, stop)
	err = (&front.Front{Handler: s, Log: log, Limits: s.limits, Refused: s.refused}).ServeStdio(serving, in, out)
	if s.proxy == nil {
		return s.why
	}
	return errors.Join(err, s.proxy.Close())
}

// A standby answers a client until there can be a Proxy, and then hands everything to that.
type standby struct {
	ctx     context.Context
	options Options
	source  *snapshot.Source
	silence *time.Timer // ends the standby unless a client speaks

	front atomic.Pointer[front.Front] // of proxy

	mu    sync.Mutex
	proxy *Proxy
	why   error              // there is no proxy
	tried *snapshot.Snapshot // the last one that loaded, and yet gave none
}

// open returns the front of the Proxy, or why there still is none.
func (s *standby) open() (*front.Front, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if f := s.front.Load(); f != nil {
		return f, nil
	}
	switch snap, err := s.source.Take(s.ctx); {
	case err != nil && s.ctx.Err() == nil:
		s.why = err
	case err == nil && snap != s.tried:
		s.tried, s.why = snap, s.start()
	}
	return s.front.Load(), s.why
}

func (s *standby) start() error {
	p, err := New(s.ctx, s.options)
	if err != nil {
		return err
	}
	f, err := p.front(false)
	if err != nil {
		return errors.Join(err, p.Close())
	}
	s.proxy = p
	s.front.Store(f)
	return nil
}

func (s *standby) limits() front.Limits {
	if f := s.front.Load(); f != nil {
		return f.Limits()
	}
	return frontLimits(config.DefaultLimits())
}

func (s *standby) refused(caller wire.Caller, method mcp.MCPMethod, reason string) {
	if f := s.front.Load(); f != nil {
		f.Refused(caller, method, reason)
	}
}

// reasonOf keeps to the first line, which has the file and the line number: the rest may quote the file.
func reasonOf(err error) string {
	return sanitize.NewDetector(nil, sanitize.Rules{}).ScrubText(guard.FirstLine(err))
}

func (s *standby) Handle(ctx context.Context, req *wire.Request) (wire.Reply, error) {
	s.silence.Stop()
	f, err := s.open()
	if err == nil {
		return f.Handler.Handle(ctx, req)
	}
	notice := fmt.Sprintf("Mantlet offers no MCP tools, because its config or policy is broken: %s. "+
		"Tell the user, who can run `mantlet check` and fix the file. The tools come back once it is saved.", reasonOf(err))
	const denied = "Mantlet denied this call: "
	var m wire.Message
	switch k := catalog.ListedBy(req.Method); {
	case req.Method == mcp.MethodSubscriptionsListen:
		return s.listen(ctx, req)
	case req.Method == mcp.MethodServerDiscover:
		m.Result = wire.Empty.With("capabilities", capabilities).With("instructions", wire.Quote(notice))
	case k == catalog.Tools && req.Caller.Info.Text("name") == "codex-mcp-client":
		// Codex shows a server's instructions only along with a tool.
		tool := mcp.NewTool("config_is_broken", mcp.WithDescription(notice), mcp.WithReadOnlyHintAnnotation(true))
		m.Result = wire.Empty.With(k.Member, wire.Array([]wire.Raw{wire.Marshal(tool)}))
	case k != nil:
		m.Result = wire.Empty.With(k.Member, wire.Array(nil))
	case req.Method == mcp.MethodToolsCall:
		m.Result = wire.ObjectOf(mcp.NewToolResultError(denied + notice))
	default:
		m = wire.Failure(mcp.INTERNAL_ERROR, denied+notice, nil)
	}
	return wire.Reply{Message: m}, nil
}

// listen waits for the Proxy, and tells the client of its lists once that has taken the subscription over.
func (s *standby) listen(ctx context.Context, req *wire.Request) (wire.Reply, error) {
	filter := req.Params.Object("notifications").Without("resourceSubscriptions")
	req.Notify(wire.Message{Method: mcp.MethodNotificationSubscriptionsAcknowledged, Params: wire.Empty.WithObject("notifications", filter)})
	next := *req
	next.Params = req.Params.WithObject("notifications", filter)
	next.Notify = func(m wire.Message) {
		if m.Method != mcp.MethodNotificationSubscriptionsAcknowledged {
			req.Notify(m)
			return
		}
		for _, k := range []*catalog.Kind{catalog.Tools, catalog.Prompts, catalog.Resources} {
			if filter.True(k.Member + "ListChanged") {
				req.Notify(wire.Message{Method: k.Changed})
			}
		}
	}
	for sleep.For(ctx, retryEvery) {
		if f, err := s.open(); err == nil {
			return f.Handler.Handle(ctx, &next)
		}
	}
	return wire.Reply{Message: wire.Message{Result: wire.Empty}}, nil
}
