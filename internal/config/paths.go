package config

import (
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
)

// Paths changes which files a call may touch. Its patterns are as written.
type Paths struct {
	Protect []string // added to the built-in protected list
	Except  []string // taken out of it
	Read    []string // outside the workspace, yet readable
	Write   []string // outside the workspace, yet writable
}

// Scan holds the settings of "mantlet scan".
type Scan struct {
	Except []ScanException
}

// ScanException excuses the findings that match both of its patterns, which are as written.
type ScanException struct {
	Path   string // of the link or manifest
	Target string // where it leads
	Reason string
}

func (d *decoder) pathLists(e entry) Paths {
	var p Paths
	d.fields(e, fields{
		"protect": func(e entry) { p.Protect = d.paths(e, d.glob) },
		"except":  func(e entry) { p.Except = d.paths(e, d.glob) },
		"read":    func(e entry) { p.Read = d.paths(e, d.glob) },
		"write":   func(e entry) { p.Write = d.paths(e, d.glob) },
	})
	return p
}

var (
	alternatives = lazyregexp.New(`(^|[^\\[])\{[^{}]*,[^{}]*\}`)
	// separator is a backslash before the start of a name, where nobody means an escape.
	separator = lazyregexp.New(`(^|[^\\])\\[\pL\pN_.*]`)
	// A pattern that starts so is for a remote server on Windows, where a backslash does separate.
	windowsRoot = lazyregexp.New(`^([A-Za-z]:|\\)\\`)
)

// glob refuses the patterns that would silently match nothing, and so protect nothing.
func (d *decoder) glob(e entry) (string, bool) {
	s, ok := d.path(e)
	if !ok {
		return "", false
	}
	switch {
	case !isGlob(s):
		d.fail(e.value, fmt.Sprintf("%q is not a valid pattern", s), `close each [, and write \[ for the character itself`)
	case strings.HasPrefix(s, "!"):
		d.fail(e.value, fmt.Sprintf("%q starts with !, which does not negate a pattern", s), `list it under "except" without the !`)
	case strings.HasPrefix(s, "$HOME"):
		d.fail(e.value, fmt.Sprintf("variables are not expanded in the path %q", s), "write ~ for the home folder")
	case alternatives().MatchString(s):
		d.fail(e.value, fmt.Sprintf("%q has braces, which give no alternatives in a pattern", s), "list each on its own, or write [{] for the character itself")
	case separator().MatchString(filepath.ToSlash(s)) && !windowsRoot().MatchString(s):
		d.fail(e.value, fmt.Sprintf("the backslash in %q escapes the next character", s), "write / between folders, and [*] for a star itself")
	case !e.isQuoted() && strings.Contains(s, ", "):
		d.fail(e.value, fmt.Sprintf("%q is read as one path", s), "write several as [a, b], or put it in quotes if it is one")
	case !e.isQuoted() && strings.ContainsAny(s, "“”"):
		d.fail(e.value, fmt.Sprintf("%q has curly quotes", s), `use straight ones: "`)
	default:
		return s, true
	}
	return "", false
}

func isGlob(pattern string) bool {
	for part := range strings.SplitSeq(filepath.ToSlash(pattern), "/") {
		if _, err := path.Match(part, ""); err != nil {
			return false
		}
	}
	return true
}

func (d *decoder) scan(e entry) Scan {
	var s Scan
	d.fields(e, fields{"except": func(e entry) {
		for _, item := range d.items(e) {
			s.Except = append(s.Except, d.scanException(item))
		}
	}})
	return s
}

func (d *decoder) scanException(e entry) ScanException {
	var x ScanException
	present := d.fields(e, fields{
		"path":   func(e entry) { x.Path, _ = d.glob(e) },
		"target": func(e entry) { x.Target, _ = d.glob(e) },
		"reason": func(e entry) { x.Reason, _ = d.filled(e) },
	})
	d.require(e, present, `write {path: LINK, target: WHERE IT LEADS, reason: WHY THAT IS SAFE}; the target "**" is any`, "path", "target", "reason")
	return x
}
