package upstream

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mantlet-mcp/mantlet/internal/sleep"
	"github.com/mantlet-mcp/mantlet/internal/wire"
)

// listenForChanges keeps a modern server's stream of list changes open. It
// closes opened once the first one is, or never will be.
func (c *conn) listenForChanges(opened chan<- struct{}) {
	filter := mcp.SubscriptionFilter{
		ToolsListChanged:     c.capability("tools").True("listChanged"),
		PromptsListChanged:   c.capability("prompts").True("listChanged"),
		ResourcesListChanged: c.capability("resources").True("listChanged"),
	}
	if filter.IsEmpty() {
		close(opened)
		return
	}
	m := c.stamp(wire.Message{Method: mcp.MethodSubscriptionsListen, Params: wire.ObjectOf(mcp.SubscriptionsListenParams{Notifications: filter})}, wire.Caller{})
	c.keepOpen(opened, func(open func()) bool {
		reply, _ := c.roundTrip(c.ctx, &wire.Request{Notify: func(notice wire.Message) {
			// A server may grant less than it was asked for. What counts is the lists that are pinned.
			granted := notice.Params.Object("notifications")
			if notice.Method == mcp.MethodNotificationSubscriptionsAcknowledged &&
				(!filter.ToolsListChanged || granted.True("toolsListChanged")) && (!filter.PromptsListChanged || granted.True("promptsListChanged")) {
				open()
			}
		}}, m)
		return reply.Code() != mcp.METHOD_NOT_FOUND
	})
}

// keepOpen runs stream again and again, with back-off, until it returns false.
// stream calls its argument once it is open.
func (c *conn) keepOpen(opened chan<- struct{}, stream func(open func()) bool) {
	first := sync.OnceFunc(func() { close(opened) })
	catchUp := func() {}
	c.deaf.Store(true)
	for delay := firstBackoff; ; delay = min(2*delay, maxBackoff) {
		since := time.Now()
		again := stream(sync.OnceFunc(func() {
			catchUp()
			c.deaf.Store(false)
			first()
		}))
		c.deaf.Store(true)
		first()
		if time.Since(since) > steadyAfter {
			delay = firstBackoff
		}
		if !again || !sleep.For(c.ctx, delay) {
			return
		}
		catchUp = c.owner.Reconnected
	}
}

func (c *conn) subscribeModern(ctx context.Context, req *wire.Request) (wire.Reply, error) {
	uris := wire.Array([]wire.Raw{req.Params.Get("uri")})
	params := req.Params.Without("uri").WithObject("notifications", wire.Empty.With("resourceSubscriptions", uris))
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var declined bool
	listen := *req
	listen.Notify = func(m wire.Message) {
		if m.Method == mcp.MethodNotificationSubscriptionsAcknowledged && wire.Elements(m.Params.Object("notifications").Get("resourceSubscriptions")) == nil {
			declined = true
			cancel()
			return
		}
		req.Notify(m.WithoutMeta(mcp.MetaKeySubscriptionID))
	}
	reply, err := c.roundTrip(ctx, &listen, c.stamp(wire.Message{Method: mcp.MethodSubscriptionsListen, Params: params}, req.Caller))
	if declined {
		return wire.Reply{Message: wire.Failure(mcp.METHOD_NOT_FOUND, "the server does not offer updates of this resource", nil)}, nil
	}
	return reply, err
}

// subscribeLegacy shares a legacy server's one subscription to a URI: it ends
// when the last who asked for it has left.
func (c *conn) subscribeLegacy(ctx context.Context, req *wire.Request) (wire.Reply, error) {
	uri := req.Params.Text("uri")
	release, err := c.lockURI(ctx, uri)
	if err != nil {
		return wire.Reply{}, err
	}
	watcher := newCall(req, req.Method)
	c.mu.Lock()
	c.watchers[watcher] = uri
	c.mu.Unlock()
	reply, err := c.roundTrip(ctx, req, req.WithoutMeta(modernMeta...))
	release()
	defer c.unsubscribeLegacy(watcher, uri, !reply.Failed())
	if err != nil || reply.Failed() {
		return reply, err
	}
	req.Notify(wire.Message{Method: mcp.MethodNotificationSubscriptionsAcknowledged})

	// The watcher is no request that the server knows, so there is nothing to cancel.
	stop := context.AfterFunc(ctx, func() { c.settle(watcher, wire.Message{}, context.Cause(ctx)) })
	defer stop()
	return c.await(context.WithoutCancel(ctx), req, watcher)
}

// lockURI orders the subscribe and unsubscribe requests for one URI.
func (c *conn) lockURI(ctx context.Context, uri string) (release func(), err error) {
	for mine := make(chan struct{}); ; {
		c.mu.Lock()
		other := c.uriLocks[uri]
		if other == nil {
			c.uriLocks[uri] = mine
		}
		c.mu.Unlock()
		if other == nil {
			return func() {
				c.mu.Lock()
				defer c.mu.Unlock()
				delete(c.uriLocks, uri)
				close(mine)
			}, nil
		}
		select {
		case <-other:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (c *conn) unsubscribeLegacy(watcher *call, uri string, subscribed bool) {
	ctx, cancel := context.WithTimeout(c.ctx, noticeTimeout)
	defer cancel()
	if release, err := c.lockURI(ctx, uri); err == nil {
		defer release()
	}
	c.mu.Lock()
	delete(c.watchers, watcher)
	for _, other := range c.watchers {
		subscribed = subscribed && other != uri
	}
	c.mu.Unlock()
	if subscribed && ctx.Err() == nil {
		_, err := c.request(ctx, wire.Message{Method: mcp.MethodResourcesUnsubscribe, Params: wire.ObjectOf(mcp.UnsubscribeParams{URI: uri})})
		c.logUnsent(err)
	}
}

func (c *conn) receiveSubscribed(m wire.Message, origin *call) {
	c.mu.Lock()
	defer c.mu.Unlock()
	k := origin
	if k == nil {
		k = c.calls[callID(m.Meta().Get(mcp.MetaKeySubscriptionID))]
	}
	if k != nil && k.method == mcp.MethodSubscriptionsListen {
		c.deliver(k, m)
	}
	if m.Method != mcp.MethodNotificationResourceUpdated {
		return
	}
	for watcher, uri := range c.watchers {
		if covers(uri, m.Params.Text("uri")) {
			c.deliver(watcher, m)
		}
	}
}

// covers reports whether updated is subscribed or a part of it, which the
// specification lets an update name.
func covers(subscribed, updated string) bool {
	rest, ok := strings.CutPrefix(updated, subscribed)
	return ok && (rest == "" || strings.HasSuffix(subscribed, "/") || strings.ContainsAny(rest[:1], "/?#"))
}
