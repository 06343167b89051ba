// Package command reads the shell commands in a call. It refuses those that are a person's to run, finds
// where the secrets in their variables go, and hands the files that the others name to the path guard.
package command

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/shell"
	"github.com/mantlet-mcp/mantlet/policy"
)

const (
	ruleReserved = "hook.reserved"
	ruleEncoded  = "secret.encoded"
)

// The most commands, and words in their argument lists, that one call may hold.
const (
	maxCommands = 100
	maxWords    = 10_000
)

// Guard gives Rego input.commands.
type Guard struct{}

// Name implements [guard.Guard].
func (Guard) Name() string { return "command" }

// Gather implements [guard.Gatherer].
func (Guard) Gather(ctx context.Context, c *guard.Call) error {
	if c.Builtin != nil {
		if c.Builtin.Shell == nil {
			return nil
		}
		typed := shell.Command{Script: c.Builtin.Args.Text("command"), Dir: c.Builtin.Dir}
		return add(ctx, c, command{typed, guard.Place{guard.Member("command")}}, c.Builtin.Shell)
	}
	if c.Target.Kind != catalog.Tools || len(c.Input.Args) == 0 {
		return nil
	}
	commands, err := commandsIn(c)
	if err != nil {
		return guard.BadArguments(err)
	}
	for _, command := range commands {
		reading, err := shell.Read(command.Command)
		if err != nil {
			return guard.BadArguments(fmt.Errorf("%s: %w", command.at, err))
		}
		if err := add(ctx, c, command, &reading); err != nil {
			return err
		}
	}
	return nil
}

func add(ctx context.Context, c *guard.Call, command command, reading *shell.Reading) error {
	if reading.Reserved != nil {
		reason := fmt.Sprintf("`%s` approves for Mantlet or changes what it guards, which is a person's decision", reading.Reserved[0])
		return guard.Deny(ruleReserved, reason, "The user can run it in a terminal of their own")
	}
	for i := range reading.Files {
		c.Files = append(c.Files, guard.File{At: command.at, InCommand: &reading.Files[i]})
	}
	c.Searches = append(c.Searches, reading.Searches...)
	found, err := findTraffic(ctx, c, command.Command, reading)
	c.Input.Commands = append(c.Input.Commands, policy.Command{Arg: command.at.String(), Programs: reading.Programs, Secrets: found.Secrets})
	found.label(c, command.at)
	return err
}

// Advise implements [guard.Adviser].
func (Guard) Advise(c *guard.Call, refusal *guard.Refusal) {
	for i := range c.Input.Commands {
		if rule := refusal.RuleAbout("commands", i); rule == ruleEncoded {
			refusal.Blame(rule, "Give the variable straight to the program that needs it; `${#NAME}` and `${NAME:0:4}` show its length and its start", "")
		}
	}
}

// What names tell, in lower case and without _ and -.
var (
	commandNames = []string{"command", "commands", "cmd", "cmds", "commandline", "cmdline", "shellcommand", "bashcommand", "shellscript", "argv"}
	// These hold a command only in a tool with one of shellWords in its name.
	typedNames = []string{"input", "stdin", "chars", "keys", "text", "script", "code"}
	shellWords = []string{"shell", "bash", "terminal", "process", "stdin", "tmux", "pty"}

	argumentNames = []string{"args", "arguments", "argv"}
	folderNames   = []string{"cwd", "workdir", "workingdir", "workingdirectory", "directory", "dir", "path"}
)

func isOneOf(name string, names []string) bool {
	return len(name) <= 20 && slices.Contains(names, strings.ReplaceAll(strings.ReplaceAll(strings.ToLower(name), "_", ""), "-", ""))
}

type command struct {
	shell.Command
	at guard.Place
}

// commandsIn returns each command in c's arguments, with the arguments and the folder that stand beside it.
func commandsIn(c *guard.Call) (commands []command, _ error) {
	found := guard.RoleSearch{
		Roles: c.Settings().Roles, Firm: c.Target.Server.FirmRoles(c.Target.Name), Limit: maxWords,
		Wanted: func(role config.Role) bool { return role == config.Command },
		Guess: func(name string) config.Role {
			isShellWord := func(word string) bool { return slices.Contains(shellWords, word) }
			if isOneOf(name, commandNames) || isOneOf(name, typedNames) && slices.ContainsFunc(guard.Words(c.Target.Name), isShellWord) {
				return config.Command
			}
			return ""
		},
	}.Find(c.Input.Args)
	for i, a := range found {
		text, ok := guard.ScalarText(a.Value)
		if !ok {
			return nil, fmt.Errorf("%s is declared a command, so it must be a string or a list of strings", a.At)
		}
		at, scripts := a.At, [][]string{{text}}
		if last := len(at) - 1; at[last].Index >= 0 {
			at = at[:last]
			if i > 0 && len(found[i-1].At) == len(a.At) && slices.Equal(found[i-1].At[:last], at) {
				continue
			}
			scripts = listReadings(at.Name(), texts(valueAt(c.Input.Args, at)))
		}
		beside, _ := valueAt(c.Input.Args, at[:len(at)-1]).(map[string]any)
		args, dir := member(beside, argumentNames), append(texts(member(beside, folderNames)), "")[0]
		for _, words := range scripts {
			one := shell.Command{Script: words[0], Args: words[1:], Dir: dir, Typed: isOneOf(at.Name(), typedNames)}
			if line, ok := args.(string); ok {
				one.Script += " " + line
			} else if !isOneOf(at.Name(), argumentNames) {
				one.Args = slices.Concat(one.Args, texts(args))
			}
			commands = append(commands, command{one, at})
		}
		if len(commands) > maxCommands || len(found) > maxWords {
			return nil, fmt.Errorf("the call has more than %d commands, or %d words in lists", maxCommands, maxWords)
		}
	}
	return commands, nil
}

// listReadings returns what a server may take a list for: a program with its
// arguments, or lines to run in turn. Each reading is a script and the words that follow it.
func listReadings(name string, items []string) [][]string {
	lines := []string{strings.Join(items, "\n")}
	if strings.HasSuffix(name, "s") && !isOneOf(name, argumentNames) || strings.Contains(items[0], " ") {
		return [][]string{append([]string{""}, items...), lines}
	}
	return [][]string{append([]string{""}, items...)}
}

func valueAt(value any, at guard.Place) any {
	for _, step := range at {
		if list, ok := value.([]any); ok {
			value = list[step.Index]
		} else if object, ok := value.(map[string]any); ok {
			value = object[step.Name]
		}
	}
	return value
}

// member returns the value of the first of names that object has.
func member(object map[string]any, names []string) any {
	for i := range names {
		first := ""
		for name, value := range object {
			if value != nil && isOneOf(name, names[i:i+1]) && (first == "" || name < first) {
				first = name
			}
		}
		if first != "" {
			return object[first]
		}
	}
	return nil
}

// texts returns the scalars in a list, or the one that value is.
func texts(value any) (all []string) {
	items, ok := value.([]any)
	if !ok {
		items = []any{value}
	}
	for _, item := range items {
		if text, ok := guard.ScalarText(item); ok {
			all = append(all, text)
		}
	}
	return all
}
