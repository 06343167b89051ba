package approval

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/state"
	"github.com/mantlet-mcp/mantlet/internal/wire"
	"github.com/mantlet-mcp/mantlet/internal/world"
)

// An approval crosses from one round of a call to the next in a requestState:
// statePrefix, a random token, and a JSON object of what the server is to get in
// its place. The store knows it only by its digest, and gives it out once, so a
// state that is made up, altered or sent again finds nothing.
const (
	statePrefix = "mantlet-approval-1:"
	formKey     = "mantlet-approval"
	// relayPrefix goes before a server's state that would pass for one of these, as another Mantlet's does.
	relayPrefix = statePrefix + "relayed:"
)

func showsForms(caller wire.Caller) bool {
	_, ok := caller.Supports(mcp.MethodElicitationCreate, wire.Empty)
	return ok
}

// ticket is what the store knows a requestState by. Another principal who sends it finds nothing, and spends nothing.
func (r *request) ticket(sealed string) string {
	return wire.DigestOf(r.Request.Caller.Principal, sealed)
}

// seal stores a, with prompt if it asks something, and returns the requestState that will redeem it.
func (r *request) seal(ctx context.Context, a state.Approval, prompt *Prompt, forServer wire.Object) (string, error) {
	token, err := world.Ask(ctx, r.World, world.Question{Kind: "approval_token"}, func() (string, error) {
		token := rand.Text()
		a.Ticket = r.ticket(statePrefix + token + string(forServer.Raw()))
		if prompt != nil {
			a.Prompt = string(wire.Marshal(question{prompt, rewriteBy(ctx, r.Call, prompt)}))
		}
		return token, r.open(ctx, a)
	})
	return statePrefix + token + string(forServer.Raw()), err
}

// askForm ends this round with a form for the client to show.
func (r *request) askForm(ctx context.Context, prompt *Prompt) error {
	// This may be a later round, whose input the server has yet to get.
	forServer := r.Request.Params.Only("requestState", "inputResponses")
	if r.Request.InputErrors.Present() {
		forServer = forServer.WithObject("inputErrors", r.Request.InputErrors)
	}
	sealed, err := r.seal(ctx, state.Approval{Stage: state.InForm, Expires: r.deadline}, prompt, forServer)
	if err != nil {
		return guard.StoreFailed(err)
	}
	expired := make(chan struct{})
	time.AfterFunc(time.Until(r.deadline), func() { close(expired) })

	refusal := guard.NeedsApproval(r.Asks)
	refusal.Form = &wire.Reply{
		Message: wire.Message{Result: wire.Empty.With("resultType", wire.Quote(string(mcp.ResultTypeInputRequired))).
			WithObject("inputRequests", wire.Empty.WithObject(formKey, form(prompt))).With("requestState", wire.Quote(sealed))},
		Parked: &wire.Parked{Withdrawn: expired, Abandon: func() { r.withdrawForm(sealed) }},
	}
	return refusal
}

func form(prompt *Prompt) wire.Object {
	decision := wire.Empty.With("type", wire.Quote("string")).With("title", wire.Quote("Decision")).With("enum", wire.Marshal(prompt.Decisions()))
	schema := wire.Empty.With("type", wire.Quote("object")).WithObject("properties", wire.Empty.WithObject("decision", decision)).With("required", wire.Raw(`["decision"]`))
	return wire.Empty.With("method", wire.Quote(string(mcp.MethodElicitationCreate))).
		With("params", wire.Marshal(mcp.ElicitationParams{Message: prompt.Text(), RequestedSchema: json.RawMessage(schema.Raw())}))
}

// withdrawForm ends a call that a legacy client has cancelled while its form was open.
func (r *request) withdrawForm(sealed string) {
	ctx := context.WithoutCancel(r.Context())
	// If this fails the approval stays unanswered, and nobody has its token.
	_ = r.Change(ctx, "approval_withdrawn", func() error {
		_, err := r.Store.TakeApproval(ctx, r.ticket(sealed))
		return err
	})
	r.Refuse(ctx, withdrawn())
}

func withdrawn() *guard.Refusal {
	return guard.Deny(guard.RuleApproval, "the call was cancelled while it waited for approval", "Nothing was done")
}

// A redeemed approval is what the store had for a requestState.
type redeemed struct {
	ID       string      `json:"id,omitempty"`
	Waivable bool        `json:"waivable,omitempty"`
	Stage    state.Stage `json:"stage,omitempty"`
	answer
}

// Resume implements [guard.Resumer]. It spends the approval that an earlier round left in the
// requestState, however this round ends, and gives the request back what is meant for the server.
func (*Guard) Resume(ctx context.Context, c *guard.Call) error {
	if sealed := c.Request.Params.Text("requestState"); c.Passes == 1 && strings.HasPrefix(sealed, statePrefix) {
		if err := requestOf(c).unseal(ctx, sealed); err != nil {
			return err
		}
	}
	return nil
}

func (r *request) unseal(ctx context.Context, sealed string) error {
	req := *r.Request
	if relayed, ok := strings.CutPrefix(sealed, relayPrefix); ok {
		req.Params = req.Params.With("requestState", wire.Quote(relayed))
		r.Request = &req
		return nil
	}
	was, err := world.Ask(ctx, r.World, world.Question{Kind: "approval_redeemed"}, func() (redeemed, error) { return r.redeem(ctx, sealed) })
	if err != nil {
		return guard.StoreFailed(err)
	}
	r.answer = &was.answer
	if was.Lapse == lapseUnknown {
		return nil
	}
	if was.Stage == state.InForm {
		if was.Lapse == "" {
			was.answer = r.formAnswer(was.Waivable)
		}
		req.Params, req.InputErrors = req.Params.Without("inputResponses"), wire.Object{}
	}
	req.Params = req.Params.Without("requestState")
	_, members, _ := strings.Cut(sealed, "{")
	for name, value := range wire.AsObject(wire.Raw("{" + members)).All() {
		if name == "inputErrors" {
			req.InputErrors = wire.AsObject(value)
		} else {
			req.Params = req.Params.With(name, value)
		}
	}
	r.Request, r.Ref, r.Approver = &req, was.ID, was.Approver
	return nil
}

func (r *request) redeem(ctx context.Context, sealed string) (redeemed, error) {
	a, err := r.Store.TakeApproval(ctx, r.ticket(sealed))
	if a == nil {
		return redeemed{answer: answer{Lapse: lapseUnknown}}, err
	}
	was := redeemed{ID: a.ID, Stage: a.Stage, Waivable: wire.AsObject(wire.Raw(a.Prompt)).True("waivable"), answer: answer{Answer: a.Answer}}
	r.deadline = a.Expires
	if !time.Now().Before(a.Expires) {
		was.answer = answer{Lapse: lapseTimeout}
	}
	return was, json.Unmarshal([]byte(a.Facts), &r.asked)
}

// formAnswer takes nothing but an explicit allow for one: Codex with full access accepts an empty form with no human.
func (r *request) formAnswer(waivable bool) answer {
	response := r.Request.Params.Object("inputResponses").Object(formKey)
	action := mcp.ElicitationResponseAction(response.Text("action"))
	if !response.Present() || action == mcp.ElicitationResponseActionCancel || !r.mayAnswerItself() {
		return answer{Lapse: lapseDismissed}
	}
	caller := r.Request.Caller
	a := answer{Answer: state.Answer{Approver: fmt.Sprintf("%s, in a form of %.100s", caller.Principal, caller.Info.Text("name"))}}
	if caller.Principal != catalog.Local {
		a.Identity = identityOf(caller).Encode()
	}
	if action == mcp.ElicitationResponseActionAccept {
		a.Decision = response.Object("content").Text("decision")
	}
	// What was not on offer is no answer.
	if a.Decision == AllowForConversation && !waivable {
		a.Decision = Deny
	}
	return a
}

// Deliver implements [guard.Deliverer]. It lets the next round of an approved
// call go on unasked. If that cannot be stored, the next round asks again.
func (*Guard) Deliver(ctx context.Context, c *guard.Call, reply *wire.Reply) error {
	if !reply.NeedsInput() || reply.Answered {
		return nil
	}
	if r := requestOf(c); r.answer.allows() {
		patience := max(c.View.Config.Approval.Timeout, c.Target.Server.Timeout)
		next := state.Approval{Stage: state.Running, Answer: r.answer.Answer, Expires: time.Now().Add(patience)}
		if sealed, err := r.seal(ctx, next, nil, reply.Result.Only("requestState")); err == nil {
			reply.Result = reply.Result.With("requestState", wire.Quote(sealed))
			return nil
		}
	}
	if own := reply.Result.Text("requestState"); strings.HasPrefix(own, statePrefix) {
		reply.Result = reply.Result.With("requestState", wire.Quote(relayPrefix+own))
	}
	return nil
}
