package catalog

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/config/environment"
	"github.com/mantlet-mcp/mantlet/internal/keyring"
	"github.com/mantlet-mcp/mantlet/sanitize"
)

func (v *View) configuredSecrets() []string {
	c, env := v.Config, v.catalog.World.LookupEnv
	secrets := slices.Concat(c.Approval.Webhook.Secrets(env), config.StateSecrets(v.StoreAddress, env), c.EndpointSecrets(env), environment.ProxySecrets())
	keys, _ := c.Auth.LoginKeys(env) // Their use reports one that is missing.
	secrets = append(secrets, keys...)
	if c.Auth != nil && c.Auth.OIDC != nil {
		secrets = append(secrets, (&config.Server{OAuth: config.OAuth{ClientSecret: c.Auth.OIDC.ClientSecret}}).Secrets(env)...)
	}
	for _, s := range v.Servers {
		secrets = append(secrets, s.Secrets(env)...)
		for _, i := range s.Inspectors() {
			secrets = append(secrets, i.Secrets(env)...)
		}
	}
	return secrets
}

// mask gives a view that nobody has yet a Masker for secrets, and reports whether they are others than it had.
func (v *View) mask(secrets []string) (changed bool) {
	slices.Sort(secrets)
	secrets = slices.DeleteFunc(slices.Compact(secrets), v.isPartOfAName)
	if v.Masker != nil && slices.Equal(secrets, v.secrets) {
		return false
	}
	v.secrets, v.Masker = secrets, sanitize.NewDetector(secrets, v.Config.Secrets).WithFiles(v.catalog.SecretFiles.Current)
	return true
}

// DetectBy replaces the rules by which the current view finds secrets. No call may be under way.
func (c *Catalog) DetectBy(rules sanitize.Rules) {
	v := *c.Current()
	v.Masker = sanitize.NewDetector(v.secrets, rules)
	c.view.Store(&v)
}

// isPartOfAName reports whether the config has text in a name, as it often has the
// password "postgres". It is then no secret, and masking it would garble every call.
func (v *View) isPartOfAName(text string) bool {
	return slices.ContainsFunc(v.Servers, func(s *Server) bool {
		names := slices.Concat([]string{s.Name, s.Prefix}, s.Allow, s.Ask, s.Deny, s.Prompts)
		return slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name, text) })
	})
}

// keyringGlance is how long a view waits for the keyring. One that is locked then holds up only the servers that need it.
const keyringGlance = time.Second

// keyringSecrets has the keyring's values masked from a view's first moment, before any server could repeat one.
func (v *View) keyringSecrets() (secrets []string) {
	if v.catalog.Replaying || v.catalog.Source.PathsOnly {
		return nil
	}
	ctx, cancel := context.WithTimeout(v.catalog.ctx, keyringGlance)
	defer cancel()
	for _, s := range v.Servers {
		if names := s.KeyringNames(); len(names) > 0 && ctx.Err() == nil {
			values, _ := keyring.Secrets(ctx, names) // The server's start reports a failure.
			secrets = append(secrets, s.Secrets(config.WithKeyring(os.LookupEnv, values))...)
		}
	}
	return secrets
}

func (c *Catalog) addSecrets(secrets []string) {
	c.adopting.Lock()
	defer c.adopting.Unlock()
	if next := *c.Current(); next.mask(slices.Concat(next.secrets, secrets)) {
		c.view.Store(&next)
	}
}
