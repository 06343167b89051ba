package main

import (
	"github.com/spf13/cobra"

	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/clients"
)

func uninstallCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Undo init, and give the clients their servers back",
		Long: `Undo what "mantlet init" did to the clients' files. A file that has not changed
since comes back byte for byte. Any other gets its servers back and keeps the
later changes. Mantlet's own config, state and backups stay.`,
		Example: "  mantlet uninstall\n  mantlet uninstall --client codex --dry-run",
		Args:    arguments(0, 0),
	}
	client := clientFlag(cmd)
	dryRun := cmd.Flags().Bool("dry-run", false, "show the diff and change nothing")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		only, err := client()
		if err != nil {
			return err
		}
		var setup clients.Setup
		if err := locate(cmd, &setup); err != nil {
			return err
		}
		undo, err := clients.PrepareUndo(setup.StateDir, only)
		if err != nil {
			return err
		}
		printNotes(cmd, undo.Notes)
		if *dryRun {
			printDiffs(cmd, undo.Edits)
			return nil
		}
		if err := clients.RemoveDrafts(setup); err != nil {
			return err
		}
		if err := undo.Apply(); err != nil {
			return err
		}
		for _, edit := range undo.Edits {
			switch {
			case edit.Removes():
				printLine(cmd, "Removed %s, which init had made", edit.Path)
			case undo.Exact[edit.Path]:
				printLine(cmd, "Restored %s byte for byte", edit.Path)
			default:
				printLine(cmd, "Restored %s, and kept its later changes", edit.Path)
			}
		}
		if len(undo.Edits) == 0 {
			printLine(cmd, "Nothing to give back, by the record in %s.", clients.BackupFolder(setup.StateDir))
		} else {
			printLine(cmd, "Restart the clients. Mantlet's lists, and rules for mcp__mantlet, no longer apply to these servers.")
			printLine(cmd, "Its config and backups stay, and may hold secrets.")
		}
		return nil
	}
	return cmd
}
