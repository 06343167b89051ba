package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/plural"
	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/triage"
	"github.com/mantlet-mcp/mantlet/internal/scan"
)

func scanCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "scan [DIR]",
		Short: "Find risky links and settings in a repository",
		Long: `List every symlink in DIR with its resolved target and verdict, and every path that
a plugin or marketplace manifest names outside its own folder. Also list each
project setting that sets a variable for Mantlet, or switches hooks off. No config is needed.

Any verdict but "inside" is a finding, unless scan.except in the config gives a reason.`,
		Example: "  mantlet scan\n  mantlet scan --base origin/main --sarif > mantlet.sarif\n  mantlet scan --accept",
		Args:    arguments(0, 1),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return nil, cobra.ShellCompDirectiveFilterDirs
		},
	}
	asJSON, asSARIF := jsonFlag(cmd), cmd.Flags().Bool("sarif", false, "print the findings as SARIF 2.1.0")
	base := cmd.Flags().String("base", "", "show only what was added since this branch left `REF`")
	accept := cmd.Flags().Bool("accept", false, `accept these links for "triage: required"; needs a terminal`)
	cmd.MarkFlagsMutuallyExclusive("json", "sarif", "accept")
	cmd.MarkFlagsMutuallyExclusive("base", "accept")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *base == "" && cmd.Flags().Changed("base") {
			return errors.New("--base is empty\nhint: name a branch or commit, or leave the flag out to scan everything")
		}
		options, err := proxyOptions(cmd, "")
		if err != nil {
			return err
		}
		s, err := triage.New(cmd.Context(), options, append(args, ".")[0], cmd.Flag("config").Changed, func(text string) { warn(cmd, text) })
		if err != nil {
			return err
		} else if *accept {
			return acceptScan(cmd, s, len(args) > 0)
		}
		report, err := s.Run(cmd.Context(), *base)
		switch {
		case err != nil:
			return err
		case *asJSON:
			err = printJSON(cmd, report)
		case *asSARIF:
			err = printJSON(cmd, report.SARIF(s.Top()))
		default:
			printScan(cmd, report)
		}
		return cmp.Or(err, finding(report.Findings > 0))
	}
	return cmd
}

// printScan prints the findings last, where a long list does not push them off the screen.
func printScan(cmd *cobra.Command, r *scan.Report) {
	links, excused := 0, 0
	for _, findings := range []bool{false, true} {
		for _, e := range r.Entries {
			if e.Finding != findings {
				continue
			}
			if e.Kind == scan.Link {
				links++
			}
			if e.Excused == "" {
				printLine(cmd, "%-10s %s", e.Verdict, e.Describe())
			} else {
				excused++
				printLine(cmd, "%-10s %s (excused: %s)", e.Verdict, e.Describe(), e.Excused)
			}
		}
	}
	summary := fmt.Sprintf("%s, %s", plural.Count(r.Files, "file"), plural.Count(links, "link"))
	if r.Base != "" {
		summary += fmt.Sprintf(" added since %.12s", r.Base)
	}
	summary += ", " + plural.Count(r.Findings, "finding")
	if excused > 0 {
		summary += fmt.Sprintf(", %d excused", excused)
	}
	printLine(cmd, "%s", summary)
}
