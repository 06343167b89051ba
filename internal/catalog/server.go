package catalog

import (
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/attach"
	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/config/project"
	"github.com/mantlet-mcp/mantlet/internal/upstream"
)

// A Server is one configured server as a view has it.
type Server struct {
	project.Resolved
	// State is for what guards derive from the server's settings.
	State attach.Set

	lists        config.Lists
	foldedPrefix string
	observing    bool // the config has `mode: observe`
	pool         *pool
}

func newServer(s project.Resolved, observing bool, connections *pool) *Server {
	return &Server{Resolved: s, lists: s.Lists(), foldedPrefix: foldName(s.Prefix), observing: observing, pool: connections}
}

// StandIn returns a server that has every tool and is never started, to stand for a client's built-in tools.
func StandIn(name string, workspace []string) *Server {
	settings := &config.Server{Name: name, Allow: []string{"*"}, Sandbox: config.Sandbox{Mode: "off"}}
	return newServer(project.Resolved{Server: settings, Workspace: workspace}, false, &pool{})
}

// Connection returns the principal's own. It starts nothing yet.
func (s *Server) Connection(principal string) *Connection { return s.pool.connection(principal) }

// Launch returns how s is started, short of any principal's own secrets.
func (s *Server) Launch() upstream.Launch { return s.pool.launch }

// IsRemote reports whether s has other files than this machine.
func (s *Server) IsRemote() bool { return s.Remote != nil || s.URL != "" }

// Pins reports whether s's items of a kind are held to their pins.
func (s *Server) Pins(k *Kind) bool { return k.Prefixed && s.Pin }

// Offers reports whether s's lists could let any item of a kind through.
func (s *Server) Offers(k *Kind) bool {
	switch {
	case s.observing:
		return true
	case k == Tools:
		return len(s.Allow)+len(s.Ask) > 0
	case k == Prompts:
		return len(s.Prompts) > 0
	default:
		return len(s.Resources) > 0
	}
}

// OffersAnything reports whether [Server.Offers] holds for any kind.
func (s *Server) OffersAnything() bool { return slices.ContainsFunc(Kinds[:], s.Offers) }

// WrittenAccess says what s's lists make of the item that s calls name.
func (s *Server) WrittenAccess(k *Kind, name string) config.Standing {
	switch {
	case k == Tools:
		return s.lists.Standing(name)
	case k == Prompts && s.ListsPrompt(name), !k.Prefixed && s.ListsResource(name):
		return config.Allowed
	default:
		return config.Unlisted
	}
}

// Access is [Server.WrittenAccess] once `mode: observe` has had its say. An ask is no refusal, so it stays.
func (s *Server) Access(k *Kind, name string) config.Standing {
	switch written := s.WrittenAccess(k, name); {
	case !s.observing || written == config.Allowed || written == config.Asked:
		return written
	case k == Tools && s.lists.Asks(name):
		return config.Asked
	default:
		return config.Allowed
	}
}

// Admits reports whether a client may see the item, as far as the lists go.
func (s *Server) Admits(k *Kind, name string) bool {
	access := s.Access(k, name)
	return access == config.Allowed || access == config.Asked
}

// ListsByName reports whether s's lists have name itself, and not only a pattern that fits it.
func (s *Server) ListsByName(k *Kind, name string) bool {
	if k == Prompts {
		return !strings.Contains(name, "*") && slices.Contains(s.Prompts, name)
	}
	return s.lists.Names(name)
}
