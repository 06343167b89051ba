package main

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/load"
	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/plural"
	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/proxy"
)

func replayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay FILE...",
		Short: "Try today's config on recorded calls",
		Long: `Run the calls in transcripts made by "mantlet run --record" through today's config
and policy. The recording stands in for the servers and for this machine: nothing
is started and nothing is stored. Exits 1 if a verdict or a result now differs.`,
		Example: `  mantlet replay --config team.yaml transcripts/*.jsonl
  mantlet replay --bundle ./policy transcripts/*.jsonl
  mantlet replay --update session.jsonl
  mantlet replay --allow 'read_*' wrapped.jsonl`,
		Args: arguments(1, -1),
	}
	update := cmd.Flags().Bool("update", false, "accept the differences, and write them into the files")
	allow := cmd.Flags().StringSlice("allow", nil, "`tools` to allow, for a recording of a wrapped server")
	bundles := cmd.Flags().StringArray("bundle", nil, "use the folder or .tar.gz at `PATH` instead of a policy bundle; repeat it for each bundle")
	cmd.MarkFlagsMutuallyExclusive("allow", "bundle")
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, files []string) error {
		options, err := proxyOptions(cmd, "disabled")
		if err != nil {
			return err
		}
		source := load.Source(options)
		source.Candidates = *bundles
		if *allow != nil && cmd.Flag("config").Changed {
			return errors.New("--config and --allow exclude each other\nhint: --allow is for a recording that was made with no config")
		} else if *allow != nil {
			options.ConfigFile, options.Config = "", load.Public(config.Wrap(nil, splitNames(*allow), nil))
		} else if _, err := source.Take(cmd.Context()); err != nil {
			return err
		}
		var (
			reports    = []*proxy.ReplayReport{}
			differs    bool
			unreadable error
		)
		for _, file := range files {
			report, err := proxy.ReplayCandidates(cmd.Context(), options, file, *update, *bundles)
			if err != nil {
				unreadable = errors.Join(unreadable, err)
				continue
			}
			reports, differs = append(reports, report), differs || len(report.Differences) > 0
			if !*asJSON {
				printReplay(cmd, report, *update)
			}
		}
		if *asJSON {
			if err := printJSON(cmd, reports); err != nil {
				return err
			}
		}
		return cmp.Or(unreadable, finding(differs && !*update))
	}
	return cmd
}

func printReplay(cmd *cobra.Command, r *proxy.ReplayReport, updated bool) {
	warn(cmd, r.Warnings...)
	for _, d := range r.Differences {
		name := d.Method
		if d.Name != "" {
			name += " " + d.Name
		}
		printLine(cmd, "%s:%d: %s: %s", r.File, d.Line, name, d.What)
		if d.Was != d.Now {
			printLine(cmd, "  was: %s", d.Was)
			printLine(cmd, "  now: %s", d.Now)
		}
		for _, missing := range d.Missing {
			printLine(cmd, "  not in the recording: %s", missing)
		}
		if d.Masked {
			printLine(cmd, "  this request held a secret: schemas and rules now see its placeholder")
		}
	}
	outcome := plural.Count(len(r.Differences), "difference")
	if updated && len(r.Differences) > 0 {
		outcome += " accepted"
	}
	printLine(cmd, "%s: %s, %s", r.File, plural.Count(r.Requests, "request"), outcome)
}
