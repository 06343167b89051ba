package clients

import (
	"bytes"
	"fmt"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/config/environment"
	"github.com/mantlet-mcp/mantlet/internal/hook"
	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
)

// A hookGroup is an item of a list under hooks, in either client.
type hookGroup struct {
	Matcher string        `json:"matcher,omitzero"`
	Hooks   []hookCommand `json:"hooks"`
}

type hookCommand struct {
	Type    string  `json:"type"`
	Command string  `json:"command"`
	Windows string  `json:"commandWindows,omitzero"` // what Codex runs there in its place
	Timeout float64 `json:"timeout"`
	Async   bool    `json:"async,omitzero"`
	If      string  `json:"if,omitzero"`
	Status  string  `json:"statusMessage,omitzero"`
}

// hookEvents are those at which each client runs the hook.
var hookEvents = map[Client][]string{Claude: {hook.Before, hook.After, hook.SessionStart}, Codex: {hook.Before, hook.After}}

// setsVariables matches a line with settings of the user's own. Init has only ever set the state folder that way.
var setsVariables = lazyregexp.New(`--trust-env|MANTLET_([A-RT-Z]|STATE=)`)

// codexShell returns the program and flags with which Codex runs a hook: the user's shell, if it knows that kind.
func (m Machine) codexShell() []string {
	shell := m.Getenv("SHELL")
	switch name := filepath.Base(shell); {
	case runtime.GOOS == "windows":
		return []string{"powershell", "-NoProfile", "-Command"}
	case name == "pwsh":
		return []string{shell, "-NoProfile", "-Command"}
	case name == "bash" || name == "zsh":
		return []string{shell, "-c"}
	}
	return []string{"sh", "-c"}
}

// wantedHook returns the hook as init writes it.
func (p *Plan) wantedHook(from source) (hookGroup, error) {
	flags := p.placeFlags(from)
	for _, name := range []string{"TMPDIR", "CLAUDE_CODE_TMPDIR"} {
		if folder := p.Getenv(name); filepath.IsAbs(folder) && !environment.IsSystemTemporary(folder, p.Home) {
			flags = append(flags, "--set-env", name+"="+folder)
		}
	}
	line, err := hook.CommandLine(p.setup.Program, flags...)
	h := hookCommand{Type: "command", Command: line, Timeout: hook.ClientTimeout}
	if from.file.client == Codex {
		h.Windows = hook.PowerShellLine(p.setup.Program, flags...)
		if slices.Contains(p.codexShell(), "-Command") {
			h.Command = h.Windows
		}
	}
	return hookGroup{hook.Matcher, []hookCommand{h}}, err
}

func (p *Plan) installHook(from source) error {
	client := from.file.client
	path := map[Client]string{Claude: p.claudeSettings(), Codex: p.codexFile("hooks.json")}[client]
	if path == "" {
		if p.setup.Hooks {
			p.note("the hook is for Claude Code and Codex, and is not installed in another client")
		}
		return nil
	}
	// A hook whose program is gone refuses every call, and one that names no places reads the wrong ones. Both follow unasked.
	outdated := func(h installedHook) bool {
		forThisConfig := !strings.Contains(h.Command, "--config") || strings.Contains(h.Command, filepath.ToSlash(p.setup.Config))
		return slices.Contains(p.stale, client) || forThisConfig && !namesPlaces(h.Command)
	}
	if !p.setup.Hooks && !slices.ContainsFunc(hooksIn(p.try(client, path)), outdated) {
		return nil
	}
	f, err := p.open(client, path)
	if err != nil {
		return err
	}
	if why := p.hooksOff(client, false); why != "" {
		p.note("%s, so the hook does not run", why)
	}
	want, err := p.wantedHook(from)
	if err != nil {
		return err
	}
	if client == Codex && bytes.HasPrefix(f.before, []byte(byteOrderMark)) {
		return fmt.Errorf("%s:1: Codex cannot read this file, as it starts with a byte order mark\nhint: save it as plain UTF-8", path)
	}
	changes := len(f.changes)
	for _, event := range hookEvents[client] {
		if event == hook.SessionStart {
			want.Matcher = ""
		}
		kept, err := placeHook(f, event, want)
		if err != nil {
			return err
		}
		if kept != nil && event == hook.Before {
			p.note("%s keeps the hook as you wrote it: %s", path, kept.Command)
			// The other events must go by the same config.
			want.Hooks = []hookCommand{{Type: "command", Command: kept.Command, Windows: kept.Windows, Timeout: hook.ClientTimeout}}
		}
	}
	if client == Codex && len(f.changes) > changes {
		p.note("Codex runs the hook only once you trust it: start codex and run /hooks")
	}
	return nil
}

// placeHook puts want under an event, unless that has a hook that the user wrote, which it returns.
func placeHook(f *file, event string, want hookGroup) (kept *hookCommand, _ error) {
	for _, group := range read[[]hookGroup](f, "hooks", event) {
		i := slices.IndexFunc(group.Hooks, func(h hookCommand) bool { return h.Command == want.Hooks[0].Command || hook.IsCommandLine(h.Command) })
		if i < 0 {
			continue
		}
		// One that init wrote gives way. It keeps its place, by which Codex remembers its trust in the others.
		byHand := len(group.Hooks) > 1 || group.Hooks[0].Timeout != hook.ClientTimeout || setsVariables().MatchString(group.Hooks[i].Command)
		if reflect.DeepEqual(group, want) || !byHand && f.exchange(group, want, "hooks", event) {
			return nil, nil
		}
		return &group.Hooks[i], nil
	}
	return nil, f.include(want, "hooks", event)
}
