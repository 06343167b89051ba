package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mantlet-mcp/mantlet/policy"
)

func explainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain SERVER TOOL [JSON]",
		Short: "Show whether a call would pass, and why, without making it",
		Long: `Show whether a call would pass, and why, without making it or logging it.
Exits 1 unless it would be allowed.

TOOL is the server's own name for it. JSON is the arguments, or - for stdin.
The server is started, to learn the tool's schema and annotations.
With --json, "input" is the document that Rego is given.`,
		Example: `  mantlet explain fs read_text_file '{"path": "README.md"}'
  mantlet explain fs write_file '{"path": "a", "content": ""}' --json | jq .input > input.json`,
		Args:              arguments(2, 3),
		ValidArgsFunction: completeServer,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		callArguments := []byte(append(args, "{}")[2])
		if string(callArguments) == "-" {
			callArguments, err = readArguments(cmd)
			if err != nil {
				return err
			}
		}
		p, err := openProxy(cmd)
		if err != nil {
			return err
		}
		defer p.Close()
		x, err := p.Explain(cmd.Context(), args[0], args[1], callArguments)
		if err != nil {
			return err
		}
		if *asJSON {
			if err := printJSON(cmd, x); err != nil {
				return err
			}
			return finding(x.Verdict != policy.Allow)
		}
		if x.Warning != "" {
			warn(cmd, "judged without the tool's schema and annotations: "+x.Warning)
		}
		printLine(cmd, "%s: %s %s (rule %s, revision %s)", x.Verdict, args[0], args[1], x.Rule, x.Revision)
		for _, reason := range x.Reasons {
			printLine(cmd, "  %s", reason)
		}
		for _, at := range x.DefinedAt {
			printLine(cmd, "  rule at %s", at)
		}
		for _, p := range x.Input.Paths {
			path := p.Apparent
			if p.Canonical != p.Apparent {
				path += " -> " + p.Canonical
			}
			printLine(cmd, "  %s: %s %s (%s)", p.Arg, p.Access, path, p.CanonicalZone)
		}
		if own, ok := strings.CutPrefix(args[1], args[0]+"__"); ok && (x.Rule == "unlisted" || x.Rule == "unknown") {
			printLine(cmd, "hint: TOOL is the server's own name, with no prefix: did you mean %s?", own)
		} else if x.Remedy != "" {
			printLine(cmd, "hint: %s", x.Remedy)
		}
		return finding(x.Verdict != policy.Allow)
	}
	return cmd
}

// readArguments reads no more of stdin than a real call could hold.
func readArguments(cmd *cobra.Command) ([]byte, error) {
	snap, err := loadSnapshot(cmd)
	if err != nil {
		return nil, err
	}
	limit := int64(snap.Config.Limits.Message)
	text, err := untilInterrupt(cmd, func() ([]byte, error) {
		return io.ReadAll(io.LimitReader(transform.NewReader(cmd.InOrStdin(), unicode.BOMOverride(transform.Nop)), limit+1))
	})
	if err != nil {
		return nil, fmt.Errorf("reading the arguments: %w", err)
	}
	if int64(len(text)) > limit {
		return nil, fmt.Errorf("the arguments are longer than limits.message (%d bytes), so a real call would be refused\nhint: raise that limit in %s", limit, snap.Config.Path)
	}
	return text, nil
}
