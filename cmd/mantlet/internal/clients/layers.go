package clients

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// adminFolder returns where a client's administrator keeps its files.
func (m Machine) adminFolder(client Client) string {
	folder := map[Client]string{Claude: "/etc/claude-code", Codex: "/etc/codex"}[client]
	switch {
	case m.root != "":
		return filepath.Join(m.root, folder)
	case runtime.GOOS == "windows" && client == Codex:
		return filepath.Join(cmp.Or(m.Getenv("ProgramData"), `C:\ProgramData`), "OpenAI", "Codex")
	case runtime.GOOS == "windows":
		return `C:\Program Files\ClaudeCode`
	case runtime.GOOS == "darwin" && client == Claude:
		return "/Library/Application Support/ClaudeCode"
	}
	return folder
}

// admin returns those of an administrator's files that exist. One that cannot be read may forbid anything,
// so it is noted in r.unread.
func (r *reader) admin(client Client, paths ...string) (files []*file) {
	for _, path := range paths {
		f, err := r.open(client, path)
		if err != nil {
			r.noteUnread(err)
		} else if f.before != nil {
			files = append(files, f)
		}
	}
	return files
}

func (r *reader) noteUnread(err error) {
	if !slices.ContainsFunc(r.unread, func(known error) bool { return known.Error() == err.Error() }) {
		r.unread = append(r.unread, err)
	}
}

// filesIn returns the paths of the files in folder whose names have this end and are not hidden, in order.
func (r *reader) filesIn(folder, suffix string) (paths []string) {
	entries, err := os.ReadDir(folder)
	if errors.Is(err, os.ErrPermission) {
		r.noteUnread(err)
	}
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, suffix) && !strings.HasPrefix(name, ".") && !entry.IsDir() {
			paths = append(paths, filepath.Join(folder, name))
		}
	}
	return paths
}

// managedSettings returns the settings that an administrator gives Claude Code, the weakest first.
// The last is its copy of those that an organisation's account delivers.
func (r *reader) managedSettings() []*file {
	if r.managed == nil {
		folder := r.adminFolder(Claude)
		paths := append([]string{filepath.Join(folder, "managed-settings.json")}, r.filesIn(filepath.Join(folder, "managed-settings.d"), ".json")...)
		paths = append(paths, filepath.Join(filepath.Dir(r.claudeSettings()), "remote-settings.json"))
		r.managed = append([]*file{}, r.admin(Claude, paths...)...)
	}
	return r.managed
}

// managedServers returns the file whose servers are the only ones that Claude Code starts, or nil.
func (r *reader) managedServers() *file {
	return cmp.Or(r.admin(Claude, filepath.Join(r.adminFolder(Claude), "managed-mcp.json"))...)
}

// claudeLock returns the administrator's file that turns a switch on, or nil.
func (r *reader) claudeLock(key string) *file {
	if f := decider(r.managedSettings(), key); f != nil && read[bool](f, key) {
		return f
	}
	return nil
}

// pluginsOnly returns the administrator's file by which only plugins may bring "mcp" or "hooks", or nil.
func (r *reader) pluginsOnly(kind string) *file {
	const key = "strictPluginOnlyCustomization"
	for _, f := range r.managedSettings() {
		if slices.Contains(texts(f, key), kind) {
			return f
		}
	}
	return r.claudeLock(key)
}

// codexLayers are the files that make up Codex's config.
type codexLayers struct {
	system, user, managed, requirements *file // all but user may be nil
	profiles, projects                  []*file
}

// always returns the layers that apply whichever profile is chosen, the weakest first.
func (l codexLayers) always() []*file {
	return present(slices.Concat([]*file{l.system, l.user}, l.projects, []*file{l.managed})...)
}

func (r *reader) codexLayers() (l codexLayers, err error) {
	folder := r.adminFolder(Codex)
	managed := filepath.Join(folder, "managed_config.toml")
	if runtime.GOOS == "windows" && r.root == "" {
		managed = r.codexFile("managed_config.toml")
	}
	l.system = cmp.Or(r.admin(Codex, filepath.Join(folder, "config.toml"))...)
	l.managed = cmp.Or(r.admin(Codex, managed)...)
	l.requirements = cmp.Or(r.admin(Codex, filepath.Join(folder, "requirements.toml"))...)
	l.user, err = r.open(Codex, r.codexFile("config.toml"))
	if err != nil {
		return l, err
	}
	for _, path := range r.filesIn(r.codexFile(""), ".config.toml") {
		l.profiles = append(l.profiles, present(r.try(Codex, path))...)
	}
	trusts := func(folder string) bool { return read[string](l.user, "projects", folder, "trust_level") == "trusted" }
	for _, folder := range r.upwards() {
		path := filepath.Join(folder, ".codex", "config.toml")
		if (trusts(folder) || trusts(r.project())) && !sameFolder(path, l.user.path) {
			l.projects = append(present(r.try(Codex, path)), l.projects...)
		}
		if exists(filepath.Join(folder, ".git")) {
			break
		}
	}
	return l, nil
}

// decider returns the last of the layers that has a value at path, or nil.
func decider(layers []*file, path ...string) *file {
	for _, f := range slices.Backward(layers) {
		if f.get(path...) != nil {
			return f
		}
	}
	return nil
}

func present(files ...*file) []*file {
	return slices.DeleteFunc(files, func(f *file) bool { return f == nil })
}
