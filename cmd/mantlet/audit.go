package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mantlet-mcp/mantlet/internal/audit"
	"github.com/mantlet-mcp/mantlet/internal/serve/auth"
	"github.com/mantlet-mcp/mantlet/sanitize"
)

var auditVerdicts = []string{"allow", "ask", "deny"}

func auditCommand() *cobra.Command {
	var query audit.Query
	var since, until string
	var asJSON, local bool
	cmd := &cobra.Command{
		Use:   "audit [REF]",
		Short: "Show what was decided, and how each call ended",
		Long: `Show the last decisions in the audit log, each with its outcome.

REF is the reference that a refusal ends with. It shows all that the log holds
about that call.

If replicas share PostgreSQL, it shows the calls of them all, and says on stderr
if any are missing.`,
		Example: `  mantlet audit
  mantlet audit 3f9c2ab17e04
  mantlet audit --verdict deny --since 2h
  mantlet audit --server fs --tool write_file --follow
  mantlet audit --principal oidc:1234 --since 2026-12-24 --until 2026-12-25
  mantlet audit --last 0 --json`,
		Args:              arguments(0, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := completeAuditQuery(&query, args, since, until); err != nil {
				return err
			}
			if since != "" && !cmd.Flags().Changed("last") {
				query.Last = 0
			}
			return showAudit(cmd, query, asJSON, local)
		},
	}
	flags := cmd.Flags()
	flags.IntVarP(&query.Last, "last", "n", 50, "show the last `N` decisions; 0, or --since on its own, shows all")
	flags.StringVar(&query.Principal, "principal", "", "only calls by the caller `ID`, such as oidc:1234")
	flags.StringVar(&query.Server, "server", "", "only calls to the server `NAME`")
	flags.StringVar(&query.Tool, "tool", "", "only calls of the tool `NAME`, without the server's prefix")
	flags.StringVar(&query.Verdict, "verdict", "", "only this `VERDICT`: allow, ask or deny")
	flags.StringVar(&since, "since", "", "only since `WHEN`: an age (90m, 7d), a date (2026-12-24) or an RFC 3339 time")
	flags.StringVar(&until, "until", "", "only before `WHEN`, written as for --since; a date is the start of that day")
	flags.BoolVar(&local, "local", false, "read only this state folder, and not the other replicas' records")
	flags.BoolVarP(&query.Follow, "follow", "f", false, "keep showing new records")
	flags.BoolVar(&asJSON, "json", false, "print the lines as stored")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("verdict", cobra.FixedCompletions(auditVerdicts, cobra.ShellCompDirectiveNoFileComp)))
	cmd.AddCommand(auditVerifyCommand())
	return cmd
}

func completeAuditQuery(q *audit.Query, args []string, since, until string) (err error) {
	if q.Last < 0 {
		return fmt.Errorf("--last is %d\nhint: give a count, or 0 for all", q.Last)
	}
	q.Verdict = strings.ToLower(q.Verdict)
	if q.Verdict != "" && !slices.Contains(auditVerdicts, q.Verdict) {
		return fmt.Errorf("--verdict is %q\nhint: use allow, ask or deny", q.Verdict)
	}
	if len(args) == 1 {
		q.Ref, err = parseRef(args[0])
		if err != nil {
			return fmt.Errorf("%w, or run mantlet audit verify", err)
		}
		if q.Principal+q.Server+q.Tool+q.Verdict+since+until != "" {
			return errors.New("a reference names one call, so filters do not apply\nhint: leave out --principal, --server, --tool, --verdict, --since and --until")
		}
	}
	now := time.Now()
	if q.Since, err = parseAuditTime("since", since, now); err != nil {
		return err
	}
	if q.Until, err = parseAuditTime("until", until, now); err != nil || until == "" {
		return err
	}
	if !q.Since.Before(q.Until) {
		return errors.New("--until is not after --since\nhint: a date is the start of that day, so for one day give the next as --until")
	}
	if q.Follow {
		return errors.New("--follow has no end\nhint: leave out --until or --follow")
	}
	return nil
}

func parseRef(text string) (string, error) {
	ref := strings.ToLower(strings.TrimSpace(text))
	if !audit.IsRef(ref) {
		return "", fmt.Errorf("%q is not a reference\nhint: give the 12 hex digits that a refusal ends with", text)
	}
	return ref, nil
}

func parseAuditTime(flag, text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if age, err := time.ParseDuration(text); err == nil && age >= 0 {
		return now.Add(-age), nil
	}
	if count, ok := strings.CutSuffix(text, "d"); ok {
		if days, err := strconv.ParseUint(count, 10, 16); err == nil {
			return now.AddDate(0, 0, -int(days)), nil
		}
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, time.DateOnly} {
		if t, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("--%s is %q\nhint: give an age (90m, 7d), a date (2026-12-24) or a time (2026-12-24T18:00:00Z)", flag, text)
}

func showAudit(cmd *cobra.Command, q audit.Query, asJSON, local bool) error {
	source, err := openAuditSource(cmd, local)
	if err != nil {
		return err
	}
	defer source.close()
	var missing []string
	q.Shared, missing = audit.Reach(cmd.Context(), source.shared, source.stateDir, q, time.Now())
	if source.unknown != nil {
		missing = append(missing, audit.OnlyLocal(source.stateDir, source.unknown))
	}
	for _, text := range missing {
		warn(cmd, text)
	}
	out := auditPrinter{w: cmd.OutOrStdout()}
	damaged, err := out.list(cmd.Context(), source.stateDir, q, asJSON)
	if err != nil {
		return err
	}
	warnOfDamage(cmd, damaged)
	if out.lines > 0 || q.Follow {
		return nil
	}
	place := source.stateDir
	if q.Shared != nil {
		place = "the database"
	}
	if q.Ref == "" {
		cmd.PrintErrf("no decisions to show from %s\n", sanitize.Printable(place))
		return nil
	}
	return noRecord(cmd, place, q.Ref)
}

func noRecord(cmd *cobra.Command, stateDir, ref string) error {
	cmd.PrintErrf("no record in %s has the reference %s\nhint: use the MANTLET_STATE_DIR that the proxy has; old records are deleted after audit.retention\n", sanitize.Printable(stateDir), ref)
	return errFinding
}

func warnOfDamage(cmd *cobra.Command, lines int) {
	if lines > 0 {
		cmd.PrintErrf("damaged lines left out: %d\nhint: run mantlet audit verify\n", lines)
	}
}

// An auditPrinter is the one way from the log to the terminal.
type auditPrinter struct {
	w     io.Writer
	lines int
	err   error // The first failure; nothing is printed after it.
}

func (p *auditPrinter) line(format string, args ...any) {
	if p.err == nil {
		p.lines++
		_, p.err = fmt.Fprintln(p.w, sanitize.Printable(strings.TrimRight(fmt.Sprintf(format, args...), " ")))
	}
}

func (p *auditPrinter) list(ctx context.Context, stateDir string, q audit.Query, asJSON bool) (damaged int, err error) {
	switch {
	case asJSON:
		return audit.Read(ctx, stateDir, q, func(r *audit.Record) error {
			p.line("%s", r.Line)
			return p.err
		})
	case q.Ref != "":
		return audit.Read(ctx, stateDir, q, p.record)
	}
	return audit.ReadCalls(ctx, stateDir, q, p.call)
}

func (p *auditPrinter) record(r *audit.Record) error {
	members, err := r.Members()
	if err != nil {
		return err
	}
	if p.lines > 0 {
		p.line("")
	}
	for _, m := range members {
		if m.Name == "trace" {
			// Each line is indented, so that none can pass for a member.
			name := m.Name
			for line := range strings.Lines(m.Value) {
				p.line("%-12s %s", name, strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    "))
				name = ""
			}
		} else if m.Name != "v" && m.Name != "prev" && m.Name != "hash" {
			p.line("%-12s %s", m.Name, m.Value)
		}
	}
	return p.err
}

// call puts the names and reasons last, where they cannot push a false verdict
// or outcome into those columns.
func (p *auditPrinter) call(c audit.Call) error {
	const row = "%-19s  %-12s  %-7s  %-14s  %8s  %s"
	if p.lines == 0 {
		p.line(row, "TIME", "REF", "VERDICT", "OUTCOME", "TOOK", "CALL")
	}
	r := cmp.Or(c.Decision, c.Outcome)
	var outcome, took string
	if c.Outcome != nil {
		outcome, took = c.Outcome.Outcome, fmt.Sprintf("%.1fms", c.Outcome.DurationMS)
	}
	what := strings.TrimSpace(r.Server + " " + cmp.Or(r.Tool, r.URI, r.Prompt, r.Method))
	var reasons []string
	for _, reason := range r.Reasons {
		// A built-in rule ends its reasons with its name, which the row has before them.
		reasons = append(reasons, strings.TrimSuffix(reason, " ["+r.Rule+"]"))
	}
	why := strings.Join(reasons, "; ")
	// On most rows it would say no more than the verdict, and bury the reasons that matter.
	if r.Verdict == "allow" && why == audit.ReasonListed {
		why = ""
	}
	if why != "" && r.Rule != "" {
		what += " (" + r.Rule + ": " + why + ")"
	} else if why != "" || r.Rule != "" && r.Verdict != "allow" {
		what += " (" + r.Rule + why + ")"
	}
	// First, since what follows is the caller's own text.
	if r.Principal != "" && r.Principal != auth.Local {
		what = r.Principal + ": " + what
	}
	p.line(row, r.Time.Local().Format(time.DateTime), r.Ref, r.Verdict, outcome, took, what)
	return p.err
}
