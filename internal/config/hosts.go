package config

import "github.com/mantlet-mcp/mantlet/internal/uri"

// Hosts are the lists under `hosts`, at the top level or of one server.
type Hosts struct {
	Trusted, Deny []uri.HostPattern
	// Allow is nil when it is not set, and any host is allowed.
	Allow []uri.HostPattern
}

func (d *decoder) hosts(e entry) (h Hosts) {
	d.fields(e, fields{
		"trusted": func(e entry) { h.Trusted = d.hostPatterns(e) },
		"deny":    func(e entry) { h.Deny = d.hostPatterns(e) },
		"allow":   func(e entry) { h.Allow = d.hostPatterns(e) },
	})
	return h
}

func (d *decoder) hostPatterns(e entry) []uri.HostPattern {
	const hint = `write a host with no scheme or path, such as example.com, "*.example.com", "localhost:3000" or 10.0.0.0/8`
	patterns := []uri.HostPattern{}
	d.list(e, func(e entry) (string, bool) {
		patterns = append(patterns, scalar(d, e, hint, uri.ParseHostPattern))
		return "", false
	})
	return patterns
}
