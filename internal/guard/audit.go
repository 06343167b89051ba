package guard

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mantlet-mcp/mantlet/internal/audit"
	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/pathguard"
	"github.com/mantlet-mcp/mantlet/internal/wire"
	"github.com/mantlet-mcp/mantlet/policy"
)

var listedReasons = []string{audit.ReasonListed}

// Allowance says by which rule, and why, a call that nothing has refused goes through.
func (c *Call) Allowance() (rule string, reasons []string) {
	switch {
	case c.approver() != "":
		rule, reasons = RuleApproval, slices.Concat(c.Asks, c.Waived)
	case c.Waived != nil:
		rule, reasons = RuleOfTwo, c.Waived
	case c.WouldDeny == nil:
		rule, reasons = RuleConfig, listedReasons
	}
	if c.WouldDeny != nil {
		return audit.RuleObserve, slices.Concat(c.WouldDeny, reasons)
	}
	return rule, reasons
}

// approver names whoever answered for this call, or waived its question before.
func (c *Call) approver() string {
	if c.Approver == "" && c.Waived != nil {
		return c.WaivedBy
	}
	return c.Approver
}

// RecordDecision writes to the audit log that the call is allowed or, if r is not nil, why not.
func (c *Call) RecordDecision(ctx context.Context, r *Refusal) error {
	e := c.auditEntry(audit.EventDecision)
	e.Client, e.Revision, e.Args = c.Request.Caller.Info.Text("name"), c.View.Revision, c.Request.Params.Get("arguments")
	e.Paths, e.Sandbox, e.Approver = c.auditPaths(r), c.sandboxScope(), c.approver()
	e.Program, e.Conversation = c.Input.Program.String(), c.conversationName()
	if r != nil {
		e.Verdict, e.Rule, e.Reasons = string(r.Verdict()), r.Rule, r.Reasons
		// While a person is being asked, nothing has been refused yet.
		if r.Kind != Asking || c.Origin != FromAgent || c.View.Config.Approval.Via == "none" {
			c.addRemedy(e, r)
		}
	} else {
		e.Verdict = string(policy.Allow)
		e.Rule, e.Reasons = c.Allowance()
		c.warnOfObserveMode()
	}
	if c.Parent != nil {
		e.Reasons = append([]string{"repeated by Mantlet to verify call " + c.Parent.Ref}, e.Reasons...)
	}
	return c.record(ctx, e)
}

// addRemedy adds what a person, or `mantlet fix`, needs to get out of r.
func (c *Call) addRemedy(e *audit.Entry, r *Refusal) {
	e.Remedy, e.Objections, e.Config, e.Dir = r.FullRemedy(), c.Objections(r), c.View.Config.Path, c.Project.Dir
	e.DefinedAt = r.DefinedAt
	if c.Builtin != nil {
		e.Cwd = c.Builtin.Dir
	}
}

func (c *Call) warnOfObserveMode() {
	if c.WouldDeny != nil {
		what := fmt.Sprintf("%s %.200q: %s", c.Target.Kind.Noun, c.Target.Name, strings.Join(c.WouldDeny, "; "))
		c.Log.Warn().Str("server", c.Target.Server.Name).Str("ref", c.Ref).Str("reason", c.View.Masker.Text(what)).Msg("OBSERVE MODE let through what would be refused")
	}
}

func (c *Call) recordOutcome(ctx context.Context, reply wire.Reply, r *Refusal) error {
	e := c.auditEntry(audit.EventOutcome)
	e.Duration = time.Since(c.Timeout.Start)
	e.Trace, e.Rule, e.Reasons = c.Edits.Trace, c.Edits.Rule, c.Edits.Reasons
	switch {
	case r != nil && ctx.Err() != nil:
		e.Outcome = "cancelled"
	case r != nil && r.Kind == Failed:
		e.Outcome, e.Reasons = "failed", r.Reasons
	case r != nil:
		e.Outcome, e.Rule, e.Reasons = "withheld", r.Rule, r.Reasons
		c.addRemedy(e, r)
	case reply.NeedsInput():
		e.Outcome = string(mcp.ResultTypeInputRequired)
	case !reply.Succeeded():
		e.Outcome = "error"
	default:
		e.Outcome = "ok"
	}
	return c.record(ctx, e)
}

// auditEntry names the item as its server does if it was found, and else as the client did.
func (c *Call) auditEntry(event string) *audit.Entry {
	e := &audit.Entry{Event: event, Ref: c.Ref, Principal: c.Request.Caller.Principal, Method: string(c.Request.Method)}
	kind, name := catalog.Subject(c.Request)
	if c.Target.Server != nil {
		e.Server, name = c.Target.Server.Name, c.Target.Name
	}
	switch kind {
	case catalog.Tools:
		e.Tool = name
	case catalog.Prompts:
		e.Prompt = name
	default:
		e.URI = name
	}
	return e
}

// auditPaths lists the refused paths first, since a record holds only so many.
func (c *Call) auditPaths(r *Refusal) []audit.Path {
	var refused, others []audit.Path
	for i, p := range c.Input.Paths {
		line := audit.Path{Arg: p.Arg, Operation: p.Access, Apparent: p.Apparent, Resolved: p.Canonical, Unverified: !p.Verified, Rule: p.CanonicalZone}
		switch zone := pathguard.Zone(p.CanonicalZone); {
		case r != nil && r.RuleAbout("paths", i) != "":
			line.Rule = r.RuleAbout("paths", i)
			refused = append(refused, line)
			continue
		case zone == pathguard.ZoneRead || zone == pathguard.ZoneWrite:
			line.Rule = "paths." + line.Rule
		}
		others = append(others, line)
	}
	return slices.Concat(refused, others)
}

// sandboxScope says how the called server is confined. There may be no target.
func (c *Call) sandboxScope() string {
	switch s := c.Target.Server; {
	case s == nil || s.Sandbox.Mode == "off" && len(c.Input.Paths) == 0:
		return ""
	case s.Sandbox.Mode == "off":
		return "off"
	default:
		return s.Connection(c.Request.Caller.Principal).SandboxScope()
	}
}
