package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/wildcard"
)

// Offer is what a running server was found to have.
type Offer struct {
	Tools     map[string][]string // the names of each one's arguments
	Prompts   []string
	Resources []string // URIs and templates
}

// Unmatched returns each name, pattern and role in s's entry that fits nothing
// in o, as "FILE:LINE: what" and a "hint:" line. A preset's are left out.
func (s *Server) Unmatched(o Offer) (found []error) {
	miss := func(key, pattern, noun string, names []string) {
		hint := "remove it, or spell it as the server does"
		if own, ok := strings.CutPrefix(pattern, s.Prefix); ok && s.Prefix != "" {
			hint = fmt.Sprintf("write the server's own name, with no prefix: %q", own)
		} else if near := suggest(pattern, names); len(names) > 0 && (len(names) <= 8 || strings.HasSuffix(near, "?")) {
			hint = near
		}
		found = append(found, problem{s.file, s.Line, fmt.Sprintf("%q under %s matches no %s", pattern, key, noun), hint})
	}
	check := func(key string, patterns []string, noun string, names []string) {
		for _, pattern := range patterns {
			if !slices.ContainsFunc(names, func(name string) bool { return wildcard.Match(pattern, name) }) {
				miss(key, pattern, noun, names)
			}
		}
	}
	tools := slices.Sorted(maps.Keys(o.Tools))
	check("allow", s.Allow, "tool", tools)
	check("ask", s.Ask, "tool", tools)
	deniable := slices.Clone(tools)
	for _, tool := range tools {
		if respelt := strings.Map(clientSpelling, tool); respelt != tool {
			deniable = append(deniable, respelt)
		}
	}
	check("deny", s.Deny, "tool", deniable)
	check("prompts", s.Prompts, "prompt", o.Prompts)
	for _, pattern := range s.Resources {
		if !slices.ContainsFunc(o.Resources, func(uri string) bool { return mayMatchResource(pattern, uri) }) {
			miss("resources", pattern, "resource that the server lists", o.Resources)
		}
	}
	for _, rule := range s.tools {
		check("tools", []string{rule.pattern}, "tool", tools)
		if v := rule.verify; v != nil && v.Tool != "" {
			check("tools."+rule.pattern+".verify", []string{v.Tool}, "tool", tools)
		}
		var arguments []string
		for _, tool := range tools {
			if wildcard.Match(rule.pattern, tool) {
				arguments = append(arguments, o.Tools[tool]...)
			}
		}
		slices.Sort(arguments)
		for _, key := range slices.Sorted(maps.Keys(rule.roles)) {
			// A schema that names no argument may take any.
			first, _, _ := strings.Cut(argumentOf(key), ".")
			if arguments != nil && !slices.ContainsFunc(arguments, func(name string) bool { return strings.EqualFold(name, first) }) {
				miss("tools."+rule.pattern+".roles", key, "argument", slices.Compact(slices.Clone(arguments)))
			}
		}
	}
	return found
}

// mayMatchResource gives a template the benefit of the doubt from its first variable on.
func mayMatchResource(pattern, uri string) bool {
	fixed, _, template := strings.Cut(uri, "{")
	start, _, starred := strings.Cut(pattern, "*")
	return wildcard.Match(pattern, uri) || template && (strings.HasPrefix(start, fixed) || starred && strings.HasPrefix(fixed, start))
}
