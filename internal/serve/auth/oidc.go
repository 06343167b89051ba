package auth

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
	"golang.org/x/time/rate"

	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/outbound"
	"github.com/mantlet-mcp/mantlet/internal/wire"
)

const (
	providerTimeout = 10 * time.Second
	// keysLife is how long a key that the provider has withdrawn can still pass.
	keysLife = 5 * time.Minute
	// rediscoverAfter is how long a failed discovery stands.
	rediscoverAfter = time.Second
	// maxID is OpenID Connect's bound on `sub`.
	maxID = 255
)

// With no HMAC among them, a public key can never serve as the secret.
var algorithms = []string{oidc.RS256, oidc.RS384, oidc.RS512, oidc.ES256, oidc.ES384, oidc.ES512, oidc.PS256, oidc.PS384, oidc.PS512, oidc.EdDSA}

// An outage leaves it unknown whether a token is good.
type outage struct{ cause error }

func (outage) Error() string {
	return "its token cannot be checked, as the OIDC provider does not answer; Mantlet's log has the details"
}

// A provider is first asked when a token needs it, so Mantlet starts while it is down.
type provider struct {
	issuer string

	mu       sync.Mutex // held during discovery
	found    *discovery
	failure  error
	failedAt time.Time
}

type discovery struct {
	endpoint oauth2.Endpoint
	keys     *oidc.RemoteKeySet
	fetched  atomic.Pointer[time.Time]
}

func (g *Gate) providerOf(o *config.OIDC) *provider {
	for {
		old := g.provider.Load()
		if old != nil && old.issuer == o.Issuer {
			return old
		}
		g.provider.CompareAndSwap(old, &provider{issuer: o.Issuer})
	}
}

func (p *provider) discover(ctx context.Context) (*discovery, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.found != nil || time.Since(p.failedAt) < rediscoverAfter {
		return p.found, p.failure
	}
	// Others wait for this answer, so the one who asked cannot cancel it.
	ctx = context.WithoutCancel(ctx)
	found, err := oidc.NewProvider(withProviderClient(ctx), p.issuer)
	var metadata struct {
		Keys string `json:"jwks_uri"`
	}
	if err == nil {
		err = found.Claims(&metadata)
	}
	if err != nil {
		p.failure, p.failedAt = outage{fmt.Errorf("%.500w", err)}, time.Now()
		return nil, p.failure
	}
	client := &http.Client{Timeout: providerTimeout, Transport: paced{rate.NewLimiter(1, 5)}}
	p.failure, p.found = nil, &discovery{endpoint: found.Endpoint(), keys: oidc.NewRemoteKeySet(oidc.ClientContext(context.Background(), client), metadata.Keys)}
	p.found.fetched.Store(new(time.Now()))
	return p.found, nil
}

func withProviderClient(ctx context.Context) context.Context {
	return oidc.ClientContext(ctx, &http.Client{Timeout: providerTimeout, Transport: outbound.Transport()})
}

// paced spares the provider, whose keys go-oidc fetches for every bad signature. Tokens that wait share one fetch.
type paced struct{ *rate.Limiter }

func (p paced) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := p.Wait(r.Context()); err != nil {
		return nil, err
	}
	return outbound.Transport().RoundTrip(r)
}

// dropWithdrawnKeys has the keys fetched again when they are old. go-oidc does
// that only for a token that none of them fits, so it is shown one.
func (d *discovery) dropWithdrawnKeys(ctx context.Context) {
	if at := d.fetched.Load(); time.Since(*at) > keysLife && d.fetched.CompareAndSwap(at, new(time.Now())) {
		_, _ = d.keys.VerifySignature(ctx, base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"RS256"}`))+".e30.AA")
	}
}

// A signatureCheck keeps what go-oidc's verifier would turn into text.
type signatureCheck struct {
	keys   *oidc.RemoteKeySet
	passed bool
	err    error
}

func (c *signatureCheck) VerifySignature(ctx context.Context, jwt string) (payload []byte, err error) {
	payload, c.err = c.keys.VerifySignature(ctx, jwt)
	c.passed = c.err == nil
	return payload, c.err
}

func (p *provider) verify(ctx context.Context, o *config.OIDC, token string) (*Principal, error) {
	d, err := p.discover(ctx)
	if err != nil {
		return nil, err
	}
	d.dropWithdrawnKeys(ctx)
	signature := &signatureCheck{keys: d.keys}
	verified, err := oidc.NewVerifier(o.Issuer, signature, &oidc.Config{ClientID: o.Audience, SupportedSigningAlgs: algorithms}).Verify(ctx, token)
	_, expired := errors.AsType[*oidc.TokenExpiredError](err)
	switch {
	case errors.Unwrap(signature.err) != nil: // Only a failed fetch has a cause.
		return nil, outage{fmt.Errorf("%.500w", signature.err)}
	case !signature.passed:
		return nil, errors.New("its token is not signed with a key of the issuer")
	case expired:
		return nil, ErrExpired
	case err != nil:
		return nil, fmt.Errorf("its token is not valid here: %.300s", strings.TrimPrefix(err.Error(), "oidc: "))
	}
	var claims wire.Raw
	if err := verified.Claims(&claims); err != nil || !claims.IsValid() {
		return nil, errors.New("its token's claims are not strict JSON")
	}
	return principalOf(o, wire.AsObject(claims), verified.Expiry)
}

func principalOf(o *config.OIDC, claims wire.Object, expires time.Time) (*Principal, error) {
	id := text(claim(claims, o.IDClaim))
	if id == "" || len(id) > maxID || strings.ContainsFunc(id, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return nil, fmt.Errorf("its token needs the claim %q, as up to %d bytes of printable text", o.IDClaim, maxID)
	}
	// At many providers, users type in their own address.
	if o.IDClaim == "email" && !isTrue(claims, "email_verified") {
		return nil, errors.New("its token does not say that the email address is verified")
	}
	if leavesOutGroups(claims, o.GroupsClaim) {
		return nil, errGroupsLeftOut
	}
	p := &Principal{ID: oidcPrefix + id, Claims: claims, provider: o, expires: expires}
	groups := []wire.Raw{claim(claims, o.GroupsClaim)}
	if groups[0].Kind() == '[' {
		groups = wire.Elements(groups[0])
	}
	for _, group := range groups {
		if name := text(group); name != "" {
			p.Groups = append(p.Groups, name)
		}
	}
	return p, nil
}

// errGroupsLeftOut is on one line, since it is also the body of a 401.
var errGroupsLeftOut = errors.New("its token leaves out the user's groups, as Entra does when there are too many (groups overage), " +
	"so a rule about a group could not apply; an administrator can have the provider send only the groups assigned to the application, " +
	"or send app roles and no groups, and set auth.oidc.groups_claim to roles")

// leavesOutGroups reports whether a token says that its groups are to be fetched from elsewhere: as a distributed
// claim (OpenID Connect Core, section 5.6.2), or by Entra's own markers. `groups` counts under any groupsClaim,
// since a rule can read every claim.
func leavesOutGroups(claims wire.Object, groupsClaim string) bool {
	elsewhere := claims.Object("_claim_names")
	outer, _, _ := strings.Cut(groupsClaim, ".")
	return elsewhere.Has("groups") || elsewhere.Has(groupsClaim) || elsewhere.Has(outer) ||
		isTrue(claims, "hasgroups") || claims.Has("groups:src1")
}

// isTrue also takes the text, which some providers write.
func isTrue(claims wire.Object, name string) bool {
	return claims.True(name) || strings.EqualFold(text(claims.Get(name)), "true")
}

// claim finds a name as it is, since some are URLs, and else as a path such as realm_access.roles.
func claim(claims wire.Object, name string) wire.Raw {
	if outer, rest, nested := strings.Cut(name, "."); nested && !claims.Has(name) {
		return claim(claims.Object(outer), rest)
	}
	return claims.Get(name)
}

func text(value wire.Raw) string {
	if value.Kind() != '"' {
		return ""
	}
	return wire.Unquote(value)
}
