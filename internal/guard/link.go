package guard

import (
	"slices"

	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/uri"
)

// The labels of the Rule of Two.
const (
	Untrusted = "untrusted"
	Private   = "private"
	Egress    = "egress"
)

// A Link is a URL in a call's arguments.
type Link struct {
	uri.Address
	At   Place
	Text string
	// Destination says that the call goes there. A link in a mail does not tell where the mail goes.
	Destination bool
}

// Holds reports whether the call has a label, and is not exempt from it for where it goes.
func (c *Call) Holds(label string) bool {
	return slices.Contains(c.Input.Labels, label) && !slices.Contains(c.Input.Exempt, label)
}

// Trusts reports whether sending to a is no egress, and what comes from it is not untrusted.
// On a team's endpoint loopback is not the caller's own machine.
func (c *Call) Trusts(a uri.Address) bool {
	own := a.Network() == uri.Loopback && c.Request.Caller.Principal == catalog.Local
	return a.Web && !a.Ambiguous && (own || a.In(c.View.Config.Hosts.Trusted) || a.In(c.Target.Server.Hosts.Trusted))
}
