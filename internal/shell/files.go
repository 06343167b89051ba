package shell

import (
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
)

// This file has the handlers of programs that change, copy and pack files.

func changes(how File) handler {
	return func(s *shell, in invocation) string {
		s.note(how, in.operands...)
		return ""
	}
}

func (s *shell) tee(in invocation) string {
	text, how := s.takeInput(), File{Use: Replace}
	if in.has("-a --append") {
		how.Use = Append
	}
	for _, file := range in.operands {
		s.note(how, file)
		if s.spend(len(text)) && file != "/dev/null" {
			s.reveal(text, File{To: s.at(file)})
		}
	}
	return text
}

func (s *shell) dd(in invocation) string {
	var from, to []string
	for _, operand := range in.operands {
		if file, ok := strings.CutPrefix(operand, "if="); ok {
			from = append(from, file)
		} else if file, ok := strings.CutPrefix(operand, "of="); ok {
			to = append(to, file)
		}
	}
	s.stdin = s.input(from)
	if to == nil {
		return s.takeInput()
	}
	s.tee(invocation{operands: to})
	return ""
}

// elsewhere is how scp and rsync name a file on another machine. C: is a drive.
var elsewhere = lazyregexp.New(`^[^/]{2,}:`)

func (s *shell) copy(in invocation) string {
	files := slices.Concat(in.operands, in.values("-t --target-directory"))
	if in.name == "rsync" || in.name == "scp" {
		files = in.operands
	}
	if in.name == "ln" && len(files) == 1 {
		files = append(files, ".")
	}
	if len(files) < 2 {
		return ""
	}
	isRemote := func(file string) bool { return among(in.name, "scp rsync") && elsewhere().MatchString(file) }
	sources, target := files[:len(files)-1], files[len(files)-1]
	written := File{Use: Replace}
	if in.has("--no-clobber --ignore-existing") || in.has("-n") && among(in.name, "cp mv") || in.name == "ln" && !in.has("-f --force") {
		written.Use = Append
	}
	for _, source := range sources {
		var to string
		if !isRemote(target) {
			to = s.at(target)
			written.From = s.at(elsewhere().ReplaceAllString(source, "/"))
			s.note(written, target)
		}
		if isRemote(source) {
			continue
		}
		s.reveal(s.content(File{Whole: in.name != "ln"}, source), File{To: to})
		// Through a new link, the rest of the command could write to its target.
		if in.name == "mv" || in.name == "ln" {
			s.note(File{Use: Touch, Whole: in.name == "mv"}, source)
		}
	}
	return ""
}

func (s *shell) tar(in invocation) string {
	// Its first options need no dash.
	if first, rest := shift(in.args); !isOption(first) {
		in = programs()["tar"].parse(in.name, append([]string{"-" + strings.ReplaceAll(first, "f", "") + strings.Repeat("f", min(1, strings.Count(first, "f")))}, rest...))
	}
	inside := s.in(in.values("-C --directory"))
	if in.has("-x --extract") {
		inside.note(File{Use: Append}, append(in.operands, ".")...)
	}
	if !in.has("-c -r -u --create --append --update") {
		return ""
	}
	if slices.Contains(in.values("-T"), "-") {
		in.operands = append(in.operands, strings.Fields(s.takeInput())...)
	}
	s.note(File{Use: Replace}, in.values("-f --file")...)
	s.reveal(inside.content(File{Whole: true}, in.operands...), File{})
	return ""
}

// pack follows zip and its like. The archive's own name is among the files, and counts only if it is a protected one.
func (s *shell) pack(in invocation) string {
	files := in.args
	if i := slices.IndexFunc(files, func(arg string) bool { return arg == "-x" || arg == "--exclude" }); i >= 0 {
		files = files[:i]
	}
	if slices.Contains(files, "-@") {
		files = slices.Concat(files, strings.Fields(s.takeInput()))
	}
	s.reveal(s.content(File{Whole: true}, slices.DeleteFunc(slices.Clone(files), isOption)...), File{})
	return rework(s.takeInput())
}
