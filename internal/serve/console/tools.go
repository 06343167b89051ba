package console

import (
	"github.com/mantlet-mcp/mantlet/sanitize"
)

// ServerTools is one server with its tools, or why they cannot be listed.
type ServerTools struct {
	Server, Error string
	Tools         []Tool
}

// A Tool is converted from a proxy.Tool, whose package imports this one.
type Tool struct {
	Name        string `json:"name"`
	Exposed     string `json:"exposed,omitempty"`
	Standing    string `json:"standing"`
	Reason      string `json:"reason,omitempty"`
	Description string `json:"description,omitempty"`
	ReadOnly    bool   `json:"read_only,omitempty"`
}

type serverTools struct {
	Server  string   `json:"server"`
	Problem *problem `json:"problem,omitempty"`
	Tools   []Tool   `json:"tools"`
}

// startingServers runs one job at a time, since a server may hold a port or a lock.
func (c *console) startingServers(x *exchange, job func() error) error {
	select {
	case c.surveying <- struct{}{}:
		defer func() { <-c.surveying }()
		return job()
	case <-x.Context().Done():
		return nil
	}
}

func (c *console) tools(x *exchange) error {
	return c.startingServers(x, func() error { return c.sendTools(x) })
}

func (c *console) sendTools(x *exchange) error {
	servers, err := c.Tools(x.Context(), x.approver)
	if err != nil {
		return err
	}
	out := make([]serverTools, len(servers))
	for i, s := range servers {
		out[i].Server = s.Server
		if s.Error != "" {
			out[i].Problem = problemOf(s.Error)
		}
		for _, t := range s.Tools {
			t.Name, t.Exposed, t.Reason = sanitize.Printable(t.Name), sanitize.Printable(t.Exposed), sanitize.Printable(t.Reason)
			t.Description = printableLines(t.Description)
			out[i].Tools = append(out[i].Tools, t)
		}
	}
	return x.send(out)
}
