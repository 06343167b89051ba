package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mantlet-mcp/mantlet/internal/config/snapshot"
	"github.com/mantlet-mcp/mantlet/internal/contain"
	"github.com/mantlet-mcp/mantlet/internal/secretfiles"
	"github.com/mantlet-mcp/mantlet/internal/wire"
	"github.com/mantlet-mcp/mantlet/sanitize"
)

// A View is a snapshot of the config and policy, with the servers that it gives this project. It never changes, and holds no decision.
type View struct {
	*snapshot.Snapshot
	Servers []*Server
	Masker  *sanitize.Masker
	// StoreAddress is that of the state store, or "" for the state folder. It is the same in every view.
	StoreAddress string

	catalog  *Catalog
	secrets  []string
	personal bool      // a server takes its principal's own secrets
	warned   *sync.Map // warnings already logged under this revision
}

// Take returns the view as of now. With an error it returns [Catalog.Current].
func (c *Catalog) Take(ctx context.Context) (v *View, err error) {
	defer contain.Panic(&c.Log, func(failure error) { v, err = c.Current(), failure })
	snap, err := c.Source.Take(ctx)
	if current := c.Current(); err != nil || current != nil && current.Snapshot == snap {
		return current, err
	}
	c.adopting.Lock()
	defer c.adopting.Unlock()
	// Again under the lock, or an older snapshot could replace a newer one.
	old := c.Current()
	snap, err = c.Source.Take(ctx)
	if err != nil || old != nil && old.Snapshot == snap {
		return old, err
	}
	if err := c.ctx.Err(); err != nil {
		return old, err
	}
	v, err = c.newView(snap, cmp.Or(old, &View{}))
	if err != nil {
		return old, err
	}
	c.view.Store(v)
	if old != nil {
		c.replace(old, v)
	}
	return v, nil
}

// Calls in flight hold locks and approvals in the store, so a later config cannot name another.
var errStoreMoved = errors.New("`state` has changed since Mantlet started, and takes a restart\nhint: restart Mantlet, or undo the change")

func (c *Catalog) newView(snap *snapshot.Snapshot, old *View) (*View, error) {
	settings := c.Project.Anchor(snap.Config)
	v := &View{Snapshot: snap, StoreAddress: cmp.Or(c.StoreAddress, settings.State), catalog: c, warned: &sync.Map{}}
	if old.Snapshot != nil && old.StoreAddress != v.StoreAddress {
		return nil, errStoreMoved
	}
	var unanswered error
	resolved := c.Project.Servers(settings, c.Realpath(&unanswered))
	if unanswered != nil {
		return nil, unanswered
	}
	for _, s := range resolved {
		var before *pool
		if was := old.Server(s.Name); was != nil {
			before = was.pool
		}
		v.personal = v.personal || s.Personal()
		v.Servers = append(v.Servers, newServer(s, settings.Observe, c.poolFor(settings, s, before)))
	}
	// A secret that was taken out of the file is still one, and its server may still be printing it.
	v.mask(slices.Concat(old.secrets, v.configuredSecrets(), v.keyringSecrets()))
	if !c.Replaying {
		c.SecretFiles.Follow(func() *secretfiles.Places { return secretfiles.PlacesOf(c.Project.Location, settings, c.StateDir) })
	}
	return v, nil
}

// replace stops the servers that v no longer has, starts its new ones, and tells the clients.
func (c *Catalog) replace(old, v *View) {
	c.Log.Info().Str("revision", v.Revision).Msg("config and policy reloaded")
	for _, s := range old.Servers {
		if now := v.Server(s.Name); now == nil || now.pool != s.pool {
			c.Go(s.pool.close)
		}
		for _, conn := range s.pool.all() {
			if v.Config.Auth.Revokes(conn.Principal) {
				s.pool.retire(conn.Principal)
			}
		}
	}
	c.Hooks.Reloaded(v)
	if c.Serving() {
		c.start(v)
	}
	for _, k := range Kinds {
		if slices.ContainsFunc(slices.Concat(old.Servers, v.Servers), func(s *Server) bool { return s.Offers(k) }) {
			c.Listeners.tell(everyone, "", wire.Message{Method: k.Changed})
		}
	}
}

// watchEvery is how soon an idle client hears of a saved change. Calls do not
// depend on it: each looks for itself.
const watchEvery = 250 * time.Millisecond

func (c *Catalog) watch() {
	tick := time.NewTicker(watchEvery)
	defer tick.Stop()
	for last := ""; ; {
		select {
		case <-tick.C:
		case <-c.ctx.Done():
			return
		}
		v, err := c.Take(c.ctx)
		if err == nil {
			last = ""
		} else if err.Error() != last && c.ctx.Err() == nil {
			last = err.Error()
			c.Log.Error().Str("reason", v.Masker.Text(last)).Msg("calls are refused until this is fixed")
		}
	}
}

// Server returns the server of that name, or nil.
func (v *View) Server(name string) *Server {
	for _, s := range v.Servers {
		if s.Name == name {
			return s
		}
	}
	return nil
}

// FindServer is [View.Server] for a name that a person has typed.
func (v *View) FindServer(name string) (*Server, error) {
	if s := v.Server(name); s != nil {
		return s, nil
	}
	names := []string{}
	for _, s := range v.Servers {
		names = append(names, s.Name)
	}
	return nil, NoSuchServer(name, names)
}

// NoSuchServer is the error for a name that is not among those of this folder's servers.
func NoSuchServer(name string, names []string) error {
	return fmt.Errorf("no server %q in this folder\nhint: the config gives it these: [%s]", name, strings.Join(names, ", "))
}

// ServersOf returns the servers that exist for caller. The person at the machine has the config, and so all of them.
func (v *View) ServersOf(caller wire.Caller) []*Server {
	closed := func(s *Server) bool { return !s.OpenTo(caller.Groups) }
	if caller.Principal == Local || !slices.ContainsFunc(v.Servers, closed) {
		return v.Servers
	}
	return slices.DeleteFunc(slices.Clone(v.Servers), closed)
}

// Warn logs a warning once for each revision, and not on every list or call.
func (v *View) Warn(s *Server, text string) {
	if _, again := v.warned.LoadOrStore(s.Name+" "+text, true); !again {
		v.catalog.Log.Warn().Str("server", s.Name).Msg(v.Masker.Text(text))
	}
}
