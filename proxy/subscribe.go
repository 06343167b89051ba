package proxy

import (
	"context"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mantlet-mcp/mantlet/internal/contain"
	"github.com/mantlet-mcp/mantlet/internal/sleep"
	"github.com/mantlet-mcp/mantlet/internal/wire"
)

const (
	firstResubscribe = 100 * time.Millisecond
	maxResubscribe   = 30 * time.Second
)

// subscribe holds a subscription to one resource. It is judged like any call,
// and again whenever it has to be renewed, as after its server's restart.
func (p *Proxy) subscribe(ctx context.Context, req *wire.Request) (wire.Reply, error) {
	var acknowledged bool
	delay := firstResubscribe
	renewed := *req
	renewed.Notify = func(m wire.Message) {
		if m.Method == mcp.MethodNotificationResourceUpdated {
			delay = firstResubscribe
		} else if acknowledged || m.Method != mcp.MethodNotificationSubscriptionsAcknowledged {
			return
		}
		acknowledged = true
		req.Notify(m)
	}
	for ; ; delay = min(2*delay, maxResubscribe) {
		reply, err := p.call(ctx, &renewed)
		if !acknowledged || reply.Code() == mcp.INVALID_PARAMS || !sleep.For(ctx, delay) {
			return reply, err
		}
	}
}

// subscribeAll subscribes to each of a listen request's URIs in a goroutine of
// running, and returns those that were acknowledged in time.
func (p *Proxy) subscribeAll(ctx context.Context, listen *wire.Request, uris []wire.Raw, updates chan<- wire.Message, running *sync.WaitGroup) (subscribed []wire.Raw) {
	type attempt struct {
		acknowledged chan bool
		cancel       context.CancelFunc
	}
	attempts := make([]attempt, len(uris))
	for i, uri := range uris {
		ctx, cancel := context.WithCancel(ctx)
		acknowledged := make(chan bool, 2)
		attempts[i] = attempt{acknowledged, cancel}
		req := &wire.Request{
			Message: wire.Message{Method: mcp.MethodResourcesSubscribe, Params: listen.Params.Without("notifications").With("uri", uri)},
			Caller:  listen.Caller,
			Notify: func(m wire.Message) {
				if m.Method == mcp.MethodNotificationSubscriptionsAcknowledged {
					acknowledged <- true
					return
				}
				select {
				case updates <- m:
				case <-ctx.Done():
				}
			},
		}
		running.Go(func() {
			defer cancel()
			defer func() { acknowledged <- false }()
			defer contain.Panic(&p.env.Log, nil)
			// A refusal is in the audit log, and the URI's absence tells the client.
			_, _ = p.subscribe(ctx, req)
		})
	}
	deadline := time.Now().Add(p.env.Current().Config.Limits.Startup)
	for i, a := range attempts {
		select {
		case ok := <-a.acknowledged:
			if ok {
				subscribed = append(subscribed, uris[i])
			}
		case <-time.After(max(time.Until(deadline), time.Millisecond)):
			a.cancel()
		}
	}
	return subscribed
}
