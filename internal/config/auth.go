package config

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
	"github.com/mantlet-mcp/mantlet/internal/uri"
)

// Auth says who may use `mantlet serve`.
type Auth struct {
	URL       string           // of /mcp as clients have it; empty when not set
	Tokens    map[string]Token // by the token's SHA-256, in lower-case hex
	OIDC      *OIDC            // nil when not set
	Secrets   string           // the folder of the principals' own secret files, absolute; empty when not set
	Approvers *Approvers       // nil when not set
	Revoked   []string         // the ids of principals who are cut off
	LoginKey  []string         // the variables that hold the keys of the principals' own logins, the one in use first
	Limits    AuthLimits
}

// A Token is a principal who is known by a fixed bearer token.
type Token struct {
	ID     string
	Groups []string
}

// OIDC names the provider whose signed tokens are accepted.
type OIDC struct {
	Issuer, Audience     string
	IDClaim, GroupsClaim string
	Scopes               []string
	// ClientID and ClientSecret let a browser sign in to the console. The secret may hold a ${VAR}.
	ClientID, ClientSecret string
}

// Approvers are those who answer waiting calls over HTTP.
type Approvers struct {
	Groups   []string
	OwnCalls bool // whether they may allow a call that they made
}

// AuthLimits bounds what principals can make Mantlet do.
type AuthLimits struct {
	Rate      int // requests of one principal in each Period
	Period    time.Duration
	Calls     int // open requests of one principal
	Sessions  int // sessions and subscription streams of one principal
	Processes int // local servers of all principals together
}

// TLS names the PEM files that `mantlet serve` answers with. Both are absolute, or empty.
type TLS struct{ Cert, Key string }

// A token's id has no colon, and so is never one that [OIDC] gives.
var tokenID = lazyregexp.New(`^[A-Za-z0-9][A-Za-z0-9_.@+-]*$`)

// CheckTokenID says why id cannot name a [Token].
func CheckTokenID(id string) error {
	if len(id) > 64 || !tokenID().MatchString(id) || strings.EqualFold(id, "local") {
		return fmt.Errorf("%.70q cannot be a token's id\nhint: use up to 64 letters, digits and _ . @ + -, and not \"local\", which is the person at the machine", id)
	}
	return nil
}

// Includes reports whether a principal in groups is an approver. A nil a includes nobody.
func (a *Approvers) Includes(groups []string) bool { return a != nil && overlap(a.Groups, groups) }

// OpenTo reports whether a principal in groups may see s.
func (s *Server) OpenTo(groups []string) bool { return s.Groups == nil || overlap(s.Groups, groups) }

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(group string) bool { return slices.Contains(b, group) })
}

func (d *decoder) auth(e entry, base string) *Auth {
	a := &Auth{Limits: AuthLimits{Rate: 6000, Period: time.Minute, Calls: 128, Sessions: 256, Processes: 256}}
	present := d.fields(e, fields{
		"url":       func(e entry) { a.URL = d.publicURL(e) },
		"tokens":    func(e entry) { a.Tokens = d.tokens(e) },
		"oidc":      func(e entry) { a.OIDC = d.oidc(e) },
		"secrets":   func(e entry) { a.Secrets = d.oneFile(e, base) },
		"approvers": func(e entry) { a.Approvers = d.approvers(e) },
		"revoked":   func(e entry) { a.Revoked = d.list(e, d.revokedID) },
		"login_key": func(e entry) { a.LoginKey = d.list(e, d.loginKey) },
		"limits": func(e entry) {
			d.fields(e, fields{
				"rate":      func(e entry) { a.Limits.Rate, a.Limits.Period = d.rate(e) },
				"calls":     func(e entry) { a.Limits.Calls = d.count(e) },
				"sessions":  func(e entry) { a.Limits.Sessions = d.count(e) },
				"processes": func(e entry) { a.Limits.Processes = d.count(e) },
			})
		},
	})
	if a.OIDC == nil {
		d.require(e, present, "add tokens, oidc or both; `mantlet token ID` makes a token", "tokens")
	}
	if a.OwnLogins() {
		d.require(e, present, "a link to log in needs the address that clients are given, like https://mantlet.example.com/mcp", "url")
	}
	a.completeRevoked()
	return a
}

func (d *decoder) tokens(e entry) map[string]Token {
	const hint = "write it like [{id: alice, groups: [dev], sha256: HASH}]; `mantlet token ID` makes one"
	tokens := map[string]Token{}
	for _, e := range d.strictItems(e, hint) {
		var t Token
		var hash []byte
		present := d.fields(e, fields{
			"id":     func(e entry) { t.ID = d.tokenID(e) },
			"groups": func(e entry) { t.Groups = d.list(e, d.group) },
			"sha256": func(e entry) { hash = d.tokenHash(e) },
		})
		d.require(e, present, hint, "id", "sha256")
		if hash == nil {
			continue
		}
		if other, repeated := tokens[hex.EncodeToString(hash)]; repeated {
			d.fail(e.value, fmt.Sprintf("this token is already that of %q", other.ID), "give each entry a token of its own")
		}
		tokens[hex.EncodeToString(hash)] = t
	}
	return tokens
}

func (d *decoder) tokenID(e entry) string {
	id, ok := d.filled(e)
	if err := CheckTokenID(id); ok && err != nil {
		what, hint, _ := strings.Cut(err.Error(), "\nhint: ")
		d.fail(e.value, what, hint)
	}
	return id
}

// tokenHash does not show the value in its error, since it may be the token itself.
func (d *decoder) tokenHash(e entry) []byte {
	text, ok := d.filled(e)
	hash, err := hex.DecodeString(text)
	switch {
	case !ok:
	case err != nil || len(hash) != sha256.Size:
		d.fail(e.value, "sha256 is not 64 hex digits", `write the token's hash, and not the token: printf %s "$TOKEN" | sha256sum`)
	case [sha256.Size]byte(hash) == sha256.Sum256(nil):
		d.fail(e.value, "sha256 is that of an empty token", "the variable that was hashed had no value; `mantlet token ID` makes a token")
	default:
		return hash
	}
	return nil
}

// group refuses "groups: a, b", which YAML reads as one name.
func (d *decoder) group(e entry) (string, bool) {
	name, ok := d.filled(e)
	if !e.isQuoted() && strings.Contains(name, ",") {
		d.fail(e.value, fmt.Sprintf("%q is read as one group's name", name), "write several as [a, b], or put it in quotes if it is one")
	}
	return name, ok
}

// groups refuses a key with no value, which could mean all or nobody.
func (d *decoder) groups(e entry) []string {
	if e.isNull() {
		d.fail(e.key, `"groups" has no value`, "name the groups, or write [] for nobody")
	}
	return d.list(e, d.group)
}

func (d *decoder) oidc(e entry) *OIDC {
	o := &OIDC{IDClaim: "sub", GroupsClaim: "groups"}
	present := d.fields(e, fields{
		"issuer":        func(e entry) { o.Issuer = d.issuer(e) },
		"audience":      func(e entry) { o.Audience = d.literal(e) },
		"id_claim":      func(e entry) { o.IDClaim = d.literal(e) },
		"groups_claim":  func(e entry) { o.GroupsClaim = d.literal(e) },
		"scopes":        func(e entry) { o.Scopes = d.scopes(e) },
		"client_id":     func(e entry) { o.ClientID = d.literal(e) },
		"client_secret": func(e entry) { o.ClientSecret, _ = d.filled(e) },
	})
	d.require(e, present, "give the `iss` and the `aud` that the provider puts in a token for Mantlet", "issuer", "audience")
	if o.ClientSecret != "" {
		d.require(e, present, "add the client_id that the secret belongs to", "client_id")
	}
	return o
}

// scope is RFC 6749's scope-token, which can stand in a header as it is.
var scope = lazyregexp.New(`^[!#-\[\]-~]+$`)

func (d *decoder) scopes(e entry) []string {
	scopes := d.words(e)
	for _, s := range scopes {
		if !scope().MatchString(s) {
			d.fail(e.value, fmt.Sprintf("%q cannot be a scope", s), `use printable ASCII without " and \`)
		}
	}
	return scopes
}

func (d *decoder) literal(e entry) string {
	text, _ := d.filled(e)
	if strings.Contains(text, "${") {
		d.fail(e.value, fmt.Sprintf("variables are not expanded in %q", e.name()), "write the value out")
	}
	return text
}

func (d *decoder) issuer(e entry) string {
	text := d.literal(e)
	if u, _ := url.Parse(text); text != "" && (!isHTTP(text) || u.Scheme != "https" && !uri.IsLoopback(u.Hostname())) {
		d.fail(e.value, "issuer is not an https address", "write it exactly as the `iss` of its tokens; over plain http anyone on the way could supply the keys")
	}
	return text
}

func (d *decoder) publicURL(e entry) string {
	text := d.literal(e)
	if text != "" && (!isHTTP(text) || !strings.HasSuffix(text, "/mcp") || strings.ContainsAny(text, "?#@\"\\ ")) {
		d.fail(e.value, "url is not an http or https address that ends in /mcp", "write the address that clients are given, like https://mantlet.example.com/mcp")
	}
	return text
}

func (d *decoder) approvers(e entry) *Approvers {
	a := &Approvers{OwnCalls: true}
	present := d.fields(e, fields{
		"groups":    func(e entry) { a.Groups = d.groups(e) },
		"own_calls": func(e entry) { a.OwnCalls = d.boolean(e) },
	})
	d.require(e, present, "write it like {groups: [leads]}", "groups")
	return a
}

func (d *decoder) rate(e entry) (count int, period time.Duration) {
	periods := map[string]time.Duration{"s": time.Second, "m": time.Minute, "min": time.Minute, "h": time.Hour}
	count = scalar(d, e, "write a count and a period, such as 20/s, 600/m or 5000/h", func(s string) (int, bool) {
		number, unit, _ := strings.Cut(strings.ReplaceAll(s, " ", ""), "/")
		n, err := strconv.Atoi(number)
		period = periods[unit]
		return n, err == nil && n > 0 && period > 0
	})
	return count, period
}

func (d *decoder) tls(e entry, base string) (t TLS) {
	present := d.fields(e, fields{
		"cert": func(e entry) { t.Cert = d.oneFile(e, base) },
		"key":  func(e entry) { t.Key = d.oneFile(e, base) },
	})
	d.require(e, present, "write it like {cert: tls.crt, key: tls.key}", "cert", "key")
	return t
}
