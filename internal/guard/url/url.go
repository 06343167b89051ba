// Package url finds the URLs in a call, says where each leads, and hands
// those of files to the path guard. rego/builtin/url.rego judges the others.
package url

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
	"github.com/mantlet-mcp/mantlet/internal/uri"
	"github.com/mantlet-mcp/mantlet/internal/world"
	"github.com/mantlet-mcp/mantlet/policy"
)

// maxURLs is how many one call may have.
const maxURLs = 10_000

// Guard gives Rego input.urls, and labels a tool that takes a URL and has no labels.
type Guard struct{}

// Name implements [guard.Guard].
func (Guard) Name() string { return "url" }

// facts holds the argument of each of the call's links, which are in the order of input.urls.
type facts struct {
	arguments []guard.Argument
	// switched says that a tool for files has been told to fetch.
	switched bool
}

// isSwitchedToURL reports whether a is a path that the call says is a URL, as with desktop-commander's isUrl.
func isSwitchedToURL(c *guard.Call, a guard.Argument) bool {
	return len(a.At) == 1 && a.Role.IsPath() && (c.Input.Args["isUrl"] == true || c.Input.Args["is_url"] == true)
}

// Gather implements [guard.Gatherer].
func (Guard) Gather(ctx context.Context, c *guard.Call) error {
	if len(c.Input.Args) == 0 {
		return nil
	}
	t := toolOf(c)
	wanted := func(role config.Role) bool { return role == config.URL || role.IsPath() }
	search := guard.RoleSearch{Roles: t.Server.Tool(t.Name).Roles, Firm: t.Server.FirmRoles(t.Name), Wanted: wanted, Guess: t.guessRole, Limit: math.MaxInt}
	for _, a := range search.Find(c.Input.Args) {
		if isSwitchedToURL(c, a) {
			a.Role, a.Declared, guard.Facts[facts](c).switched = config.URL, true, true
		}
		if err := t.add(c, a); err != nil {
			return guard.BadArguments(err)
		}
	}
	if c.Links == nil {
		return nil
	}
	// A recording that has not followed URLs lacks the files, taint and approvals that they lead to.
	follow, err := world.Ask(ctx, c.World, world.Question{Kind: "urls_followed", Rare: true}, func() (bool, error) { return true, nil })
	if follow {
		t.follow(c)
	}
	return err
}

// follow tells the later guards where the call's links lead.
func (t tool) follow(c *guard.Call) {
	for i, a := range guard.Facts[facts](c).arguments {
		link := &c.Links[i]
		link.Destination = a.Declared && a.Role == config.URL || t.goesTo(a, c.Input.Labels)
		if link.Scheme != "file" {
			continue
		}
		for _, reading := range uri.FileReadings(link.Text) {
			c.Files = append(c.Files, guard.File{At: a.At, Text: reading, Op: t.op(a)})
		}
	}
	unlabelled := c.Input.Labels == nil || len(c.Input.Labels) > 0 && guard.Facts[facts](c).switched
	if !unlabelled || !slices.ContainsFunc(c.Links, reachesOut) {
		return
	}
	for _, label := range []string{guard.Untrusted, guard.Egress} {
		if !slices.Contains(c.Input.Labels, label) {
			c.Input.Labels = append(slices.Clip(c.Input.Labels), label)
		}
	}
}

var runsScript = lazyregexp.New(`^(?i)(javascript:|data:[^,]{0,100}(html|xml))`)

func reachesOut(l guard.Link) bool { return l.Web || runsScript().MatchString(uri.Unwrap(l.Text)) }

// add adds a to the call's links, if it is one.
func (t tool) add(c *guard.Call, a guard.Argument) error {
	text, ok := a.Value.(string)
	declared := a.Declared && a.Role == config.URL
	if !ok && declared {
		return fmt.Errorf("%s is declared a url, so it must be a string", a.At)
	}
	named := declared || !a.Declared && t.namesURL(a.At.Name())
	if text == "" || !named && !strings.Contains(text, ":") {
		return nil
	}
	address := uri.ParseAddress(text, declared)
	isFile := address.Scheme == "file" && a.Role == config.URL
	if !named && !isFile && (!address.Web || address.Scheme == "" || !strings.Contains(text, "/")) {
		return nil
	}
	if len(c.Links) == maxURLs {
		return fmt.Errorf("the call has more than %d URLs", maxURLs)
	}
	f := guard.Facts[facts](c)
	f.arguments = append(f.arguments, a)
	c.Links = append(c.Links, guard.Link{Address: address, At: a.At, Text: text})
	c.Input.URLs = append(c.Input.URLs, describe(c, a, address))
	return nil
}

func describe(c *guard.Call, a guard.Argument, address uri.Address) policy.URL {
	u := policy.URL{Arg: a.At.String(), Scheme: address.Scheme, Host: address.Host, Port: address.Port, Trusted: c.Trusts(address), Ambiguous: address.Ambiguous}
	if address.Host == "" {
		return u
	}
	// An app's own URI, such as memo://metadata, has a name in the place of a host, and a database's is not fetched.
	network := address.Network()
	if address.Web || strings.ContainsAny(address.Host, ".:") && (network == uri.Metadata || network == uri.LinkLocal) {
		u.Network = string(network)
	}
	top, own := c.View.Config.Hosts, c.Target.Server.Hosts
	switch listed := slices.DeleteFunc(slices.Concat(top.Allow, own.Allow, top.Trusted, own.Trusted), uri.HostPattern.IsAny); {
	case (address.Web || address.Scheme != "" && strings.Contains(address.Host, ".")) && (address.In(top.Deny) || address.In(own.Deny)):
		u.Standing = "deny"
	case address.Web && lacking(c, address) != nil:
		u.Standing = "unlisted"
	case address.In(listed):
		u.Standing = "listed"
	}
	return u
}

// lacking returns the keys of the allow lists that leave a out.
func lacking(c *guard.Call, a uri.Address) (keys []string) {
	if allow := c.View.Config.ManagedHosts().Allow; allow != nil && !a.In(allow) {
		keys = append(keys, "the managed file")
	}
	if allow := c.View.Config.Hosts.Allow; allow != nil && !a.In(allow) {
		keys = append(keys, "`hosts.allow`")
	}
	if allow := c.Target.Server.Hosts.Allow; allow != nil && !a.In(allow) {
		keys = append(keys, fmt.Sprintf("`servers.%s.hosts.allow`", c.Target.Server.Name))
	}
	return keys
}

// Advise implements [guard.Adviser], for the first URL that was refused.
func (Guard) Advise(c *guard.Call, refusal *guard.Refusal) {
	for i, link := range c.Links {
		rule := refusal.RuleAbout("urls", i)
		if rule == "" {
			continue
		}
		if managed := c.View.Config.ManagedHosts(); link.In(managed.Deny) || link.Web && managed.Allow != nil && !link.In(managed.Allow) {
			refusal.Managed = true
		}
		model, user := remedies(c, link.Address, rule)
		refusal.Blame(rule, model, user)
		if a := guard.Facts[facts](c).arguments[i]; !a.Declared && c.Builtin == nil {
			refusal.TellUser("If the tool never opens this argument, the user can set " + a.Declaration(c.Target, config.Plain))
		}
		return
	}
}

// remedies has a case for each rule in rego/builtin/url.rego.
func remedies(c *guard.Call, a uri.Address, rule string) (model, user string) {
	switch rule {
	case "url.metadata":
		return "No list opens it, so ask the user for what you need from it", ""
	case "url.ambiguous":
		return "Write it plainly, like https://example.com/path, with an IPv4 address as four decimal numbers", ""
	case "url.denied":
		return "", "If it should be open, the user can take it out of `hosts.deny` in Mantlet's config"
	case "url.unlisted":
		return "", fmt.Sprintf("If it should be open, the user can add %q to %s in Mantlet's config", a, strings.Join(lacking(c, a), " and "))
	}
	// To start an allow list would close every other host.
	return "", fmt.Sprintf("If it should be open, and its content can be trusted, the user can add %q to `hosts.trusted` in Mantlet's config", a)
}
