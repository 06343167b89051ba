package shell

import (
	"path"
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
	"github.com/mantlet-mcp/mantlet/internal/pathguard"
)

// This file has the handlers of programs that print or send what they read.

// input returns what a filter reads: the files, or else its standard input.
func (s *shell) input(files []string) string {
	if len(files) == 0 {
		return s.takeInput()
	}
	return s.content(File{}, files...)
}

// quiet follows a program that shows nothing of a file, unless an option has it list the file's bytes, or complain of each line.
func (s *shell) quiet(in invocation) string {
	if in.has("--files0-from --files-from") || in.name == "file" && in.has("-f") || in.name == "cmp" && in.has("-l -b") {
		return s.other(in)
	}
	return ""
}

// query follows a database's client, which quotes in its errors what it is given to run.
func (s *shell) query(in invocation) string {
	return rework(s.takeInput() + s.content(File{}, in.values("-f --file")...))
}

func (s *shell) printLines(in invocation) string {
	// cat's -n takes no value.
	if in.name == "cat" || in.name == "uniq" {
		in = program{}.parse(in.name, in.args)
	}
	return s.input(in.operands)
}

func (s *shell) printReworked(in invocation) string {
	if in.name == "diff" && in.has("-q --brief") {
		return ""
	}
	return rework(s.takeInput() + s.content(File{}, in.operands...))
}

// filter returns text as a filter leaves it, which keeps only the names of NAME=value lines if onlyNames is set.
func filter(text string, onlyNames bool) string {
	if onlyNames {
		return strings.ReplaceAll(text, wholeLines, namesOnly)
	}
	return rework(text)
}

func (s *shell) cut(in invocation) string {
	is := func(options, value string) bool { return slices.Equal(in.values(options), []string{value}) }
	return filter(s.input(in.operands), is("-d --delimiter", "=") && is("-f --fields", "1") && !in.has("--complement -z"))
}

// scriptAndFiles splits the arguments of a program whose first operand is its script, unless one of options gives that.
func scriptAndFiles(in invocation, options string) (script string, files []string) {
	if in.has(options) {
		return strings.Join(in.values(options), "\n"), in.operands
	}
	return shift(in.operands)
}

var (
	// namePattern can match nothing past the first = of a line.
	namePattern = lazyregexp.New(`^\^(\[\^[#]?=#?\]|\[(A-Z|a-z|0-9|_)+\]|\\w|\w|\*|\\?\+)+=?$`)
	// nameScript is a script of sed or awk that drops all past the first =.
	nameScript = lazyregexp.New(`^(s[/|]=\.[*+]\$?[/|][^&\\/|;]*[/|]g?|(/[^/]*/ *)?\{ *print \$1( *"[^"]*")? *;? *\})$`)
)

func (s *shell) search(in invocation) string {
	pattern, files := scriptAndFiles(in, "-e -f --regexp --file")
	s.noteSearch(in, pattern, files)
	if in.has("-q -c -l --quiet --silent --count --files-with-matches --files-without-match --files") || in.has("-L") && in.name != "rg" {
		return strings.Join(files, "\n") + "\n"
	}
	files = slices.Clone(files)
	for i, file := range files {
		// This is a search of the folder, as with -r. What it finds in a secret file is masked by its value.
		if strings.HasSuffix("/"+file, "/*") {
			files[i] = path.Dir(file)
		}
	}
	text := s.input(files)
	for _, glob := range in.values("--include -g --glob --iglob") {
		if !strings.HasPrefix(glob, "!") && glob != "*" {
			text += s.content(File{}, glob, strings.TrimSuffix(glob, "*"))
		}
	}
	if in.has("-o --only-matching") {
		return filter(text, namePattern().MatchString(pattern))
	}
	return text
}

// edit follows sed, awk and jq.
func (s *shell) edit(in invocation) string {
	// The suffix of BSD's sed -i '' is no script.
	in.operands = slices.DeleteFunc(in.operands, func(operand string) bool { return operand == "" })
	script, files := scriptAndFiles(in, "-e -f --expression --file --from-file")
	if among(in.name, "jq yq") {
		// Its -e is a flag, and what seem files may be its filter, after --arg NAME VALUE or yq's eval.
		files = slices.DeleteFunc(slices.Clone(in.operands), func(operand string) bool {
			return isFilter().MatchString(operand) && operand != in.operands[len(in.operands)-1]
		})
		if len(files) == 1 && len(in.operands) == 1 && (in.name == "jq" || s.stdin != "") {
			files = nil
		}
	}
	named := s.namedInScript(in, script)
	if in.has("-i --in-place --inplace") {
		s.note(File{Use: Replace}, files...)
		s.reveal(named, File{})
		return ""
	}
	splitsAtEquals := !strings.Contains(in.name, "awk") || slices.Equal(in.values("-F"), []string{"="})
	return named + filter(s.input(files), splitsAtEquals && nameScript().MatchString(script))
}

// The first group is how the script opens a file, and the second the file.
var (
	fileInSed = lazyregexp.New(`(?m)(?:^|[;{/$\d])\s*g?([rRwW]) +([^\s;]*[^\s;/])$`)
	fileInAwk = lazyregexp.New(`(getline[\w $]*<|printf?\b[^;{}]*>)\s*"([^"]+)"`)
)

// namedInScript notes the files that a script of sed or awk writes, and returns the content of those that it or jq reads by itself.
func (s *shell) namedInScript(in invocation, script string) string {
	var read []string
	for i, arg := range in.args {
		if among(arg, "--rawfile --slurpfile") && i+2 < len(in.args) {
			read = append(read, in.args[i+2])
		}
	}
	pattern := fileInAwk
	if strings.HasSuffix(in.name, "sed") {
		pattern = fileInSed
	}
	for _, match := range pattern().FindAllStringSubmatch(script, -1) {
		if strings.ContainsAny(match[1][:1], "wWp") {
			s.note(File{Use: Replace}, match[2])
		} else {
			read = append(read, match[2])
		}
	}
	return rework(s.content(File{Maybe: true}, read...))
}

var isFilter = lazyregexp.New(`^\.($|[^./])|[ |]`)

func (s *shell) openssl(in invocation) string {
	value := func(name string) []string {
		i := slices.Index(in.args, name) + 1
		return in.args[i:min(i+min(i, 1), len(in.args))]
	}
	verb, _ := shift(in.args)
	has := func(flag string) bool { return slices.Contains(in.args, flag) }
	printsKey := among(verb, "rsa ec pkey pkcs8 pkcs12") && !has("-pubin") && (has("-text") || !has("-noout") && !has("-pubout"))
	if !printsKey && !among(verb, "enc base64") && !strings.HasPrefix(verb, "aes") {
		return ""
	}
	text := rework(s.input(value("-in")))
	if out, _ := shift(value("-out")); out != "" {
		s.reveal(text, File{To: s.at(out)})
		return ""
	}
	return text
}

func (s *shell) git(in invocation) string {
	verb, args := shift(in.operands)
	s = s.in(in.values("-C"))
	in = program{valued: "-m -S -G -e -F --grep --file"}.parse(verb, args)
	s.reveal(contentIn(args...), File{})
	s.sendURLs(args)
	switch {
	case verb == "rev-parse" && in.has("--show-toplevel"):
		return s.start + "\n"
	case verb == "config":
		return s.gitConfig(program{valued: "-f --file --type"}.parse(verb, args))
	case verb == "ls-files":
		return s.list(in)
	case among(verb, "add hash-object commit"):
		return s.other(invocation{args: append(in.operands, in.values("-F --file")...)})
	case verb == "grep":
		return s.search(programs()["grep"].parse("git", args))
	case !among(verb, "show cat-file diff blame annotate archive") && !in.has("-p --patch"),
		in.has("--stat --numstat --name-only --name-status --quiet") && !in.has("-p --patch"):
		return ""
	}
	var files []string
	for _, operand := range in.operands {
		// A file may follow a revision and a colon. :!file and :(exclude)file leave one out.
		if file := operand[strings.LastIndex(operand, ":")+1:]; strings.IndexAny(file, "!^(") != 0 && file != "*" {
			files = append(files, file)
		}
	}
	return rework(s.content(File{}, files...))
}

// runsLater matches a setting with its value that has git run a program of the setter's choice, as a hook would.
var runsLater = lazyregexp.New(`(?i)^(set )?(core\.(hookspath|sshcommand) |core\.fsmonitor \S*[ /]|include(if\..*)?\.path |filter\.\S+ |(alias\.\S+|credential\S*\.helper) !)`)

func (s *shell) gitConfig(in invocation) string {
	if runsLater().MatchString(strings.Join(in.operands, " ")) && !in.has("--get --get-all --unset --unset-all") {
		file := ".git/config"
		if in.has("--global") {
			file = "~/.gitconfig"
		}
		s.note(File{Use: Append}, file)
	}
	return rework(s.content(File{}, in.values("-f --file")...))
}

// settingOption is the name of an option that gives a program a file to use, or to leave alone, and not to pass on.
var settingOption = lazyregexp.New(`(?i)^[\w.-]*(env|key|cert|identity|conf|credential|secret|token|pass|netrc|ssl|tls|pem|account|exclude|ignore|volume|mount)[\w.-]*$|^--ca`)

// mentioned returns the content of each file that a program's arguments may name, but for its settings.
func (s *shell) mentioned(args []string, use Use) string {
	var marks strings.Builder
	for i, arg := range args {
		name, value, _ := strings.Cut(arg, "=")
		// As in make ENV_FILE=.env. But a sender's key=@file is sent.
		isSetting := (isOption(arg) || value != "" && use == Unknown) && settingOption().MatchString(name)
		if isSetting || i > 0 && !isOption(arg) && isOption(args[i-1]) && settingOption().MatchString(args[i-1]) {
			continue
		}
		marks.WriteString(contentIn(arg))
		if hasContent(arg) || strings.Contains(arg, "\n") {
			continue
		}
		// As in curl -d @file, -F name=@file;type=text/plain and -F name=<file.
		if at := strings.IndexAny(arg, "@<"); at >= 0 {
			file, _, _ := strings.Cut(arg[at+1:], ";")
			marks.WriteString(s.content(File{Use: use, Maybe: use != Show || at > 0 && arg[at-1] != '='}, strings.Trim(file, `"`)))
		}
		for _, word := range []string{arg, value} {
			// A bare wildcard is more often a program's own pattern than the shell's.
			if !isOption(word) && strings.Trim(path.Base(word), "*.") != "" {
				marks.WriteString(s.content(File{Use: use, Maybe: !pathguard.IsFileURI(word)}, word))
			}
		}
	}
	return marks.String()
}

// send follows a program that passes what it is given to another machine.
func (s *shell) send(in invocation) string {
	s.sendSecrets(in)
	// A download is saved under the last name of its URL.
	if in.name == "curl" && in.has("-O --remote-name --remote-name-all") || in.name == "wget" && !in.has("-O --output-document --spider") {
		for _, url := range in.operands {
			if address, _, _ := strings.Cut(url, "?"); strings.Contains(address, "/") {
				s.in(in.values("-P --directory-prefix --output-dir")).note(File{Use: Replace}, path.Base(address))
			}
		}
	}
	args := in.args
	switch in.name {
	case "ssh", "sftp":
		// The words after the host name that machine's files.
		s.reserveWithin(in.operands)
		args = []string{contentIn(in.operands...)}
	case "curl", "wget", "gh", "glab":
		args = slices.DeleteFunc(slices.Clone(args), ownFile(in))
		args = append(args, in.values("-d -F -T")...)
	}
	s.reveal(s.takeInput()+s.mentioned(args, Show), File{})
	return ""
}

// ownFile returns a test for the arguments that name a sender's output or its settings, or are a title.
func ownFile(in invocation) func(string) bool {
	own := map[string]bool{}
	for _, value := range in.values("-o -O -E -K -t --output --output-document --title") {
		own[value] = !hasContent(value)
	}
	return func(arg string) bool { return own[arg] }
}

// other follows a program that Mantlet does not know.
func (s *shell) other(in invocation) string {
	s.reserveWithin(in.args)
	s.sendURLs(in.args)
	input := s.takeInput()
	// As with docker login --password-stdin.
	if slices.ContainsFunc(in.args, func(arg string) bool { return strings.HasSuffix(arg, "-stdin") }) {
		input = ""
	}
	s.reveal(input+s.mentioned(in.args, Unknown), File{Use: Unknown})
	return secretsIn(input)
}
