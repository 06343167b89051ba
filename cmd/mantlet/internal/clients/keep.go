package clients

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mantlet-mcp/mantlet/internal/config"
)

// holdBack leaves each server in its client that could get past a client's rules behind Mantlet.
// The clients share one config, so the rules of a client that is not being set up count too.
func (p *Plan) holdBack(servers []*server) {
	layers, _ := p.codexLayers()
	inCodex, _ := p.codexServers()
	inClaude, _ := p.claudeServers()
	_, setsClaudeUp := p.ownNames[Claude]
	claudeShares := setsClaudeUp || slices.ContainsFunc(inClaude, func(s *server) bool { return s.guarded })
	codexShares := exists(p.codexFile("")) || p.ownNames[Codex] != ""
	if f := layers.requirements; f != nil && f.get(codexKey) != nil {
		codexShares = codexShares && (f.get(codexKey, ownName) != nil || slices.ContainsFunc(inCodex, func(s *server) bool { return s.guarded && !s.off }))
	}
	// Else keepForbidden denies the server's tools in the user's own settings.
	userRulesHold := setsClaudeUp && p.claudeLock("allowManagedPermissionRulesOnly") == nil
	for _, s := range servers {
		if s.guarded || s.stays != "" {
			continue
		}
		s.stays = p.barred(s)
		if f := p.claudeForbids(s); f != nil && claudeShares && !userRulesHold && s.file.client != Claude {
			s.stays = f.path + " forbids it to Claude Code, which would get it through Mantlet"
		}
		if codexShares && s.file.client != Codex && layers.forbid(s) {
			s.stays = layers.requirements.path + " forbids it to Codex, which would get it through Mantlet"
		}
		for _, twin := range slices.Concat(inClaude, inCodex) {
			shares := map[Client]bool{Claude: claudeShares, Codex: codexShares}[twin.file.client]
			if shares && twin.name == s.name && twin.sameLaunch(&s.definition) {
				s.alsoIn = append(s.alsoIn, twin.file.client)
			}
			if codexShares && twin.limitedBy != nil && (twin.name == s.name || twin.sameLaunch(&s.definition)) {
				s.stays = twin.limitedBy.path + " limits it in Codex, which would get all of it through Mantlet"
			}
		}
		for _, f := range slices.Concat(p.managedSettings(), p.codexAdminHooks(layers)) {
			if (f.client == s.file.client || f.client == Claude && claudeShares || f.client == Codex && codexShares) && hooksInto(f, s.name) {
				s.stays = f.path + " has a hook for its tools, which would miss them under their new names"
			}
		}
	}
	for _, e := range p.entries {
		if p.ownNames[Codex] != "" && layers.forbid(&server{name: e.name, definition: e.definition}) {
			p.note("%s is in Mantlet's config, though not in %s; remove it unless the administrator admits it behind Mantlet", e.name, layers.requirements.path)
		}
	}
}

// hooksInto reports whether f has a hook whose matcher would miss a server's tools behind Mantlet.
func hooksInto(f *file, name string) bool {
	return slices.ContainsFunc(f.names("hooks"), func(event string) bool {
		return slices.ContainsFunc(read[[]hookGroup](f, "hooks", event), func(group hookGroup) bool {
			n := renaming{server: claudeName(name), own: "mcp__" + ownName + "__", prefix: claudeName(name) + "__"}
			renamed, ok := n.matcher(group.Matcher)
			return !ok || renamed != group.Matcher
		})
	})
}

// carryManagedRules gives Mantlet's lists what Claude Code's administrator denies or has asked about, whichever
// client brought the server. One that the config has already gets the denials.
func (p *Plan) carryManagedRules() {
	for _, f := range p.managedSettings() {
		for _, e := range p.entries {
			names, kept := []string{e.name}, []config.Standing{config.Denied}
			for _, s := range e.from {
				names = join(names, s.name)
			}
			if len(e.from) > 0 {
				kept = append(kept, config.Asked)
			}
			for _, standing := range kept {
				for _, rule := range texts(f, "permissions", string(standing)) {
					for _, name := range names {
						if tools := toolsOf(rule, standing, name); tools != "" {
							p.list(e, standing, tools)
						}
					}
				}
			}
		}
	}
}

// admitted returns why a client would not start its entry for Mantlet.
func (p *Plan) admitted(own *server) error {
	var by *file
	switch own.file.client {
	case Claude:
		by = p.claudeForbids(own)
	case Codex:
		if layers, _ := p.codexLayers(); layers.forbid(own) {
			by = layers.requirements
		}
	}
	if by == nil {
		return nil
	}
	what := "its list of servers"
	if own.file.client == Claude && cmp.Or(p.managedServers(), p.pluginsOnly("mcp")) == nil {
		what = "allowedMcpServers or deniedMcpServers"
	}
	return fmt.Errorf("%s: %s would keep %s from starting Mantlet\nhint: have the server %s admitted there first, as %q; or set up another client alone, with --client",
		by.path, what, own.file.client.title(), own.name, append([]string{own.Command}, own.Args...))
}
