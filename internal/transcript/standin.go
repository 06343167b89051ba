package transcript

import (
	"context"
	"errors"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mantlet-mcp/mantlet/internal/upstream"
	"github.com/mantlet-mcp/mantlet/internal/wire"
)

// A standIn answers for one server from the recording.
type standIn struct {
	*Player
	name string
}

var errWasDown = errors.New("it was not available at this point of the recording")

func (s standIn) Ready(ctx context.Context, _ wire.Caller) (bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.served(ctx); c != nil && c.wasUnavailable() && c.exchanges == nil {
		return false, errWasDown
	}
	return false, nil
}

func (standIn) Parked(string) *wire.Parked { return nil }

func (standIn) Close() {}

func (s standIn) Handle(ctx context.Context, req *wire.Request) (wire.Reply, error) {
	x, err := s.find(req)
	if req.Method == mcp.MethodResourcesSubscribe && (x == nil || x.notices != nil) {
		req.Notify(wire.Message{Method: mcp.MethodNotificationSubscriptionsAcknowledged})
		<-ctx.Done()
		return wire.Reply{}, ctx.Err()
	}
	if err != nil {
		return wire.Reply{}, err
	}
	for _, notice := range x.notices {
		if req.Notify != nil {
			req.Notify(notice.parsed)
		}
	}
	switch {
	case x.reply == nil:
		return wire.Reply{}, errors.New("the recording ends before its answer")
	case x.reply.Unsent:
		return wire.Reply{}, upstream.ErrNotSent
	case x.reply.Failure != "":
		return wire.Reply{}, errors.New(x.reply.Failure)
	}
	return wire.Reply{Message: x.reply.parsed, Answered: x.reply.Answered}, nil
}

func (s standIn) find(req *wire.Request) (*exchange, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if isList(req.Method) {
		return s.findList(req)
	}
	s.now.forwards++
	for _, x := range s.call.exchanges {
		if s.now.sent[x.request] == nil && x.request.Server == s.name && sameItem(x.request.parsed, req.Message) {
			s.now.sent[x.request] = req.Encode()
			return x, nil
		}
	}
	return nil, s.lacks("server %s's answer to this call", s.name)
}

// findList returns the page as the server had last given it when the call was judged.
func (s standIn) findList(req *wire.Request) (*exchange, error) {
	if !s.run.servers[s.name] {
		return nil, s.lacks("server %s", s.name)
	}
	pages, asked := s.run.lists[List{s.name, req.Caller.Principal, req.Method}]
	if x := lastPage(pages[:countBefore(pages, s.moment())], req.Message); x != nil {
		return x, nil
	}
	if asked || req.Method == mcp.MethodServerDiscover {
		return nil, errWasDown
	}
	return nil, s.lacks("server %s's answer to %s", s.name, req.Method)
}

// lastPage returns the last of pages that has request's cursor, or nil.
func lastPage(pages []*exchange, request wire.Message) *exchange {
	for _, x := range slices.Backward(pages) {
		if x.request.parsed.Params.Text("cursor") == request.Params.Text("cursor") {
			return x
		}
	}
	return nil
}

// sameItem reports whether two requests are for the same tool, prompt or resource.
func sameItem(a, b wire.Message) bool {
	return a.Method == b.Method && a.Params.Text("name") == b.Params.Text("name") && a.Params.Text("uri") == b.Params.Text("uri")
}
