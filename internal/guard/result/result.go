// Package result decides what a model may read of all that servers send: results, errors, notifications and definitions.
package result

import (
	"context"
	"fmt"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/guard/result/inspector"
	"github.com/mantlet-mcp/mantlet/internal/wire"
)

// What withheld or replaced a result, as the audit log names it.
const (
	ruleInput     = "input"
	ruleScrub     = "scrub"
	rulePolicy    = "result"
	ruleInspector = "inspector"
)

const reportToMakers = "The user can report this to the server's makers"

// Guard takes out tracebacks, secrets and hidden text, asks result policy and the inspectors, and marks what is untrusted.
type Guard struct {
	env        *guard.Env
	inspectors inspector.Pool
}

// New returns a Guard that has started no inspector.
func New(env *guard.Env) *Guard {
	g := &Guard{env: env}
	g.inspectors.Log, g.inspectors.Owner = env.Log, inspectorOwner(env)
	return g
}

// Name implements [guard.Guard].
func (*Guard) Name() string { return "result" }

// Close stops the inspectors.
func (g *Guard) Close() { g.inspectors.Close() }

// An inspection is one reply under the settings of the call that brought it.
type inspection struct {
	*guard.Call
	reply *wire.Reply
}

// Confirm implements [guard.Confirmer], only to learn the secrets that the call may have written to a
// protected file. Inspect would be too late for a call with no reply, whose refusal may quote the server.
func (*Guard) Confirm(ctx context.Context, c *guard.Call, _ *wire.Reply, _ error) error {
	c.SecretFiles.Sync(ctx)
	return nil
}

// Inspect implements [guard.Inspector].
func (g *Guard) Inspect(ctx context.Context, c *guard.Call, reply *wire.Reply) error {
	i := inspection{c, reply}
	if err := i.checkForm(); err != nil {
		return err
	}
	i.cutTraces()
	if err := i.scrub(); err != nil {
		return err
	}
	i.noteLinks()
	switch {
	case reply.Code() == mcp.URL_ELICITATION_REQUIRED:
		reply.Error = labelRequiredElicitations(c.Target.Server, reply.Error)
	case reply.NeedsInput():
		return inspectInputRequests(c.Target.Server, reply)
	}
	// What follows is for results that an agent is given. Each replacement is scrubbed before the next step sees it.
	if !c.Acts() || c.Origin != guard.FromAgent {
		return nil
	}
	if err := i.applyPolicy(ctx); err != nil {
		return err
	}
	return g.askInspectors(ctx, i)
}

// checkForm refuses a reply of a kind that Mantlet does not know.
func (i inspection) checkForm() error {
	switch resultType := i.reply.Result.Get("resultType"); {
	case i.reply.NeedsInput() && i.Acts():
		return nil
	case !wire.IsNull(resultType) && wire.Unquote(resultType) != string(mcp.ResultTypeComplete):
		return notRelayed(fmt.Errorf("its resultType is %.40s", i.View.Masker.Text(string(resultType))))
	}
	if err := i.reply.Result.CheckCase("resultType", "inputRequests"); err != nil {
		return notRelayed(err)
	}
	return nil
}

func notRelayed(err error) *guard.Refusal {
	return guard.Withhold(ruleInput, "the server sent what Mantlet does not relay: "+err.Error(), reportToMakers)
}

func keptBack(rule, remedy string, reasons ...string) *guard.Refusal {
	return &guard.Refusal{Kind: guard.Withheld, Rule: rule, Reasons: reasons, Remedy: remedy}
}

// applyPolicy asks mantlet.result.
func (i inspection) applyPolicy(ctx context.Context) error {
	if !i.View.Policy().Uses().Result {
		return nil
	}
	in := i.Input
	in.Result = []byte(asResult(*i.reply).Raw())
	const remedy = "The user can fix the rule in mantlet.result"
	switch ruling, err := i.JudgeResult(ctx, in); {
	case err != nil:
		return keptBack(rulePolicy, remedy, guard.PolicyFailed(err).Reasons...)
	case ruling.Deny != nil:
		return keptBack(rulePolicy, "If it should be shown, the user can change Mantlet's policy", ruling.Deny...).By(ruling.Objections)
	case ruling.Replace != nil:
		return i.replace(wire.Raw(ruling.Replace), rulePolicy, "mantlet.result", remedy)
	}
	return nil
}
