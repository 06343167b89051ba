// Package access edits which tools a client may use, and finds the tools to offer for that.
package access

import (
	"context"
	"fmt"
	"strings"

	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/configedit"
	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/load"
	"github.com/mantlet-mcp/mantlet/internal/audit"
	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/config/project"
	"github.com/mantlet-mcp/mantlet/internal/config/snapshot"
	"github.com/mantlet-mcp/mantlet/proxy"
)

// ObserveWarning says that the lists do not hold, and what to do about it.
const ObserveWarning = audit.ObserveWarning + "\nhint: `mantlet allow --seen` lists what was used; then remove `mode: observe` from the config"

// An Edit is the outcome of [Set].
type Edit struct {
	File     string
	Changed  bool
	Server   project.Resolved // as the config has it afterwards
	Warnings []Warning
}

// A Warning is about a name that the server does not seem to have.
type Warning struct{ Text, Hint string }

// Set puts tools on one of a server's lists, and takes them off the other two.
func Set(ctx context.Context, options proxy.Options, server string, list config.Standing, tools []string) (e Edit, _ error) {
	snap, s, err := find(ctx, options, server)
	if err != nil {
		return e, err
	}
	e.File = snap.Config.Path
	e.Changed, err = configedit.SetStanding(e.File, s.Project, s.Name, list, tools)
	if err != nil {
		return e, err
	}
	e.Warnings = unpinned(ctx, options, snap, s, list, tools)
	_, e.Server, err = find(ctx, options, server)
	return e, err
}

// Propose is [Set] for one tool, with nothing saved. It refuses a change that would not give just that tool that standing.
func Propose(ctx context.Context, options proxy.Options, server string, list config.Standing, tool string) (d configedit.Draft, _ []Warning, _ error) {
	if strings.Contains(tool, "*") {
		return d, nil, fmt.Errorf("in a list, the * in %s would stand for other tools too\nhint: make this change in an editor", tool)
	}
	snap, s, err := find(ctx, options, server)
	if err != nil {
		return d, nil, err
	}
	if d, err = configedit.Read(snap.Config.Path); err != nil {
		return d, nil, err
	}
	text, err := configedit.WithStanding(d.File, d.Text, s.Project, s.Name, list, []string{tool})
	if err == nil {
		err = d.Take(text)
	}
	if err == nil {
		s, err = load.Server(d.Config, server)
	}
	if err != nil {
		return d, nil, err
	}
	if now := s.Standing(tool); now != list {
		return d, nil, fmt.Errorf("a pattern under %s matches %s, and %[1]s beats %[3]s\nhint: narrow that pattern in %s", now, tool, list, d.File)
	}
	return d, unpinned(ctx, options, snap, s, list, []string{tool}), nil
}

func find(ctx context.Context, options proxy.Options, server string) (*snapshot.Snapshot, project.Resolved, error) {
	snap, err := load.Source(options).Take(ctx)
	if err != nil {
		return nil, project.Resolved{}, err
	}
	s, err := load.Server(snap.Config, server)
	return snap, s, err
}
