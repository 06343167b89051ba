package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/mantlet-mcp/mantlet/internal/config"
)

func init() {
	const values = "[=true|false]"
	cobra.AddTemplateFunc("shortSwitches", strings.NewReplacer(values, strings.Repeat(" ", len(values))).Replace)
	cobra.EnableCommandSorting = false
}

// addCommands adds every command under the task that the help lists it for.
func addCommands(root *cobra.Command) {
	add := func(task string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: task, Title: task + ":"})
		for _, cmd := range commands {
			cmd.GroupID = task
		}
		root.AddCommand(commands...)
	}
	add("Set up", demoCommand(), initCommand(), doctorCommand(), uninstallCommand())
	add("Choose tools", toolsCommand(), accessCommand(config.Allowed), accessCommand(config.Asked), accessCommand(config.Denied))
	add("Understand a refusal", auditCommand(), explainCommand(), fixCommand())
	add("Approve calls", pendingCommand(), approveCommand(), rejectCommand(), consoleCommand())
	add("Look after servers", trustCommand(), pinsCommand(), upgradeCommand(), loginCommand(), logoutCommand(), secretCommand())
	add("Check a config, a policy or a repository", checkCommand(), testCommand(), replayCommand(), scanCommand())
	add("Run", runCommand(), hookCommand(), serveCommand(), tokenCommand(), healthCommand())
	root.AddCommand(versionCommand())
}

// shortenSwitches leaves out the values that pflag lists after each flag that needs none.
func shortenSwitches(root *cobra.Command) {
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages", ".FlagUsages | shortSwitches"))
}
