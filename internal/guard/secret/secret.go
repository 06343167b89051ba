// Package secret finds the secrets that a call would send. It puts back what a placeholder stands for where that
// returns to its file, and refuses any other, which could overwrite it. rego/builtin/secret.rego judges the secrets.
package secret

import (
	"context"
	"fmt"
	"slices"

	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/wire"
	"github.com/mantlet-mcp/mantlet/internal/world"
	"github.com/mantlet-mcp/mantlet/policy"
	"github.com/mantlet-mcp/mantlet/sanitize"
)

const rulePlaceholder = "placeholder"

// maxSecrets bounds input.secrets. A call with more is refused, so that none goes unjudged.
const maxSecrets = 256

// Guard gives Rego input.secrets.
type Guard struct{}

// Name implements [guard.Guard].
func (Guard) Name() string { return "secret" }

// Gather implements [guard.Gatherer].
func (Guard) Gather(ctx context.Context, c *guard.Call) error {
	local := c.Builtin != nil && !slices.Contains(c.Input.Labels, guard.Egress)
	if !c.Acts() || local && c.Builtin.ReadOnly {
		return nil
	}
	masker := c.View.Masker
	// The agent may have read a file through a server, and write it with a built-in tool. With no Masker only placeholders are found.
	if local {
		masker = nil
	}
	for _, members := range []wire.Object{c.Request.Params.Object("arguments"), c.Request.Params.Only("uri", "inputResponses")} {
		for name, value := range members.All() {
			// With its name, which may say that the value is a secret, or hold one.
			found, err := masker.Find(wire.Member(name, value))
			if err != nil {
				return err
			}
			for _, f := range found {
				if err := add(ctx, c, name, f); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func add(ctx context.Context, c *guard.Call, name string, f sanitize.Finding) error {
	name = fmt.Sprintf("%.200s", c.View.Masker.Text(name))
	if f.Hidden() {
		return refuseUnlessPutBack(ctx, c, guard.Deny(rulePlaceholder,
			fmt.Sprintf("%q holds %s, which Mantlet put in the place of hidden text, such as a terminal command or invisible characters; to send it could overwrite that text", name, f.Placeholder),
			"To keep that text, edit only around it or leave its line unchanged in its file; to drop it, or in a quote, leave the placeholder out"))
	}
	// A transcript has a placeholder in the place of each secret, and this answer to tell the two apart.
	q := world.Question{Kind: "placeholder", Key: name + " " + f.Placeholder, Rare: true}
	masked, err := world.Ask(ctx, c.World, q, func() (bool, error) { return f.Masked, nil })
	switch secret := (policy.Secret{Arg: name, Kind: f.Kind}); {
	case err != nil:
		return err
	case masked && sanitize.PersonalKind(f.Kind) != 0:
		return refuseUnlessPutBack(ctx, c, guard.Deny(rulePlaceholder,
			fmt.Sprintf("%q holds %s, which Mantlet put in the place of personal data; to send it could overwrite the real value, and would find nothing", name, f.Placeholder),
			"Name the record by its id, and leave that field out").
			WithUserRemedy("If the agent needs the value, the user can change `mask` for the tool that reads it"))
	case masked:
		return refuseUnlessPutBack(ctx, c, guard.Deny(rulePlaceholder,
			fmt.Sprintf("%q holds %s, which Mantlet put in the place of a secret; to send it could overwrite the secret", name, f.Placeholder),
			"Edit only around it, or leave its line unchanged in its own file, where the secret is put back").
			WithUserRemedy("If the agent needs the secret, the user can set `redact: false` for the tool that reads it"))
	case f.Masked && c.View.Masks(c.Request)&sanitize.PersonalKind(f.Kind) != 0: // personal data, as a transcript has it
	case slices.Contains(c.Input.Secrets, secret):
	case len(c.Input.Secrets) == maxSecrets:
		return guard.BadArguments(fmt.Errorf("the arguments hold secrets in more than %d places", maxSecrets))
	default:
		c.Input.Secrets = append(c.Input.Secrets, secret)
	}
	return nil
}

// refuseUnlessPutBack leaves the refusal until it is known which file the call writes.
func refuseUnlessPutBack(ctx context.Context, c *guard.Call, refusal *guard.Refusal) error {
	// A recording that lacks this answer also lacks those about the file.
	possible, err := world.Ask(ctx, c.World, world.Question{Kind: "may_put_back", Rare: true}, func() (bool, error) {
		return !slices.Contains(c.Input.Labels, guard.Egress) && !hasPlaceholder(c.Request.Params.Only("uri", "inputResponses").Raw()), nil
	})
	if !possible || err != nil {
		return refusal
	}
	if r := guard.Facts[restoration](c); r.refusal == nil {
		r.refusal, c.PutBack = refusal, func(ctx context.Context, file guard.Rewritten) error { return r.putBack(ctx, c, file) }
	}
	return nil
}
