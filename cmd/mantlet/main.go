// Command mantlet is the one MCP server that a coding agent is given: it
// stands between the agent and the real servers, and judges every call.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	_ "github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/headroom" // for fewer collections
	"github.com/mantlet-mcp/mantlet/internal/hook"
	"github.com/mantlet-mcp/mantlet/internal/version"
)

// errFinding ends a command that has already printed what it found.
var errFinding = errors.New("finding")

const (
	exitFinding = 1
	exitUsage   = 2
)

func main() { os.Exit(execute()) }

func execute() int {
	endings := []os.Signal{os.Interrupt, syscall.SIGTERM}
	// Listening for it would undo nohup.
	if !signal.Ignored(syscall.SIGHUP) {
		endings = append(endings, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), endings...)
	defer stop()
	root := rootCommand()
	requireShell(root)
	var status hook.Status
	switch err := root.ExecuteContext(ctx); {
	case err == nil:
		return 0
	case errors.As(err, &status):
		return int(status)
	case errors.Is(err, errFinding):
		return exitFinding
	case errors.Is(err, errRefused):
		return exitUsage
	default:
		fmt.Fprintln(os.Stderr, "mantlet:", printableLines(err.Error()))
		return exitUsage
	}
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "mantlet",
		Short: "The one MCP server that your coding agent is given",
		Long: `Mantlet wraps your real MCP servers. It hides every tool until you list it,
checks each call and its result, and keeps an audit log.

Exit status: 0 if all is well, 1 for a bad result such as a failed test,
2 if the command cannot do its work.`,
		Example: `  mantlet demo
  mantlet init --hooks
  mantlet run --allow 'read_*' -- npx -y @modelcontextprotocol/server-filesystem .
  mantlet tools && mantlet allow fs read_text_file`,
		Version:      version.String(),
		SilenceUsage: true, SilenceErrors: true,
		PersistentPreRun: warnOfUnknownVariables,
	}
	root.PersistentFlags().String("config", "", "config `file` (default $MANTLET_CONFIG, else ~/.config/mantlet/mantlet.yaml)")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w\nhint: see `%s --help`", err, cmd.CommandPath())
	})
	addCommands(root)
	shortenSwitches(root)
	return root
}

// requireShell makes an unknown shell a usage error. cobra would print the help with
// status 0, and a profile would take that for the script.
func requireShell(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		if cmd.Name() == "completion" {
			cmd.Args = cobra.ArbitraryArgs
			cmd.RunE = func(*cobra.Command, []string) error {
				return errors.New("completion needs a shell that it knows\nhint: mantlet completion bash, zsh, fish or powershell")
			}
		}
	}
}
