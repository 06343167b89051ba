//go:build linux

package main

import (
	"io"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && roles[os.Args[1]] != nil {
		main()
		// Under the race detector, any other exit sleeps for a second.
		syscall.Exit(0)
	}
	m.Run()
}

// With no time for a workload, each makes the fewest calls that it can.
func TestEveryCellGetsAFigure(t *testing.T) {
	var out strings.Builder
	o := options{tables: "overhead,conditions,growth,interfaces", rounds: 1, usual: size{tools: 6, servers: 1, rules: 2, result: 4096, sessions: 2, folders: 3, uploads: 1, logged: 2, recorded: 1}}
	if err := run(t.Context(), o, &out, io.Discard); err != nil {
		t.Fatal(err)
	}
	// What was not measured leaves a cell or its brackets empty. A heading has an empty cell too.
	complete := regexp.MustCompile(`(?m)^\|( [^|()]+( \(\S+×\))? \|){4,7}$`)
	if got, want := len(complete.FindAllString(out.String(), -1)), 2+11+17+12; got != want {
		t.Errorf("%d rows are complete, want %d:\n%s", got, want, &out)
	}
}

// canned answers every request with one result.
type canned string

func (c canned) exchange(int64, []byte) (*reply, error) {
	return parseReply([]byte(`{"id":1,"result":` + c + `}`)), nil
}

func TestAWrongReplyIsNotTimed(t *testing.T) {
	for result, right := range map[canned]bool{
		`{"content":[{"text":"hi"}]}`:                true,
		`{"content":[{"text":"ho"}]}`:                false,
		`{"content":[{"text":"hi"}],"isError":true}`: false,
		`{"content":[{"text":"hi"},{"text":"hi"}]}`:  false,
		`{}`: false,
	} {
		if _, err := new(trial).verified(result, "echo", "{}", "hi"); (err == nil) != right {
			t.Errorf("%s: got error %v", result, err)
		}
	}
}

func TestAGuardThatIsOffFailsItsRow(t *testing.T) {
	passing := &trial{plan: plan{Call: "read", Denied: ".env"}, proxy: &process{conn: canned(textResult(".env"))}}
	if err := passing.denial(); err == nil {
		t.Error("a call that was let through counted as denied")
	}
	leaking := &trial{plan: plan{Guarded: true}, proxy: &process{conn: canned(textResult(madeUpToken))}}
	if err := leaking.redaction(); err == nil {
		t.Error("a token that came back counted as redacted")
	}
}

func TestFigure(t *testing.T) {
	for v, want := range map[float64]string{0.09431: "0.0943", 2.254: "2.25", 185.4: "185", 999.7: "1,000", 104_960: "105,000"} {
		if got := figure(v); got != want {
			t.Errorf("figure(%v) = %s, want %s", v, got, want)
		}
	}
}
