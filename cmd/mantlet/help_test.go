package main

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

// family returns cmd and all that its help lists below it.
func family(cmd *cobra.Command) []*cobra.Command {
	if cmd.Hidden {
		return nil
	}
	all := []*cobra.Command{cmd}
	for _, sub := range cmd.Commands() {
		all = append(all, family(sub)...)
	}
	return all
}

func TestEveryCommandHasASummaryAnExampleAndATask(t *testing.T) {
	for _, cmd := range family(rootCommand()) {
		path := cmd.CommandPath()
		if cmd.Short == "" || !strings.Contains(cmd.Example, path) {
			t.Errorf("the help of %s lacks a summary or an example", path)
		}
		if usage := cmd.UsageString(); strings.Contains(usage, "true|false") || cmd.Parent() == cmd.Root() && cmd.GroupID == "" && cmd.Name() != "version" {
			t.Errorf("%s is under no task, or its help lists a switch's values:\n%s", path, usage)
		}
	}
}

var updateCommands = flag.Bool("update", false, "write the list in docs/reference/commands.md anew")

func TestTheManualListsTodaysCommands(t *testing.T) {
	const (
		page  = "../../docs/reference/commands.md"
		how   = "go test ./cmd/mantlet -run TestTheManualLists -update"
		start = "\n[generated]: # (" + how + ")\n"
		end   = "\n[/generated]: #\n"
	)
	text, err := os.ReadFile(page)
	before, rest, _ := strings.Cut(strings.ReplaceAll(string(text), "\r\n", "\n"), start)
	listed, after, found := strings.Cut(rest, end)
	if !found {
		t.Fatal("found no generated part", err)
	}
	want := commandList(rootCommand())
	if *updateCommands {
		if err := os.WriteFile(page, []byte(before+start+want+end+after), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if listed != want {
		t.Errorf("%s is stale: run %s", page, how)
	}
}

// commandPages name the page that says more of a command.
var commandPages = map[string]string{
	"init": "setup.md", "doctor": "doctor.md", "audit": "audit.md", "fix": "fix.md", "console": "console.md", "login": "login.md",
	"upgrade": "versions.md", "replay": "transcripts.md", "test": "policy.md#testing", "set": "configuration.md#variables",
	"pending": "../guards/approvals.md", "trust": "../guards/pins.md", "scan": "../guards/scan.md", "hook": "../guards/hook.md",
	"serve": "../team/http.md", "token": "../team/auth.md",
}

// commandList is the commands and their flags in Markdown, in the order of the help.
func commandList(root *cobra.Command) string {
	var list strings.Builder
	for _, group := range append(root.Groups(), &cobra.Group{Title: "Other"}) {
		fmt.Fprintf(&list, "\n## %s\n\n", strings.TrimSuffix(group.Title, ":"))
		for _, top := range root.Commands() {
			for _, cmd := range family(top) {
				// A command with nothing to do itself is only a name for those below it.
				if top.GroupID == group.ID && (cmd.Long != "" || !cmd.HasAvailableSubCommands()) {
					list.WriteString(commandLine(cmd))
				}
			}
		}
	}
	return list.String()
}

var flagInHelp = regexp.MustCompile(`(?m)^ +(?:-\w, )?(--[\w-]+)(?: ([\w=]+)(\[=\*\])?)?`)

func commandLine(cmd *cobra.Command) string {
	cmd.DisableFlagsInUseLine = true
	line := "`" + cmd.UseLine() + "`"
	if page := commandPages[cmd.Name()]; page != "" {
		line = fmt.Sprintf("[%s](%s)", line, page)
	}
	var flags []string
	for _, found := range flagInHelp.FindAllStringSubmatch(cmd.LocalFlags().FlagUsages(), -1) {
		switch name, value := found[1], strings.ToUpper(found[2]); {
		case strings.Contains(cmd.Use, name):
		case found[3] != "":
			flags = append(flags, "`"+name+"[="+value+"]`")
		default:
			flags = append(flags, "`"+strings.TrimSpace(name+" "+value)+"`")
		}
	}
	return strings.Join(slices.Concat([]string{"-", line + ":", cmd.Short + "."}, flags), " ") + "\n"
}
