// Package verify lets an action run only while the world is as the agent last saw it. Just before the action,
// it repeats the call with which the agent looked, and compares the two answers. Of a browser it asks the page itself.
package verify

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/guard/verify/observation"
	"github.com/mantlet-mcp/mantlet/internal/guard/verify/page"
	"github.com/mantlet-mcp/mantlet/internal/wire"
	"github.com/mantlet-mcp/mantlet/internal/world"
)

const rule = "verify"

// Guard remembers what an agent is shown, and holds its actions to that.
type Guard struct{}

// Name implements [guard.Guard].
func (Guard) Name() string { return "verify" }

// An action is what a call that is verified keeps from pass to pass.
type action struct {
	// seen is what the agent had been shown when it made this call, by the observation's name. What
	// it is shown while the call waits does not replace that, since the call was not chosen by it.
	seen map[string]*stored

	observed map[string]any // the result of the repeated call after inspection, for policy
	stale    *guard.Refusal // what the last comparison found
	compared string         // the config's revision at that comparison
	freshIn  int            // the pass that waited for it
}

// justCompared reports whether the comparison was the last thing that c waited for.
func (a *action) justCompared(c *guard.Call) bool {
	return a.freshIn > 0 && a.freshIn == c.Passes-1 && a.compared == c.View.Revision
}

// settingsOf returns nil unless c is an action to verify. A dry run repeats no call.
func settingsOf(c *guard.Call) *config.Verify {
	if c.Target.Kind != catalog.Tools || c.Origin.DryRun() || c.OwnLook {
		return nil
	}
	settings := c.Settings().Verify
	if settings == nil || !acts(c, settings) || guard.FindFacts[waived](c) != nil {
		return nil
	}
	return settings
}

// waived marks a pass in which there is nothing to compare.
type waived struct{}

// canCompare is false for a page that has only its script to be verified by, and in a recording that has no screenshots of Mantlet's own.
func canCompare(ctx context.Context, c *guard.Call, settings *config.Verify) (bool, error) {
	if settings.Image != nil {
		return world.Ask(ctx, c.World, world.Question{Kind: "compares_screens", Rare: true}, func() (bool, error) { return true, nil })
	}
	return settings.Page == "" || scriptOf(c) != nil || page.Drivers[settings.Page].ComparesText, nil
}

// acts tells apart the calls of a tool that both looks and acts. One that cannot be told acts.
func acts(c *guard.Call, settings *config.Verify) bool {
	for name, values := range settings.When {
		mayAct := func(given any) bool {
			text, ok := guard.ScalarText(given)
			return !ok || slices.ContainsFunc(values, func(value string) bool { return strings.EqualFold(value, strings.TrimSpace(text)) })
		}
		if given := guard.Values(c.Input.Args, name); len(given) > 0 && !slices.ContainsFunc(given, mayAct) {
			return false
		}
	}
	return !slices.ContainsFunc(settings.Looks(), func(look *config.Verify) bool { return look.Tool == c.Target.Name && hasConstants(look, c.Input.Args) })
}

// Gather implements [guard.Gatherer].
func (Guard) Gather(ctx context.Context, c *guard.Call) error {
	settings := settingsOf(c)
	if settings != nil && c.Origin == guard.FromMantlet {
		return guard.Deny(rule, "it has a `verify` of its own", "")
	}
	if restingOn(c) != nil {
		if err := c.RequireStore(ctx); err != nil {
			return err
		}
	}
	if err := planScripts(ctx, c); err != nil || settings == nil {
		return err
	}
	if can, err := canCompare(ctx, c, settings); !can {
		guard.Facts[waived](c)
		return err
	}
	a := guard.State[action](c)
	c.Input.Observed = a.observed
	// A rule that demands something of input.observed would refuse every time before the repeated call is back.
	c.Postponed = a.observed == nil && c.View.Policy().Uses().Observed
	return nil
}

// Review implements [guard.Reviewer], so that nobody is asked to approve a call that is known to be stale.
func (Guard) Review(ctx context.Context, c *guard.Call) error {
	settings := settingsOf(c)
	if settings == nil {
		return nil
	}
	if s := scriptOf(c); s != nil && settings.Page != "" {
		if s.Seen == 0 {
			return notSeen(c, settings, pageArgs(c))
		}
		c.Observation = fmt.Sprint(s.Seen)
	}
	a := guard.State[action](c)
	if a.justCompared(c) && a.stale != nil {
		return a.stale
	}
	for _, look := range looksToCompare(c, settings) {
		args, missing := repeatArgs(look, c.Input.Args)
		if missing != "" {
			return badArgument(missing, "is missing, or is there in another letter case")
		}
		name := nameOf(c.Target.Server, look, args)
		if a.seen[name] == nil {
			seen, err := recall(ctx, c, name)
			if err != nil {
				return guard.StoreFailed(err)
			}
			if a.seen == nil {
				a.seen = map[string]*stored{}
			}
			a.seen[name] = seen
		}
		switch seen := a.seen[name]; {
		case seen != nil:
			c.Observation += seen.Answer
		// A key that is pressed before any look rests on nothing that could be stale.
		case look.Image == nil || hasPoint(c, look.Image):
			return notSeen(c, look, args)
		}
	}
	return nil
}

// looksToCompare leaves out the snapshot of a page that a script reads.
func looksToCompare(c *guard.Call, settings *config.Verify) []*config.Verify {
	if settings.Page != "" && scriptOf(c) != nil {
		return nil
	}
	return settings.Looks()
}

// Wait implements [guard.Waiter]. It looks again, unless that was the last wait.
func (Guard) Wait(ctx context.Context, c *guard.Call) (err error) {
	settings := settingsOf(c)
	if settings == nil && !actsOnPage(c) {
		return nil
	}
	a := guard.State[action](c)
	if a.justCompared(c) {
		return nil
	}
	a.stale, err = a.compare(ctx, c, settings)
	if err != nil {
		return err
	}
	a.freshIn, a.compared = c.Passes, c.View.Revision
	c.Timeout.Restart()
	return guard.ErrWaited
}

// compare returns the refusal of an action whose world has changed. settings is nil for an action on a page that is only noted.
func (a *action) compare(ctx context.Context, c *guard.Call, settings *config.Verify) (stale *guard.Refusal, err error) {
	if settings == nil {
		return checkPage(ctx, c, nil)
	}
	compared := false
	for _, look := range looksToCompare(c, settings) {
		args, _ := repeatArgs(look, c.Input.Args)
		seen := a.seen[nameOf(c.Target.Server, look, args)]
		if seen == nil {
			continue
		}
		args = seen.respell(args)
		fresh, err := a.repeat(ctx, c, look, args)
		if err != nil {
			return nil, err
		}
		compared = look == settings
		if look.Image != nil {
			stale, err = a.compareScreens(ctx, c, look, args, seen, fresh)
		} else if !unchanged(c, look, seen.Answer, fresh) {
			stale = textChanged(c, look, args)
		}
		if stale != nil || err != nil {
			return stale, err
		}
	}
	if !compared && c.View.Policy().Uses().Observed {
		args, _ := repeatArgs(settings, c.Input.Args)
		if _, err := a.repeat(ctx, c, settings, args); err != nil {
			return nil, err
		}
	}
	return checkPage(ctx, c, settings)
}

// repeat returns the result of a look as the server sent it.
func (a *action) repeat(ctx context.Context, c *guard.Call, settings *config.Verify, args map[string]any) (wire.Object, error) {
	call := c.CallTool
	if settings.LooksWith(c.Target.Name) {
		call = c.CallOwnLook
	}
	repeated, reply, err := call(ctx, settings.Tool, wire.Marshal(args))
	switch refusal, refused := errors.AsType[*guard.Refusal](err); {
	case refused && refusal.Rule == guard.RuleApproval:
		err = cannotVerify(settings.Tool, "that call needs a person's approval, which Mantlet does not ask for a call of its own ("+refusal.Error()+")")
	case refused && refusal.Kind == guard.Absent:
		err = cannotVerify(settings.Tool, "the agent has no such tool")
	case refused:
		err = cannotVerify(settings.Tool, refusal.Error())
	case err != nil:
	case reply.NeedsInput():
		err = cannotVerify(settings.Tool, "the server asked for input")
	case !reply.Succeeded():
		// Its words stay out: the agent has not been given them, and they carry no label here.
		failed := cannotVerify(settings.Tool, "the server now answers it with an error")
		failed.Remedy, failed.ForUser = fmt.Sprintf("Call %s to see why", describe(c, settings, args)), nil
		err = failed
	default:
		a.observed, err = wire.Decode(reply.Result.Raw())
		return guard.State[look](repeated).answer, err
	}
	return wire.Object{}, err
}

// repeatArgs returns the arguments of the call to repeat, and one that the action lacks for it.
func repeatArgs(settings *config.Verify, action map[string]any) (args map[string]any, missing string) {
	args = map[string]any{}
	maps.Copy(args, settings.Fixed)
	for name, from := range settings.Args {
		args[name] = guard.Values(action, from)[0]
		if args[name] == nil {
			missing = max(missing, from)
		}
	}
	return args, missing
}

func unchanged(c *guard.Call, settings *config.Verify, seen string, result wire.Object) bool {
	fresh := summarize(c, settings, result)
	if seen == fresh || settings.Part == nil {
		return seen == fresh
	}
	return observation.SamePart(observation.Without(seen, settings.Ignore), observation.Without(fresh, settings.Ignore), settings.Part, targets(settings.Part, c.Input.Args))
}

// maxTargets bounds the work of a comparison, which reads both answers for each.
const maxTargets = 100

// targets returns nil, for which the whole answer counts, if the call does not plainly name them.
func targets(part *config.Part, args map[string]any) (texts []string) {
	for _, name := range part.Args {
		for _, value := range guard.Values(args, name) {
			text, ok := guard.ScalarText(value)
			if !ok || len(texts) == maxTargets {
				return nil
			}
			texts = append(texts, text)
		}
	}
	return slices.Compact(texts)
}
