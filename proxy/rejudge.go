package proxy

import (
	"context"
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mantlet-mcp/mantlet/internal/audit"
	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/config/environment"
	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/hook"
	"github.com/mantlet-mcp/mantlet/internal/wire"
	"github.com/mantlet-mcp/mantlet/policy"
)

// Rejudge judges the call in a decision line of the audit log again, as the local user's, with
// configText in the place of the config file. It neither makes nor records the call, and returns
// the verdict as the members of such a line. The Proxy keeps configText, so use one for this alone.
func (p *Proxy) Rejudge(ctx context.Context, configText, decision []byte) ([]byte, error) {
	var was audit.Record
	if err := errors.Join(json.Unmarshal(decision, &was), p.env.Source.Assume(ctx, configText)); err != nil {
		return nil, err
	}
	v, err := p.env.Take(ctx)
	if err != nil {
		return nil, err
	}
	c, err := p.recordedCall(ctx, v, &was)
	if err != nil {
		return nil, err
	}
	starting, cancel := context.WithTimeoutCause(ctx, v.Config.Limits.Startup, catalog.ErrStillListing)
	defer cancel()
	refusal := p.chain.Judge(starting, c)
	now := audit.Record{Verdict: string(policy.Allow)}
	for _, path := range c.Input.Paths {
		now.Paths = append(now.Paths, audit.RecordedPath{Resolved: path.Canonical})
	}
	if refusal != nil {
		now.Verdict, now.Rule, now.Remedy, now.Objections = string(refusal.Verdict()), refusal.Rule, refusal.FullRemedy(), c.Objections(refusal)
		now.Reasons = []string{v.Masker.Text(refusal.Error())}
	}
	return json.Marshal(now)
}

func (p *Proxy) recordedCall(ctx context.Context, v *catalog.View, r *audit.Record) (*guard.Call, error) {
	if r.Server == hook.Server {
		payload := wire.Empty.With("cwd", wire.Quote(r.Cwd)).With("tool_name", wire.Quote(r.Tool)).With("tool_input", r.Args)
		h, err := hook.Parse(payload.Raw(), environment.Inherited)
		if err != nil || h == nil {
			return nil, errors.Join(errors.New("the hook cannot read that call"), err)
		}
		h.Client, h.Project = r.Client, r.Dir
		return p.builtinCall(ctx, p.chain, h)
	}
	s, err := v.FindServer(r.Server)
	if err != nil {
		return nil, err
	}
	params := wire.Empty.With("name", wire.Quote(s.Prefix+r.Tool+r.Prompt)).With("uri", wire.Quote(r.URI))
	if r.Args != nil {
		params = params.With("arguments", r.Args)
	}
	req := &wire.Request{Message: wire.Message{Method: mcp.MCPMethod(r.Method), Params: params}, Caller: wire.Caller{Principal: catalog.Local}}
	return p.chain.NewCall(ctx, guard.FromQuestion, req)
}
