package result

import (
	"context"
	"fmt"

	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/guard/result/inspector"
	"github.com/mantlet-mcp/mantlet/internal/world"
)

// askInspectors has each in turn look at what the one before it left.
func (g *Guard) askInspectors(ctx context.Context, i inspection) error {
	const remedy = "The user can find its output in Mantlet's log, and fix it or its entry under `inspect`"
	for n, settings := range i.Settings().Inspect {
		who := fmt.Sprintf("inspector %q", settings.Name)
		answer, err := world.Ask(ctx, i.World, world.Question{Kind: "inspector", Key: fmt.Sprint(n+1, " ", settings.Name)}, func() (inspector.Answer, error) {
			launch, err := i.Project.Inspector(i.View.Config, i.Target.Server.Name, settings, i.World.LookupEnv)
			if err != nil {
				return inspector.Answer{}, err
			}
			return g.inspectors.Ask(ctx, launch, i.question())
		})
		switch {
		case err != nil:
			return keptBack(ruleInspector, remedy, who+" failed: "+guard.FirstLine(err))
		case answer.Action == inspector.Pass:
		case answer.Action == inspector.Replace:
			if err := i.replace(answer.Replacement(), ruleInspector, withReason(who, answer.Reason), remedy); err != nil {
				return err
			}
		default:
			return keptBack(ruleInspector, "If it should be shown, the user can change that inspector", withReason(who+" objects", answer.Reason))
		}
	}
	return nil
}

func withReason(what, reason string) string {
	if reason == "" {
		return what
	}
	return what + ": " + reason
}

func (i inspection) question() inspector.Question {
	in := &i.Input
	return inspector.Question{
		Ref: i.Ref, Principal: in.Principal.ID, Method: in.Method, Server: in.Server, Tool: in.Tool, URI: in.URI, Prompt: in.Prompt, Labels: in.Labels,
		Args: i.View.Masker.WithPersonal(i.Settings().Mask).JSON(i.Request.Params.Object("arguments").Raw()), Result: asResult(*i.reply).Raw(),
	}
}

// Reloaded stops the inspectors' commands that v no longer names.
func (g *Guard) Reloaded(v *catalog.View) {
	var wanted []*config.Inspector
	for _, s := range v.Servers {
		for _, settings := range s.Inspectors() {
			if launch, err := g.env.Project.Inspector(v.Config, s.Name, settings, g.env.World.LookupEnv); err == nil {
				wanted = append(wanted, launch)
			}
		}
	}
	g.inspectors.Keep(wanted)
}

func inspectorOwner(env *guard.Env) inspector.Owner {
	return inspector.Owner{
		Limit: func() int { return env.Current().Config.Limits.Message },
		Log: func(name, what, text string) {
			env.Log.Info().Str("inspector", name).Str("text", fmt.Sprintf("%.2000s", env.Mask(text))).Msg(what)
		},
	}
}
