package main

import (
	"runtime"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/spf13/cobra"

	"github.com/mantlet-mcp/mantlet/internal/version"
)

func versionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print the version, and the MCP versions supported",
		Example: "  mantlet version --json",
		Args:    arguments(0, 0),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		build := struct {
			Version   string   `json:"version"`
			Go        string   `json:"go"`
			Platform  string   `json:"platform"`
			Protocols []string `json:"protocols"`
		}{version.String(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH, mcp.ValidProtocolVersions}
		if *asJSON {
			return printJSON(cmd, build)
		}
		printLine(cmd, "mantlet %s (%s, %s)", build.Version, build.Go, build.Platform)
		printLine(cmd, "MCP %s", strings.Join(build.Protocols, ", "))
		return nil
	}
	return cmd
}
