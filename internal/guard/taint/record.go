package taint

import (
	"context"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/wire"
)

// This file is for the calls that Mantlet judges and a client makes.

// Record stores all that serving would have. The conversation gets labels besides
// those that hold for the call. answer is the JSON that the model is given, and may be nil.
func Record(ctx context.Context, c *guard.Call, answer wire.Raw, labels ...string) error {
	if c.View.Config.RuleOfTwo == modeOff && !policyReadsTaint(c) {
		return nil
	}
	if err := noteWritten(ctx, c); err != nil {
		return err
	}
	noteGiven(ctx, c, answer)
	return store(ctx, c, append(brings(c), labels...))
}

const askedTopic = "asked about "

// NoteQuestion stores that the client asks its user about the call, for these reasons.
// It returns the hosts that a yes opens for the conversation, which it does only if the Rule of Two alone is asking.
func NoteQuestion(ctx context.Context, c *guard.Call, reasons []string) (hosts string, _ error) {
	c.Asks = reasons
	if err := (Guard{}).Review(ctx, c); err != nil || c.Waive == nil || c.Builtin.ID == "" || !guard.Facts[route](c).bound {
		return "", err
	}
	hosts = strings.Join(guard.Facts[route](c).hosts, ", ")
	return hosts, c.NoteAsked(ctx, askedTopic, hosts)
}

// NoteApproval opens the hosts that [NoteQuestion] has named for a call that has run.
func NoteApproval(ctx context.Context, c *guard.Call) error {
	asked, err := c.Asked(ctx, askedTopic)
	if err != nil || asked == "" {
		return err
	}
	r := guard.Facts[route](c)
	// A command that has run is not read again.
	if c.Builtin.Args.Has("command") {
		r.bound, r.hosts = true, strings.Split(asked, ", ")
	}
	if asked != strings.Join(r.hosts, ", ") {
		return nil
	}
	return c.Grant(ctx, guard.InClient, waiversFor(c))
}
