package pin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/sleep"
	"github.com/mantlet-mcp/mantlet/internal/state"
	"github.com/mantlet-mcp/mantlet/internal/upstream"
	"github.com/mantlet-mcp/mantlet/internal/upstream/child"
	"github.com/mantlet-mcp/mantlet/internal/upstream/launcher"
	"github.com/mantlet-mcp/mantlet/internal/wire"
)

const (
	// versionKind is the kind of the pin set that has a server's locks, each under the spec that it is for.
	versionKind = "version"
	// upgradeEvery is how soon a running server follows `mantlet upgrade`.
	upgradeEvery = time.Second
	// installLimit is as long as a server has to answer, which includes its download if it has no lock.
	installLimit = 2 * time.Minute
)

// lockable returns nil, and no error, for a server that has no launcher.
func lockable(s *catalog.Server, launch upstream.Launch) (*launcher.Command, error) {
	command, err := launcher.Parse(launch.Command, launch.Args)
	if command == nil {
		return nil, err
	}
	dir, _ := filepath.Abs(launch.Dir) // A start reports a folder that is gone.
	find := func(name string) string {
		found, _ := child.Resolve(child.Command{Path: name, Env: launch.Env, Dir: dir})
		return found.Path
	}
	switch {
	case !s.Pin:
		return nil, errors.New("it has `pin: false`")
	case command.IsLocal(dir, find):
		return nil, errors.New("it runs a package that is installed on this machine")
	}
	return command, nil
}

// Launching holds one start of a server to its locked version, which at first sight is the one that it would start anyway.
func (g *Guard) Launching(ctx context.Context, conn *catalog.Connection, launch upstream.Launch) (upstream.Launch, error) {
	v, s := conn.Owner()
	if s == nil {
		return launch, upstream.ErrStopped
	}
	command, unlocked := lockable(s, launch)
	if command == nil && unlocked == nil {
		return launch, nil
	}
	var lock launcher.Lock
	if command != nil {
		ctx, cancel := context.WithTimeout(ctx, installLimit)
		defer cancel()
		var err error
		lock, err = g.lockOf(ctx, v, s, command)
		if err != nil {
			return launch, err
		}
		if lock.Version == "" {
			lock, unlocked = g.lockAtFirstSight(ctx, s, command, launch)
		}
		if unlocked == nil {
			err = g.install(ctx, command, launch, lock, conn.Running() != nil)
		}
		if err != nil {
			return launch, fmt.Errorf("%s is not started: %w\nhint: if its makers have replaced that version, move on with `mantlet upgrade %s`, or write another in the config", command.Label(lock), err, s.Name)
		}
	}
	if conn.Running() == nil && command != nil && g.env.Serving() {
		g.env.Go(func() { g.followUpgrades(conn, command) })
	}
	conn.SetRunning(catalog.Running{Lock: lock, Unlocked: unlocked})
	if unlocked != nil {
		conn.Log.Info().Str("reason", g.env.Mask(unlocked.Error())).Msg("its version is not locked")
		return launch, nil
	}
	launch.Args = command.Line(lock)[1:]
	return launch, nil
}

// lockOf returns the zero Lock if there is none. A team's file goes before the store, if it is for the same spec.
func (g *Guard) lockOf(ctx context.Context, v *catalog.View, s *catalog.Server, command *launcher.Command) (launcher.Lock, error) {
	if trial, ok := g.trials.Load(s.Name); ok {
		return trial.(launcher.Lock), nil
	}
	if v.Pins != nil {
		if shared := v.Pins.Server(s.Name, s.Project); shared != nil && shared.Program.Spec == command.Spec {
			return shared.Program, nil
		}
	}
	pins, _, err := g.env.Store.Pins(ctx, g.versionSet(s))
	if err != nil {
		return launcher.Lock{}, err
	}
	return lockIn(pins, command.Spec)
}

// versionSet is the same for every principal.
func (g *Guard) versionSet(s *catalog.Server) state.PinSet {
	return g.pinSet(s, catalog.Local, versionKind)
}

func lockIn(pins map[string]state.Pin, spec string) (lock launcher.Lock, _ error) {
	if p, has := pins[spec]; has && (json.Unmarshal([]byte(p.Pinned.Text), &lock) != nil || !lock.Valid()) {
		return launcher.Lock{}, errors.New("its locked version in the state store is damaged\nhint: write a version in the config")
	}
	return lock, nil
}

func withLock(pins map[string]state.Pin, lock launcher.Lock, person string) map[string]state.Pin {
	text := wire.Marshal(lock)
	revised := map[string]state.Pin{}
	maps.Copy(revised, pins)
	revised[lock.Spec] = state.Pin{Pinned: state.Definition{Digest: wire.Digest(text), Text: string(text)}, Person: person}
	return revised
}

// lockAtFirstSight stores a lock only once it is installed, so that no lock keeps a server from starting.
func (g *Guard) lockAtFirstSight(ctx context.Context, s *catalog.Server, command *launcher.Command, launch upstream.Launch) (launcher.Lock, error) {
	if !g.env.Serving() && !g.Surveying.Load() {
		return launcher.Lock{}, errors.New("this command stores nothing")
	}
	lock, err := command.Resolve(ctx, launch.Run)
	if err != nil {
		return launcher.Lock{}, err
	}
	folder, err := command.Install(ctx, launch.Run, lock, true)
	if err != nil {
		return launcher.Lock{}, err
	}
	g.noteInstall(launch, lock, folder)
	err = g.env.Store.RevisePins(ctx, g.versionSet(s), func(pins map[string]state.Pin) map[string]state.Pin {
		// Another Mantlet may have been first.
		if first, _ := lockIn(pins, command.Spec); first.Valid() {
			lock = first
			return pins
		}
		return withLock(pins, lock, "")
	})
	if err != nil {
		return launcher.Lock{}, err
	}
	g.env.Log.Info().Str("server", s.Name).Str("program", command.Label(lock)).Msg("locked at first sight")
	return lock, nil
}

// install starts nothing and asks no registry while an earlier install is intact. Only at a restart does it
// have uv look again: it picks dependencies anew at each start, and offline it fails at one that it has only heard of.
func (g *Guard) install(ctx context.Context, command *launcher.Command, launch upstream.Launch, lock launcher.Lock, restart bool) error {
	noted, _ := os.ReadFile(g.installNote(launch, lock))
	intact := command.IsIn(string(noted), lock)
	if intact && (!restart || command.Kind != launcher.PyPI) {
		return nil
	}
	folder, err := command.Install(ctx, launch.Run, lock, false)
	if err == nil {
		g.noteInstall(launch, lock, folder)
	} else if !intact {
		return err
	}
	return nil
}

// installNote is the file that names the folder of an install. It may be deleted at any time.
func (g *Guard) installNote(launch upstream.Launch, lock launcher.Lock) string {
	home := ""
	if launch.Sandbox != nil && !launch.Sandbox.OnlySecrets {
		home = launch.Sandbox.Name
	}
	cache := cmp.Or(launch.Env["npm_config_cache"], launch.Env["NPM_CONFIG_CACHE"], launch.Env["UV_CACHE_DIR"], launch.Env["HOME"])
	return filepath.Join(g.env.StateDir, "installs-v1", wire.DigestOf(home, cache, g.env.Mask(fmt.Sprint(launch.Command, launch.Args)), lock))
}

func (g *Guard) noteInstall(launch upstream.Launch, lock launcher.Lock, folder string) {
	if g.env.StateDir != "" {
		_ = cache(g.installNote(launch, lock), folder) // Without the note, the next start looks again.
	}
}

// followUpgrades restarts a server whose lock has moved, since its pins have moved too.
func (g *Guard) followUpgrades(conn *catalog.Connection, command *launcher.Command) {
	ctx := g.env.Context()
	for sleep.For(ctx, upgradeEvery) {
		v, s := conn.Owner()
		if s == nil {
			return
		}
		running := conn.Running()
		if lock, err := g.lockOf(ctx, v, s, command); err == nil && lock.Valid() && running.Valid() && lock != running.Lock {
			conn.Log.Info().Str("program", command.Label(lock)).Msg("restarting in another version")
			conn.Restart()
			return
		}
	}
}
