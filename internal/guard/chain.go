package guard

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mantlet-mcp/mantlet/internal/contain"
	"github.com/mantlet-mcp/mantlet/internal/upstream"
	"github.com/mantlet-mcp/mantlet/internal/wire"
)

// maxPasses bounds how often one call is judged. Only a server that keeps restarting comes near it.
const maxPasses = 32

// A Chain is the ordered list of guards, sorted by phase.
type Chain struct {
	env *Env

	resumers   []Resumer
	gatherers  []Gatherer
	advisers   []Adviser
	reviewers  []Reviewer
	waiters    []Waiter
	pausers    []Pauser
	senders    []Sender
	confirmers []Confirmer
	inspectors []Inspector
	deliverers []Deliverer
	finishers  []Finisher
	closers    []Closer
}

// NewChain returns a chain that runs each phase of guards in the order given.
func NewChain(env *Env, guards ...Guard) *Chain {
	return &Chain{
		env:      env,
		resumers: having[Resumer](guards), gatherers: having[Gatherer](guards), advisers: having[Adviser](guards),
		reviewers: having[Reviewer](guards), waiters: having[Waiter](guards), pausers: having[Pauser](guards),
		senders: having[Sender](guards), confirmers: having[Confirmer](guards), inspectors: having[Inspector](guards),
		deliverers: having[Deliverer](guards), finishers: having[Finisher](guards), closers: having[Closer](guards),
	}
}

// Close ends what the guards keep between calls.
func (ch *Chain) Close() {
	for _, g := range ch.closers {
		g.Close()
	}
}

func having[Phase any](guards []Guard) (phases []Phase) {
	for _, g := range guards {
		if phase, ok := g.(Phase); ok {
			phases = append(phases, phase)
		}
	}
	return phases
}

// each runs one phase of every guard, up to the first error.
func each[Phase any](guards []Phase, run func(Phase) error) error {
	for _, g := range guards {
		if err := run(g); err != nil {
			return err
		}
	}
	return nil
}

// Run is the life of a call. It returns what the client is to get, and why if that is not the server's reply.
func (ch *Chain) Run(ctx context.Context, c *Call) (wire.Reply, *Refusal) {
	var delivered *wire.Reply
	defer func() {
		for _, g := range ch.finishers {
			g.Finish(ctx, c, delivered)
		}
	}()
	for sends := 1; ; sends++ {
		if refusal := ch.Judge(ctx, c); refusal != nil {
			return c.Refuse(ctx, refusal), refusal
		}
		// The audit line is written before the call leaves.
		if err := c.RecordDecision(ctx, nil); err != nil {
			refusal := Unrecorded(err)
			return c.Refuse(ctx, refusal), refusal
		}
		reply, failure := ch.send(ctx, c)
		reply.Answered = reply.Answered && sends < upstream.MaxSends
		refusal := ch.receive(ctx, c, &reply, failure)
		// And so is the outcome, before the client has it.
		if err := c.recordOutcome(ctx, reply, refusal); err != nil {
			refusal = Unrecorded(err).WithKind(Withheld)
		}
		switch {
		case upstream.MayResend(failure, sends):
		case refusal != nil:
			if reply.Parked != nil {
				reply.Parked.Abandon()
			}
			return c.Answer(refusal), refusal
		case reply.Answered:
			// Mantlet itself has the input that the server wants.
			c.Request = wire.NextRound(*c.Request, reply, wire.Object{})
		default:
			if ctx.Err() == nil {
				delivered = &reply
			}
			return reply, nil
		}
	}
}

// Judge makes passes over a call, each under a new snapshot, until one has
// allowed or refused it with no wait between its first step and its last.
func (ch *Chain) Judge(ctx context.Context, c *Call) (refusal *Refusal) {
	defer contain.Panic(&c.Log, func(err error) { refusal = c.failedInside(Denied, err) })
	for c.Passes < maxPasses {
		c.Passes++
		if err := ch.pass(ctx, c); !errors.Is(err, ErrWaited) {
			return asRefusal(err)
		}
	}
	return Unavailable(errors.New("its server keeps restarting"))
}

func (ch *Chain) pass(ctx context.Context, c *Call) error {
	if err := c.beginPass(ctx); err != nil {
		return err
	}
	if err := each(ch.resumers, func(g Resumer) error { return g.Resume(ctx, c) }); err != nil {
		return err
	}
	if err := c.findTarget(ctx); err != nil {
		return err
	}
	if err := each(ch.gatherers, func(g Gatherer) error { return g.Gather(ctx, c) }); err != nil {
		return err
	}
	if refusal := c.decide(ctx); refusal != nil {
		if refusal.Objections != nil {
			for _, g := range ch.advisers {
				g.Advise(c, refusal)
			}
		}
		if refusal.Managed {
			refusal.Remedy, refusal.ForUser = ManagedRemedy, nil
		}
		return refusal
	}
	if err := each(ch.reviewers, func(g Reviewer) error { return g.Review(ctx, c) }); err != nil || c.Origin.DryRun() {
		return err
	}
	if err := c.awaitServer(ctx); err != nil {
		return err
	}
	return each(ch.waiters, func(g Waiter) error { return g.Wait(ctx, c) })
}

// send forwards the bytes that were judged.
func (ch *Chain) send(ctx context.Context, c *Call) (_ wire.Reply, failure error) {
	defer contain.Panic(&c.Log, contain.As(&failure))
	req := c.outbound()
	for _, g := range slices.Backward(ch.senders) {
		g.Send(ctx, c, req)
	}
	if wire.StaysOpen(req.Method) {
		req.Notify = c.withoutForeignUpdates(ctx, req.Notify)
		return c.conn.Handle(ctx, req)
	}
	ctx, cancel := c.Timeout.Context(ctx, c.Target.Server)
	defer cancel()
	return c.conn.Handle(ctx, req)
}

// receive takes what send returned up to the point at which the client can be given it.
func (ch *Chain) receive(ctx context.Context, c *Call, reply *wire.Reply, failure error) (refusal *Refusal) {
	defer contain.Panic(&c.Log, func(err error) { refusal = c.failedInside(Withheld, err) })
	for _, g := range ch.confirmers {
		if objection := c.confirm(ctx, g, reply, failure); refusal == nil {
			refusal = objection
		}
	}
	switch server := c.Target.Server.Name; {
	case refusal != nil:
		return refusal
	case errors.Is(failure, upstream.ErrNotSent):
		return Unavailable(fmt.Errorf("server %q is not available: %w", server, failure))
	case failure != nil:
		return Unavailable(fmt.Errorf("server %q gave no answer, and may or may not have acted on the call: %w", server, failure))
	}
	if err := each(ch.inspectors, func(g Inspector) error { return g.Inspect(ctx, c, reply) }); err != nil || c.Origin != FromAgent {
		return asRefusal(err)
	}
	return asRefusal(each(ch.deliverers, func(g Deliverer) error { return g.Deliver(ctx, c, reply) }))
}

// confirm keeps one guard's panic from the next, which may have a lock to release.
func (c *Call) confirm(ctx context.Context, g Confirmer, reply *wire.Reply, failure error) (refusal *Refusal) {
	defer contain.Panic(&c.Log, func(err error) { refusal = c.failedInside(Withheld, err) })
	return asRefusal(g.Confirm(ctx, c, reply, failure))
}
