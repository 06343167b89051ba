package verify

import (
	"fmt"

	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/wire"
)

// changed refuses an action whose look would be answered otherwise by now. how may be "".
func changed(c *guard.Call, settings *config.Verify, args map[string]any, how string) *guard.Refusal {
	if how != "" {
		how = ": " + how
	}
	return guard.Deny(rule, fmt.Sprintf("the answer of %s has changed since the agent last saw it%s", settings.Tool, how),
		fmt.Sprintf("Call %s again, and repeat this call if it is still right", describe(c, settings, args)))
}

func textChanged(c *guard.Call, settings *config.Verify, args map[string]any) *guard.Refusal {
	refusal := changed(c, settings, args, "")
	if settings.Page == "" {
		return refusal.WithUserRemedy("If only a clock or the like has changed, the user can add it to `verify.ignore` in Mantlet's config")
	}
	return refusal.WithUserRemedy("Mantlet compared the snapshot's text, which also changes for harmless reasons, since the config, the policy or the server's version keeps it from using " + scriptTools(c))
}

func notSeen(c *guard.Call, settings *config.Verify, args map[string]any) *guard.Refusal {
	if !settings.LooksWith(c.Target.Name) && c.Target.Server.Access(catalog.Tools, settings.Tool) != config.Allowed {
		return cannotVerify(settings.Tool, fmt.Sprintf("%s is not under `allow`", settings.Tool))
	}
	return guard.Deny(rule, "the agent has not looked at what it would act on",
		fmt.Sprintf("Call %s first, and repeat this call if it is still right", describe(c, settings, args)))
}

func cannotVerify(tool, why string) *guard.Refusal {
	return guard.Deny(rule, fmt.Sprintf("it cannot be verified with %s: %s", tool, why), "").
		WithUserRemedy(fmt.Sprintf("Mantlet repeats %s before this tool runs. The user can see to it that it is allowed and answers without asking anyone, or change `verify` in Mantlet's config", tool))
}

func badArgument(name, fault string) *guard.Refusal {
	return guard.Deny(rule, fmt.Sprintf("it is verified by its argument %q, which %s", name, fault),
		"Correct the arguments and call again").
		WithUserRemedy("If they are right, the user can change `verify` for this tool in Mantlet's config")
}

// describe names the call that the agent is to make.
func describe(c *guard.Call, settings *config.Verify, args map[string]any) string {
	name := c.Target.Server.Prefix + settings.Tool
	if len(args) == 0 {
		return name + " with no arguments"
	}
	return fmt.Sprintf("%s with exactly %.500s", name, c.View.Masker.JSON(wire.Marshal(args)))
}
