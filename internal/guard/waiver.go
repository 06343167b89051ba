package guard

import (
	"context"
	"time"

	"github.com/mantlet-mcp/mantlet/internal/state"
)

// Waiver names one thing that a person's yes opens for c's conversation, until the config or policy changes.
func (c *Call) Waiver(item string) state.Waiver {
	return state.Waiver{Holder: c.Conversation()[0].Name, Item: item, Revision: c.View.Revision}
}

// OfferWaivers lets a person who is asked about c answer for the whole conversation, unless there are none.
func (c *Call) OfferWaivers(waivers []state.Waiver) {
	if waivers != nil {
		c.Waive = func(ctx context.Context, approver string) error {
			return c.Change(ctx, "waive", func() error { return c.Grant(ctx, approver, waivers) })
		}
	}
}

// Grant stores waivers.
func (c *Call) Grant(ctx context.Context, approver string, waivers []state.Waiver) error {
	expires := c.Expiry(c.Conversation()[0])
	for _, waiver := range waivers {
		if err := c.Store.Waive(ctx, waiver, approver, expires); err != nil {
			return err
		}
	}
	return nil
}

// Expiry is when what is stored for holder now should end. Zero is never.
func (c *Call) Expiry(holder Holder) time.Time {
	if holder.Unbounded {
		return time.Now().Add(c.View.Config.Limits.Taint)
	}
	return time.Time{}
}

// InClient is the approver of a call FromHook. A client tells no hook what
// its user has answered. But a call that was asked about, and has run, was approved.
const InClient = "the user, in their client"

// NoteAsked stores, under a guard's own topic, what the client asks its user about a call FromHook.
func (c *Call) NoteAsked(ctx context.Context, topic, asked string) error {
	return c.Store.Observe(ctx, c.Conversation()[0].Name, map[string]string{topic + c.Builtin.ID: asked}, 24*time.Hour)
}

// Asked returns what [Call.NoteAsked] has stored, or "".
func (c *Call) Asked(ctx context.Context, topic string) (string, error) {
	return c.Store.Observed(ctx, c.Conversation()[0].Name, topic+c.Builtin.ID)
}
