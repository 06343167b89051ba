package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/doctor"
)

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Check the config and policy for mistakes",
		Long: `Check the config and policy for mistakes. No server is started.

A variable that is not set is a warning: the client may set it later.`,
		Example: "  mantlet check\n  mantlet check --config team.yaml --json",
		Args:    arguments(0, 0),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var report doctor.ConfigReport
		options, err := proxyOptions(cmd, "")
		if err == nil {
			report, _, err = doctor.CheckConfig(cmd.Context(), options)
		}
		report.OK = err == nil
		if !report.OK {
			report.Error = err.Error()
		}
		if *asJSON {
			// An empty list is printed as [], not null.
			for _, list := range []*[]string{&report.Servers, &report.PolicyFiles, &report.Warnings} {
				*list = append([]string{}, *list...)
			}
			return errors.Join(err, printJSON(cmd, report))
		}
		if report.OK {
			warn(cmd, report.Warnings...)
			for _, line := range report.Managed.Lines() {
				printLine(cmd, "%s", line)
			}
			printLine(cmd, "ok: %s, revision %s", report.Summary(), report.Revision)
		}
		return err
	}
	return cmd
}
