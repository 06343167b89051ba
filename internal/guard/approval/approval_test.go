package approval_test

import (
	"testing"

	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/guard/approval"
	"github.com/mantlet-mcp/mantlet/internal/guard/args"
	"github.com/mantlet-mcp/mantlet/internal/guard/guardtest"
	"github.com/mantlet-mcp/mantlet/internal/wire"
)

const allow = `{"action":"accept","content":{"decision":"allow"}}`

func asking(settings string) guardtest.Table {
	return guardtest.Table{
		Config: guardtest.Config(`allow: [look], ask: [pay]`) + "approval: {" + settings + "}\n",
		Tools:  []string{"look", "pay"},
		Guards: func(r *guardtest.Rig) []guard.Guard { return []guard.Guard{args.Guard{}, approval.New(r.Log)} },
	}
}

func TestACallThatNobodyApproves(t *testing.T) {
	asking("via: none").Run(t, []guardtest.Case{
		{Name: "it needs no approval", Tool: "look", Arguments: `{}`},
		{Name: "nobody can be asked", Tool: "pay", Arguments: `{}`, Want: guardtest.Want{Rule: "approval", Reason: "ask", Remedy: "`approval: {via: auto}`"}},
	})
	asking("via: terminal, timeout: 10ms").Run(t, []guardtest.Case{
		{Name: "nobody answers", Tool: "pay", Arguments: `{}`, Want: guardtest.Want{Rule: "approval", Reason: "none came within 10ms", Remedy: "`mantlet approve ID`"}},
	})
}

// answerForm makes a call that ends in a form, and returns the round that answers it.
func answerForm(t *testing.T, response string) (*guardtest.Rig, *wire.Request) {
	r := asking("via: auto").With(t)
	r.Caller.Capabilities = wire.Empty.WithObject("elicitation", wire.Empty)
	first := r.Call("pay", `{"amount":1}`)
	if !first.Reply.NeedsInput() || len(r.Server("s").Calls()) > 0 {
		t.Fatalf("got %s, want a form and no call", first.Text())
	}
	return r, first.NextRound(`{"mantlet-approval":` + response + `}`)
}

func TestAnApprovalCountsOnce(t *testing.T) {
	r, round := answerForm(t, allow)
	r.Run(guard.FromAgent, round).Passed()
	if e := r.Entries()[1]; e.Verdict != "allow" || e.Rule != "approval" || e.Approver == "" || e.Ref != r.Entries()[0].Ref {
		t.Errorf("the audit log has %+v", e)
	}
	r.Run(guard.FromAgent, round).Refused(guardtest.Want{Rule: "approval", Reason: "is used up", Remedy: "with no requestState"})
	if calls := r.Server("s").Calls(); len(calls) != 1 || calls[0].Params.Has("requestState") || calls[0].Params.Has("inputResponses") {
		t.Errorf("want one call with nothing of the form in it, got %v", calls)
	}
}

func TestAnAnswerThatAllowsNothing(t *testing.T) {
	refused := guardtest.Want{Rule: "approval", Reason: "the user did not approve it", Remedy: "Do not try it another way"}
	for name, c := range map[string]struct {
		response string
		change   func(*wire.Request)
		want     guardtest.Want
	}{
		"deny":              {response: `{"action":"accept","content":{"decision":"deny"}}`, want: refused},
		"declined":          {response: `{"action":"decline","content":{"decision":"allow"}}`, want: refused},
		"an empty form":     {response: `{"action":"accept","content":{}}`, want: refused},
		"more than offered": {response: `{"action":"accept","content":{"decision":"` + approval.AllowForConversation + `"}}`, want: refused},
		"other arguments": {
			allow, func(req *wire.Request) { req.Params = req.Params.With("arguments", wire.Raw(`{"amount":1000}`)) },
			guardtest.Want{Rule: "approval", Reason: "but since then", Remedy: "will be asked anew"},
		},
		"a state that is made up": {
			allow, func(req *wire.Request) {
				req.Params = req.Params.With("requestState", wire.Quote("mantlet-approval-1:A{}"))
			},
			guardtest.Want{Rule: "approval", Reason: "never asked for", Remedy: "with no requestState"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, round := answerForm(t, c.response)
			if c.change != nil {
				c.change(round)
			}
			r.Run(guard.FromAgent, round).Refused(c.want)
			if len(r.Server("s").Calls()) > 0 {
				t.Error("the call reached the server")
			}
		})
	}
}
