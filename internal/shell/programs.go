package shell

import (
	"path"
	"slices"
	"strings"
	"sync"
)

// A handler follows what a program does with its arguments. It returns what the program prints.
type handler func(*shell, invocation) string

// A program is one that Mantlet knows. Its lists of options are separated by spaces.
type program struct {
	handler handler
	// valued are the options that take a value, besides outputs, whose value is a file that is written.
	valued, outputs string
	// leading says that its options end at the first operand.
	leading bool
}

const (
	searchOptions = "-e -f -A -B -C -m --regexp --file --include --exclude --exclude-dir --max-count --context"
	sshOptions    = "-i -F -o -J -c -l -S"
)

var programs func() map[string]program

// The handlers look programs up in turn, which a variable's own initializer may not.
func init() { programs = sync.OnceValue(knownPrograms) } //nolint:gochecknoinits // see above

func knownPrograms() map[string]program {
	known := map[string]program{}
	for names, p := range map[string]program{
		// These show nothing of a file, though they may use it.
		": true false stat file du df tree mkdir type whereis wc cmp cksum md5 md5sum shasum sha1sum sha256sum sha512sum b2sum lsof " +
			"lsattr getfacl basename dirname unset exit return sleep ssh-add ssh-keygen ssh-copy-id keytool mkcert pg_dump " +
			"shellcheck dotenv-linter test-path": {handler: (*shell).quiet},
		"psql mysql redis-cli mongosh":     {handler: (*shell).query, valued: "-f --file"},
		"ls realpath readlink which":       {handler: (*shell).list},
		"test [":                           {handler: func(s *shell, in invocation) string { s.test(in.operands); return "" }},
		"echo printf print":                {handler: (*shell).echo},
		"cd pushd popd pwd":                {handler: (*shell).move},
		"read mapfile readarray":           {handler: (*shell).read, valued: "-d -n -p -u"},
		"source . export":                  {handler: (*shell).load},
		"printenv set":                     {handler: (*shell).printVariables},
		"cat head tail less more uniq tac": {handler: (*shell).printLines, valued: "-n -c"},
		"sort":                             {handler: (*shell).printLines, valued: "-k -t", outputs: "-o --output"},
		"bat batcat nl base64 base32 basenc xxd od hexdump hd strings rev paste join comm diff sdiff colordiff column fold fmt pr expand " +
			"unexpand iconv shuf zcat zless bzcat xzcat uuencode split look envsubst get-content gc": {handler: (*shell).printReworked},
		"tr":                                   {handler: func(s *shell, _ invocation) string { return rework(s.takeInput()) }},
		"cut":                                  {handler: (*shell).cut, valued: "-d -f -c -b --delimiter --fields"},
		"grep egrep fgrep zgrep":               {handler: (*shell).search, valued: searchOptions + " -d"},
		"rg ag ack":                            {handler: (*shell).search, valued: searchOptions + " -g -t -T -r --glob --iglob --type --ignore"},
		"sed gsed":                             {handler: (*shell).edit, valued: "-e -f --expression --file"},
		"awk gawk mawk":                        {handler: (*shell).edit, valued: "-F -v -f -i"},
		"jq yq":                                {handler: (*shell).edit, valued: "-f --from-file --indent"},
		"perl ruby":                            {handler: (*shell).interpret, valued: "-e -E -M -I -r"},
		"python node deno bun php":             {handler: (*shell).interpret, valued: "-c -e -p -r -m --eval --print", leading: true},
		"tee sponge":                           {handler: (*shell).tee},
		"dd":                                   {handler: (*shell).dd},
		"rm rmdir unlink shred trash":          {handler: changes(File{Use: Remove, Whole: true})},
		"touch chmod chown chgrp chattr":       {handler: changes(File{Use: Touch}), valued: "-r --reference"},
		"truncate patch":                       {handler: changes(File{Use: Replace}), valued: "-s -i", outputs: "-o"},
		"sqlite3 ed ex vi vim nvim nano emacs": {handler: changes(File{Use: Replace}), valued: "-c"},
		"cp mv ln install":                     {handler: (*shell).copy, valued: "-t -m -o -g -S --target-directory"},
		"rsync":                                {handler: (*shell).copy, valued: "-e -f --rsh --filter --exclude --include --exclude-from"},
		"scp":                                  {handler: (*shell).copy, valued: sshOptions + " -P"},
		"tar gtar bsdtar":                      {handler: (*shell).tar, valued: "-f -C -X -T --file --directory --exclude --exclude-from"},
		"zip 7z 7za jar gzip bzip2 xz zstd":    {handler: (*shell).pack},
		"openssl":                              {handler: (*shell).openssl},
		"git":                                  {handler: (*shell).git, valued: "-C -c --git-dir --work-tree", leading: true},
		"find":                                 {handler: (*shell).find},
		"curl":                                 {handler: (*shell).send, valued: "-d -F -T -H -E -K -u -X --output-dir", outputs: "-o --output"},
		"wget":                                 {handler: (*shell).send, valued: "-P --directory-prefix", outputs: "-O --output-document"},
		"ssh sftp":                             {handler: (*shell).send, valued: sshOptions + " -p", leading: true},
		"gh glab":                              {handler: (*shell).send, valued: "-t -b -m --title --body"},
		"nc ncat netcat socat telnet http https xh mail mailx sendmail mutt aws gsutil rclone dig nslookup host ping pbcopy xclip xsel wl-copy": {handler: (*shell).send},

		"command builtin nohup setsid unbuffer busybox caffeinate chronic cross-env": {handler: (*shell).wrap, leading: true},
		"sudo doas": {handler: (*shell).wrap, valued: "-u -g -p -D --user --chdir", leading: true},
		"env":       {handler: (*shell).wrap, valued: "-u -C -S --unset --chdir", leading: true},
		"exec nice ionice time timeout stdbuf strace":       {handler: (*shell).wrap, valued: "-a -n -c -s -k -e -o --signal", leading: true},
		"npx bunx uvx dotenv dotenvx env-cmd":               {handler: (*shell).wrap, valued: "-e -f -p -c --env-file --package --with --from", leading: true},
		"uv poetry pipenv pdm bundle pnpm yarn npm go mise": {handler: (*shell).runner},
		"xargs parallel":            {handler: (*shell).xargs, valued: "-I -n -P -L -d -s -a -j -E --arg-file", leading: true},
		"sh bash zsh dash ksh fish": {handler: (*shell).subshell, valued: "-o -O", leading: true},
		"su script flock":           {handler: (*shell).runOption, valued: "-c --command"},
		"eval watch":                {handler: (*shell).eval, valued: "-n", leading: true},
		"trap tmux screen":          {handler: (*shell).runEach},
		"apply_patch applypatch":    {handler: (*shell).applyPatch},
		"mantlet":                   {handler: (*shell).mantlet, valued: "--config --state-dir --run", outputs: "-o --output"},
		"claude claude-code codex":  {handler: (*shell).client},
	} {
		for name := range strings.FieldsSeq(names) {
			known[name] = p
		}
	}
	return known
}

// programName returns the name of the program that word runs, without its folder, and without the version of a package.
func programName(word string) string {
	name, _, _ := strings.Cut(path.Base(strings.ReplaceAll(word, `\`, "/")), "@")
	return strings.TrimSuffix(strings.ToLower(name), ".exe")
}

func lookUp(name string) (program, bool) {
	if strings.TrimRight(name, "0123456789.") == "python" {
		name = "python"
	}
	p, known := programs()[name]
	return p, known
}

// An invocation is a program with its arguments.
type invocation struct {
	name           string
	args, operands []string
	options        []option
}

type option struct{ name, value string }

func isOption(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

func among(word, list string) bool {
	return word != "" && !strings.Contains(word, " ") && strings.Contains(" "+list+" ", " "+word+" ")
}

// parse reads args as getopt does.
func (p program) parse(name string, args []string) invocation {
	in, valued := invocation{name: name, args: args}, p.valued+" "+p.outputs
	for i := 0; i < len(args); i++ {
		arg, open := args[i], false
		switch {
		case arg == "--":
			in.operands = append(in.operands, args[i+1:]...)
			return in
		case !isOption(arg) && p.leading:
			in.operands = args[i:]
			return in
		case !isOption(arg):
			in.operands = append(in.operands, arg)
		case arg[1] == '-':
			long, value, joined := strings.Cut(arg, "=")
			in.options, open = append(in.options, option{long, value}), !joined && among(long, valued)
		default:
			for j := 1; j < len(arg); j++ {
				short := "-" + arg[j:j+1]
				if among(short, valued) {
					in.options, open = append(in.options, option{short, arg[j+1:]}), j+1 == len(arg)
					break
				}
				in.options = append(in.options, option{name: short})
			}
		}
		if open && i+1 < len(args) {
			i++
			in.options[len(in.options)-1].value = args[i]
		}
	}
	return in
}

// values returns the value of each use of one of the options in names.
func (in invocation) values(names string) (values []string) {
	for _, o := range in.options {
		if among(o.name, names) {
			values = append(values, o.value)
		}
	}
	return values
}

func (in invocation) has(names string) bool {
	return slices.ContainsFunc(in.options, func(o option) bool { return among(o.name, names) })
}

// shift returns the first of words, or "", and the rest.
func shift(words []string) (first string, rest []string) {
	if len(words) == 0 {
		return "", nil
	}
	return words[0], words[1:]
}
