package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/mantlet-mcp/mantlet/policy"
)

func testCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "test",
		Short:   "Run the tests of your Rego rules",
		Long:    "Run the tests in the config's policy files, and those of the built-in rules. Exits 1 if one fails.",
		Example: "  mantlet test\n  mantlet test --config team.yaml --json",
		Args:    arguments(0, 0),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		snap, err := loadSnapshot(cmd)
		if err != nil {
			return err
		}
		results, err := policy.Test(cmd.Context(), snap.Files)
		if err != nil {
			return err
		}
		outcomes, own := map[policy.Outcome]int{}, 0
		for _, r := range results {
			outcomes[r.Outcome]++
			if !r.Builtin {
				own++
			}
			if !*asJSON && (!r.Builtin || r.Outcome != policy.TestPass) {
				printTestResult(cmd, r)
			}
		}
		failed := outcomes[policy.TestFail] + outcomes[policy.TestError]
		if !*asJSON {
			printLine(cmd, "%d passed, %d failed, %d skipped (%d yours, %d built in)", outcomes[policy.TestPass], failed, outcomes[policy.TestSkip], own, len(results)-own)
		} else if err := printJSON(cmd, results); err != nil {
			return err
		}
		return finding(failed > 0)
	}
	return cmd
}

func printTestResult(cmd *cobra.Command, r policy.TestResult) {
	printLine(cmd, "%-5s %s.%s (%s:%d)", r.Outcome, r.Package, r.Name, r.File, r.Line)
	if r.Outcome == policy.TestPass {
		return
	}
	for line := range strings.Lines(strings.TrimSpace(r.Message + "\n" + r.Output)) {
		printLine(cmd, "      %s", strings.TrimSuffix(line, "\n"))
	}
}
