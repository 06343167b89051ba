package sanitize

import (
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
)

// Servers cut long errors to a length, at either end, and often in the middle of a frame.

const (
	// cutEnd is the end of a line that was cut, with what may say so.
	cutEnd   = `(?: ?(?:\.\.\.|…|[\[(<][^\])>]*truncated).*)?$`
	partLine = `(?: (?:l(?:i(?:n(?:e(?: \d*)?)?)?)?)?)?`
)

// cutOffFrames are the starts of frames that nothing else is written like.
func cutOffFrames() []form {
	return []form{
		{hints: hints("at "), after: lazyregexp.New(`^` + jsCall + `(?:file:|node:|` + rooted + `|\S+\.[cm]?[jt]sx?\b)[^()]*$|^at ` + jvmCall + `\([A-Z][\w$-]*(?:\.\w*(?::\d*)?)?` + cutEnd)},
		{hints: hints("at "), line: lazyregexp.New(`^at (?:(?:async )?(?:file://|node:|` + rooted + `\S*\.[cm]?[jt]sx?:)\S*|` + rooted + `\S*(?:\.\.\.|…)` +
			`|(?:[\w.]+/)?(?:[a-z]\w*\.){2,}[A-Z][\w$.<>]*\(?|` + clrLoneCall + ` (?:in?|\[0x).*|[A-Z]` + clrName + `*(?:\.+[A-Z<]` + clrName + `*)+ ?\([^()]*)` + cutEnd)},
		{hints: hints("at "), line: lazyregexp.New(`^` + jsCall + `(?:<\w*>?|no?d?e?|fi?l?e?|[A-Z]:?)?` + cutEnd)},
		{hints: hints(".java"), before: lazyregexp.New(jvmCall + `\([\w$-]+$`), after: lazyregexp.New(`^\.java(?::\d*)?` + cutEnd)},
		{hints: hints(".php on l"), before: lazyregexp.New(`(?:thrown|, called| and defined)? in \S+$`), after: lazyregexp.New(`^\.php on l(?:i(?:ne? ?)?)?` + cutEnd)},
		{hints: hints("panicked at "), after: lazyregexp.New(`^panicked( at (?:` + rooted + `|src/)\S*)` + cutEnd)},
		{hints: hints(`{ fn: "`), after: lazyregexp.New(`^\{ fn: "[^"]*(?:"(?:,[^}]*)?)?$`)},
		{hints: hints(".rb:"), before: lazyregexp.New(`(?:(?:\d+: )?from )?` + word + `+$`), after: lazyregexp.New("^\\.rb:\\d+:in?(?: (?:[`'][^']*)?)?$")},
		{hints: hints(".php("), before: lazyregexp.New(`#\d+ \S+$`), after: lazyregexp.New(`^\.php\(\d*\)?:?` + cutEnd)},
		{hints: hints(" called at "), line: lazyregexp.New(`^(?:[\w:]+::\w+\(.*\)|eval \{\.\.\.\}) called at \S*` + partLine + cutEnd)},
		{hints: hints(" at "), after: lazyregexp.New(`^ at \S+\.p[lm] l(?:i(?:ne? ?)?)?` + cutEnd)},
		{hints: hints(".ex:", ".exs:"), line: lazyregexp.New(`^` + beamApp + `\S+\.exs?:\d+: (?:anonymous fn.*|[A-Z]\w*\.\S*)$`)},
		{hints: hints(") lib/"), line: lazyregexp.New(`^\(\w+ \d[\w.+-]*\) lib/\S*(?: \S*)?$`)},
		{hints: hints("in function ", "in call from "), line: lazyregexp.New(`^in (?:function |call from) \w+:\S*(?: \([^()]*)?$`)},
		{hints: hints("[{file,", "[file: "), before: lazyregexp.New(`\{[^{}]*$`), after: lazyregexp.New(`^\[(?:\{file, ?"[^\]]*|file: [^\]]*)\]?$`)},
	}
}

// cutOffTrimmings are the starts of frames that could be ordinary text.
func cutOffTrimmings() []form {
	return []form{
		{hints: hints("File "), after: lazyregexp.New(`^File \\*"(?:[^"]*$|[^"]*",?` + partLine + `,?(?: (?:in? ?)?)?` + cutEnd + `)`)},
		{hints: hints(`{"file`), after: lazyregexp.New(`^\{"file\\*": ?[^{}]*$`)},
		{hints: hints("from /"), line: lazyregexp.New(`^(?:\d+: )?from /\S*` + cutEnd)},
		{hints: hints("#"), line: lazyregexp.New(`^#\d+ ` + rooted + `\S*` + cutEnd)},
		{hints: hints(" (@INC "), after: lazyregexp.New(`^ \(@INC [^()]*$`)},
	}
}

var (
	pythonFrameEnd = lazyregexp.New(`^[^"]*(?:"[^"]*)?", line \d+,? in \S+$`)
	frameEnd       = lazyregexp.New(`^(?:(?:[^\s:]* ){0,4}\(?\S*[a-z>]:\d+(?::\d+)?\)|(?:\S?t (?:async )?)?\S*/\S*:\d+(?::\d+)?` +
		`|[^:]*(?::\\[^:]*)?\.(?:cs|vb|fs):line \d+|\S*\.php\(\d+\): .*|\S*(?:exs?|erl):\d+: ` + beamCall + `|[^:]*called at \S+ line \d+|\S*\.go:\d+ \+0x.*)$`)
)

// cutLooseEnds cuts the first line if it is the end of a frame, and the last if it stands where the next frame would.
func (p *page) cutLooseEnds() {
	p.lineAt(0)
	touched := func(n int) bool {
		line, at := p.line(n)
		return slices.Contains(p.gone[at:at+len(line)], true)
	}
	first, _ := p.body(0)
	switch {
	case touched(0):
	case pythonFrameEnd().MatchString(first):
		p.cutLine(0)
		for n := 1; !touched(n); n++ {
			if line, _ := p.line(n); !strings.HasPrefix(line, "    ") {
				break
			}
			p.cutLine(n)
		}
	case touched(1) && frameEnd().MatchString(first):
		p.cutLine(0)
	}

	last := len(p.starts) - 2
	if last < 1 || touched(last) || !touched(last-1) {
		return
	}
	line, _ := p.line(last)
	above, _ := p.line(last - 1)
	indent := len(above) - len(strings.TrimLeft(above, " \t"))
	if rest, ok := strings.CutPrefix(line, above[:indent]); ok && indent > 0 && frameStart().MatchString(rest) {
		p.cutLine(last)
	}
}

var frameStart = lazyregexp.New(`^(?:\(\w+ \d.*|[\w:]+::\w*(?:\(.*)?|[\w.-]*/\S*(?: \S*)?|\S+\.exs?\b\S*(?: \S*)?|in (?:call|function).*)` + cutEnd)
