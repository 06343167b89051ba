package sanitize

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/wire/rawjson"
)

const (
	placeholderStart = "[redacted:"
	maxKind          = 48
	digits           = 4 // of each half of a REF
	maxPlaceholder   = len(placeholderStart) + maxKind + len(":]") + 2*digits

	kindConfig = "config"

	// A secret below this length may be a PIN or a dictionary word.
	longSecret = 16
)

func hashOf(value string) [sha256.Size]byte {
	return sha256.Sum256([]byte("mantlet redaction\x00" + value))
}

// fingerprint is the half of a REF that tells secrets apart. It is so short that a great many guesses fit it.
func fingerprint(secret string) string {
	sum := hashOf(secret)
	if len(secret) < longSecret {
		sum[0] = 0
	}
	return hex.EncodeToString(sum[:digits/2])
}

// seal completes a placeholder with a check of what it says. Any process can
// so tell one that was issued from an example, with no key and no shared state.
// To forge one gains nothing: it only gets a call refused.
func seal(kind, fingerprint string) string {
	head := placeholderStart + kind + ":" + fingerprint
	sum := sha256.Sum256([]byte(head))
	return head + hex.EncodeToString(sum[:digits/2]) + "]"
}

// placeholderAt returns what has the shape of a placeholder at the start of s, and its kind if it was issued.
func placeholderAt(s string) (text, kind string) {
	end := strings.IndexByte(s[:min(len(s), maxPlaceholder)], ']')
	if end < 0 {
		return "", ""
	}
	text = s[:end+1]
	kind, ref, _ := strings.Cut(s[len(placeholderStart):end], ":")
	if len(ref) != 2*digits || !ValidKind(kind) || seal(kind, ref[:digits]) != text {
		return text, ""
	}
	return text, kind
}

// cutPlaceholder parts s around its first issued placeholder. If it has none, all of s is before.
func cutPlaceholder(s string) (before, placeholder, after string) {
	for at := 0; ; at++ {
		i := strings.Index(s[at:], placeholderStart)
		if i < 0 {
			return s, "", ""
		}
		at += i
		if text, kind := placeholderAt(s[at:]); kind != "" {
			return s[:at], text, s[at+len(text):]
		}
	}
}

// An edit replaces the bytes of a text from start to end.
type edit struct {
	start, end int
	with       string
}

// edits returns, in order, what makes masked of text. They are as small as its
// placeholders, up to any other change, from which on all the rest is one edit.
func edits(text, masked string) (all []edit) {
	next := edit{}
	for masked != "" {
		kept, placeholder, rest := cutPlaceholder(masked)
		// What split a secret has come to stand after its placeholder.
		if next.with != "" {
			moved := leadingControls(kept)
			next.with, kept, masked = next.with+kept[:moved], kept[moved:], masked[moved:]
		}
		gap := strings.Index(text[next.start:], kept)
		if placeholder == "" && strings.HasSuffix(text[next.start:], kept) {
			gap = len(text) - next.start - len(kept)
		}
		if gap < 0 {
			break
		}
		next.end = next.start + gap
		all = append(all, next)
		next, masked = edit{start: next.end + len(kept), with: placeholder}, rest
	}
	return append(all, edit{next.start, len(text), next.with + masked})
}

// findIssued lists the placeholders of s under any escapes and base64. A part of a
// result comes back amid other text, as in a patch or a command, where no walk opens it.
func (p *pass) findIssued(s string, depth int) {
	const shortest = len(placeholderStart+"k:]") + 2*digits
	if len(s) < shortest || depth > maxNesting {
		return
	}
	text := p.scratch(len(s))
	copy(text, s)
	for i := 0; i < maxNesting && (bytes.IndexByte(text, '\\') >= 0 || bytes.IndexByte(text, '%') >= 0); i++ {
		shorter := unescape(text, nil)
		if len(shorter) == len(text) {
			break
		}
		text = shorter
	}
	plain := rawjson.View(text)
	for _, found, rest := cutPlaceholder(plain); found != ""; _, found, rest = cutPlaceholder(rest) {
		_, kind := placeholderAt(found)
		p.list(span{kind: kind, placeholder: found, rank: issued})
	}
	// From here on, plain has base64 in one alphabet.
	for i, c := range text {
		switch c {
		case '-':
			text[i] = '+'
		case '_':
			text[i] = '/'
		}
	}
	for at := 0; ; {
		start, end, ok := nextToken(plain, at)
		if !ok {
			return
		}
		for at = start; at < end; at++ {
			from := at
			at = base64Block(plain, from)
			if at-from >= shortest*4/3 {
				decoded := p.scratch(at - from)
				size, _ := base64.RawStdEncoding.Decode(decoded, text[from:at]) // What precedes a stray last character is still decoded.
				p.findIssued(rawjson.View(decoded[:size]), depth+1)
			}
		}
		at = min(at, len(plain))
	}
}

// ValidKind reports whether name can be the KIND of a placeholder: 1 to 48
// lower-case letters, digits, hyphens and underscores.
func ValidKind(name string) bool {
	return name != "" && len(name) <= maxKind && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_") == ""
}
