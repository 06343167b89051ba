package result

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/schema"
	"github.com/mantlet-mcp/mantlet/internal/wire"
	"github.com/mantlet-mcp/mantlet/sanitize"
)

// scrubberFor is for what a server says of itself. It returns nil, which replaces only hidden text, under `redact: false`.
func scrubberFor(v *catalog.View, settings config.ToolSettings) *sanitize.Masker {
	if settings.Unredacted {
		return nil
	}
	return v.Masker
}

// dataScrubberFor is [scrubberFor] for a server's data, to which `mask` applies.
func dataScrubberFor(v *catalog.View, settings config.ToolSettings) *sanitize.Masker {
	return scrubberFor(v, settings).WithPersonal(settings.Mask)
}

var errAlikeKeys = errors.New("two keys of one object are the same without their secrets and hidden text")

// scrubObject takes secrets and hidden text out of o, but for the member kept, if
// that is a string: a handle that goes back to who made it, and that no model reads.
func scrubObject(m *sanitize.Masker, o wire.Object, kept string) (_ wire.Object, changed bool, err error) {
	in, handle := o, o.Get(kept)
	keeps := kept != "" && handle.Kind() == '"'
	if keeps {
		in = o.With(kept, wire.Quote(""))
	}
	raw, err := m.Scrub(in.Raw())
	if err != nil || bytes.Equal(raw, in.Raw()) {
		return o, false, err
	}
	if !wire.Raw(raw).IsValid(jsontext.AllowInvalidUTF8(true)) {
		return o, false, errAlikeKeys
	}
	out := wire.AsObject(raw)
	if keeps {
		out = out.With(kept, handle)
	}
	return out, true, nil
}

// scrubExtras drops what a server has put beside the members of JSON-RPC, unless it is clean.
func scrubExtras(m *sanitize.Masker, message wire.Message) wire.Message {
	if extras, ok := message.Extras(); ok {
		if _, changed, err := scrubObject(m, extras, ""); changed || err != nil {
			return message.WithoutExtras()
		}
	}
	return message
}

// scrub takes secrets and hidden text out of every string of reply.
func (i inspection) scrub() error {
	reply, scrubber := i.reply, dataScrubberFor(i.View, i.Settings())
	reply.Message = scrubExtras(scrubber, reply.Message)
	part, kept := &reply.Result, ""
	if reply.Failed() {
		part = &reply.Error
	} else if reply.NeedsInput() {
		kept = "requestState"
	}
	was := *part
	now, changed, err := scrubObject(scrubber, was, kept)
	switch {
	case err != nil:
		return unscrubbable(err)
	case !changed:
		return nil
	}
	// These have been acted on, and taking out hidden text must not make another message of it.
	for _, name := range []string{"resultType", "isError", "code"} {
		if !bytes.Equal(was.Get(name), now.Get(name)) {
			return unscrubbable(fmt.Errorf("its %s has hidden text or a secret", name))
		}
	}
	if err := now.CheckCase("resultType", "inputRequests"); err != nil {
		return unscrubbable(err)
	}
	*part = now
	// A result that did not fit as it came is its server's affair.
	if before := was.Get("structuredContent"); bytes.Equal(before, now.Get("structuredContent")) || fits(i.outputSchema(), before) != nil {
		return nil
	}
	if err := fits(i.outputSchema(), now.Get("structuredContent")); err != nil {
		refusal := guard.Withhold(ruleScrub, "without its secrets and hidden text, it does not fit the tool's output schema: "+err.Error(), "").
			WithUserRemedy("The user can set `redact: false` for this tool, or add an exception under `secrets`, in Mantlet's config")
		if i.Settings().Mask != 0 {
			refusal.TellUser("If the value is personal data, they can change the tool's `mask`")
		}
		return refusal
	}
	return nil
}

func unscrubbable(err error) error {
	return guard.Withhold(ruleScrub, "it cannot be scrubbed: "+err.Error(), reportToMakers)
}

func (i inspection) outputSchema() wire.Object {
	return admitMasks(i.Target.Definition.Object("outputSchema"), i.Settings().Mask)
}

func fits(outputSchema wire.Object, structured wire.Raw) error {
	if !outputSchema.Present() || structured == nil {
		return nil
	}
	return schema.New(outputSchema.Raw()).ValidateResult(structured)
}
