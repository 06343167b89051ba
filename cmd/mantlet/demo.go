package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/demo"
)

func demoCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch Mantlet guard sample servers",
		Long: `Run the real proxy between a sample client and sample servers, in a temporary
folder that is removed afterwards. Your own config and state are not used.

Exits 1 if a verdict is not the one that its scene expects.`,
		Example:           "  mantlet demo\n  mantlet demo --all",
		Args:              arguments(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// Under `mantlet demo | head`, SIGPIPE would end the demo before it has cleaned up.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			executable, err := os.Executable()
			if err != nil {
				return fmt.Errorf("cannot find this program, which is also the sample servers: %w", err)
			}
			err = demo.Run(cmd.Context(), demo.Options{Out: cmd.OutOrStdout(), Colour: wantsColour(cmd.OutOrStdout()), All: all, Executable: executable})
			switch {
			case errors.Is(err, syscall.EPIPE):
				return nil
			case errors.Is(err, demo.ErrUnexpected):
				cmd.PrintErrln("mantlet:", printableLines(err.Error()))
				return errFinding
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "show every scene, not only the six that matter most")
	cmd.AddCommand(&cobra.Command{
		Use:    "server NAME",
		Short:  "Run one of the demo's sample servers on stdio",
		Hidden: true,
		Args:   arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return demo.Serve(cmd.Context(), args[0], cmd.InOrStdin(), cmd.OutOrStdout())
		},
	})
	return cmd
}

// wantsColour leaves out Windows consoles, which set no TERM and may show the escapes as text.
func wantsColour(w io.Writer) bool {
	file, ok := w.(*os.File)
	kind := os.Getenv("TERM")
	return ok && term.IsTerminal(int(file.Fd())) && kind != "" && kind != "dumb" && os.Getenv("NO_COLOR") == ""
}
