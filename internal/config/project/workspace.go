package project

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/pathguard"
)

// Workspace returns the workspace that c gives this location, where no server sets its own.
func (s Location) Workspace(c *config.Config) []string {
	return s.workspace(c, s.project(c, Realpath), &config.Server{}, Realpath)
}

// Roots returns what a server is told when it asks for roots: its workspace. The
// filesystem server puts roots in place of its arguments and refuses all else, so
// it is also told the folders of paths.read and paths.write, the added folders and the temporary ones.
func (s Location) Roots(c *config.Config, server Resolved) []string {
	roots := slices.Clone(server.Workspace)
	if server.Preset != "filesystem" || server.Remote != nil || server.URL != "" {
		return roots
	}
	for _, pattern := range slices.Concat(c.Paths.Write, c.Paths.Read, s.AddedFolders(server.Workspace), s.temporaryFolders()) {
		folder := Realpath(pathguard.Literal(s.Abs(c, pattern)))
		if info, err := os.Stat(folder); err == nil && !info.IsDir() {
			folder = filepath.Dir(folder)
		}
		if !slices.Contains(roots, folder) {
			roots = append(roots, folder)
		}
	}
	return roots
}

// temporaryFolders returns those of this machine that exist.
func (s Location) temporaryFolders() (folders []string) {
	for _, folder := range []string{os.TempDir(), os.Getenv("CLAUDE_CODE_TMPDIR"), "/tmp", "/var/tmp"} {
		resolved, err := filepath.EvalSymlinks(folder)
		if err == nil && filepath.IsAbs(folder) && !isRoot(resolved) && resolved != s.Home && !slices.Contains(folders, resolved) {
			folders = append(folders, resolved)
		}
	}
	return folders
}

func (s Location) worksOnCheckout(workspace []string) bool {
	return s.checkout() != "" && slices.ContainsFunc(workspace, func(folder string) bool { return pathguard.IsBelow(folder, s.Checkout) })
}

// gitFolder returns the folder that all worktrees of the repository share.
func (s Location) gitFolder() string {
	if _, err := os.Stat(filepath.Join(s.Repository, ".git")); err != nil {
		return s.Repository // It is bare.
	}
	return filepath.Join(s.Repository, ".git")
}

// otherWorktrees returns the repository's checkouts outside a workspace that holds this one.
// Each must name the repository in turn, or a forged entry could open any folder.
func (s Location) otherWorktrees(workspace []string) (folders []string) {
	if !s.worksOnCheckout(workspace) {
		return nil
	}
	if s.gitFolder() != s.Repository {
		folders = append(folders, s.Repository)
	}
	entries, _ := os.ReadDir(filepath.Join(s.gitFolder(), "worktrees"))
	for _, entry := range entries {
		link := readLink(filepath.Join(s.gitFolder(), "worktrees", entry.Name(), "gitdir"), "")
		if link != "" && repositoryOf(filepath.Dir(link)) == s.Repository {
			folders = append(folders, filepath.Dir(link))
		}
	}
	return slices.DeleteFunc(folders, func(folder string) bool {
		return s.tooWide(folder) || slices.ContainsFunc(workspace, func(in string) bool { return pathguard.IsBelow(in, folder) })
	})
}
