package verify

import (
	"context"
	"encoding/json"
	"fmt"
	"image"
	"maps"
	"slices"
	"time"

	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/guard/verify/observation"
	"github.com/mantlet-mcp/mantlet/internal/guard/verify/page"
	"github.com/mantlet-mcp/mantlet/internal/wire"
	"github.com/mantlet-mcp/mantlet/internal/world"
)

// lifetime is how long an observation is remembered.
const lifetime = 24 * time.Hour

// stored is what the store keeps of an answer that an agent was given.
type stored struct {
	// Answer is its text if a part of it is to be compared, the fingerprint of its image, or else only a digest.
	Answer string `json:"answer"`
	// Strings are the arguments that the agent wrote as strings. The call is repeated
	// as the agent made it, whether the action says 42 or "42".
	Strings []string `json:"strings,omitempty"`
	// Pointer is the last point at which the agent has acted on a screen, if there is one.
	Pointer []image.Point `json:"pointer,omitempty"`
}

// A look is the state of a call that some action is verified against.
type look struct {
	answer wire.Object // as the server sent it, since inspection need not change two equal results alike
	names  []string    // under which Deliver stored that
}

// restingOn returns the settings of the actions that are verified with the tool that c calls.
func restingOn(c *guard.Call) []*config.Verify {
	if c.Target.Kind != catalog.Tools {
		return nil
	}
	return c.Target.Server.Verifies(c.Target.Name)
}

// nameOf names an observation. It is the same for the call that looks and for each action that rests on it.
func nameOf(s *catalog.Server, settings *config.Verify, args map[string]any) string {
	spelt := map[string]any{}
	for name, value := range args {
		if text, ok := guard.ScalarText(value); ok && !isOptional(settings, name, value) {
			spelt[name] = text
		} else if !ok && value != nil {
			spelt[name] = value
		}
	}
	form := "text"
	if settings.Image != nil {
		form = "fingerprint"
	} else if settings.Part == nil {
		form = fmt.Sprintf("digest without %q", settings.Ignore)
	}
	return wire.DigestOf(s.Name, settings.Tool, spelt, form)
}

// summarize returns as much of a result as a comparison needs.
func summarize(c *guard.Call, settings *config.Verify, result wire.Object) string {
	if settings.Image != nil {
		shot, err := fingerprint(result)
		if err != nil {
			return err.Error()
		}
		return shot.String()
	}
	text := c.View.Masker.Text(observation.Text(result, settings.Part != nil))
	if settings.Part != nil {
		return text
	}
	return wire.DigestOf(observation.Without(text, settings.Ignore))
}

// isOptional reports whether a screenshot with this argument shows the same as one without it.
func isOptional(settings *config.Verify, name string, value any) bool {
	return settings.Image != nil && (slices.Contains(settings.Image.Optional, name) || value == false && settings.Fixed[name] == nil)
}

// hasConstants reports whether args have the constant arguments of a look.
func hasConstants(settings *config.Verify, args map[string]any) bool {
	for name, constant := range settings.Fixed {
		want, _ := guard.ScalarText(constant)
		if given, ok := guard.ScalarText(guard.Values(args, name)[0]); (!ok || given != want) && !isOptional(settings, name, constant) {
			return false
		}
	}
	return true
}

// isRepeatable reports whether args are just those that the repeated call has. With others, the tool may show something else.
func isRepeatable(settings *config.Verify, args map[string]any) bool {
	for name, value := range args {
		if value != nil && settings.Args[name] == "" && settings.Fixed[name] == nil && !isOptional(settings, name, value) {
			return false
		}
	}
	for name := range settings.Args {
		if args[name] == nil {
			return false
		}
	}
	return hasConstants(settings, args)
}

// Confirm implements [guard.Confirmer], only to keep the result before it is inspected.
func (Guard) Confirm(_ context.Context, c *guard.Call, reply *wire.Reply, _ error) error {
	if c.Origin == guard.FromMantlet || restingOn(c) != nil || scriptOf(c) != nil {
		guard.State[look](c).answer = reply.Result
	}
	// A script may give its verdict by throwing it, which is no failure.
	if c.OwnLook {
		if _, ok := page.Parse(guard.TextOf(reply.Result), c.Parent.Ref); ok {
			reply.Result = reply.Result.Without("isError")
		}
	}
	return nil
}

// Deliver implements [guard.Deliverer].
func (Guard) Deliver(ctx context.Context, c *guard.Call, reply *wire.Reply) error {
	if ctx.Err() != nil || c.Target.Kind != catalog.Tools {
		return nil
	}
	observations := map[string]string{}
	notePage(ctx, c, reply, observations)
	noteScreen(ctx, c, reply, observations)
	if restingOn(c) != nil && reply.Succeeded() {
		noteAnswer(ctx, c, observations)
	}
	if len(observations) == 0 {
		return nil
	}
	guard.State[look](c).names = slices.Collect(maps.Keys(observations))
	if err := c.Change(ctx, "observe", func() error { return c.Store.Observe(ctx, c.Agent(), observations, lifetime) }); err != nil {
		return guard.StoreFailed(err).WithKind(guard.Withheld)
	}
	return nil
}

// noteAnswer adds the call's answer to observations, in each form that some action compares.
func noteAnswer(ctx context.Context, c *guard.Call, observations map[string]string) {
	var quoted []string
	for name, value := range c.Input.Args {
		if _, ok := value.(string); ok {
			quoted = append(quoted, name)
		}
	}
	slices.Sort(quoted)
	for _, settings := range restingOn(c) {
		name := nameOf(c.Target.Server, settings, c.Input.Args)
		if !isRepeatable(settings, c.Input.Args) || observations[name] != "" {
			continue
		}
		record := stored{Answer: summarize(c, settings, guard.State[look](c).answer), Strings: quoted}
		if settings.Image != nil {
			record.Pointer = lastPointer(ctx, c, name)
		}
		observations[name] = string(wire.Marshal(record))
	}
}

// Finish implements [guard.Finisher]. It takes back what Deliver stored, if the agent does not get the reply after all.
func (Guard) Finish(ctx context.Context, c *guard.Call, delivered *wire.Reply) {
	l := guard.FindState[look](c)
	if l == nil || l.names == nil || delivered != nil {
		return
	}
	nothing := map[string]string{}
	for _, name := range l.names {
		nothing[name] = ""
	}
	if err := c.Store.Observe(context.WithoutCancel(ctx), c.Agent(), nothing, 0); err != nil {
		c.Log.Error().Str("ref", c.Ref).Str("reason", err.Error()).Msg("an answer that was not delivered may count as seen")
	}
}

// recall returns nil if the agent has no observation of that name.
func recall(ctx context.Context, c *guard.Call, name string) (*stored, error) {
	return world.Ask(ctx, c.World, world.Question{Kind: "seen", Key: name}, func() (seen *stored, err error) {
		text, err := c.Store.Observed(ctx, c.Agent(), name)
		if text == "" {
			return nil, err
		}
		err = json.Unmarshal([]byte(text), &seen)
		return seen, err
	})
}

// respell returns args with each scalar of the type that the agent gave it.
func (s *stored) respell(args map[string]any) map[string]any {
	spelt := maps.Clone(args)
	for name, value := range args {
		text, scalar := guard.ScalarText(value)
		_, isString := value.(string)
		switch wasString := slices.Contains(s.Strings, name); {
		case !scalar || wasString == isString:
		case wasString:
			spelt[name] = text
		case json.Valid([]byte(text)):
			spelt[name] = json.RawMessage(text)
		}
	}
	return spelt
}
