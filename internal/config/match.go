package config

import "github.com/mantlet-mcp/mantlet/internal/wildcard"

func matchAny(patterns []string, s string) bool {
	for _, pattern := range patterns {
		if wildcard.Match(pattern, s) {
			return true
		}
	}
	return false
}
