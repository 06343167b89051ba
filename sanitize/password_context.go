package sanitize

import (
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
)

// This file has the passwords that only the lines around them give away.

// nextLine fits the end of a line and the margin of the next. Its groups are a backslash that continues the line, and the next one's indent.
var nextLine = lazyregexp.New(`^[ \t]*(\\?)\r?\n` + lineMargin + `([ \t]*)(- )?`)

var closesElement = lazyregexp.New(`^\r?\n` + lineMargin + `[ \t]*</`)

// onNextLine masks a value that starts on the line after from, which is where that of its name ends.
func (f *search) onNextLine(nameStart, from int, c certainty) (end int, ok bool) {
	s := f.text
	gap := nextLine().FindStringSubmatch(textAfter(s, from))
	if gap == nil {
		return 0, false
	}
	before, at := lineBefore(s, nameStart), from+len(gap[0])
	lead, line := lineLead(before), withoutComment(lineAfter(s, at, maxPassword))
	start, end, isQuoted := quoted(s, at)
	if !isQuoted {
		start, end = argument(s, at)
	}
	value, isOption := s[start:end], s[nameStart] == '-'
	switch sign := s[from-1]; {
	case gap[1] != "" && !strings.HasPrefix(value, "-") && (isOption || sign == '=' || sign == ' '):
	case isOption:
		// As in the arguments of a pod.
		ok = (gap[3] != "" || isQuoted) && lead != nil && !strings.HasPrefix(value, "-")
		return end, ok && f.password(start, end, c)
	case gap[3] != "", !strings.ContainsAny(strings.TrimRight(s[nameStart:from], " \t"), ":=>"):
		return 0, false
	case sign == '>' && s[from-2] != '=':
		if !closesElement().MatchString(textAfter(s, at+len(line))) || line != value || strings.HasPrefix(value, "<") {
			return 0, false
		}
	case isQuoted:
		// What follows must not make it a key, or a part of an expression.
		if strings.Trim(line[min(len(line), end-at+1):], ",;}) ") != "" || gap[2] == "" {
			return 0, false
		}
	case lead == nil, len(gap[2]) <= len(lead[1]), strings.Contains(line, " "), strings.HasSuffix(line, ":"):
		return 0, false
	case !generated(line) && (line != value || skip(line, 0, inName) < len(line) && isCode(line, false) || strings.ContainsAny(line, "._") && wordy(line)):
		return 0, false
	default:
		end = at + len(line)
	}
	return end, f.password(start, end, f.amongSettings(nameStart, start, end, c))
}

func textAfter(s string, at int) string { return s[at:min(len(s), at+lookBack)] }

var (
	capitalised = lazyregexp.New(`^([A-Z][a-z]{2,})+$`)
	// A connection has these beside its password, with values that no label has.
	connectionSetting = lazyregexp.New(`(?i:\b(db_?)?(host(name)?|user(_?name)?|login|database|db(_?name)?|port|server|ur[li]|email|driver))\\?["']? *[:=] *\\?["']?[a-z0-9][\w.@:/-]*\\?["']?\s*([,}\n]|$)`)
	typedField        = lazyregexp.New(`: *(str|string|int|number|bool|boolean)\b`)
	labelValue        = lazyregexp.New(`[:=] *\\?["']?([A-Z][a-z]|[^\x00-\x7f]|\pL+ \pL)`)
)

// isCapitalisedPassword reports whether the word from start to end, under a name for a password, is one. It is not if it
// is the word for password in some language, or stands among labels or types and not beside a host or a user.
func isCapitalisedPassword(s, name string, start, end int) bool {
	word := s[start:end]
	if len(word) < 5 || len(word) > 32 || word[0] > 'Z' || word[0] < 'A' || nameCertainty(name) != likely || !capitalised().MatchString(word) || mentionsPassword(word) {
		return false
	}
	around := s[max(0, start-lookBack):start] + "0" + s[end:min(len(s), end+lookBack)]
	if typedField().MatchString(around) {
		return false
	}
	return connectionSetting().MatchString(around) || strings.EqualFold(name, "password") && strings.ToLower(word[1:]) == word[1:] && !labelValue().MatchString(around)
}

// amongSettings returns c, or certain for a capitalised password.
func (f *search) amongSettings(nameStart, start, end int, c certainty) certainty {
	if c == likely && start < end && isCapitalisedPassword(f.text, f.text[nameStart:skip(f.text, nameStart, inName)], start, end) {
		return certain
	}
	return c
}

// settingKey stands for the key of a value in JSON that is surely a password. It is not UTF-8, as no real key can be.
const settingKey = "\xffpassword"

// shellWord is a word of a command, and shellOptions are any number of options.
const (
	shellWord    = `(?:'[^'\n]*'|"[^"\n]*"|[^\s'";|&<>\x60-][^\s;|<>\x60]*)`
	shellOptions = `(?: +-\w+(?: +\d+)?)*`
	commandEnd   = `[ \t]*(?:$|[\r\n;|&>)"'\x60#])`
)

var (
	// positional fits a command from the name of a program that takes a password with no option. Its group is the password.
	positional = lazyregexp.New(`^(?:\w+passwd` + shellOptions + ` +-(?:\w*n\w*(?: +-)?b|\w*b\w*(?: +-)?n)\w*(?: +\d+)?` + shellOptions + ` +[^\s\d-]\S*|` +
		`\w+passwd(?: +-[a-mo-zA-Z]+(?: +\d+)?)* +-[a-mo-zA-Z]*b[a-mo-zA-Z]*(?: +\d+| +-[a-mo-zA-Z]+)*(?: +` + shellWord + `){2}|` +
		`(?:openssl passwd|mkpasswd)(?: +-(?:salt|m|S) +\S+| +-[\w=-]+)*|change_password +` + shellWord + `|auth-pass +\w[\w-]*) +(` + shellWord + `)` + commandEnd)
	// pipedIn fits what is echoed to the program whose name follows it.
	pipedIn = lazyregexp.New(`\b(?:echo(?: -[ne]+)?|printf(?: ['"]?%s\S*)?) +(\S[^|]*)\| *(?:sudo +)?(?:/\S*/)?$`)
	// account fits a line for chpasswd up to its password.
	account = lazyregexp.New(`^` + lineMargin + `[ \t]*(?:- )?[a-zA-Z_$][\w.$-]*:\S`)
)

// passwordTool reads the command of a program that sets a password, whose name is at nameStart, and reports whether it is one.
func (f *search) passwordTool(nameStart, nameEnd int) bool {
	s := f.text
	name, rest := strings.TrimPrefix(s[nameStart:nameEnd], "-"), lineAfter(s, nameEnd, lookBack) // as a diff may have it
	nameStart = nameEnd - len(name)
	switch {
	case name == "chpasswd":
		f.accounts(nameStart, nameEnd, rest)
	case name == "smbpasswd", name == "passwd" && !strings.HasSuffix(s[:nameStart], "openssl "):
		f.piped(nameStart)
		return false
	case name == "passwd", name == "htpasswd", name == "mkpasswd", name == "change_password", name == "auth-pass", strings.HasSuffix(name, "o_passwd"):
		if name == "passwd" {
			nameStart -= len("openssl ")
		}
		f.piped(nameStart)
		match := positional().FindStringSubmatchIndex(s[nameStart : nameEnd+len(rest)])
		if match == nil {
			return false
		}
		start, end := argument(s, nameStart+match[2])
		f.password(start, end, certain)
	default:
		return false
	}
	return true
}

// echoed returns the text that is piped to the program at at.
func (f *search) echoed(at int) (start, end int) {
	before := lineBefore(f.text, at)
	if !strings.Contains(before, "|") {
		return 0, 0
	}
	match := pipedIn().FindStringSubmatchIndex(before)
	if match == nil {
		return 0, 0
	}
	return argument(f.text[:at-len(before)+match[3]], at-len(before)+match[2])
}

// piped masks what is echoed to the program at at, which may be a password twice over.
func (f *search) piped(at int) {
	start, end := f.echoed(at)
	for line := range strings.SplitSeq(f.text[start:end], `\n`) {
		f.password(start, start+len(line), certain)
		start += len(line) + len(`\n`)
	}
}

// accounts reads the user:password lines that chpasswd is given: by a pipe, a here-string, a here-document or cloud-init's list.
func (f *search) accounts(nameStart, nameEnd int, rest string) {
	s := f.text
	start, end := f.echoed(nameStart)
	if i := strings.Index(rest, "<<<"); i >= 0 {
		start, end = argument(s, skipBlanks(s, nameEnd+i+len("<<<")))
	}
	for line := range strings.SplitSeq(s[start:end], `\n`) {
		if user, _, ok := strings.Cut(line, ":"); ok {
			f.password(start+len(user)+1, start+len(line), certain)
		}
		start += len(line) + len(`\n`)
	}
	if end > 0 || !strings.Contains(rest, "<<") && rest != ":" {
		return
	}
	const maxLines = 16
	at := nameEnd
	for range maxLines {
		step := strings.IndexByte(textAfter(s, at), '\n')
		if step < 0 {
			return
		}
		at += step + 1
		line := lineAfter(s, at, lookBack)
		if lead := account().FindString(line); lead != "" {
			f.password(at+len(lead)-1, at+len(line), certain)
		} else if !strings.Contains(line, "list:") && !strings.Contains(line, "expire:") {
			return
		}
	}
}
