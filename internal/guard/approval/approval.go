// Package approval asks a person about a call, in the client's form, a terminal or the
// console, and lets the answer count once, and only for the facts that the person was shown.
package approval

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/state"
	"github.com/mantlet-mcp/mantlet/internal/wire"
	"github.com/mantlet-mcp/mantlet/internal/world"
)

// Guard waits for a person when Rego says ask.
type Guard struct {
	waiting waitingRoom
	webhook webhookSender
}

// New returns a Guard that logs to log.
func New(log zerolog.Logger) *Guard { return &Guard{webhook: webhookSender{log: log}} }

// Name implements [guard.Guard].
func (*Guard) Name() string { return "approval" }

// A request is what one call keeps, from pass to pass, of asking a person.
type request struct {
	*guard.Call
	// answer is the person's, or the want of one. It is nil until somebody has been asked.
	answer *answer
	// These are known only outside a replay, and so are for use inside a question to the World.
	asked    fingerprint
	deadline time.Time
	rewrite  *Rewrite // nil for a form, which shows no diff
}

func requestOf(c *guard.Call) *request {
	r := guard.State[request](c)
	r.Call = c
	return r
}

// An answer is how asking ended.
type answer struct {
	state.Answer
	// Lapse is set when there is no decision.
	Lapse lapse `json:"lapse,omitempty"`
}

type lapse string

const (
	lapseTimeout   lapse = "timeout"
	lapseUnknown   lapse = "unknown"   // the request refers to no approval that is open
	lapseDismissed lapse = "dismissed" // the client closed the form, or could not show it
)

func (a *answer) allows() bool {
	return a != nil && (a.Decision == Allow || a.Decision == AllowForConversation)
}

// Wait implements [guard.Waiter]. It asks a person if this pass wants
// that, and holds an answer from before to the facts that it was given for.
func (g *Guard) Wait(ctx context.Context, c *guard.Call) error {
	if c.Asks == nil && guard.FindState[request](c) == nil {
		return nil
	}
	r := requestOf(c)
	a := r.answer
	switch {
	case a == nil:
		return g.ask(ctx, r)
	case !a.allows() && a.Lapse != lapseDismissed:
		return r.notApproved()
	case c.Postponed:
		return nil
	}
	drift, err := world.Ask(ctx, c.World, world.Question{Kind: "approval_drift"}, func() (drift, error) {
		if barred := r.approverBarred(ctx); barred != nil {
			return drift{Changed: barred.Error()}, nil //nolint:nilerr // It is the answer, and no failure.
		}
		d := r.asked.drift(fingerprintOf(c))
		if d.Changed == "" && !r.rewrite.holds(ctx, c) {
			d.Changed = "the file has changed, so that the call would change other lines of it"
		}
		return d, nil
	})
	switch {
	case err != nil:
		return err
	case drift.Changed != "":
		return guard.Deny(guard.RuleApproval, "a person was asked about it, but since then "+drift.Changed,
			"If the call is still wanted, make it again and the user will be asked anew")
	case a.Lapse == lapseDismissed || drift.NewReason:
		return g.ask(ctx, r)
	case a.Decision == AllowForConversation:
		a.Decision = Allow
		return r.waive(ctx)
	}
	return nil
}

// ask returns a form for the client, or waits for the terminal or the console.
func (g *Guard) ask(ctx context.Context, r *request) error {
	if r.Asks == nil {
		return nil
	}
	settings := r.View.Config.Approval
	if settings.Via == "none" {
		return guard.NeedsApproval(r.Asks)
	}
	prompt := promptFor(r.Call)
	r.Pause()
	dismissed := r.answer != nil && r.answer.Lapse == lapseDismissed
	r.answer, r.asked, r.Approver = nil, fingerprintOf(r.Call), ""
	if dismissed {
		return g.askTerminal(ctx, r, prompt)
	}
	r.deadline = time.Now().Add(settings.Timeout)
	if settings.Via == "auto" && showsForms(r.Request.Caller) && r.mayAnswerItself() {
		return r.askForm(ctx, prompt)
	}
	if err := r.RecordDecision(ctx, guard.NeedsApproval(r.Asks)); err != nil {
		return guard.Unrecorded(err)
	}
	return g.askTerminal(ctx, r, prompt)
}

func promptFor(c *guard.Call) *Prompt {
	mask := c.View.Masker.ForApproval()
	p := &Prompt{
		ID: c.Ref, Principal: c.Request.Caller.Principal, Server: c.Target.Server.Name, Kind: c.Target.Kind.Noun, Name: mask.Text(c.Target.Name),
		Paths: shownPaths(c), Waivable: c.Waive != nil, HasSQL: len(c.Input.SQL) > 0, Languages: languagesOf(c),
	}
	if args := c.Request.Params.Get("arguments"); args != nil {
		p.Arguments = mask.JSON(args)
	}
	for _, reason := range c.Asks {
		p.Reasons = append(p.Reasons, mask.Text(reason))
	}
	for i, path := range p.Paths {
		p.Paths[i].Apparent, p.Paths[i].Real = mask.Text(path.Apparent), mask.Text(path.Real)
	}
	for _, t := range c.Taint {
		p.Taint = append(p.Taint, Source{Label: t.Label, Server: t.Server, Name: t.Item, Ref: t.Ref})
	}
	return p
}

func languagesOf(c *guard.Call) map[string]string {
	languages := map[string]string{}
	note := func(place, language string) {
		if name, _, _ := strings.Cut(place, "["); !strings.Contains(place, ".") {
			languages[c.View.Masker.Text(name)] = language
		}
	}
	for _, s := range c.Input.SQL {
		note(s.Arg, "sql")
	}
	for _, command := range c.Input.Commands {
		note(command.Arg, "command")
	}
	return languages
}

func shownPaths(c *guard.Call) (paths []Path) {
	for _, path := range c.Input.Paths {
		shown := Path{Access: path.Access, Apparent: path.Apparent, Real: path.Canonical, Remote: !path.Verified}
		// Two arguments, or two readings of one, can come to the same.
		if !slices.Contains(paths, shown) {
			paths = append(paths, shown)
		}
	}
	return paths
}

func (r *request) waive(ctx context.Context) error {
	if r.Waive == nil {
		return nil
	}
	if err := r.Waive(ctx, r.answer.Approver); err != nil {
		return guard.StoreFailed(err)
	}
	return nil
}

// open stores the approval. It is for use inside a question to the World.
func (r *request) open(ctx context.Context, a state.Approval) error {
	a.ID, a.Principal, a.Facts = r.Ref, r.Request.Caller.Principal, string(wire.Marshal(r.asked))
	most := r.View.Config.Limits.Calls
	err := r.Store.OpenApproval(ctx, a, most)
	if errors.Is(err, state.ErrTooManyApprovals) {
		return fmt.Errorf("%w: %d (limits.calls)\nhint: answer those that `mantlet pending` lists, or let them expire", err, most)
	}
	return err
}

func (r *request) notApproved() *guard.Refusal {
	reason, remedy := "the user did not approve it", "Do not try it another way: ask the user what they want instead"
	var forUser []string
	switch r.answer.Lapse {
	case "":
		// Some clients answer a form without showing it.
		if r.answer.Decision == "" {
			forUser = []string{"If the user was shown no form, they can set `approval: {via: terminal}` in Mantlet's config"}
		}
	case lapseTimeout:
		reason = fmt.Sprintf("it needs a person's approval, and none came within %v", r.View.Config.Approval.Timeout)
		remedy = "While the call waits, the user can answer it with `mantlet pending` and `mantlet approve ID` in another terminal"
		if r.approvers() != nil {
			remedy = "While the call waits, an approver can answer it " + r.whereToAnswer()
		}
	case lapseUnknown:
		reason = "the approval that it refers to was never asked for, is used up, or has lapsed"
		remedy = "Make the call again with no requestState, and the user will be asked"
	}
	return &guard.Refusal{Rule: guard.RuleApproval, Reasons: append([]string{reason}, r.Asks...), Remedy: remedy, ForUser: forUser}
}
