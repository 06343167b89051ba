package catalog

import (
	"context"
	"os"

	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/keyring"
	"github.com/mantlet-mcp/mantlet/internal/upstream"
)

// prepare completes the launch for each start, so that a server comes up by itself once the keyring is unlocked.
func (c *Connection) prepare(ctx context.Context) (upstream.Launch, error) {
	launch, err := c.Launch(ctx)
	if hold := c.pool.catalog.Hooks.Launching; err == nil && hold != nil {
		return hold(ctx, c, launch)
	}
	return launch, err
}

// Launch returns how the server is started for the connection's principal, with the keyring's values, which it has masked.
func (c *Connection) Launch(ctx context.Context) (upstream.Launch, error) {
	launch, err := c.ownLaunch()
	catalog, s := c.pool.catalog, c.pool.written
	if err != nil || len(s.KeyringNames()) == 0 {
		return launch, err
	}
	values, err := keyring.Secrets(ctx, s.KeyringNames())
	if err != nil {
		return launch, err
	}
	var own map[string]string
	if s.Personal() {
		own = catalog.readSecrets(catalog.Current(), c.Principal).values
	}
	lookup := config.WithKeyring(os.LookupEnv, values)
	catalog.addSecrets(s.SecretsFor(lookup, own))
	x, err := s.ExpandAll(lookup, config.WithID(own, c.Principal))
	if err == nil {
		launch.Args, launch.Env, launch.URL, launch.Headers = x.Args, x.Env, x.URL, x.Headers
	}
	return launch, err
}
