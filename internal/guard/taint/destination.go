package taint

import (
	"context"
	"slices"

	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/state"
	"github.com/mantlet-mcp/mantlet/internal/uri"
)

// maxWaivers bounds the hosts that one answer of a person can open.
const maxWaivers = 20

// localFiles stands in the place of a host for a file that a browser opens, whose scripts can send.
const localFiles = "a local file"

// A route is where one pass found that a call goes.
type route struct {
	// bound says that the call reaches only its links or its page. Otherwise it may send anywhere.
	bound bool
	// hosts are those among them that are not trusted, sorted.
	hosts []string
	// unknown says that one of them has no host, or that the page is not known.
	unknown bool
}

// findDestinations exempts a call from the labels that do not hold where it goes.
func findDestinations(ctx context.Context, c *guard.Call) error {
	onPage := c.Settings().OnPage
	if c.Input.Labels == nil || c.Links == nil && !onPage {
		return nil
	}
	var places []uri.Address
	for _, link := range c.Links {
		places = append(places, link.Address)
	}
	linked := slices.ContainsFunc(c.Links, func(l guard.Link) bool { return l.Destination })
	if onPage && !linked {
		page, err := currentPage(ctx, c)
		if err != nil {
			return err
		}
		places = append(places, page...)
	}

	r := guard.Facts[route](c)
	r.bound = (linked || onPage) && !runsScript(c)
	for _, place := range places {
		switch {
		case c.Trusts(place):
		case place.Web:
			r.hosts = append(r.hosts, place.String())
		case place.Scheme == "file":
			r.hosts = append(r.hosts, localFiles)
		default:
			r.unknown = true
		}
	}
	slices.Sort(r.hosts)
	r.hosts = slices.Compact(r.hosts)
	if !r.bound {
		return nil
	}
	if !r.unknown {
		c.Input.Destinations = r.hosts
	}
	setExempt(c, guard.Untrusted, areClean(c, places))
	stays := r.hosts == nil && !r.unknown
	if stays || !linked || !c.Holds(guard.Egress) {
		setExempt(c, guard.Egress, stays)
		return nil
	}
	follows, err := followsGivenLinks(ctx, c)
	setExempt(c, guard.Egress, follows)
	return err
}

func setExempt(c *guard.Call, label string, exempt bool) {
	c.Input.Exempt = slices.DeleteFunc(slices.Clone(c.Input.Exempt), func(other string) bool { return other == label })
	if exempt && slices.Contains(c.Input.Labels, label) {
		c.Input.Exempt = append(c.Input.Exempt, label)
	}
}

// areClean reports whether no stranger has written what comes from places: each is a trusted host, a file, or a page of the browser's own.
func areClean(c *guard.Call, places []uri.Address) bool {
	return !slices.ContainsFunc(places, func(a uri.Address) bool {
		return !c.Trusts(a) && a.Scheme != "file" && a.Scheme != "about" && a.Scheme != "chrome-error"
	})
}

var (
	scriptNouns = []string{"script", "scripts", "javascript", "js", "function", "expression"}
	// A browser keeps the last two, and sends them to each host that it is taken to later.
	scriptNames = []string{"code", "extraHttpHeaders", "userAgent"}
)

// runsScript reports whether the call brings a program, which can send anywhere from any page.
func runsScript(c *guard.Call) bool {
	isScript := func(name string) bool {
		return slices.Contains(scriptNames, name) || slices.ContainsFunc(guard.Words(name), func(word string) bool { return slices.Contains(scriptNouns, word) })
	}
	// A client's own shell has labels only for the hosts that it uploads to.
	return c.Input.Commands != nil && c.Builtin == nil || guard.Named(c.Input.Args, 0, isScript) != nil
}

// waiversFor returns what a person must have accepted for the call to go unasked, or nil if it cannot be named. That is
// each host, for any tool. For a call that may go anywhere it is the tool, with each host that the call names.
func waiversFor(c *guard.Call) (waivers []state.Waiver) {
	r := guard.Facts[route](c)
	if r.bound && r.unknown || len(r.hosts) > maxWaivers {
		return nil
	}
	tool := c.Waiver(c.Target.Name)
	tool.Server = c.Target.Server.Name
	if !r.bound {
		waivers = append(waivers, tool)
	}
	for _, host := range r.hosts {
		waiver := tool
		waiver.Item += " with " + host
		if r.bound {
			waiver.Server, waiver.Item = "", host
		}
		waivers = append(waivers, waiver)
	}
	return waivers
}
