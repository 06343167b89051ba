package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/fix"
)

func fixCommand() *cobra.Command {
	var dryRun, plain bool
	cmd := &cobra.Command{
		Use:   "fix REF",
		Short: "Change the config so that one refused call passes",
		Long: `Show the smallest change to the config that lets a refused call through, and make
it if you agree. REF is the reference that the refusal ends with.

To test the change, Mantlet starts the server but does not make the call.
Exits 1 if you decline, or if no setting can allow the call.`,
		Example: `  mantlet fix 3f9c2ab17e04
  mantlet fix 3f9c2ab17e04 --dry-run`,
		Args:              arguments(1, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, args []string) error { return runFix(cmd, args[0], dryRun, plain) },
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only show the change; needs no terminal")
	cmd.Flags().BoolVar(&plain, "plain", false, "declare that the refused argument is not a path, URL or SQL, whatever its name suggests")
	return cmd
}

func runFix(cmd *cobra.Command, ref string, dryRun, plain bool) error {
	ref, err := parseRef(ref)
	if err == nil && !dryRun {
		err = needTerminal(cmd)
	}
	if err != nil {
		return err
	}
	options, err := proxyOptions(cmd, "disabled")
	if err != nil {
		return err
	}
	call, err := fix.Find(cmd.Context(), options.StateDir, ref)
	if err != nil {
		return err
	} else if call == nil {
		return noRecord(cmd, options.StateDir, ref)
	}
	if !cmd.Flag("config").Changed {
		options.ConfigFile = cmp.Or(call.Config, options.ConfigFile)
	}
	printLine(cmd, "%s: %s", fix.Subject(call), strings.Join(call.Reasons, "; "))
	proposal, err := fix.Propose(cmd.Context(), options, call, plain)
	if no, ok := errors.AsType[*fix.NoChange](err); ok {
		printLine(cmd, "Nothing to change in the config: %s.", no.Why)
		if no.Instead != "" {
			printLine(cmd, "hint: %s", no.Instead)
		}
		return errFinding
	} else if err != nil {
		return err
	}
	diff := proposal.Diff()
	if diff == "" {
		printLine(cmd, "%s already has what that call needs.", proposal.File)
	} else {
		fmt.Fprintf(cmd.OutOrStdout(), "\n%s\n", printableLines(diff))
	}
	for _, note := range proposal.Notes() {
		printLine(cmd, "%s", note)
	}
	if dryRun || diff == "" {
		return nil
	}
	if yes, err := confirm(cmd, "Make this change?"); err != nil || !yes {
		return cmp.Or(err, errFinding)
	}
	if err := proposal.Save(options.StateDir); err != nil {
		return err
	}
	printLine(cmd, "Saved. The agent can make the call again.")
	return nil
}
