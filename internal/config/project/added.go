package project

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"github.com/mantlet-mcp/mantlet/internal/pathguard"
)

// AddedFolders returns the folders outside a workspace in which the user has an agent work too: the
// repository's other worktrees, and those that the user's own settings or flags of a client name.
func (s Location) AddedFolders(workspace []string) []string {
	folders, top := s.otherWorktrees(workspace), cmp.Or(s.checkout(), s.Dir)
	// A server that the config keeps to other folders gets none of the client's.
	if !slices.Contains(workspace, top) && !slices.Contains(workspace, s.Dir) {
		return folders
	}
	var codex struct {
		Sandbox struct {
			Roots []string `toml:"writable_roots"`
		} `toml:"sandbox_workspace_write"`
	}
	var named []string
	if s.Home != "" {
		// Settings that do not parse open nothing.
		_ = toml.Unmarshal(ReadSettings(cmp.Or(s.Codex, filepath.Join(s.Home, codexFolder)), "config.toml"), &codex)
		named = slices.Concat(codex.Sandbox.Roots, additionalDirectories(cmp.Or(s.Claude, filepath.Join(s.Home, claudeFolder)), "settings.json"))
	}
	if s.hasOwnLocalSettings() {
		named = append(named, additionalDirectories(filepath.Join(s.Checkout, claudeFolder), localSettings)...)
	}
	for _, name := range flaggedFolders() {
		named = append(named, s.from(s.Dir, name))
	}
	for _, name := range named {
		folder := Realpath(s.from(top, name))
		if info, err := os.Stat(folder); err == nil && info.IsDir() && !isRoot(folder) {
			folders = append(folders, folder)
		}
	}
	return folders
}

const localSettings = "settings.local.json"

func additionalDirectories(folder, name string) []string {
	var settings struct {
		Permissions struct{ AdditionalDirectories []string }
	}
	_ = json.Unmarshal(ReadSettings(folder, name), &settings)
	return settings.Permissions.AdditionalDirectories
}

// ReadSettings returns the text of a client's file, of any size, or nil.
func ReadSettings(folder, name string) []byte {
	return bytes.TrimPrefix(pathguard.ReadRegular(filepath.Join(folder, name), math.MaxInt64), []byte("\ufeff"))
}

// hasOwnLocalSettings reports whether the file in which Claude Code keeps the user's choices for a project did not
// come with the clone: git's index has neither its name, nor its folder as a link or a submodule.
func (s Location) hasOwnLocalSettings() bool {
	file := filepath.Join(s.Checkout, claudeFolder, localSettings)
	if _, err := os.Stat(file); err != nil || s.checkout() == "" || Realpath(file) != file {
		return false
	}
	admin := GitDir(s.Checkout)
	index := bytes.ToLower(ReadSettings(admin, "index"))
	// Version 4 abbreviates names, and a split index keeps them elsewhere.
	shared, _ := filepath.Glob(filepath.Join(admin, "sharedindex.*"))
	return len(index) > 8 && index[7] < 4 && shared == nil &&
		!bytes.Contains(index, []byte(claudeFolder+"/"+localSettings)) && !bytes.Contains(index, []byte(claudeFolder+"\x00"))
}
