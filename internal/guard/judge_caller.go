package guard

import (
	"context"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/policy"
)

// DenyCaller returns why policy denies the caller, or hides from them, a tool that has no server, name or arguments.
func (j Judge) DenyCaller(ctx context.Context) (reasons []string, _ error) {
	in := policy.Input{Method: string(mcp.MethodToolsCall), Principal: j.principal, Time: j.now, Settings: policy.Settings{Standing: string(config.Allowed)}}
	decision, _, err := j.Decide(ctx, in)
	if err != nil {
		return nil, err
	}
	if decision.Verdict == policy.Deny {
		reasons = decision.Reasons
	}
	in.Method = string(mcp.MethodToolsList)
	hidden, _, err := j.hide(ctx, in)
	return append(reasons, hidden.Reasons...), err
}
