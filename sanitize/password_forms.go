package sanitize

import (
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
)

// passwordOptions are the short options by which programs take a password. An option that ends in
// a blank may have its value in the next word, and one that ends in another sign has a user's name before that sign.
var passwordOptions = map[string][]string{
	"mysql": {"-p"}, "mysqldump": {"-p"}, "mysqladmin": {"-p"}, "mysqlimport": {"-p"}, "mysqlcheck": {"-p"}, "mysqlsh": {"-p"},
	"mariadb": {"-p"}, "mariadb-dump": {"-p"}, "mariadb-admin": {"-p"}, "7z": {"-p"},
	"mongo": {"-p "}, "mongosh": {"-p "}, "mongodump": {"-p "}, "mongorestore": {"-p "}, "mongoexport": {"-p "}, "mongoimport": {"-p "},
	"sshpass": {"-p "}, "cqlsh": {"-p "}, "cypher-shell": {"-p "}, "login": {"-p "},
	"sqlcmd": {"-P "}, "bcp": {"-P "}, "mosquitto_pub": {"-P "}, "mosquitto_sub": {"-P "}, "zip": {"-P "}, "unzip": {"-P "}, //nolint:misspell // The broker is spelt so.
	"useradd": {"-p "}, "usermod": {"-p "}, "redis-benchmark": {"-a "}, "ldappasswd": {"-w "}, "ldapdelete": {"-w "},
	"redis-cli": {"-a "}, "valkey-cli": {"-a "},
	"ldapsearch": {"-w "}, "ldapadd": {"-w "}, "ldapmodify": {"-w "}, "ldapwhoami": {"-w "},
	"curl": {"-u:", "-U:", "--user:", "--proxy-user:"}, "smbclient": {"-U%", "--user%"}, "lftp": {"-u,"}, "ipmitool": {"-P "},
}

// commandLine reads the command that has an option at at, with the lines that continue it.
func (f *search) commandLine(at int) int {
	s := f.text
	from := at - len(lineBefore(s, at))
	for at-from < maxPassword && strings.HasSuffix(strings.TrimRight(s[max(0, from-3):from], "\r\n"), `\`) && s[from-1] == '\n' {
		from -= 1 + len(lineBefore(s, from-1))
	}
	f.pipedPassword(from, at)
	var options []string
	program, previous := "", ""
	for from = skipBlanks(s, from); from < len(s) && (from <= at || s[from] != '\n'); from = skipBlanks(s, from) {
		end := from + 1
		for end < len(s) && s[end] > ' ' && s[end-1] != '\n' {
			end++
		}
		word := s[from:end]
		name := strings.TrimSuffix(strings.TrimPrefix(word[strings.LastIndexAny(word, "\"'`(=:+/")+1:], "-"), ".exe")
		switch known := passwordOptions[name]; {
		case word == `\`:
			end = len(s) - len(strings.TrimPrefix(strings.TrimPrefix(s[end:], "\r"), "\n"))
		case word == "|", word == "&&", word == ";", word == "||", word == "\n":
			options = nil
		case word[0] == '-' && known == nil:
			// The rest of sshpass's line is another program's, where -p is a port.
			if f.option(from, word, options) && program == "sshpass" {
				options = nil
			}
		case known != nil && (options == nil || !strings.HasPrefix(previous, "-")):
			program, options = name, known
		case name == "ssh", name == "scp":
			options = nil
		}
		// A container is often named after its program, and -p publishes its port.
		if previous == "--name" {
			options = nil
		}
		from, previous = end, word
	}
	return from
}

// passwordInput fits a password that is echoed to a program, or handed to PowerShell as plain text.
var passwordInput = lazyregexp.New(`\b(?:echo(?: -n)?|printf(?: '?%s'?)?) (.+\| ?(?:sudo )?\w+ .*--password-stdin)|(?i:ConvertTo-SecureString(?: -\w+)*) ([^-].*)`)

// pipedPassword reads the line that starts at from and has an option at at.
func (f *search) pipedPassword(from, at int) {
	line := f.text[from : at+len(lineAfter(f.text, at, lookBack))]
	if !strings.Contains(line, "-stdin") && !strings.Contains(line, "SecureString") {
		return
	}
	if match := passwordInput().FindStringSubmatchIndex(line); match != nil {
		word, _ := firstGroup(match)
		start, end := argument(f.text, from+word)
		f.password(start, end, likely)
	}
}

// option masks the value of word, which stands at at, if it is one of options.
func (f *search) option(at int, word string, options []string) bool {
	s := f.text
	for _, option := range options {
		flag := strings.TrimRight(option, " :%,")
		if !strings.HasPrefix(word, flag) {
			continue
		}
		from := at + len(flag)
		if word == flag && option != flag {
			from = skipBlanks(s, from)
		}
		start, end := argument(s, from)
		if sign := strings.TrimSpace(option[len(flag):]); sign != "" {
			user, _, ok := strings.Cut(s[start:end], sign)
			if !ok || standsIn(s[start:end]) {
				return false
			}
			start += len(user) + 1
			if start == end {
				start, end = argument(s, start)
			}
		}
		if value := s[start:end]; (!strings.HasPrefix(value, "-") || generated(value)) && !portMapping().MatchString(value) {
			f.password(start, end, certain)
		}
		return true
	}
	return false
}

var portMapping = lazyregexp.New(`^[\d.]+(:\d+)+$`)

// mysqlDSN reads user:password@tcp(host)/database, as Go's driver for MySQL takes it.
func (f *search) mysqlDSN(at int) int {
	s := f.text
	if !strings.HasPrefix(s[at:], "@tcp(") && !strings.HasPrefix(s[at:], "@unix(") && !strings.HasPrefix(s[at:], "@tcp6(") {
		return at
	}
	word := lineBefore(s, at)
	word = word[strings.LastIndexAny(word, " \t\"'`")+1:]
	if strings.Contains(word, "@tcp(") {
		return at
	}
	if _, rest, ok := strings.Cut(word, "://"); ok {
		word = rest
	}
	word = word[len(dsnLead().FindString(word)):]
	if user, password, _ := strings.Cut(word, ":"); password != user && (!strings.HasSuffix(password, "]") || generated(password)) {
		f.password(at-len(password), at, certain)
	}
	return at
}

var (
	dsnLead    = lazyregexp.New(`^([^:]*(/[^:]*:(\d+:)?|\.[^:]*:(\d+:|\w+=)))?`)
	pgpassLine = lazyregexp.New(`^` + lineMargin + `(?:[\w./-]+|\*):(?:\d{4,5}|\*):(?:[A-Za-z][\w-]*|\*):([A-Za-z][\w.@-]*|\*):((?:[^\s:\\]|\\.)+)$`)
)

// pgpass reads a line of host:port:database:user:password.
func (f *search) pgpass(at int) int {
	rest := lineAfter(f.text, at, lookBack)
	end := at + len(rest)
	if strings.Count(rest, ":") < 3 || strings.Contains(rest, " ") {
		return at
	}
	line := f.text[at-len(lineBefore(f.text, at)) : end]
	// An IPv6 address has such fields too, but they are all hex.
	if match := pgpassLine().FindStringSubmatch(line); match != nil && match[1] != match[2] && strings.Trim(rest, "0123456789abcdef:/") != "" {
		f.password(end-len(match[2]), end, certain)
	}
	return end
}

var (
	sessionName = lazyregexp.New(`(?i)sess|sid$|auth|token|jwt|remember|login|logged|identity|aspnetcore\.cookies|^__(host|secure)-`)
	// A page's own scripts must read these and send them back.
	forgeryName = lazyregexp.New(`(?i)[cx]srf`)
)

// cookieOrAuth reads a Cookie or Set-Cookie header, or Redis's masterauth, which shares its cue.
func (f *search) cookieOrAuth(at int) int {
	s := f.text
	if hasPrefixFold(s[at:], "rauth") {
		return f.namedPassword(at)
	}
	if at < len("coo") || !hasPrefixFold(s[at-len("coo"):], "coo") {
		return at
	}
	from := at + len("kie")
	return f.cookies(len(s) - len(strings.TrimLeft(s[from:], `:"' [\=>`)))
}

// cookies masks the sessions among the cookies from at on, and returns where those end.
func (f *search) cookies(at int) int {
	s := f.text
	for first := true; ; first = false {
		nameEnd := skip(s, at, inName)
		if nameEnd == at || !strings.HasPrefix(s[nameEnd:], "=") {
			return nameEnd
		}
		start, end, isQuoted := quoted(s, nameEnd+1)
		if !isQuoted {
			start, end = nameEnd+1, nameEnd+1
			for end < len(s) && s[end] > ' ' && strings.IndexByte(";,\"'`\\<", s[end]) < 0 {
				end++
			}
		}
		name, value := s[at:nameEnd], s[start:end]
		// A cookie that is kept from scripts is a session, whatever its name.
		guarded := first && len(value) >= longSecret && strings.Contains(strings.ToLower(lineAfter(s, end, lookBack)), "httponly")
		if len(value) >= 8 && (guarded || sessionName().MatchString(name)) && !forgeryName().MatchString(name) &&
			!standsIn(value) && !joinsStrings(value) && (hasDigit(value) || !wordy(value)) {
			f.add(start, end, kindCookie, guessed)
		}
		if isQuoted {
			end++
		}
		if !strings.HasPrefix(s[end:], ";") {
			return end
		}
		at = skipBlanks(s, end+1)
	}
}
