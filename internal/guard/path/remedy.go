package path

import (
	"fmt"
	"slices"

	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/pathguard"
	"github.com/mantlet-mcp/mantlet/policy"
)

// A remedy is what the model is told, and what the user can change. Either may be empty.
type remedy struct{ model, user string }

const exceptIt = "If it should be open, the user can add it to `paths.except` in Mantlet's config"

// remedies has a line for each rule in rego/builtin/path.rego.
var remedies = map[string]remedy{
	"path.unchecked": {model: "Give a plain path, or a smaller folder"},
	"path.protected": {user: exceptIt},
	"path.own":       {model: "The user can open that file themselves"},
	"path.hard_link": {user: "The user can replace the link with a copy, or add it to `paths.except` in Mantlet's config"},
	"path.content":   {"Name the files, or a folder that does not hold it", "The user can add it to `paths.except` in Mantlet's config"},
	"path.landing":   {"Choose another destination", "The user can add that place to `paths.except` in Mantlet's config"},
	"path.outside":   {user: "If it should be open, the user can add it to `paths.read`, `paths.write` or `workspace` in Mantlet's config"},
	"path.read_only": {user: "If it should be writable, the user can add it to `paths.write` in Mantlet's config"},
	"path.special":   {model: "Give the path of a file or folder"},
	"path.stale":     {model: "Read it again, then make your change to what it holds now"},
}

// Advise implements [guard.Adviser], for the first path that was refused.
func (*Guard) Advise(c *guard.Call, refusal *guard.Refusal) {
	readings := guard.Facts[facts](c).readings
	for i, p := range c.Input.Paths {
		rule := refusal.RuleAbout("paths", i)
		if rule != "" && slices.ContainsFunc(p.Reaches, func(r policy.Reach) bool { return r.Class == pathguard.ClassConfig && isManaged(c, r.Path) }) {
			refusal.Managed = true
		}
		switch {
		// The audit log names the protection, also where a client cannot ask about it.
		case refusal.Kind == guard.Asking && p.InCommand && p.Reaches != nil:
			refusal.Rule = "path.protected"
		case rule == "":
			continue
		case i < len(readings):
			m := readings[i].remedy(c, rule)
			refusal.Blame(rule, m.model, m.user)
			if !readings[i].Declared && rule != "path.stale" {
				refusal.TellUser("Only its name says that this argument is a path; if it is none, the user can set " + readings[i].of.Declaration(c.Target, config.Plain))
			}
		case p.InCommand:
			m := commandRemedy(p, rule)
			refusal.Blame(rule, m.model, m.user)
		default:
			refusal.Blame(rule, remedies[rule].model, remedies[rule].user)
			refusal.TellUser("If the server's files are on another machine, the user can set `remote` under servers." + c.Target.Server.Name)
		}
		return
	}
}

func isManaged(c *guard.Call, path string) bool {
	return c.View.Config.Managed != nil && (contextOf(c).rules.Firm(path) || onLoopback(c) && localContextOf(c).rules.Firm(path))
}

func commandRemedy(p policy.Path, rule string) remedy {
	switch {
	case rule == "path.unchecked":
		return remedy{model: "Use a narrower wildcard"}
	case rule == "path.content":
		return remedy{model: remedies[rule].model}
	case rule == "path.own" || p.Access == string(pathguard.Write):
		return remedy{model: "The user can do it themselves"}
	case p.Reaches[0].Class == "env":
		return remedy{"Use the file without showing it (`source FILE`, `--env-file FILE`), or list its names with `cut -d= -f1 FILE` if each value is one line", exceptIt}
	}
	return remedy{"Give its path to the program that needs it, as with `ssh -i FILE`", exceptIt}
}

func (r reading) remedy(c *guard.Call, rule string) remedy {
	target, m := c.Target, remedies[rule]
	switch {
	case !r.Verified && (rule == "path.outside" || rule == "path.unchecked"):
		m = remedy{"Give a plain path below the server's root", fmt.Sprintf("The user can set `remote` under servers.%s in Mantlet's config", target.Server.Name)}
	// A sandbox grants only what exists, and a server saves a file by making another beside it.
	case (rule == "path.outside" || rule == "path.read_only") && r.Access == string(pathguard.Write) && isConfined(c):
		m.user = "If it should be writable, the user can add a folder that exists and holds it to `paths.write` in Mantlet's config"
	case rule == "path.protected" && r.Kind == string(pathguard.Missing) && !r.of.op.Writes() && r.CanonicalZone == string(pathguard.ZoneWorkspace):
		m.model = "There is no such file now"
	case rule == "path.content" && r.of.Role == config.URL:
		m = remedy{model: "Give the URL of a file, or of a folder that does not hold it"}
	case rule == "path.content" && (r.Access == string(pathguard.Read) || r.of.op == pathguard.Use) && target.Kind == catalog.Tools:
		m.user += ", or, if this tool returns only names, set " + r.of.Declaration(target, config.ListPath)
	}
	return m
}
