package config

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// A Bundle is policy that is fetched, as a signed OPA bundle.
type Bundle struct {
	Endpoint
	Key       string        // a PEM file of public keys, absolute
	Algorithm string        // empty for the usual one of each key's kind
	Scope     string        // what the signature's scope must be
	MaxAge    time.Duration // how long it counts after the last refresh
	Refresh   time.Duration // how often it is fetched
}

// No HMAC: whoever could verify a bundle could sign one.
var algorithms = []string{"rs256", "rs384", "rs512", "ps256", "ps384", "ps512", "es256", "es384", "es512"}

func (d *decoder) bundles(e entry, base string) (bundles []Bundle) {
	const hint = "write it like [{url: https://example.com/bundle.tar.gz, key: bundle.pub, max_age: 1h}]"
	for _, e := range d.strictItems(e, hint) {
		var b Bundle
		present := d.endpoint(e, &b.Endpoint, fields{
			"key":     func(e entry) { b.Key = d.keyFile(e, base) },
			"scope":   func(e entry) { b.Scope = d.literal(e) },
			"max_age": func(e entry) { b.MaxAge = d.duration(e) },
			"refresh": func(e entry) { b.Refresh = d.duration(e) },
			"algorithm": func(e entry) {
				name, _ := d.choice(e, algorithms...)
				b.Algorithm = strings.ToUpper(name)
			},
		})
		d.require(e, present, hint, "url", "key", "max_age")
		if b.MaxAge > 0 && b.Refresh >= b.MaxAge {
			d.fail(present["refresh"].value, "refresh is not shorter than max_age", "shorten it, or calls would be refused between two fetches")
		}
		if b.URL != "" && slices.ContainsFunc(bundles, func(other Bundle) bool { return other.URL == b.URL }) {
			d.fail(e.value, "this bundle is listed twice", "keep one; its key file may hold several keys")
		}
		b.Refresh = cmp.Or(b.Refresh, min(b.MaxAge/4, time.Minute))
		bundles = append(bundles, b)
	}
	return bundles
}

func (d *decoder) keyFile(e entry, base string) string {
	if strings.Contains(e.value.Value, "-----BEGIN") {
		d.fail(e.value, "key holds a key, and not the name of its file", "save the public key in a file, and name that")
		return ""
	}
	return d.oneFile(e, base)
}
