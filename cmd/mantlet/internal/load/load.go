// Package load opens what the commands share: the config, the servers that it gives the current folder, and the state store.
package load

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"

	public "github.com/mantlet-mcp/mantlet/config"
	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/config/project"
	"github.com/mantlet-mcp/mantlet/internal/config/snapshot"
	"github.com/mantlet-mcp/mantlet/internal/state"
	"github.com/mantlet-mcp/mantlet/proxy"
)

// Public is c as [proxy.Options] takes it.
func Public(c *config.Config) *public.Config { return (*public.Config)(config.ToPublic(c)) }

// Source returns the config and policy that a proxy with these options reads.
func Source(options proxy.Options) *snapshot.Source {
	source := snapshot.Open(options.ConfigFile)
	source.Overrides, source.Cache.StateDir = config.ReadOverrides(), options.StateDir
	return source
}

// NoServers is the warning for a folder that has none.
const NoServers = "the config gives this folder no servers\nhint: add one to a client and run `mantlet init`, write one under servers, or change to the folder of one of its projects"

// Servers returns the servers that the config gives the current folder.
func Servers(c *config.Config) ([]project.Resolved, error) {
	here, err := project.Find(".")
	if err != nil {
		return nil, err
	}
	return here.Servers(c, project.Realpath), nil
}

// Server finds a server by name. It prefers the current folder's, and else takes a top-level one.
func Server(c *config.Config, name string) (project.Resolved, error) {
	servers, err := Servers(c)
	if err != nil {
		return project.Resolved{}, err
	}
	for _, s := range c.Servers {
		servers = append(servers, project.Resolved{Server: s})
	}
	var names []string
	for _, s := range servers {
		if s.Name == name {
			return s, nil
		}
		names = append(names, s.Name)
	}
	slices.Sort(names)
	return project.Resolved{}, catalog.NoSuchServer(name, slices.Compact(names))
}

// Tools starts the servers, lists their tools and stops them again.
func Tools(ctx context.Context, options proxy.Options, servers ...string) ([]proxy.ServerTools, error) {
	p, err := proxy.New(ctx, options)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	return p.Tools(ctx, servers...)
}

// Store returns the state store that a proxy with these options uses.
func Store(options proxy.Options) (_ state.Store, err error) {
	if options.State == "" {
		options.State, err = configuredState(options.ConfigFile)
		if err != nil {
			return nil, err
		}
	}
	return state.At(options.StateDir, options.State, nil), nil
}

// configuredState returns the config's `state` key. A missing file is no error, since a wrapped server has none.
// Nor is a broken file without that key, since a person must be able to reject a call while it is broken.
func configuredState(file string) (string, error) {
	text, err := os.ReadFile(file)
	if os.IsNotExist(err) {
		return "", nil
	} else if err != nil {
		return "", fmt.Errorf("%w\nhint: the config says where the state store is; make it readable, or set MANTLET_STATE", err)
	}
	c, err := config.ReadOverrides().Parse(file, text)
	if err == nil {
		return c.State, nil
	} else if regexp.MustCompile(`(?m)^\W*state\W*:`).Match(text) {
		return "", err
	}
	return "", nil
}
