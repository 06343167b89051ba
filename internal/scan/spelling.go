package scan

import (
	"net/url"
	"path/filepath"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
	"github.com/mantlet-mcp/mantlet/internal/pathguard"
)

var (
	rootVariable = lazyregexp.New(`^\$(?:\{(?:[A-Z]+_)?PLUGIN_ROOT(?::?-[^}]*)?\}|(?:[A-Z]+_)?PLUGIN_ROOT\b)`)
	homeVariable = lazyregexp.New(`^(?:~|\$HOME|\$\{HOME\}|%USERPROFILE%)(?:/|$)`)
	drive        = lazyregexp.New(`^[A-Za-z]:/`)
	address      = lazyregexp.New(`^(?:[A-Za-z][A-Za-z0-9+.-]+://|[\w.-]+@[\w.-]+:)`)
	// An absolute word has two names, unlike a slash command, and no sign of a regular expression.
	absoluteWord = lazyregexp.New(`^/+[\w.-]+/+[\w.*-]`)
	// The system's own programs and devices are named by ordinary commands everywhere.
	systemWord = lazyregexp.New(`^(?:(?:/usr|/usr/local|/opt/homebrew)?/s?bin(?:/[\w.+-]+)?(?::|$)|/dev/(?:null|stdin|stdout|stderr|tty)$)`)
	unquote    = strings.NewReplacer(`"`, "", "'", "")
)

// slashed reads a backslash as Windows will, wherever the scan runs.
func slashed(text string) string { return strings.ReplaceAll(text, `\`, "/") }

func isRelative(text string) bool {
	text = slashed(text)
	return text == ".." || strings.HasPrefix(text, "./") || strings.HasPrefix(text, "../") || rootVariable().MatchString(text)
}

// pathWords picks the paths out of a command, or out of other text if they start at
// the plugin's folder. It is no shell: a path that is put together at run time escapes it.
func pathWords(text string, command bool) (words []string) {
	isBreak := func(c rune) bool { return strings.ContainsRune(" \t\r\n;|&<>()`=,", c) }
	for word := range strings.FieldsFuncSeq(unquote.Replace(text), isBreak) {
		s := slashed(word)
		elsewhere := homeVariable().MatchString(s) || drive().MatchString(s) || strings.HasPrefix(s, "file://") ||
			absoluteWord().MatchString(word) && !systemWord().MatchString(word)
		climbs := strings.Contains(s, "/../") && !strings.HasPrefix(s, "$")
		if rootVariable().MatchString(s) || command && (isRelative(s) || elsewhere || climbs) {
			words = append(words, word)
		}
	}
	return words
}

// absolute returns the path that written means from base, not cleaned, or "" if it is no path.
func (t *tree) absolute(written, base, folder string) string {
	text := slashed(strings.TrimSpace(written))
	if u, err := url.Parse(text); err == nil && u.Scheme == "file" && u.Path != "" {
		text = u.Path
	}
	switch root, home := rootVariable().FindString(text), homeVariable().FindString(text); {
	case text == "" || address().MatchString(text):
		return ""
	case root != "":
		text = folder + text[len(root):]
	case home != "":
		text = t.home + "/" + text[len(home):]
	case !strings.HasPrefix(text, "/") && !drive().MatchString(text):
		text = base + "/" + text
	}
	return filepath.FromSlash(text)
}

// path reports written, a path in n that starts at base, if it leaves folder. It returns where it leads.
func (r *reader) path(n *node, written, base, folder string) string {
	abs := r.absolute(written, base, folder)
	if abs == "" {
		return ""
	}
	e := Entry{Kind: Manifest, Path: r.rel(r.current.file), Line: n.line, Written: written, Target: abs, Verdict: Outside}
	// Another system's absolute path is outside as it stands. A client may remove .. before it opens the rest.
	if filepath.IsAbs(abs) {
		for _, reading := range []string{abs, filepath.Clean(abs)} {
			r.follow(&e, reading, folder)
			if !pathguard.IsBelow(folder, e.Target) || e.Verdict == Unresolved {
				break
			}
		}
	}
	if !pathguard.IsBelow(folder, e.Target) || e.Verdict == Unresolved {
		e.Field, e.Written = n.field(), written[:min(len(written), pathguard.MaxPath)]
		r.entries = append(r.entries, e)
	}
	return e.Target
}
