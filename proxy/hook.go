package proxy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/config/environment"
	"github.com/mantlet-mcp/mantlet/internal/config/project"
	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/guard/args"
	"github.com/mantlet-mcp/mantlet/internal/guard/command"
	"github.com/mantlet-mcp/mantlet/internal/guard/taint"
	"github.com/mantlet-mcp/mantlet/internal/guard/url"
	"github.com/mantlet-mcp/mantlet/internal/hook"
	"github.com/mantlet-mcp/mantlet/internal/secretfiles"
	"github.com/mantlet-mcp/mantlet/internal/wire"
	"github.com/mantlet-mcp/mantlet/sanitize"
)

// Hook answers a client's hook, given its payload. Before a call to a built-in tool it judges the call, and
// after one it masks the output. It returns what to print, if anything. Any error must stop the call or
// its output, and is a [Denied] unless judging failed. It starts no server, and logs only the calls that it does not allow.
func Hook(ctx context.Context, options Options, payload []byte) (answer []byte, err error) {
	h, err := hook.Parse(payload, environment.Inherited)
	if err != nil || h == nil {
		return nil, err
	}
	if h.Event == hook.SessionStart {
		home, homeErr := os.UserHomeDir()
		program, err := os.Executable()
		return nil, errors.Join(homeErr, err, h.WatchFailures(os.Getenv("CLAUDE_ENV_FILE"), home, append([]string{program}, os.Args[1:]...)))
	}
	options.Dir, options.pathsOnly = h.Project, true
	p, err := New(ctx, options)
	if err != nil && h.Event == hook.CommandFailed {
		return nil, hook.MaskFailure(os.Stdout, func(string) string { return hook.Withheld(err) })
	} else if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, p.Close()) }()

	// The process is too short-lived to follow the secret files.
	v := p.env.Current()
	v.Masker = v.Masker.WithFiles(sync.OnceValue(func() *sanitize.FileSecrets {
		return sanitize.NewFileSecrets(secretfiles.Scan(secretfiles.PlacesOf(p.env.Project.Location, v.Config, options.StateDir, p.builtinWorkspace(v, h)...)))
	}))
	if h.Event == hook.CommandFailed {
		return nil, hook.MaskFailure(os.Stdout, v.Masker.ScrubText)
	}
	if h.Event == hook.CommandRuns {
		return nil, hook.RunMasked(h.Args.Text("command"), v.Masker.ScrubText)
	}
	if h.Event == hook.After {
		return p.afterBuiltin(ctx, h)
	}
	return p.beforeBuiltin(ctx, h)
}

func (p *Proxy) builtinCall(ctx context.Context, chain *guard.Chain, h *hook.Call) (*guard.Call, error) {
	params := wire.Empty.WithObject("arguments", h.Args).WithObject("_meta", wire.Empty.With("sessionId", wire.Quote(h.Session)))
	c, err := chain.NewCall(ctx, guard.FromHook, &wire.Request{
		Message: wire.Message{Method: mcp.MethodToolsCall, Params: params},
		Caller:  wire.Caller{Principal: catalog.Local, Info: wire.Empty.With("name", wire.Quote(h.Client))},
	})
	c.Builtin = h
	c.Assume = func(v *catalog.View) catalog.Entry {
		// Rego has nothing to say about a call that is over.
		c.Postponed = h.Event == hook.After
		tool := &catalog.Item{Kind: catalog.Tools, Name: h.Tool, Annotations: map[string]any{"readOnlyHint": h.Known() && h.ReadOnly}}
		return catalog.Entry{Server: catalog.StandIn(hook.Server, p.builtinWorkspace(v, h)), Item: tool}
	}
	return c, err
}

func (p *Proxy) beforeBuiltin(ctx context.Context, h *hook.Call) (answer []byte, err error) {
	go p.env.Current().Policy()
	c, err := p.builtinCall(ctx, p.chain, h)
	if err != nil {
		return nil, err
	}
	question := ""
	if refusal := p.chain.Judge(ctx, c); refusal != nil {
		question, err = p.refuseBuiltin(ctx, c, refusal)
		if err != nil {
			return nil, err
		}
	}
	// A program that embeds Mantlet has no `hook --run`.
	if program, err := os.Executable(); err == nil && !c.Narrowed.Present() && slices.Contains(os.Args, "hook") {
		answer = h.Wrapped(append([]string{program}, os.Args[1:]...))
	}
	if answer == nil {
		answer = h.Answer(question, c.Narrowed)
	}
	// Now, since no hook follows a call that fails or is still running.
	return answer, recordBuiltin(ctx, c, nil)
}

func (p *Proxy) afterBuiltin(ctx context.Context, h *hook.Call) (answer []byte, err error) {
	output := h.Output
	if h.HasText() {
		output, err = p.env.Masker().Scrub(h.Output)
		if err != nil {
			return nil, err
		}
	}
	if !bytes.Equal(output, h.Output) {
		answer, h.Output = h.Replace(output), output
	}
	// All else that a file tool or a command brings was stored before it ran.
	if h.Known() && !bytes.Contains(h.Quotes(), []byte("http")) && !command.MaySend(h.Args.Text("command")) {
		return answer, nil
	}
	// These find out where the call went.
	chain := guard.NewChain(&p.env, args.Guard{}, url.Guard{}, taint.Guard{})
	c, err := p.builtinCall(ctx, chain, h)
	if err != nil {
		return nil, err
	}
	if refusal := chain.Judge(ctx, c); refusal != nil {
		return nil, errors.New(refusal.Error())
	}
	return answer, errors.Join(taint.NoteApproval(ctx, c), command.NoteApproval(ctx, c), recordBuiltin(ctx, c, h.Quotes()))
}

// recordBuiltin adds what the call brings to its conversation, for the Rule of Two.
func recordBuiltin(ctx context.Context, c *guard.Call, output wire.Raw) error {
	var labels []string
	switch h := c.Builtin; {
	case h.Session == "":
		return nil
	case h.Searches():
		labels = []string{guard.Untrusted}
	case command.FetchesUntrusted(c):
		labels = []string{guard.Untrusted, guard.Private}
	case h.Reads():
		labels = []string{guard.Private}
	}
	return taint.Record(ctx, c, output, labels...)
}

// Denied is the text with which [Hook] refuses a call.
type Denied string

func (d Denied) Error() string { return string(d) }

func (p *Proxy) builtinWorkspace(v *catalog.View, h *hook.Call) []string {
	here := p.env.Project
	workspace := here.Workspace(v.Config)
	// An agent may move into a worktree that is kept somewhere else.
	if now, err := project.Find(h.Dir); err == nil && now.Checkout != here.Checkout && now.Repository == here.Repository {
		workspace = append(workspace, now.Workspace(v.Config)...)
	}
	return workspace
}

// refuseBuiltin logs the refusal, and returns the question for the user if the client can ask it.
func (p *Proxy) refuseBuiltin(ctx context.Context, c *guard.Call, refusal *guard.Refusal) (question string, err error) {
	if refusal.Kind == guard.Failed {
		return "", refusal
	}
	if refusal.Kind == guard.Asking && !c.Builtin.CanAsk() {
		refusal.Kind, refusal.ForUser = guard.Denied, nil
		refusal.Remedy = "It needs a person's approval, which this client cannot ask for as it is run, so leave it to the user"
	}
	if c.Builtin.Trial {
		return "", Denied(refusal.Error())
	}
	err = p.openAudit()
	if err == nil {
		err = c.RecordDecision(ctx, refusal)
	}
	if refusal.Kind != guard.Asking || err != nil {
		return "", errors.Join(Denied(c.Text(refusal)), err)
	}
	question = fmt.Sprintf("Mantlet's policy asks: %.*s", guard.MaxReasons, c.View.Masker.Text(refusal.Error()))
	hosts, err := taint.NoteQuestion(ctx, c, refusal.Reasons)
	if hosts != "" {
		question += ". A yes holds for " + hosts + " in this conversation"
	}
	holds, noteErr := command.NoteQuestion(ctx, c)
	if holds {
		question += ". A yes holds for that secret and host in this conversation"
	}
	return sanitize.Printable(question), errors.Join(err, noteErr)
}
