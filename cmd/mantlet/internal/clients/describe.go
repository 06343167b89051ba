package clients

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/guard"
)

// A Move is a server that leaves a client's file for Mantlet's config.
type Move struct {
	From    string // the client's title, or its file
	Name    string
	Project string // its key under projects; empty at the top level
	Preset  string
	New     bool // the config did not have it
	// Copies are the projects that get a copy of it, for their own rules.
	Copies           []string
	Allow, Ask, Deny []string
	Only             []string // the tools that a client had limited it to; nil for no limit
}

func (p *Plan) describe(servers []*server) {
	for _, s := range servers {
		e := s.moved
		if e == nil {
			continue
		}
		move := Move{
			From: s.file.client.title(), Name: e.name, Project: e.project, Preset: e.Preset, New: e.was == nil,
			Allow: e.Allow, Ask: e.Ask, Deny: e.Deny, Only: e.only,
		}
		if s.file.client == Other {
			move.From = s.file.path
		}
		for _, c := range p.config.AllServers() {
			if own := p.find(c.Project, c.Name); own != nil && own.copyOf == e {
				move.Copies = append(move.Copies, c.Project)
			}
		}
		p.Moves = append(p.Moves, move)
		if e.name != s.name {
			why := ""
			if slices.ContainsFunc(p.entries, func(o *entry) bool { return o.name == s.name }) {
				why = ", since another " + s.name + " there is started differently; remove either from the config if you need just one"
			}
			p.note("%s of %s is named %s in Mantlet%s", s.name, move.From, e.name, why)
		}
		if s.signsIn || e.URL != "" && !e.hasCredential() {
			p.note("%s needs a new login if the client was signed in to it: mantlet login %[1]s", e.name)
		}
		if len(s.lost) > 0 {
			p.note("%s: not carried over: %s", e.name, strings.Join(s.lost, ", "))
		}
		for _, name := range e.variables() {
			if _, err := e.asServer().Expand(func(other string) (string, bool) { return "", other != name }); err != nil && strings.Contains(err.Error(), "variable "+name+" ") && p.Getenv(name) == "" {
				p.note("%s needs the variable %s, which is not set here", e.name, name)
			}
		}
		p.noteFolders(e)
		started := e.asServer()
		started.Preset = e.Preset
		if hosts := started.SuggestHosts(); hosts != "" && move.New {
			p.note("%s can reach any host; to hold it to its service, add %s to it in the config", e.name, hosts)
		}
		if e.Command != "" && s.file.client != Codex {
			p.note("a server no longer gets all of the client's variables; if it needs one, add that to its `env` in the config")
		}
	}
	if len(p.entries) == 0 {
		p.note("Mantlet has no server yet: add one to a client, and run `mantlet init` again")
	}
	if len(p.ownNames) > 1 && len(p.Moves) > 0 {
		p.note("the clients share one config, so each now sees the listed tools of the others' servers too")
	}
	for _, err := range p.skipped {
		p.note("skipped %s", guard.FirstLine(err))
	}
	if _, has := p.ownNames[Claude]; has && len(p.Moves) > 0 && slices.Contains(slices.Collect(maps.Values(read[map[string]bool](p.try(Claude, p.claudeSettings()), "enabledPlugins"))), true) {
		p.note("servers that come with Claude Code's plugins stay outside Mantlet")
	}
}

func (e *entry) hasCredential() bool {
	return len(e.asServer().Secrets(func(string) (string, bool) { return "a value of the variable", true })) > 0 || e.hasAuthorization()
}

// noteFolders warns a server with checked paths that its arguments no longer decide where it may go.
func (p *Plan) noteFolders(e *entry) {
	if e.Preset != "filesystem" && e.Preset != "git" {
		return
	}
	for _, arg := range e.Args {
		if info, err := os.Stat(arg); err == nil && info.IsDir() && filepath.IsAbs(arg) && !sameFolder(arg, cmp.Or(e.project, p.project())) {
			p.note("%s is now held to the project that the client is started in; to keep %s, add it to paths.read or paths.write in the config", e.name, arg)
		}
	}
}
