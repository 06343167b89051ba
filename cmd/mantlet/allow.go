package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/access"
	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/sanitize"
)

// accessCommand makes allow, ask and deny.
func accessCommand(list config.Standing) *cobra.Command {
	short := map[config.Standing]string{
		config.Allowed: "Let the agent see and call tools",
		config.Asked:   "Make tools need a person's approval",
		config.Denied:  "Hide tools, even where a pattern allows them",
	}[list]
	cmd := &cobra.Command{
		Use:   string(list) + " SERVER TOOL...",
		Short: short,
		Long: short + `.

Adds the names to the server's ` + string(list) + ` list, and takes them off its other lists.
TOOL is the server's own name for it, or a pattern with *. The config keeps its
comments, and the change applies from the next call.

Deny beats ask, and ask beats allow. Exits 1 if a pattern overrules the change.`,
		Example:           fmt.Sprintf("  mantlet %s fs write_file edit_file\n  mantlet %[1]s fs 'list_*'", list),
		Args:              arguments(2, -1),
		ValidArgsFunction: completeServer,
		RunE: func(cmd *cobra.Command, args []string) error {
			defer warnOfObserveMode(cmd)
			return setAccess(cmd, list, args[0], splitNames(args[1:]))
		},
	}
	if list == config.Allowed {
		withSeen(cmd)
	}
	return cmd
}

// splitNames splits at commas, as --allow does. Otherwise `deny fs a,b` would deny one tool named "a,b".
func splitNames(args []string) (names []string) {
	for _, arg := range args {
		for name := range strings.SplitSeq(strings.Trim(arg, ", "), ",") {
			names = append(names, strings.TrimSpace(name))
		}
	}
	return names
}

func setAccess(cmd *cobra.Command, list config.Standing, name string, tools []string) error {
	options, err := proxyOptions(cmd, "")
	if err != nil {
		return err
	}
	edit, err := access.Set(cmd.Context(), options, name, list, tools)
	if err != nil {
		return err
	}
	s := edit.Server
	var overruled bool
	for _, tool := range tools {
		now := s.Standing(tool)
		printLine(cmd, "%s %s: %s", s.Name, tool, now)
		if now != list {
			overruled = true
			printLine(cmd, "  a pattern under %s matches it, and %[1]s beats %s; narrow that pattern in %s", now, list, edit.File)
		}
		if own, ok := strings.CutPrefix(tool, s.Prefix); ok && s.Prefix != "" {
			printLine(cmd, "  the lists take the server's own names, with no prefix: did you mean %s?", own)
		}
	}
	if !edit.Changed {
		printLine(cmd, "%s is unchanged", edit.File)
	}
	for _, w := range edit.Warnings {
		warn(cmd, sanitize.Printable(w.Text)+"\nhint: "+sanitize.Printable(w.Hint))
	}
	return finding(overruled)
}
