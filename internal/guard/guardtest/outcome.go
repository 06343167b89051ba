package guardtest

import (
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/audit"
	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/wire"
)

// An Outcome is what became of a call.
type Outcome struct {
	Call    *guard.Call
	Reply   wire.Reply
	Refusal *guard.Refusal

	rig *Rig
}

// Want is a refusal: its rule, and a part of its reasons and of its remedy. The zero Want is none.
type Want struct{ Rule, Reason, Remedy string }

func (w Want) fits(rule string, reasons []string, remedy string) bool {
	return rule == w.Rule && strings.Contains(strings.Join(reasons, "; "), w.Reason) && strings.Contains(remedy, w.Remedy)
}

// Text returns the result or the error that the client is given, as JSON.
func (o Outcome) Text() string {
	if o.Reply.Failed() {
		return string(o.Reply.Error.Raw())
	}
	return string(o.Reply.Result.Raw())
}

// Passed fails the test if the call was refused.
func (o Outcome) Passed() Outcome {
	o.rig.T.Helper()
	if r := o.Refusal; r != nil {
		o.rig.T.Fatalf("refused by rule %q: %v. %s", r.Rule, r, r.FullRemedy())
	}
	return o
}

// Refused fails the test unless the call was refused as wanted, and its last entry in the audit log says the same.
func (o Outcome) Refused(want Want) {
	t, r := o.rig.T, o.Refusal
	t.Helper()
	if r == nil {
		t.Fatalf("got %s, want the refusal %q", o.Text(), want)
	}
	if !want.fits(r.Rule, r.Reasons, r.FullRemedy()) {
		t.Fatalf("got  %q\nwant %q", Want{r.Rule, r.Error(), r.FullRemedy()}, want)
	}
	entries := slices.DeleteFunc(o.rig.Entries(), func(e audit.Entry) bool { return e.Ref != o.Call.Ref })
	if len(entries) == 0 {
		t.Fatal("the audit log does not have the call")
	}
	if last := entries[len(entries)-1]; !want.fits(last.Rule, last.Reasons, last.Remedy) {
		t.Errorf("the audit log has %q, want %q", Want{last.Rule, strings.Join(last.Reasons, "; "), last.Remedy}, want)
	}
}

// NextRound returns the request with which a client answers a reply that asks for input. responses is a JSON object.
func (o Outcome) NextRound(responses string) *wire.Request {
	return wire.NextRound(*o.Call.Request, o.Reply, wire.AsObject(wire.Raw(responses)))
}
