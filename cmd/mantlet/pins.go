package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mantlet-mcp/mantlet/internal/atomicfile"
)

func pinsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pins [SERVER...]",
		Short: "Export the trusted definitions for a team to review",
		Long: `Mantlet remembers ("pins") each server's tools, prompts and instructions when it
first sees them. This starts the servers and prints those pins. With "pins: FILE"
in the config, Mantlet trusts only what that file has, and never writes it.

--offered exports what the servers offer now in place of what is pinned. That is
how a change to a pins file is put up for review.`,
		Example:           "  mantlet pins --output pins.json\n  mantlet pins fs --offered --output pins.json",
		ValidArgsFunction: completeServer,
	}
	output := cmd.Flags().StringP("output", "o", "", "write this `file`, and print nothing")
	offered := cmd.Flags().Bool("offered", false, "export what the servers offer now, pinned or not")
	cmd.Flags().Bool("json", true, "print JSON, which is the only format")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		p, err := openProxy(cmd)
		if err != nil {
			return err
		}
		defer p.Close()
		text, err := p.ExportPins(cmd.Context(), *offered, args...)
		if err != nil {
			return err
		}
		if *output == "" {
			_, err = cmd.OutOrStdout().Write(text)
			return err
		}
		if err := atomicfile.Write(*output, text, 0o644); err != nil {
			return fmt.Errorf("cannot write %s: %w\nhint: name a file in a folder that you can write", *output, err)
		}
		return nil
	}
	return cmd
}
