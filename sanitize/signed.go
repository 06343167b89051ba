package sanitize

import (
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
)

var (
	// signedLink fits a link that opens one file for a time. Most say so by a signature.
	signedLink = lazyregexp.New(`(?i)(?:[?&;]|\\u0026)(?:(?:x-[a-z]+-|q-)?signature|sig)=|/object/sign/|alt=media|^https://[\w.-]+\.githubusercontent\.com/`)
	// signingParameter fits what such a link needs, and that opens nothing else without the secret key.
	signingParameter = lazyregexp.New(`(?i)(?:[?&;]|\\u0026)(?:x-[a-z]+-credential|(?:x-[a-z]+-)?security-token|\w*access_?(?:key_?)?id|key-pair-id|q-ak|` +
		`(?:x-[a-z]+-|q-)?signature|sig|policy|token|jwt)=([^&\\]+)`)
	// A token of any other kind is good for more than the link.
	signingKinds = []string{"aws-access-token", "alibaba-access-key-id", kindGeneric, "jwt"}
)

// spareSignedLinks takes back the findings without which a signed link would not work.
func (f *search) spareSignedLinks() {
	if len(f.found) == 0 {
		return
	}
	var needed []extent
	for s, at := f.text[f.floor:], 0; ; {
		i := strings.Index(s[at:], "http")
		if i < 0 {
			break
		}
		at += i
		link := s[at:]
		if end := strings.IndexAny(link, " \t\r\n\"'<>"); end >= 0 {
			link = link[:end]
		}
		if strings.Contains(link, "?") && signedLink().MatchString(link) {
			for _, match := range signingParameter().FindAllStringSubmatchIndex(link, -1) {
				needed = append(needed, extent{at + match[2], at + match[3]})
			}
		}
		at += len(link)
	}
	f.found = slices.DeleteFunc(f.found, func(sp span) bool {
		i, _ := slices.BinarySearchFunc(needed, sp.start, func(e extent, at int) int { return e.end - 1 - at })
		return i < len(needed) && needed[i].start <= sp.start && sp.rank != issued && slices.Contains(signingKinds, sp.kind)
	})
}
