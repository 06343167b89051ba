package clients

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/configedit"
)

// An Edit replaces one file.
type Edit struct {
	Path          string
	before, after []byte // nil for no file
	private       bool   // only its owner may read it afterwards
	client        Client // empty for Mantlet's config
	changes       []change
	secrets       []string // that its text may hold
}

// Removes reports whether the edit leaves no file.
func (e Edit) Removes() bool { return e.after == nil }

// collectEdits orders the files so that a client works at every point: the config, then the
// rules and hooks, then the servers.
func (p *Plan) collectEdits() {
	var secrets []string
	for _, e := range p.entries {
		written := e.asServer().Secrets(unset)
		secrets = append(secrets, written...)
		if e.was == nil && len(written) > 0 {
			p.note("%s has a secret written out in the config; keep that file out of version control, or write ${VAR}, or use `mantlet init --keyring`", e.name)
		}
	}
	if !bytes.Equal(p.configBefore, p.configAfter) {
		// A secret under any name may have moved in.
		p.Edits = append(p.Edits, Edit{Path: p.setup.Config, before: p.configBefore, after: p.configAfter, private: true, secrets: secrets})
		if info, err := os.Stat(p.setup.Config); err == nil && info.Mode().Perm()&0o044 != 0 {
			p.note("%s becomes readable by you alone", p.setup.Config)
		}
	}
	for _, f := range slices.Backward(p.files) {
		if len(f.changes) > 0 {
			p.Edits = append(p.Edits, Edit{Path: f.path, before: f.before, after: f.after(), client: f.client, changes: f.changes, secrets: secrets})
		}
	}
}

func unset(string) (string, bool) { return "", false }

// Apply backs the files up, records how to undo the plan, and writes it. If one file cannot be
// written, those before it are put back.
func (p *Plan) Apply() error {
	if len(p.Edits) == 0 {
		return nil
	}
	return withRecord(p.setup.StateDir, func(r *record) error {
		earlier := r.Steps
		for _, e := range p.Edits {
			if err := r.add(e); err != nil {
				return err
			}
		}
		// The record comes first, so that uninstall also undoes what a crash leaves half done.
		if err := r.save(); err != nil {
			return err
		}
		undone, err := r.write(p.Edits)
		if undone {
			r.Steps = earlier
			return errors.Join(err, r.save())
		}
		return err
	})
}

// write makes all of the edits or none. It reports whether it failed and left none.
func (r *record) write(edits []Edit) (undone bool, err error) {
	for i, e := range edits {
		err = configedit.Save(e.Path, r.folder, e.before, e.after, e.private)
		if err == nil {
			continue
		}
		for _, done := range slices.Backward(edits[:i]) {
			if stuck := configedit.Save(done.Path, r.folder, done.after, done.before, false); stuck != nil {
				return false, fmt.Errorf("cannot save %s: %w, nor put %s back: %w\nhint: fix that, then run `mantlet uninstall`", e.Path, err, done.Path, stuck)
			}
		}
		return true, fmt.Errorf("cannot save %s: %w\nhint: check that you may write to it and its folder, then try again; every file is as it was", e.Path, err)
	}
	return false, nil
}
