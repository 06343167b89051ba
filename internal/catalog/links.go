package catalog

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/mantlet-mcp/mantlet/internal/recent"
	"github.com/mantlet-mcp/mantlet/internal/wire"
)

// maxLinks is how many of a connection's latest links are remembered, at least.
const maxLinks = 4096

// links are the URIs that a server has named in its results. The zero value is empty.
type links struct {
	mu    sync.Mutex
	named recent.Map[string, time.Time] // when each was last named, by its digest
}

func linkKey(uri string) string { return wire.Digest([]byte(Resources.Fold(uri))) }

// NoteLink remembers that the server has pointed the principal to a resource.
func (c *Connection) NoteLink(uri string) {
	l, key := &c.links, linkKey(uri)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.named.Set(key, time.Now(), maxLinks)
}

func (l *links) last(key string) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	at, _ := l.named.Get(key)
	return at
}

// narrowToLinker returns the one of owners that linked uri last, or else all. A link does not take away what only other servers list.
func (r *router) narrowToLinker(ctx context.Context, uri string, owners []*Server) []*Server {
	if len(owners) == 1 {
		return owners
	}
	lists := func(s *Server) bool { return r.list(s, Resources).byKey[Resources.Fold(uri)] != nil }
	listed, key := slices.ContainsFunc(owners, lists), linkKey(uri)
	var (
		linker *Server
		latest time.Time
	)
	for _, s := range owners {
		if at := s.Connection(r.principal).links.last(key); at.After(latest) && (!listed || lists(s)) {
			linker, latest = s, at
		}
	}
	if linker == nil || !r.view.catalog.Does(ctx, "follow links") {
		return owners
	}
	return []*Server{linker}
}
