package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/wildcard"
	"github.com/mantlet-mcp/mantlet/sanitize"
)

// ToolSettings are what applies to one tool. Their slices and maps are shared: do not change them.
type ToolSettings struct {
	Labels     []string
	OnPage     bool // it reaches only the page that its browser is on, or the URL that it is given
	Validate   bool // check arguments against the tool's input schema
	Unredacted bool // `redact: false`
	Mask       sanitize.Personal
	Roles      map[string]Role // by argument, such as "path" or "edits[].path"
	Lock       *Lock           // nil when its calls need none
	Verify     *Verify         // nil when its calls are not verified
	SQL        SQL
	Errors     string       // ErrorsOpaque or ErrorsKeep; ErrorsScrub or empty for the default
	Inspect    []*Inspector // in the order in which they are asked
}

// overrides are ToolSettings as one place in the file gives them: nil is "not set here".
type overrides struct {
	labels   []string
	onPage   bool
	validate *bool
	redact   *bool
	mask     *sanitize.Personal
	roles    map[string]Role
	lock     *Lock
	verify   *Verify
	sql      SQL
	errors   string
	inspect  []*Inspector
}

func (o *overrides) inherit(from overrides) {
	if o.labels == nil {
		o.labels = from.labels
	}
	if o.validate == nil {
		o.validate = from.validate
	}
	o.onPage = o.onPage || from.onPage
	o.redact = cmp.Or(o.redact, from.redact)
	o.mask = cmp.Or(o.mask, from.mask)
	o.roles = mergeRoles(o.roles, from.roles)
	o.sql.inherit(from.sql)
	o.errors = cmp.Or(o.errors, from.errors)
	if o.inspect == nil {
		o.inspect = from.inspect
	}
	o.lock, o.verify = cmp.Or(o.lock, from.lock), cmp.Or(o.verify, from.verify)
}

type toolRule struct {
	pattern string
	overrides
}

// layer is what one source, a server's entry or its preset, says about tools.
type layer struct {
	own   overrides
	tools []toolRule
}

func (l layer) fill(o *overrides, tool string) {
	l.fillFromTools(o, tool)
	o.inherit(l.own)
}

func (l layer) fillFromTools(o *overrides, tool string) {
	for _, rule := range l.tools {
		if rule.pattern == tool {
			o.inherit(rule.overrides)
		}
	}
	for _, rule := range l.tools {
		if tool != "" && rule.pattern != tool && wildcard.Match(rule.pattern, tool) {
			o.inherit(rule.overrides)
		}
	}
}

// Tool returns a tool's settings. Each, and each argument's role, comes from the first of these
// that sets it: the exact name, the patterns in file order, the server, the preset, the default.
// The server's labels are added to the preset's. Tool("") gives the server's own.
func (s *Server) Tool(name string) ToolSettings {
	if settings, ok := s.byName[name]; ok {
		return settings
	}
	// Only a verify depends on the name itself.
	if own, ok := s.byName[""]; ok && own.Verify == nil && !matchAny(s.patterns, name) {
		return own
	}
	var o overrides
	s.fillFromTools(&o, name)
	// One more label for a server must not take egress from its tools, which would end the Rule of Two.
	if o.labels == nil && s.own.labels != nil {
		var known overrides
		s.preset.fill(&known, name)
		o.labels = unite(s.own.labels, known.labels)
	}
	o.inherit(s.own)
	s.preset.fill(&o, name)
	lock, verify := o.settleGuards(name)
	return ToolSettings{
		Labels: o.labels, Validate: o.validate == nil || *o.validate, Unredacted: o.redact != nil && !*o.redact, Roles: o.roles, Lock: lock, Verify: verify, SQL: o.sql,
		Errors: o.errors, Inspect: o.inspect, OnPage: o.onPage, Mask: o.masked(),
	}
}

func unite(labels, more []string) []string {
	for _, label := range more {
		if !slices.Contains(labels, label) {
			labels = append(slices.Clip(labels), label)
		}
	}
	return labels
}

func (s *Server) rules() []toolRule { return slices.Concat(s.tools, s.preset.tools) }

// indexTools merges roles once, and not on each call.
func (s *Server) indexTools() {
	s.byName, s.patterns = map[string]ToolSettings{}, nil
	for _, rule := range s.rules() {
		if strings.Contains(rule.pattern, "*") {
			s.patterns = append(s.patterns, rule.pattern)
		} else {
			s.byName[rule.pattern] = s.Tool(rule.pattern)
		}
	}
	s.byName[""] = s.Tool("")
}

// DeclaresPaths reports whether some argument is left with a path role once the layers are merged.
func (s *Server) DeclaresPaths() bool {
	for _, rule := range s.rules() {
		for _, role := range s.Tool(rule.pattern).Roles {
			if role.IsPath() {
				return true
			}
		}
	}
	return false
}
