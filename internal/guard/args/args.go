// Package args makes sure that policy reads a call's arguments as its server will, and that they fit the tool's
// input schema. It repairs those that have only one reading.
package args

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/schema"
	"github.com/mantlet-mcp/mantlet/internal/wire"
)

// Guard decodes the arguments into input.args, once, for Rego and for the guards after it.
type Guard struct{}

// Name implements [guard.Guard].
func (Guard) Name() string { return "args" }

// Gather implements [guard.Gatherer].
func (Guard) Gather(ctx context.Context, c *guard.Call) (err error) {
	if !c.Target.Kind.Prefixed || !c.Acts() {
		return nil
	}
	if reason := c.Unsupported(ctx, c.Target.Item); reason != "" {
		return guard.NotFound(guard.RuleHidden, reason)
	}
	raw := c.Request.Params.Get("arguments")
	if spelled := wire.Raw(wire.Unquote(raw)); spelled.Kind() == '{' && spelled.IsValid() && c.Does(ctx, repairing) {
		raw = spelled
		if err := replace(c, raw); err != nil {
			return err
		}
	}
	if raw.Kind() != '{' && !wire.IsNull(raw) {
		return guard.BadArguments(errors.New(`"arguments" must be an object`))
	}
	if check := c.Request.CheckHeaders; check != nil {
		if err := check(c.Target.Definition.Get("inputSchema")); err != nil {
			return guard.Deny(guard.RuleMalformed, err.Error(), "").WithKind(guard.Mismatch)
		}
	}
	c.Input.Args, err = wire.Decode(raw)
	if err != nil {
		return guard.BadArguments(err)
	}
	// The client has held a built-in tool's arguments to its schema, which Mantlet does not have.
	if c.Origin == guard.FromHook {
		return nil
	}
	return validate(ctx, c)
}

const repairing = "repair arguments"

// replace makes raw the call's arguments, for every guard, the audit log and the server.
func replace(c *guard.Call, raw wire.Raw) (err error) {
	req := *c.Request
	req.Params = req.Params.With("arguments", raw)
	// What came out of a string has yet to pass what every message does.
	err = wire.CheckObject(req.Encode())
	if err == nil {
		c.Input.Args, err = wire.Decode(raw)
	}
	if err != nil {
		return guard.BadArguments(err)
	}
	c.Request = &req
	return nil
}

func checkReadable(c *guard.Call) error {
	if err := cmp.Or(schema.CheckNumbers(c.Input.Args), c.Target.Schema.CheckCase(c.Input.Args)); err != nil {
		return guard.BadArguments(err)
	}
	return nil
}

func validate(ctx context.Context, c *guard.Call) error {
	target := c.Target
	if err := checkReadable(c); err != nil {
		return err
	}
	if target.Kind != catalog.Tools || !c.Settings().Validate {
		return nil
	}
	if err := target.Schema.Problem(); err != nil {
		c.View.Warn(target.Server, fmt.Sprintf("arguments of tool %.200q are not validated: its input schema does not compile: %v", target.Name, err))
		return nil
	}
	err := target.Schema.Validate(c.Input.Args)
	if err != nil && c.Does(ctx, repairing) {
		lenient, raw := target.Schema.Lenient(), c.Request.Params.Get("arguments")
		if repaired := lenient.Repair(raw, c.Input.Args); !bytes.Equal(repaired, raw) {
			if err := cmp.Or(replace(c, repaired), checkReadable(c)); err != nil {
				return err
			}
		}
		err = lenient.Validate(c.Input.Args)
	}
	if err != nil {
		return guard.BadArguments(fmt.Errorf("the arguments do not fit the tool's input schema: %w", err)).
			WithUserRemedy("If the schema is what is wrong, the user can set `validate: false` for this tool in Mantlet's config")
	}
	return nil
}
