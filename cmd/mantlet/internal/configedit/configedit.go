// Package configedit adds servers to the config file and changes its lists and settings. It leaves
// every other byte as the user wrote it. It reads the file under the MANTLET_* variables, as it may
// be whole only with them.
package configedit

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mantlet-mcp/mantlet/internal/config"
)

var standings = []config.Standing{config.Allowed, config.Asked, config.Denied}

// SetStanding adds tools to one of a server's lists and takes those exact names out of the
// other two. Patterns there stay, so one in deny still beats a name added to allow.
// project is the server's Project field. On an error the file is untouched.
func SetStanding(path, project, server string, standing config.Standing, tools []string) (changed bool, err error) {
	return rewrite(path, change{path, project, server, standing, tools}.apply)
}

// WithStanding is [SetStanding] on the text of the file at path.
func WithStanding(path string, data []byte, project, server string, standing config.Standing, tools []string) ([]byte, error) {
	return change{path, project, server, standing, tools}.apply(data)
}

type change struct {
	path, project, server string
	standing              config.Standing
	tools                 []string
}

func (c change) apply(data []byte) ([]byte, error) {
	if !slices.Contains(standings, c.standing) {
		return nil, fmt.Errorf("there is no list named %q\nhint: use allow, ask or deny", c.standing)
	}
	for _, tool := range c.tools {
		if tool == "" || !utf8.ValidString(tool) || strings.ContainsRune(tool, 0) {
			return nil, fmt.Errorf("%q cannot be a tool's name\nhint: mantlet tools shows the names", tool)
		}
	}
	want, err := config.ReadOverrides().Parse(c.path, data)
	if err != nil {
		return nil, err
	}
	server, err := c.find(want)
	if err != nil {
		return nil, err
	}
	byHand := func(why error) error {
		return fmt.Errorf("%s:%d: cannot edit server %q: %w\nhint: make this change in an editor; the file is as it was", c.path, server.Line, c.server, why)
	}
	route := []string{"servers", c.server}
	if server.Project != "" {
		route = append([]string{"projects", server.Project}, route...)
	}
	doc, err := open(data, route...)
	if err != nil {
		return nil, byHand(err)
	}
	// want becomes what the edited file must read as.
	for _, standing := range standings {
		if err := c.editList(doc, standing, list(server, standing)); err != nil {
			return nil, byHand(err)
		}
	}
	if !doc.edited {
		return data, nil
	}
	edited, err := doc.bytes()
	if err != nil {
		return nil, byHand(err)
	}
	if got, err := config.ReadOverrides().Parse(c.path, edited); err != nil || !sameMeaning(got, want) {
		return nil, byHand(errShared)
	}
	return edited, nil
}

var errShared = errors.New("the edit would change more than this list, as when an anchor or << shares it")

func (c change) editList(doc *document, standing config.Standing, names *[]string) error {
	for _, tool := range c.tools {
		if standing == c.standing && !slices.Contains(*names, tool) {
			*names = append(*names, tool)
			if err := doc.add(string(standing), tool); err != nil {
				return err
			}
		}
		for standing != c.standing && slices.Contains(*names, tool) {
			i := slices.Index(*names, tool)
			*names = slices.Delete(*names, i, i+1)
			if err := doc.remove(string(standing), i); err != nil {
				return err
			}
		}
	}
	return nil
}

func list(s *config.Server, standing config.Standing) *[]string {
	switch standing {
	case config.Allowed:
		return &s.Allow
	case config.Asked:
		return &s.Ask
	}
	return &s.Deny
}

func (c change) find(in *config.Config) (*config.Server, error) {
	servers := in.Servers
	if c.project != "" {
		i := slices.IndexFunc(in.Projects, func(p config.Project) bool { return p.Path == c.project })
		if i < 0 {
			return nil, fmt.Errorf("%s has no project %q\nhint: spell it as it stands under projects", c.path, c.project)
		}
		servers = in.Projects[i].Servers
	}
	var names []string
	for _, s := range servers {
		if s.Name == c.server {
			return s, nil
		}
		names = append(names, s.Name)
	}
	hint := "add it under servers first"
	if len(names) > 0 {
		hint = "the servers there are " + strings.Join(names, ", ")
	}
	return nil, fmt.Errorf("%s has no server %q\nhint: %s", c.path, c.server, hint)
}

func sameMeaning(a, b *config.Config) bool {
	x, errA := meaning(a)
	y, errB := meaning(b)
	return errA == nil && errB == nil && x == y
}

// meaning spells out what a config says, apart from where in the file it says it.
func meaning(c *config.Config) (string, error) {
	type server struct {
		config.Server
		Settings config.ToolSettings
	}
	plain := func(servers []*config.Server) (out []server) {
		for _, s := range servers {
			p := server{*s, s.Tool("")}
			p.Line = 0
			for _, standing := range standings {
				if names := list(&p.Server, standing); len(*names) == 0 {
					*names = nil
				}
			}
			out = append(out, p)
		}
		return out
	}
	parts := []any{c.Policy, c.Workspace, c.Limits, c.Audit, plain(c.Servers)}
	for _, p := range c.Projects {
		parts = append(parts, p.Path, p.Workspace, plain(p.Servers))
	}
	text, err := json.Marshal(parts)
	return string(text), err
}
