package clients

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/configedit"
	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/config/project"
	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
	"github.com/mantlet-mcp/mantlet/internal/pathguard"
	"github.com/mantlet-mcp/mantlet/internal/wildcard"
)

// An entry is a server in Mantlet's config, as it is to be.
type entry struct {
	name, prefix string
	project      string // its key under projects; empty at the top level
	definition
	was    *config.Server // nil if this plan adds it
	from   []*server
	only   []string // as a client limited it
	copyOf *entry   // the top-level entry that it replaces in its project
}

const newConfig = `# Mantlet's servers. A tool is hidden until a list names it: mantlet allow SERVER TOOL
version: 1
`

func (p *Plan) readConfig() (err error) {
	p.configBefore, err = readBytes(p.setup.Config)
	if err != nil {
		return err
	}
	p.configAfter = p.configBefore
	if strings.TrimSpace(string(p.configBefore)) == "" {
		p.configAfter = []byte(newConfig)
	}
	p.config, err = config.ReadOverrides().Parse(p.setup.Config, p.configAfter)
	if err != nil {
		return err
	}
	for _, s := range p.config.AllServers() {
		p.entries = append(p.entries, &entry{name: s.Name, prefix: s.Prefix, project: s.Project, definition: withTokens(definitionOf(s)), was: s})
	}
	return nil
}

// projectKey spells a folder as the config does.
func (p *Plan) projectKey(folder string) string {
	for _, known := range p.config.Projects {
		if folder != "" && sameFolder(project.Location{Home: p.Home}.Abs(p.config, known.Path), folder) {
			return known.Path
		}
	}
	return folder
}

func (p *Plan) find(project, name string) *entry {
	if i := slices.IndexFunc(p.entries, func(e *entry) bool { return e.project == project && e.name == name }); i >= 0 {
		return p.entries[i]
	}
	return nil
}

var notInServerName = lazyregexp.New(`[^A-Za-z0-9_.-]`)

// fold gives what two names have in common if a client would take one for the other.
var fold = strings.NewReplacer("-", "_", ".", "_").Replace

// place finds s a name in the config. The same launch under the same name is one server, also with more folders.
func (p *Plan) place(s *server) *entry {
	project, base := p.projectKey(s.project), notInServerName().ReplaceAllString(s.name, "_")
	for n := 0; ; n++ {
		name := base
		if n > 0 {
			name += "_" + string(s.file.client)
		}
		if n > 1 {
			name += strconv.Itoa(n)
		}
		if e := p.find(project, name); e != nil && e.sameServer(&s.definition) && (e.was == nil || e.project != "" || !e.was.Scoped) {
			return e
		}
		clashes := func(e *entry) bool {
			if fold(e.name) != fold(name) || e.project != "" && e.project != project {
				return false
			}
			// In its project, a server may stand in for a top-level one, as long as no other client loses that.
			standsIn := e.sameLaunch(&s.definition) || len(e.from) == 1 && e.from[0].file.client == s.file.client
			return e.project == project || e.name != name || !standsIn
		}
		if !slices.ContainsFunc(p.entries, clashes) {
			e := &entry{name: name, prefix: name + "__", project: project, definition: s.definition}
			e.Allow, e.Ask, e.Deny, e.Preset = nil, nil, nil, s.asServer().SuggestPreset()
			if top := p.find("", name); top != nil && top.sameLaunch(&s.definition) {
				e.Ask, e.Deny, e.only = top.Ask, top.Deny, top.only
			}
			return e
		}
	}
}

// fit returns why the config cannot take e, by trying it.
func (p *Plan) fit(e *entry) error {
	if e.was != nil {
		return nil
	}
	_, err := configedit.Add(p.setup.Config, p.configAfter, map[string]any{e.name: e.definition}, serversOf(e.project)...)
	if err != nil {
		return errors.New(position().ReplaceAllString(guard.FirstLine(err), ""))
	}
	return nil
}

var position = lazyregexp.New(`^.*?:\d+: `)

// serversOf returns the keys that lead to a project's servers in the config.
func serversOf(project string) []string {
	if project == "" {
		return []string{"servers"}
	}
	return []string{"projects", project, "servers"}
}

// within returns the entry that holds one project's own rules for e. Put on e itself,
// they would allow or deny in every project.
func (p *Plan) within(folder string, e *entry) *entry {
	if e.project != "" {
		return e
	}
	project := p.projectKey(folder)
	if own := p.find(project, e.name); own != nil && own.sameLaunch(&e.definition) {
		return own
	}
	own := &entry{name: e.name, prefix: e.prefix, project: project, definition: e.definition, only: e.only, copyOf: e}
	// A copy of a server that the user has set up would lack its guards.
	if e.was != nil || p.find(project, e.name) != nil || p.fit(own) != nil {
		p.note("the rules of %s for %s are not in Mantlet's lists; give that project its own %[2]s in the config", folder, e.name)
		return own
	}
	p.entries = append(p.entries, own)
	return own
}

// list adds tools to one of e's lists. It loosens nothing that the config or a client has settled.
func (p *Plan) list(e *entry, standing config.Standing, tools ...string) {
	for _, tool := range tools {
		names := []string{tool}
		if e.only != nil && standing != config.Denied && !slices.Contains(e.only, tool) {
			names = slices.DeleteFunc(slices.Clone(e.only), func(name string) bool { return !wildcard.Match(tool, name) })
			p.note("%s: the %s rule for %s is held to the tools that a client had enabled, as all clients now share the lists", e.name, standing, tool)
		}
		for _, name := range names {
			if e.was == nil || stricter(standing, e.was.Standing(name)) {
				*e.list(standing) = join(*e.list(standing), name)
			}
		}
	}
}

// limit holds e to the tools that a client had enabled.
func (p *Plan) limit(e *entry, only []string) {
	if only == nil {
		return
	}
	if e.was != nil && slices.ContainsFunc(slices.Concat(e.Allow, e.Ask), func(tool string) bool { return !slices.Contains(only, tool) }) {
		p.note("%s: the config already lists more tools than the client had enabled, and all clients share its lists", e.name)
	}
	e.only = slices.DeleteFunc(slices.Clone(only), func(tool string) bool { return e.only != nil && !slices.Contains(e.only, tool) })
}

func stricter(a, b config.Standing) bool {
	return b == config.Unlisted || slices.Index(standings, a) < slices.Index(standings, b)
}

// writeConfig puts the entries into the config's text.
func (p *Plan) writeConfig() (err error) {
	fresh := map[string]map[string]any{} // by project, then by name
	for _, e := range p.entries {
		if e.copyOf != nil && slices.Equal(slices.Concat(e.Allow, e.Ask, e.Deny), slices.Concat(e.copyOf.Allow, e.copyOf.Ask, e.copyOf.Deny)) {
			continue
		}
		if e.was == nil {
			if fresh[e.project] == nil {
				fresh[e.project] = map[string]any{}
			}
			fresh[e.project][e.name] = e.definition
			p.added(e)
			continue
		}
		was := definitionOf(e.was)
		for _, standing := range slices.Backward(standings) {
			if more := (*e.list(standing))[len(*was.list(standing)):]; len(more) > 0 {
				p.configAfter, err = configedit.WithStanding(p.setup.Config, p.configAfter, e.project, e.name, standing, more)
				if err != nil {
					return err
				}
			}
		}
	}
	// Each edit reads the whole config again, so all the new projects are one.
	projects := map[string]any{}
	for _, project := range slices.Sorted(maps.Keys(fresh)) {
		if project != "" && !p.hasProject(project) {
			projects[project] = map[string]any{"servers": fresh[project]}
			continue
		}
		p.configAfter, err = configedit.Add(p.setup.Config, p.configAfter, fresh[project], serversOf(project)...)
		if err != nil {
			return err
		}
	}
	if len(projects) > 0 {
		p.configAfter, err = configedit.Add(p.setup.Config, p.configAfter, projects, "projects")
	}
	return err
}

func (p *Plan) hasProject(key string) bool {
	return slices.ContainsFunc(p.config.Projects, func(project config.Project) bool { return project.Path == key })
}

func (p *Plan) added(e *entry) {
	if e.copyOf != nil {
		p.note("%s has a copy under projects, with the rules that %s has for it", e.name, e.project)
	}
	if e.project != "" && sameFolder(e.project, p.Home) {
		p.note("%s was for the home folder alone, and now applies below it too", e.name)
	}
	for _, outer := range p.config.Projects {
		folder := project.Realpath(project.Location{Home: p.Home}.Abs(p.config, outer.Path))
		if e.project != folder && pathguard.IsBelow(folder, e.project) && !p.hasProject(e.project) {
			p.note("%s is now a project of its own, and no longer gets the settings of %s", e.project, outer.Path)
		}
	}
}
