package hook

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/config/project"
	"github.com/mantlet-mcp/mantlet/internal/pathguard"
)

// Scratch returns a test for the places outside any workspace where a client
// has its agent write: temporary files, plans and memory.
func Scratch(home string, env func(string) string) func(path string) bool {
	var places []string
	add := func(folder string, below ...string) {
		if !filepath.IsAbs(folder) {
			return
		}
		for _, name := range below {
			places = append(places, filepath.Join(folder, name), filepath.Join(project.Realpath(folder), name))
		}
	}
	for _, folder := range []string{os.TempDir(), env("CLAUDE_CODE_TMPDIR"), "/tmp", "/var/tmp"} {
		add(folder, ".")
	}
	temporary := len(places)
	add(ClaudeFolder(home, env), "plans", "projects/*/memory", "agent-memory")
	add(CodexFolder(home, env), "memories")

	atHome := pathguard.NewRules(pathguard.Settings{Workspace: []string{home}})
	return func(path string) bool {
		for i, place := range places {
			// A container's home may be below /tmp, and is no less a home for that.
			if i < temporary && home != "" && atHome.Inside(path) && (!atHome.Inside(place) || place == home) {
				continue
			}
			if pathguard.NewRules(pathguard.Settings{Write: []string{place}}).Zone(path) == pathguard.ZoneWrite {
				return true
			}
		}
		return false
	}
}

// Scratch is [Scratch] for this call. A variable that moves a client's folder counts only
// if the client shows that it is there, by keeping its transcript in it.
func (c *Call) Scratch(home string, env func(string) string) func(path string) bool {
	return Scratch(home, func(name string) string {
		value := env(name)
		if (name == "CLAUDE_CONFIG_DIR" || name == "CODEX_HOME") && !holds(value, c.Transcript) {
			return ""
		}
		return value
	})
}

// ClaudeFolder is where Claude Code keeps its files.
func ClaudeFolder(home string, env func(string) string) string {
	return cmp.Or(env("CLAUDE_CONFIG_DIR"), filepath.Join(home, ".claude"))
}

// CodexFolder is where Codex keeps its files.
func CodexFolder(home string, env func(string) string) string {
	return cmp.Or(env("CODEX_HOME"), filepath.Join(home, ".codex"))
}

func holds(folder, path string) bool {
	return filepath.IsAbs(folder) && pathguard.NewRules(pathguard.Settings{Workspace: []string{folder, project.Realpath(folder)}}).Inside(path)
}

// IsSpare reports whether path, though it is named like a client's settings, is a copy in a temporary folder that this client does not read.
func (c *Call) IsSpare(path, home string, env func(string) string) bool {
	if !Scratch(home, env)(path) || holds(ClaudeFolder(home, env), path) || holds(CodexFolder(home, env), path) {
		return false
	}
	// Clients look for settings in their own folder, and in those above it.
	owner := filepath.Dir(path)
	for dir := path; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if name := strings.ToLower(filepath.Base(dir)); name == ".claude" || name == ".codex" {
			owner = filepath.Dir(dir)
		}
	}
	return !slices.ContainsFunc([]string{c.Project, c.Dir}, func(dir string) bool { return holds(owner, dir) || holds(owner, project.Realpath(dir)) })
}
