package approval_test

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/guard/approval"
	"github.com/mantlet-mcp/mantlet/internal/guard/args"
	"github.com/mantlet-mcp/mantlet/internal/guard/guardtest"
	"github.com/mantlet-mcp/mantlet/internal/guard/path"
	"github.com/mantlet-mcp/mantlet/internal/guard/secret"
	"github.com/mantlet-mcp/mantlet/internal/state"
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

func write(file, content string) string {
	return fmt.Sprintf(`{"path":%q,"content":%q}`, file, content)
}

func edit(file string, texts ...string) string {
	var edits []string
	for i := 0; i < len(texts); i += 2 {
		edits = append(edits, fmt.Sprintf(`{"oldText":%q,"newText":%q}`, texts[i], texts[i+1]))
	}
	return fmt.Sprintf(`{"path":%q,"edits":[%s]}`, file, strings.Join(edits, ","))
}

func toolFor(arguments string) string {
	if strings.Contains(arguments, `"edits"`) {
		return "edit_file"
	}
	return "write_file"
}

func fileServer(t *testing.T, settings, policy string) *guardtest.Rig {
	r := guardtest.New(t, guardtest.Config(`preset: filesystem, ask: ["*"], `+settings), policy)
	r.Server("s").Offer(catalog.Tools, "write_file", "edit_file")
	return r.Use(args.Guard{}, secret.Guard{}, &path.Guard{}, approval.New(r.Log))
}

func TestAWaitingWriteIsADiff(t *testing.T) {
	password := "Winter!" + "2026#shop"
	body := base64.StdEncoding.EncodeToString([]byte(rand.Text() + rand.Text()[:22]))
	key := func(text string) string {
		return "-----BEGIN " + "PRIVATE KEY-----\n" + text + "\n-----END PRIVATE KEY-----\n"
	}
	for name, c := range map[string]struct{ settings, arguments, diff, note string }{
		"through a link":           {"", write("link.txt", "one\n2\none\n"), " one\n-two\n+2\n one\n", "as it was"},
		"a new file":               {"", write("new.txt", "see .env\n"), "+see .env\n", "is new"},
		"edits, in order":          {"", edit("a.txt", "one", "1", "1\ntwo", "$&"), "-one\n-two\n+$&\n one\n", "Older versions"},
		"CRLF alone":               {"", edit("dos.txt", "a", "a"), "", "CRLF"},
		"CRLF in a write":          {"", write("dos.txt", "a\nb\r\n"), "-a\r\n+a\n b\r\n", "as it was"},
		"no final newline":         {"", write("a.txt", "one\ntwo\none"), "+one\n\\ No newline", "as it was"},
		"a secret of many lines":   {"", write("deploy.txt", "x\n"), "-[redacted:private-key", "as it was"},
		"a command in a key":       {"", write("new.sh", key(body+"\nreboot\n"+body)), "reboot\n", "is new"},
		"a secret for a secret":    {"", write("app.conf", "DB_PASSWORD=Other"+password+"\nname=x\n"), "+name=x", "may differ"},
		"an inspector":             {"tools: {read_text_file: {inspect: [{command: dlp}]}}", write("a.txt", "x"), "", "inspector"},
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
			r := fileServer(t, c.settings, cmp.Or(otherPolicies[name], noReadingPay))
			r.Caller.Capabilities = wire.Empty.WithObject("elicitation", wire.Empty)
			for file, text := range map[string]string{
				"a.txt": "one\ntwo\none\n", "dos.txt": "a\r\nb\r\n", "app.conf": "DB_PASSWORD=" + password + "\nname=shop\n", "mail.txt": "ada@shop.de\n",
				"deploy.txt": key(body + "\n" + body), "pay.txt": "private", "staff.txt": "private", "a.bin": "\x00", "large.txt": strings.Repeat("line\n", 300_000),
			} {
				r.Write(file, text)
			}
			if err := os.Symlink("a.txt", filepath.Join(r.Workspace, "link.txt")); err != nil {
				t.Skip(err)
			}
			outcome := r.Call(toolFor(c.arguments), c.arguments)
			calls, err := approval.Pending(t.Context(), r.Store)
			if err != nil || len(calls) != 1 {
				t.Fatalf("%d calls wait (%v) after %s", len(calls), err, outcome.Text())
			}
			got := calls[0].Rewrite
			if !strings.Contains(got.Diff, c.diff) || (got.Diff == "") != (c.diff == "") || !strings.Contains(got.Note, c.note) || strings.Contains(got.Diff, password) || strings.Contains(got.Diff, "-"+body) {
				t.Errorf("got %+v, want %q and %q", got, c.diff, c.note)
			}
			// An agent can run `mantlet pending --json`, and a client sees the form.
			if public := string(wire.Marshal(calls[0])) + string(outcome.Reply.Result.Raw()); strings.Contains(public, "@@") {
				t.Errorf("the diff is in %s", public)
			}
		})
	}
}

// waiting makes a call that no form can be shown for, and returns once it waits.
func waiting(t *testing.T, r *guardtest.Rig, arguments string) (*approval.Call, <-chan guardtest.Outcome) {
	done := make(chan guardtest.Outcome, 1)
	go func() { done <- r.Call(toolFor(arguments), arguments) }()
	for range 6000 {
		if calls, _ := approval.Pending(t.Context(), r.Store); len(calls) > 0 {
			return &calls[0], done
		}
		select {
		case outcome := <-done:
			t.Fatalf("the call did not wait: %s", outcome.Text())
		case <-time.After(10 * time.Millisecond):
		}
	}
	t.Fatal("the call does not wait")
	return nil, nil
}

func TestAnApprovalIsForTheLinesThatTheDiffChanged(t *testing.T) {
	for name, c := range map[string]struct {
		arguments, file, meanwhile string
		refused                    bool
	}{
		"a new file has come to exist":    {write("new.txt", "x\n"), "new.txt", "a day's work\n", true},
		"a write would undo more":         {write("a.txt", "one\n2\n"), "a.txt", "one\ntwo\nthree\n", true},
		"a write would change something":  {write("a.txt", "one\ntwo\n"), "a.txt", "one\n2\n", true},
		"an edit would hit another line":  {edit("a.txt", "two", "2"), "a.txt", "network\none\ntwo\n", true},
		"the file is saved as it was":     {write("a.txt", "one\n2\n"), "a.txt", "one\ntwo\n", false},
		"another edit has gone before":    {edit("a.txt", "two", "2"), "a.txt", "zero\n1\ntwo\n", false},
		"it builds on an edit that waits": {edit("a.txt", "three", "3"), "a.txt", "one\nthree\n", false},
	} {
		t.Run(name, func(t *testing.T) {
			r := fileServer(t, "", "")
			r.Write("a.txt", "one\ntwo\n")
			call, done := waiting(t, r, c.arguments)
			r.Write(c.file, c.meanwhile)
			if err := call.Answer(t.Context(), r.Store, state.Answer{Decision: approval.Allow, Approver: "ada"}); err != nil {
				t.Fatal(err)
			}
			if outcome := <-done; c.refused {
				outcome.Refused(guardtest.Want{Rule: "approval", Reason: "the file has changed", Remedy: "asked anew"})
			} else {
				outcome.Passed()
			}
		})
	}
}

func TestADiffMasksAValueThatASecretFileHasJustGot(t *testing.T) {
	r := fileServer(t, "", "")
	r.Write(".env", "A=1\n")
	r.SecretFiles.Sync(t.Context())
	value := rand.Text() + "7"
	r.Write(".env", "DB_PASSWORD="+value+"\n")
	r.Write("log.txt", "sent "+value+"\n")
	r.Caller.Capabilities = wire.Empty.WithObject("elicitation", wire.Empty)
	r.Call("write_file", write("log.txt", ""))
	if calls, err := approval.Pending(t.Context(), r.Store); len(calls) != 1 || !strings.Contains(calls[0].Rewrite.Diff, "-sent [redacted:") {
		t.Errorf("the store has %+v (%v)", calls, err)
	}
}

func TestNoDiffIsMadeThroughAnotherNameOfAClosedFile(t *testing.T) {
	for name, link := range map[string]func(target, name string) error{"symbolic": os.Symlink, "hard": os.Link} {
		for _, target := range []string{".env", "../home/.ssh/config"} {
			t.Run(name+" "+filepath.Base(target), func(t *testing.T) {
				r := fileServer(t, "", "")
				r.Caller.Capabilities = wire.Empty.WithObject("elicitation", wire.Empty)
				if err := link(r.Write(target, "DB_PASSWORD="+rand.Text()+"7\n"), filepath.Join(r.Workspace, "a.txt")); err != nil {
					t.Skip(err)
				}
				outcome := r.Call("write_file", write("a.txt", "x"))
				if calls, err := approval.Pending(t.Context(), r.Store); len(calls) > 0 || err != nil || !strings.Contains(outcome.Text(), "[path.") {
					t.Errorf("the store has %+v (%v) after %s", calls, err, outcome.Text())
				}
			})
		}
	}
}
