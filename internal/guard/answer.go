package guard

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/wire"
)

// MaxReasons bounds the characters of a refusal's reasons: a rule may quote arguments of any size.
const MaxReasons = 2000

// Text words r for the model, in three sentences: what was refused and why, what to do, and the reference.
func (c *Call) Text(r *Refusal) string {
	masker := c.View.Masker.WithPersonal(c.View.Masks(c.Request))
	reasons := strings.TrimSuffix(fmt.Sprintf("%.*s", MaxReasons, masker.Text(masker.ScrubText(r.Error()))), ".")
	switch r.Kind {
	case Mismatch:
		return reasons
	case Failed:
		return fmt.Sprintf("Mantlet: %s\nAudit reference: %s", reasons, c.Ref)
	case Withheld:
		// A model takes an error for a call to make again.
		const ran = "The call did reach the server, and to repeat it would repeat any effects"
		return fmt.Sprintf("Mantlet withheld this result: %s. %s. Audit reference: %s", reasons, sentence(ran, r.Remedy, c.referral(r)), c.Ref)
	default:
		return fmt.Sprintf("Mantlet denied this call: %s. %s. Audit reference: %s", reasons, sentence(r.Remedy, c.referral(r)), c.Ref)
	}
}

// referral says where a person finds the part of the remedy that the model is not told.
func (c *Call) referral(r *Refusal) string {
	switch {
	case c.fixable(r):
		return "If it should be allowed, the user can run `mantlet fix " + c.Ref + "`"
	case r.ForUser == nil:
		return ""
	case c.Request.Caller.Principal != catalog.Local:
		return "The audit log tells this endpoint's administrator what they can change"
	}
	return "`mantlet audit " + c.Ref + "` tells the user what they can change"
}

// sentence joins the clauses that are not empty. Each starts with a character of ASCII.
func sentence(clauses ...string) string {
	clauses = slices.DeleteFunc(clauses, func(clause string) bool { return clause == "" })
	for i := 1; i < len(clauses); i++ {
		clauses[i] = strings.ToLower(clauses[i][:1]) + clauses[i][1:]
	}
	return strings.Join(clauses, "; ")
}

// Answer returns the reply that tells the client of r.
func (c *Call) Answer(r *Refusal) wire.Reply {
	switch {
	case r.Kind == Absent:
		return wire.Reply{Message: unknown(catalog.Subject(c.Request))}
	case r.Kind == Mismatch:
		return wire.Reply{Message: wire.Failure(mcp.HEADER_MISMATCH, c.Text(r), nil)}
	case r.Kind == Failed || c.Request.Method != mcp.MethodToolsCall:
		return wire.Reply{Message: wire.Failure(mcp.INTERNAL_ERROR, c.Text(r), nil)}
	}
	return wire.Reply{Message: wire.Message{Result: wire.ObjectOf(mcp.NewToolResultError(c.Text(r)))}}
}

func unknown(k *catalog.Kind, name string) wire.Message {
	if k.Prefixed {
		return wire.Failure(mcp.INVALID_PARAMS, fmt.Sprintf("Unknown %s: %.200s", k.Noun, name), nil)
	}
	return wire.Failure(mcp.INVALID_PARAMS, "Resource not found", map[string]string{"uri": fmt.Sprintf("%.2000s", name)})
}
