package doctor

import (
	"context"
	"fmt"

	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/clients"
)

func (c *checker) addAll(found []clients.Finding) {
	for _, f := range found {
		c.add(f.Severity, f.Client, f.Text)
	}
}

func (c *checker) checkHooks(ctx context.Context) {
	m, err := clients.ThisMachine()
	if err != nil {
		return // checkClients has said so
	}
	found := clients.CheckHooks(ctx, m)
	c.addAll(found)
	if len(found) == 0 {
		c.add(fine, "", "none is installed, so the clients' built-in tools are not judged\nhint: `mantlet init --hooks` installs it")
	}
}

func (c *checker) checkClients(_ context.Context) {
	var direct []clients.Direct
	m, err := clients.ThisMachine()
	if err == nil {
		direct, err = clients.Reached(m)
		c.addAll(clients.CheckEntries(m))
	}
	c.addEach(warning, "", err)
	for _, d := range direct {
		if d.Shared {
			c.add(fine, d.Client, fmt.Sprintf("it reaches server %q with the token of a shared Mantlet endpoint, whose rules apply in the place of this machine's", d.Name))
			continue
		}
		c.add(warning, d.Client, fmt.Sprintf("it reaches server %q around Mantlet, unguarded, by %s\nhint: %s", d.Name, d.File, d.Fix))
	}
	if err == nil && len(direct) == 0 {
		c.add(fine, "", "the files of Claude Code and Codex give them no server around Mantlet in this folder")
	}
}
