package sanitize

import (
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
)

// A source line can hold anything, so it is known by where it stands. These are
// the extents of the forms that have some.

const (
	pythonError = `(?:\w+\.)*[A-Z]\w*(?:Error|Exception|Group|Warning|Exit|Interrupt)`
	pythonClass = `(?:(?:\w+\.)+\w+|[A-Z]\w*)`
)

var (
	exceptionLine   = lazyregexp.New(`^` + pythonClass + `(?::|$)`)
	nextPythonFrame = pattern(lazyregexp.New(`File \\*"`))
	// What may follow the last frame on its own line, the surer first.
	exceptionStarts = []pattern{lazyregexp.New(`[\s"'](` + pythonError + `)(?:: |\s*$)`), lazyregexp.New(`[\s"'](` + pythonClass + `): `)}
)

// pythonSource takes in the lines that are indented under a frame.
func pythonSource(p *page, n, from, to int) int {
	line, start := p.line(n)
	if end := start + len(line); strings.TrimLeft(p.text[to:end], " \t") != "" {
		return to + flatPythonSource(p.text[to:end])
	}
	lead := p.text[start:from]
	prefixed := strings.Trim(lead, " |") != ""
	for first := true; ; first = false {
		n++
		next, at := p.line(n)
		under := len(next) > len(lead) && next[len(lead)] == ' ' && sameShape(lead, next[:len(lead)])
		// Only the first line has a prefix, or every line was trimmed.
		under = under || strings.HasPrefix(next, "    ") && prefixed
		under = under || lead == "" && next != "" && (first && !exceptionLine().MatchString(next) || isCarets(next))
		if !under || strings.HasPrefix(strings.TrimLeft(next, " "), `File "`) {
			return to
		}
		to = at + len(next)
	}
}

// flatPythonSource returns how much of rest comes before the next frame or the exception.
func flatPythonSource(rest string) int {
	if m := nextPythonFrame.span(rest); m != nil {
		frame := m[0]
		if m := exceptionStarts[0].span(rest[:frame]); m != nil {
			return m[0]
		}
		return frame
	}
	for _, start := range exceptionStarts {
		if m := start.span(rest); m != nil {
			return m[0]
		}
	}
	return 0
}

// warningSource cuts the source line under a Python warning.
func warningSource(p *page, n, _, to int) int {
	if next, _ := p.line(n + 1); strings.HasPrefix(next, "  ") {
		p.cutLine(n + 1)
	}
	return to
}

// sameShape reports whether two prefixes of one length differ only in digits, as timestamps do.
func sameShape(a, b string) bool {
	for i := range len(a) {
		if a[i] != b[i] && (!isNumeral(a[i]) || !isNumeral(b[i])) {
			return false
		}
	}
	return true
}

func isCarets(line string) bool {
	return strings.Trim(line, " \t^~") == "" && strings.Contains(line, "^")
}

// nodeSource takes in the source line and the caret under an uncaught error's
// place. Without them the place is no part of a trace.
func nodeSource(p *page, n, from, _ int) int {
	source, at := p.line(n + 1)
	// Node leaves out a caret that would stand past this column, as in a bundle.
	const lastColumn = 1020
	if carets, _ := p.body(n + 2); isCarets(carets) || carets == "" && len(source) > lastColumn {
		p.cutLine(n + 2)
		return at + len(source)
	}
	return from
}

// rubySource cuts the snippet that error_highlight puts after the message.
func rubySource(p *page, n, _, to int) int {
	// Only the first frame of a line has the message.
	if _, start := p.line(n); !strings.HasSuffix(p.text[:to], ": ") || to-start > reachBefore {
		return to
	}
	for gap := n + 1; gap <= n+2; gap++ {
		blank, _ := p.body(gap)
		if carets, _ := p.body(gap + 2); blank == "" && isCarets(carets) {
			p.cutLine(gap + 1)
			p.cutLine(gap + 2)
		}
	}
	return to
}

// notebookFrames takes in all that IPython prints between its heading and the exception.
func notebookFrames(p *page, n, _, to int) int {
	for n++; n+1 < len(p.starts); n++ {
		line, at := p.line(n)
		if exceptionLine().MatchString(line) {
			break
		}
		to = at + len(line)
	}
	return to
}

// ginSource takes in the source line under a frame of Gin's.
func ginSource(p *page, n, _, to int) int {
	if next, at := p.line(n + 1); strings.HasPrefix(next, "\t") {
		return at + len(next)
	}
	return to
}

var (
	numberedSource = lazyregexp.New(`^ *\d+ \| `)
	bunError       = lazyregexp.New(`^(?:error|\w*Error): `)
)

// caretSource cuts what Deno, Bun and Node's vm print above a caret. Any other caret is part of a message.
func caretSource(p *page, n, from, to int) int {
	above, _ := p.body(max(0, n-2))
	below, _ := p.body(n + 1)
	switch {
	case n > 1 && strings.HasPrefix(above, "evalmachine.<anonymous>:"):
		p.cutLine(n - 2)
		p.cutLine(n - 1)
		return to
	case n > 1 && strings.HasPrefix(above, "error: Uncaught") && strings.HasPrefix(below, "at "):
		p.cutLine(n - 1)
		return to
	case !bunError().MatchString(below):
		return from
	}
	end := from
	for n--; n >= 0; n-- {
		if line, _ := p.line(n); !numberedSource().MatchString(line) {
			break
		}
		p.cutLine(n)
		end = to
	}
	return end
}

// richBox takes in the box that Python's rich draws, or all the rest if that was cut short.
func richBox(p *page, _, _, to int) int {
	box, _, closed := strings.Cut(p.text[to:], "╯")
	if closed {
		to += len("╯")
	}
	return to + len(box)
}

// rustRun takes in the frames of a backtrace that is all on one line.
func rustRun(p *page, n, _, to int) int {
	line, start := p.line(n)
	rest := p.text[to : start+len(line)]
	if i := strings.IndexByte(rest, '"'); i >= 0 && !strings.HasSuffix(rest[:i], "extern ") {
		return to + i
	}
	return to + len(rest)
}
