package transcript

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestAStreamKeepsNoCallThatHasEnded(t *testing.T) {
	g := guard{asks: []string{"a", "b"}, live: counter()}
	text := record(t, g, slices.Repeat([]string{"{}"}, 50)...)
	path := filepath.Join(t.TempDir(), "t.jsonl")
	must(t, os.WriteFile(path, []byte(strings.ReplaceAll(text, "\n", " \r\n\n  ")), 0o600))
	in, err := os.Open(path)
	must(t, err)
	defer in.Close()
	f, err := Stream(in)
	must(t, err)
	if r := f.Runs[0]; len(r.lines) != 1 || len(r.calls) != 0 || len(r.shelf) != 50 {
		t.Fatalf("%d lines and %d calls are kept, and %d shelved", len(r.lines), len(r.calls), len(r.shelf))
	}
	if c, err := f.Runs[0].call(1); err != nil || c.reply.text != nil {
		t.Errorf("a reply that is read again is kept twice: %v", err)
	}
	replay := func(asks ...string) (int, []Difference, error) {
		p := NewPlayer(f.Runs[0])
		return p.Play(t.Context(), guard{world: p, asks: asks})
	}
	if n, differences, err := replay("a", "b"); n != 50 || differences != nil || err != nil {
		t.Errorf("%d calls: %v, %v", n, differences, err)
	}
	if _, differences, _ := replay("a"); len(differences) != 50 {
		t.Errorf("%d differences", len(differences))
	}
	must(t, os.Truncate(path, int64(len(text)/2)))
	if _, _, err := replay("a", "b"); err == nil || !strings.Contains(err.Error(), "has changed") {
		t.Errorf("got %v", err)
	}
}

func TestAStreamKeepsAnUnchangedListOnce(t *testing.T) {
	text := `{"type":"start","version":1,"run":"r"}` + "\n"
	fetched := []struct{ cursor, tool string }{{"", "a"}, {"2", "b"}, {"", "a"}, {"2", "changed"}}
	for i, page := range fetched {
		text += fmt.Sprintf(`{"type":"server_request","run":"r","exchange":%[1]d,"message":{"jsonrpc":"2.0","id":0,"method":"tools/list","params":{"cursor":%[2]q}}}
{"type":"server_reply","run":"r","exchange":%[1]d,"message":{"jsonrpc":"2.0","id":0,"result":{"tool":%[3]q}}}
`, i+1, page.cursor, page.tool)
	}
	f, err := (&File{source: strings.NewReader(text)}).scan(strings.NewReader(text), true)
	must(t, err)
	pages, kept := f.Runs[0].lists[List{Method: "tools/list"}], map[*byte]bool{}
	for i, x := range pages {
		kept[&x.reply.Message[0]] = true
		if got := x.reply.parsed.Result.Text("tool"); got != fetched[i].tool || x.position() != 2*i+3 || x.reply.text != nil {
			t.Errorf("page %d has %q, at line %d, and keeps %d bytes of it", i, got, x.position(), len(x.reply.text))
		}
	}
	if len(pages) != 4 || len(kept) != 3 {
		t.Errorf("%d pages have %d messages", len(pages), len(kept))
	}
}
