package budget_test

import (
	"context"
	"errors"
	"sync"
	"testing"

	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/guard/args"
	"github.com/mantlet-mcp/mantlet/internal/guard/budget"
	"github.com/mantlet-mcp/mantlet/internal/guard/guardtest"
	"github.com/mantlet-mcp/mantlet/internal/upstream"
	"github.com/mantlet-mcp/mantlet/internal/wire"
)

var shop = guardtest.Table{
	Config: guardtest.Config(`allow: ["*"]`) + `budgets:
  - {name: refunds, server: s, tools: [refund], sum: amount, max: 500, per: 24h}
  - {name: batches, tools: [batch], sum: "lines[].price", max: 0.3, per: 1h}
  - {name: deletes, tools: ["delete_*"], max: 2, per: 1h}
`,
	Tools:  []string{"refund", "batch", "delete_a", "delete.b", "look"},
	Guards: func(*guardtest.Rig) []guard.Guard { return []guard.Guard{args.Guard{}, &budget.Guard{}} },
}

func spent(left string) guardtest.Want {
	return guardtest.Want{Rule: "budget", Reason: "with " + left + " left", Remedy: "enough is free in "}
}

// after refunds 400 in a call that ends so.
func after(reply wire.Reply, failure error) func(*guardtest.Rig) {
	return func(r *guardtest.Rig) {
		s := r.Server("s")
		s.Answer = func(*wire.Request) (wire.Reply, error) { return reply, failure }
		r.Call("refund", `{"amount":400}`)
		s.Answer = nil
	}
}

func TestWhatCounts(t *testing.T) {
	done := after(guardtest.Text("done"), nil)
	thenBob := func(r *guardtest.Rig) {
		done(r)
		r.Caller.Principal, r.Caller.Lapsed = "bob", func(context.Context) error { return nil }
	}
	twoDeletes := func(r *guardtest.Rig) {
		r.Call("delete_a", `{}`).Passed()
		r.Call("delete.b", `{}`).Passed()
	}
	shop.Run(t, []guardtest.Case{
		{Name: "all of it", Tool: "refund", Arguments: `{"amount":500}`},
		{Name: "more than all", Tool: "refund", Arguments: `{"amount":1e300}`, Want: guardtest.Want{Rule: "budget", Reason: "500 in amount per 24h, with 500 left", Remedy: "no wait"}},
		{Name: "the rest", Before: done, Tool: "refund", Arguments: `{"amount":"100.00"}`},
		{Name: "a hair more", Before: done, Tool: "refund", Arguments: `{"amount":100.00000000000000001}`, Want: spent("100")},
		{Name: "another tool", Before: done, Tool: "look", Arguments: `{"amount":500}`},
		{Name: "another principal", Before: thenBob, Tool: "refund", Arguments: `{"amount":500}`},
		{Name: "after a refusal", Before: func(r *guardtest.Rig) { done(r); r.Call("refund", `{"amount":200}`) }, Tool: "refund", Arguments: `{"amount":100}`},
		{Name: "after a call that never left", Before: after(wire.Reply{}, upstream.ErrNotSent), Tool: "refund", Arguments: `{"amount":500}`},
		{Name: "after no answer", Before: after(wire.Reply{}, errors.New("gone")), Tool: "refund", Arguments: `{"amount":101}`, Want: spent("100")},
		{Name: "after an error", Before: after(guardtest.Result(`{"isError":true,"content":[]}`), nil), Tool: "refund", Arguments: `{"amount":101}`, Want: spent("100")},
		{Name: "tenths add up exactly", Tool: "batch", Arguments: `{"lines":[{"price":0.1},{"price":0.2}]}`},
		{Name: "each line", Before: func(r *guardtest.Rig) { r.Call("batch", `{"lines":[{"price":0.1},{"price":0.15}]}`) }, Tool: "batch", Arguments: `{"lines":[{"price":0.1}]}`, Want: spent("0.05")},
		{Name: "calls", Before: twoDeletes, Tool: "delete_a", Arguments: `{}`, Want: guardtest.Want{Rule: "budget", Reason: "2 calls per 1h, with 0 left", Remedy: "enough is free in "}},
	})
}

func TestAnAmountMustBeANumber(t *testing.T) {
	want := guardtest.Want{Rule: "budget", Reason: "not negative", Remedy: "Correct the arguments"}
	cases := []guardtest.Case{
		{Name: "no lines", Tool: "batch", Arguments: `{"lines":[]}`, Want: want},
		{Name: "a line that offsets another", Tool: "batch", Arguments: `{"lines":[{"price":9},{"price":-9}]}`, Want: want},
		{Name: "another case", Tool: "refund", Arguments: `{"Amount":9}`, Want: want},
		{Name: "none", Tool: "refund", Arguments: `{}`, Want: want},
	}
	for _, amount := range []string{`null`, `-1`, `"-1"`, `true`, `"all"`, `"1,000"`, `"0x10"`, `"1/2"`, `"NaN"`, `""`, `[1]`, `{"value":1}`} {
		cases = append(cases, guardtest.Case{Name: amount, Tool: "refund", Arguments: `{"amount":` + amount + `}`, Want: want})
	}
	shop.Run(t, cases)
}

func TestRacingCallsNeverPassIt(t *testing.T) {
	for name, test := range map[string]struct {
		rig  func(*testing.T) *guardtest.Rig
		want int
	}{"with the guard": {shop.With, 16}, "without": {shop.Without, 60}} {
		t.Run(name, func(t *testing.T) {
			r := test.rig(t)
			var all sync.WaitGroup
			for range 60 {
				all.Go(func() { r.Call("refund", `{"amount":30}`) })
			}
			all.Wait()
			if got := len(r.Server("s").Calls()); got != test.want {
				t.Errorf("%d refunds ran, want %d", got, test.want)
			}
		})
	}
}

func TestACallPaysOnceForAllItsRounds(t *testing.T) {
	r := shop.With(t)
	s := r.Server("s")
	s.Reply(guardtest.Result(`{"resultType":"input_required","requestState":"sure?"}`))
	first := r.Call("refund", `{"amount":400}`).Passed()
	s.Answer = nil

	next := first.NextRound(`{}`)
	madeUp, larger := *next, *next
	madeUp.Params = next.Params.With("requestState", wire.Quote("another"))
	larger.Params = next.Params.With("arguments", wire.Raw(`{"amount":450}`))
	r.Run(guard.FromAgent, &madeUp).Refused(spent("100"))
	r.Run(guard.FromAgent, &larger).Refused(spent("100"))
	r.Run(guard.FromAgent, next).Passed()
	r.Run(guard.FromAgent, next).Refused(spent("100"))
}

// refusing stops each call after it has paid, as verify may.
type refusing struct{}

func (refusing) Name() string { return "refusing" }

func (refusing) Wait(context.Context, *guard.Call) error { return guard.Deny("later", "no", "") }

func TestOnlyACallThatLeavesPays(t *testing.T) {
	r := shop.With(t)
	r.Run(guard.FromQuestion, r.Request("refund", `{"amount":500}`)).Passed()
	r.Use(args.Guard{}, &budget.Guard{}, refusing{}).Call("refund", `{"amount":500}`).Refused(guardtest.Want{Rule: "later"})
	r.Use(shop.Guards(r)...).Call("refund", `{"amount":500}`).Passed()
}

func TestOnlyACallWithABudgetNeedsTheStore(t *testing.T) {
	r := shop.With(t)
	if err := r.Store.Close(); err != nil {
		t.Fatal(err)
	}
	r.Call("look", `{}`).Passed()
	r.Call("refund", `{"amount":1}`).Refused(guardtest.Want{Rule: "state"})
}
