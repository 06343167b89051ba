package trust

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/load"
	"github.com/mantlet-mcp/mantlet/internal/audit"
	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/world"
	"github.com/mantlet-mcp/mantlet/proxy"
	"github.com/mantlet-mcp/mantlet/sanitize"
)

// Record writes to the audit log what the person at this machine has trusted or changed.
func Record(ctx context.Context, options proxy.Options, entries ...audit.Entry) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("it is done, but missing from the audit log: %w", err)
		}
	}()
	log, err := audit.Open(options.StateDir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, log.Close()) }()
	// A wrapped server has no config.
	settings, revision := config.DefaultAudit(), ""
	if snap, err := load.Source(options).Take(ctx); err == nil {
		settings, revision = snap.Config.Audit, snap.Revision
		if log.Config, err = filepath.Abs(options.ConfigFile); err != nil {
			return err
		}
	}
	masker := sanitize.NewMasker(nil)
	for _, e := range entries {
		e.Principal, e.Revision = catalog.Local, revision
		e.MadeHere()
		if e.Ref, err = world.Ref(ctx, world.Live{}); err != nil {
			return err
		}
		if err := log.Write(&e, audit.Settings(settings), masker); err != nil {
			return err
		}
	}
	return nil
}
