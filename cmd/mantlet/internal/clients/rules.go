package clients

import (
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/config/project"
	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
	"github.com/mantlet-mcp/mantlet/internal/wildcard"
)

var notInToolName = lazyregexp.New(`[^A-Za-z0-9_-]`)

// claudeName is how Claude Code spells a name within a tool's: one _ for each UTF-16 unit that it cannot keep.
func claudeName(name string) string {
	return notInToolName().ReplaceAllStringFunc(name, func(char string) string {
		return strings.Repeat("_", len(utf16.Encode([]rune(char))))
	})
}

// toolsOf returns the pattern for the tools of a server that a permission rule covers, or "".
func toolsOf(rule string, standing config.Standing, server string) string {
	rest, isMCP := strings.CutPrefix(rule, "mcp__")
	// Claude Code skips an MCP rule that has parentheses.
	if !isMCP || strings.Contains(rule, "(") {
		return ""
	}
	if tools, ok := strings.CutPrefix(rest, claudeName(server)+"__"); ok {
		return tools
	}
	servers, tools, named := strings.Cut(rest, "__")
	switch {
	// It also skips an allow rule that does not name its server in full.
	case !wildcard.Match(servers, claudeName(server)) || standing == config.Allowed && strings.Contains(servers, "*"):
		return ""
	case named:
		return tools
	}
	return "*"
}

// carryClaudeRules gives each rule for a moved server two homes. Mantlet's lists get it, and
// the client gets it again under the new name. Only one of them asks, and that is Mantlet where it can be.
func (p *Plan) carryClaudeRules(servers []*server) error {
	servers = slices.DeleteFunc(slices.Clone(servers), func(s *server) bool { return s.moved == nil || s.file.client != Claude })
	if len(servers) == 0 {
		return nil
	}
	state, user := p.try(Claude, p.claudeState()), p.try(Claude, p.claudeSettings())
	for _, f := range p.userSettings() {
		for _, s := range servers {
			if err := p.carry(f, user, s, true, func() *entry { return s.moved }); err != nil {
				return err
			}
		}
	}
	for _, project := range p.claudeProjects() {
		if err := p.carryProjectRules(state, project, servers); err != nil {
			return err
		}
	}
	return nil
}

func (p *Plan) carryProjectRules(state *file, project string, servers []*server) error {
	// A cloned repository must not list tools for itself.
	trusted := read[bool](state, ofProject(project, "hasTrustDialogAccepted")...) || p.setup.Repository && project == p.project()
	hasOwn := slices.ContainsFunc(servers, func(s *server) bool { return s.project == project })
	settings := p.projectSettings(project)
	for _, s := range servers {
		shadowed := slices.ContainsFunc(servers, func(o *server) bool { return o.name == s.name && o.project == project && o != s })
		if s.project != "" && s.project != project || shadowed {
			continue
		}
		target := func() *entry { return p.within(project, s.moved) }
		if s.project == "" && p.disabledIn(project, s) {
			p.list(target(), config.Denied, "*")
		}
		for _, f := range settings {
			folder := filepath.Dir(filepath.Dir(f.path))
			mayAllow := trusted || hasOwn && f.path == filepath.Join(folder, localSettings)
			if err := p.carry(f, p.localSettings(folder), s, mayAllow, target); err != nil {
				return err
			}
		}
	}
	return nil
}

// localSettings returns the user's own settings for a project, or nil if they cannot be edited.
// A repository's link must not decide which file Mantlet writes.
func (p *Plan) localSettings(folder string) *file {
	path := filepath.Join(folder, localSettings)
	resolved := filepath.Join(realDir(path), filepath.Base(path))
	if !sameFolder(filepath.Dir(filepath.Dir(resolved)), folder) || filepath.Base(filepath.Dir(resolved)) != ".claude" || project.Realpath(resolved) != resolved {
		p.note("%s is behind a link, and is left as it is", path)
		return nil
	}
	return p.try(Claude, path)
}

// carry takes the rules about s from one settings file. Their new spellings go to renamed, unless it is nil.
func (p *Plan) carry(from, renamed *file, s *server, mayAllow bool, target func() *entry) error {
	for _, standing := range standings {
		for _, rule := range texts(from, "permissions", string(standing)) {
			tools := toolsOf(rule, standing, s.name)
			switch {
			case tools == "":
				continue
			case standing != config.Denied && p.overruled(from):
				p.note("%s has the rule %s, which is not carried over: the administrator's rules alone count", from.path, rule)
				continue
			case standing == config.Allowed && !mayAllow:
				p.note("%s allows %s, which is not carried over: you have not trusted that folder in Claude Code", from.path, rule)
				continue
			}
			e, inClient := target(), standing
			p.list(e, standing, tools)
			if standing == config.Asked && mayAllow && p.asksForItself(e) {
				inClient = config.Allowed
			}
			if renamed != nil {
				if err := renamed.include(p.claudeRule(s.moved, tools), "permissions", string(inClient)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// overruled reports whether Claude Code skips the permission rules in f.
func (p *Plan) overruled(f *file) bool {
	return p.claudeLock("allowManagedPermissionRulesOnly") != nil && !slices.Contains(p.managedSettings(), f)
}

// claudeRule names tools of e as Claude Code knows them behind Mantlet.
func (p *Plan) claudeRule(e *entry, tools string) string {
	return "mcp__" + claudeName(p.ownNames[Claude]+"__"+e.prefix) + tools
}

// asksForItself reports whether a client may leave e's ask rules to Mantlet: they are in
// the config, and no server that the config had before answers to the same names.
func (p *Plan) asksForItself(e *entry) bool {
	return slices.Contains(p.entries, e) && !slices.ContainsFunc(p.entries, func(o *entry) bool {
		mine, theirs := fold(e.prefix), fold(o.prefix)
		overlaps := strings.HasPrefix(mine, theirs) || strings.HasPrefix(theirs, mine)
		return o != e && overlaps && (o.was != nil || o.prefix != e.prefix)
	})
}

// keepForbidden keeps from Claude Code a server that its settings forbid, and that another client brings.
func (p *Plan) keepForbidden(servers []*server) error {
	if _, has := p.ownNames[Claude]; !has {
		return nil
	}
	for _, s := range servers {
		if s.moved != nil && p.claudeForbids(s) != nil {
			p.note("Claude Code's settings forbid %s, so its tools are denied there", s.name)
			if err := p.try(Claude, p.claudeSettings()).include(p.claudeRule(s.moved, "*"), "permissions", string(config.Denied)); err != nil {
				return err
			}
		}
	}
	return nil
}
