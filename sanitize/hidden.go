package sanitize

import (
	"cmp"
	"encoding/binary"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

const (
	kindHidden = "hidden-text"

	// A progress bar redraws one line thousands of times. Past this many
	// placeholders on a line, which already cannot be written back, shortMark is used.
	maxPlaceholdersOnLine = 16
	shortMark             = "␛"
)

// hiddenPlaceholder is the same for all hidden text. A REF of its own would
// change when a transcript masks a secret within that text, and with it the replay.
var hiddenPlaceholder = seal(kindHidden, "0000")

// Hidden reports whether f is the placeholder of hidden text, which is no secret.
func (f Finding) Hidden() bool { return f.Placeholder == hiddenPlaceholder }

// Visible returns s without what is no part of its wording: colour codes, other
// terminal commands, characters of no width, and the placeholders of hidden text.
func Visible(s string) string { return without(s, controlsIn(s)) }

// A control is a part of a text that is not drawn, or that stands for such a part.
type control struct {
	start, end int
	hides      bool // it can hide or reorder text
}

// A controlScan lists the controls of one text, in order.
type controlScan struct {
	text  string
	found []control
	line  lineState
}

// A lineState is what a controlScan knows of the line of its latest control.
type lineState struct {
	end int
	// rewound is where the cursor first goes back over the line, or else its end.
	rewound     int
	rightToLeft bool
	open        []opener
}

func controlsIn(s string) []control {
	c := controlScan{text: s}
	for at := skipPlain(s, 0); at < len(s); at = skipPlain(s, at) {
		switch r, size := utf8.DecodeRuneInString(s[at:]); {
		case r == escape:
			at = c.escape(at)
		case '\u0080' <= r && r <= '\u009f':
			at = c.eightBit(at, r)
		case zeroWidth(r):
			at = c.zeroWidthRun(at)
		case r == '\U0001f3f4':
			at += max(size, flagSize(s[at:]))
		default:
			at += size
		}
	}
	return withSpeltControls(s, c.found)
}

// skipPlain returns the offset of the next escape or byte beyond ASCII. It reads all of every text, so eight bytes at a time.
func skipPlain(s string, at int) int {
	const each = 0x0101010101010101
	for ; at+8 <= len(s); at += 8 {
		if w := binary.LittleEndian.Uint64([]byte(s[at : at+8])); (w|((w^each*escape)-each))&(each*0x80) != 0 {
			break
		}
	}
	for at < len(s) && s[at] != escape && s[at] < utf8.RuneSelf {
		at++
	}
	return at
}

// add lists a control and returns its end.
func (c *controlScan) add(start, end int, hides bool) int {
	c.found = append(c.found, control{start, end, hides})
	return end
}

// enterLine makes c.line that of the byte at at.
func (c *controlScan) enterLine(at int) {
	if at < c.line.end {
		return
	}
	start := strings.LastIndexByte(c.text[:at], '\n') + 1
	line, _, _ := strings.Cut(c.text[start:], "\n")
	rewound := strings.IndexAny(line, "\r\b")
	if rewound < 0 {
		rewound = len(line)
	}
	c.line = lineState{end: start + len(line), rewound: start + rewound, rightToLeft: strings.ContainsFunc(line, isRightToLeft)}
}

var speltControl = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\\+(?:x1b|u001b)\[[\d;:]*[mK]|\` + hiddenPlaceholder + `|` + shortMark)
})

// withSpeltControls adds what is plain to see but splits a secret all the same:
// a colour code in quoted text, and the marks that hidden text has left.
func withSpeltControls(s string, found []control) []control {
	if !strings.Contains(s, "1b[") && !strings.Contains(s, hiddenPlaceholder) {
		return found
	}
	for _, m := range speltControl().FindAllStringIndex(s, -1) {
		found = append(found, control{start: m[0], end: m[1]})
	}
	slices.SortFunc(found, func(a, b control) int { return cmp.Compare(a.start, b.start) })
	done := 0
	return slices.DeleteFunc(found, func(c control) bool {
		if c.start < done {
			return true
		}
		done = c.end
		return false
	})
}

// leadingControls returns the length of the controls with which s starts.
func leadingControls(s string) (size int) {
	for _, c := range controlsIn(s) {
		if c.start == size {
			size = c.end
		}
	}
	return size
}

func without(s string, controls []control) string {
	if len(controls) == 0 {
		return s
	}
	var out strings.Builder
	out.Grow(len(s))
	done := 0
	for _, c := range controls {
		out.WriteString(s[done:c.start])
		done = c.end
	}
	out.WriteString(s[done:])
	return out.String()
}

// markHidden puts a placeholder in the place of each run of controls that hide.
func markHidden(s string, controls []control) string {
	var out strings.Builder
	done, onLine := 0, 0
	for _, c := range controls {
		if !c.hides {
			continue
		}
		between, sameRun := s[done:c.start], done > 0 && done == c.start
		done = c.end
		if sameRun {
			continue
		}
		if strings.Contains(between, "\n") {
			onLine = 0
		}
		onLine++
		out.WriteString(between)
		if onLine > maxPlaceholdersOnLine {
			out.WriteString(shortMark)
		} else {
			out.WriteString(hiddenPlaceholder)
		}
	}
	if done == 0 {
		return s
	}
	out.WriteString(s[done:])
	return out.String()
}
