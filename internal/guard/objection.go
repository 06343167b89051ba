package guard

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/audit"
	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
	"github.com/mantlet-mcp/mantlet/internal/pathguard"
	"github.com/mantlet-mcp/mantlet/policy"
)

// Objections says as data what stands in the call's way, for `mantlet fix`. One that no setting can lift has no name.
func (c *Call) Objections(r *Refusal) (all []audit.Objection) {
	if r.Managed {
		return []audit.Objection{{Rule: r.Rule}}
	}
	for _, o := range r.Objections {
		for _, found := range c.subjectsOf(o) {
			if !slices.Contains(all, found) {
				all = append(all, found)
			}
		}
	}
	if c.Target.Server == nil || r.Objections != nil {
		return all
	}
	// These rules refuse for several causes, and only the remedy tells those that a switch lifts.
	for _, setting := range []string{"sampling: true", "redact: false"} {
		if r.Kind == Withheld && strings.Contains(r.FullRemedy(), "`"+setting+"`") {
			return []audit.Objection{{Rule: r.Rule, Name: setting}}
		}
	}
	switch {
	case r.Kind == Asking && c.Origin == FromAgent && c.View.Config.Approval.Via == "none":
		return []audit.Objection{{Rule: r.Rule, Name: "via: auto"}}
	case r.Rule == catalog.RuleUnlisted:
		return []audit.Objection{{Rule: r.Rule, Name: c.Target.Name}}
	}
	return nil
}

// By notes where the Rego rules that refuse are defined, and returns r.
func (r *Refusal) By(objections []policy.Objection) *Refusal {
	for _, o := range objections {
		if at := fmt.Sprintf("%s:%d", o.File, o.Line); o.File != "" && !slices.Contains(r.DefinedAt, at) {
			r.DefinedAt = append(r.DefinedAt, at)
		}
	}
	return r
}

// fixable reports whether `mantlet fix` has something to offer to the user who reads this refusal.
func (c *Call) fixable(r *Refusal) bool {
	return c.Request.Caller.Principal == catalog.Local && c.View.Config.Path != "" && audit.Liftable(c.Objections(r))
}

var listIndex = lazyregexp.New(`\[\d+\]`)

func (c *Call) subjectsOf(o policy.Objection) (found []audit.Objection) {
	var arg string
	switch o.Field {
	case "paths":
		p := c.Input.Paths[o.Index]
		found = pathSubjects(o.Rule, p)
		if !p.InCommand && o.Rule != "path.own" && o.Rule != "path.stale" {
			arg = p.Arg
		}
	case "urls":
		if o.Rule != "url.metadata" {
			arg = c.Input.URLs[o.Index].Arg
		}
		// A host can hold a *, which in a list would stand for others.
		if host := c.Links[o.Index].String(); o.Rule != "url.metadata" && o.Rule != "url.ambiguous" && !strings.Contains(host, "*") {
			found = []audit.Objection{{Rule: o.Rule, Name: host}}
		}
	case "sql":
		s := c.Input.SQL[o.Index]
		found, arg = sqlSubjects(o.Rule, s), s.Arg
	}
	if found == nil {
		found = []audit.Objection{{Rule: o.Rule}}
	}
	for i := range found {
		found[i].Arg = listIndex().ReplaceAllString(arg, "[]")
	}
	return found
}

// pathSubjects also has what Rego would report next: a protected file may be outside the workspace too.
func pathSubjects(rule string, p policy.Path) (found []audit.Objection) {
	if !slices.Contains([]string{"path.protected", "path.hard_link", "path.content", "path.landing", "path.outside", "path.read_only"}, rule) {
		return nil
	}
	writes := p.Access == string(pathguard.Write)
	for _, r := range p.Reaches {
		if r.Class == pathguard.ClassOwn || r.Class == pathguard.ClassOutside && r.Via == pathguard.ViaContent {
			return nil
		}
		if r.Secret || writes {
			found = append(found, audit.Objection{Rule: "path.protected", Name: r.Path})
		}
	}
	for _, place := range [][2]string{{p.Canonical, p.CanonicalZone}, {p.Apparent, p.ApparentZone}} {
		zone := pathguard.Zone(place[1])
		switch closed := zone == pathguard.ZoneOutside || writes && zone == pathguard.ZoneRead; {
		case !closed || p.InCommand:
		// paths.read and paths.write open nothing on another machine.
		case !p.Verified:
			return nil
		case writes:
			found = append(found, audit.Objection{Rule: "path.read_only", Name: place[0]})
		default:
			found = append(found, audit.Objection{Rule: "path.outside", Name: place[0]})
		}
	}
	return found
}

func sqlSubjects(rule string, s policy.SQL) (found []audit.Objection) {
	aboutKind := rule == "sql.statement" || rule == "sql.stacked"
	for _, f := range s.Findings {
		switch {
		case rule == "sql.table" && f.Type == "table", rule == "sql.function" && f.Type == "function" && !f.Listed:
			found = append(found, audit.Objection{Rule: rule, Name: f.Name})
		case !aboutKind || f.Type != "effect" && f.Type != "problem":
		// What is pasted into a server's own statement stays a read, whatever the config says.
		case f.Type == "problem" || s.Role != string(config.SQLStatement) || !config.IsStatementKind(f.Class):
			return nil
		case !slices.Contains(s.Statements, f.Class):
			found = append(found, audit.Objection{Rule: "sql.statement", Name: f.Class})
		}
	}
	return found
}
