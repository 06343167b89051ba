package sanitize

import (
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
)

var (
	// nextSetting fits the start of another name's value in the same word.
	nextSetting   = lazyregexp.New(`[,;&][A-Za-z_][A-Za-z_. ]{2,}[=:]`)
	connectionKey = lazyregexp.New(`(?i)\b(server|host|source|database|catalog|user ?(id|name)?|uid|driver|dsn|port)=|\w://`)
	// expression fits the start of code: a member, a call, an index, a generic type, an operator.
	expression = lazyregexp.New(`^[-+!*&@$:(\[{]*[A-Za-z_$]\w*((\??\.|->|::)#?[A-Za-z_$]\w*)*([(\[<]|\{\w*(:|$)|[)\]}!?,;]*$|[)\]}]*([,;?]|\|\||&&|==)|\+)|^[!-]*\d([,;)}]|$)|^[(\[{/|>]|` +
		// Compilers put dollar signs in names, and minifiers leave no blank in a quotient or after a list of parameters.
		`^(_[a-z]\w*(\$\w+)+|[a-z]\w*(\$\w+)+(\[\d+\]|\.[a-z]\w*))(\[\d+\])?[,;)]*$|^[a-z]\w*(\.[a-z]\w*)+[*/][a-z]\w*\.[a-z]|^\w+\}\)(\{|=>)`)
)

// bareValue returns the value without quotes that starts at from, and how sure it is to be a password and not code.
func (f *search) bareValue(nameStart, nameEnd, from int, c certainty) (start, end int, _ certainty) {
	s := f.text
	before, name, sign, line := lineBefore(s, nameStart), s[nameStart:nameEnd], s[nameEnd:from], withoutComment(lineAfter(s, from, maxPassword))
	lead := lineLead(before)
	// Code is indented, or sits among lines that end in its punctuation.
	lineStart := nameStart - len(before)
	above := strings.TrimRight(s[max(0, lineStart-leadIn):lineStart], " \r\n")
	amidCode := strings.TrimRight(above, ",{(;") != above
	if lead != nil && (sign == "=" || sign == ": " || sign == " = " && lead[1] == "") && generated(line) &&
		(lead[1] == "" || !amidCode || !strings.ContainsAny(line[len(line)-1:], ",;")) {
		return from, from + len(line), c
	}
	// The value is empty, and another setting follows.
	if word, _, ok := strings.Cut(line, "="); ok && sign == "= " && lead == nil && skip(word, 0, inName) == len(word) && !hasDigit(word) {
		return from, from, never
	}
	// Code compares names, grep names /etc/passwd, and a tag or a template has blanks in it.
	if line == "" || line[0] == ',' || strings.Contains(sign, "==") || strings.Contains(sign, "!=") || strings.HasSuffix(before, "/") && name == "passwd" ||
		strings.ContainsAny(line[:1], "!<[({") && strings.Contains(line, " ") && !strings.Contains(line, "};") {
		return from, from, never
	}
	if sign == "=" && inConnectionString(before, name, line) {
		// ODBC puts a value that has a semicolon in braces.
		if inside, _, ok := strings.Cut(line+";", "};"); ok && line[0] == '{' && scrambled(inside) {
			return from + 1, from + len(inside), c
		}
		value, _, _ := strings.Cut(line, ";")
		if len(value) == len(line) || strings.ContainsAny(value, `"'`) {
			_, end := argument(s[:from+len(value)], from)
			value = s[from:end]
		}
		if strings.Contains(value, ".") && mentionsPassword(value) && isCode(value, false) {
			return from, from, never
		}
		return from, from + len(value), certain
	}
	value := line
	if lead == nil || strings.ContainsAny(before, `"'`) || strings.ContainsAny(line, " \t") && !isPhrase(line, sign) {
		value = wordValue(before, line)
	}
	if sign != "=" {
		value = strings.TrimSuffix(value, ",")
	}
	ownsLine := lead != nil && value == line
	isSetting := ownsLine && sign != ":" && !strings.Contains(sign, ":=") && (lead[1] == "" || sign == "=" || !strings.Contains(sign, "=")) &&
		(lead[1] == "" || !amidCode)
	isName := skip(value, 0, inName) == len(value) && !strings.ContainsAny(value, ".-")
	isMember := strings.Contains(value, ".") && mentionsPassword(value)
	isArgument := isName && strings.IndexAny(line[len(value):], ",)") == 0
	switch {
	case c == certain && ownsLine && !strings.ContainsAny(value, "([,") && !isMember:
	case !isName && isCode(value, isSetting):
		c = never
	case c == certain && !isArgument:
	case isName && !ownsLine && strings.Contains(sign, " ") && strings.Contains(sign, "="), numeric(value) && !isSetting:
		c = never
	case isName && strings.HasSuffix(sign, " ") && line[len(value):] == "," && mentionsPassword(value):
		c = never
	case !isSetting, isName && strings.Contains(value, "_") && wordy(value):
		c = possible
	}
	return from, from + len(value), c
}

// inConnectionString reports whether name is one in a list that semicolons divide, as in ADO.NET and ODBC.
func inConnectionString(before, name, line string) bool {
	if !strings.EqualFold(name, "password") && !strings.EqualFold(name, "pwd") {
		return false
	}
	return strings.HasSuffix(strings.TrimSuffix(before, " "), ";") && connectionKey().MatchString(before) && !strings.HasSuffix(before, "&amp;") ||
		name[0] == 'P' && name != "PASSWORD" && strings.Contains(line, ";")
}

// isPhrase reports whether the words of line are one password.
func isPhrase(line, sign string) bool {
	words := strings.Fields(line)
	return isPassphrase(words) || sign != "=" && !strings.ContainsAny(line, ":=/(") && likely.admits(line)
}

// wordValue returns the value at the start of line, where other things may follow it.
func wordValue(before, line string) string {
	_, end := argument(line, 0)
	value := line[:end]
	if strings.HasSuffix(before, "?") || strings.HasSuffix(before, "&") || strings.HasSuffix(before, "&amp;") {
		value, _, _ = strings.Cut(value, "&")
	}
	if i := nextSetting().FindStringIndex(value); i != nil {
		value = value[:i[0]]
	}
	// A command that follows must stay in sight of whoever approves it.
	if i := strings.IndexAny(value, ";|"); i >= 0 && len(line) > len(value) && strings.Trim(value[i+1:], lowerCase+"./") == "" {
		value = value[:i]
	}
	value, _, _ = strings.Cut(value, "</")
	for _, pair := range []string{"()", "{}", "[]"} {
		if !strings.Contains(value, pair[:1]) {
			value = strings.TrimRight(value, pair[1:])
		}
	}
	return value
}

// isCode reports whether a value without quotes is an expression. A generated password has
// brackets and dots by chance, so where a setting stands, code must also be made of words.
func isCode(value string, isSetting bool) bool {
	if !expression().MatchString(value) {
		return false
	}
	head := strings.TrimLeft(value, "-+!*&@$:([{")
	name, _, _ := strings.Cut(head[:skip(head, 0, inName)], ".")
	code, _, _ := strings.Cut(strings.ReplaceAll(strings.ReplaceAll(head, ".#", "."), "'", `"`), `"`)
	switch {
	case strings.ContainsAny(code, "#%^~@"), strings.HasSuffix(value, "!") && !strings.Contains(value, "."):
		return false
	case len(name) >= 6 && hasDigit(name) && scrambled(name) && !strings.Contains(name, "_"):
		return false
	}
	return !isSetting || wordy(code) || !hasDigit(code) && len(code) < minToken || strings.ContainsAny(value[len(value)-1:], ",;([{")
}
