package sanitize

import (
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
	"github.com/mantlet-mcp/mantlet/internal/wordshape"
)

// maxValue is longer than any value that a vendor's rule takes after a name.
const maxValue = 512

// An assignment is a name, an operator and a value that could be a token.
type assignment struct{ nameEnd, start, end int }

// assignmentAt reads on from the name around at.
func assignmentAt(s string, at int) (a assignment, ok bool) {
	near := s[:min(len(s), at+leadIn)]
	a.nameEnd = skip(near, at, inName)
	sign := skip(near, a.nameEnd, inName|beforeSign)
	a.start = skip(near, sign, isSign)
	// A question mark alone starts a URL's query.
	if a.start == sign || near[sign:a.start] == "?" {
		return a, false
	}
	a.start = len(near) - len(strings.TrimLeft(near[a.start:], "=`'\"\\ \t\r\n"))
	a.end = skip(s[:min(len(s), a.start+maxValue)], a.start, inValue)
	value := s[a.start:a.end]
	if len(value) < minToken || len(value) < 2*longSecret && !hasDigit(value) {
		return a, false
	}
	// Code assigns its own identifiers. A file of settings quotes a value, or has no blank before it.
	return a, s[a.start-1] != ' ' || !wordy(value[len(minifiedOwner().FindString(value)):]) || strings.ContainsAny(value, "+/")
}

// minifiedOwner fits the e2 of e2.tokenTable, which is too short to pass for a word.
var minifiedOwner = lazyregexp.New(`^[a-z]{1,2}\d{1,2}\.`)

// name returns all of the name around at.
func (a assignment) name(s string, at int) string {
	floor := max(0, at-leadIn)
	return s[floor+skipBack(s[floor:], at-floor, inName) : a.nameEnd]
}

// generic stands in for the expression of gitleaks' rule of that name, which takes
// any "key" or "api" for a secret's name, and is slow. The rule's word lists still apply.
func (f *search) generic(r *rule, at int, a assignment) {
	s := f.text
	if strings.Trim(s[a.nameEnd:a.start], "=:>?`'\"\\ \t") != "" || !namesSecret(a.name(s, at)) {
		return
	}
	end := skip(s, a.end, inValue)
	f.cover(r, end)
	value := strings.TrimRight(s[a.start:end], ".:")
	switch unpadded := strings.TrimRight(value, "="); {
	case !hasDigit(value), strings.HasPrefix(s[end:], "("), strings.HasPrefix(s[end:], "@"):
	case strings.Trim(value, "0123456789.-+") == "": // a count, an amount, a time
	case slug().MatchString(value) && strings.Trim(value, "0123456789abcdefABCDEF-") != "":
	case strings.Contains(value, ":"), strings.Contains(value, "/") && skip(unpadded, 0, inBase64) < len(unpadded): // a URL, a time, a path
	case len(value) == 42 && strings.HasPrefix(value, "0x"): // An account on a blockchain is called a token too.
	case !r.allows(value):
		end = a.start + len(value)
		// A generated password goes on past its first symbol.
		for {
			next := len(s) - len(strings.TrimLeft(s[end:], "#$!%^*"))
			if next == end || skip(s, next, inName) == next {
				break
			}
			end = skip(s, next, inName)
		}
		f.add(a.start, end, r.ID, r.rank)
		f.cover(r, end)
	}
}

// slug fits the name of a secret, a key file or an algorithm, such as s3-prod-creds.
var slug = lazyregexp.New(`^(?:(?:[a-z]*\d*[-._]){2,}[a-z]*\d*|(?:[A-Z]*\d*[-._]){2,}[A-Z]*\d*)$`)

// wordy reports whether s is made of words and numbers. In a random token the
// kind of character changes about every second byte.
func wordy(s string) bool {
	parts, size := 0, 0
	var before byte
	for i := range len(s) {
		var kind byte
		switch c := s[i]; {
		case 'a' <= c && c <= 'z':
			kind = 'a'
		case 'A' <= c && c <= 'Z':
			kind = 'A'
		case '0' <= c && c <= '9':
			kind = '0'
		}
		if kind != 0 && kind != before && (kind != 'a' || before != 'A') {
			parts++
		}
		before = kind
		if kind != 0 {
			size++
		}
	}
	return size >= 3*parts && strings.Trim(s, "0123456789abcdefABCDEF-") != ""
}

var (
	secretName = lazyregexp.New(`(secret|passw(or)?d|passphrase|credential|cred|token|(^|_)auth|authorization|` +
		`(api|access|auth|private|signing|encryption|master|license|app|account|client|service|session|subscription|admin)_?key)s?(_|\d|$)|_pass$|^pwd$`)
	// An agent must pass on a page token, an object's key and an idempotency key as it got them.
	handleName = lazyregexp.New(`(^|_)(next)?(page|paging|pagination|next|prev|previous|continuation|continue|cursor|sync|resume|resumption|progress|idempotency|` +
		`skip|scroll|starting|after|before|confirm|confirmation|task|folder|document|spreadsheet|` +
		`request|change|delta|cancel|cancellation|lock|csrf|xsrf|public|publishable|cache|sort|partition|primary|foreign|object|issue)_?(token|key)|project_?key|^client_token$`)
	// Some services call the id of a document, or of a part of one, its token. In the environment such a name is a service's.
	documentName = lazyregexp.New(`(^|_)(file|doc|docs|docx|wiki|node|obj|sheet|slides?|bitable|base|table|record|block|board|whiteboard|mindnote|minutes?|` +
		`image|media|attachment|parent|space|template)_?tokens?$`)
	// These say something about a secret, or about its vendor.
	factName = lazyregexp.New(`_(id|ids|name|username|arn|ref|commit|url|uri|endpoint|host|file|path|dir|type|method|mode|version|address|hash|digest|sha\d*|` +
		`fingerprint|prefix|at|time|date|expiry|expires|expiration)$`)
)

func namesSecret(name string) bool {
	snake := wordshape.SnakeCase(name)
	if name != strings.ToUpper(name) && documentName().Match(snake) {
		return false
	}
	// In the environment, any KEY is one, and PWD is a folder.
	return name != "PWD" && (strings.HasSuffix(name, "_KEY") || secretName().Match(snake)) && !handleName().Match(snake) && !factName().Match(snake)
}
