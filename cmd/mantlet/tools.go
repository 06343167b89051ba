package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/access"
	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/load"
	"github.com/mantlet-mcp/mantlet/proxy"
	"github.com/mantlet-mcp/mantlet/sanitize"
)

func toolsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tools [SERVER...]",
		Short: "List every tool, and whether the agent may use it",
		Long: `Start the servers and list every tool that they have, with its access:

  allow        the agent may call it
  ask          the agent may call it once a person approves
  deny         the deny list names it
  unlisted     no list names it
  hidden       it is listed, and policy or a name collision hides it
  changed      its definition differs from the one you trusted; see mantlet trust
  new          it appeared later and only a pattern lists it; see mantlet trust
  malformed    its definition is broken

Exits 1 if a server could not be listed.`,
		Example:           "  mantlet tools\n  mantlet tools fs --json",
		ValidArgsFunction: completeServer,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options, err := proxyOptions(cmd, "disabled")
		if err != nil {
			return err
		}
		servers, err := load.Tools(cmd.Context(), options, args...)
		if err != nil {
			return err
		}
		if *asJSON {
			err = printJSON(cmd, servers)
		} else {
			err = printTools(cmd, servers)
		}
		warnOfObserveMode(cmd)
		return cmp.Or(err, warnOfMisnamedTools(cmd, servers), finding(slices.ContainsFunc(servers, func(s proxy.ServerTools) bool { return s.Error != "" })))
	}
	return cmd
}

func printTools(cmd *cobra.Command, servers []proxy.ServerTools) error {
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	if slices.ContainsFunc(servers, func(s proxy.ServerTools) bool { return len(s.Tools) > 0 }) {
		fmt.Fprintln(table, "SERVER\tTOOL\tACCESS\tABOUT")
	}
	for _, s := range servers {
		for _, t := range s.Tools {
			about := cmp.Or(t.Reason, summary(t.Description))
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", s.Server, sanitize.Printable(t.Name), t.Standing, sanitize.Printable(about))
		}
	}
	err := table.Flush()
	if len(servers) == 0 {
		cmd.PrintErrln(load.NoServers)
	}
	for _, s := range servers {
		switch {
		case s.Error != "":
			cmd.PrintErrf("server %s: %s\nhint: `MANTLET_LOG_LEVEL=debug mantlet tools %[1]s` shows Mantlet's log\n", s.Server, printableLines(s.Error))
		case len(s.Tools) == 0:
			cmd.PrintErrf("server %s has no tools\n", s.Server)
		case !slices.ContainsFunc(s.Tools, func(t proxy.Tool) bool { return t.Standing != "unlisted" || t.Exposed != "" }):
			cmd.PrintErrf("a client sees no tool of server %s\nhint: mantlet allow %[1]s TOOL\n", s.Server)
		}
	}
	return err
}

func summary(description string) string {
	const width = 60
	text := []rune(strings.Join(strings.Fields(description), " "))
	if len(text) > width {
		return string(text[:width-1]) + "…"
	}
	return string(text)
}

func warnOfMisnamedTools(cmd *cobra.Command, servers []proxy.ServerTools) error {
	snap, err := loadSnapshot(cmd)
	if err != nil {
		return err
	}
	warnings, err := access.Misnamed(snap.Config, servers)
	for _, text := range warnings {
		warn(cmd, sanitize.Printable(text))
	}
	return err
}
