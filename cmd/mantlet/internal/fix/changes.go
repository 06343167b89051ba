package fix

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/configedit"
	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/hook"
	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
	"github.com/mantlet-mcp/mantlet/internal/pathguard"
	"github.com/mantlet-mcp/mantlet/internal/uri"
)

// A change lifts one objection, and is given the name of what that is about.
type change struct {
	make func(d *draft, name string) error
	// effect tells the user what it opens. The name takes the place of NAME.
	effect string
}

// changes has a row for each rule that [guard.Call.Objections] gives a name.
var changes = map[string]change{
	"unlisted":       {(*draft).list, "The agent can use NAME."},
	"path.protected": {(*draft).unprotect, "NAME is not protected from any tool: the agent can read it, and change it where it may write."},
	"path.outside":   {(*draft).openForReading, "Every tool can read NAME, and what is below it."},
	"path.read_only": {(*draft).openForWriting, "Every tool can read and write NAME, and what is below it."},
	"url.unlisted":   {(*draft).allowHost, "NAME can be reached."},
	"url.denied":     {(*draft).undenyHost, "NAME can be reached."},
	"url.link_local": {(*draft).trustHost, trusted},
	"url.private":    {(*draft).trustHost, trusted},
	"hosts.unlisted": {(*draft).allowHost, "The server can connect to NAME."},
	"hosts.denied":   {(*draft).undenyHost, "The server can connect to NAME."},
	"hosts.private":  {(*draft).allowHost, "The server can connect to NAME, which is not a public address."},
	"sql.statement":  {(*draft).allowStatement, "This tool can run any NAME statement."},
	"sql.table":      {(*draft).allowTable, "This tool can use the table NAME."},
	"sql.function":   {(*draft).allowFunction, "This tool can call NAME."},
	"input":          {(*draft).allowSampling, "This server can put questions to the client's model."},
	"scrub":          {(*draft).stopRedacting, "The model reads EVERY secret in this tool's results."},
	"approval":       {(*draft).allowAsking, "A person is asked about each call that needs approval."},
}

const trusted = "NAME can be reached. Sending there is no egress, and what comes back is not untrusted."

var errWouldBePattern = errors.New("the config has no way to write that name that would stand for it alone")

func (d *draft) list(name string) error {
	switch {
	case strings.Contains(name, "*"):
		return errWouldBePattern
	case d.call.Prompt != "":
		return d.add(d.serverRoute(), "prompts", nil, name)
	}
	if d.server.Standing(name) == config.Asked {
		return nil
	}
	err := d.take(configedit.WithStanding(d.File, d.Text, d.server.Project, d.server.Name, config.Allowed, []string{name}))
	if err == nil && d.server.Standing(name) == config.Denied {
		return fmt.Errorf("a pattern under servers.%s.deny matches it, and to take that out would open other tools; narrow it in an editor", d.server.Name)
	}
	return err
}

// wildcards makes each character that is special in a path pattern stand for itself.
var wildcards = strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]", "{", "[{]", `\`, `[\\]`)

func literalPath(path string) string { return wildcards.Replace(filepath.ToSlash(path)) }

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (d *draft) unprotect(path string) error {
	if isFolder(path) {
		return errors.New("it is a folder, and an exception would open every protected file in it; have the agent name the file that it needs")
	}
	return d.add([]string{"paths"}, "except", nil, literalPath(path))
}

func (d *draft) holdsHome(path string) bool {
	return filepath.Dir(path) == path || pathguard.IsBelow(path, d.here.Home)
}

func (d *draft) openPlace(list, path string) error {
	if d.holdsHome(path) {
		return errors.New("that would open your whole home folder; have the agent name the file or folder that it needs")
	}
	return d.add([]string{"paths"}, list, nil, literalPath(path))
}

func (d *draft) openForReading(path string) error { return d.openPlace("read", path) }

// openForWriting also sees to the sandbox: to make or replace a file, a server must be able to write in its folder.
func (d *draft) openForWriting(path string) error {
	if err := d.openPlace("write", path); err != nil || d.server.Sandbox.Mode == "off" || d.call.Server == hook.Server {
		return err
	}
	folder := path
	for !isFolder(folder) && !d.holdsHome(folder) {
		folder = filepath.Dir(folder)
	}
	switch {
	case folder == path:
		return nil
	// The folder of a protected file may be protected itself, and sandbox.write would uncover it.
	case d.holdsHome(folder) || strings.Contains(folder, "*") || slices.Contains(d.Config.Paths.Except, literalPath(path)):
		d.Effects = append(d.Effects, "The server's sandbox may still keep it from making or replacing that file: to grant it "+folder+" would open too much.")
		return nil
	}
	return d.apply(grantFolder, folder)
}

var grantFolder = change{effect: "The sandbox lets this server write in NAME. Its calls are still held to `paths`.", make: func(d *draft, folder string) error {
	return d.add(d.serverRoute("sandbox"), "write", d.server.Sandbox.Write, folder)
}}

// hostLists returns the routes of the top-level `hosts` and the server's own, if pick accepts them.
func (d *draft) hostLists(pick func(config.Hosts) bool) (routes [][]string) {
	if pick(d.Config.Hosts) {
		routes = append(routes, []string{"hosts"})
	}
	if pick(d.server.Hosts) {
		routes = append(routes, d.serverRoute("hosts"))
	}
	return routes
}

func covers(patterns []uri.HostPattern, host string) bool {
	return uri.ParseAddress("https://"+host, true).In(patterns)
}

func (d *draft) allowHost(host string) (err error) {
	for _, route := range d.hostLists(func(h config.Hosts) bool { return h.Allow != nil && !covers(h.Allow, host) }) {
		err = errors.Join(err, d.add(route, "allow", nil, host))
	}
	return err
}

func (d *draft) undenyHost(host string) (err error) {
	denies := func(h config.Hosts) bool { return covers(h.Deny, host) }
	namesIt := func(entry string) bool {
		pattern, _ := uri.ParseHostPattern(entry)
		return !strings.ContainsAny(entry, "*/") && covers([]uri.HostPattern{pattern}, host)
	}
	for _, route := range d.hostLists(denies) {
		err = errors.Join(err, d.edit(configedit.ListEdit{Route: route, Key: "deny", Remove: namesIt}))
	}
	if err == nil && d.hostLists(denies) != nil {
		return errors.New("a pattern under `hosts.deny` matches it, and to take that out would open other hosts; narrow it in an editor")
	}
	return err
}

func (d *draft) trustHost(host string) error {
	if d.call.Server == hook.Server {
		return d.add([]string{"hosts"}, "trusted", nil, host)
	}
	return d.add(d.serverRoute("hosts"), "trusted", nil, host)
}

// A tool's own SQL lists replace its server's, so each starts as a copy of that.
func (d *draft) sql() config.SQL { return d.server.Tool(d.call.Tool).SQL }

func (d *draft) allowStatement(kind string) error {
	return d.add(d.toolRoute("sql"), "statements", d.sql().Statements, kind)
}

var needsNoQuotes = lazyregexp.New(`^[a-z0-9_]+$`)

func (d *draft) allowTable(name string) error {
	if strings.ContainsAny(name, "*\"`") {
		return errWouldBePattern
	}
	parts := strings.Split(name, ".")
	for i, part := range parts {
		if !needsNoQuotes().MatchString(part) {
			parts[i] = `"` + part + `"`
		}
	}
	// With no list every table is open, and to start one would close the others.
	if d.sql().Tables == nil {
		return nil
	}
	return d.add(d.toolRoute("sql"), "tables", d.sql().Tables, strings.Join(parts, "."))
}

func (d *draft) allowFunction(name string) error {
	if strings.ContainsAny(name, "*\"`") {
		return errWouldBePattern
	}
	namesIt := func(entry string) bool { return strings.EqualFold(entry, name) }
	if denied := d.sql().DenyFunctions; slices.ContainsFunc(denied, namesIt) {
		return d.edit(configedit.ListEdit{Route: d.toolRoute("sql", "functions"), Key: "deny", Inherited: denied, Remove: namesIt})
	}
	return d.add(d.toolRoute("sql", "functions"), "allow", d.sql().AllowFunctions, name)
}

func (d *draft) allowSampling(string) error {
	return d.take(configedit.Set(d.File, d.Text, d.serverRoute(), "sampling", true))
}

func (d *draft) stopRedacting(string) error {
	return d.take(configedit.Set(d.File, d.Text, d.toolRoute(), "redact", false))
}

func (d *draft) allowAsking(string) error {
	return d.take(configedit.Set(d.File, d.Text, []string{"approval"}, "via", "auto"))
}

// declarePlain is the change for an argument that is not what its name suggests. Only the user can know that.
var declarePlain = change{effect: "The argument NAME of this tool is not checked as a path, a URL or SQL, whatever it holds.", make: func(d *draft, arg string) error {
	return d.take(configedit.Set(d.File, d.Text, d.toolRoute("roles"), arg, string(config.Plain)))
}}

// guessed reports whether arg is checked only because of its name.
func (d *draft) guessed(arg string) bool {
	declared := slices.ContainsFunc(slices.Collect(maps.Keys(d.server.Tool(d.call.Tool).Roles)), func(key string) bool {
		return strings.EqualFold(strings.ReplaceAll(key, "[]", ""), strings.ReplaceAll(arg, "[]", ""))
	})
	return d.call.Tool != "" && d.call.Server != hook.Server && arg != "" && !declared
}
