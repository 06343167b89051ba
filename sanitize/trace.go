package sanitize

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
)

const (
	// A frame is looked for this far after and before its hint. With hintsAhead,
	// that has each byte read a fixed number of times, whatever the text.
	reachAfter, reachBefore = 2048, 512
	hintsAhead              = 4
	// maxRounds bounds how often taking out one frame may uncover another.
	maxRounds = 6
)

// withoutTraces only ever deletes, and changes nothing when run again.
func withoutTraces(text string) string {
	for range maxRounds {
		gone := traceMarks(text, 0)
		if gone == nil {
			return text
		}
		text = gone.kept(text)
	}
	return ""
}

// marks says of each byte of a text whether it is to go. It is nil when none is.
type marks []bool

func (m marks) kept(text string) string {
	var out strings.Builder
	for i := range len(text) {
		if !m[i] {
			out.WriteByte(text[i])
		}
	}
	return out.String()
}

// A page is a text that is being searched for frames.
type page struct {
	text   string
	gone   marks
	starts []int // of each line, and then the length of text; nil until needed
}

// traceMarks finds the traces in text, which has been unescaped depth times.
func traceMarks(text string, depth int) marks {
	p := &page{text: text}
	if plain, ok := withoutColour(text); ok {
		p.cutThrough(plain, 0, traceMarks(plain.text, depth))
		return p.gone
	}
	p.cutEscaped(depth)
	p.search(frameForms())
	if p.gone == nil {
		return nil
	}
	p.search(trimmingForms())
	p.cutLooseEnds()
	p.cutFolders()
	p.cutEmptiedLines()
	return p.gone
}

func (p *page) cut(from, to int) {
	if p.gone == nil && from < to {
		p.gone = make(marks, len(p.text))
	}
	for i := from; i < to; i++ {
		p.gone[i] = true
	}
}

// lineAt returns the number of the line that holds a byte.
func (p *page) lineAt(offset int) int {
	if p.starts == nil {
		p.starts = make([]int, 1, strings.Count(p.text, "\n")+2)
		for line := range strings.Lines(p.text) {
			p.starts = append(p.starts, p.starts[len(p.starts)-1]+len(line))
		}
	}
	n, _ := slices.BinarySearch(p.starts, offset+1)
	return n - 1
}

// line returns a line without its ending, and where it starts. Past the last, it is empty.
func (p *page) line(n int) (text string, at int) {
	if n+1 >= len(p.starts) {
		return "", len(p.text)
	}
	text = strings.TrimSuffix(p.text[p.starts[n]:p.starts[n+1]], "\n")
	return strings.TrimSuffix(text, "\r"), p.starts[n]
}

// body is line less its margin, and no longer than a frame can be.
func (p *page) body(n int) (text string, at int) {
	text, at = p.line(n)
	text = text[:min(len(text), reachAfter)]
	skip := marginOf(text)
	return strings.TrimRight(text[skip:], " \t"), at + skip
}

func (p *page) cutLine(n int) {
	text, at := p.line(n)
	p.cut(at, at+len(text))
}

// margin is what loggers, container runtimes and exception groups put before each line.
var margin = lazyregexp.New(`^(?:[\s|+>]|\[[^\]'"]{0,80}\]:?(?:\s|$)|(?:\d{4}[-/]\d\d[-/]\d\d[T ]?|\d\d:\d\d:\d\d)[\d:.,+Z-]*` +
	`|[A-Z][a-z]{2} +\d+ \d\d:\d\d:\d\d \S+ \S+:|[A-Za-z][\w.-]* +\|` +
	`|(?:ERROR|WARN|WARNING|INFO|DEBUG|FATAL|SEVERE|CRITICAL|stderr(?: F)?)\b(?::[\w.]+:|:| -)?)*`)

func marginOf(line string) int {
	if rest := strings.TrimLeft(line, " \t"); rest == "" || strings.HasPrefix(rest, "at ") {
		return len(line) - len(rest)
	}
	return margin().FindStringIndex(line)[1]
}

// A pattern is compiled when a text first has its hint.
type pattern func() *regexp.Regexp

// span returns the first group that took part in the match, else the match, else nil.
func (p pattern) span(text string) []int {
	m := p().FindStringSubmatchIndex(text)
	if m == nil {
		return nil
	}
	m[0], m[1] = firstGroup(m)
	return m[:2]
}

// try looks for f about the hint at hit, between floor and limit, and returns where to go on.
func (p *page) try(f form, floor, hit, limit int) int {
	n := p.lineAt(hit)
	line, start := p.line(n)
	end := start + len(line)
	var from, to int
	if f.line != nil {
		body, at := p.body(n)
		m := f.line.span(body)
		if m == nil {
			return end
		}
		from, to = at+m[0], at+m[1]
	} else {
		m := f.after.span(p.text[hit:min(limit, end)])
		if m == nil {
			return hit
		}
		from, to = hit+m[0], hit+m[1]
		if f.before != nil {
			m = f.before.span(p.text[floor:hit])
			if m == nil {
				return hit
			}
			from = floor + m[0]
		}
	}
	if f.extent != nil {
		to = f.extent(p, n, from, to)
	}
	p.cut(from, to)
	if f.more != nil && to == end {
		return p.cutRun(n+1, strings.TrimRight(p.text[start:max(start, from)], " \t"), f.more)
	}
	if f.line != nil {
		return max(to, end)
	}
	return to
}

// cutRun cuts what fits more, from line n until a line does not fit, and returns where
// that starts. lead stood before the first frame, and may be a logger's prefix of any form.
func (p *page) cutRun(n int, lead string, more pattern) int {
	for ; ; n++ {
		body, at := p.body(n)
		m := more.span(body)
		if line, start := p.line(n); m == nil && lead != "" && len(line) > len(lead) && sameShape(lead, line[:len(lead)]) {
			body = strings.TrimLeft(line[len(lead):], " \t")
			at, m = start+len(line)-len(body), more.span(body)
		}
		if m == nil {
			_, start := p.line(n)
			return start
		}
		if len(body) == m[1] {
			p.cutLine(n)
		}
		p.cut(at+m[0], at+m[1])
	}
}

var absolutePath = lazyregexp.New(`(?:^|[\s"'(\[=]|file://)((?:[A-Za-z]:)?[/\\][^\s"'():,]{1,300})`)

// cutFolders takes the folders that frames name off the paths that stay. A path
// elsewhere is likely the caller's own, and the point of the message.
func (p *page) cutFolders() {
	folders := map[string]bool{}
	var staying [][]int
	at := 0
	for line := range strings.Lines(p.text) {
		if strings.ContainsAny(line, `/\`) {
			for _, m := range absolutePath().FindAllStringSubmatchIndex(line, -1) {
				path := line[m[2]:m[3]]
				if !p.gone[at+m[2]] {
					staying = append(staying, []int{at + m[2], at + m[3]})
				} else if folder := path[:strings.LastIndexAny(path, `/\`)+1]; len(strings.Trim(folder, `/\`)) > len("C:") {
					folders[folder] = true
				}
			}
		}
		at += len(line)
	}
	for _, path := range staying {
		for end := path[1]; end > path[0]; end-- {
			if c := p.text[end-1]; (c == '/' || c == '\\') && folders[p.text[path[0]:end]] {
				p.cut(path[0], end)
				break
			}
		}
	}
}

// cutEmptiedLines removes the lines of which only a margin is left, and the gaps between them.
func (p *page) cutEmptiedLines() {
	p.lineAt(0)
	afterText, afterCut, lastEnd := false, false, 0
	for n := range len(p.starts) - 1 {
		line, at := p.line(n)
		end, next := at+len(line), p.starts[n+1]
		touched := slices.Contains(p.gone[at:end], true)
		if touched {
			line = p.gone[at:end].kept(line)
		}
		blank := strings.Trim(line, " \t,") == ""
		if touched && (blank || len(line) < reachBefore && marginOf(line) == len(line)) || blank && afterCut && !afterText {
			p.cut(at, next)
			afterCut = true
			continue
		}
		clear(p.gone[end:next])
		afterText, afterCut = !blank, false
		if afterText {
			lastEnd = end
		}
	}
	if afterCut && !strings.HasSuffix(p.text, "\n") {
		p.cut(lastEnd, len(p.text))
	}
}
