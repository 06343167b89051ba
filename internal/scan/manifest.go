package scan

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/pathguard"
)

// A format is a kind of file that names paths.
type format int

const (
	plugin format = iota
	marketplace
	launcher // a plugin's hooks, servers or monitors
	claudeSettings
	codexSettings
)

// A manifest is a file that may exist, and the folder that it speaks for.
type manifest struct {
	file, folder string
	format       format
	// doubtful is for a name that other software uses too. Such a file is only
	// read for the fields that a client knows, and need not parse.
	doubtful bool
}

// places are where Claude Code and Codex look, from the folder that a manifest speaks for.
var places = [][]string{
	{".claude-plugin", "plugin.json"}, {".claude-plugin", "marketplace.json"},
	{".codex-plugin", "plugin.json"},
	{".cursor-plugin", "plugin.json"}, {".cursor-plugin", "marketplace.json"},
	{".agents", "plugins", "marketplace.json"}, {".agents", "plugins", "api_marketplace.json"},
	{".claude", "settings.json"}, {".claude", "settings.local.json"}, {".codex", "config.toml"},
}

// launchers are read from a plugin's folder without being named.
var launchers = []string{"hooks/hooks.json", ".mcp.json", "mcp.json", ".lsp.json", "monitors/monitors.json"}

func formatOf(name string) format {
	switch strings.ToLower(name) {
	case "plugin.json":
		return plugin
	case "settings.json", "settings.local.json":
		return claudeSettings
	case "config.toml":
		return codexSettings
	}
	return marketplace
}

// manifestsAt returns the manifest that name is, or those that may lie behind it
// if it is a link. Case is ignored, as on the machines where many clients run.
func manifestsAt(folder, name string, link bool) (found []manifest) {
	for _, place := range places {
		for i, part := range place {
			if !link && i < len(place)-1 || !strings.EqualFold(part, name) {
				continue
			}
			if above, ok := trimNames(folder, place[:i]); ok {
				file := filepath.Join(folder, name, filepath.Join(place[i+1:]...))
				found = append(found, manifest{file: file, folder: above, format: formatOf(place[len(place)-1])})
			}
		}
	}
	// Codex also takes a plugin.json at a plugin's top, and Claude Code a marketplace from any path.
	if found == nil && (strings.EqualFold(name, "plugin.json") || strings.EqualFold(name, "marketplace.json")) {
		return []manifest{{file: filepath.Join(folder, name), folder: folder, format: formatOf(name), doubtful: true}}
	}
	return found
}

func trimNames(folder string, names []string) (string, bool) {
	for _, name := range slices.Backward(names) {
		if !strings.EqualFold(filepath.Base(folder), name) {
			return "", false
		}
		folder = filepath.Dir(folder)
	}
	return folder, true
}

// A reader goes through manifests, and the files of theirs that name more paths.
type reader struct {
	*tree
	queue   []manifest
	current manifest
	entries []Entry
}

// readManifests returns the paths that leave their folders. read gives a file's content.
func (t *tree) readManifests(ctx context.Context, manifests []manifest, read func(abs string) ([]byte, error)) []Entry {
	r := &reader{tree: t, queue: manifests}
	seen := map[manifest]bool{}
	for len(r.queue) > 0 && ctx.Err() == nil {
		r.current, r.queue = r.queue[0], r.queue[1:]
		if seen[r.current] {
			continue
		}
		seen[r.current] = true
		// For a file outside, the link or path that leads there is reported, and nothing of the file.
		at := pathguard.Resolve(r.current.file)
		if at.Stamp.Kind == pathguard.Missing || !pathguard.IsBelow(t.root, at.Canonical) {
			continue
		}
		// A report would quote it. Yet silence would let a folder's name hide a plugin.
		if p := t.protection(at.Canonical); p.Secret && !r.current.isSettings() {
			r.entries = append(r.entries, t.unreadable(Manifest, r.current.file, errors.New("it is protected; "+describe(p))))
			continue
		}
		data, err := read(at.Canonical)
		var top *node
		if err == nil && r.current.format == codexSettings {
			top, err = parseTOML(data)
		} else if err == nil {
			top, err = parse(data)
		}
		if err == nil {
			r.document(top)
		} else if !r.current.doubtful {
			r.entries = append(r.entries, t.unreadable(Manifest, r.current.file, err))
		}
	}
	return r.entries
}

func (r *reader) document(top *node) {
	if strings.HasPrefix(top.get("$schema").text, "https://agent-plugins.org/") {
		r.current.doubtful = false
	}
	switch folder := r.current.folder; r.current.format {
	case plugin:
		r.plugin(top, folder)
	case marketplace:
		r.marketplace(top, folder)
	case launcher:
		r.inline(top, folder, false)
	case claudeSettings:
		r.claudeSettings(top)
	case codexSettings:
		r.codexSettings(top)
	}
}

func (r *reader) marketplace(top *node, folder string) {
	pluginRoot := top.get("metadata").get("pluginRoot")
	bare := cmp.Or(r.path(pluginRoot, pluginRoot.text, folder, folder), folder)
	top.each("plugins", func(list *node) {
		for _, entry := range list.children {
			// A plugin that is fetched lands in a folder that has no name yet.
			fetched := filepath.Join(folder, "(fetched)")
			own := fetched
			entry.each("source", func(source *node) { own = cmp.Or(r.source(source, folder, bare, fetched), fetched) })
			r.plugin(entry, own)
		}
	})
}

// source checks where a marketplace takes a plugin from, and returns that if it is on this machine.
func (r *reader) source(n *node, folder, bare, fetched string) (local string) {
	if n.kind == '"' {
		if strings.HasPrefix(n.text, ".") {
			bare = folder
		}
		return r.path(n, n.text, bare, folder)
	}
	n.each("url", func(url *node) { r.path(url, url.text, folder, folder) })
	remote := n.get("url").text != "" || n.get("repo").text != ""
	n.each("path", func(path *node) {
		if remote {
			r.path(path, path.text, fetched, fetched)
		} else {
			local = r.path(path, path.text, folder, folder)
		}
	})
	return local
}

// plugin checks a plugin's manifest, or its entry in a marketplace.
func (r *reader) plugin(n *node, folder string) {
	if !r.current.doubtful {
		for _, name := range launchers {
			r.launcher(filepath.Join(folder, name), folder)
		}
	}
	r.fields(n, folder)
}

func (r *reader) launcher(file, folder string) {
	if pathguard.IsBelow(r.root, file) && strings.EqualFold(filepath.Ext(file), ".json") {
		r.queue = append(r.queue, manifest{file: file, folder: folder, format: launcher})
	}
}

func (r *reader) fields(n *node, folder string) {
	for _, member := range n.children {
		switch member.key {
		case "commands", "agents", "skills", "outputStyles", "workflows", "themes", "apps", "onboardingSkill",
			"composerIcon", "logo", "logoDark", "screenshots":
			r.component(member, folder, false)
		case "hooks", "mcpServers", "lspServers", "monitors":
			r.component(member, folder, true)
		case "source", "$schema", "name", "description", "keywords", "tags", "defaultPrompt", "userConfig":
		default:
			// Fields come and go with the clients' versions, and all spell a path with a leading dot.
			if member.kind != '"' {
				r.fields(member, folder)
			} else if !r.current.doubtful && isRelative(member.text) {
				r.path(member, member.text, folder, folder)
			}
		}
	}
}

// component checks a path, a list of them, or the component itself written in place.
func (r *reader) component(n *node, folder string, launches bool) {
	switch {
	case n.kind == '"':
		if file := r.path(n, n.text, folder, folder); launches && pathguard.IsBelow(folder, file) {
			r.launcher(file, folder)
		}
	case n.kind == '[':
		for _, item := range n.children {
			r.component(item, folder, launches)
		}
	case launches:
		r.inline(n, folder, false)
	default:
		// Claude Code also takes commands as {name: {source: PATH}}.
		for _, named := range n.children {
			named.each("source", func(source *node) { r.path(source, source.text, folder, folder) })
		}
	}
}

// inline checks the definitions of hooks, servers and monitors.
func (r *reader) inline(n *node, folder string, runs bool) {
	runs = runs || slices.Contains([]string{"command", "args", "cwd", "env", "workspaceFolder", "headersHelper"}, n.key)
	for _, word := range pathWords(n.text, runs) {
		r.path(n, word, folder, folder)
	}
	for _, child := range n.children {
		r.inline(child, folder, runs)
	}
}
