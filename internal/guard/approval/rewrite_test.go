package approval_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/guard/approval"
	"github.com/mantlet-mcp/mantlet/internal/guard/args"
	"github.com/mantlet-mcp/mantlet/internal/guard/guardtest"
	"github.com/mantlet-mcp/mantlet/internal/guard/path"
	"github.com/mantlet-mcp/mantlet/internal/wire"
)

const noReadingPay = `package mantlet.call

deny contains "pay is private" if {
	some p in input.paths
	p.access == "read"
	endswith(p.canonical, "pay.txt")
}

deny contains "staff is private" if [input.tool, input.args.path] == ["read_text_file", "staff.txt"]
`

// Each rig has one file of policy, which a case's name chooses.
var otherPolicies = map[string]string{
	"policy hides the reader": "package mantlet.list\n\nhide contains \"no\" if input.tool == \"read_text_file\"\n",
	"policy withholds it":     "package mantlet.result\n\ndeny contains \"no\" if contains(input.result.content[0].text, \"two\")\n",
}

func TestAWaitingWriteIsADiff(t *testing.T) {
	password := "Winter!" + "2026#shop"
	write := func(file, content string) string { return fmt.Sprintf(`{"path":%q,"content":%q}`, file, content) }
	edit := func(file string, texts ...string) string {
		var edits []string
		for i := 0; i < len(texts); i += 2 {
			edits = append(edits, fmt.Sprintf(`{"oldText":%q,"newText":%q}`, texts[i], texts[i+1]))
		}
		return fmt.Sprintf(`{"path":%q,"edits":[%s]}`, file, strings.Join(edits, ","))
	}
	for name, c := range map[string]struct{ settings, arguments, diff, note string }{
		"through a link":           {"", write("link.txt", "one\n2\none\n"), " one\n-two\n+2\n one\n", "as it was"},
		"a new file":               {"", write("new.txt", "see .env\n"), "+see .env\n", "is new"},
		"edits, in order":          {"", edit("a.txt", "one", "1", "1\ntwo", "$&"), "-one\n-two\n+$&\n one\n", "as it was"},
		"CRLF":                     {"", edit("dos.txt", "a\nb", "a\nc"), " a\n-b\n+c\n", "CRLF"},
		"a secret that goes":       {"", write("app.conf", "port=1\n"), "-DB_PASSWORD=[redacted:", "as it was"},
		"a secret loses its name":  {"", edit("app.conf", "DB_PASSWORD", "x"), "+x=[redacted:", "as it was"},
		"a command behind a mask":  {"", write("new.sh", "X_PASSWORD=Abcdefg1;reboot\n"), ";reboot\n", "is new"},
		"personal data":            {"tools: {read_text_file: {mask: [email]}}", write("mail.txt", ""), "-[redacted:email", "as it was"},
		"an edit inside a secret":  {"", edit("app.conf", "shop", "x"), "", "more than once"},
		"text that is not there":   {"", edit("a.txt", "one", "1", " two", "2"), "", "edit 2"},
		"no change":                {"", write("a.txt", "one\ntwo\none\n"), "", "would change"},
		"policy closes the path":   {"", write("pay.txt", "x"), "", "may not read"},
		"policy closes the reader": {"", write("staff.txt", "x"), "", "may not read"},
		"policy hides the reader":  {"", write("a.txt", "x"), "", "may not read"},
		"policy withholds it":      {"", write("a.txt", "x"), "", "may not read"},
		"the lists deny reading":   {`deny: ["read_*"]`, write("a.txt", "x"), "", "may not read"},
		"on another machine":       {"remote: {root: /srv}", write("/srv/a.txt", "x"), "", "another machine"},
		"no text":                  {"", write("a.bin", "x"), "", "not UTF-8"},
		"a large file":             {"", write("large.txt", "x"), "", "larger than"},
		"a large change":           {"", write("a.txt", strings.Repeat("line\n", 30_000)), "", "longer than"},
	} {
		t.Run(name, func(t *testing.T) {
			r := guardtest.New(t, guardtest.Config(`preset: filesystem, ask: ["*"], `+c.settings), cmp.Or(otherPolicies[name], noReadingPay))
			r.Server("s").Offer(catalog.Tools, "write_file", "edit_file")
			r.Use(args.Guard{}, &path.Guard{}, approval.New(r.Log))
			r.Caller.Capabilities = wire.Empty.WithObject("elicitation", wire.Empty)
			for file, text := range map[string]string{
				"a.txt": "one\ntwo\none\n", "dos.txt": "a\r\nb\r\n", "app.conf": "DB_PASSWORD=" + password + "\nname=shop\n", "mail.txt": "ada@shop.de\n",
				"pay.txt": "private", "staff.txt": "private", "a.bin": "\x00", "large.txt": strings.Repeat("line\n", 300_000),
			} {
				r.Write(file, text)
			}
			if err := os.Symlink("a.txt", filepath.Join(r.Workspace, "link.txt")); err != nil {
				t.Skip(err)
			}
			tool := "write_file"
			if strings.Contains(c.arguments, `"edits"`) {
				tool = "edit_file"
			}
			outcome := r.Call(tool, c.arguments)
			calls, err := approval.Pending(t.Context(), r.Store)
			if err != nil || len(calls) != 1 {
				t.Fatalf("%d calls wait (%v) after %s", len(calls), err, outcome.Text())
			}
			got := calls[0].Rewrite
			if !strings.Contains(got.Diff, c.diff) || (got.Diff == "") != (c.diff == "") || !strings.Contains(got.Note, c.note) || strings.Contains(got.Diff, password) {
				t.Errorf("got %+v, want %q and %q", got, c.diff, c.note)
			}
			// An agent can run `mantlet pending --json`, and a client sees the form.
			if public := string(wire.Marshal(calls[0])) + string(outcome.Reply.Result.Raw()); strings.Contains(public, "@@") {
				t.Errorf("the diff is in %s", public)
			}
		})
	}
}
