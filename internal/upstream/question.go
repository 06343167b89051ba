package upstream

import (
	"context"
	"fmt"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mantlet-mcp/mantlet/internal/sleep"
	"github.com/mantlet-mcp/mantlet/internal/wire"
)

// maxQuestions bounds the requests that one server may have open.
const maxQuestions = 1024

// A question is a legacy server's request that only a client can answer.
type question struct {
	id        wire.Raw
	call      *call         // the call that carries it to the client
	withdrawn chan struct{} // closed when it leaves conn.questions
}

func (c *conn) receiveRequest(m wire.Message, origin *call) {
	var reply wire.Message
	switch {
	case m.Method == mcp.MethodPing:
		reply.Result = wire.Empty
	case m.Method == mcp.MethodListRoots:
		reply.Result = c.launch.roots()
		c.rootsGiven.CompareAndSwap(nil, new(time.Now()))
	case m.Method == mcp.MethodSamplingCreateMessage && !c.launch.Sampling:
		reply = wire.Failure(mcp.METHOD_NOT_FOUND, "Mantlet: sampling is off for this server; the user can set `sampling: true` in Mantlet's config", nil)
	case c.modern() || m.Method != mcp.MethodElicitationCreate && m.Method != mcp.MethodSamplingCreateMessage:
		reply = wire.Failure(mcp.METHOD_NOT_FOUND, "Method not found", nil)
	default:
		reply = c.ask(m, origin)
		if !reply.Failed() {
			return
		}
		c.noise.Warn().Str("method", string(m.Method)).Str("reason", reply.Error.Text("message")).Msg("refused a server's request")
	}
	c.reply(m.ID, reply)
}

// rootsGrace is how long a server is given to take up its roots. No message tells when it
// has, and until then server-filesystem refuses every path that only a root opens.
const rootsGrace = 100 * time.Millisecond

// awaitRoots holds a client's call back while the server's first roots are new. It reports whether it waited.
func (c *conn) awaitRoots(ctx context.Context, caller wire.Caller) bool {
	given := c.rootsGiven.Load()
	if given == nil || caller.Client == "" {
		return false
	}
	left := rootsGrace - time.Since(*given)
	return left > 0 && sleep.For(ctx, left)
}

// ask queues m on a call of the one client that it can be for, or returns the refusal.
func (c *conn) ask(m wire.Message, origin *call) wire.Message {
	c.mu.Lock()
	defer c.mu.Unlock()
	k := c.attribute(origin, func(k *call) int {
		switch {
		case !wire.TakesInput(k.method):
			return 0
		case k.questions > 0:
			return 1
		}
		return 2
	})
	switch {
	case k == nil:
		return wire.Failure(mcp.INTERNAL_ERROR, "Mantlet cannot tell which client this request is for: it needs open calls of exactly one", nil)
	case len(c.questions) >= maxQuestions || k.queued > c.owner.Limit() || c.questions[wire.Key(m.ID)] != nil:
		return wire.Failure(mcp.INVALID_REQUEST, "Mantlet: too many open requests, or one with this id", nil)
	}
	if missing, ok := k.caller.Supports(m.Method, m.Params); !ok {
		return wire.Failure(mcp.METHOD_NOT_FOUND, fmt.Sprintf("Mantlet: the client does not have the capability %s", missing.Raw()), nil)
	}
	k.questions++
	c.questions[wire.Key(m.ID)] = &question{id: m.ID, call: k, withdrawn: make(chan struct{})}
	c.deliver(k, m)
	return wire.Message{}
}

// reply answers a request of the server without waiting for it to read. A
// server that asks and asks and never reads goes without.
func (c *conn) reply(id wire.Raw, m wire.Message) {
	select {
	case c.replying <- struct{}{}:
	default:
		return
	}
	m.ID = id
	c.repliedTo.Store(callID(id))
	c.spawn(func() {
		c.logUnsent(c.transport.send(c.ctx, m, nil))
		<-c.replying
	})
}

// answer replies to q if it is still open.
func (c *conn) answer(q *question, m wire.Message) {
	c.mu.Lock()
	open := c.withdraw(q)
	c.mu.Unlock()
	if open {
		c.reply(q.id, m)
	}
}

// withdraw closes q, and reports whether it was open. c.mu is held.
func (c *conn) withdraw(q *question) bool {
	if c.questions[wire.Key(q.id)] != q {
		return false
	}
	delete(c.questions, wire.Key(q.id))
	q.call.questions--
	close(q.withdrawn)
	return true
}

// refuseQuestions answers the questions that k will now never carry to its client.
func (c *conn) refuseQuestions(k *call) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, q := range c.questions {
		if q.call == k && c.withdraw(q) {
			c.reply(q.id, wire.Failure(mcp.INTERNAL_ERROR, "the call was cancelled", nil))
		}
	}
}

// withdrawOrphans closes the questions that no open call can have caused. The
// call that carries a question need not be its cause. c.mu is held.
func (c *conn) withdrawOrphans() {
	busy := map[string]bool{}
	for _, k := range c.calls {
		busy[k.caller.Client] = true
	}
	for _, q := range c.questions {
		if !busy[q.call.caller.Client] && c.withdraw(q) {
			c.reply(q.id, wire.Failure(mcp.INTERNAL_ERROR, "the call has ended", nil))
		}
	}
}
