package doctor

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/guard/result/inspector"
	"github.com/mantlet-mcp/mantlet/internal/wire"
	"github.com/mantlet-mcp/mantlet/sanitize"
)

// inspectorLines is how much of a failed inspector's last output is shown.
const inspectorLines = 5

func (c *checker) checkInspectors(ctx context.Context) {
	for _, s := range c.servers {
		for _, i := range s.Inspectors() {
			subject := i.Name + " of " + s.Name
			if launch, err := c.here.Inspector(c.config, s.Name, i, os.LookupEnv); err != nil {
				c.addEach(problem, subject, err)
			} else if action, err := tryInspector(ctx, launch, s.Name, c.config.Limits.Message); err != nil {
				why := sanitize.NewDetector(i.Secrets(os.LookupEnv), sanitize.Rules{}).Text(err.Error())
				c.add(problem, subject, fmt.Sprintf("every result that it is asked about is withheld: %.2000s\nhint: fix it, or its entry under `inspect`", why))
			} else {
				c.add(fine, subject, "it answers a made-up result with "+action)
			}
		}
	}
}

// tryInspector asks i one question. An error ends with the last lines of i's output.
func tryInspector(ctx context.Context, i *config.Inspector, server string, limit int) (action string, _ error) {
	var (
		mu    sync.Mutex
		lines []string
	)
	pool := inspector.Pool{Owner: inspector.Owner{
		Limit: func() int { return limit },
		Log: func(_, _, text string) {
			mu.Lock()
			defer mu.Unlock()
			lines = append(lines[max(0, len(lines)+1-inspectorLines):], "\nit wrote: "+strings.TrimSpace(text))
		},
	}}
	answer, err := pool.Ask(ctx, i, inspector.Question{
		Principal: "local", Method: string(mcp.MethodToolsCall), Server: server, Tool: "mantlet_doctor",
		Args: wire.Empty.Raw(), Result: wire.Marshal(mcp.NewToolResultText("A test by mantlet doctor")),
	})
	pool.Close() // waits for the last of its output
	if err != nil {
		return "", fmt.Errorf("%w%s", err, strings.Join(lines, ""))
	}
	return answer.Action, nil
}
