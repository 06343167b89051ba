package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/guard/verify/page"
	"github.com/mantlet-mcp/mantlet/internal/wire"
	"github.com/mantlet-mcp/mantlet/internal/world"
)

// A script is what a call to a browser keeps for the scripts that Mantlet runs around it.
type script struct {
	// Agent names the agent to the browser. It is "" if no script is run, as in a recording that has none.
	Agent string `json:"agent,omitempty"`
	// Seen numbers the agent's last look when it made this call, and is 0 if there is none.
	Seen int64 `json:"seen,omitempty"`
}

func driverOf(c *guard.Call) *page.Driver { return page.Drivers[c.Target.Server.Page()] }

func scriptTools(c *guard.Call) string {
	return strings.Join(config.ScriptTools[c.Target.Server.Page()], " or ")
}

// scriptOf returns nil unless Mantlet runs scripts around c.
func scriptOf(c *guard.Call) *script {
	if s := guard.FindState[script](c); s != nil && s.Agent != "" && driverOf(c) != nil {
		return s
	}
	return nil
}

func actsOnPage(c *guard.Call) bool { return scriptOf(c) != nil && driverOf(c).Acts(c.Target.Name) }

func lastLookName(c *guard.Call) string { return "last look at a page of " + c.Target.Server.Name }

// planScripts finds out, once, whether scripts are run around c, and which look it rests on.
func planScripts(ctx context.Context, c *guard.Call) error {
	server := c.Target.Server
	if c.Origin != guard.FromAgent || c.Target.Kind != catalog.Tools || server.Page() == "" || guard.FindState[script](c) != nil {
		return nil
	}
	// An older server names its targets otherwise, and all of its snapshot is compared.
	if settings := c.Settings().Verify; settings != nil && settings.Page != "" && driverOf(c).ComparesText && targets(settings.Part, c.Input.Args) == nil {
		return nil
	}
	plan, err := world.Ask(ctx, c.World, world.Question{Kind: "page_script", Rare: true}, func() (script, error) {
		if slices.ContainsFunc(config.ScriptTools[server.Page()], func(tool string) bool { return !server.RunsOwnScript(tool) }) {
			return script{}, nil
		}
		last, err := c.Store.Observed(ctx, c.Agent(), lastLookName(c))
		seen, _ := strconv.ParseInt(last, 10, 64)
		return script{Agent: wire.DigestOf(c.Agent())[:16], Seen: seen}, err
	})
	if err != nil {
		return guard.StoreFailed(err)
	}
	*guard.State[script](c) = plan
	return nil
}

// pageArgs are the arguments by which the call says which of the browser's pages it is for.
func pageArgs(c *guard.Call) map[string]any {
	args := map[string]any{}
	if browser := c.Target.Server.Browser; browser != nil && c.Input.Args[browser.PageArg] != nil {
		args[browser.PageArg] = c.Input.Args[browser.PageArg]
	}
	return args
}

var (
	errNoScripts = errors.New("the script may not be run")
	errNoVerdict = errors.New("the page gave no answer to Mantlet's script")
)

// runScript returns a script's verdict. The page's words in it are as inspection has left them.
func runScript(ctx context.Context, c *guard.Call, tool string, arguments wire.Raw) (page.Verdict, error) {
	own, reply, err := c.CallOwnLook(ctx, tool, arguments)
	if refusal, refused := errors.AsType[*guard.Refusal](err); refused {
		barred := []string{catalog.RuleUnlisted, catalog.RuleUnknown, guard.RuleHidden, guard.RulePolicy, guard.RuleApproval}
		if refusal.Kind != guard.Withheld && slices.Contains(barred, refusal.Rule) {
			return page.Verdict{}, fmt.Errorf("%w: %w", errNoScripts, err)
		}
		failed := cannotVerify(tool, refusal.Error())
		failed.Remedy, failed.ForUser = refusal.Remedy, refusal.ForUser
		return page.Verdict{}, failed.WithUserRemedy("Mantlet calls " + tool + " for itself before this tool runs")
	} else if err != nil {
		return page.Verdict{}, err
	}
	verdict, ok := page.Parse(guard.TextOf(guard.State[look](own).answer), c.Ref)
	if !ok {
		return verdict, errNoVerdict
	}
	inspected, _ := page.Parse(guard.TextOf(reply.Result), c.Ref)
	verdict.Was, verdict.Now = inspected.Was, inspected.Now
	return verdict, nil
}

const maxTries = 4

// checkPage has the browser note the page as it is before an action, and compare the action's targets if settings name any.
func checkPage(ctx context.Context, c *guard.Call, settings *config.Verify) (*guard.Refusal, error) {
	s := scriptOf(c)
	if s == nil {
		return nil, nil
	}
	var named []string
	if settings != nil && settings.Page != "" {
		named = targets(settings.Part, c.Input.Args)
		if named == nil {
			return nil, badArgument(settings.Part.Args[0], fmt.Sprintf("does not name 1 to %d elements", maxTargets))
		}
	}
	verdict, err := askPage(ctx, c, s, named)
	// A page may draw an element anew between its being found and read, and a selector then finds the new one.
	for tries := 1; verdict.What == "redrawn" && tries < maxTries; tries++ {
		verdict, err = askPage(ctx, c, s, named)
	}
	switch {
	case errors.Is(err, errNoScripts):
		c.Log.Warn().Str("server", c.Target.Server.Name).Str("ref", c.Ref).Str("reason", err.Error()).Msg("a page's handlers are not verified")
		s.Agent = ""
		return nil, guard.ErrWaited
	case named == nil:
		// Without this note, nothing that the action changes counts as seen.
		return nil, nil
	case errors.Is(err, errNoVerdict):
		refusal := changed(c, settings, pageArgs(c), "the page cannot be read: the target may be gone, or a dialog may be open")
		return refusal.WithUserRemedy("If it can never be read, the user can list " + driverOf(c).Tool + " under `deny` in Mantlet's config, so that Mantlet does not try"), nil
	case err != nil || verdict.What == "":
		return nil, err
	case verdict.What == "unlooked":
		return notSeen(c, settings, pageArgs(c)), nil
	}
	how := verdict.Describe(named)
	refusal := changed(c, settings, pageArgs(c), how)
	if verdict.Invisible() {
		refusal.Reasons[0] = "the page has changed since the agent last saw it, in a way that no snapshot shows: " + how
		refusal.Remedy = fmt.Sprintf("The action may do something else than it seems to; if that is expected, call %s again and repeat this call", describe(c, settings, pageArgs(c)))
	}
	return refusal, nil
}

func askPage(ctx context.Context, c *guard.Call, s *script, named []string) (page.Verdict, error) {
	driver, request := driverOf(c), page.Request{Step: page.Check, Nonce: c.Ref, Agent: s.Agent, Seen: s.Seen}
	for i := 0; driver.Finder != "" && i < len(named); i++ {
		found, err := runScript(ctx, c, driver.Finder, page.FindArguments(named[i], c.Ref))
		if err != nil && !errors.Is(err, errNoVerdict) {
			return found, err
		}
		target, ok := page.TargetOf(named[i], found.ID)
		if !ok {
			return page.Verdict{What: "gone", Index: i}, nil
		}
		request.Targets = append(request.Targets, target)
	}
	return runScript(ctx, c, driver.Tool, driver.Arguments(request, named, pageArgs(c)))
}

// notePage has the browser remember what the agent is being shown, or has brought about. It adds that look to observations.
func notePage(ctx context.Context, c *guard.Call, reply *wire.Reply, observations map[string]string) {
	s := scriptOf(c)
	if s == nil || reply.NeedsInput() {
		return
	}
	driver := driverOf(c)
	request := page.Request{Step: driver.StepAfter(c.Target.Name, c.Input.Args), Nonce: c.Ref, Agent: s.Agent, Seen: s.Seen, At: max(c.Input.Time.UnixMicro(), s.Seen+1)}
	if request.Step == "" || request.Step != page.Acted && !reply.Succeeded() {
		return
	}
	if request.Step == page.Glimpse {
		request.Words = page.WordHashes(guard.TextOf(guard.State[look](c).answer))
	}
	// If this fails, as it does while a dialog is open, the next action is held to the look before.
	_, _ = runScript(ctx, c, driver.Tool, driver.Arguments(request, nil, pageArgs(c)))
	observations[lastLookName(c)] = strconv.FormatInt(request.At, 10)
}
