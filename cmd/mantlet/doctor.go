package main

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/doctor"
)

func doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Find what is wrong with the setup, and how to fix it",
		Long: `Check the config, the state folder, the kernel's support for the sandbox, each
server of this folder, and whether a client has servers that bypass Mantlet.

Each server is started once as a client would have it, and none of its tools is
called. Its sandbox is tried out with a probe. Each inspector is asked about a
made-up result, and each installed hook about a call that it must refuse.

Exits 1 for a problem and 2 for a broken config. Warnings alone exit 0.`,
		Example: "  mantlet doctor\n  mantlet doctor --json",
		Args:    arguments(0, 0),
	}
	asJSON := jsonFlag(cmd)
	orders := cmd.Flags().StringArray(doctor.ProbeFlag, nil, "act as the probe in a sandbox")
	cobra.CheckErr(cmd.Flags().MarkHidden(doctor.ProbeFlag))
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if len(*orders) > 0 {
			doctor.Probe(cmd.Context(), cmd.OutOrStdout(), *orders)
			return nil
		}
		options, err := proxyOptions(cmd, "info")
		if err != nil {
			return err
		}
		report, configErr := doctor.Run(cmd.Context(), options)
		if *asJSON {
			err = printJSON(cmd, report)
		} else {
			printFindings(cmd, report.Findings)
		}
		return cmp.Or(err, configErr, finding(!report.OK))
	}
	return cmd
}

func printFindings(cmd *cobra.Command, findings []doctor.Finding) {
	for _, d := range findings {
		lines := strings.Split(d.Message, "\n")
		printLine(cmd, "%-7s  %s: %s", d.Status, strings.TrimSpace(d.Check+" "+d.Subject), lines[0])
		for _, line := range lines[1:] {
			printLine(cmd, "         %s", line)
		}
		if d.Fix != "" {
			printLine(cmd, "         hint: %s", d.Fix)
		}
	}
}
