// Package project says where Mantlet was started, and so which servers exist and what their workspace is.
package project

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/pathguard"
)

// Location is the place where Mantlet was started. Its paths are absolute and free of links.
type Location struct {
	Dir        string `json:"dir"`
	Home       string `json:"home"`       // empty when there is none
	Checkout   string `json:"checkout"`   // the git checkout or worktree around Dir, or empty
	Repository string `json:"repository"` // the main checkout of Checkout, or its bare repository

	// Claude and Codex are the clients' own folders, if a variable or a link has given them another name.
	Claude string `json:"claude,omitempty"`
	Codex  string `json:"codex,omitempty"`
}

// Find describes dir. It reads git's files itself, since running git would obey a cloned
// repository's settings and need git to be installed.
func Find(dir string) (Location, error) {
	var s Location
	abs, err := filepath.Abs(dir)
	if err == nil {
		s.Dir, err = filepath.EvalSymlinks(abs)
	}
	if err != nil {
		return Location{}, fmt.Errorf("cannot resolve the current folder: %w\nhint: start Mantlet in a folder that exists", err)
	}
	if home, err := os.UserHomeDir(); err == nil && filepath.IsAbs(home) {
		s.Home = Realpath(home)
	}
	s.Claude, s.Codex = s.movedFolder("CLAUDE_CONFIG_DIR", claudeFolder), s.movedFolder("CODEX_HOME", codexFolder)
	for at := s.Dir; ; at = filepath.Dir(at) {
		if info, err := os.Stat(filepath.Join(at, ".git")); err == nil {
			s.Checkout, s.Repository = at, at
			if !info.IsDir() {
				s.Repository = repositoryOf(at)
			}
			return s, nil
		}
		if isRoot(at) {
			return s, nil
		}
	}
}

// Realpath resolves the links in path, or only cleans it when it does not exist.
func Realpath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return filepath.Clean(path)
}

// repositoryOf returns the repository that checkout is a worktree of, else checkout.
//
// Anyone can write a .git file, so the repository must name the worktree in turn, from
// inside its own worktrees folder. The commondir file is not believed: a forged gitdir
// would bring its own.
func repositoryOf(checkout string) string {
	admin := readLink(filepath.Join(checkout, ".git"), "gitdir: ")
	if admin == "" || filepath.Base(filepath.Dir(admin)) != "worktrees" {
		return checkout
	}
	// Our own .git is not resolved: a link to a real worktree's would pass for it.
	back := readLink(filepath.Join(admin, "gitdir"), "")
	if back != filepath.Join(checkout, ".git") {
		return checkout
	}
	common := filepath.Dir(filepath.Dir(admin))
	if _, err := os.Stat(filepath.Join(common, "HEAD")); err != nil {
		return checkout
	}
	if filepath.Base(common) == ".git" {
		return filepath.Dir(common)
	}
	return common
}

// GitDir returns the folder that has a checkout's index, which for a worktree or a submodule is elsewhere.
func GitDir(checkout string) string {
	dotGit := filepath.Join(checkout, ".git")
	return cmp.Or(readLink(dotGit, "gitdir: "), dotGit)
}

// readLink returns the real path that one of git's one-line files names, or "".
func readLink(file, prefix string) string {
	data := pathguard.ReadRegular(file, 32<<10)
	target, ok := strings.CutPrefix(strings.TrimRight(string(data), "\r\n"), prefix)
	if data == nil || !ok {
		return ""
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(file), target)
	}
	return Realpath(target)
}
