package command

import (
	"context"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/state"
	"github.com/mantlet-mcp/mantlet/policy"
)

// permission names what a person's yes opens for the conversation: one secret, to one host, from any tool.
func permission(secret policy.CommandSecret) string { return "$" + secret.Name + " to " + secret.To }

// permissions returns those that the call lacks and can be given.
func permissions(c *guard.Call) (lacking []string) {
	for _, command := range c.Input.Commands {
		for _, secret := range command.Secrets {
			if secret.To != "" && secret.To != unknownHost {
				lacking = append(lacking, permission(secret))
			}
		}
	}
	return lacking
}

func waiversFor(c *guard.Call, permissions []string) (waivers []state.Waiver) {
	for _, permission := range permissions {
		waivers = append(waivers, c.Waiver(permission))
	}
	return waivers
}

// Review implements [guard.Reviewer]. It offers a yes that holds for the conversation.
func (Guard) Review(_ context.Context, c *guard.Call) error {
	c.OfferWaivers(waiversFor(c, permissions(c)))
	return nil
}

const askedTopic = "asked to send "

// NoteQuestion stores what the client asks its user to let the call send, and reports whether a yes holds for the conversation.
func NoteQuestion(ctx context.Context, c *guard.Call) (holds bool, _ error) {
	asked := permissions(c)
	if asked == nil || c.Builtin.ID == "" {
		return false, nil
	}
	return true, c.NoteAsked(ctx, askedTopic, strings.Join(asked, "\n"))
}

// NoteApproval grants what [NoteQuestion] has stored for a call that has run.
func NoteApproval(ctx context.Context, c *guard.Call) error {
	asked, err := c.Asked(ctx, askedTopic)
	if asked == "" || err != nil {
		return err
	}
	return c.Grant(ctx, guard.InClient, waiversFor(c, strings.Split(asked, "\n")))
}
