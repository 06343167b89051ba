package config

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/mantlet-mcp/mantlet/internal/uri"
)

// Managed is a company's baseline, which holds beside the user's config.
type Managed struct {
	Path    string
	Policy  []string
	Bundles []Bundle
	Pins    string
	// Protect does not depend on the workspace or on HOME.
	Protect []string
	Hosts   Hosts
	Budgets []Budget
	// StateDir is where Budgets are counted, whichever store the user names.
	StateDir string
	// Servers name programs and URLs, and are never started.
	Servers []*Server
	// OnlyServers says that no other may run.
	OnlyServers bool

	retention *time.Duration
	fsync     bool
	collector *Endpoint
}

// ParseManaged is [Parse] for the managed file. home is the account's, or "" if it has none.
func ParseManaged(path string, data []byte, home string) (*Managed, error) {
	root, err := document(path, data)
	if err != nil {
		return nil, err
	}
	m, d, base := &Managed{Path: path}, newDecoder(path, data), filepath.Dir(path)
	d.refuseVariables(root)
	var others string
	present := d.fields(entry{root, root}, fields{
		"version":       d.version,
		"policy":        func(e entry) { m.Policy = d.policy(e, base) },
		"bundles":       func(e entry) { m.Bundles = d.bundles(e, base) },
		"pins":          func(e entry) { m.Pins = d.oneFile(e, base) },
		"budgets":       func(e entry) { m.Budgets = d.budgets(e) },
		"other_servers": func(e entry) { others, _ = d.choice(e, "deny", "allow") },
		"servers": func(e entry) {
			for _, e := range d.entries(e) {
				m.Servers = append(m.Servers, d.managedServer(e))
			}
		},
		"paths": func(e entry) {
			d.fields(e, fields{"protect": func(e entry) { m.Protect = anchorAll(d.paths(e, d.glob), home) }})
		},
		"hosts": func(e entry) {
			d.fields(e, fields{
				"deny":  func(e entry) { m.Hosts.Deny = d.hostPatterns(e) },
				"allow": func(e entry) { m.Hosts.Allow = d.hostPatterns(e) },
			})
		},
		"audit": func(e entry) {
			d.fields(e, fields{
				"retention": func(e entry) { m.retention = new(d.retention(e)) },
				"fsync":     func(e entry) { m.fsync = d.boolean(e) },
				"otlp":      func(e entry) { m.collector = new(d.auditCollector(e)) },
			})
		},
	})
	d.requireVersion(root, present)
	_, listed := present["servers"]
	m.OnlyServers = others == "deny" || listed && others == ""
	if m.Pins != "" && !m.OnlyServers {
		d.fail(present["pins"].key, `"pins" holds every server to its name, and any server may run`, `list them under "servers", and leave "other_servers" out`)
	}
	if m.Budgets != nil && home == "" {
		d.fail(present["budgets"].key, "budgets are counted in the account's home folder, and the system knows of none", "give the account an entry in the user database")
	} else if m.Budgets != nil {
		m.StateDir = filepath.Join(home, ".local", "state", "mantlet", "managed")
	}
	d.checkBudgets(m.Budgets, m.Servers)
	if err := d.err(); err != nil {
		return nil, err
	}
	return m, nil
}

func (d *decoder) refuseVariables(n *yaml.Node) {
	if strings.Contains(n.Value, "${") {
		d.fail(n, "the managed file takes no variable, since the user would set it", "write the value out")
	}
	for _, child := range n.Content {
		d.refuseVariables(child)
	}
}

// anchorAll makes the patterns that would start at HOME or the workspace, which the user chooses, hold without them.
func anchorAll(patterns []string, home string) (anchored []string) {
	for _, pattern := range patterns {
		rest, atHome := strings.CutPrefix(filepath.ToSlash(pattern)+"/", "~/")
		switch rest = strings.TrimSuffix(rest, "/"); {
		case atHome && home != "":
			anchored = append(anchored, pattern, filepath.Join(home, rest))
		case filepath.IsAbs(pattern), strings.HasPrefix(rest, "/"), strings.HasPrefix(rest, "**/"), !atHome && !strings.Contains(rest, "/"):
			anchored = append(anchored, pattern)
		default:
			anchored = append(anchored, "**/"+strings.TrimPrefix(rest, "./"))
		}
	}
	return anchored
}

// Tighten returns a copy of c that is under m.
func (m *Managed) Tighten(c *Config, lookup func(string) (string, bool)) *Config {
	out := *c
	out.Managed = m
	out.Paths.Protect = slices.Concat(m.Protect, c.Paths.Protect)
	out.Hosts.Deny = slices.Concat(m.Hosts.Deny, c.Hosts.Deny)
	out.Audit.Fsync = c.Audit.Fsync || m.fsync
	if m.collector != nil {
		// How far a collector has got is kept by its URL, so the user's headers must not serve for this one.
		own := slices.DeleteFunc(slices.Clone(c.AuditCollectors), func(e Endpoint) bool { return e.URL == m.collector.URL })
		out.AuditCollectors = append([]Endpoint{*m.collector}, own...)
	}
	// Zero is for ever.
	if least := m.retention; least != nil && c.Audit.Retention != 0 && (*least == 0 || *least > c.Audit.Retention) {
		out.Audit.Retention = *least
	}
	if m.Pins != "" {
		out.Pins = m.Pins
	}
	held := map[*Server]*Server{}
	for _, s := range c.AllServers() {
		held[s] = m.hold(s, lookup)
	}
	swap := func(servers []*Server) (swapped []*Server) {
		for _, s := range servers {
			swapped = append(swapped, held[s])
		}
		return swapped
	}
	out.Servers, out.Projects = swap(c.Servers), slices.Clone(c.Projects)
	for i, p := range c.Projects {
		out.Projects[i].Servers = swap(p.Servers)
	}
	return &out
}

// ManagedHosts returns the managed file's lists, if there is one.
func (c *Config) ManagedHosts() Hosts {
	if c.Managed == nil {
		return Hosts{}
	}
	return c.Managed.Hosts
}

// ManagedPaths returns what the managed file protects, if there is one.
func (c *Config) ManagedPaths() []string {
	if c.Managed == nil {
		return nil
	}
	return c.Managed.Protect
}

// Describe returns a line for each key that m sets.
func (m *Managed) Describe() (lines []string) {
	add := func(key string, values ...string) {
		if text := strings.Join(values, ", "); text != "" {
			lines = append(lines, key+": "+text)
		}
	}
	for _, s := range m.Servers {
		add("servers."+s.Name, strings.Join(append([]string{s.Command + s.URL}, s.Args...), " "))
	}
	if m.OnlyServers {
		add("other_servers", "deny")
	}
	add("policy", m.Policy...)
	for _, b := range m.Bundles {
		add("bundles", withoutKeys(b.URL))
	}
	add("pins", m.Pins)
	add("paths.protect", m.Protect...)
	for _, list := range []struct {
		key   string
		hosts []uri.HostPattern
	}{{"hosts.deny", m.Hosts.Deny}, {"hosts.allow", m.Hosts.Allow}} {
		if list.hosts != nil {
			var hosts []string
			for _, host := range list.hosts {
				text, _ := host.MarshalText() // It never fails.
				hosts = append(hosts, string(text))
			}
			add(list.key, "["+strings.Join(hosts, ", ")+"]")
		}
	}
	for _, b := range m.Budgets {
		add("budgets", b.Name+", "+b.Limit())
	}
	switch {
	case m.retention == nil:
	case *m.retention == 0:
		add("audit.retention", "forever")
	default:
		add("audit.retention", fmt.Sprintf("at least %.4g days", m.retention.Hours()/24))
	}
	if m.fsync {
		add("audit.fsync", "true")
	}
	if m.collector != nil {
		add("audit.otlp", withoutKeys(m.collector.URL))
	}
	return lines
}
