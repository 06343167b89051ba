package config

import "strings"

// Lists are a server's allow, ask and deny as they were at one time. The zero value lists nothing.
type Lists struct{ allow, ask, deny toolList }

// A toolList matches the names in exact, and whatever fits one of its patterns.
type toolList struct {
	exact    map[string]bool
	patterns []string
}

// Lists returns s's lists in a form whose look-up does not slow with the number of names.
func (s *Server) Lists() Lists { return Lists{indexList(s.Allow), indexList(s.Ask), indexList(s.Deny)} }

func indexList(entries []string) toolList {
	l := toolList{exact: map[string]bool{}}
	for _, entry := range entries {
		if strings.Contains(entry, "*") {
			l.patterns = append(l.patterns, entry)
		} else {
			l.exact[entry] = true
		}
	}
	return l
}

func (l toolList) has(tool string) bool { return l.exact[tool] || matchAny(l.patterns, tool) }

// Standing is Lists().Standing, for one look-up.
func (s *Server) Standing(tool string) Standing {
	return Lists{toolList{patterns: s.Allow}, toolList{patterns: s.Ask}, toolList{patterns: s.Deny}}.Standing(tool)
}

// Standing looks up a tool by the server's own name for it. Deny beats ask beats allow.
// Rules are imported from clients, which write a_b for a.b, so deny knows that spelling
// too, and so does ask for a tool that is allowed.
func (l Lists) Standing(tool string) Standing {
	respelt := strings.Map(clientSpelling, tool)
	switch {
	case l.deny.has(tool), respelt != tool && l.deny.has(respelt):
		return Denied
	case l.ask.has(tool):
		return Asked
	case !l.allow.has(tool):
		return Unlisted
	case l.ask.has(respelt):
		return Asked
	}
	return Allowed
}

// Asks reports whether ask has a tool, in either spelling. Under `mode: observe` that counts whatever the other lists say.
func (l Lists) Asks(tool string) bool {
	return l.ask.has(tool) || l.ask.has(strings.Map(clientSpelling, tool))
}

// Names reports whether allow or ask has the tool's very name, and not only a pattern that fits it.
func (l Lists) Names(tool string) bool { return l.allow.exact[tool] || l.ask.exact[tool] }

func clientSpelling(c rune) rune {
	if c == '-' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' {
		return c
	}
	return '_'
}
