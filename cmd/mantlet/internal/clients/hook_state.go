package clients

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mantlet-mcp/mantlet/internal/hook"
	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
)

// An installedHook is one command in a client's files that runs Mantlet's hook.
type installedHook struct {
	hookCommand
	file         *file
	event        string
	matcher      *string
	group, index int
}

// hooksIn returns the hooks in f that judge calls.
func hooksIn(f *file) []installedHook { return hooksAt(f, hook.Before) }

func hooksAt(f *file, event string) (found []installedHook) {
	if f == nil {
		return nil
	}
	for i, text := range read[[]jsontext.Value](f, "hooks", event) {
		var group struct {
			Matcher *string       `json:"matcher"`
			Hooks   []hookCommand `json:"hooks"`
		}
		// Another program's group, which may have any shape, hides none of the rest.
		_ = json.Unmarshal(text, &group, lenient)
		for j, h := range group.Hooks {
			if h.Type == "command" && hook.IsCommandLine(h.Command) {
				found = append(found, installedHook{h, f, event, group.Matcher, i, j})
			}
		}
	}
	return found
}

// line is what the client runs on this system.
func (h installedHook) line() string {
	if h.file.client == Codex && runtime.GOOS == "windows" {
		return cmp.Or(h.Windows, h.Command)
	}
	return h.Command
}

var plainMatcher = lazyregexp.New(`^[\w|]+$`)

// selects reports whether the client calls the hook for a tool. Both read plain names between bars as a list.
func (h installedHook) selects(tool string) bool {
	if h.matcher == nil || *h.matcher == "" || *h.matcher == "*" {
		return true
	}
	names := []string{tool}
	if tool == "apply_patch" {
		names = append(names, "Write", "Edit")
	}
	return slices.ContainsFunc(names, func(name string) bool {
		if plainMatcher().MatchString(*h.matcher) {
			return slices.Contains(strings.Split(*h.matcher, "|"), name)
		}
		matched, _ := regexp.MatchString(*h.matcher, name)
		return matched
	})
}

// hooksOff says which setting keeps a client from running the user's hooks, or else an administrator's.
func (r *reader) hooksOff(client Client, managed bool) string {
	if client == Codex {
		return r.codexHooksOff(managed)
	}
	layers := r.managedSettings()
	if !managed {
		if f := r.claudeLock("allowManagedHooksOnly"); f != nil {
			return f.path + " has allowManagedHooksOnly"
		}
		if f := r.pluginsOnly("hooks"); f != nil {
			return f.path + " has strictPluginOnlyCustomization"
		}
		layers = slices.Concat(r.existing([]string{r.claudeSettings()}), r.projectSettings(r.project()), layers)
	}
	if f := decider(layers, "disableAllHooks"); f != nil && read[bool](f, "disableAllHooks") {
		return f.path + " has disableAllHooks"
	}
	return ""
}

func (r *reader) codexHooksOff(managed bool) string {
	l, _ := r.codexLayers()
	if l.requirements != nil && !managed && read[bool](l.requirements, "allow_managed_hooks_only") {
		return l.requirements.path + " has allow_managed_hooks_only"
	}
	return featureOff(append(l.always(), present(l.requirements)...))
}

// featureOff says which of Codex's layers turns the feature off, under its name or its older one.
func featureOff(layers []*file) string {
	for _, key := range []string{"hooks", "codex_hooks"} {
		if f := decider(layers, "features", key); f != nil && read[bool](f, "features", key) {
			return ""
		} else if f != nil {
			return fmt.Sprintf("%s has features.%s = false", f.path, key)
		}
	}
	return ""
}

// codexAdminHooks returns the files whose hooks Codex runs without the user's trust.
func (r *reader) codexAdminHooks(l codexLayers) []*file {
	return append(present(l.requirements, l.system, l.managed), r.admin(Codex, filepath.Join(r.adminFolder(Codex), "hooks.json"))...)
}

var codexEvents = map[string]string{hook.Before: "pre_tool_use", hook.After: "post_tool_use"}

// codexDistrust says why Codex skips a hook of the user's or a project's. It keeps, by the hook's place in its file,
// a hash of what the user was shown.
func (h installedHook) codexDistrust(user *file) string {
	if bytes.HasPrefix(h.file.before, []byte(byteOrderMark)) && filepath.Ext(h.file.path) == ".json" {
		return "Codex cannot read " + h.file.path + ", as it starts with a byte order mark\nhint: save it as plain UTF-8"
	}
	const hint = "\nhint: start codex and run /hooks"
	why := "you have not trusted it in Codex" + hint
	for _, path := range []string{h.file.path, filepath.Join(realDir(h.file.path), filepath.Base(h.file.path))} {
		state := []string{"hooks", "state", fmt.Sprintf("%s:%s:%d:%d", path, codexEvents[h.event], h.group, h.index)}
		switch trusted := read[string](user, append(state, "trusted_hash")...); {
		case string(user.get(append(state, "enabled")...)) == "false":
			return "it is turned off in Codex" + hint
		case trusted == h.codexHash():
			return ""
		case trusted != "":
			why = "it has changed since you trusted it in Codex" + hint
		}
	}
	return why
}

// codexHash is the SHA-256 of the hook as compact JSON with sorted keys, with Codex's defaults filled in.
func (h installedHook) codexHash() string {
	handler := map[string]any{"type": "command", "command": h.line(), "timeout": cmp.Or(h.Timeout, 600), "async": h.Async}
	if h.Status != "" {
		handler["statusMessage"] = h.Status
	}
	identity := map[string]any{"event_name": codexEvents[h.event], "hooks": []any{handler}}
	if h.matcher != nil {
		identity["matcher"] = *h.matcher
	}
	text, _ := json.Marshal(identity, json.Deterministic(true))
	return fmt.Sprintf("sha256:%x", sha256.Sum256(text))
}
