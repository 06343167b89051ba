// Package policy judges calls with Rego: Mantlet's built-in rules, the user's
// own and those of each bundle, evaluated in process by OPA.
//
// A Rego rule that cannot match is silent, which would let calls through. So
// [Compile] refuses policies with rules that can never take effect, and any
// error during evaluation is returned rather than read as "no objection".
package policy

import (
	"context"
	"fmt"
)

// A Verdict is what should happen to a call.
type Verdict string

// The verdicts. Deny beats Ask beats Allow.
const (
	Allow Verdict = "allow"
	Ask   Verdict = "ask"
	Deny  Verdict = "deny"
)

// A Decision is a verdict with the reasons for it, sorted and without repeats.
type Decision struct {
	Verdict Verdict
	Reasons []string
	// Objections are in the order of Reasons. A reason that was given more than
	// once, as by two rules or for two entries of the input, has an objection for each.
	Objections []Objection
}

// An Engine is a compiled policy. It is immutable and safe for concurrent use.
type Engine struct {
	programs []*program
	uses     Uses
}

// Uses says what a policy needs, so that a caller can leave out work that would change no answer.
type Uses struct {
	// List and Result say that mantlet.list and mantlet.result have a rule.
	List, Result bool
	// Taint says that a rule of the user's can read [Input.Taint]. The built-in
	// rules read it only for a call with the label "egress".
	Taint bool
	// Observed says that a decision can depend on [Input.Observed].
	Observed bool
}

// Uses returns what e's rules need.
func (e *Engine) Uses() Uses { return e.uses }

// Decide judges a call by mantlet.call and the built-in rules. It stops when
// ctx ends. With an error the verdict is Deny.
//
// It goes by the facts that in holds, and finds none in its Args: with no SQL facts, DROP TABLE is
// allowed. To guard a server, use package proxy, which gathers them.
func (e *Engine) Decide(ctx context.Context, in *Input) (Decision, error) {
	d, _, err := e.decide(ctx, in, false)
	return d, err
}

// DecideExcusing is [Engine.Decide] with the user's own deny rules set aside:
// their reasons come back as excused. The built-in rules, the bundles and every ask still count.
func (e *Engine) DecideExcusing(ctx context.Context, in *Input) (d Decision, excused []string, err error) {
	return e.decide(ctx, in, true)
}

func (e *Engine) decide(ctx context.Context, in *Input, excusing bool) (_ Decision, excused []string, _ error) {
	switch in.Settings.Standing {
	case "allow", "ask", "deny", "unlisted":
	default:
		return Decision{Verdict: Deny}, nil, fmt.Errorf("unknown standing %q", in.Settings.Standing)
	}
	var deny, ask []Objection
	for _, p := range e.programs {
		found, err := p.evaluate(ctx, &p.call, in)
		if err != nil {
			return Decision{Verdict: Deny}, nil, err
		}
		deny, ask = append(deny, found.deny...), append(ask, found.ask...)
	}
	if excusing {
		deny, excused = excuse(deny)
	}
	switch {
	case len(deny) > 0:
		return newDecision(Deny, deny), excused, nil
	case len(ask) > 0:
		return newDecision(Ask, ask), excused, nil
	}
	return Decision{Verdict: Allow}, excused, nil
}

// excuse takes out the objections of the user's own rules, and returns their reasons apart.
func excuse(objections []Objection) (kept []Objection, excused []string) {
	var local []Objection
	for _, o := range objections {
		if o.Rule == "" && o.Bundle == "" {
			local = append(local, o)
		} else {
			kept = append(kept, o)
		}
	}
	return kept, reasonsOf(local)
}

// Hide returns the reasons that mantlet.list gives for hiding an item, if any.
// It stops when ctx ends.
func (e *Engine) Hide(ctx context.Context, in *Input) ([]string, error) {
	d, _, err := e.DecideListing(ctx, in, false)
	return d.Reasons, err
}

// DecideListing is [Engine.Hide] as a decision, whose verdict is Deny for an item that is hidden. With
// excusing, the user's own hide rules are set aside and their reasons come back as excused. The bundles still count.
func (e *Engine) DecideListing(ctx context.Context, in *Input, excusing bool) (d Decision, excused []string, err error) {
	if !e.uses.List {
		return Decision{Verdict: Allow}, nil, nil
	}
	var hide []Objection
	for _, p := range e.programs {
		found, err := p.evaluate(ctx, &p.list, in)
		if err != nil {
			return Decision{Verdict: Deny}, nil, err
		}
		hide = append(hide, found.hide...)
	}
	if excusing {
		hide, excused = excuse(hide)
	}
	if len(hide) > 0 {
		return newDecision(Deny, hide), excused, nil
	}
	return Decision{Verdict: Allow}, excused, nil
}
