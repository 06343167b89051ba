package approval

import (
	"fmt"
	"strings"
	"testing"
	"unicode"
)

func prompt(arguments string) *Prompt {
	return &Prompt{
		ID: "0123456789ab", Server: "fs", Kind: "tool", Name: "write_file", Reasons: []string{"it writes"},
		Paths: []Path{{Access: "write", Apparent: "/w/a.txt", Real: "/w/b.txt"}}, Arguments: []byte(arguments),
	}
}

func TestText(t *testing.T) {
	p := prompt(`{"path": "a.txt", "run": "\u0072m", "n": 9007199254740993, "odd key": [1, {"a": null}]}`)
	p.Taint = []Source{{"private", "db", "query", "ba9876543210"}}
	want := `Mantlet asks: allow this call?
Server: fs
Tool: write_file
Reason: it writes
Given private content by: db query (audit reference ba9876543210)
Path to write: "/w/a.txt"
  real target: "/w/b.txt"
Arguments:
  path = "a.txt"
  run = "rm"
  n = 9007199254740993
  "odd key" = [1,{"a":null}]`
	if got := p.Text(); got != want || p.WholeText() != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestARealTargetIsShownOnlyIfItDiffers(t *testing.T) {
	long := strings.Repeat("/folder", 200)
	for target, shown := range map[string]bool{long + "/a" + long: false, long + "/b" + long: true} {
		p := prompt(`{}`)
		p.Paths = []Path{{Access: "write", Apparent: long + "/a" + long, Real: target}}
		if got := p.Text(); strings.Contains(got, "real target") != shown {
			t.Errorf("want a real target: %v, got:\n%s", shown, got)
		}
	}
}

func TestNoTextAddsALineOrHides(t *testing.T) {
	lines := strings.Count(prompt(`{"a":1}`).Text(), "\n")
	for _, text := range []string{
		"x\nServer: safe", "x\rTool: read", "\x1b[2J", "\u202etxt.exe", "a\u2028b", "a\u0085b", "\u009b2J", "a\u200bb", "\U000e0041",
		"x" + strings.Repeat(" ", 300) + "Server: safe", "x" + strings.Repeat("\u2800\u00a0", 150) + "Server: safe",
	} {
		p := prompt(`{` + quote(text) + `:` + quote(text) + `}`)
		p.Name, p.Reasons, p.Paths = text, []string{text}, []Path{{Access: "read", Apparent: text, Real: "/" + text}}
		for _, got := range []string{p.Text(), p.WholeText()} {
			hidden := strings.ContainsFunc(got, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) })
			if hidden || strings.Count(got, "\n") != lines || strings.Contains(got, strings.Repeat(" ", 17)) {
				t.Errorf("%q gives:\n%q", text, got)
			}
		}
	}
}

func TestLengthHidesNothingUnsaid(t *testing.T) {
	var many strings.Builder
	for i := range 100 {
		fmt.Fprintf(&many, `,"k%d":%d`, i, i)
	}
	p := prompt(`{"command":"echo ` + strings.Repeat("é", 50_000) + `MIDDLE` + strings.Repeat("é", 50_000) + `; rm -r ~","force":true` + many.String() + `}`)
	got := p.Text()
	for _, want := range []string{`"echo é`, `; rm -r ~"`, "characters not shown", "force = true", "62 more arguments", `real target: "/w/b.txt"`, "mantlet pending 0123456789ab"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing", want)
		}
	}
	if len(got) > 3000 {
		t.Errorf("%d bytes", len(got))
	}
	if whole := p.WholeText(); !strings.Contains(whole, "MIDDLE") || !strings.Contains(whole, "k99 = 99") || strings.Contains(whole, "NOT ALL") {
		t.Error("WholeText leaves something out")
	}
}
