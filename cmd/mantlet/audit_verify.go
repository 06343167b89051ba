package main

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/plural"
	"github.com/mantlet-mcp/mantlet/internal/audit"
)

func auditVerifyCommand() *cobra.Command {
	var head string
	var asJSON, local bool
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Check that nobody changed the audit log",
		Long: `Check that no record was edited, removed, inserted or moved. The exit status is 1 if one was.

The hash of the last record, called the head, is also kept beside the log and in
PostgreSQL if you use it, so a log that was cut short is found. To catch someone
who can rewrite those too, save the head somewhere else and pass it to --head.`,
		Example: `  mantlet audit verify
  mantlet audit verify --json
  mantlet audit verify --head "$KEPT_HASH"`,
		Args:              arguments(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			head = strings.ToLower(strings.TrimSpace(head))
			if cmd.Flags().Changed("head") && !audit.IsHash(head) {
				return fmt.Errorf("--head is %q\nhint: give the 64 hex digits that an earlier mantlet audit verify printed", head)
			}
			source, err := openAuditSource(cmd, local)
			if err != nil {
				return err
			}
			defer source.close()
			var shared audit.Head
			if source.shared != nil {
				shared, source.unknown = audit.SharedHead(cmd.Context(), source.shared, source.stateDir)
			}
			if source.unknown != nil {
				warn(cmd, "the log is not compared with its head in the database: "+source.unknown.Error())
			}
			report, err := audit.Verify(source.stateDir, head, shared)
			if err != nil {
				return err
			}
			out := auditPrinter{w: cmd.OutOrStdout()}
			if asJSON {
				out.reportJSON(report)
			} else {
				out.report(report, source.stateDir)
			}
			if out.err == nil && len(report.Problems) > 0 {
				return errFinding
			}
			return out.err
		},
	}
	cmd.Flags().StringVar(&head, "head", "", "also require that this earlier head `HASH` is still in the log")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the report as JSON")
	cmd.Flags().BoolVar(&local, "local", false, "do not ask the database for its head")
	return cmd
}

func (p *auditPrinter) report(r *audit.Report, stateDir string) {
	for _, note := range r.Notes {
		p.line("note: %s", note)
	}
	for _, problem := range r.Problems {
		p.line("%s", problem)
	}
	switch {
	case len(r.Problems) > 0:
		p.line("the chain is broken")
		p.line("hint: to start a new chain, move audit and audit-head out of %s and keep them as evidence", stateDir)
	case r.Records == 0:
		p.line("there are no records in %s", stateDir)
	default:
		p.line("the chain is intact: %s in %s", plural.Count(r.Records, "record"), plural.Count(r.Files, "file"))
		p.line("head: %s", r.Head)
	}
}

func (p *auditPrinter) reportJSON(r *audit.Report) {
	var text []byte
	text, p.err = json.Marshal(struct {
		OK bool `json:"ok"`
		*audit.Report
	}{len(r.Problems) == 0, r}, jsontext.AllowInvalidUTF8(true))
	p.line("%s", text)
}
