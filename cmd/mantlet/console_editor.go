package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/access"
	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/configedit"
	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/fix"
	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/load"
	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/serve/console"
	"github.com/mantlet-mcp/mantlet/proxy"
)

// consoleEditor gives the console the changes of fix, allow, ask and deny.
type consoleEditor struct{ options proxy.Options }

// Edits is false for a config that is more than one person's, which no single click should change.
func (e consoleEditor) Edits(c *config.Config) bool {
	return c.Managed == nil && c.Auth == nil && cmp.Or(e.options.State, c.State) == ""
}

func (e consoleEditor) check(ctx context.Context) error {
	snap, err := load.Source(e.options).Take(ctx)
	if err == nil && !e.Edits(snap.Config) {
		return errors.New("the console does not change a config that is a team's, or under a managed file\nhint: use `mantlet fix`, `allow`, `ask` or `deny` in a terminal")
	}
	return err
}

func (e consoleEditor) Fix(ctx context.Context, ref string) (*console.Proposal, error) {
	call, err := fix.Find(ctx, e.options.StateDir, ref)
	if call == nil || err != nil {
		return nil, cmp.Or(err, errors.New("no record on this machine has this reference"))
	}
	e.options.ConfigFile = cmp.Or(call.Config, e.options.ConfigFile)
	if err := e.check(ctx); err != nil {
		return nil, err
	}
	p, err := fix.Propose(ctx, e.options, call, false)
	if no, ok := errors.AsType[*fix.NoChange](err); ok {
		return nil, fmt.Errorf("nothing to change in the config: %s\nhint: %s", no.Why, no.Instead)
	} else if err != nil {
		return nil, err
	}
	return e.proposal(&p.Draft, fmt.Sprintf("Let call %s through (%s)", ref, fix.Subject(call)), p.Notes()), nil
}

func (e consoleEditor) Access(ctx context.Context, server, tool string, list config.Standing) (*console.Proposal, error) {
	if err := e.check(ctx); err != nil {
		return nil, err
	}
	draft, warnings, err := access.Propose(ctx, e.options, server, list, tool)
	if err != nil {
		return nil, err
	}
	var notes []string
	for _, w := range warnings {
		notes = append(notes, w.Text+"; "+w.Hint)
	}
	return e.proposal(&draft, fmt.Sprintf("Set %s %s to %s", server, tool, list), notes), nil
}

func (e consoleEditor) proposal(d *configedit.Draft, subject string, notes []string) *console.Proposal {
	return &console.Proposal{Subject: subject, Notes: notes, File: d.File, Diff: d.Diff(), Save: func() error {
		return d.Save(e.options.StateDir)
	}}
}
