package proxy

import (
	"context"
	"fmt"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/schema"
	"github.com/mantlet-mcp/mantlet/internal/wire"
	"github.com/mantlet-mcp/mantlet/policy"
)

// An Explanation is what would become of a call.
type Explanation struct {
	Verdict policy.Verdict `json:"verdict"`
	// Rule is what decided, as the audit log names it.
	Rule    string   `json:"rule"`
	Reasons []string `json:"reasons"`
	// DefinedAt has the file and line of each Rego rule that denies or asks, other than the built-in ones.
	DefinedAt []string `json:"defined_at,omitempty"`
	// Remedy says what would let a denied call through.
	Remedy   string `json:"remedy,omitempty"`
	Revision string `json:"revision"`
	// Warning says why the call was judged without the tool's definition.
	Warning string `json:"warning,omitempty"`
	// Input is what mantlet.call is given.
	Input *policy.Input `json:"input"`
}

// Explain judges a tool call by the steps that a real one takes, and neither
// makes nor records it. It starts the server to learn the tool's definition.
// arguments is a JSON object.
func (p *Proxy) Explain(ctx context.Context, serverName, tool string, arguments []byte) (*Explanation, error) {
	v, err := p.env.Take(ctx)
	if err != nil {
		return nil, err
	}
	s, err := v.FindServer(serverName)
	if err != nil {
		return nil, err
	}
	if err := wire.CheckObject(arguments); err != nil {
		return nil, fmt.Errorf("the arguments are not one JSON object: %w\nhint: write them like '{\"path\": \"README.md\"}'", err)
	}
	params := wire.Empty.With("name", wire.Quote(s.Prefix+tool)).WithObject("arguments", wire.AsObject(arguments))
	req := &wire.Request{Message: wire.Message{Method: mcp.MethodToolsCall, Params: params}, Caller: wire.Caller{Principal: catalog.Local}}
	c, err := p.chain.NewCall(ctx, guard.FromQuestion, req)
	if err != nil {
		return nil, err
	}

	x := &Explanation{Verdict: policy.Allow}
	undefined := catalog.Entry{Server: s, Item: &catalog.Item{Kind: catalog.Tools, Name: tool, Schema: schema.Names(nil)}}
	starting, cancel := context.WithTimeoutCause(ctx, v.Config.Limits.Startup, catalog.ErrStillListing)
	defer cancel()
	refusal := p.chain.Judge(starting, c)
	if refusal != nil && refusal.Rule == guard.RuleUnavailable {
		x.Warning = c.View.Masker.Text(refusal.Error())
		c.Assume = func(*catalog.View) catalog.Entry { return undefined }
		refusal = p.chain.Judge(ctx, c)
	}
	if c.Target.Server != nil && c.Target.Server.Name != s.Name {
		refusal, c.Target = guard.NotFound(catalog.RuleUnlisted, "this server does not offer it; the name is another server's"), catalog.Entry{}
	}
	if c.Target.Server == nil {
		c.Target = undefined
	}
	x.Rule, x.Reasons = c.Allowance()
	if refusal != nil {
		x.Verdict, x.Rule, x.Reasons = refusal.Verdict(), refusal.Rule, refusal.Reasons
		x.DefinedAt = refusal.DefinedAt
		if x.Verdict == policy.Deny {
			x.Remedy = c.View.Masker.Text(refusal.FullRemedy())
		}
	}
	if refusal != nil && refusal.Kind == guard.Absent || c.Input.Method == "" {
		c.Input, err = c.InputFor(ctx, req.Method, c.Target)
		if err != nil {
			return x, err
		}
	} else if verify := c.Settings().Verify; verify != nil {
		x.Reasons = append([]string{fmt.Sprintf("a real call is first verified with %s; here it is not, and input.observed is empty", verify.Tool)}, x.Reasons...)
	}
	x.Revision, x.Input = c.View.Revision, &c.Input
	x.Input.Args, err = wire.Decode(c.Request.Params.Get("arguments"))
	return x, err
}
