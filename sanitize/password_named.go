package sanitize

import (
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
)

var (
	// afterName fits what leads from a name to its value. Its groups are those of the constants below.
	afterName = lazyregexp.New(`^(?:(?:\\?["']?,?\s*(?:\n` + lineMargin + `)?\s*\\?["']?(?i:(?:parameter)?value)\\?["']? ?[:=]|" \{[^{}]*?\sdefault *=)( *)|` +
		`(?:\\?["']\]?|\*\*|\[\d*\]|(?i: for \S+))?[ \t]*(?:: ?&?[\w.\[\]]+\?? |(?i: (?:as )?string ))?(:=|=>|\?=|<- |[!=]==?|:\*\* |[:=])[ \t]*|` +
		`((?:"| \w+="[^"<>]*"|</(?:key|name)>\s*(?:\n` + lineMargin + `)?\s*<(?:string|value))?>)(?:<!\[CDATA\[)?|(\(|\\?["'] ?, ?|["']?[)\]]? (?:\|\||\?\?|or) )|([ \t]+))`)
	// beforeValue fits what YAML may put between a name and its value: a tag, an anchor, or the head of a block, which is its group.
	beforeValue = lazyregexp.New(`^(?:!!str +|&\w+ +|([|>][-+]?\r?\n` + lineMargin + ` +))`)
	startsLine  = lazyregexp.New(`^` + lineMargin + `([ \t]*)(?:- |[#;] ?|export |(?i:set) (?:-[gx]+ )?|ENV |ARG )?["']?$`)
	// afterSetting fits the end of another name's value in a connection string.
	afterSetting = lazyregexp.New(`(?i)\b(host|port|user|dbname|sslmode)=[^\s,]+ $|://.*[?&]$`)
	netrcEntry   = lazyregexp.New(`\b(machine\s+\S+|default\s+login\s+\S+|machine\s+\S+\s+login\s+\S+)\s+$|\b(machine|login) \S+\r?\n.*$`)
	// directive fits the names that only a server's config has.
	directive = lazyregexp.New(`(?i)^(requirepass|masterauth|rootpw|bindpw|auth_pass|wpa-(psk|passphrase))$`)
	// passwordVerb fits a command up to the bare word before its password.
	passwordVerb = lazyregexp.New(`\b(mysqladmin|mariadb-admin|nmcli) [^\n]*$`)
	sqlAccount   = lazyregexp.New(`(?i)\b(create|alter)\s+(user|role|login)\b|\bgrant\s.*\sto\s`)
)

const (
	byValue   = 1 + iota // name: DB_PASSWORD, and then value:
	bySign               // an assignment or a comparison
	byElement            // XML
	byCall               // setPassword("…"), define('DB_PASSWORD', '…')
	byBlank              // an option, SQL, .netrc
)

// namedPassword reads the value of the name that has a cue at at.
func (f *search) namedPassword(at int) int {
	s := f.text
	floor := max(0, at-leadIn)
	nameStart, nameEnd := floor+skipBack(s[floor:], at-floor, inName), skip(s[:min(len(s), at+leadIn)], at, inName)
	name := s[nameStart:nameEnd]
	if f.passwordTool(nameStart, nameEnd) {
		return nameEnd
	}
	// Most cues are in a sentence, or are a name that is used and not set.
	next := skipBlanks(s, nameEnd)
	if next == len(s) || strings.IndexByte("=:><[(\"'\\\r\n", s[next]) < 0 && !endsAsPassword(name) {
		return nameEnd
	}
	c := nameCertainty(name)
	if c == never || c == symbolic && !strings.ContainsAny(lineAfter(s, nameEnd, leadIn), passwordSymbols) {
		return nameEnd
	}
	match := afterName().FindStringSubmatchIndex(s[nameEnd:min(len(s), nameEnd+lookBack)])
	if match == nil {
		if name[0] == '-' {
			f.onNextLine(nameStart, len(s)-len(strings.TrimLeft(s[nameEnd:], `"',`)), c)
		}
		return nameEnd
	}
	how := byValue
	for match[2*how] < 0 {
		how++
	}
	before, from := lineBefore(s, nameStart), nameEnd+match[1]
	// In a file of settings, a password may start as an operator goes on.
	if s[nameEnd] == '=' && how == bySign && generated(lineAfter(s, nameEnd+1, maxPassword)) && lineLead(before) != nil {
		from = nameEnd + 1
	}
	if from < len(s) && strings.IndexByte("\\\r\n", s[from]) >= 0 {
		if end, ok := f.onNextLine(nameStart, from, c); ok {
			return end
		}
	}
	onlySymbolic := c == symbolic
	isVariable := c == likely && name == strings.ToUpper(name) && name[0] != '-'
	if from+1 < len(s) && strings.IndexByte("N@bur", s[from]) >= 0 && (s[from+1] == '"' || s[from+1] == '\'') {
		from++ // a literal's type in SQL Server, C# and Python
	}
	if lead := beforeValue().FindStringSubmatch(s[from:min(len(s), from+lookBack)]); lead != nil && how == bySign {
		from += len(lead[0])
		if line := lineAfter(s, from, maxPassword); lead[1] != "" {
			f.password(from, from+len(line), min(c, likely))
			return from
		}
	}
	if rest := lineAfter(s, from, maxPassword); strings.HasPrefix(rest, `"""`) && strings.Count(rest, `"""`) == 2 {
		from += len(`""`)
	} else if inside, _, closed := strings.Cut(strings.TrimPrefix(rest, "`"), "`"); closed && rest[0] == '`' && how == bySign && !strings.ContainsAny(inside, " /") {
		// Go, JavaScript and Markdown quote so. A shell runs what is inside, which has a blank or is a word.
		f.password(from+1, from+1+len(inside), min(c, possible))
		return from
	}
	start, end, isQuoted := quoted(s, from)
	if isQuoted && (skip(s, end+1, inName) > end+1 && s[end+1] != '.' && s[end] != '\\' || joinsStrings(s[start:end])) {
		return nameEnd // The quote ended the string that the name is in.
	}
	switch how {
	case byValue:
		if isVariable {
			c = certain
		}
		if !isQuoted {
			start, end = from, from+len(withoutComment(lineAfter(s, from, maxPassword)))
		}
	case bySign:
		tight := s[nameEnd:from] == "="
		if c == likely && tight && (isVariable || name[0] == '-' || strings.ContainsAny(before[max(0, len(before)-1):], " ?&") && afterSetting().MatchString(before)) {
			c = certain
		}
		switch {
		case strings.HasSuffix(before, "${"):
			// A shell's default value.
			fallback, _, _ := strings.Cut(lineAfter(s, from, maxPassword), "}")
			if !strings.HasPrefix(fallback, "?") && !strings.HasPrefix(fallback, "+") {
				start, end = from+len(fallback)-len(strings.TrimPrefix(fallback, "-")), from+len(fallback)
			}
		case !isQuoted:
			start, end, c = f.bareValue(nameStart, nameEnd, from, c)
		}
	case byElement:
		text, _, closed := strings.Cut(lineAfter(s, from, maxPassword), "</")
		if !closed || strings.HasPrefix(text, "<") {
			return nameEnd
		}
		// Translations are kept under such attributes too.
		if s[nameEnd] == '"' || !strings.HasPrefix(s[from+len(text):], "</"+name) {
			c = min(c, possible)
		}
		start, end = from, from+len(strings.TrimSuffix(text, "]]>"))
	case byCall:
		switch inList := strings.Contains(s[nameEnd:from], ","); {
		case c != likely, inList && name[0] != '-' && !strings.HasSuffix(strings.TrimRight(before, ` "'\`), "("):
			c = never
		case !strings.Contains(before, "define("):
			c = possible
		}
	case byBlank:
		start, end = argument(s, from)
		c = f.afterBlank(nameStart, name, c, end, isQuoted)
	}
	if onlySymbolic {
		c = min(c, symbolic)
	}
	if how == bySign || how == byElement {
		c = f.amongSettings(nameStart, start, end, c)
	}
	if f.password(start, end, c) {
		return end
	}
	// Code may hold another name, but a long value is not read again for each.
	return max(nameEnd, end-leadIn)
}

// secretWord reads what follows the word "secret": a Kubernetes manifest, or the value of a name.
func (f *search) secretWord(at int) int {
	f.namedPassword(at)
	if at >= f.manifestsRead {
		f.manifestsRead = f.kubernetesSecrets(at)
	}
	return at
}

// lineLead returns the match of startsLine, if nothing else is before a name on its line.
func lineLead(before string) []string {
	if len(before) == lookBack {
		return nil
	}
	return startsLine().FindStringSubmatch(before)
}

func endsAsPassword(name string) bool {
	last := name[len(name)-1] | ' '
	return last == 'k' || last == 'h' || last == 'd' && !strings.HasSuffix(name, "ed") || last == 'w' || strings.HasSuffix(name, "phrase") || hasPrefixFold(name[max(0, len(name)-4):], "pass")
}

// joinsStrings reports whether s is the code between two strings.
func joinsStrings(s string) bool {
	s = strings.Trim(s, `"'`)
	return len(s) > 1 && !generated(s) && (strings.ContainsAny(s[:1], "+.,") && strings.ContainsAny(s[len(s)-1:], "+.,(") || s[0] == ' ' || s[0] == ',' || s[0] == ')' && strings.ContainsAny(s, " ("))
}

func withoutComment(line string) string {
	line, _, _ = strings.Cut(line, " #")
	return strings.TrimRight(line, " \t")
}

// afterBlank says how sure a word is to be a password when only a blank parts it from a name, as is also so in a sentence.
func (f *search) afterBlank(nameStart int, name string, c certainty, end int, isQuoted bool) certainty {
	s := f.text
	earlier, rest := s[max(0, nameStart-lookBack):nameStart], strings.TrimLeft(lineAfter(s, end, leadIn), `"' `)
	switch {
	case !isQuoted && strings.HasPrefix(s[skipBlanks(s, nameStart+len(name)):], "-"):
		return never
	case name[0] == '-' && (isQuoted || rest == "" || rest[0] == '-' || rest[0] == '\\'):
		return c
	case directive().MatchString(name) && (isQuoted || rest == "" || rest[0] == '#') && (lineLead(lineBefore(s, nameStart)) != nil || hasPrefixFold(earlier[max(0, len(earlier)-len("set ")):], "set ")):
		return certain
	case name == "password" && (rest == "" || strings.HasPrefix(rest, "ifname ")) && passwordVerb().MatchString(earlier):
		return certain
	case name == "password" && (strings.Contains(earlier, "machine") || strings.Contains(earlier, "login")) &&
		(rest == "" || strings.HasPrefix(rest, "login ") || strings.HasPrefix(rest, "account ") || strings.HasPrefix(rest, "machine ")) && netrcEntry().MatchString(earlier):
		return certain
	case (isQuoted || name == "PASSWORD") && strings.EqualFold(name, "password") && sqlAccount().MatchString(earlier):
		if isQuoted {
			return certain
		}
		return possible
	case name[0] == '-', isQuoted, rest == "" && c == likely && lineLead(lineBefore(s, nameStart)) != nil && !isCode(s[skipBlanks(s, nameStart+len(name)):end], false):
		return possible
	}
	return never
}

// identifiedBy reads the password of SQL's IDENTIFIED BY.
func (f *search) identifiedBy(at int) int {
	s := f.text
	if at < len("identi") || !hasPrefixFold(s[at-len("identi"):], "identi") {
		return at
	}
	lead := identified().FindString(s[at:min(len(s), at+lookBack)])
	if lead == "" {
		return at
	}
	start, end := argument(s, at+len(lead))
	switch isQuoted, earlier := start > at+len(lead), s[max(0, at-lookBack):at]; {
	case isQuoted && (s[at] == 'F' || sqlAccount().MatchString(earlier)) && !joinsStrings(s[start:end]):
		f.password(start, end, certain)
	case sqlAccount().MatchString(earlier):
		f.password(start, end, likely)
	}
	return end
}

var identified = lazyregexp.New(`(?i)^fied\s+(with\s+\S+\s+)?(by|as)\s+(password\s+)?`)
