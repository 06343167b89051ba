package sqlguard

import (
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/wildcard"
)

// lower folds ASCII alone, as the databases do: to them the Kelvin sign is no k.
func lower(name string) string {
	return strings.Map(func(c rune) rune {
		if 'A' <= c && c <= 'Z' {
			return c | 0x20
		}
		return c
	}, name)
}

// among reports whether name is in list, which has a space on both sides of each word.
func among(list, name string) bool {
	return name != "" && !strings.Contains(name, " ") && strings.Contains(list, " "+name+" ")
}

// matchAny reports whether name fits one of the patterns, which spaces divide.
func matchAny(patterns, name string) bool {
	for pattern := range strings.FieldsSeq(patterns) {
		if wildcard.Match(pattern, name) {
			return true
		}
	}
	return false
}
