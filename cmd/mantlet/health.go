package main

import (
	"github.com/spf13/cobra"

	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/health"
)

func healthCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "health [--ready]",
		Short: "Check that mantlet serve is up",
		Long: `Ask a running "mantlet serve" for /healthz, at the address in the config.
Use it as the health check in an image that has no shell and no curl.`,
		Example: "  mantlet health\n  mantlet health --ready --listen 127.0.0.1:8484",
		Args:    arguments(0, 0),
	}
	address := cmd.Flags().String("listen", "", "`address` that it listens on (default $MANTLET_LISTEN, else the config's listen)")
	ready := cmd.Flags().Bool("ready", false, "ask /readyz: whether it can judge calls")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		origin, err := health.Origin(cmd.Flag("config").Value.String(), *address)
		if err != nil {
			return err
		}
		path := "/healthz"
		if *ready {
			path = "/readyz"
		}
		if err := health.Get(cmd.Context(), origin+path); err != nil {
			printLine(cmd, "not well: %s", err)
			return errFinding
		}
		printLine(cmd, "ok")
		return nil
	}
	return cmd
}
