// Package upstream starts or dials a server, keeps it running, and presents it
// as a wire.Handler whatever its transport and protocol era.
package upstream

import (
	"context"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/rs/zerolog"

	"github.com/mantlet-mcp/mantlet/internal/contain"
	"github.com/mantlet-mcp/mantlet/internal/upstream/login"
	"github.com/mantlet-mcp/mantlet/internal/upstream/sandbox"
	"github.com/mantlet-mcp/mantlet/internal/wire"
	"github.com/mantlet-mcp/mantlet/internal/wire/inflight"
)

// Launch is all that a connection is made from. Another Launch needs another connection.
type Launch struct {
	Transport string // stdio, http, sse or embedded
	Protocol  string // auto, legacy or modern

	Command string
	Args    []string
	Env     map[string]string
	Dir     string
	Sandbox *sandbox.Policy // nil for none

	URL     string
	Headers map[string]string

	Sampling  bool
	Workspace []string
}

// Digest identifies l.
func (l Launch) Digest() string { return wire.Digest(wire.Marshal(l))[:32] }

// capabilities are the same whatever the client, so that a connection and its
// catalogue serve any client. Extensions are left out: nothing inspects them.
func (l Launch) capabilities() wire.Object {
	capabilities := wire.AsObject(wire.Raw(`{"roots":{},"elicitation":{"form":{},"url":{}}}`))
	if l.Sampling {
		return capabilities.WithObject("sampling", wire.Empty)
	}
	return capabilities
}

// roots is the answer to roots/list.
func (l Launch) roots() wire.Object {
	roots := make([]mcp.Root, len(l.Workspace))
	for i, folder := range l.Workspace {
		path := "/" + strings.TrimPrefix(filepath.ToSlash(folder), "/")
		roots[i] = mcp.Root{URI: (&url.URL{Scheme: "file", Path: path}).String(), Name: filepath.Base(folder)}
	}
	return wire.ObjectOf(mcp.ListRootsResult{Roots: roots})
}

// Owner is how a server reaches whoever started it. No function may block.
type Owner struct {
	Log zerolog.Logger
	// Mask hides secrets in text from the server before it is logged.
	Mask func(string) string
	// Limit returns the size of the largest message.
	Limit func() int
	// Reserve, if set, waits for room for a large message of the server.
	Reserve func(ctx context.Context, size int) (*inflight.Hold, error)
	// Notice receives the notifications that belong to no request. client is
	// the one that it is for, or "" if it is for all.
	Notice func(m wire.Message, client string)
	// Reconnected is called when notices may have been missed.
	Reconnected func()
	// Confined is told of each sandbox that the server starts in.
	Confined func(*sandbox.Process)
	// Blocked, if set, is told of the connections that its sandbox refuses. It may wait for the disk.
	Blocked func(sandbox.Blocked)
	// Login is nil unless the Launch takes one.
	Login *login.Session
	// Handler returns an embedded server, or nil if the program has given none.
	Handler func() http.Handler
	// Prepare, if set, returns the Launch for one start. It may block until ctx ends.
	Prepare func(ctx context.Context) (Launch, error)
}

// prepare keeps the protocol of l, which a first attempt may have settled.
func (o Owner) prepare(ctx context.Context, l Launch) (now Launch, err error) {
	if o.Prepare == nil {
		return l, nil
	}
	defer contain.Panic(&o.Log, contain.As(&err))
	now, err = o.Prepare(ctx)
	now.Protocol = l.Protocol
	return now, err
}
