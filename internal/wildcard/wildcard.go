// Package wildcard matches the patterns by which the config names tools, resources, tables and functions.
package wildcard

import "strings"

// Match reports whether s fits pattern, in which * is any run of characters and nothing
// else is special. With no other operator the leftmost place for each literal part is
// always the best, so nothing is tried twice.
func Match(pattern, s string) bool {
	part, pattern, starred := strings.Cut(pattern, "*")
	if !starred {
		return s == part
	}
	s, found := strings.CutPrefix(s, part)
	for found {
		part, pattern, starred = strings.Cut(pattern, "*")
		if !starred {
			return strings.HasSuffix(s, part)
		}
		_, s, found = strings.Cut(s, part)
	}
	return false
}
