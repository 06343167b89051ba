package shell

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
)

// This file has the handlers of the shell's own commands, and of programs that run others.

// run follows one command, and returns what it prints.
func (s *shell) run(command []string) string {
	size := 0
	for _, word := range command {
		size += 1 + len(word)
	}
	if !s.spend(size) || len(command) == 0 {
		return ""
	}
	name, args := programName(command[0]), command[1:]
	if s.functions[command[0]] != nil {
		return s.call(command[0], args)
	}
	p, known := lookUp(name)
	if name == unknown && len(args) > 0 {
		// As in $SUDO cat, where the variable may be empty.
		if _, known := lookUp(programName(args[0])); known {
			return s.run(args)
		}
	} else if !hasContent(name) {
		s.programs[name] = true
	}
	if !known {
		p.handler = (*shell).other
	}
	in := p.parse(name, args)
	s.Lasts = s.Lasts || lasts(in, known)
	printed := p.handler(s, in)
	if s.loader != nil && encodes(in) {
		printed = encode(printed)
	}
	for _, output := range in.values(p.outputs) {
		s.note(File{Use: Replace}, output)
		s.reveal(printed, File{To: s.at(output)})
	}
	return printed
}

func (s *shell) echo(in invocation) string {
	if in.name != "printf" {
		return strings.Join(in.args[leadingOptions(in.args):], " ") + "\n"
	}
	format, values := shift(in.args)
	if strings.Trim(format, `%s\n0 `) == "" {
		format = ""
	}
	return strings.TrimSpace(strings.ReplaceAll(format+"\n"+strings.Join(values, "\n"), `\n`, "\n")) + "\n"
}

func leadingOptions(args []string) (n int) {
	for n < len(args) && isOption(args[n]) && strings.Trim(args[n], "-neE") == "" {
		n++
	}
	return n
}

func (s *shell) list(in invocation) string { return strings.Join(in.operands, "\n") + "\n" }

func (s *shell) move(in invocation) string {
	switch to, _ := shift(in.operands); {
	case in.name == "pwd":
		return s.dir + "\n"
	case in.name == "popd" || to == "-":
		s.cd(s.vars["OLDPWD"].Str)
	default:
		s.cd(cmp.Or(to, s.variable("HOME").Str))
	}
	return ""
}

func (s *shell) read(in invocation) string {
	input := s.takeInput()
	for i, name := range in.operands {
		// Of `IFS== read name value`, the first holds no value.
		if i == 0 && len(in.operands) > 1 {
			s.set(name, orUnknown(strings.ReplaceAll(strings.TrimSpace(input), wholeLines, namesOnly)))
		} else if s.spend(len(input)) {
			s.set(name, orUnknown(strings.TrimSpace(input)))
		}
	}
	return ""
}

func (s *shell) load(in invocation) string {
	if file, _ := shift(in.operands); in.name != "export" {
		s.source(s.content(File{Maybe: true}, file))
	}
	s.source(contentIn(in.operands...))
	return ""
}

func (s *shell) printVariables(in invocation) string {
	if len(in.args) == 0 {
		return s.sourced + s.inherited
	}
	if in.name == "set" && in.args[0] == "--" {
		s.setList("@", in.operands)
	}
	var out strings.Builder
	for _, name := range in.operands {
		if in.name == "printenv" {
			out.WriteString(s.variable(name).String())
		}
	}
	return secretsIn(out.String())
}

var variableOrDuration = lazyregexp.New(`^(\w+=|[\d.]+[smhd]?$|run$|--$|-$)`)

func (s *shell) wrap(in invocation) string {
	command := in.operands
	for len(command) > 0 && (variableOrDuration().MatchString(command[0]) || hasContent(command[0])) {
		s.loadContent(command[0])
		if name, value, ok := strings.Cut(command[0], "="); ok && secretsIn(value) != "" {
			s.set(name, value)
		}
		command = command[1:]
	}
	if among(in.name, "dotenv dotenvx env-cmd") {
		s.loadVariables(append([]string{".env"}, in.values("-e -f")...)...)
	}
	s.loadVariables(in.values("--env-file")...)
	switch {
	case in.name == "command" && in.has("-v -V"):
		return s.list(in)
	case in.name == "env" && in.has("-S"):
		return s.script(in.values("-S")[0] + Quoted(command...))
	case in.name == "env" && len(command) == 0:
		return s.sourced + s.inherited + contentIn(in.operands...)
	case len(command) > 0 && isOption(command[0]):
		return s.run(append([]string{in.name}, command...))
	}
	return s.in(in.values("-C -D --chdir")).run(command)
}

// runner follows `uv run cat` and its like.
func (s *shell) runner(in invocation) string {
	verb, rest := shift(in.args)
	// What `npm run` runs is the name of a script.
	if among(verb, "exec dlx") || verb == "run" && !among(in.name, "npm pnpm yarn") {
		return s.wrap(programs()["npx"].parse("npx", rest))
	}
	return s.other(in)
}

func (s *shell) xargs(in invocation) string {
	items := strings.Fields(s.takeInput() + " " + s.content(File{}, in.values("-a --arg-file")...))
	command := in.operands
	if len(command) == 0 {
		command = []string{"echo"}
	}
	placeholder, _ := shift(in.values("-I"))
	if placeholder == "" && !slices.Contains(command, "{}") {
		return s.run(slices.Concat(command, items))
	}
	return s.runFor(command, cmp.Or(placeholder, "{}"), items)
}

// runFor runs command with each item in the place of placeholder.
func (s *shell) runFor(command []string, placeholder string, items []string) string {
	if len(items) == 0 {
		items = []string{unknown}
	}
	var out strings.Builder
	for _, item := range items {
		filled := make([]string, len(command))
		for i, word := range command {
			if !s.spend(len(word) + strings.Count(word, placeholder)*len(item)) {
				return ""
			}
			filled[i] = strings.ReplaceAll(word, placeholder, item)
		}
		out.WriteString(s.run(filled))
	}
	return out.String()
}

func (s *shell) subshell(in invocation) string {
	sub := s.sub()
	script, rest := shift(in.operands)
	switch {
	case in.has("-c"):
		if name, args := shift(rest); name != "" {
			sub.set("0", name)
			sub.setList("@", args)
		}
		// A shell quotes what it cannot run in its errors.
		return sub.script(script) + contentIn(script)
	case script == "" || script == "-" || in.has("-s"):
		script = s.takeInput()
		return sub.script(script) + contentIn(script)
	}
	if in.has("-x -v") {
		s.reveal(s.content(File{}, script), File{})
	}
	in.args = rest
	return s.other(in)
}

// runOption follows a program that is given a script with -c, or else a file and then a command.
func (s *shell) runOption(in invocation) string {
	if script, _ := shift(in.values("-c --command")); script != "" {
		return s.sub().script(script)
	}
	file, _ := shift(in.operands)
	return s.run(in.args[slices.Index(in.args, file)+1:])
}

func (s *shell) eval(in invocation) string {
	s.source(contentIn(in.operands...))
	return s.script(strings.Join(in.operands, " "))
}

func (s *shell) runEach(in invocation) string {
	var out strings.Builder
	for _, script := range in.operands {
		out.WriteString(s.sub().script(script))
	}
	return out.String()
}

func (s *shell) applyPatch(in invocation) string {
	patch := s.takeInput() + "\n" + strings.Join(in.args, "\n")
	// Codex applies a here-document as it is written, where a shell would expand it.
	s.Patches = append(s.Patches, Patch{s.document + "\n" + patch, s.dir})
	s.document = ""
	return ""
}

// find takes the files that it finds for those that its -name patterns match in the folders where it starts.
func (s *shell) find(in invocation) string {
	args := in.args
	for len(args) > 0 && among(args[0], "-H -L -P -E") {
		args = args[1:]
	}
	end := slices.IndexFunc(args, func(arg string) bool { return isOption(arg) || arg == "(" || arg == "!" })
	if end < 0 {
		end = len(args)
	}
	roots, tests := args[:end], args[end:]
	if end == 0 {
		roots = []string{"."}
	}
	var names []string
	var commands [][]string
	for i := 0; i < len(tests); i++ {
		switch test := tests[i]; {
		case test == "-prune":
			names = nil
		case test == "!" || test == "-not":
			i++
		case test == "-delete":
			commands = append(commands, []string{"rm", "{}"})
		case among(test, "-name -iname -path") && i+1 < len(tests):
			i++
			name := strings.TrimPrefix(strings.TrimPrefix(tests[i], "*/"), "./")
			// A file deeper down is known only by its name, which for .env* may be .env.
			names = append(names, name, cmp.Or(strings.TrimRight(strings.TrimSuffix(name, "*"), "."), name))
		case among(test, "-exec -execdir -ok -okdir"):
			start := i + 1
			for i < len(tests) && tests[i] != ";" && tests[i] != "+" {
				i++
			}
			commands = append(commands, tests[start:i])
		}
	}
	if names == nil {
		names = []string{unknown}
	}
	var found []string
	for _, root := range roots {
		for _, name := range names {
			if !s.spend(len(root) + len(name)) {
				return ""
			}
			// A search of everything is judged like grep -r, by its folder alone.
			if strings.Trim(name, "*.") == "" && name != ".*" {
				name = unknown
			}
			found = append(found, strings.TrimSuffix(root, "/")+"/"+name)
		}
	}
	if commands == nil {
		return strings.Join(found, "\n") + "\n"
	}
	var out strings.Builder
	for _, command := range commands {
		out.WriteString(s.runFor(command, "{}", found))
	}
	return out.String()
}
