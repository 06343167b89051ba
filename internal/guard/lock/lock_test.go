package lock_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/guard/args"
	"github.com/mantlet-mcp/mantlet/internal/guard/guardtest"
	"github.com/mantlet-mcp/mantlet/internal/guard/lock"
	"github.com/mantlet-mcp/mantlet/internal/upstream"
	"github.com/mantlet-mcp/mantlet/internal/wire"
)

func accounts(timeout string) guardtest.Table {
	return guardtest.Table{
		Config: guardtest.Config(`allow: ["*"], timeout: ` + timeout + `, tools: {debit: {lock: {key: id, cooldown: 1h}}}`),
		Tools:  []string{"debit", "look"},
		Guards: func(r *guardtest.Rig) []guard.Guard { return []guard.Guard{args.Guard{}, lock.New(r.Log)} },
	}
}

var (
	busy   = guardtest.Want{Rule: "lock", Reason: "another call with the same id has held its lock", Remedy: "This call did not run"}
	closed = guardtest.Want{Rule: "lock", Reason: "got no answer and may still be running", Remedy: "try again later"}
)

// park leaves a call for account 1 running on its server.
func park(r *guardtest.Rig) guardtest.Outcome {
	s := r.Server("s")
	s.Reply(s.Park())
	defer func() { s.Answer = nil }()
	return r.Call("debit", `{"id":1}`).Passed()
}

// after makes a call for account 1 that ends with failure, or with an answer if that is nil.
func after(failure error) func(*guardtest.Rig) {
	return func(r *guardtest.Rig) {
		s := r.Server("s")
		s.Answer = func(*wire.Request) (wire.Reply, error) { return guardtest.Text("done"), failure }
		r.Call("debit", `{"id":1}`)
		s.Answer = nil
	}
}

func TestWhenAKeyIsFree(t *testing.T) {
	bad := func(reason string) guardtest.Want {
		return guardtest.Want{Rule: "lock", Reason: reason, Remedy: "Correct the arguments"}
	}
	running := func(r *guardtest.Rig) { park(r) }
	accounts("1m").Run(t, []guardtest.Case{
		{Name: "after an answer", Before: after(nil), Tool: "debit", Arguments: `{"id":1}`},
		{Name: "after a call that never left", Before: after(upstream.ErrNotSent), Tool: "debit", Arguments: `{"id":1}`},
		{Name: "another key", Before: running, Tool: "debit", Arguments: `{"id":2}`},
		{Name: "a tool with no lock", Before: running, Tool: "look", Arguments: `{"id":1}`},
		{Name: "after no answer", Before: after(errors.New("gone")), Tool: "debit", Arguments: `{"id":1}`, Want: closed},
		{Name: "another spelling", Before: after(errors.New("gone")), Tool: "debit", Arguments: `{"id":" 01.0"}`, Want: closed},
		{Name: "one of a list", Before: after(errors.New("gone")), Tool: "debit", Arguments: `{"id":[2,1]}`, Want: closed},
		{Name: "no key", Tool: "debit", Arguments: `{}`, Want: bad(`its argument "id"`)},
		{Name: "an empty list", Tool: "debit", Arguments: `{"id":[]}`, Want: bad(`its argument "id"`)},
		{Name: "a second key in another letter case", Tool: "debit", Arguments: `{"id":1,"ID":2}`, Want: bad("in no other letter case")},
		{Name: "too many", Tool: "debit", Arguments: `{"id":[` + strings.Repeat("1,", 100) + `1]}`, Want: bad("more than 100 locks")},
	})
}

func TestASecondCallWaitsForTheFirst(t *testing.T) {
	accounts("3s").Run(t, []guardtest.Case{{Name: "in vain", Before: func(r *guardtest.Rig) { park(r) }, Tool: "debit", Arguments: `{"id":1}`, Want: busy}})
}

func TestAParkedCallsLockEndsWithIt(t *testing.T) {
	accounts("1m").Run(t, []guardtest.Case{
		{Name: "resumed and answered", Before: func(r *guardtest.Rig) { r.Run(guard.FromAgent, park(r).NextRound(`{}`)).Passed() }, Tool: "debit", Arguments: `{"id":1}`},
		// The key is no longer held, but the server may have acted, so it cools down.
		{Name: "abandoned", Before: func(r *guardtest.Rig) { park(r).Reply.Parked.Abandon() }, Tool: "debit", Arguments: `{"id":1}`, Want: closed},
		{
			Name: "its next round is refused", Tool: "debit", Arguments: `{"id":1}`, Want: closed,
			Before: func(r *guardtest.Rig) {
				round := park(r).NextRound(`{}`)
				round.Params = round.Params.With("arguments", wire.Raw(`[]`))
				r.Run(guard.FromAgent, round).Refused(guardtest.Want{Rule: "arguments"})
			},
		},
	})
}
