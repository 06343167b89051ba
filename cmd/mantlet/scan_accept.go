package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/triage"
	"github.com/mantlet-mcp/mantlet/internal/audit"
	"github.com/mantlet-mcp/mantlet/internal/scan"
	"github.com/mantlet-mcp/mantlet/internal/state"
	"github.com/mantlet-mcp/mantlet/sanitize"
)

// acceptScan stores the very list that the person was shown, and does not look at the disk again.
func acceptScan(cmd *cobra.Command, s *triage.Scanner, named bool) error {
	if err := needTerminal(cmd); err != nil {
		return err
	}
	if workspace := s.Workspace(); workspace != s.Dir && !named {
		s.Dir = workspace
	} else if workspace != s.Dir {
		warn(cmd, fmt.Sprintf("a client that starts in %s has the workspace %s, which this does not accept", s.Dir, workspace))
	}
	report, err := s.Run(cmd.Context(), "")
	if err != nil {
		return err
	}
	store, err := openStore(cmd)
	if err != nil {
		return err
	}
	defer store.Close()
	printScan(cmd, report)
	if err := printChanges(cmd, store, report); err != nil {
		return err
	}
	if yes, err := confirm(cmd, sanitize.Printable(fmt.Sprintf("Accept these links and targets in %s?", report.Root))); err != nil {
		return err
	} else if !yes {
		printLine(cmd, "Nothing was accepted.")
		return errFinding
	}
	if err := store.Accept(cmd.Context(), state.Acceptance{Workspace: report.Root, Person: audit.UserName(), Time: time.Now()}, triage.Links(report)); err != nil {
		return err
	}
	printLine(cmd, "Accepted. A link that is added or changed later needs this again.")
	if !s.Config.Triage {
		warn(cmd, `this has no effect until the config says "triage: required"`)
	}
	return nil
}

// printChanges repeats what an earlier acceptance does not cover, which is what needs reading.
func printChanges(cmd *cobra.Command, store state.Store, report *scan.Report) error {
	before, err := store.Acceptance(cmd.Context(), report.Root)
	if err != nil || before == nil {
		return err
	}
	changed, err := triage.Unaccepted(cmd.Context(), store, report)
	if err != nil {
		return err
	}
	printLine(cmd, "New or changed since %s accepted on %s: %d", before.Person, before.Time.Format(time.DateOnly), len(changed))
	for _, e := range changed {
		printLine(cmd, "%-10s %s", e.Verdict, e.Describe())
	}
	return nil
}
