package sanitize

import (
	"strings"
	"sync"
	"unicode"

	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
	"github.com/mantlet-mcp/mantlet/internal/wordshape"
)

// A certainty says how sure a place is to hold a password, and so how little a value there must look like one.
type certainty int

const (
	never    certainty = iota
	symbolic           // the value must also have a symbol, since a secret's name may stand here: clientSecret
	possible           // the value must be unlike any word: passwordHint, "pass"
	likely             // a label or a translation may stand here too: "password"
	certain            // all but a stand-in is one: DB_PASSWORD=, mysql -p
)

func (c certainty) admits(value string) bool {
	if c == never || len(value) < 3 || standsIn(value) {
		return false
	}
	words := strings.Fields(value)
	switch {
	case len(words) == 0, value[0] == ' ':
		return false
	case c == certain:
		return len(words) == 1 || !mentionsPassword(value) && !isSentence(value)
	case c == symbolic && !strings.ContainsAny(value, passwordSymbols):
		return false
	case generated(value):
		return true
	case notation().MatchString(value):
		return false
	case len(words) > 1:
		return c == likely && (isPassphrase(words) || len(words) <= 4 && !isSentence(value) && len(words[0]) >= 4 && scrambled(words[0]) && hasDigit(words[0]))
	case c <= possible:
		isSlug := slug().MatchString(value) || wordy(value) && strings.ContainsAny(value, "_-./:") && skip(value, 0, inValue) == len(value)
		return len(value) >= 6 && !numeric(value) && scrambled(value) && !isSlug
	}
	return len(value) >= 4 && scrambled(value) || len(value) >= 6 && !mentionsPassword(value) && strings.Trim(value, lowerCase+"-_") == ""
}

const (
	passwordSymbols = "!#$%^&*"

	lowerCase = "abcdefghijklmnopqrstuvwxyz"
	upperCase = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

// scrambled reports whether word has what no word of a language and no plain name has:
// a digit, a symbol, or capitals at random.
func scrambled(word string) bool {
	if strings.ContainsFunc(word, func(r rune) bool {
		return r > unicode.MaxLatin1 && !unicode.In(r, unicode.Latin, unicode.Cyrillic, unicode.Sc)
	}) {
		return false // Chinese and Japanese put no blanks in a sentence.
	}
	if hasDigit(word) {
		return !numberedName().MatchString(word)
	}
	if mentionsPassword(word) && !strings.ContainsAny(word, "!@") {
		return false
	}
	// A label may end in a colon, a question mark or a star, and a message that starts with a capital in an exclamation mark.
	word = strings.TrimRight(word, ":?*.")
	if unicode.IsUpper([]rune(word + " ")[0]) {
		word = strings.TrimSuffix(word, "!")
	}
	return strings.ContainsAny(word, "!@#$%^&*+=~?") || caseFlips(word) >= 2 || len(word) >= 8 && skip(word, 0, inBase64) == len(word) && !wordy(word)
}

// generated reports whether value is so mixed that its brackets and signs are there by chance, and make it neither code nor a reference.
func generated(value string) bool {
	if len(value) < 10 || skip(value, 0, inValue) == len(value) || strings.ContainsAny(value, " \t\"'`\\") || !strings.ContainsAny(value, lowerCase+upperCase) {
		return false
	}
	signs := 0
	for _, sign := range "!@#$%^&*~?|;<=+" {
		if strings.ContainsRune(value, sign) {
			signs++
		}
	}
	bothCases := strings.ContainsAny(value, lowerCase) && strings.ContainsAny(value, upperCase)
	mixed := bothCases && (wordshape.IsRandom(value) && (signs >= 2 || !wordy(value)) || signs >= 2 && !wordy(value))
	if !mixed && !mentionsPassword(value) {
		if !balanced(value) {
			signs++
		}
		mixed = signs > 0 && caseFlips(value) > 0 || (signs >= 3 || signs == 2 && bothCases) && !longWord().MatchString(value)
	}
	return mixed && !wholeReference().MatchString(value)
}

var longWord = lazyregexp.New(`[a-z]{4}|[A-Z]{5}|%[sdv]`)

// caseFlips counts where the letter case changes inside a word. It is 0 for a name in code, which has few capitals.
func caseFlips(s string) (flips int) {
	isUpper := func(i int) bool { return i >= 0 && 'A' <= s[i] && s[i] <= 'Z' }
	isLower := func(i int) bool { return i >= 0 && 'a' <= s[i] && s[i] <= 'z' }
	capitals, small := 0, 0
	for i := range len(s) {
		if isUpper(i) {
			capitals++
		} else if isLower(i) {
			small++
		}
		if isUpper(i) && isLower(i-1) || isLower(i) && isUpper(i-1) && isUpper(i-2) {
			flips++
		}
	}
	if 3*capitals < small {
		return 0
	}
	return flips
}

// balanced reports whether s has as many of each bracket opening as closing, but for those at its end.
func balanced(s string) bool {
	inner := strings.TrimRight(s, "([{}]),;")
	for _, pair := range []string{"()", "[]", "{}", "<>"} {
		if strings.Count(s, pair[:1]) != strings.Count(s, pair[1:]) && strings.Count(inner, pair[:1]) != strings.Count(inner, pair[1:]) {
			return false
		}
	}
	return true
}

// isPassphrase reports whether words lack the short ones that a sentence has.
func isPassphrase(words []string) bool {
	for _, word := range words {
		if len(word) < 4 || strings.Trim(word, lowerCase) != "" || mentionsPassword(word) || ordinaryWords()[word] {
			return false
		}
	}
	return len(words) >= 4
}

var (
	passwordWord = lazyregexp.New(`(?i)pass|pwd|psk|secret|credential|(^|[^a-z])pw`)
	sentenceWord = lazyregexp.New(`(?i)(^| )(the|is|are|be|to|of|or|for|not|must|should|will|if|in|at|your?|please|enter)( |$)|[.:,] |[.:]$`)
	// numberedName fits names in code that have a digit.
	numberedName = lazyregexp.New(`(?i)^[a-z_.#-]*(pass(word|wd)?|pwd?|secret|field|input|value|arg|param|str(ing)?|text|var|temp|tmp)[_-]?\d[a-z_]*$|` +
		`^[a-z_.]{8,}v\d$|^\d+[-.](bytes?|bits?|days?|hours?|minutes?)$|^[a-z_.-]*(latin1|base64|b64|sha-?\d+|md5|utf-?(8|16)|u?int\d+|argon2|pbkdf2|oauth2|i18n|x509|pkcs\d+|amd64|arm64)[a-z_.-]*$`)
	// notation fits a version, a date, a colour, a code point, an expression, markup, rules for validation, an escaped word, a style and a path.
	notation = lazyregexp.New(`^[~^<>=v ]*\d+\.[\dx]+(\.[\dx]+)?([-+ ].*)?$|^\d{4}-\d\d-\d\d|^#[[:xdigit:]]{6}$|^\\|^0x[[:xdigit:]]{1,8}$|^&#?\w+;$|` +
		`^[/^].*[/$]\w?$|\[(a-z|A-Z|0-9)|</\w+>|<\w+ ?/>|^(required|nullable|sometimes)\b|^\w+\(.*\)$|^\.?[\w-]+\[.*\]|` +
		`\\u[[:xdigit:]]{4}|^[a-z-]+\{[a-z-]+:|^[a-z@][\w.-]*(/[\w.-]+)+\.[a-z]{2,4}$|^projects/.+/secrets/`)
	// wholeReference fits the references that chance seldom makes.
	wholeReference = lazyregexp.New(`[$#%]\{[\w.:-]+\}|[$%]\([\w.]+\)|\{\{[\w.]+\}\}|^\$?\{[^@#%^~]*\}$|^\$\{\w.*\}$|^<\w+>$|^\$[\w.>-]+$|^\w+://|^ENC[\[(]|^(\^.*[])}*+]\$|/\^.*/[gimu]?|/.*[])}*+$]/[gimu]?|(/[\w.@-]+)+/?)$|\[(a-z|A-Z|0-9|redacted)`)
	// reference fits what is filled in later or kept elsewhere, in shells, templates and format strings.
	reference = lazyregexp.New(`(\$[{(]|\{\{|\{%|<%|<\?|[#%]\{|%\()[-=\w./]*$|[$#%]\{[:#!@ ]?\w+([^\w\]].*)?\}|[$%]\( ?[\w./<]{2}.*\)|\{\{[^{}]*\}\}|\{%.*%\}|<%.*%>|<\?.*\?>|\x60.*\x60|^\x60|` +
		`^\$+([A-Za-z_]+|[A-Z_][A-Z_0-9]*|\d|[a-z_]+\d)((\.|->|:|\[)[\w.>\[\]'"$-]*)?$|` +
		`^(%[-+#.\d]*[a-zA-Z@]\W?)+$|^&(lt|#x3C);|^%\w+%$|^@\w+@$|^__\w+__$|^[:@?][a-zA-Z_]*\d?$|^<[^<>]*>$|^\{[\w .:!\[\]()'"]*\}$|^\[[\pL _-]*\]$|^\([\pL _-]*\)$|` +
		`^[a-z][a-z0-9+]*://|^(arn|env|file|vault|ref|secret|ssm|keyring):|^ENC[\[(]|^(~|\.\.?)?(/[\w.@ -]+){2,}/?$|^(~|\.\.?)?/[a-z_.-]+$|^[A-Z]:[\\/]|\[redacted`)
)

func mentionsPassword(s string) bool { return passwordWord().MatchString(s) }

func isSentence(s string) bool { return sentenceWord().MatchString(s) }

// standsIn reports whether value is a reference, a mask, or made of the words that a manual writes in a password's place.
func standsIn(value string) bool {
	if generated(value) {
		return false
	}
	if ordinaryWords()[strings.ToLower(value)] || strings.Trim(value, "*xX.•●…-_#?=<>\\") == "" || reference().MatchString(value) {
		return true
	}
	words := strings.FieldsFunc(string(wordshape.SnakeCase(strings.TrimRight(value, ":.*"))), func(r rune) bool { return r == '_' || r == ' ' })
	if len(words) > 1 && (words[0] == "your" || words[len(words)-1] == "here") {
		return true
	}
	for _, word := range words {
		for _, owner := range []string{"your", "my", "db", "new", "old", "user", "test", "some"} {
			if rest, ok := strings.CutPrefix(word, owner); ok && ordinaryWords()[rest] {
				word = rest
			}
		}
		if !ordinaryWords()[word] {
			return false
		}
	}
	return true
}

// ordinaryWords stand where a password could, and are none.
var ordinaryWords = sync.OnceValue(func() map[string]bool {
	const (
		standIns = `password passwords passwd passphrase pass pwd pw secret secrets secretpassword token key changeme changeit changethis change replace replaceme
			me this it my your a the some new old db database user username example sample dummy fake test testing demo placeholder todo tbd fixme
			redacted hidden masked filtered removed omitted sensitive foo bar baz foobar xxx abc xyz value postgres mysql root guest`
		states = `true false yes no on off null nil none undefined empty blank unset set not n/a default required optional enabled disabled enable disable
			always never auto prompt ask stdin allow deny unknown invalid incorrect wrong missing expired changed updated provided current must should
			encrypted hashed plain plaintext cleartext bcrypt scrypt files compat systemd option options argument parameter flag field input generated random`
		types = `string str text varchar char bytes bytearray buffer boolean bool int integer number object any void function callable self
			await typeof delete lambda config settings params kwargs result response answer`
		translations = `passwort kennwort wachtwoord wagwoord senha palavra-passe contraseña contrasena clave contrasenya contrasinal pasahitza parola parole
			salasana parool lösenord losenord passord adgangskode kodeord lykilorð hasło haslo heslo geslo lozinka zaporka jelszó jelszo şifre sifre slaptažodis
			parol parolo parolj pasword fjalekalimi geheimwort kennung motdepasse passe paswoord paswuert wachtwurd loosung salasona sifra szyfr jelsz
			hasuo koodi tunnussana adgangskod lykilord loyniord facal focal ger-tremen senhal chave contrasenha contrasinyal erayga furaha kalmar okwuntughe
			iphasiwedi igama phasewete lefoko kupuhipa tenimiafina achinsinsi ijambobanga katasandi matkhau maxfiy acarsoz
			nenosiri cyfrinair pasfhocal pasvorto katalaluan sandi пароль парола лозинка`
	)
	set := map[string]bool{}
	for word := range strings.FieldsSeq(standIns + " " + states + " " + types + " " + translations) {
		set[word] = true
	}
	return set
})

var (
	passwordName = lazyregexp.New(`^(.*?)(pass_?word|passwd|pass_?phrase|pswd|masterauth|(?:^|_)psk|(?:^|_|bind|db|require|store|key|ssh|pg|sql|smtp|admin|root)(?:pass|pwd|pw))(?:_?\d*|(_[a-z0-9]+(?:_[a-z0-9]+)?))$`)
	// These name a button, a message or a switch.
	labelName = lazyregexp.New(`(^|_)(show|hide|forgot|forgotten|reset|change|confirm|repeat|retype|enter|invalid|wrong|incorrect|bad|weak|missing|empty|no|has|is|use|` +
		`ask|allow|need|needs|toggle|label|lbl|er|err|error|msg|type|icon|first|second|multi|render|min|max)_?($|_)`)
	// These say something about a password.
	passwordFact = lazyregexp.New(`_(len|length|min|max|size|count|rate|policy|rules?|regexp?|pattern|chars?|charset|characters|symbols|format|label|hint|placeholder|` +
		`title|text|message|msg|error|prompt|help|description|field|input|selector|attr|attribute|column|param|env|var|key|secret|command|cmd|algo|algorithm|` +
		`encoder|encryption|scheme|salt|reset|age|days|timeout|changed|updated|last|class|icon|manager|strength|required|auth|authentication|through)(_|$)`)
)

// nameCertainty says how sure name is to be a password's.
func nameCertainty(name string) certainty {
	if last := name[max(0, len(name)-len("secret_key")):]; hasPrefixFold(last, "secret_key") || hasPrefixFold(last[max(0, len(last)-len("secret")):], "secret") {
		if name == strings.ToUpper(name) {
			return possible
		}
		return symbolic
	}
	if len(name) > leadIn || !hasPasswordWord(name) {
		return never
	}
	snake := wordshape.SnakeCase(name)
	parts := passwordName().FindSubmatch(snake)
	if parts == nil || name == "PASS" {
		return never
	}
	owner, word, suffix := parts[1], strings.TrimPrefix(string(parts[2]), "_"), parts[3]
	isVariable := name == strings.ToUpper(name)
	switch {
	case len(suffix) > 0 && (factName().Match(suffix) || passwordFact().Match(suffix) || name[len(name)-len(suffix):][0] == '.'):
		return never
	case len(suffix) > 0, labelName().Match(owner), len(word) <= len("pass") && word != "psk" && (!isVariable || name == "PWD") && !serviceName().Match(owner):
		return possible
	}
	return likely
}

var serviceName = lazyregexp.New(`(db|database|sql|bind|redis|smtp|mail|ftp|ldap|admin|root|user|auth|proxy)$`)

// hasPasswordWord reports whether a word of name ends as one for a password does. It spares most names an expression.
func hasPasswordWord(name string) bool {
	if hasPrefixFold(name[max(0, len(name)-len("masterauth")):], "masterauth") {
		return true
	}
	for i := range len(name) {
		if name[i]|' ' != 'p' {
			continue
		}
		for _, word := range [...]string{"password", "passwd", "passphrase", "pass", "pswd", "pwd", "pw", "psk"} {
			if end := i + len(word); hasPrefixFold(name[i:], word) && (end == len(name) || name[end] < 'a') {
				return true
			}
		}
	}
	return false
}

// hasPrefixFold takes a prefix of two or more letters in lower case.
func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && s[1]|' ' == prefix[1] && strings.EqualFold(s[:len(prefix)], prefix)
}
