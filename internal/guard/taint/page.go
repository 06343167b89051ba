package taint

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
	"github.com/mantlet-mcp/mantlet/internal/uri"
	"github.com/mantlet-mcp/mantlet/internal/wire"
	"github.com/mantlet-mcp/mantlet/internal/world"
)

const (
	// pageLifetime is how long a browser is taken to stay where it was last seen to go.
	pageLifetime = 24 * time.Hour
	// maxPlaces bounds the places that one page may be at. Past it, the page is unknown.
	maxPlaces = 16
)

// pages has every place that each of a browser's pages may be at, by its id. The selected page is
// also under "". A page that is missing is unknown, and so is one that has the zero Address.
type pages map[string][]uri.Address

// updatingPages keeps two answers from undoing each other's news.
var updatingPages sync.Mutex

// pageID names the page that the call is for.
func pageID(c *guard.Call) string {
	arg := c.Target.Server.Browser.PageArg
	// A server that does not take the argument ignores it.
	if _, takes := c.Target.Defaults[arg]; !takes {
		return ""
	}
	id, _ := guard.ScalarText(c.Input.Args[arg])
	return id
}

// updatePages stores what change makes of the pages of the call's browser, and returns where the call's page then is.
func updatePages(ctx context.Context, c *guard.Call, kind string, change func(pages)) ([]uri.Address, error) {
	places, err := world.Ask(ctx, c.World, world.Question{Kind: kind, Rare: true}, func() ([]uri.Address, error) {
		updatingPages.Lock()
		defer updatingPages.Unlock()
		// All who share a connection share its browser, whatever their conversation.
		owner, name := c.Request.Caller.Principal, "pages of "+c.Target.Server.Name
		if c.Request.Caller.Stdio {
			owner = c.Request.Caller.Client
		}
		known := pages{}
		was, err := c.Store.Observed(ctx, owner, name)
		if was != "" {
			err = json.Unmarshal([]byte(was), &known)
		}
		if err != nil {
			return nil, err
		}
		change(known)
		if now, _ := json.Marshal(known); string(now) != was && (was != "" || len(known) > 0) {
			err = c.Store.Observe(ctx, owner, map[string]string{name: string(now)}, pageLifetime)
		}
		return known[pageID(c)], err
	})
	if places == nil {
		places = []uri.Address{{}}
	}
	return places, err
}

func currentPage(ctx context.Context, c *guard.Call) ([]uri.Address, error) {
	return updatePages(ctx, c, "page", func(pages) {})
}

// add notes one more place that a page may be at. Unless the news is sure, an unknown page stays so.
func (p pages) add(id string, place uri.Address, sure bool) {
	if len(p[id]) >= maxPlaces {
		place = uri.Address{}
	}
	if (sure || p[id] != nil) && !slices.Contains(p[id], place) {
		p[id] = append(p[id], place)
	}
}

// noteLeaving has a call that overlaps with a navigation judged for both pages.
func noteLeaving(ctx context.Context, c *guard.Call) {
	if c.Target.Server.Browser == nil || c.Links == nil {
		return
	}
	// If the store fails, it does for that call too.
	_, _ = updatePages(ctx, c, "page_leaving", func(known pages) {
		for _, link := range c.Links {
			known.add(pageID(c), link.Address, false)
		}
	})
}

// addressInLine finds every address in a line, since a title beside the real one may pose as it.
var addressInLine = lazyregexp.New(`[a-z][a-z0-9+.-]*://[^\s/]*|(?:^|[("])(?:about|data|javascript|blob:null)[:/]`)

// read takes in what an answer says of the pages.
func (p pages) read(c *guard.Call, reply *wire.Reply) {
	browser := c.Target.Server.Browser
	text := guard.TextOf(reply.Result)
	sure := reply.Succeeded() && (slices.Contains(browser.AlwaysIn, c.Target.Name) || browser.Opening != nil && browser.Opening.MatchString(text))
	if sure {
		clear(p)
	}
	for _, line := range browser.Lines {
		for _, match := range line.FindAllStringSubmatch(text, -1) {
			id := pageID(c)
			if group := line.SubexpIndex("id"); group >= 0 {
				id = match[group]
			}
			for _, address := range addressInLine().FindAllString(match[line.SubexpIndex("at")], -1) {
				p.add(id, uri.ParseAddress(strings.Trim(address, `(").`), true), sure)
			}
		}
	}
}

// Confirm implements [guard.Confirmer]. The page that a browser has ended on decides whether its answer is untrusted.
func (Guard) Confirm(ctx context.Context, c *guard.Call, reply *wire.Reply, failure error) error {
	if c.Target.Server.Browser == nil || c.Target.Kind != catalog.Tools {
		return nil
	}
	places, err := updatePages(context.WithoutCancel(ctx), c, "page_after", func(known pages) {
		if failure != nil {
			clear(known)
		} else {
			known.read(c, reply)
		}
	})
	if err != nil {
		return guard.StoreFailed(err).WithKind(guard.Withheld)
	}
	setExempt(c, guard.Untrusted, guard.Facts[route](c).bound && areClean(c, places))
	return nil
}
