// Package config reads Mantlet's YAML file and its MANTLET_* variables. The
// public package of the same name shows the little of it that other programs need.
//
// A [Config] is not changed after [Parse] or [Wrap] returns it, so goroutines may share it.
package config

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/mantlet-mcp/mantlet/sanitize"
)

// Config is one config file, with every default filled in.
type Config struct {
	Path      string   // absolute; empty after Wrap
	Policy    []string // Rego files and folders, absolute
	Workspace []string // as written; nil when not set
	Projects  []Project
	Servers   []*Server // the top-level servers, in file order
	Paths     Paths
	Hosts     Hosts
	Secrets   sanitize.Rules
	Triage    bool // calls wait until a person has accepted the workspace's links
	Scan      Scan
	Pins      string // a file of reviewed definitions, absolute; empty when not set
	State     string // a PostgreSQL address as written, which may hold a password; empty for SQLite
	Listen    string // host:port; empty when not set
	Auth      *Auth  // nil when not set
	TLS       TLS
	Approval  Approval
	RuleOfTwo string // "ask", "log" or "off"
	Observe   bool   // `mode: observe`: what the lists and the user's policy would refuse is only logged
	Limits    Limits
	Audit     Audit
	Bundles   []Bundle
	Budgets   []Budget
	Metrics   Metrics
	Traces    *Traces // nil when not set

	// AuditCollectors each get every audit record as an OTLP log. One file names at most one, under audit.otlp.
	AuditCollectors []Endpoint `json:",omitempty"`

	// Managed is the baseline that [Managed.Tighten] has put it under, or nil.
	Managed *Managed `json:",omitempty"`

	// Survey marks a copy by which tools are only listed, so that its policy need not be loaded.
	Survey bool `json:",omitempty"`
}

// Project holds what applies only in one folder, below it and in its git worktrees.
type Project struct {
	Path      string    // as written
	Workspace []string  // as written; nil when not set
	Servers   []*Server // its own definitions, or the top-level servers that it names
}

// AllServers returns every server that c defines, for whichever project.
func (c *Config) AllServers() []*Server {
	servers := slices.Clone(c.Servers)
	for _, project := range c.Projects {
		for _, s := range project.Servers {
			if s.Project != "" {
				servers = append(servers, s)
			}
		}
	}
	return servers
}

// Limits bounds what one client or server can make Mantlet hold or wait for.
type Limits struct {
	Message  int           // bytes in one message
	Memory   int           // bytes that large messages may take together; 0 follows Message
	Startup  time.Duration // how long a list waits for a starting server
	Policy   time.Duration // one Rego evaluation
	Calls    int           // open requests of one client
	Sessions int           // open HTTP sessions
	Idle     time.Duration // how long an unused HTTP session lives
	Taint    time.Duration // how long a principal's taint lasts over HTTP
}

// DefaultLimits are what applies where no config says otherwise.
func DefaultLimits() Limits {
	// Codex closes the connection for good somewhere between 7 and 9 MB.
	return Limits{Message: 6 << 20, Startup: 10 * time.Second, Policy: time.Second, Calls: 1024, Sessions: 4096, Idle: 30 * time.Minute, Taint: 8 * time.Hour}
}

// MemoryEachWay is the half of Memory that requests have, and the half that results have.
func (l Limits) MemoryEachWay() int { return cmp.Or(l.Memory, max(256<<20, 32*l.Message)) / 2 }

// Audit says how the audit log is kept.
type Audit struct {
	MaxSize   int64         // bytes at which a file is rotated
	Retention time.Duration // how long rotated files are kept; 0 is for ever
	Fsync     bool
	Stdout    bool // `mantlet serve` copies each record to stdout
}

// DefaultAudit is what applies where no config says otherwise.
func DefaultAudit() Audit { return Audit{MaxSize: 32 << 20, Retention: 90 * day} }

func newConfig() *Config {
	return &Config{
		Limits:   DefaultLimits(),
		Approval: Approval{Timeout: 2 * time.Minute, Via: "auto"}, RuleOfTwo: "ask",
		Audit: DefaultAudit(),
	}
}

// Wrap returns the config of "mantlet run --allow a,b -- CMD": one server named "server"
// with no prefix. A shell has read command already, so ${VAR} in it is never expanded.
func Wrap(command, allow []string, env map[string]string) *Config {
	s := newServer("server")
	s.Prefix, s.Transport, s.literal = "", "stdio", true
	s.Allow, s.Env = slices.Clone(allow), maps.Clone(env)
	if len(command) > 0 {
		s.Command, s.Args = command[0], slices.Clone(command[1:])
	}
	s.indexTools()
	c := newConfig()
	c.Servers = []*Server{s}
	return c
}
