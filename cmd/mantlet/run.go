package main

import (
	"github.com/spf13/cobra"

	"github.com/mantlet-mcp/mantlet/proxy"
)

func runCommand() *cobra.Command {
	var flags serveFlags
	var env environmentFlags
	cmd := &cobra.Command{
		Use:   "run [--allow TOOLS -- COMMAND...]",
		Short: "Serve one client on stdio",
		Long: `Serve one client on stdio. This is the command to give Claude Code or Codex.

With a command after --, wrap that one server with no config and no prefix.

A repository can set variables for this command. So those that could widen
access, such as MANTLET_CONFIG, are ignored unless you give --trust-env.`,
		Example: `  claude mcp add --scope user mantlet -- mantlet run
  mantlet run --config team.yaml --record session.jsonl
  mantlet run --allow 'read_*,list_*' -- npx -y @modelcontextprotocol/server-filesystem .
  mantlet run --allow get_issue --env GITHUB_TOKEN -- github-mcp-server stdio`,
		RunE: func(cmd *cobra.Command, args []string) error {
			surviveClosedPipes()
			ignored, err := env.restrict(cmd)
			if err != nil {
				return err
			}
			logIgnored(cmd.ErrOrStderr(), ignored)
			options, err := flags.options(cmd, args)
			if err != nil {
				return err
			}
			in, out, restore := polledStreams()
			defer restore()
			return proxy.Run(cmd.Context(), options, in, out)
		},
	}
	flags.register(cmd)
	env.register(cmd)
	return cmd
}
