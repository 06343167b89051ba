// Package scan takes stock of the ways out of a folder: its symbolic links, and
// the paths that its plugin and marketplace manifests name outside their own. It
// also reports the settings by which the folder would steer Mantlet or its hook.
//
// The folder is not trusted. No link is followed into another folder, no file
// outside it is read, and nothing in it is run or taken for a setting. A scan
// describes one moment, and does not notice what changes while it runs.
package scan

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/pathguard"
	"github.com/mantlet-mcp/mantlet/internal/state"
)

// A Kind is what an entry is about.
type Kind string

// The kinds. A folder is listed only when it cannot be read.
const (
	Link     Kind = "link"
	Manifest Kind = "manifest"
	Folder   Kind = "folder"
	Setting  Kind = "setting"
)

// A Verdict says where an entry leads.
type Verdict string

// The verdicts. Unresolved is for what could not be followed or read, and so may lead anywhere.
const (
	Inside     Verdict = "inside"
	Outside    Verdict = "outside"
	Protected  Verdict = "protected"
	Unresolved Verdict = "unresolved"
	// Variable and HooksOff are for a setting, which leads nowhere but weakens a guard.
	Variable Verdict = "variable"
	HooksOff Verdict = "hooks-off"
)

// An Entry is a link, one path in a manifest, or one of a project's settings for a client.
type Entry struct {
	Kind Kind `json:"kind"`
	// Path is that of the link or manifest, from the root and with slashes.
	Path    string  `json:"path"`
	Line    int     `json:"line,omitempty"`
	Field   string  `json:"field,omitempty"`
	Written string  `json:"written"`
	Target  string  `json:"target"`
	Verdict Verdict `json:"verdict"`
	Detail  string  `json:"detail,omitempty"`
	// Finding is set unless the verdict is Inside or the entry is excused.
	Finding bool `json:"finding"`
	// Excused is the reason that the config gives.
	Excused string `json:"excused,omitempty"`

	followed string // the absolute path that led to Target
	value    string // a setting's, which may be a secret and is never shown
}

// Acceptable is e as the state store keeps it.
func (e Entry) Acceptable() state.Link {
	return state.Link{Path: e.Path, Written: e.Written, Target: e.Target}
}

// A Report is what one scan found.
type Report struct {
	Version int    `json:"version"`
	Root    string `json:"root"`
	// Base is the commit whose entries were left out.
	Base     string  `json:"base,omitempty"`
	Files    int     `json:"files"`
	Findings int     `json:"findings"`
	Entries  []Entry `json:"entries"`
}

// Options say what to scan, and by which rules.
type Options struct {
	// Root is absolute and free of links.
	Root string
	// Paths says what is protected. Its workspace is Root alone.
	Paths  pathguard.Settings
	Except []config.ScanException
	// Base is a git revision. With it, only what was added since is reported.
	Base string
}

// Run scans a folder. The entries are sorted by path.
func Run(ctx context.Context, o Options) (*Report, error) {
	t := newTree(o.Root, o.Paths)
	found, err := t.walk(ctx)
	if err != nil {
		return nil, err
	}
	r := &Report{Version: 1, Root: o.Root, Files: found.files, Entries: found.entries}
	r.Entries = append(r.Entries, t.readManifests(ctx, found.manifests, readFile)...)
	if o.Base != "" {
		if err := t.keepAdded(ctx, r, o.Base); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(r.Entries, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Line, b.Line))
	})
	exceptions := t.compile(o.Except)
	for i := range r.Entries {
		if e := &r.Entries[i]; e.Verdict != Inside {
			e.Excused = exceptions.reason(t.abs(e.Path), e.Target)
			e.Finding = e.Excused == ""
			if e.Finding {
				r.Findings++
			}
		}
	}
	return r, ctx.Err()
}

// relative returns path from folder, with slashes, if it lies there.
func relative(folder, path string) (string, bool) {
	rel, ok := pathguard.Below(folder, path)
	return filepath.ToSlash(rel), ok
}
