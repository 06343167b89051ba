package sanitize

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Personal is a set of kinds of personal data.
type Personal uint8

// The kinds of personal data.
const (
	Email Personal = 1 << iota
	Card
	IBAN
	Phone
)

var personalKinds = []string{"email", "card", "iban", "phone"}

// PersonalKind returns the kind that has this KIND in its placeholders, or the empty set.
func PersonalKind(name string) Personal {
	if i := slices.Index(personalKinds, name); i >= 0 {
		return 1 << i
	}
	return 0
}

// WithPersonal returns a Masker that also masks these kinds of personal data.
// With none it returns m, even if that is nil.
func (m *Masker) WithPersonal(kinds Personal) *Masker {
	if kinds == 0 {
		return m
	}
	with := *cmp.Or(m, &noSecrets)
	with.personal |= kinds
	return &with
}

// personalSpans finds the personal data in s, which is the value of the member key.
func (p *pass) personalSpans(key, s string) (spans []span) {
	add := func(start, end int, kind string) {
		if !p.rules.excepts(kind, s[start:end]) {
			spans = append(spans, span{start, end, kind, p.personalPlaceholder(kind, s[start:end]), shaped})
		}
	}
	if p.personal&Email != 0 {
		findEmails(s, add)
	}
	if p.personal&^Email != 0 {
		findNumbers(p.personal, key, s, add)
	}
	return spans
}

// personalRefs are the placeholders that one message has been given for personal data.
type personalRefs struct {
	byValue map[string]string
	taken   map[[2]byte]bool
}

// maxRefTries bounds the work for a message with more values than there are REFs.
const maxRefTries = 64

// personalPlaceholder moves on from a REF that another value of the message has. In a table of
// a thousand rows some would else look like one person, and two keys of an object like one key.
func (p *pass) personalPlaceholder(kind, value string) string {
	if placeholder, ok := p.refs.byValue[value]; ok {
		return placeholder
	}
	if p.refs.byValue == nil {
		p.refs = personalRefs{map[string]string{}, map[[2]byte]bool{}}
	}
	sum := hashOf(value)
	ref := [2]byte(sum[:])
	// A card's issuer and last four digits are often known, and 16 bits would give away the rest.
	if kind == "card" {
		ref[0] = 0
	}
	for try := 0; p.refs.taken[ref] && !p.refsByValue && try < maxRefTries; try++ {
		ref[0]++
	}
	placeholder := seal(kind, fmt.Sprintf("%x", ref))
	p.refs.byValue[strings.Clone(value)], p.refs.taken[ref] = placeholder, true
	return placeholder
}
