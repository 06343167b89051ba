package fix

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/configedit"
	"github.com/mantlet-mcp/mantlet/internal/audit"
	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/config/project"
	"github.com/mantlet-mcp/mantlet/internal/hook"
)

// A draft is a proposal in the making. take keeps server in step with its text.
type draft struct {
	*Proposal
	call   *audit.Record
	here   project.Location
	server *config.Server // an empty one for the hook
}

// take goes on with the outcome of an edit.
func (d *draft) take(text []byte, err error) error {
	if err == nil {
		err = d.Take(text)
	}
	if err != nil {
		return err
	}
	d.server = &config.Server{}
	servers := d.here.Servers(d.Config, project.Realpath)
	if i := slices.IndexFunc(servers, func(s project.Resolved) bool { return s.Name == d.call.Server }); i >= 0 {
		d.server = servers[i].Server
	} else if d.call.Server != hook.Server {
		return fmt.Errorf("%s gives %s no server %q", d.File, d.here.Dir, d.call.Server)
	}
	return nil
}

func (d *draft) edit(e configedit.ListEdit) error { return d.take(e.Apply(d.File, d.Text)) }

func (d *draft) add(route []string, list string, inherited []string, name string) error {
	return d.edit(configedit.ListEdit{Route: route, Key: list, Inherited: inherited, Add: name})
}

func (d *draft) serverRoute(below ...string) []string {
	route := append([]string{"servers", d.server.Name}, below...)
	if d.server.Project != "" {
		return append([]string{"projects", d.server.Project}, route...)
	}
	return route
}

func (d *draft) toolRoute(below ...string) []string {
	return d.serverRoute(append([]string{"tools", d.call.Tool}, below...)...)
}

// apply makes one change, and notes its effect.
func (d *draft) apply(c change, name string) error {
	before, settings := d.Text, d.server.Tool(d.call.Tool)
	if audit.Altered(name) || audit.Altered(d.call.Tool) {
		return fmt.Errorf("%s: the audit log has masked or cut that name", name)
	}
	if err := c.make(d, name); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	// Under `tools`, a name with a * is a pattern.
	if strings.Contains(d.call.Tool, "*") && !reflect.DeepEqual(settings, d.server.Tool(d.call.Tool)) {
		return fmt.Errorf("%s: %w", d.call.Tool, errWouldBePattern)
	}
	if !bytes.Equal(before, d.Text) {
		d.Effects = append(d.Effects, strings.Replace(c.effect, "NAME", name, 1))
	}
	return nil
}
