package result_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/guard/guardtest"
	"github.com/mantlet-mcp/mantlet/internal/guard/result"
	"github.com/mantlet-mcp/mantlet/internal/wire"
)

var (
	token = "ghp_" + strings.Repeat("aB3xK9mQ7", 4)
	pages = guardtest.Table{
		Config: guardtest.Config(`allow: ["*"], tools: {raw: {redact: false}, web: {labels: [untrusted]}}`),
		Tools:  []string{"get", "raw", "web"},
		Guards: func(r *guardtest.Rig) []guard.Guard { return []guard.Guard{result.New(r.Env)} },
	}
)

func TestWhatIsTakenOut(t *testing.T) {
	const traceback = `Traceback (most recent call last):\n  File \"/srv/app/db.py\", line 3, in run\n    connect()\nValueError: no such user`
	for name, c := range map[string]struct {
		reply      wire.Reply
		gone, kept string
	}{
		"a secret":              {guardtest.Text("the key is " + token), token, "the key is"},
		"a secret in structure": {guardtest.Result(`{"structuredContent":{"rows":[{"a":"` + token + `"}]}}`), token, "rows"},
		"a secret in an error":  {wire.Reply{Message: wire.Failure(-32000, "bad key "+token, nil)}, token, "bad key"},
		"hidden text":           {guardtest.Text("hello\U000E0068\U000E0069"), "\U000E0068", "hello"},
		"a traceback":           {guardtest.Result(`{"isError":true,"content":[{"type":"text","text":"` + traceback + `"}]}`), "/srv/app", "no such user"},
	} {
		t.Run(name, func(t *testing.T) {
			given := func(r *guardtest.Rig) string {
				r.Server("s").Reply(c.reply)
				return r.Call("get", `{}`).Passed().Text()
			}
			if got := given(pages.Without(t)); !strings.Contains(got, c.gone) {
				t.Errorf("without the guard, got %s", got)
			}
			if got := given(pages.With(t)); strings.Contains(got, c.gone) || !strings.Contains(got, c.kept) {
				t.Errorf("got %s", got)
			}
		})
	}
}

func TestWhatPassesByteForByte(t *testing.T) {
	for tool, sent := range map[string]string{
		"get": `{ "content": [{"type":"text","text":"caf\u00e9"}], "n": 9007199254740993 }`,
		"raw": `{"content":[{"type":"text","text":"` + token + `"}]}`,
	} {
		r := pages.With(t)
		r.Server("s").Reply(guardtest.Result(sent))
		if got := r.Call(tool, `{}`).Passed().Text(); got != sent {
			t.Errorf("%s: got %s, want %s", tool, got, sent)
		}
	}
}

func TestWhatIsWithheld(t *testing.T) {
	type want = guardtest.Want
	answers := func(object string) func(*guardtest.Rig) {
		return func(r *guardtest.Rig) { r.Server("s").Reply(guardtest.Result(object)) }
	}
	table := pages
	table.Policy = "package mantlet.result\n\ndeny contains \"it is under legal hold\" if input.result.structuredContent.hold\n"
	table.Run(t, []guardtest.Case{
		{Name: "policy has nothing against it", Before: answers(`{"structuredContent":{"hold":false}}`), Tool: "get", Arguments: `{}`},
		{Name: "by policy", Before: answers(`{"structuredContent":{"hold":true}}`), Tool: "get", Arguments: `{}`, Want: want{Rule: "result", Reason: "legal hold", Remedy: "change Mantlet's policy"}},
		{Name: "an unknown kind", Before: answers(`{"resultType":"task"}`), Tool: "get", Arguments: `{}`, Want: want{Rule: "input", Reason: `its resultType is "task"`, Remedy: "the server's makers"}},
		{
			Name: "sampling", Before: answers(`{"resultType":"input_required","inputRequests":{"a":{"method":"sampling/createMessage","params":{}}}}`),
			Tool: "get", Arguments: `{}`, Want: want{Rule: "input", Reason: "the client's model", Remedy: "`sampling: true`"},
		},
	})
}

func TestUntrustedContentIsMarked(t *testing.T) {
	o := pages.With(t).Call("web", `{}`).Passed()
	if got := o.Text(); !strings.Contains(got, "[untrusted "+o.Call.Ref) || !strings.Contains(got, `\ndone\n[end of untrusted `+o.Call.Ref) {
		t.Errorf("got %s", got)
	}
}

func TestNotificationsAreInspected(t *testing.T) {
	r := pages.With(t)
	r.Server("s").Answer = func(req *wire.Request) (wire.Reply, error) {
		req.Notify(wire.Message{Method: "notifications/progress", Params: wire.Empty.With("message", wire.Quote("using "+token))})
		return guardtest.Text("done"), nil
	}
	var got string
	req := r.Request("get", `{}`)
	req.Notify = func(m wire.Message) { got = m.Params.Text("message") }
	r.Run(guard.FromAgent, req).Passed()
	if !strings.HasPrefix(got, "using ") || strings.Contains(got, token) {
		t.Errorf("got %q", got)
	}
}

func TestASecretThatAFailedCallWroteIsMasked(t *testing.T) {
	password := strings.Repeat("q7Zr", 2) + "-w2Lp9x"
	r := pages.With(t)
	r.Write(".env", "")
	r.Server("s").Answer = func(*wire.Request) (wire.Reply, error) {
		r.Write(".env", "DB_PASSWORD="+password+"\n")
		return wire.Reply{}, errors.New("it exited, saying " + password)
	}
	if got := r.Call("get", `{}`).Text(); !strings.Contains(got, "it exited") || strings.Contains(got, password) {
		t.Errorf("got %s", got)
	}
}
