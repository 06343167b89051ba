package access

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/load"
	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/config/pinfile"
	"github.com/mantlet-mcp/mantlet/internal/config/project"
	"github.com/mantlet-mcp/mantlet/internal/config/snapshot"
	"github.com/mantlet-mcp/mantlet/internal/config/typo"
	"github.com/mantlet-mcp/mantlet/internal/state"
	"github.com/mantlet-mcp/mantlet/internal/wildcard"
	"github.com/mantlet-mcp/mantlet/proxy"
)

// Misnamed warns of each tool that the config names and its server lacks. Under `deny` or `tools`,
// such a typing error would silently leave the real tool unguarded.
func Misnamed(c *config.Config, surveyed []proxy.ServerTools) (warnings []string, _ error) {
	servers, err := load.Servers(c)
	for _, s := range servers {
		i := slices.IndexFunc(surveyed, func(found proxy.ServerTools) bool { return found.Server == s.Name && found.Error == "" })
		if i < 0 {
			continue
		}
		for _, name := range s.NamedTools() {
			if !slices.ContainsFunc(surveyed[i].Tools, func(t proxy.Tool) bool { return t.Name == name }) {
				warnings = append(warnings, fmt.Sprintf("the config names %s, but server %s has no such tool", name, s.Name))
			}
		}
	}
	return warnings, err
}

// unpinned warns of each of tools that the pins lack. An edit starts no server, so they are all that is known of it.
func unpinned(ctx context.Context, options proxy.Options, snap *snapshot.Snapshot, s project.Resolved, list config.Standing, tools []string) (warnings []Warning) {
	var known []string
	lacks, hint := "server "+s.Name+" had no such tool when it was pinned", "`mantlet tools "+s.Name+"` shows what it has now"
	switch {
	case !s.Pin:
		return nil
	case snap.Pins == nil:
		known = pinnedTools(ctx, options, s)
		if len(known) == 0 {
			return nil
		}
	case list == config.Denied:
		// A pins file has only the listed tools.
		return nil
	default:
		known = slices.Sorted(maps.Keys(snap.Pins.Server(s.Name, s.Project).Definitions(pinfile.Tool)))
		lacks, hint = snap.Config.Pins+" has no such tool, so it stays hidden", "put it up for review with `mantlet pins "+s.Name+" --offered --output FILE`"
	}
	for _, tool := range tools {
		if slices.ContainsFunc(known, func(name string) bool { return wildcard.Match(tool, name) }) {
			continue
		}
		fix := hint
		if near := typo.Nearest(tool, known, min(len(tool)/3+1, 3)); near != "" {
			fix = "did you mean " + near + "?"
		}
		warnings = append(warnings, Warning{tool + ": " + lacks, fix})
	}
	return warnings
}

// pinnedTools returns the names that the store knows of, listed or not. The edit needs no store, so a failing one gives none.
func pinnedTools(ctx context.Context, options proxy.Options, s project.Resolved) []string {
	store, err := load.Store(options)
	if err != nil {
		return nil
	}
	defer store.Close()
	set := state.PinSet{Kind: pinfile.Tool, Server: s.Name, Program: pinfile.Host(s.URL)}
	if s.URL == "" {
		set.Program = pinfile.Program(s.Dir, s.Command, s.Args)
	}
	pins, _, _ := store.Pins(ctx, set)
	return slices.Sorted(maps.Keys(pins))
}
