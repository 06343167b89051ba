package guard

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/config/snapshot"
	"github.com/mantlet-mcp/mantlet/internal/wire"
	"github.com/mantlet-mcp/mantlet/policy"
)

// What decided a call, as the audit log names it. Each guard has rules of its own besides.
const (
	RuleConfig      = "config"
	RuleHidden      = "hidden"
	RuleArguments   = "arguments"
	RulePolicy      = "policy"
	RuleApproval    = "approval"
	RuleOfTwo       = "rule_of_two"
	RuleAuth        = "auth"
	RuleBroken      = "broken"
	RuleUnavailable = "unavailable"
	RuleMalformed   = "malformed"
	RuleAudit       = "audit"
	RuleState       = "state"
	RuleInternal    = "internal"
)

// A RefusalKind is how a refusal reads to the client.
type RefusalKind int

// The kinds.
const (
	Denied   RefusalKind = iota
	Asking               // only a person's approval is lacking
	Withheld             // the call ran, and its result is kept back
	Absent               // just as if the item did not exist
	Failed               // nothing was decided against it: it could not be done
	Mismatch             // its HTTP headers say something else than its body
)

// A Refusal is why a client does not get what it asked for. Its rule, reasons and remedy go to the audit log.
type Refusal struct {
	Kind    RefusalKind
	Rule    string
	Reasons []string
	// Remedy is what the model is told to do about it, in one sentence with no full stop. It may be empty if ForUser is not.
	Remedy string
	// ForUser has further sentences, on what a person can change. The model is told only where to find them.
	ForUser []string
	// Objections are Rego's, if that denied the call.
	Objections []policy.Objection
	// DefinedAt has the file and line of each Rego rule behind it. It is for people, and is not sent to the client.
	DefinedAt []string
	// Managed says that it is the managed file's, which no setting of the user's lifts.
	Managed bool
	// Form, if set, is the reply that asks for a person's approval.
	Form *wire.Reply
	// Cause is set if the call could not be judged or made.
	Cause error
}

func (r *Refusal) Error() string { return strings.Join(r.Reasons, "; ") }

// Verdict is ask or deny.
func (r *Refusal) Verdict() policy.Verdict {
	if r.Kind == Asking {
		return policy.Ask
	}
	return policy.Deny
}

// RuleAbout returns the built-in rule by which Rego has refused one entry of a list in its input, such as "paths", or "".
func (r *Refusal) RuleAbout(field string, index int) string {
	for _, o := range r.Objections {
		if o.Field == field && o.Index == index {
			return o.Rule
		}
	}
	return ""
}

// Blame makes r the refusal of one built-in rule, in the place of any that was blamed before. Either remedy may be empty.
func (r *Refusal) Blame(rule, remedy, forUser string) {
	r.Rule, r.Remedy, r.ForUser = rule, remedy, nil
	if forUser != "" {
		r.TellUser(forUser)
	}
}

// TellUser adds a sentence to r.ForUser.
func (r *Refusal) TellUser(sentence string) { r.ForUser = append(r.ForUser, sentence) }

// WithUserRemedy calls TellUser, and returns r.
func (r *Refusal) WithUserRemedy(sentence string) *Refusal {
	r.TellUser(sentence)
	return r
}

// FullRemedy is the remedy as a person reads it, in the audit log and in `mantlet explain`.
func (r *Refusal) FullRemedy() string {
	return strings.TrimPrefix(strings.Join(append([]string{r.Remedy}, r.ForUser...), ". "), ". ")
}

// ManagedRemedy is that of a refusal which is Managed.
const ManagedRemedy = "The rule is in Mantlet's managed file, so the user would have to ask their administrator"

// WithKind sets r's kind, and returns r.
func (r *Refusal) WithKind(kind RefusalKind) *Refusal {
	r.Kind = kind
	return r
}

// Deny refuses a call that has not been sent.
func Deny(rule, reason, remedy string) *Refusal {
	return &Refusal{Rule: rule, Reasons: []string{reason}, Remedy: remedy}
}

// Withhold refuses the result of a call that has run.
func Withhold(rule, reason, remedy string) *Refusal {
	return Deny(rule, reason, remedy).WithKind(Withheld)
}

// NotFound answers as for an item that does not exist. Only the audit log has the reasons.
func NotFound(rule string, reasons ...string) *Refusal {
	return &Refusal{Kind: Absent, Rule: rule, Reasons: reasons}
}

// Unavailable is for a call that could not be judged or made.
func Unavailable(err error) *Refusal {
	return &Refusal{Kind: Failed, Rule: RuleUnavailable, Reasons: []string{err.Error()}, Cause: err}
}

// BadArguments is for arguments that the model can correct.
func BadArguments(err error) *Refusal {
	return Deny(RuleArguments, err.Error(), "Correct the arguments and call again")
}

// NeedsApproval is for a call that policy asks about, where nobody can be asked.
func NeedsApproval(reasons []string) *Refusal {
	r := &Refusal{Kind: Asking, Rule: RuleApproval, Reasons: reasons, Remedy: "It needs a person's approval, and nobody can be asked here"}
	return r.WithUserRemedy("The user can make the call themselves, or set `approval: {via: auto}` in Mantlet's config")
}

// PolicyFailed is for an error or a time-out in Rego.
func PolicyFailed(err error) *Refusal {
	return Deny(RulePolicy, "its policy failed: "+FirstLine(err), "The user can repeat this with `mantlet explain` and fix the rule")
}

// Unrecorded is for a call that the audit log could not take.
func Unrecorded(err error) *Refusal {
	remedy := "The user can free space in Mantlet's state folder, or fix its permissions"
	if _, hint, ok := strings.Cut(err.Error(), "\nhint: "); ok {
		remedy = "For the user: " + hint
	}
	return Deny(RuleAudit, "the audit log cannot be written: "+strings.TrimPrefix(FirstLine(err), "cannot write the audit log: "), remedy)
}

// StoreFailed is for an error of the state store, whose hint becomes the remedy.
func StoreFailed(err error) *Refusal {
	reason, hint, ok := strings.Cut(err.Error(), "\nhint: ")
	if !ok {
		hint = "run `mantlet doctor`"
	}
	return Deny(RuleState, reason, "For the user: "+hint)
}

func deniedByPolicy(d policy.Decision) *Refusal {
	remedy := "If it should be allowed, the user can change Mantlet's policy"
	if slices.ContainsFunc(d.Objections, func(o policy.Objection) bool { return o.Bundle != "" }) {
		remedy = "If it should be allowed, the user can ask whoever publishes the policy bundle"
	}
	managed := slices.ContainsFunc(d.Objections, func(o policy.Objection) bool { return strings.HasPrefix(o.Bundle, snapshot.ManagedPrefix) })
	return &Refusal{Rule: RulePolicy, Reasons: d.Reasons, Objections: d.Objections, Remedy: remedy, Managed: managed}
}

// brokenFile keeps to the first line, which has the file and the line number: the rest may quote the file.
func brokenFile(err error) *Refusal {
	return Deny(RuleBroken, "its config or policy is broken: "+FirstLine(err), "The user can run `mantlet check` and fix the file")
}

// failedInside is the refusal after a panic, which may have come before the pass had its view.
func (c *Call) failedInside(kind RefusalKind, err error) *Refusal {
	if c.View == nil {
		c.View = c.Current()
	}
	return Deny(RuleInternal, err.Error(), "The user can report this to Mantlet's makers").WithKind(kind)
}

// asRefusal closes on every error that is not a refusal already.
func asRefusal(err error) *Refusal {
	if err == nil {
		return nil
	}
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal
	}
	return Unavailable(err)
}

// FirstLine leaves out an error's hint, and whatever it quotes.
func FirstLine(err error) string {
	first, _, _ := strings.Cut(err.Error(), "\n")
	return first
}

// Refuse records and answers a call that is not sent.
func (c *Call) Refuse(ctx context.Context, r *Refusal) wire.Reply {
	if err := c.RecordDecision(ctx, r); err != nil {
		c.Log.Error().Str("ref", c.Ref).Str("reason", err.Error()).Msg("a refusal is missing from the audit log")
	}
	if r.Form != nil {
		return *r.Form
	}
	// If this is a later round of a parked call, its server is still waiting for it.
	if state := c.Request.Params.Text("requestState"); state != "" {
		for _, s := range c.View.ServersOf(c.Request.Caller) {
			s.Connection(c.Request.Caller.Principal).Abandon(state)
		}
	}
	return c.Answer(r)
}
