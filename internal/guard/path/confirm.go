package path

import (
	"context"
	"fmt"
	"sync"

	"github.com/mantlet-mcp/mantlet/internal/attach"
	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/pathguard"
	"github.com/mantlet-mcp/mantlet/internal/wire"
	"github.com/mantlet-mcp/mantlet/internal/world"
	"github.com/mantlet-mcp/mantlet/policy"
)

const ruleChanged = "path.changed"

// A parkedCheck is that of a call's first round, for as long as the call is parked. A legacy server has
// had the paths since then, and is not held while its client thinks about a question.
type parkedCheck struct {
	mu    sync.Mutex // a client can send a round twice
	check *pathguard.Check
}

func (p *parkedCheck) changed() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.check.Changed()
}

func readerOf(c *guard.Call, path string) pathguard.Reader {
	return pathguard.Reader{Agent: c.Agent(), Path: path}
}

// written returns the files on this machine that the call may write.
func (f *facts) written(c *guard.Call) (files []pathguard.Reader) {
	for _, r := range f.readings {
		if f.check != nil && r.of.op.Writes() {
			files = append(files, readerOf(c, r.Canonical))
		}
	}
	return files
}

func (g *Guard) prepareConfirmation(c *guard.Call, f *facts) {
	// Until Confirm, the agent's own write must not make its next one stale.
	for _, file := range f.written(c) {
		g.versions.Writing(file)
	}
	if parked := c.Parked(); parked != nil {
		f.firstRound = attach.Find[parkedCheck](&parked.State)
	}
}

// whileUnchanged returns notify less the messages that come once a path has changed: like the result, they may tell of another file.
func (f *facts) whileUnchanged(ctx context.Context, c *guard.Call, notify func(wire.Message)) func(wire.Message) {
	return func(m wire.Message) {
		if m.Params.Has("message") || m.Params.Has("data") {
			changed, err := world.Ask(ctx, c.World, world.Question{Kind: "confirm_notice", Rare: true}, func() (string, error) { return f.changed(), nil })
			if changed != "" || err != nil || f.closed != nil && !f.excluded {
				return
			}
		}
		notify(m)
	}
}

// Confirm implements [guard.Confirmer]. It withholds a reply whose paths are no longer the files that were checked.
func (g *Guard) Confirm(ctx context.Context, c *guard.Call, reply *wire.Reply, failure error) error {
	f := guard.FindFacts[facts](c)
	if f == nil {
		return nil
	}
	var unmoved error
	if failure == nil {
		unmoved = f.finishMove(ctx, c, reply)
	}
	for _, file := range f.written(c) {
		g.versions.Wrote(file, failure == nil && (reply.Succeeded() || reply.NeedsInput()))
	}
	if failure != nil || unmoved != nil {
		return unmoved
	}
	if reply.Parked != nil {
		kept := attach.Get[parkedCheck](&reply.Parked.State)
		kept.check = f.check
		if f.firstRound != nil {
			kept.check = f.firstRound.check
		}
	}
	// Of the files that are only mentioned, just the ordinary ones with a secret's name are confirmed.
	q := world.Question{Kind: "confirm", Rare: f.readings == nil || c.Target.Server.IsRemote()}
	changed, err := world.Ask(ctx, c.World, q, func() (string, error) { return f.changed(), nil })
	if err != nil || changed == "" {
		return err
	}
	r := nearest(c.Input.Paths, changed)
	remedy := "A read can be made again, but tell the user if this keeps happening"
	if r.Access == string(pathguard.Write) {
		remedy = "Tell the user that the write may have been made, here or elsewhere"
	}
	detour := ""
	if r.Canonical != r.Apparent {
		detour = `, which resolved to "` + r.Canonical + `"`
	}
	return guard.Withhold(ruleChanged, fmt.Sprintf(`%s: %s of "%s"%s: "%s" changed while the server was at work, so it may have used another file`,
		r.Arg, r.Access, r.Apparent, detour, changed), remedy)
}

// changed returns a name that was replaced since it was checked, or "".
func (f *facts) changed() string {
	if f.check == nil {
		return ""
	}
	if changed := f.check.Changed(); changed != "" || f.firstRound == nil {
		return changed
	}
	return f.firstRound.changed()
}

// nearest returns the path that has most in common with a name that changed.
func nearest(paths []policy.Path, changed string) policy.Path {
	best, most := policy.Path{Arg: "arguments", Access: string(pathguard.Read), Apparent: changed, Canonical: changed}, 0
	for _, r := range paths {
		n := 0
		for n < min(len(changed), len(r.Canonical)) && changed[n] == r.Canonical[n] {
			n++
		}
		if n > most {
			best, most = r, n
		}
	}
	return best
}

// Finish implements [guard.Finisher]. It notes the versions of the files that the agent has been shown.
func (g *Guard) Finish(_ context.Context, c *guard.Call, delivered *wire.Reply) {
	f := guard.FindFacts[facts](c)
	if f == nil || f.check == nil || c.Origin != guard.FromAgent || delivered == nil || !delivered.Succeeded() {
		return
	}
	for _, r := range f.readings {
		// A tool that says nothing of writing may have been the one to read with.
		if r.stamp.Kind == pathguard.File && (r.Access == string(pathguard.Read) || r.of.op == pathguard.Use) {
			g.versions.Read(readerOf(c, r.Canonical), r.stamp)
		}
	}
}
