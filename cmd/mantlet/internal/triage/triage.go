// Package triage scans a folder under the user's config, and finds the links that a person has yet to accept.
package triage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/load"
	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/config/project"
	"github.com/mantlet-mcp/mantlet/internal/pathguard"
	"github.com/mantlet-mcp/mantlet/internal/scan"
	"github.com/mantlet-mcp/mantlet/internal/state"
	"github.com/mantlet-mcp/mantlet/proxy"
)

// A Scanner scans the folder Dir.
type Scanner struct {
	project.Location
	Config   *config.Config
	stateDir string
	warn     func(string)
}

// New returns a Scanner for dir. Unless needConfig is set, a missing config means the built-in rules alone.
func New(ctx context.Context, options proxy.Options, dir string, needConfig bool, warn func(string)) (*Scanner, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("cannot scan %q: %w\nhint: name a folder that you can read", dir, cmp.Or(errors.Unwrap(err), errors.New("it is not a folder")))
	}
	here, err := project.Find(dir)
	if err != nil {
		return nil, err
	}
	s := &Scanner{here, &config.Config{Path: options.ConfigFile}, options.StateDir, warn}
	if _, err := os.Lstat(options.ConfigFile); errors.Is(err, fs.ErrNotExist) && !needConfig {
		if os.Getenv("MANTLET_CONFIG") != "" {
			warn(options.ConfigFile + " does not exist, so only the built-in rules apply")
		}
		return s, nil
	}
	snap, err := load.Source(options).Take(ctx)
	if err != nil {
		return nil, err
	}
	s.Config = snap.Config
	return s, nil
}

// Top is the checkout around the scanned folder, unless that is the user's dotfiles.
func (s *Scanner) Top() string {
	if s.Checkout == "" || pathguard.IsBelow(s.Checkout, s.Home) {
		return s.Dir
	}
	return s.Checkout
}

// Run scans. With a base, it keeps to what was added since the branch left that.
func (s *Scanner) Run(ctx context.Context, base string) (*scan.Report, error) {
	c := *s.Config
	supplied := pathguard.IsBelow(s.Top(), project.Realpath(c.Path)) || scan.Crossed(s.Top(), c.Path) != nil
	if supplied && len(c.Scan.Except)+len(c.Paths.Except) > 0 {
		s.warn(fmt.Sprintf("the exceptions in %s are ignored, since it is part of what is scanned\nhint: keep the config outside %s", c.Path, s.Top()))
		c.Scan.Except, c.Paths.Except = nil, nil
	}
	root := s.Dir
	return scan.Run(ctx, scan.Options{
		Root: root, Base: base, Except: c.Scan.Except,
		Paths: s.PathSettings(&c, []string{root}, s.OwnFiles(&c, s.stateDir), project.Realpath),
	})
}

// Workspace returns the nearest workspace folder around the scanned one, else that itself.
func (s *Scanner) Workspace() string {
	nearest := ""
	for _, server := range s.Servers(s.Config, project.Realpath) {
		for _, folder := range server.Workspace {
			if pathguard.IsBelow(folder, s.Dir) && len(folder) > len(nearest) {
				nearest = folder
			}
		}
	}
	if nearest == "" {
		return s.Dir
	}
	return nearest
}

// Unaccepted returns the entries of report that are new or changed since it was last accepted.
func Unaccepted(ctx context.Context, store state.Store, report *scan.Report) ([]scan.Entry, error) {
	changed, err := store.Unaccepted(ctx, report.Root, Links(report))
	var entries []scan.Entry
	// changed is in the order of the report.
	for _, e := range report.Entries {
		if len(changed) > 0 && e.Acceptable() == changed[0] {
			entries, changed = append(entries, e), changed[1:]
		}
	}
	return entries, err
}

// Links returns the entries of report as the store keeps them.
func Links(report *scan.Report) (links []state.Link) {
	for _, e := range report.Entries {
		links = append(links, e.Acceptable())
	}
	return links
}
