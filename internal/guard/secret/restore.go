package secret

import (
	"context"
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/hook"
	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
	"github.com/mantlet-mcp/mantlet/internal/pathguard"
	"github.com/mantlet-mcp/mantlet/internal/secretfiles"
	"github.com/mantlet-mcp/mantlet/internal/wire"
	"github.com/mantlet-mcp/mantlet/internal/wordshape"
	"github.com/mantlet-mcp/mantlet/internal/world"
	"github.com/mantlet-mcp/mantlet/sanitize"
)

// The names of the arguments that go into the file. Any other, such as a URL or a message, may go elsewhere.
var (
	wholeName = lazyregexp.New(`(?i)^(file_?|new_?)?(contents?|text|data)$`)
	oldName   = lazyregexp.New(`(?i)^old_?(text|str|string|content)$`)
	newName   = lazyregexp.New(`(?i)^new_?(text|str|string|content)$`)
)

// A restoration is what one pass knows of a call's placeholders.
type restoration struct {
	// refusal is for the first of them, until they have been put back.
	refusal *guard.Refusal
	// values are for the server alone. The request keeps its placeholders, for policy, people and the audit log.
	values []guard.Replacement
}

// putBack is [guard.Pass.PutBack].
func (r *restoration) putBack(ctx context.Context, c *guard.Call, file guard.Rewritten) (err error) {
	if file.Path == "" || c.Builtin != nil && c.Builtin.Client != hook.ClaudeCode {
		return r.refusal
	}
	r.values, err = world.Ask(ctx, c.World, world.Question{Kind: "put_back", Rare: true}, func() ([]guard.Replacement, error) {
		return restore(c, file), nil
	})
	switch {
	case err != nil:
		return err
	case r.values == nil:
		return r.refusal
	case c.Builtin != nil:
		c.Narrowed = wire.AsObject(guard.Splice(c.Builtin.Args.Raw(), r.values))
	}
	// What is written depends on the file, so an approval holds for this version of it.
	r.refusal, c.Observation = nil, string(wire.Marshal(file))
	return nil
}

// restore returns the arguments that have placeholders with the file's values in their place, or nil if any is left.
func restore(c *guard.Call, file guard.Rewritten) (values []guard.Replacement) {
	text := secretfiles.Text(file.Path)
	if now, _ := pathguard.Stat(file.Path); now != file.Stamp {
		return nil
	}
	// Personal data returns only through a tool that masks it, since the reply may repeat it.
	original := c.View.Masker.WithPersonal(c.Settings().Mask).Original(text)
	set := func(a guard.Argument, restored string) {
		if restored != a.Value {
			values = append(values, guard.Replacement{At: a.At, Value: wire.Quote(restored)})
		}
	}
	olds, news := named(c, oldName().MatchString), named(c, newName().MatchString)
	if olds == nil {
		for _, a := range named(c, wholeName().MatchString) {
			restored, ok := original.Restore(a.Value.(string))
			if !ok {
				return nil
			}
			set(a, restored)
		}
	} else if len(olds) == len(news) {
		var changes []sanitize.Change
		for i := range olds {
			changes = append(changes, sanitize.Change{Old: olds[i].Value.(string), New: news[i].Value.(string)})
		}
		changes, ok := original.RestoreChanges(changes)
		if !ok {
			return nil
		}
		for i, change := range changes {
			set(olds[i], change.Old)
			set(news[i], change.New)
		}
	}
	arguments := c.Request.Params.Get("arguments")
	if values == nil || hasPlaceholder(guard.Splice(arguments, values)) || !staysMasked(c, original.Values, values) {
		return nil
	}
	return values
}

func named(c *guard.Call, matches func(name string) bool) []guard.Argument {
	return guard.Named(c.Input.Args, 1<<16, matches)
}

func hasPlaceholder(arguments wire.Raw) bool {
	found, err := (*sanitize.Masker)(nil).Find(arguments)
	return err != nil || len(found) > 0
}

// staysMasked reports whether a transcript, or a reply that repeats the arguments, would hide the secrets in them.
// An edit may lack the lines that gave a secret away, so the Masker is taught those that can be told by their value.
func staysMasked(c *guard.Call, secrets []string, values []guard.Replacement) bool {
	secrets = slices.Compact(slices.Sorted(slices.Values(secrets)))
	personal := (*sanitize.Masker)(nil).WithPersonal(c.Settings().Mask)
	c.SecretFiles.Learn(slices.DeleteFunc(slices.Clone(secrets), func(secret string) bool {
		return !wordshape.IsRandom(secret) || personal.Text(secret) != secret
	})...)
	// A weak password may also be a word of the text.
	sent := string(c.Request.Params.Get("arguments"))
	shown := string(c.View.Masker.WithPersonal(c.Settings().Mask).JSON(guard.Splice(wire.Raw(sent), values)))
	return !slices.ContainsFunc(secrets, func(secret string) bool {
		spelt := strings.Trim(string(wire.Quote(secret)), `"`)
		return strings.Count(shown, spelt) > strings.Count(sent, spelt)
	})
}

// Review implements [guard.Reviewer]. It refuses the placeholders that no guard had a file for.
func (Guard) Review(_ context.Context, c *guard.Call) error {
	if r := guard.FindFacts[restoration](c); r != nil && r.refusal != nil {
		return r.refusal
	}
	return nil
}

// Send implements [guard.Sender].
func (Guard) Send(_ context.Context, c *guard.Call, req *wire.Request) {
	if r := guard.FindFacts[restoration](c); r != nil {
		req.Params = req.Params.With("arguments", guard.Splice(req.Params.Get("arguments"), r.values))
	}
}
