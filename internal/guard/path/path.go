// Package path finds out where a call's paths lead, gives the server the places that were judged, and
// confirms after the call that they were still the same files. rego/builtin/path.rego judges what it finds.
package path

import (
	"context"
	"fmt"
	"reflect"

	"github.com/mantlet-mcp/mantlet/internal/config/project"
	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/pathguard"
	"github.com/mantlet-mcp/mantlet/internal/wire"
	"github.com/mantlet-mcp/mantlet/policy"
)

// maxPaths is how many one call may have.
const maxPaths = 1000

var errTooMany = fmt.Errorf("the call has more than %d paths", maxPaths)

// Guard gives Rego input.paths. What it knows of this machine's files from one call
// to the next reaches a decision only through the World. The zero value is ready for use.
type Guard struct {
	watcher  pathguard.Watcher
	versions pathguard.Versions
}

// Name implements [guard.Guard].
func (*Guard) Name() string { return "path" }

// Close stops watching folders.
func (g *Guard) Close() { g.watcher.Close() }

// facts are what one pass found out about a call's paths.
type facts struct {
	// readings are in the order of input.paths, where the files that the call only mentions follow them.
	readings []reading
	rewrites []guard.Replacement
	// local holds each reading on this machine as it was resolved: absolute, and not cleaned.
	local []string
	// check is nil for a remote server, and in a replay.
	check *pathguard.Check
	// closed are the secret files that a search must leave out, and excluded says that its arguments make it do so.
	closed   []pathguard.Reach
	excluded bool
	// dropped are the items of a list that the server is not given, and notes tell the model what was left out.
	dropped []guard.Place
	notes   []string
	// permissions are those of [stat].
	permissions string
	// firstRound is the check of the parked call that this one resumes.
	firstRound *parkedCheck
}

// An argument names a file.
type argument struct {
	guard.Argument
	text string
	op   pathguard.Op
	// exact says that the server is given where it leads, so that it has one reading.
	exact bool
}

// A reading is one place that a server may take an argument for.
type reading struct {
	policy.Path
	of    *argument
	stamp pathguard.Stamp
}

// Gather implements [guard.Gatherer].
func (g *Guard) Gather(ctx context.Context, c *guard.Call) error {
	urls, err := fileURLs(ctx, c)
	if err != nil {
		return err
	}
	gather := g.gatherArguments
	if c.Builtin != nil {
		gather = g.gatherBuiltin
	}
	if err := gather(ctx, c, urls); err != nil {
		return err
	}
	var local []string
	if f := guard.FindFacts[facts](c); f != nil {
		local = f.local
		for _, r := range f.readings {
			c.Input.Paths = append(c.Input.Paths, r.Path)
		}
	}
	c.Rewrites = rewrittenBy
	if c.PutBack != nil {
		if err := c.PutBack(ctx, rewrittenBy(c)); err != nil {
			return err
		}
	}
	offerWaiver(c)
	mentioned, err := g.gatherMentions(ctx, c)
	if err != nil {
		return err
	}
	c.Input.Paths = append(c.Input.Paths, mentioned...)
	if err := checkSearches(ctx, c); err != nil {
		return err
	}
	return checkTriage(ctx, c, local)
}

func (g *Guard) gatherArguments(ctx context.Context, c *guard.Call, urls []argument) error {
	arguments, err := argumentsOf(c)
	if err != nil || arguments == nil && urls == nil {
		return err
	}
	r, err := g.newResolver(c, contextOf(c))
	switch {
	case err != nil:
		return err
	case !c.Target.Server.IsRemote():
		return r.resolveAll(ctx, append(arguments, urls...))
	case urls == nil || !onLoopback(c):
		r.addAsText(append(arguments, urls...))
		return nil
	}
	r.addAsText(arguments)
	r, err = g.newResolver(c, localContextOf(c))
	if err != nil {
		return err
	}
	return r.resolveAll(ctx, urls)
}

func (r resolver) resolveAll(ctx context.Context, arguments []argument) error {
	r.rules.FindLinks(r.call.Context())
	for i := range arguments {
		if err := r.resolve(ctx, &arguments[i]); err != nil {
			return err
		}
	}
	if err := r.dropClosedItems(ctx); err != nil {
		return err
	}
	r.narrowServerSearch()
	if err := r.addLandings(ctx); err != nil {
		return err
	}
	if r.check != nil {
		r.check.Seal()
	}
	return nil
}

// addAsText adds the paths of a server on another machine.
func (r resolver) addAsText(arguments []argument) {
	// With no root to hold it to, a URI that the config lists is judged by its names alone.
	if target := r.call.Target; target.Server.Remote == nil && !target.Kind.Prefixed {
		r.rules = pathguard.NewRules(project.RemoteSettings(r.call.View.Config, "/", "", pathguard.POSIX))
	}
	for i := range arguments {
		for _, to := range r.rules.AsText(arguments[i].text) {
			r.add(&arguments[i], to.Canonical, stat{PathStat: pathguard.PathStat{Resolution: to}})
		}
	}
}

// add adds a reading, unless the argument has it already.
func (r resolver) add(a *argument, apparent string, s stat) {
	apparent, s.Canonical = clip(apparent), clip(s.Canonical)
	p := policy.Path{
		Arg: a.At.String(), Access: access(a.op), Apparent: apparent, Canonical: s.Canonical,
		ApparentZone: string(r.rules.ApparentZone(apparent, s.Resolution)), CanonicalZone: string(r.rules.Zone(s.Canonical)),
		Kind: string(s.Stamp.Kind), Problem: s.Problem, Stale: s.Stale,
		Declared: a.Declared, Verified: s.Stamp.Kind != pathguard.Unknown,
		Reaches: policyReaches(r.rules.Touched(apparent, s.PathStat)), MayAsk: s.MayAsk,
	}
	for _, zone := range []*string{&p.ApparentZone, &p.CanonicalZone} {
		if s.Opened && *zone != string(pathguard.ZoneWorkspace) {
			*zone = string(pathguard.ZoneWrite)
		} else if s.Readable && *zone == string(pathguard.ZoneOutside) {
			*zone = string(pathguard.ZoneRead)
		}
	}
	for i := len(r.readings) - 1; i >= 0 && r.readings[i].of == a; i-- {
		if reflect.DeepEqual(r.readings[i].Path, p) {
			return
		}
	}
	r.closed, r.permissions = append(r.closed, s.Closed...), s.Permissions
	r.readings = append(r.readings, reading{p, a, s.Stamp})
}

// access is what policy is told of op.
func access(op pathguard.Op) string {
	if op.Writes() {
		op = pathguard.Write
	} else if op == pathguard.Search {
		op = pathguard.Read
	}
	return string(op)
}

// clip shortens a text that is too long to be a path, and is refused for that.
func clip(path string) string {
	if len(path) <= pathguard.MaxPath {
		return path
	}
	return fmt.Sprintf("%.200s…", path)
}

func policyReaches(reaches []pathguard.Reach) (out []policy.Reach) {
	for _, r := range reaches {
		out = append(out, policy.Reach{Via: r.Via, Path: r.Path, Class: r.Class, Pattern: r.Pattern, Secret: r.Secret})
	}
	return out
}

// Send implements [guard.Sender]. It gives the server the paths that were judged, in place of those that led there.
func (g *Guard) Send(ctx context.Context, c *guard.Call, req *wire.Request) {
	f := guard.FindFacts[facts](c)
	if f == nil {
		return
	}
	if f.rewrites != nil {
		req.Params = req.Params.With("arguments", guard.Splice(req.Params.Get("arguments"), f.rewrites))
	}
	if f.dropped != nil {
		req.Params = req.Params.With("arguments", withoutItems(req.Params.Get("arguments"), f.dropped))
	}
	g.prepareConfirmation(c, f)
	if req.Notify != nil && !c.Target.Server.IsRemote() {
		req.Notify = f.whileUnchanged(ctx, c, req.Notify)
	}
}
