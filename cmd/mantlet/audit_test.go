package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/mantlet-mcp/mantlet/internal/audit"
)

// auditState makes a state folder with three calls, and returns its log and the log's file.
func auditState(t *testing.T) (write func(audit.Entry), file string) {
	state := t.TempDir()
	t.Setenv("MANTLET_STATE_DIR", state)
	t.Setenv("MANTLET_CONFIG", filepath.Join(state, "unused.yaml"))
	log, err := audit.Open(state)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = log.Close() })
	write = func(e audit.Entry) {
		if err := log.Write(&e, audit.Settings{}, nil); err != nil {
			t.Fatal(err)
		}
	}
	write(audit.Entry{Event: "decision", Ref: "aaaaaaaaaaaa", Server: "fs", Tool: "read_file", Args: []byte(`{"path":"a.txt"}`), Verdict: "allow", Rule: "config", Reasons: []string{audit.ReasonListed}})
	write(audit.Entry{Event: "decision", Ref: "bbbbbbbbbbbb", Server: "db", Tool: "drop", Verdict: "deny", Rule: "policy", Reasons: []string{"no", "never"}})
	write(audit.Entry{Event: "outcome", Ref: "aaaaaaaaaaaa", Outcome: "ok", Duration: 2500 * time.Microsecond})
	write(audit.Entry{Event: "decision", Ref: "cccccccccccc", Tool: "x\n\x1b[2J\u202e", Verdict: "deny", Rule: "unknown"})
	return write, filepath.Join(state, "audit", "00000001.jsonl")
}

func executeAudit(ctx context.Context, out io.Writer, args string) error {
	cmd := auditCommand()
	cmd.PersistentFlags().String("config", "", "")
	cmd.SilenceErrors, cmd.SilenceUsage = true, true
	cmd.SetOut(out)
	cmd.SetErr(out)
	cmd.SetArgs(append([]string{}, strings.Fields(args)...))
	return cmd.ExecuteContext(ctx)
}

func auditOutput(t *testing.T, args string, wantErr error) string {
	t.Helper()
	var out bytes.Buffer
	if err := executeAudit(t.Context(), &out, args); !errors.Is(err, wantErr) {
		t.Fatalf("audit %s: got %v, want %v", args, err, wantErr)
	}
	return out.String()
}

func TestAuditLists(t *testing.T) {
	write, _ := auditState(t)
	got := regexp.MustCompile(`(?m)^[\d-]+ [\d:]+`).ReplaceAllString(auditOutput(t, "", nil), "2026-01-01 00:00:00")
	want := `TIME                 REF           VERDICT  OUTCOME             TOOK  CALL
2026-01-01 00:00:00  aaaaaaaaaaaa  allow    ok                 2.5ms  fs read_file
2026-01-01 00:00:00  bbbbbbbbbbbb  deny                               db drop (policy: no; never)
2026-01-01 00:00:00  cccccccccccc  deny                               x\n\u001b[2J\u202e (unknown)
`
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	for i := range 60 {
		write(audit.Entry{Event: "decision", Ref: fmt.Sprintf("%012x", i), Principal: fmt.Sprint("oidc:", i%20), Verdict: "ask"})
	}
	for args, rows := range map[string]int{
		"": 50, "-n 3": 3, "--last 0": 63, "--since 1h": 63, "--since 7d -n 2": 2, "--since 2999-01-01": 0,
		"--verdict DENY": 2, "--server fs": 1, "--tool drop": 1, "--principal oidc:1": 3, "--until 1h": 0, "--since 1h --until 2999-01-01": 63,
	} {
		if got := strings.Count(auditOutput(t, args, nil), "\n") - 1; got != rows {
			t.Errorf("audit %s: %d rows, want %d", args, got, rows)
		}
	}
}

func TestAuditRowNamesEachRuleOnce(t *testing.T) {
	write, _ := auditState(t)
	write(audit.Entry{Event: "decision", Ref: "dddddddddddd", Verdict: "deny", Rule: "path.outside", Reasons: []string{"a: outside [path.outside]", "b: a key [path.protected]"}})
	if got := auditOutput(t, "-n 1", nil); !strings.HasSuffix(got, "(path.outside: a: outside; b: a key [path.protected])\n") {
		t.Errorf("got\n%s", got)
	}
}

func TestAuditJSONIsTheStoredLines(t *testing.T) {
	_, file := auditState(t)
	stored, err := os.ReadFile(file)
	if got := auditOutput(t, "--json", nil); err != nil || got != string(stored) {
		t.Errorf("got\n%swant\n%s%v", got, stored, err)
	}
}

func TestAuditRef(t *testing.T) {
	auditState(t)
	for ref, want := range map[string]string{
		"AAAAAAAAAAAA": `(?s)\nargs +\{"path":"a.txt"\}\n.*\n\n.*\noutcome +ok\n`,
		"cccccccccccc": `\ntool +x\\n\\u001b\[2J\\u202e\n`,
	} {
		if got := auditOutput(t, ref, nil); !regexp.MustCompile(want).MatchString(got) || strings.Contains(got, "drop") {
			t.Errorf("audit %s:\n%s", ref, got)
		}
	}
	if got := auditOutput(t, "dddddddddddd", errFinding); !strings.Contains(got, "has the reference dddddddddddd") {
		t.Error(got)
	}
}

func TestAuditUsageErrors(t *testing.T) {
	auditState(t)
	for _, args := range []string{"verfy", "-n -1", "--verdict maybe", "--since soon", "--until soon", "--since 2026-12-24 --until 2026-12-24", "-f --until 1h", "aaaaaaaaaaaa --principal x", "aaaaaaaaaaaa --tool x", "verify --head abc", "verify --head="} {
		if err := executeAudit(t.Context(), io.Discard, args); err == nil || !strings.Contains(err.Error(), "\nhint: ") {
			t.Errorf("audit %s: got %v", args, err)
		}
	}
}

func TestAuditVerify(t *testing.T) {
	_, file := auditState(t)
	_, head, _ := strings.Cut(auditOutput(t, "verify", nil), "the chain is intact: 4 records in 1 file\nhead: ")
	want := `{"ok":true,"files":1,"records":4,"head":"` + strings.TrimSpace(head) + `","problems":[],"notes":[]}` + "\n"
	if got := auditOutput(t, "verify --json --head "+head, nil); got != want {
		t.Errorf("got %swant %s", got, want)
	}
	auditOutput(t, "verify --head "+strings.Repeat("a", 64), errFinding)

	stored, err := os.ReadFile(file)
	if err := errors.Join(err, os.WriteFile(file, bytes.Replace(stored, []byte("deny"), []byte("allow"), 1), 0o600)); err != nil {
		t.Fatal(err)
	}
	if got := auditOutput(t, "verify", errFinding); !strings.Contains(got, file+":2: this record was edited") {
		t.Error(got)
	}
	if got := auditOutput(t, "verify --json", errFinding); !strings.Contains(got, `"ok":false`) || !strings.Contains(got, `"line":2`) {
		t.Error(got)
	}
}

func TestAuditWithNoLog(t *testing.T) {
	auditState(t)
	state := filepath.Join(t.TempDir(), "none")
	t.Setenv("MANTLET_STATE_DIR", state)
	for _, args := range []string{"", "verify"} {
		if got := auditOutput(t, args, nil); !strings.Contains(got, state) {
			t.Errorf("audit %s does not say where it looked: %s", args, got)
		}
	}
	if _, err := os.Stat(state); err == nil {
		t.Error("reading made a state folder")
	}
}

func TestAuditFollows(t *testing.T) {
	write, _ := auditState(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	r, w := io.Pipe()
	go func() { w.CloseWithError(executeAudit(ctx, w, "-f -n 1")) }()
	lines := bufio.NewScanner(r)
	expect := func(want string) {
		t.Helper()
		lines.Scan()
		if !strings.Contains(lines.Text(), want) {
			t.Fatalf("got %q, want %q", lines.Text(), want)
		}
	}
	expect("TIME")
	expect("cccccccccccc")
	write(audit.Entry{Event: "decision", Ref: "dddddddddddd", Verdict: "allow"})
	expect("dddddddddddd  allow")
	write(audit.Entry{Event: "outcome", Ref: "dddddddddddd", Outcome: "cancelled"})
	expect("cancelled")
	cancel()
	if lines.Scan() || lines.Err() != nil {
		t.Errorf("after the interrupt: %q, %v", lines.Text(), lines.Err())
	}
}
