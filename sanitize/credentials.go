package sanitize

import (
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
)

const (
	kindPrivateKey  = "private-key"
	kindURLPassword = "url-password"

	dashes = "-----"
	// keyLine is shorter than the first line of any key, and keyGap longer than the headers before it.
	keyLine, keyGap = 40, 160
	maxUserinfo     = 512
)

// privateKeys finds the keys of PEM, OpenSSH and PGP, also where only their head or tail is shown.
func (f *search) privateKeys() {
	s := f.text
	for at, done := 0, 0; ; {
		i := strings.Index(s[at:], "PRIVATE KEY")
		if i < 0 {
			return
		}
		label := at + i
		at = label + len("PRIVATE KEY")
		rest, closed := strings.CutPrefix(strings.TrimPrefix(s[at:], " BLOCK"), dashes)
		floor := max(done, label-keyLine)
		if !closed || floor > label {
			continue
		}
		open, end := floor+strings.LastIndex(s[floor:label], dashes), len(s)-len(rest)
		switch {
		case open < floor:
		case strings.HasPrefix(s[open:], dashes+"BEGIN"):
			at = f.keyAfter(open, end)
		case strings.HasPrefix(s[open:], dashes+"END"):
			start := open
			for start > done {
				to := done + len(strings.TrimRight(s[done:start], "=\r\n"))
				from := done + skipBack(s[done:], to-done, inBase64)
				if to-from < keyLine && start < open || to == from {
					break
				}
				start = from
			}
			if open-start >= keyLine {
				f.add(start, end, kindPrivateKey, shaped)
			}
		}
		done = at
	}
}

// keyAfter masks the key under the header from start to at, and returns where it ends. Only
// base64 and blanks go, or a command between the two markers would be hidden from an approver.
func (f *search) keyAfter(start, at int) int {
	s := f.text
	last, lines, full := at, 0, false // last is the end of what is masked so far
	for at < len(s) && at-last <= keyGap && !strings.HasPrefix(s[at:], dashes) {
		if s[at] == '\\' {
			at += 2
			continue
		}
		end := skip(s, at, inBase64)
		if end == at {
			at++
			continue
		}
		end = len(s) - len(strings.TrimLeft(s[end:], "="))
		// The last line is of any length. A line's number is not it.
		isLast := full && (end-at)%4 == 0 && !numeric(s[at:end]) && strings.Contains(s[end:min(len(s), end+keyLine)], dashes+"END")
		if end-at >= keyLine || isLast {
			if !blank(s[last:at]) {
				if lines > 0 {
					f.add(start, last, kindPrivateKey, shaped)
				}
				start = at
			}
			last, lines, full = end, lines+1, end-at >= keyLine
		}
		at = end
	}
	if lines == 0 {
		return last
	}
	if at < len(s) && blank(s[last:at]) && strings.HasPrefix(s[at:], dashes+"END") {
		label, _, ok := strings.Cut(s[at+len(dashes):min(len(s), at+leadIn)], dashes)
		if ok && strings.Trim(label, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 ") == "" {
			last = at + len(label) + 2*len(dashes)
		}
	}
	f.add(start, last, kindPrivateKey, shaped)
	return last
}

func numeric(s string) bool { return skip(s, 0, isDigit) == len(s) }

func blank(s string) bool {
	for s != "" {
		rest := strings.TrimPrefix(strings.TrimPrefix(strings.TrimLeft(s, " \t\r\n"), `\r`), `\n`)
		if len(rest) == len(s) {
			return false
		}
		s = rest
	}
	return true
}

// urlPasswords finds the password in scheme://user:password@host, and a token in the user's place.
func (f *search) urlPasswords() {
	if strings.IndexByte(f.text, '@') < 0 {
		return
	}
	f.oraclePasswords()
	// PHP escapes the slashes in JSON.
	for _, slashes := range []string{"://", `:\/\/`} {
		// Colons are common, so the slashes alone are quicker to rule out.
		if !strings.Contains(f.text, slashes[1:]) {
			continue
		}
		for at := 0; ; {
			i := strings.Index(f.text[at:], slashes)
			if i < 0 {
				break
			}
			at += i + len(slashes)
			rest, _, _ := strings.Cut(f.text[at:min(len(f.text), at+maxUserinfo)], slashes)
			if end := strings.IndexAny(rest, " \t\r\n\"'`\\"); end >= 0 {
				rest = rest[:end]
			}
			https := strings.HasSuffix(f.text[:at-len(slashes)], "https")
			start, end := credential(rest, https)
			// Markup and tables end a URL with these, and a generated password has them by chance.
			if cut := strings.IndexAny(rest, "<>|"); cut >= 0 && (cut < start || !generated(rest[start:end]) || strings.Contains(rest[start:end], "</") || strings.Contains(rest[start:min(cut, end)], "@")) {
				start, end = credential(rest[:cut], https)
			}
			if start < end {
				f.add(at+start, at+end, kindURLPassword, named)
			}
		}
	}
}

// oracleLogin fits user/password@database. Its group is the password.
var oracleLogin = lazyregexp.New(`^(?:jdbc:oracle:\w+:|sqlplus (?:-\w+ )*)\w+/"?([^\s"]+?)"?@`)

func (f *search) oraclePasswords() {
	for _, lead := range []string{"jdbc:oracle:", "sqlplus "} {
		for at := 0; ; at++ {
			i := strings.Index(f.text[at:], lead)
			if i < 0 {
				break
			}
			at += i
			if match := oracleLogin().FindStringSubmatchIndex(lineAfter(f.text, at, lookBack)); match != nil {
				f.password(at+match[2], at+match[3], certain)
			}
		}
	}
}

// credential returns where the secret is in what follows a URL's slashes.
func credential(rest string, https bool) (start, end int) {
	end = strings.IndexByte(rest, '@')
	if end < 0 {
		return 0, 0
	}
	user, password, _ := strings.Cut(rest[:end], ":")
	// People leave @ and / unescaped in a password. But a port and a path are not one, nor is an image's tag.
	port, _, hasPath := strings.Cut(password, "/")
	digits := skip(password, 0, isDigit)
	if strings.ContainsAny(user, "/?#[") || strings.HasPrefix(rest[end:], "@sha256:") ||
		hasPath && (numeric(port) && port != "" || strings.Contains(strings.ToLower(port), "port")) ||
		digits > 0 && digits < len(password) && strings.IndexByte("?#,;)", password[digits]) >= 0 {
		return 0, 0
	}
	host, _, _ := strings.Cut(rest[end:], "/")
	host, _, _ = strings.Cut(host, "?")
	end += strings.LastIndexByte(host, '@')
	// The user's name may be a mail address.
	user, password, _ = strings.Cut(rest[:end], ":")
	switch {
	case password != user && password != "" && password != "x-oauth-basic" && !standsIn(password):
		return len(user) + 1, end
	// Git hosts take a token as the user. The key in a Sentry DSN is public.
	case https && len(user) >= 2*longSecret && skip(user, 0, inName) == len(user) && !wordy(user) && entropy(user) > 3 && !strings.Contains(host, "sentry"):
		return 0, len(user)
	}
	return 0, 0
}
