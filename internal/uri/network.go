package uri

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
)

// A Network is the kind of place that a host is in.
type Network string

// The networks.
const (
	Public    Network = "public"
	Private   Network = "private"
	Loopback  Network = "loopback"
	LinkLocal Network = "link_local"
	Metadata  Network = "metadata" // a cloud's service that hands out the machine's credentials
)

var (
	metadataHosts = []string{
		"169.254.169.254", "169.254.170.2", "169.254.170.23", "169.254.0.23", "100.100.100.200", "168.63.129.16", "192.0.0.192",
		"fd00:ec2::254", "fd00:ec2::23", "fd20:ce::254", "fd00:c1::a9fe:a9fe", "fd00:a9fe:a9fe::1", "fd00:42::42", "fe80::a9fe:a9fe",
		"metadata", "metadata.goog", "metadata.google.internal", "metadata.tencentyun.com", "metadata.platformequinix.com",
		"metadata.packet.net", "api.metadata.cloud.ibm.com",
	}
	// Services such as nip.io resolve a name to the address that it spells.
	metadataName = lazyregexp.New(`^instance-data(\..*\.internal)?$|(^|[.-])(169[.-]254[.-]169[.-]254|a9fea9fe)\.`)
	privateName  = lazyregexp.New(`^[^.]*$|\.(internal|local|localdomain|lan|svc|home\.arpa)$`)

	otherPrivate = []netip.Prefix{netip.MustParsePrefix("0.0.0.0/8"), netip.MustParsePrefix("100.64.0.0/10"), netip.MustParsePrefix("fec0::/10")}
	// carriers are the IPv6 ranges that stand for an IPv4 address, with the byte at which it starts.
	carriers = map[netip.Prefix]int{
		netip.MustParsePrefix("::/96"): 12, netip.MustParsePrefix("::ffff:0:0:0/96"): 12,
		netip.MustParsePrefix("64:ff9b::/32"): 12, netip.MustParsePrefix("2002::/16"): 2,
	}
)

// Network says what kind of host a has.
func (a Address) Network() Network {
	ip, err := netip.ParseAddr(a.Host)
	switch {
	case slices.Contains(metadataHosts, a.Host) || metadataName().MatchString(a.Host):
		return Metadata
	case ReachesThisMachine(a.Host) || strings.HasSuffix(a.Host, ".localhost"):
		return Loopback
	case ip.IsLinkLocalUnicast():
		return LinkLocal
	case ip.IsPrivate() || err != nil && privateName().MatchString(a.Host) || slices.ContainsFunc(otherPrivate, func(p netip.Prefix) bool { return p.Contains(ip) }):
		return Private
	}
	for carrier, start := range carriers {
		if !carrier.Contains(ip) {
			continue
		}
		carried, _ := netip.AddrFromSlice(ip.AsSlice()[start : start+4])
		if network := (Address{Host: carried.String()}).Network(); network != Loopback {
			return network
		}
		// That is a gateway's loopback, and not this machine's.
		return Private
	}
	return Public
}
