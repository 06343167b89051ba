package secretfiles

import (
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
)

var (
	publicLine = lazyregexp.New(`^\s*([#;\[\]{}].*|-----.*|(//\S+:)?[^=:]+(=|: ).*[^=\s].*|[\w. -]{1,40}[=:]|)\s*$`)
	lineName   = lazyregexp.New(`^[\s#;]*(export +)?["']?[\w./:@-]+["']?( *= *|: +)`)
)

// SecretPart cuts a line of the secret file at path where its secret begins. A line of an unknown form is all secret.
func SecretPart(path, line string) (public, secret string) {
	content := Parse(path, []byte(line))
	if !content.Weak && content.Values == nil && publicLine().MatchString(line) {
		return line, ""
	}
	// Base64 ends in what looks like an assignment.
	if name := lineName().FindString(line); strings.Trim(line[len(name):], "= \r\n") != "" {
		return name, line[len(name):]
	}
	return "", line
}
