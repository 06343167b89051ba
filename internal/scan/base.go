package scan

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/config/project"
	"github.com/mantlet-mcp/mantlet/internal/pathguard"
)

// A base is the commit at which a branch left the one that it is to join.
type base struct {
	commit string
	top    string // of the checkout
	files  map[string]object
	blobs  *blobs
	// aside holds what the branch cannot have brought: .git, what git ignores
	// and does not track, and submodules that are still at the same commit.
	aside map[string]bool
}

func openBase(ctx context.Context, root, ref string) (*base, error) {
	top, err := git{root}.output(ctx, "rev-parse", "--show-toplevel")
	b := &base{top: project.Realpath(top), aside: map[string]bool{".git": true}}
	if err == nil && !pathguard.IsBelow(b.top, root) {
		err = fmt.Errorf("git takes its files to be in %s", top)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot compare %s with a base: %w\nhint: --base needs git, and a folder in a checkout", root, err)
	}
	g := git{b.top}
	commit, err := g.output(ctx, "rev-parse", "--verify", "--end-of-options", ref+"^{commit}")
	if err == nil {
		b.commit, err = g.output(ctx, "merge-base", commit, "HEAD")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot find a commit that %q and HEAD share: %w\nhint: check the name, and fetch its history; in GitHub Actions, check out with fetch-depth: 0", ref, err)
	}
	b.files, err = g.files(ctx, b.commit)
	if err != nil {
		return nil, err
	}
	if err := b.setSubmodulesAside(ctx, g); err != nil {
		return nil, err
	}
	ignored, err := g.output(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	if err != nil {
		return nil, err
	}
	for name := range strings.SplitSeq(ignored, "\x00") {
		b.aside[strings.TrimSuffix(name, "/")] = true
	}
	b.blobs, err = g.blobs(ctx)
	return b, err
}

// setSubmodulesAside lists HEAD only if the base has one, which most do not.
func (b *base) setSubmodulesAside(ctx context.Context, g git) (err error) {
	var head map[string]object
	for name, o := range b.files {
		if o.mode != modeSubmodule {
			continue
		}
		if head == nil {
			head, err = g.files(ctx, "HEAD")
			if err != nil {
				return err
			}
		}
		b.aside[name] = head[name] == o
	}
	return nil
}

// keepAdded takes out of r what already led to the same place where HEAD left ref.
func (t *tree) keepAdded(ctx context.Context, r *Report, ref string) error {
	b, err := openBase(ctx, t.root, ref)
	if err != nil {
		return err
	}
	defer b.blobs.close()

	// A path that only moved to another line or field is not new.
	identity := func(e Entry) Entry {
		e.Line, e.Field = 0, e.name()
		return e
	}
	old := map[Entry]bool{}
	for _, e := range t.readManifests(ctx, b.manifests(t.root), b.read) {
		old[identity(e)] = true
	}
	r.Base, r.Entries = b.commit, slices.DeleteFunc(r.Entries, func(e Entry) bool {
		file := t.abs(e.Path)
		known := b.isAside(file) || e.Kind == Link && e.Written != "" || old[identity(e)]
		return known && b.sameWay(file) && b.sameWay(e.followed)
	})
	return b.blobs.err
}

func (b *base) manifests(root string) (found []manifest) {
	for name, o := range b.files {
		if file := filepath.Join(b.top, name); pathguard.IsBelow(root, file) {
			found = append(found, manifestsAt(filepath.Dir(file), filepath.Base(file), o.mode == modeLink)...)
		}
	}
	return found
}

func (b *base) read(abs string) ([]byte, error) {
	rel, _ := relative(b.top, abs)
	if o, ok := b.files[rel]; ok && o.mode != modeSubmodule {
		return b.blobs.read(o.id)
	} else if b.isAside(abs) {
		return readFile(abs)
	}
	return nil, fs.ErrNotExist
}

func (b *base) isAside(abs string) bool {
	rel, ok := relative(b.top, abs)
	for ; ok && rel != "."; rel = path.Dir(rel) {
		if b.aside[rel] {
			return true
		}
	}
	return !ok
}

// sameWay reports whether abs meets the same links as it did. A link that nobody
// touched leads elsewhere once one on its way is added, changed or removed.
func (b *base) sameWay(abs string) bool {
	for name, written := range pathguard.Trail(abs) {
		if b.isAside(name) {
			continue
		}
		var was []byte
		if rel, _ := relative(b.top, name); b.files[rel].mode == modeLink {
			was, _ = b.blobs.read(b.files[rel].id)
		}
		if filepath.ToSlash(written) != string(was) {
			return false
		}
	}
	return true
}
