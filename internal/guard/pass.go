package guard

import (
	"context"
	"errors"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mantlet-mcp/mantlet/internal/audit"
	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/wire"
	"github.com/mantlet-mcp/mantlet/internal/world"
	"github.com/mantlet-mcp/mantlet/policy"
)

// The steps of a pass that belong to no guard.

func (c *Call) beginPass(ctx context.Context) error {
	view, broken := c.TakeFor(ctx, c.Request.Caller.Principal)
	judge, err := NewJudge(ctx, c.World, view, c.Request.Caller)
	c.Pass = Pass{Judge: judge}
	if broken != nil && ctx.Err() == nil {
		return brokenFile(broken)
	}
	return errors.Join(broken, err)
}

// findTarget refuses what the caller cannot see before any guard runs, since a guard's refusal would show that it exists.
func (c *Call) findTarget(ctx context.Context) error {
	if err := c.checkCredentials(ctx); err != nil {
		return err
	}
	listedAs, err := c.route(ctx)
	if err != nil {
		return err
	}
	c.Input, err = c.InputFor(ctx, c.Request.Method, c.Target)
	if err != nil {
		return err
	}
	// No list has a client's built-in tools.
	if c.Origin == FromHook {
		return nil
	}
	if c.OwnLook {
		// The tool's labels are for what an agent could do with it. This call sends nothing.
		c.Input.Settings.Standing = string(config.Allowed)
		c.Input.Labels = slices.DeleteFunc(slices.Clone(c.Input.Labels), func(label string) bool { return label == Egress })
	} else if access := c.Target.Server.WrittenAccess(c.Target.Kind, c.Target.Name); access == config.Denied || access == config.Unlisted {
		c.noteWouldDeny("", catalog.Unlisted(access).Reason)
	}
	for _, e := range append(listedAs, c.Target) {
		hidden, wouldHide, err := c.Hide(ctx, e)
		if err != nil {
			return PolicyFailed(err)
		}
		if hidden.Reasons != nil {
			return NotFound(RuleHidden, hidden.Reasons...).By(hidden.Objections)
		}
		c.noteWouldDeny(audit.ExcusedByPolicy+"hides it: ", wouldHide...)
	}
	return nil
}

// noteWouldDeny keeps, for the logs, why the call would have been refused under `mode: enforce`. No guard knows of the mode.
func (c *Call) noteWouldDeny(prefix string, reasons ...string) {
	for _, reason := range reasons {
		if c.View.Config.Observe && !slices.Contains(c.WouldDeny, prefix+reason) {
			c.WouldDeny = append(c.WouldDeny, prefix+reason)
		}
	}
}

// checkCredentials refuses a call whose token no longer holds, as after a wait.
func (c *Call) checkCredentials(ctx context.Context) error {
	if c.Request.Caller.Principal == catalog.Local {
		return nil
	}
	reason, err := world.Ask(ctx, c.World, world.Question{Kind: "credentials_lapsed", Rare: true}, func() (string, error) {
		if err := c.Request.Caller.Lapsed(ctx); err != nil {
			return err.Error(), nil
		}
		return "", nil
	})
	if err != nil || reason == "" {
		return err
	}
	return Deny(RuleAuth, reason, "Nothing was done, so make the call again; if that fails, the user needs a new token")
}

// route sets c.Target, also for some refusals. It returns the other entries that stand for it, and hide it if they are hidden.
func (c *Call) route(ctx context.Context) (listedAs []catalog.Entry, err error) {
	if c.Assume != nil {
		c.Target = c.Assume(c.View)
		return nil, nil
	}
	var route catalog.Route
	if c.OwnLook && c.Request.Params.Text("name") != c.Parent.Target.Exposed() {
		route, err = c.View.RouteOwnScript(ctx, c.Parent.Target.Server.Name, c.Request, &c.Timeout)
	} else {
		route, err = c.View.Route(ctx, c.Request, &c.Timeout)
	}
	c.Target = route.Target
	if missing, ok := errors.AsType[*catalog.NotFound](err); ok {
		return nil, NotFound(missing.Rule, missing.Reason)
	}
	if err == nil && c.Parent != nil && c.Target.Server.Name != c.Parent.Target.Server.Name {
		return nil, NotFound(catalog.RuleUnlisted, "the name is another server's")
	}
	return route.ListedAs, err
}

// decide asks Rego.
func (c *Call) decide(ctx context.Context) *Refusal {
	if c.Postponed || !c.Acts() {
		return nil
	}
	decision, wouldDeny, err := c.Decide(ctx, c.Input)
	c.noteWouldDeny(audit.ExcusedByPolicy+"denies it: ", wouldDeny...)
	switch {
	case err != nil:
		return PolicyFailed(err)
	case decision.Verdict == policy.Allow:
		return nil
	case decision.Verdict == policy.Ask && c.Origin == FromAgent:
		c.Asks = decision.Reasons
		return nil
	case decision.Verdict == policy.Ask:
		return NeedsApproval(decision.Reasons).By(decision.Objections)
	default:
		return deniedByPolicy(decision).By(decision.Objections)
	}
}

// awaitServer waits for a server that is starting.
func (c *Call) awaitServer(ctx context.Context) (err error) {
	ctx, cancel := c.Timeout.Context(ctx, c.Target.Server)
	defer cancel()
	c.conn, err = c.Target.Server.Connection(c.Request.Caller.Principal).Await(ctx, c.Request.Caller)
	return err
}

// outbound returns the request under the server's own name for the item.
func (c *Call) outbound() *wire.Request {
	req := *c.Request
	// A task's result would be fetched later, past every guard. A receiver
	// that offers no tasks is to run the call as an ordinary one.
	req.Params = req.Params.Without("task")
	req.InputSchema = c.Target.Definition.Get("inputSchema")
	if c.Target.Exposed() == c.Target.Name {
		return &req
	}
	name := c.Target.Definition.Get("name")
	if req.Method == mcp.MethodCompletionComplete {
		req.Params = req.Params.WithObject("ref", req.Params.Object("ref").With("name", name))
	} else {
		req.Params = req.Params.With("name", name)
	}
	return &req
}

// withoutForeignUpdates returns notify less the updates of resources that the caller could not
// subscribe to now. An update may name another URI than the subscription did, and the lists may have changed since.
func (c *Call) withoutForeignUpdates(ctx context.Context, notify func(wire.Message)) func(wire.Message) {
	req, server := c.Request, c.Target.Server.Name
	return func(m wire.Message) {
		if m.Method == mcp.MethodNotificationResourceUpdated {
			update := c.chain.newCall(FromQuestion, &wire.Request{Message: wire.Message{Method: req.Method, Params: m.Params}, Caller: req.Caller})
			if m.Params.CheckCase("uri") != nil || c.chain.Judge(ctx, update) != nil || update.Target.Server.Name != server {
				return
			}
		}
		notify(m)
	}
}
