package config

import (
	"slices"
	"strings"
	"time"

	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
	"github.com/mantlet-mcp/mantlet/internal/uri"
	"github.com/mantlet-mcp/mantlet/internal/wildcard"
)

// Server is one MCP server: how to reach it, and what of it a client may use.
type Server struct {
	Name string

	Command string
	Args    []string
	Env     map[string]string
	Cwd     string

	URL     string
	Headers map[string]string
	OAuth   OAuth

	Transport string // "stdio", "http", "sse" or "embedded"
	Protocol  string // the era spoken to it: "auto", "legacy" or "modern"
	Prefix    string

	Allow, Ask, Deny   []string
	Resources, Prompts []string
	Groups             []string // who may see it over HTTP; nil for all
	Sampling           bool
	Pin                bool          // hold it to the definitions first seen
	Timeout            time.Duration // one call
	Workspace          []string      // as written; nil when not set

	Preset  string  // its name; empty when not set
	Remote  *Remote // nil when its paths are this machine's, or it does not say
	Sandbox Sandbox
	Hosts   Hosts
	Browser *Browser // nil unless its preset is a browser's

	Line    int    // of its name in the file
	Project string // Path of the project that defines it; empty at the top level
	Scoped  bool   // it exists only in the projects that define or name it

	// ManagedName is what the managed file calls its program or URL, if that lists it.
	ManagedName string  `json:",omitempty"`
	barred      error   // why the managed file lets it not run
	firm        *Server // see FirmRoles

	layer
	preset   layer
	byName   map[string]ToolSettings // the settled settings of each tool that a layer names exactly, and under "" the server's own
	patterns []string                // the layers' other names

	verifies map[string][]*Verify // by the tool that they repeat
	page     string

	file    string
	lines   map[string]int // where each value that holds a ${ was written
	literal bool           // nothing is left to expand
}

func newServer(name string) *Server {
	return &Server{Name: name, Prefix: name + "__", Protocol: "auto", Pin: true, Timeout: 10 * time.Minute, Sandbox: Sandbox{Mode: "off", Network: true}}
}

const transportEmbedded = "embedded"

// Embedded reports whether s is part of the Go program that Mantlet runs in. It has neither command nor URL, and this machine's files.
func (s *Server) Embedded() bool { return s.Transport == transportEmbedded }

// Standing is what a server's lists say about a tool.
type Standing string

// The standings. The first three are also the names of their lists.
const (
	Allowed  Standing = "allow"
	Asked    Standing = "ask"
	Denied   Standing = "deny"
	Unlisted Standing = "unlisted"
)

// ListsPrompt reports whether a client may use the prompt that the server calls name.
func (s *Server) ListsPrompt(name string) bool { return matchAny(s.Prompts, name) }

// ListsResource reports whether a client may use a resource URI or template. One pattern
// must match it both as written and as a server may read it; "*" alone matches any.
func (s *Server) ListsResource(uri string) bool {
	for _, pattern := range s.Resources {
		if pattern == "*" || wildcard.Match(pattern, uri) && matchHost(pattern, uri) && matchReading(pattern, uri) {
			return true
		}
	}
	return false
}

// matchReading keeps letter case: the match as written has settled that, and folding the
// host would make "schema://*Table" miss "schema://db/MyTable".
func matchReading(pattern, text string) bool {
	p, patternOK := uri.Read(pattern)
	u, textOK := uri.Read(text)
	if !patternOK || !textOK || !wildcard.Match(p.Origin+p.Path, u.Origin+u.Path) || !matchHost(p.Origin+p.Path, u.Origin) {
		return false
	}
	return p.Suffix == "" && strings.HasSuffix(pattern, "*") || wildcard.Match(p.Suffix, u.Suffix)
}

var uriOrigin = lazyregexp.New(`^([^:/]*)://([^/?#]*)`)

// matchHost keeps a * in a pattern's host from reaching into the path or over a user name.
// A pattern such as docs://*.md, with no path and no web scheme, names no host.
func matchHost(pattern, text string) bool {
	p := uriOrigin().FindStringSubmatch(pattern)
	if p == nil {
		return true
	}
	origin, scheme, host := p[0], strings.ToLower(p[1]), p[2]
	web := slices.ContainsFunc([]string{"http", "https", "ws", "wss", "ftp"}, func(name string) bool { return wildcard.Match(scheme, name) })
	if host == "*" || origin == pattern && !web {
		return true
	}
	actual := uriOrigin().FindString(text)
	return wildcard.Match(origin, actual) && strings.Count(actual, "@") == strings.Count(origin, "@")
}

// NamedTools returns the tools that the file names in full, in its lists or under tools.
func (s *Server) NamedTools() []string {
	names := slices.Concat(s.Allow, s.Ask, s.Deny)
	for _, rule := range s.tools {
		names = append(names, rule.pattern)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return strings.Contains(name, "*") })
}
