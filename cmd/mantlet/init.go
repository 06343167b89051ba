package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/access"
	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/clients"
	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/plural"
	"github.com/mantlet-mcp/mantlet/sanitize"
)

func initCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Move the servers of Claude Code and Codex behind Mantlet",
		Long: `Move the servers of Claude Code and Codex into Mantlet's config, with their
permission rules, and leave Mantlet as each client's only MCP server. One screen
shows what each new server would be allowed, and Enter accepts it: reading and
ordinary work pass, and what destroys or publishes asks first.

The rest of a client's file stays as it is. Each file is backed up, and
"mantlet uninstall" gives the servers back.`,
		Example: "  mantlet init --hooks\n  mantlet init --hooks --yes --allow recommended\n  mantlet init --client codex --dry-run\n  mantlet init --from ~/.cursor/mcp.json --yes",
		Args:    arguments(0, 0),
	}
	var setup clients.Setup
	flags := cmd.Flags()
	client := clientFlag(cmd)
	flags.StringArrayVar(&setup.From, "from", nil, "take the mcpServers of another client's JSON `file`")
	flags.BoolVar(&setup.Repository, "repo", false, "also take the servers in this repository's .mcp.json")
	flags.BoolVar(&setup.Hooks, "hooks", false, "also guard the clients' built-in tools with mantlet hook")
	flags.BoolVar(&setup.Keyring, "keyring", false, "also move plain-text tokens from the config to the system's keyring")
	yes := flags.BoolP("yes", "y", false, "do not ask; without --allow, this starts no server and allows no new tool")
	allow := flags.String("allow", "", "which `tools` to allow on each new server: recommended, all, read-only or none")
	dryRun := flags.Bool("dry-run", false, "show the diff and change nothing")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		setup.Client, err = client()
		if err != nil {
			return err
		}
		choice := access.Choice(strings.ToLower(*allow))
		if flags.Changed("allow") && !slices.Contains(access.Choices, choice) {
			return fmt.Errorf("--allow has no choice %q\nhint: use recommended, all, read-only or none", *allow)
		}
		if err := locate(cmd, &setup); err != nil {
			return err
		}
		return runInit(cmd, setup, choice, *yes, *dryRun)
	}
	return cmd
}

func clientFlag(cmd *cobra.Command) func() (clients.Client, error) {
	name := cmd.Flags().String("client", "", "only the client of this `name`: claude or codex")
	return func() (clients.Client, error) {
		client := clients.Client(strings.ToLower(*name))
		if client != "" && client != clients.Claude && client != clients.Codex {
			return "", fmt.Errorf("there is no client %q\nhint: use claude or codex; `mantlet init --from FILE` takes any other", *name)
		}
		return client, nil
	}
}

func locate(cmd *cobra.Command, setup *clients.Setup) error {
	options, err := proxyOptions(cmd, "")
	if err != nil {
		return err
	}
	return setup.Locate(options.ConfigFile, options.StateDir)
}

func runInit(cmd *cobra.Command, setup clients.Setup, choice access.Choice, yes, dryRun bool) error {
	plan, err := clients.Prepare(setup)
	if err != nil {
		return err
	}
	if !dryRun {
		if err := clients.RemoveDrafts(setup); err != nil {
			return err
		}
	}
	asks := !yes && !dryRun && needTerminal(cmd) == nil
	if asks && len(plan.Offered) > 0 {
		plan, err = offerRepository(cmd, &setup, plan)
		if err != nil {
			return err
		}
	}
	options, err := proxyOptions(cmd, "disabled")
	if err != nil {
		return err
	}
	var servers []*access.NewServer
	if asks || yes && !dryRun && choice != "" {
		servers = access.NewServers(plan, options, setup.Home, choice)
	}
	// The screen of choices has a line for each server.
	if !asks || len(servers) == 0 {
		if err := printMoves(cmd, plan.Moves); err != nil {
			return err
		}
	}
	printNotes(cmd, plan.Notes)
	tokens := plan.Tokens()
	switch {
	case len(plan.Edits) == 0 && len(servers) == 0 && tokens > 0 && !dryRun && (asks || yes && setup.Keyring):
		if !yes {
			if move, err := confirm(cmd, "Move "+plural.Count(tokens, "token")+" from the config to the system's keyring?"); !move {
				printLine(cmd, "Nothing is changed.")
				return err
			}
		}
		return moveTokens(cmd, setup)
	case len(plan.Edits) == 0 && len(servers) == 0:
		printLine(cmd, "Nothing to change.")
		return nil
	case dryRun:
		printDiffs(cmd, plan.Edits)
		return nil
	case strings.Contains(setup.Program, string(filepath.Separator)+"go-build"):
		return errors.New("the clients would be given a program that `go run` deletes\nhint: run `go install ./cmd/mantlet`, then `mantlet init`")
	case !asks && !yes:
		return errors.New("nothing is changed, as there is no terminal to ask on\nhint: add --yes to go ahead, with --allow recommended to list tools too, or --dry-run to see the diff")
	}
	if err := surveyAll(cmd, servers, asks); err != nil {
		return err
	}
	if asks {
		if ok, err := agree(cmd, servers, tokens, &setup.Keyring); err != nil || !ok {
			printLine(cmd, "Nothing is changed.")
			return cmp.Or(err, errFinding)
		}
	}
	err = applyInit(cmd, setup, servers)
	if err == nil && setup.Keyring {
		err = moveTokens(cmd, setup)
	}
	// A script must hear that it did not get the tools that it asked for.
	return cmp.Or(err, finding(yes && slices.ContainsFunc(servers, func(s *access.NewServer) bool { return s.Error != "" })))
}

// applyInit plans once more, since a running Claude Code saves its file often and may have done so meanwhile.
func applyInit(cmd *cobra.Command, setup clients.Setup, servers []*access.NewServer) error {
	plan, err := clients.Prepare(setup)
	if err != nil {
		return err
	}
	if err := plan.Apply(); err != nil {
		return err
	}
	for _, edit := range plan.Edits {
		printLine(cmd, "Wrote %s", edit.Path)
	}
	for _, s := range servers {
		if err := s.Save(plan.Config()); err != nil {
			return err
		}
	}
	for _, line := range describeServers(servers) {
		printLine(cmd, "%s", line)
	}
	for _, s := range servers {
		printNotes(cmd, s.Openings())
	}
	printLine(cmd, "Backups are in %s, and `mantlet uninstall` gives the servers back.", clients.BackupFolder(setup.StateDir))
	printLine(cmd, "Restart the clients. They see only what the config lists: `mantlet tools` shows")
	printLine(cmd, "every tool, and `mantlet allow SERVER TOOL` lists one.")
	return nil
}

func moveTokens(cmd *cobra.Command, setup clients.Setup) error {
	names, err := clients.MoveTokens(cmd.Context(), setup)
	if err == nil && names != nil {
		printLine(cmd, "Moved to the keyring: %s. The backups of the clients' files keep theirs.", strings.Join(names, ", "))
	}
	return err
}

func offerRepository(cmd *cobra.Command, setup *clients.Setup, plan *clients.Plan) (_ *clients.Plan, err error) {
	printLine(cmd, "This repository brings servers of its own, in .mcp.json:")
	for _, launch := range plan.Offered {
		printLine(cmd, "  %s", launch)
	}
	setup.Repository, err = confirm(cmd, "Take them too? Mantlet then starts them in this project.")
	if err != nil || !setup.Repository {
		return plan, err
	}
	return clients.Prepare(*setup)
}

func printMoves(cmd *cobra.Command, moves []clients.Move) error {
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	if len(moves) > 0 {
		fmt.Fprintln(table, "SERVER\tFROM\tFOR\tPRESET\tRULES")
	}
	for _, m := range moves {
		var rules []string
		for i, list := range [][]string{m.Allow, m.Ask, m.Deny} {
			if len(list) > 0 {
				rules = append(rules, fmt.Sprintf("%s %d", []string{"allow", "ask", "deny"}[i], len(list)))
			}
		}
		cells := []string{m.Name, m.From, cmp.Or(m.Project, "every project"), cmp.Or(m.Preset, "-"), cmp.Or(strings.Join(rules, ", "), "-")}
		for i, cell := range cells {
			cells[i] = sanitize.Printable(cell)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

func printNotes(cmd *cobra.Command, notes []string) {
	for _, note := range notes {
		printLine(cmd, "note: %s", note)
	}
}

func printDiffs(cmd *cobra.Command, edits []clients.Edit) {
	for _, edit := range edits {
		fmt.Fprint(cmd.OutOrStdout(), "\n", printableLines(edit.Diff()))
	}
	printLine(cmd, "")
	printLine(cmd, "Nothing is changed: this was a dry run.")
}
