package uri

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// A HostPattern is an entry of a list under `hosts`.
type HostPattern struct {
	host  string // "*" for any, and ".example.com" for the names below that
	block netip.Prefix
	port  int // 0 for any
}

// ParseHostPattern reads example.com, *.example.com, either with a :port, 10.0.0.0/8, or *.
func ParseHostPattern(text string) (HostPattern, bool) {
	if block, err := netip.ParsePrefix(text); err == nil || text == "*" {
		return HostPattern{host: text, block: block}, true
	}
	if ip, err := netip.ParseAddr(text); err == nil && ip.Is6() {
		text = "[" + text + "]"
	}
	name, below := strings.CutPrefix(text, "*.")
	a := parseAuthority("", "//"+name)
	if below {
		a.Host = "." + a.Host
	}
	return HostPattern{host: a.Host, port: a.Port}, !a.Ambiguous && !strings.ContainsAny(name, "*/?#@,") && !strings.HasPrefix(name, ".")
}

// IsAny reports whether p is *.
func (p HostPattern) IsAny() bool { return p.host == "*" }

// Matches reports whether p covers a. An address with no scheme and no port may be on either of the web's.
func (p HostPattern) Matches(a Address) bool {
	ip, _ := netip.ParseAddr(a.Host)
	host := p.IsAny() || p.host == a.Host || p.block.Contains(ip) || strings.HasPrefix(p.host, ".") && strings.HasSuffix(a.Host, p.host)
	return host && (p.port == 0 || p.port == a.Port || a.Port == 0 && (p.port == 80 || p.port == 443))
}

// In reports whether any of patterns covers a.
func (a Address) In(patterns []HostPattern) bool {
	return slices.ContainsFunc(patterns, func(p HostPattern) bool { return p.Matches(a) })
}

// AnyPort returns p without its port, for judging a name that is only being looked up.
func (p HostPattern) AnyPort() HostPattern {
	p.port = 0
	return p
}

// HasPort reports whether p is for one port alone.
func (p HostPattern) HasPort() bool { return p.port != 0 }

// MarshalText writes p as a config would.
func (p HostPattern) MarshalText() ([]byte, error) {
	host := p.host
	if strings.HasPrefix(host, ".") {
		host = "*" + host
	}
	if !p.block.IsValid() {
		host = Address{Host: host}.String()
	}
	if p.port == 0 {
		return []byte(host), nil
	}
	return fmt.Appendf(nil, "%s:%d", host, p.port), nil
}
