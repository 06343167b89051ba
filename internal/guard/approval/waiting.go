package approval

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/mantlet-mcp/mantlet/internal/state"
)

// A Call is one that a person is being asked about.
type Call struct {
	Prompt
	Expires time.Time `json:"expires"`
	Rewrite *Rewrite  `json:"-"`

	stored state.Approval
}

// Why a call cannot be given an answer.
var (
	ErrInForm      = errors.New("the client is showing a form for this call\nhint: answer it there, or cancel the form and try again")
	errNotWaivable = errors.New("this call is not asked about for the Rule of Two alone\nhint: approve it once")
	ErrNotWaiting  = errors.New("the call no longer waits as it was shown\nhint: it was answered, cancelled or timed out, or is now asked about for another reason")
)

// Pending returns the calls that a person can still answer, the first to expire first.
func Pending(ctx context.Context, store state.Approvals) ([]Call, error) {
	open, err := store.Unanswered(ctx)
	if err != nil {
		return nil, err
	}
	calls := make([]Call, len(open))
	for i, a := range open {
		calls[i] = Call{Expires: a.Expires, stored: a}
		q := question{Prompt: &calls[i].Prompt}
		if err := json.Unmarshal([]byte(a.Prompt), &q); err != nil {
			return nil, fmt.Errorf("reading the waiting call %s: %w", a.ID, err)
		}
		calls[i].Rewrite = q.Rewrite
	}
	return calls, nil
}

// InForm reports whether the client is asking, in which case nobody else can answer.
func (c *Call) InForm() bool { return c.stored.Stage == state.InForm }

// Question differs between any two questions. An ID does not: one call can be asked about twice.
func (c *Call) Question() []string { return []string{c.stored.Ticket, c.stored.Prompt, c.stored.Facts} }

// Takes says why decision, which is one of this package's, is no answer to c.
func (c *Call) Takes(decision string) error {
	switch {
	case c.InForm():
		return ErrInForm
	case decision == AllowForConversation && !c.Waivable:
		return errNotWaivable
	}
	return nil
}

// Answer answers the very question that c is, and no later one about the same call.
func (c *Call) Answer(ctx context.Context, store state.Approvals, answer state.Answer) error {
	if err := c.Takes(answer.Decision); err != nil {
		return err
	}
	ok, err := store.AnswerApproval(ctx, c.stored, answer)
	if err == nil && !ok {
		return ErrNotWaiting
	}
	return err
}
