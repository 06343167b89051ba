package path

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
	"github.com/mantlet-mcp/mantlet/internal/pathguard"
	"github.com/mantlet-mcp/mantlet/internal/schema"
	"github.com/mantlet-mcp/mantlet/internal/wire"
	"github.com/mantlet-mcp/mantlet/internal/world"
)

// dropClosedItems takes out of a list of files to read those that are closed, if any other is left.
func (r resolver) dropClosedItems(ctx context.Context) error {
	var closed []*argument
	var names []string
	for _, p := range r.readings {
		at := p.of.At
		if len(at) != 2 || at[1].Index < 0 || at[0] != r.readings[0].of.At[0] || p.of.op != pathguard.Read {
			return nil
		}
		if (p.isClosed() || p.Kind == string(pathguard.Special)) && !slices.Contains(closed, p.of) {
			closed, names = append(closed, p.of), append(names, clip(p.of.text))
		}
	}
	isDropped := func(p reading) bool { return slices.Contains(closed, p.of) }
	if closed == nil || !(tool{r.call.Target}).says(readVerbs) || !slices.ContainsFunc(r.readings, func(p reading) bool { return !isDropped(p) }) {
		return nil
	}
	// In a recording that lacks this answer, the call was refused.
	drops, err := world.Ask(ctx, r.call.World, world.Question{Kind: "closed_items_dropped", Rare: true}, func() (bool, error) { return true, nil })
	if drops {
		for _, a := range closed {
			r.dropped = append(r.dropped, a.At)
		}
		r.readings = slices.DeleteFunc(r.readings, isDropped)
		r.notes = append(r.notes, fmt.Sprintf("Mantlet left out %s: protected, outside the workspace, or no plain file. To see why, ask for one by itself.", listOf(names)))
	}
	return err
}

// withoutItems takes items, which are all of one list, out of the arguments.
func withoutItems(arguments wire.Raw, items []guard.Place) wire.Raw {
	object, name := wire.AsObject(arguments), items[0][0].Name
	var kept []wire.Raw
	for i, item := range wire.Elements(object.Get(name)) {
		if !slices.ContainsFunc(items, func(at guard.Place) bool { return at[1].Index == i }) {
			kept = append(kept, item)
		}
	}
	return object.With(name, wire.Array(kept)).Raw()
}

func listOf(names []string) string {
	const most = 10
	list := fmt.Sprintf("%.300q", names[:min(len(names), most)])
	if len(names) > most {
		list += fmt.Sprintf(" and %d more", len(names)-most)
	}
	return list
}

var globSyntax = lazyregexp.New(`[^\pL\pN._/-]`)

// narrowServerSearch has desktop-commander leave the closed files out of a search. For any
// other server, Wait and Inspect see to them. The note is the same whatever they hold.
func (r resolver) narrowServerSearch() {
	t := tool{r.call.Target}
	if r.closed == nil || t.Name == "start_search" && t.Properties.Has("searchType") && r.call.Input.Args["searchType"] != "content" {
		r.closed = nil
		return
	}
	// A glob for ripgrep, where the last that matches wins.
	globs, names := []string{r.call.Request.Params.Object("arguments").Text("filePattern")}, []string(nil)
	for _, closed := range r.closed {
		name, _ := pathguard.Below(r.readings[0].Canonical, closed.Path)
		names, globs = append(names, name), append(globs, "!**/"+globSyntax().ReplaceAllString(filepath.ToSlash(name), "*"))
	}
	r.notes = append(r.notes, fmt.Sprintf("Mantlet leaves protected files out of a search: %s.", listOf(names)))
	r.excluded = t.Name == "start_search" && t.Properties.Has("filePattern") && len(r.readings) == 1 && !slices.ContainsFunc(names, func(name string) bool { return !filepath.IsLocal(name) })
	if r.excluded {
		r.rewrites = append(r.rewrites, guard.Replacement{At: guard.Place{guard.Member("filePattern")}, Value: wire.Quote(strings.TrimPrefix(strings.Join(globs, "|"), "|"))})
		return
	}
	// Nothing is known of what lies behind a link out of the workspace, unless it is a package's, as to its interpreter.
	leadsOut := func(closed pathguard.Reach) bool {
		return closed.Class == pathguard.ClassOutside && !r.rules.Shared(closed.Path)
	}
	if i := slices.IndexFunc(r.closed, leadsOut); i >= 0 {
		r.readings[0].Reaches = append(r.readings[0].Reaches, policyReaches(r.closed[i:i+1])...)
	}
}

// Deliver implements [guard.Deliverer]. It tells the model what was left out.
func (*Guard) Deliver(_ context.Context, c *guard.Call, reply *wire.Reply) error {
	f := guard.FindFacts[facts](c)
	if f != nil && f.permissions != "" && reply.Succeeded() {
		reply.Result = wire.AsObject(rewrite(reply.Result.Raw(), strings.NewReplacer("permissions: 000", "permissions: "+f.permissions).Replace, nil))
	}
	if f == nil || f.notes == nil || !reply.Result.Has("content") {
		return nil
	}
	note := c.View.Masker.ScrubText(strings.Join(f.notes, "\n"))
	c.Edits.Reasons = append(c.Edits.Reasons, note)
	reply.Result = guard.WithText(reply.Result, note)
	// Clients show structuredContent in the place of the text.
	structured, outputSchema := reply.Result.Object("structuredContent"), c.Target.Definition.Object("outputSchema")
	noted := structured.With("mantlet", wire.Quote(note))
	if structured.Get("content").Kind() == '"' {
		noted = structured.With("content", wire.Quote(structured.Text("content")+"\n\n"+note))
	}
	if structured.Present() && (!outputSchema.Present() || schema.New(outputSchema.Raw()).ValidateResult(noted.Raw()) == nil) {
		reply.Result = reply.Result.WithObject("structuredContent", noted)
	}
	return nil
}
