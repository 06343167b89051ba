package config

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Parse reads the config file that was found at path. It opens no file, and reads no
// variable but the home folder. The error holds every mistake, in file order, each as
// "FILE:LINE: what" and a "hint:" line.
func Parse(path string, data []byte) (*Config, error) { return Overrides{}.Parse(path, data) }

// Parse is [Parse] with the variables in the place of their keys. A mistake in
// one is reported under its name.
func (o Overrides) Parse(path string, data []byte) (*Config, error) {
	root, err := document(path, data)
	if err != nil {
		return nil, err
	}
	c := newConfig()
	c.Path, err = filepath.Abs(path)
	if err != nil {
		return nil, problem{path, 1, err.Error(), "give the config file's absolute path"}
	}
	d := newDecoder(path, data)
	d.overlay(root, o)
	d.config(c, root)
	if err := d.err(); err != nil {
		return nil, err
	}
	return c, nil
}

func (d *decoder) config(c *Config, root *yaml.Node) {
	if root.Kind != yaml.MappingNode {
		d.fail(root, "the file is not a mapping of keys to values", `start it with "version: 1", with a space after the colon`)
		return
	}
	var projects []entry
	present := d.fields(entry{root, root}, fields{
		"version":     d.version,
		"policy":      func(e entry) { c.Policy = d.policy(e, filepath.Dir(c.Path)) },
		"workspace":   func(e entry) { c.Workspace = d.paths(e, d.path) },
		"servers":     func(e entry) { c.Servers = d.servers(e) },
		"projects":    func(e entry) { projects = d.entries(e) },
		"paths":       func(e entry) { c.Paths = d.pathLists(e) },
		"hosts":       func(e entry) { c.Hosts = d.hosts(e) },
		"secrets":     func(e entry) { c.Secrets = d.secretRules(e) },
		"scan":        func(e entry) { c.Scan = d.scan(e) },
		"pins":        func(e entry) { c.Pins = d.oneFile(e, filepath.Dir(c.Path)) },
		"approval":    func(e entry) { d.approval(e, &c.Approval) },
		"rule_of_two": func(e entry) { c.RuleOfTwo, _ = d.choice(e, "ask", "log", "off") },
		"mode": func(e entry) {
			mode, _ := d.choice(e, "enforce", "observe")
			c.Observe = mode == "observe"
		},
		"triage": func(e entry) {
			mode, _ := d.choice(e, "required", "off")
			c.Triage = mode == "required"
		},
		"listen":  func(e entry) { c.Listen = d.hostPort(e) },
		"state":   func(e entry) { c.State = d.state(e) },
		"auth":    func(e entry) { c.Auth = d.auth(e, filepath.Dir(c.Path)) },
		"tls":     func(e entry) { c.TLS = d.tls(e, filepath.Dir(c.Path)) },
		"bundles": func(e entry) { c.Bundles = d.bundles(e, filepath.Dir(c.Path)) },
		"budgets": func(e entry) { c.Budgets = d.budgets(e) },
		"metrics": func(e entry) { c.Metrics = d.metrics(e) },
		"traces":  func(e entry) { c.Traces = d.traces(e) },
		"limits": func(e entry) {
			d.fields(e, fields{
				"message":  func(e entry) { c.Limits.Message = int(d.size(e, 1)) },
				"memory":   func(e entry) { c.Limits.Memory = int(d.size(e, 1024)) },
				"startup":  func(e entry) { c.Limits.Startup = d.duration(e) },
				"policy":   func(e entry) { c.Limits.Policy = d.duration(e) },
				"calls":    func(e entry) { c.Limits.Calls = d.count(e) },
				"sessions": func(e entry) { c.Limits.Sessions = d.count(e) },
				"idle":     func(e entry) { c.Limits.Idle = d.duration(e) },
				"taint":    func(e entry) { c.Limits.Taint = d.duration(e) },
			})
		},
		"audit": func(e entry) {
			d.fields(e, fields{
				"max_size":  func(e entry) { c.Audit.MaxSize = d.size(e, 1024) },
				"retention": func(e entry) { c.Audit.Retention = d.retention(e) },
				"fsync":     func(e entry) { c.Audit.Fsync = d.boolean(e) },
				"stdout":    func(e entry) { c.Audit.Stdout = d.boolean(e) },
				"otlp":      func(e entry) { c.AuditCollectors = []Endpoint{d.auditCollector(e)} },
			})
		},
	})
	d.requireVersion(root, present)

	// Projects come last, as they may name servers that the file defines below them.
	byName := map[string]*Server{}
	for _, s := range c.Servers {
		byName[s.Name] = s
	}
	seen := map[string]int{}
	for _, e := range projects {
		folder := filepath.Clean(e.name())
		if line, repeated := seen[folder]; repeated {
			d.fail(e.key, fmt.Sprintf("project %q is already set on line %d", e.name(), line), "join the two")
		}
		seen[folder] = e.key.Line
		c.Projects = append(c.Projects, d.project(e, byName))
	}
	d.checkPrincipals(c)
	d.checkBudgets(c.Budgets, c.AllServers())
}

func (d *decoder) requireVersion(root *yaml.Node, present map[string]entry) {
	if _, ok := present["version"]; !ok {
		d.fail(root, `"version" is missing`, `add the line "version: 1"`)
	}
}

func (d *decoder) version(e entry) {
	scalar(d, e, `this Mantlet reads only "version: 1"`, func(s string) (string, bool) { return s, s == "1" })
}

func (d *decoder) policy(e entry, base string) []string {
	return d.paths(e, func(e entry) (string, bool) {
		path := d.oneFile(e, base)
		return path, path != ""
	})
}

func (d *decoder) project(e entry, topLevel map[string]*Server) Project {
	var p Project
	p.Path, _ = d.path(entry{e.key, e.key})
	named := func(e entry) (string, bool) {
		name, ok := d.filled(e)
		if s := topLevel[name]; s != nil && !slices.Contains(p.Servers, s) {
			s.Scoped = true
			p.Servers = append(p.Servers, s)
		} else if ok && s == nil {
			hint := `define it under the top-level "servers"`
			if len(topLevel) > 0 && len(topLevel) <= 100 {
				hint += ", or " + suggest(name, slices.Sorted(maps.Keys(topLevel)))
			}
			d.fail(e.value, fmt.Sprintf("no server is named %q", name), hint)
		}
		return name, ok
	}
	d.fields(e, fields{
		"workspace": func(e entry) { p.Workspace = d.paths(e, d.path) },
		"servers": func(e entry) {
			if e.value.Kind != yaml.MappingNode {
				d.list(e, named)
				return
			}
			p.Servers = d.servers(e)
			for _, s := range p.Servers {
				s.Project, s.Scoped = p.Path, true
			}
		},
	})
	return p
}
