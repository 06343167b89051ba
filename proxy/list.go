package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/guard/result"
	"github.com/mantlet-mcp/mantlet/internal/wire"
	"github.com/mantlet-mcp/mantlet/policy"
)

// list answers with every item of a kind that the caller may see, from all servers.
func (p *Proxy) list(ctx context.Context, req *wire.Request, k *catalog.Kind) (wire.Reply, error) {
	v := p.awaitLists(ctx, req, k)
	var entries []catalog.Entry
	// What a server has put beside its items is kept if there is no other server.
	frame, servers := wire.Empty, offering(v, req.Caller, k)
	for _, s := range servers {
		list := s.Connection(req.Caller.Principal).Listing(k).Show()
		entries = append(entries, list.AdmittedBy(s)...)
		if len(servers) == 1 {
			frame = result.Page(v, s, list)
		}
	}
	reasons, err := p.withheld(ctx, v, req.Caller, entries)
	if err != nil {
		return wire.Reply{}, err
	}
	var (
		items  []wire.Raw
		owners []string
	)
	for i, e := range entries {
		definition, err := result.Definition(v, e)
		if err != nil && reasons[i] == "" {
			reasons[i] = err.Error()
		}
		switch {
		case reasons[i] != "":
			v.Warn(e.Server, fmt.Sprintf("%s %.200q is left out: %s", k.Noun, e.Name, reasons[i]))
			continue
		case k == catalog.Tools && len(e.Exposed()) > catalog.MaxNameLength:
			v.Warn(e.Server, fmt.Sprintf("the name %.200q is too long for Claude Code; give the server a shorter prefix", e.Exposed()))
		}
		items, owners = append(items, definition), append(owners, e.Server.Name)
	}
	if k == catalog.Tools && isClaudeCode(req.Caller) {
		unheard, err := p.unheard(ctx, v, req.Caller)
		if err != nil {
			return wire.Reply{}, err
		}
		for _, s := range unheard {
			if carry(s, items, owners) != "" && v.Server(s.Server) != nil {
				v.Warn(v.Server(s.Server), "Claude Code has no room for the end of its instructions, even in the descriptions of all tools")
			}
		}
	}
	if k == catalog.Tools {
		standIns, err := p.loginTools(ctx, v, req.Caller)
		if err != nil {
			return wire.Reply{}, err
		}
		items = append(items, standIns...)
	}
	return wire.Reply{Message: page(req, k, items, frame, v.Config.Limits.Message)}, nil
}

func offering(v *catalog.View, caller wire.Caller, k *catalog.Kind) []*catalog.Server {
	return slices.DeleteFunc(slices.Clone(v.ServersOf(caller)), func(s *catalog.Server) bool { return !s.Offers(k) })
}

// awaitLists returns a view whose servers have had their time to list. While
// a file is broken the last view stands, so that a call can be made and say what is wrong.
func (p *Proxy) awaitLists(ctx context.Context, req *wire.Request, k *catalog.Kind) *catalog.View {
	var waitedFor *catalog.View
	for {
		v, _ := p.env.TakeFor(ctx, req.Caller.Principal)
		if v == waitedFor || ctx.Err() != nil {
			return v
		}
		var listings []*catalog.Listing
		for _, s := range offering(v, req.Caller, k) {
			l := s.Connection(req.Caller.Principal).Listing(k)
			if waitedFor == nil && !hasCursor(req) {
				l.RefreshForClient()
				l.AwaitNewLogin(ctx, v.Config.Limits.Startup)
			}
			listings = append(listings, l)
		}
		catalog.Await(ctx, v.Config.Limits.Startup, listings...)
		waitedFor = v
	}
}

// withheld says for each of the admitted entries why a client does not see it, or "".
// An entry whose definition has changed becomes the pinned one.
func (p *Proxy) withheld(ctx context.Context, v *catalog.View, caller wire.Caller, entries []catalog.Entry) ([]string, error) {
	judge, err := guard.NewJudge(ctx, p.env.World, v, caller)
	if err != nil {
		return nil, err
	}
	rivals := map[string][]catalog.Entry{}
	for _, e := range entries {
		key := e.Kind.Fold(e.Exposed())
		rivals[key] = append(rivals[key], e)
	}
	reasons := make([]string, len(entries))
	for i, e := range entries {
		reasons[i] = catalog.Collision(e, rivals[e.Kind.Fold(e.Exposed())])
	}
	if err := p.pins.Apply(ctx, v, entries, reasons); err != nil {
		return nil, err
	}
	for i, e := range entries {
		reasons[i] = cmp.Or(reasons[i], p.env.Unsupported(ctx, e.Item))
		if reasons[i] != "" {
			continue
		}
		// A rule that ran out of time would do so for every item.
		var hidden policy.Decision
		if !errors.Is(err, guard.ErrPolicyTimeout) {
			hidden, _, err = judge.Hide(ctx, e)
		}
		if err != nil {
			reasons[i] = "policy failed: " + err.Error()
		} else if hidden.Reasons != nil {
			reasons[i] = "policy hides it: " + strings.Join(hidden.Reasons, "; ")
		}
	}
	return reasons, ctx.Err()
}

// hasCursor takes "" for none, as some clients write it. Mantlet never gives that cursor.
func hasCursor(req *wire.Request) bool {
	cursor := req.Params.Get("cursor")
	return !wire.IsNull(cursor) && string(cursor) != `""`
}

// page returns all of items if a message can hold them, and else as many as
// fit. A cursor is an offset and a digest of the list that it is an offset into.
func page(req *wire.Request, k *catalog.Kind, items []wire.Raw, frame wire.Object, limit int) wire.Message {
	digest := func() string { return "." + wire.Digest(wire.Array(items))[:16] }
	start := 0
	if hasCursor(req) {
		offset, ok := strings.CutSuffix(req.Params.Text("cursor"), digest())
		n, err := strconv.Atoi(offset)
		if !ok || err != nil || n < 0 || n > len(items) {
			return wire.Failure(mcp.INVALID_PARAMS, "Invalid cursor: the list has changed; start again without one", nil)
		}
		start = n
	}
	end := start
	for room := limit * 3 / 4; end < len(items) && (end == start || room > len(items[end])); end++ {
		room -= len(items[end]) + 1
	}
	if end < len(items) {
		frame = frame.With("nextCursor", wire.Quote(strconv.Itoa(end)+digest()))
	}
	if was := frame.Get(k.Member); was.Kind() != '[' || !slices.EqualFunc(wire.Elements(was), items[start:end], slices.Equal) {
		frame = frame.With(k.Member, wire.Array(items[start:end]))
	}
	return wire.Message{Result: frame}
}
