package clients

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/configedit"
	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/guard"
)

// A Setup is what `mantlet init` is asked to do. Its paths are absolute.
type Setup struct {
	Machine
	Program, Config, StateDir string

	Client     Client   // empty for each that is installed, or for none beside From
	From       []string // other clients' files
	Repository bool     // also take the servers in the repository's .mcp.json
	Hooks      bool
	Keyring    bool // afterwards, move the config's tokens to the keyring
}

// A Plan is all that `mantlet init` would change. Nothing is written until [Plan.Apply].
type Plan struct {
	Moves []Move
	// Offered are the repository's own servers, which Setup.Repository would take, each with its launch.
	Offered []string
	Notes   []string // what is not carried over, and what the user still has to do
	Edits   []Edit

	*reader
	setup                     Setup
	config                    *config.Config
	configBefore, configAfter []byte
	entries                   []*entry
	restrictions              []restriction
	ownNames                  map[Client]string // what each client calls Mantlet
	stale                     []Client          // those whose entry named a program that is gone
}

// Config is Mantlet's config as it would be.
func (p *Plan) Config() *config.Config { return p.config }

// A source is a client's own file, which is to have Mantlet as its one server.
type source struct {
	file    *file
	key     string
	servers []*server
}

func (p *Plan) note(format string, args ...any) {
	p.Notes = join(p.Notes, fmt.Sprintf(format, args...))
}

// Prepare reads the clients' files and the config. It starts nothing.
func Prepare(setup Setup) (*Plan, error) {
	p := &Plan{setup: setup, reader: newReader(setup.Machine), ownNames: map[Client]string{}}
	if err := p.readConfig(); err != nil {
		return nil, err
	}
	sources, err := p.sources()
	if err != nil {
		return nil, err
	}
	var servers []*server
	for _, from := range sources {
		servers = append(servers, from.servers...)
		p.ownNames[from.file.client] = ownName
		if from.own() != nil {
			p.ownNames[from.file.client] = from.own().name
		}
	}
	p.holdBack(servers)
	p.readRestrictions()
	if len(p.unread) > 0 {
		return nil, fmt.Errorf("%s\nhint: ask the administrator to fix it; without it, Mantlet cannot tell what is forbidden", guard.FirstLine(p.unread[0]))
	}
	// The top level comes first, since a project's server may stand in for one there.
	slices.SortStableFunc(servers, func(a, b *server) int { return min(len(a.project), 1) - min(len(b.project), 1) })
	for _, s := range servers {
		if err := p.move(s); err != nil {
			return nil, err
		}
	}
	for _, s := range servers {
		for _, standing := range standings {
			if s.moved != nil {
				p.list(s.moved, standing, *s.list(standing)...)
			}
		}
	}
	p.carryManagedRules()
	if err := cmp.Or(p.carryClaudeRules(servers), p.carryRestrictions(), p.keepForbidden(servers), p.writeConfig(), p.carryStartup(servers)); err != nil {
		return nil, err
	}
	for _, from := range sources {
		if err := cmp.Or(p.install(from), p.installHook(from)); err != nil {
			return nil, err
		}
	}
	p.describe(servers)
	p.collectEdits()
	return p, nil
}

func exists(paths ...string) bool {
	return slices.ContainsFunc(paths, func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	})
}

func (p *Plan) sources() (sources []source, err error) {
	all := p.setup.Client == "" && len(p.setup.From) == 0
	var others []string
	claude := p.setup.Client == Claude || all && exists(p.claudeState(), filepath.Dir(p.claudeSettings()))
	for _, path := range p.setup.From {
		switch {
		case !exists(path):
			return nil, fmt.Errorf("there is no file %s\nhint: --from takes a JSON file that has mcpServers", path)
		case sameFolder(path, p.claudeState()):
			claude = true
		case filepath.Base(path) == ".mcp.json" && !slices.Contains(p.upwards(), realDir(path)):
			return nil, fmt.Errorf("%s belongs to another folder\nhint: run `mantlet init --repo` there", path)
		case filepath.Base(path) == ".mcp.json":
			claude, p.setup.Repository = true, true
		default:
			others = join(others, path)
		}
	}
	if claude {
		servers, err := p.claudeServers()
		if err != nil {
			return nil, err
		}
		sources = append(sources, source{p.try(Claude, p.claudeState()), claudeKey, servers})
	}
	if p.setup.Client == Codex || all && exists(p.codexFile("")) {
		servers, err := p.codexServers()
		if err != nil {
			return nil, err
		}
		sources = append(sources, source{p.try(Codex, p.codexFile("config.toml")), codexKey, servers})
	}
	for _, path := range others {
		f, err := p.open(Other, path)
		if err != nil {
			return nil, err
		}
		servers, key := p.otherServers(f)
		if f.get(key) == nil {
			return nil, fmt.Errorf("%s has no mcpServers\nhint: --from takes the file in which a client keeps its servers", path)
		}
		sources = append(sources, source{f, key, servers})
	}
	if len(sources) == 0 {
		return nil, errors.New("found neither Claude Code's nor Codex's files\nhint: set one up anyway with --client claude or --client codex, or name another client's file with --from")
	}
	return sources, nil
}

// move takes s out of its client and gives it an entry, or says why not.
func (p *Plan) move(s *server) error {
	switch {
	case s.guarded:
		return nil
	case s.off:
		if !s.repository {
			p.note("%s is turned off in %s, and stays there", s.name, s.file.path)
		}
		return nil
	// Its approvers and rules apply already, and behind this Mantlet its tools would be listed and asked about twice.
	case p.isShared(s):
		p.note("%s stays in %s: it is a shared Mantlet endpoint, which has its own rules", s.name, s.file.path)
		return nil
	case s.stays == "" && s.repository && !p.setup.Repository:
		launch := strings.Join(append([]string{s.Command + s.URL}, s.Args...), " ")
		p.Offered = append(p.Offered, s.name+": "+launch)
		p.note("%s in %s is the repository's own, and is not taken; Claude Code can reach it around Mantlet until you run `mantlet init --repo`", s.name, s.file.path)
		return nil
	}
	// Mantlet would start a relative one at the config's folder.
	s.Cwd = strings.TrimPrefix(s.Cwd, "./")
	if s.Cwd == "." {
		s.Cwd = ""
	} else if s.Cwd != "" && !filepath.IsAbs(s.Cwd) && !strings.ContainsAny(s.Cwd[:1], "~$") {
		s.Cwd = filepath.Join(cmp.Or(s.project, p.Dir), s.Cwd)
		p.note("%s had a relative cwd, which is now %s", s.name, s.Cwd)
	}
	e := p.place(s)
	if err := p.fit(e); err != nil {
		s.stays = cmp.Or(s.stays, err.Error())
	}
	s.stays = cmp.Or(s.stays, p.lostRestriction(s, e))
	var local *file
	if s.stays == "" && s.repository {
		local = p.localSettings(s.project)
		if local == nil {
			s.stays = "it cannot be turned off in " + localSettings
		}
	}
	if s.stays != "" {
		p.note("%s stays in %s, unguarded: %s", s.name, s.file.path, s.stays)
		return nil
	}
	if !slices.Contains(p.entries, e) {
		p.entries = append(p.entries, e)
	}
	s.moved, e.from, e.Timeout = e, append(e.from, s), cmp.Or(e.Timeout, s.Timeout)
	p.limit(e, s.only)
	p.joinFolders(e, s)
	if s.repository {
		// The file is the team's, so the server is turned off for this user alone.
		return local.include(s.name, "disabledMcpjsonServers")
	}
	return s.file.remove(s.path...)
}

// carryStartup makes the first list wait for the slowest server, as Codex asks for no second one.
func (p *Plan) carryStartup(servers []*server) error {
	var longest float64
	for _, s := range servers {
		if s.moved != nil && s.moved.was == nil {
			longest = max(longest, s.startup)
		}
	}
	if longest > p.config.Limits.Startup.Seconds() {
		if after, err := configedit.Add(p.setup.Config, p.configAfter, map[string]any{"startup": seconds(longest)}, "limits"); err == nil {
			p.configAfter = after
		} else {
			p.note("a server had %s to start; set limits.startup to that if it needs it", seconds(longest))
		}
	}
	var err error
	p.config, err = config.ReadOverrides().Parse(p.setup.Config, p.configAfter)
	return err
}
