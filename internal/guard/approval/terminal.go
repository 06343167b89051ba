package approval

import (
	"context"
	"strconv"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mantlet-mcp/mantlet/internal/contain"
	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/state"
	"github.com/mantlet-mcp/mantlet/internal/wire"
	"github.com/mantlet-mcp/mantlet/internal/world"
)

const (
	// remindEvery keeps a client whose time-out starts anew with each progress waiting.
	remindEvery = 15 * time.Second
	pollEvery   = 50 * time.Millisecond
)

// askTerminal waits for `mantlet approve`, `mantlet reject` or the console.
func (g *Guard) askTerminal(ctx context.Context, r *request, prompt *Prompt) error {
	err := r.Change(ctx, "approval_opened", func() error {
		r.rewrite = rewriteBy(ctx, r.Call, prompt)
		err := r.open(ctx, state.Approval{Ticket: r.Ref, Stage: state.Waiting, Prompt: string(wire.Marshal(question{prompt, r.rewrite})), Expires: r.deadline})
		if err == nil {
			g.announce(r, prompt)
		}
		return err
	})
	if err != nil {
		return guard.StoreFailed(err)
	}
	message := r.waitingMessage()
	r.Log.Warn().Str("server", prompt.Server).Str(prompt.Kind, prompt.Name).Msg(message)
	for n := 0; r.answer == nil; n++ {
		r.remind(n, message)
		got, err := world.Ask(ctx, r.World, world.Question{Kind: "approval_answer", Key: strconv.Itoa(n)}, func() (*answer, error) { return g.awaitAnswer(ctx, r) })
		switch {
		case ctx.Err() != nil:
			return withdrawn()
		case err != nil:
			return guard.StoreFailed(err)
		}
		r.answer = got
	}
	r.Approver = r.answer.Approver
	// The server's timeout is not the person's.
	r.Timeout.Restart()
	return guard.ErrWaited
}

// remind sends progress that stays far below 1, since the server's own must come after it and be greater.
func (r *request) remind(n int, message string) {
	if token := r.Request.Meta().Get("progressToken"); token != nil && r.Request.Notify != nil {
		r.Request.Notify(wire.Message{
			Method: mcp.MethodNotificationProgress,
			Params: wire.Empty.With("progressToken", token).With("progress", wire.Marshal(float64(n)/1e6)).With("message", wire.Quote(message)),
		})
	}
}

// awaitAnswer returns nil when it is time for a reminder. Otherwise the approval is no longer open.
func (g *Guard) awaitAnswer(ctx context.Context, r *request) (*answer, error) {
	answered, leave := g.waiting.enter(r.Env, r.Ref)
	defer leave()
	select {
	case <-time.After(remindEvery):
		return nil, nil
	case <-answered:
	case <-time.After(time.Until(r.deadline)):
	case <-ctx.Done():
	}
	a, err := r.Store.TakeApproval(context.WithoutCancel(ctx), r.Ref)
	if a == nil || a.Decision == "" {
		return &answer{Lapse: lapseTimeout}, err
	}
	return &answer{Answer: a.Answer}, nil
}

// A waitingRoom watches the store for all waiting calls at once. The zero value is empty.
type waitingRoom struct {
	mu      sync.Mutex
	calls   map[string]chan struct{} // by ticket; each holds one signal
	polling bool
}

func (w *waitingRoom) enter(env *guard.Env, ticket string) (answered <-chan struct{}, leave func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.polling {
		w.calls, w.polling = map[string]chan struct{}{}, true
		go w.poll(env)
	}
	w.calls[ticket] = make(chan struct{}, 1)
	return w.calls[ticket], func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.calls, ticket)
	}
}

func answeredTickets(env *guard.Env) []string {
	defer contain.Panic(&env.Log, nil)
	tickets, _ := env.Store.Answered(env.Context())
	return tickets
}

// poll runs until the room is empty. A store that fails is left for each call to report at its deadline.
func (w *waitingRoom) poll(env *guard.Env) {
	for polling := true; polling; {
		time.Sleep(pollEvery)
		tickets := answeredTickets(env)
		w.mu.Lock()
		for _, ticket := range tickets {
			select {
			case w.calls[ticket] <- struct{}{}:
			default:
			}
		}
		polling = len(w.calls) > 0
		w.polling = polling
		w.mu.Unlock()
	}
}
