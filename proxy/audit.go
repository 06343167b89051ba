package proxy

import (
	"context"
	"net"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mantlet-mcp/mantlet/internal/audit"
	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/wire"
	"github.com/mantlet-mcp/mantlet/internal/world"
	"github.com/mantlet-mcp/mantlet/policy"
	"github.com/mantlet-mcp/mantlet/sanitize"
)

// openAudit does nothing the second time.
func (p *Proxy) openAudit() error {
	p.opening.Lock()
	defer p.opening.Unlock()
	if p.audit.Load() != nil {
		return nil
	}
	log, err := audit.Open(p.options.StateDir)
	if err != nil {
		return err
	}
	log.Stdout, log.Config = p.options.Stdout, p.env.Project.ConfigFile
	p.audit.Store(log)
	return nil
}

// nameReplica adds the port to the host's name, since one machine can have several.
func (p *Proxy) nameReplica(listening net.Addr) {
	if _, port, err := net.SplitHostPort(listening.String()); err == nil {
		p.replica.Store(new(net.JoinHostPort(audit.HostName(), port)))
	}
}

func (p *Proxy) machineName() string {
	if name := p.replica.Load(); name != nil {
		return *name
	}
	return audit.HostName()
}

// addOrigin says of a decision where it was made, and under which bundles.
func (p *Proxy) addOrigin(v *catalog.View, e *audit.Entry) {
	if e.Event != audit.EventDecision {
		return
	}
	e.Bundles = v.BundleRevisions
	local := e.Principal == catalog.Local
	if local {
		e.MadeHere()
	}
	if !local || p.replica.Load() != nil {
		e.Replica = p.machineName()
	}
}

// A transcribing World records decisions, or compares them with a recording.
type transcribing interface {
	Decided(ctx context.Context, e *audit.Entry)
}

// record writes to the audit log. A replay has none, and forwards nothing.
func (p *Proxy) record(ctx context.Context, v *catalog.View, e *audit.Entry) (err error) {
	if log := p.audit.Load(); log != nil {
		p.addOrigin(v, e)
		// To ask for the files' values takes a system call, which the Masker would make for each field.
		files := p.env.SecretFiles.Current()
		err = log.Write(e, audit.Settings(v.Config.Audit), v.Masker.WithFiles(func() *sanitize.FileSecrets { return files }))
		p.measure(ctx, v, e, err)
	}
	if transcript, ok := p.env.World.(transcribing); ok && err == nil && e.Event == audit.EventDecision {
		transcript.Decided(ctx, e)
	}
	return err
}

// recordApart gives e a reference, and records it as a decision that belongs to no call. No transcript has it.
func (p *Proxy) recordApart(v *catalog.View, e *audit.Entry) (err error) {
	e.Event, e.Revision = audit.EventDecision, v.Revision
	e.Ref, err = world.Ref(p.env.Context(), world.Live{})
	if log := p.audit.Load(); log != nil && err == nil {
		p.addOrigin(v, e)
		err = log.Write(e, audit.Settings(v.Config.Audit), v.Masker)
		p.measure(p.env.Context(), v, e, err)
	}
	return err
}

// recordMalformed records a message that a front refused.
func (p *Proxy) recordMalformed(caller wire.Caller, method mcp.MCPMethod, reason string) {
	ctx, v := p.env.Context(), p.env.Current()
	ref, err := world.Ref(ctx, world.Live{})
	if err == nil {
		err = p.record(ctx, v, &audit.Entry{
			Event: audit.EventDecision, Ref: ref, Principal: caller.Principal, Client: caller.Info.Text("name"), Method: string(method),
			Verdict: string(policy.Deny), Rule: guard.RuleMalformed, Reasons: []string{reason}, Revision: v.Revision,
		})
	}
	if err != nil {
		p.env.Log.Error().Str("reason", err.Error()).Msg("a refusal is missing from the audit log")
	}
}
