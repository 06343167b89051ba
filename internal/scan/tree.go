package scan

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/pathguard"
)

// A tree is the scanned folder, with the rules that judge where things in it lead.
type tree struct {
	root, home string
	rules      *pathguard.Rules
	// ambient is the root's own protection. It says nothing about any one link,
	// as when an installed plugin is scanned.
	ambient pathguard.Protection
	// nested holds, by the name of an open folder such as .claude, a protected name in it.
	nested map[string]string
}

func newTree(root string, s pathguard.Settings) *tree {
	t := &tree{root: root, home: s.Home, rules: pathguard.NewRules(s), nested: map[string]string{}}
	t.ambient = t.rules.Protected(root)
	for _, class := range s.Builtin {
		for _, pattern := range class.Patterns {
			if rest, ok := strings.CutPrefix(pattern, "**/"); ok {
				folder, name, _ := strings.Cut(rest, "/")
				t.nested[folder] = strings.ReplaceAll(name, "*", "x")
			}
		}
	}
	return t
}

func (t *tree) abs(rel string) string { return filepath.Join(t.root, filepath.FromSlash(rel)) }

func (t *tree) rel(abs string) string {
	rel, _ := relative(t.root, abs)
	return rel
}

func (t *tree) protection(abs string) pathguard.Protection {
	if p := t.rules.Protected(abs); p != t.ambient || !pathguard.IsBelow(t.root, abs) {
		return p
	}
	return pathguard.Protection{}
}

func describe(p pathguard.Protection) string { return fmt.Sprintf("%s: %s", p.Class, p.Pattern) }

// follow fills in where abs leads, for an entry that should stay in folder.
func (t *tree) follow(e *Entry, abs, folder string) {
	r := pathguard.Resolve(abs)
	e.followed, e.Target, e.Verdict, e.Detail = abs, r.Canonical, Inside, r.Problem
	switch p := t.protection(r.Canonical); {
	case r.Canonical == "":
		e.Verdict = Unresolved
	case p.Class != "":
		e.Verdict, e.Detail = Protected, describe(p)
	case !pathguard.IsBelow(folder, r.Canonical):
		e.Verdict = Outside
	case r.Problem != "":
		e.Verdict = Unresolved
	}
	if e.Detail == "" && r.Stamp.Kind == pathguard.Missing {
		e.Detail = "its target does not exist"
	}
}

func (t *tree) link(abs, written string) Entry {
	e := Entry{Kind: Link, Path: t.rel(abs), Written: written}
	// No clone brings the links in .git: the user made them, as for a hook.
	t.follow(&e, abs, t.root)
	if e.Verdict == Inside && !strings.HasPrefix(e.Path, ".git/") {
		if why := t.disguise(abs, e.Target); why != "" {
			e.Verdict, e.Detail = Protected, why
		}
	}
	return e
}

// disguise says how a link to an open place gives something protected an ordinary name.
func (t *tree) disguise(link, target string) string {
	if p := t.protection(link); p.Class != "" {
		return "its own name is protected, its target is not; " + describe(p)
	}
	for _, pair := range [][2]string{{link, target}, {target, link}} {
		if name, ok := t.nested[strings.ToLower(filepath.Base(pair[0]))]; ok {
			p := t.protection(filepath.Join(pair[0], name))
			if p.Class != "" && t.protection(filepath.Join(pair[1], name)).Class == "" {
				return "it gives another name to a folder of protected files; " + describe(p)
			}
		}
	}
	return ""
}

func (t *tree) unreadable(kind Kind, abs string, err error) Entry {
	if pathError := (*fs.PathError)(nil); errors.As(err, &pathError) {
		err = pathError.Err
	}
	return Entry{Kind: kind, Path: t.rel(abs), Target: abs, Verdict: Unresolved, Detail: "it cannot be read: " + err.Error(), followed: abs}
}
