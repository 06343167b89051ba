package config

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
	"github.com/mantlet-mcp/mantlet/internal/uri"
	"github.com/mantlet-mcp/mantlet/internal/wildcard"
)

func (d *decoder) managedServer(e entry) *Server {
	s := newServer(e.name())
	s.Line, s.file = e.key.Line, d.file
	present := d.fields(e, fields{
		"command": func(e entry) { s.Command, _ = d.command(e) },
		"args":    func(e entry) { s.Args = d.list(e, d.text) },
		"url":     func(e entry) { s.URL, _ = d.url(e) },
		"remote":  func(e entry) { s.Remote = d.remote(e) },
		"preset": func(e entry) {
			name, base := d.presetNamed(e)
			s.Preset, s.preset = name, base.layer
		},
		"tools": func(e entry) {
			for _, e := range d.entries(e) {
				var rule toolRule
				rule.pattern, _ = d.toolPattern(entry{e.key, e.key})
				d.fields(e, fields{"roles": func(e entry) { rule.roles = d.roles(e) }})
				s.tools = append(s.tools, rule)
			}
		},
	})
	d.transport(s, e, present)
	return s
}

// steering matches the variables that have a command run other code than it names.
var steering = lazyregexp.New(`(?i)^(PATH|PATHEXT|HOME|USERPROFILE|XDG_CONFIG_HOME|ENV|BASH_ENV|NODE_OPTIONS|NODE_PATH|PYTHON(PATH|HOME|STARTUP)|(_JAVA|JAVA_TOOL|JDK_JAVA)_OPTIONS|(LD|DYLD|NPM_CONFIG|UV|PIP|DOCKER)_.*)$`)

// Bars says what m does that keeps s, which is expanded, from being started, or "".
func (m *Managed) Bars(s *Server) string {
	switch listed := slices.ContainsFunc(m.Servers, s.runsAs); {
	case !listed && m.OnlyServers && !s.Embedded():
		return "does not list its program or URL"
	case !listed && slices.ContainsFunc(m.Servers, func(other *Server) bool { return other.Name == s.Name }):
		return "gives that name to another program or URL"
	case !listed || !m.OnlyServers:
		return ""
	}
	for name := range s.Env {
		if steering().MatchString(name) {
			return "lists its program, and its `env` has a variable such as PATH, HOME or NODE_OPTIONS, by which another could run"
		}
	}
	for name := range s.Headers {
		if strings.EqualFold(name, "Host") {
			return "lists its URL, and its `headers` have a Host, by which another server could answer"
		}
	}
	return ""
}

// hold returns a copy of one of the user's servers as m has it.
func (m *Managed) hold(written *Server, lookup func(string) (string, bool)) *Server {
	s := *written
	s.barred = nil
	x, err := s.Expand(lookup)
	if err != nil {
		s.barred = err
		return &s
	}
	if why := m.Bars(x); why != "" {
		s.barred = fmt.Errorf("server %q is not started: the managed file %s %s\nhint: `mantlet check` shows the servers that it lists; an administrator can add this one", s.Name, m.Path, why)
	}
	known := newServer(s.Name)
	if i := slices.IndexFunc(m.Servers, x.runsAs); i >= 0 {
		*known, s.ManagedName = *m.Servers[i], m.Servers[i].Name
	}
	s.Pin = s.Pin || m.Pins != ""
	if len(m.Protect)+len(m.Hosts.Deny)+len(m.Policy)+len(m.Bundles) == 0 && m.Hosts.Allow == nil {
		return &s
	}
	// These rules need the facts about a call, which a role or `remote` could hide.
	if known.Preset == "" {
		recognized, _ := readPreset(x.SuggestPreset()) // It is empty for an unknown server.
		known.preset = recognized.layer
	}
	known.indexTools()
	s.firm = known
	if known.Remote != nil || s.Remote != nil && x.mayBeHere() {
		s.Remote = known.Remote
	}
	return &s
}

func (s *Server) mayBeHere() bool {
	if address, err := url.Parse(s.URL); s.URL != "" && err == nil {
		return uri.ReachesThisMachine(address.Hostname())
	}
	return !runsElsewhere(programName(s.Command))
}

// runsAs reports whether s, which is expanded, is what a managed server stands for. It may have more arguments.
func (s *Server) runsAs(known *Server) bool {
	if known.URL == "" {
		return s.URL == "" && s.Command == known.Command && len(s.Args) >= len(known.Args) && slices.EqualFunc(known.Args, s.Args[:len(known.Args)], wildcard.Match)
	}
	wantOrigin, wantPath := splitURL(known.URL)
	origin, path := splitURL(s.URL)
	return origin != "" && wildcard.Match(wantOrigin, origin) && wildcard.Match(wantPath, path)
}

// splitURL gives all spellings of an address one form, with no user or query.
func splitURL(address string) (origin, cleanPath string) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return "", ""
	}
	port := cmp.Or(strings.TrimLeft(u.Port(), "0"), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Hostname()), ".") + ":" + port, path.Clean("/" + u.Path)
}

func withoutKeys(address string) string {
	origin, path := splitURL(address)
	return origin + path
}

// FirmRoles returns nil unless the user's roles may only add to what is checked. It
// then has the tool's roles by the managed file, and by the preset for what really runs.
func (s *Server) FirmRoles(tool string) map[string]Role {
	if s.firm == nil {
		return nil
	}
	if roles := s.firm.Tool(tool).Roles; roles != nil {
		return roles
	}
	return map[string]Role{}
}
