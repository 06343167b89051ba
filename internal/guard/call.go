package guard

import (
	"context"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mantlet-mcp/mantlet/internal/attach"
	"github.com/mantlet-mcp/mantlet/internal/audit"
	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/hook"
	"github.com/mantlet-mcp/mantlet/internal/shell"
	"github.com/mantlet-mcp/mantlet/internal/state"
	"github.com/mantlet-mcp/mantlet/internal/upstream"
	"github.com/mantlet-mcp/mantlet/internal/wire"
	"github.com/mantlet-mcp/mantlet/internal/world"
	"github.com/mantlet-mcp/mantlet/policy"
)

// An Env is what all calls share: the servers, the World, the store and the audit log.
type Env struct {
	*catalog.Catalog
	// Store is only for use inside a question to the World, since a replay has none.
	Store state.Store
	// Audit writes one record.
	Audit func(context.Context, *catalog.View, *audit.Entry) error
}

// Change makes a change to the store, of which a replay repeats only whether it failed.
func (e *Env) Change(ctx context.Context, kind string, live func() error) error {
	_, err := world.Ask(ctx, e.World, world.Question{Kind: kind, Rare: true}, func() (struct{}, error) { return struct{}{}, live() })
	return err
}

// RequireStore refuses a call that would run only to have its result withheld, for want of a store to note it in.
func (e *Env) RequireStore(ctx context.Context) error {
	if err := e.Change(ctx, "state_away", func() error { return e.Store.Away() }); err != nil {
		return StoreFailed(err)
	}
	return nil
}

// An Origin says who makes a call, and so how far it goes.
type Origin int

const (
	// FromAgent is a client's request, live or replayed. It alone waits for a person or a lock.
	FromAgent Origin = iota
	// FromMantlet is a call that a guard makes for itself. No agent is given its result.
	FromMantlet
	// FromQuestion only asks what would become of a call, as `mantlet explain` does.
	FromQuestion
	// FromHook is a call to a client's built-in tool, which the client makes by itself if it is allowed.
	FromHook
)

// DryRun reports whether Mantlet only judges such a call.
func (o Origin) DryRun() bool { return o == FromQuestion || o == FromHook }

// A Call is one request for a tool, prompt or resource, on its way through the guards.
type Call struct {
	*Env
	Origin Origin
	// Request is never changed in place, since the client's front may send it again.
	Request *wire.Request
	// Ref is the call's reference in the audit log.
	Ref     string
	Timeout catalog.Timeout
	// Passes counts the passes that have begun.
	Passes int
	// Approver is who has answered for this call.
	Approver string

	// Assume, if set, gives the target in the place of routing.
	Assume func(*catalog.View) catalog.Entry
	// Builtin is set on a call FromHook.
	Builtin *hook.Call
	// Parent is set on a call FromMantlet, to the call that it is made for.
	Parent *Call
	// OwnLook is set on a call FromMantlet that only reads, with a tool that can do more: it runs a fixed
	// script, which the lists need not give to an agent, or it is the parent's own tool with constants that make it look.
	OwnLook bool

	Pass

	chain *Chain
	state attach.Set
}

// A Pass holds all that one judging found. The next pass replaces it whole, so nothing outlives a wait by accident.
type Pass struct {
	Judge
	Target catalog.Entry
	// Input is what Rego is told.
	Input policy.Input

	// Files are paths that one guard has found inside an argument, for the path guard to judge.
	Files []File
	// Searches are those that the call's commands make, for the path guard to judge.
	Searches []shell.Search
	// PutBack is set if the arguments hold placeholders. The path guard calls it with the one file that the call
	// rewrites, or with the zero value, and it refuses the call unless it has put back what they stand for.
	PutBack func(context.Context, Rewritten) error
	// Rewrites is set along with input.paths, and returns the file that PutBack would be called with.
	Rewrites func(*Call) Rewritten
	// Links are the URLs in the arguments, in the order of input.urls.
	Links []Link
	// Postponed keeps Rego from being asked in this pass. The guard that sets it must wait, so that there is another.
	Postponed bool
	// Asks are the reasons why a person must approve, and Waived those why one would have to but for a waiver or a setting.
	Asks, Waived []string
	// WouldDeny are the reasons why the call would be refused but for `mode: observe`.
	WouldDeny []string
	// WaivedBy is who accepted Waived for the whole conversation, if a person did.
	WaivedBy string

	// Taint lists the earlier calls that a person who is asked should know of.
	Taint []state.Taint
	// Observation identifies what the agent had seen when it chose this call. An approval holds for no other.
	Observation string
	// Waive is set if a person may accept Asks for the whole conversation, and stores that they did.
	Waive func(ctx context.Context, approver string) error
	// Narrowed are arguments with which a built-in tool may run, if not with its own.
	Narrowed wire.Object
	// Edits are for the audit log.
	Edits Edits

	conn  upstream.Conn
	facts attach.Set
}

// Edits say what inspection did to a reply.
type Edits struct {
	// Trace is what was taken out of an error.
	Trace string
	// Rule is what replaced the result last, and Reasons name all that did.
	Rule    string
	Reasons []string
}

// NewCall returns a call that is ready for [Chain.Run] or [Chain.Judge].
func (ch *Chain) NewCall(ctx context.Context, origin Origin, req *wire.Request) (*Call, error) {
	ref, err := world.Ref(ctx, ch.env.World)
	c := ch.newCall(origin, req)
	c.Ref = ref
	return c, err
}

func (ch *Chain) newCall(origin Origin, req *wire.Request) *Call {
	return &Call{Env: ch.env, chain: ch, Origin: origin, Request: req, Timeout: catalog.Timeout{Start: time.Now()}}
}

// State returns what a guard keeps for the whole of a call. T is a type of the guard's own.
func State[T any](c *Call) *T { return attach.Get[T](&c.state) }

// Facts returns what a guard keeps for this pass only. T is a type of the guard's own.
func Facts[T any](c *Call) *T { return attach.Get[T](&c.facts) }

// FindState is [State] for a guard that need not have kept anything. It then returns nil.
func FindState[T any](c *Call) *T { return attach.Find[T](&c.state) }

// FindFacts is [Facts] for a guard that need not have kept anything. It then returns nil.
func FindFacts[T any](c *Call) *T { return attach.Find[T](&c.facts) }

// Acts reports whether the request calls a tool, gets a prompt or reads a resource.
// Completions and subscriptions do not, and are open to whoever may see the item.
func (c *Call) Acts() bool { return wire.TakesInput(c.Request.Method) }

// Settings are the config's for the called tool, or for a resource or prompt its server's.
func (c *Call) Settings() config.ToolSettings { return c.Target.Settings() }

// Parked returns the call that this request resumes, while that still runs on a legacy server, or nil. The
// server's connection owns it, and ends it. It can be asked for from the Wait phase until the request has been sent.
func (c *Call) Parked() *wire.Parked {
	if state := c.Request.Params.Text("requestState"); state != "" {
		return c.conn.Parked(state)
	}
	return nil
}

// Pause tells the guards that the call is about to wait for a person.
func (c *Call) Pause() {
	for _, g := range c.chain.pausers {
		g.Pause(c)
	}
}

// CallTool calls another tool of the target's server, for c's caller. The call is judged and recorded like any other.
func (c *Call) CallTool(ctx context.Context, tool string, arguments wire.Raw) (*Call, wire.Reply, error) {
	return c.callTool(ctx, tool, arguments, false)
}

// CallOwnLook is [Call.CallTool] for a call with [Call.OwnLook]. No text of an agent's or a page's may be in a script.
func (c *Call) CallOwnLook(ctx context.Context, tool string, arguments wire.Raw) (*Call, wire.Reply, error) {
	return c.callTool(ctx, tool, arguments, true)
}

func (c *Call) callTool(ctx context.Context, tool string, arguments wire.Raw, ownLook bool) (*Call, wire.Reply, error) {
	params := wire.Empty.With("name", wire.Quote(c.Target.Server.Prefix+tool)).With("arguments", arguments)
	// It names the conversation, whose taint policy may ask about.
	if meta := c.Request.Meta().Without("progressToken"); meta.Len() > 0 {
		params = params.WithObject("_meta", meta)
	}
	// With no Notify, nothing of it reaches the agent.
	own, err := c.chain.NewCall(ctx, FromMantlet, &wire.Request{Message: wire.Message{Method: mcp.MethodToolsCall, Params: params}, Caller: c.Request.Caller})
	if err != nil {
		return nil, wire.Reply{}, err
	}
	own.Parent, own.OwnLook = c, ownLook
	reply, refusal := c.chain.Run(ctx, own)
	if reply.Parked != nil {
		reply.Parked.Abandon()
	}
	if refusal != nil {
		return own, reply, refusal
	}
	return own, reply, nil
}
