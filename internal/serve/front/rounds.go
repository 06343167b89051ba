package front

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mantlet-mcp/mantlet/internal/sleep"
	"github.com/mantlet-mcp/mantlet/internal/wire"
)

const (
	// maxRounds bounds a server that asks for input without end.
	maxRounds = 500
	// idleRound paces a server that asks only to be called again.
	idleRound = 100 * time.Millisecond
)

// relayLegacy makes a call for a legacy client, which knows no input_required:
// it gets real requests, and the call is made again with its answers.
func (s *session) relayLegacy(ctx context.Context, m wire.Message, send sender, caller wire.Caller) wire.Message {
	req := &wire.Request{Message: m, Caller: caller, Notify: s.notifier(send)}
	for round := 1; ; round++ {
		reply := s.front.handle(ctx, req)
		if !reply.NeedsInput() {
			return reply.Message
		}
		if reply.Parked == nil {
			reply.Parked = &wire.Parked{Abandon: func() {}}
		}
		if round == maxRounds {
			reply.Parked.Abandon()
			return wire.Failure(mcp.INTERNAL_ERROR, fmt.Sprintf("Mantlet: the server asked for input %d times in one call", maxRounds), nil)
		}
		responses, failures := s.gatherInput(ctx, reply, send)
		if ctx.Err() != nil {
			reply.Parked.Abandon()
			return interrupted(ctx)
		}
		req = wire.NextRound(*req, reply, responses)
		req.InputErrors = failures
	}
}

func interrupted(ctx context.Context) wire.Message { return failure(context.Cause(ctx)) }

// gatherInput asks in turn, and stops at the first request that fails.
func (s *session) gatherInput(ctx context.Context, reply wire.Reply, send sender) (responses, failures wire.Object) {
	requests := reply.Result.Object("inputRequests")
	if requests.Len() == 0 {
		sleep.For(ctx, idleRound)
	}
	for key, raw := range requests.All() {
		request := wire.AsObject(raw)
		question := wire.Message{Method: mcp.MCPMethod(request.Text("method")), Params: request.Object("params")}
		answer := s.ask(ctx, question, reply.Parked.Withdrawn, send)
		if answer.Failed() {
			return responses, failures.WithObject(key, answer.Error)
		}
		responses = responses.WithObject(key, answer.Result)
	}
	return responses, failures
}

// ask sends the client a request and returns its response.
func (s *session) ask(ctx context.Context, m wire.Message, withdrawn <-chan struct{}, send sender) wire.Message {
	if missing, ok := s.legacyCaller().Supports(m.Method, m.Params); !ok {
		return wire.Failure(mcp.METHOD_NOT_FOUND, fmt.Sprintf("Mantlet: the server needs a capability that the client does not have: %s", missing.Raw()), nil)
	}
	// 2025-11-25 requires this id, and 2026-07-28 has none.
	if m.Method == mcp.MethodElicitationCreate && m.Params.Text("mode") == "url" && !m.Params.Has("elicitationId") {
		m.Params = m.Params.With("elicitationId", wire.Quote(rand.Text()))
	}
	answer := make(chan wire.Message, 1)
	s.mu.Lock()
	s.lastAsked++
	m.ID = wire.Marshal(s.lastAsked)
	s.asked[wire.Key(m.ID)] = answer
	s.mu.Unlock()

	send(m)
	select {
	case response := <-answer:
		return response
	case <-withdrawn:
	case <-ctx.Done():
	}
	failed := wire.Failure(mcp.INTERNAL_ERROR, "the request was withdrawn", nil)
	s.receiveAnswer(m.ID, failed)
	send(wire.Message{Method: mcp.MethodNotificationCancelled, Params: wire.Empty.With("requestId", m.ID)})
	return failed
}

func (s *session) receiveAnswer(id wire.Raw, response wire.Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if answer := s.asked[wire.Key(id)]; answer != nil {
		delete(s.asked, wire.Key(id))
		answer <- response
	}
}
