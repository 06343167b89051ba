// Package taint remembers which kinds of content a conversation has been given, and finds out where a call goes, for the Rule of Two.
package taint

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/state"
	"github.com/mantlet-mcp/mantlet/internal/wire"
	"github.com/mantlet-mcp/mantlet/internal/world"
	"github.com/mantlet-mcp/mantlet/policy"
)

// The values of input.settings.rule_of_two that Go looks at.
const (
	modeAsk    = "ask"
	modeOff    = "off"
	modeWaived = "waived"
)

// Guard gives Rego input.taint, input.exempt and input.destinations, and stores the labels of each result before the agent has it.
type Guard struct{}

// Name implements [guard.Guard].
func (Guard) Name() string { return "taint" }

// history is what the store knows of a conversation.
type history struct {
	Given []state.Taint `json:"given,omitempty"`
	// WaivedBy is who accepted, for this conversation, all the places that the call goes to.
	WaivedBy string `json:"waived_by,omitempty"`
}

// brings returns the labels of the content that the call's answer is.
func brings(c *guard.Call) (labels []string) {
	if c.Acts() && c.Holds(guard.Untrusted) {
		labels = append(labels, guard.Untrusted)
	}
	if c.Acts() && (c.Holds(guard.Private) || slices.ContainsFunc(c.Links, func(l guard.Link) bool { return l.Scheme == "file" })) {
		labels = append(labels, guard.Private)
	}
	return labels
}

// Gather implements [guard.Gatherer]. It reads the store only for a call whose verdict can depend on it.
func (Guard) Gather(ctx context.Context, c *guard.Call) error {
	if !c.Acts() {
		return nil
	}
	if err := findDestinations(ctx, c); err != nil {
		return guard.StoreFailed(err)
	}
	if egress := c.View.Config.RuleOfTwo != modeOff && c.Holds(guard.Egress); egress || policyReadsTaint(c) {
		if err := readHistory(ctx, c, egress); err != nil {
			return guard.StoreFailed(err)
		}
	}
	if brings(c) != nil {
		return c.RequireStore(ctx)
	}
	return nil
}

// policyReadsTaint does not wait for the built-in rules to compile.
func policyReadsTaint(c *guard.Call) bool {
	return len(c.View.Files) > 0 && c.View.Policy().Uses().Taint
}

func readHistory(ctx context.Context, c *guard.Call, withWaivers bool) error {
	past, err := world.Ask(ctx, c.World, world.Question{Kind: "taint", Rare: true}, func() (past history, err error) {
		for _, holder := range c.Lineage() {
			given, err := c.Store.Taint(ctx, holder.Name)
			if err != nil {
				return past, err
			}
			past.Given = append(past.Given, given...)
		}
		slices.SortStableFunc(past.Given, func(a, b state.Taint) int { return cmp.Compare(a.Label, b.Label) })
		past.Given = slices.CompactFunc(past.Given, func(a, b state.Taint) bool { return a.Label == b.Label })
		if withWaivers {
			past.WaivedBy, err = waivedBy(ctx, c)
		}
		return past, err
	})
	c.Taint, c.WaivedBy = past.Given, past.WaivedBy
	for _, given := range past.Given {
		c.Input.Taint = append(c.Input.Taint, given.Label)
	}
	if past.WaivedBy != "" {
		c.Input.Settings.RuleOfTwo = modeWaived
	}
	return err
}

// waivedBy returns "" unless the call has every waiver that it needs.
func waivedBy(ctx context.Context, c *guard.Call) (approver string, err error) {
	for _, waiver := range waiversFor(c) {
		approver, err = c.Store.Waived(ctx, waiver)
		if approver == "" || err != nil {
			return "", err
		}
	}
	return approver, nil
}

// Review implements [guard.Reviewer]. It finds out what the Rule of Two alone has to say, by asking Rego again with
// the rule set otherwise. The difference is that rule's doing, whatever its reason says and whoever else says the same.
func (Guard) Review(ctx context.Context, c *guard.Call) error {
	mode := c.Input.Settings.RuleOfTwo
	if c.Postponed || !c.Acts() || !c.Holds(guard.Egress) || mode == modeOff || mode == modeAsk && c.Asks == nil {
		return nil
	}
	other := c.Input
	other.Settings.RuleOfTwo = modeAsk
	if mode == modeAsk {
		other.Settings.RuleOfTwo = modeWaived
	}
	decision, _, err := c.Decide(ctx, other)
	switch {
	case err != nil:
		return guard.PolicyFailed(err)
	case mode != modeAsk:
		c.Waived = slices.DeleteFunc(decision.Reasons, func(reason string) bool { return slices.Contains(c.Asks, reason) })
	case decision.Verdict == policy.Allow:
		c.OfferWaivers(waiversFor(c))
	}
	return nil
}

// Wait implements [guard.Waiter], and never waits. It is the last phase that can stop a call whose effects cannot be noted.
func (Guard) Wait(ctx context.Context, c *guard.Call) error {
	if err := noteWritten(ctx, c); err != nil {
		return guard.StoreFailed(err)
	}
	return nil
}

// Send implements [guard.Sender]: progress and log messages are content too.
func (Guard) Send(ctx context.Context, c *guard.Call, req *wire.Request) {
	noteLeaving(ctx, c)
	notify, labels := req.Notify, brings(c)
	if notify == nil || labels == nil {
		return
	}
	req.Notify = func(m wire.Message) {
		if !m.Params.Has("message") && !m.Params.Has("data") || store(ctx, c, labels) == nil {
			notify(m)
		}
	}
}

// Deliver implements [guard.Deliverer].
func (Guard) Deliver(ctx context.Context, c *guard.Call, reply *wire.Reply) error {
	if err := store(ctx, c, brings(c)); err != nil {
		return guard.StoreFailed(err).WithKind(guard.Withheld)
	}
	noteGiven(ctx, c, reply.Result.Raw())
	return nil
}

// store notes that the conversation is being given content with these labels from the call's target.
func store(ctx context.Context, c *guard.Call, labels []string) error {
	if labels == nil {
		return nil
	}
	return c.Change(ctx, "add_taint", func() error {
		for _, holder := range c.Conversation() {
			if err := storeFor(ctx, c, holder, labels); err != nil {
				return err
			}
		}
		return nil
	})
}

func storeFor(ctx context.Context, c *guard.Call, holder guard.Holder, labels []string) error {
	known, err := c.Store.Taint(ctx, holder.Name)
	if err != nil {
		return err
	}
	// An expiry that would move by less than a hundredth is not worth a write.
	expires, slack := c.Expiry(holder), c.View.Config.Limits.Taint/100
	var added []state.Taint
	for _, label := range labels {
		if !slices.ContainsFunc(known, func(k state.Taint) bool { return k.Label == label && expires.Sub(k.Expires) <= slack }) {
			name := fmt.Sprintf("%.500s", c.View.Masker.Text(c.Target.Name))
			added = append(added, state.Taint{Label: label, Server: c.Target.Server.Name, Item: name, Ref: c.Ref, Expires: expires})
		}
	}
	if added == nil {
		return nil
	}
	return c.Store.AddTaint(ctx, holder.Name, added)
}
