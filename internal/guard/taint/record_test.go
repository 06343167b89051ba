package taint_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/guard/approval"
	"github.com/mantlet-mcp/mantlet/internal/guard/args"
	"github.com/mantlet-mcp/mantlet/internal/guard/guardtest"
	"github.com/mantlet-mcp/mantlet/internal/guard/taint"
	"github.com/mantlet-mcp/mantlet/internal/guard/url"
	"github.com/mantlet-mcp/mantlet/internal/wire"
)

func TestTheHookAndTheProxyShareAConversation(t *testing.T) {
	r := guardtest.New(t, guardtest.Config(`allow: ["*"]`)+"approval: {via: none}\n", "")
	r.Use(args.Guard{}, url.Guard{}, taint.Guard{}, approval.New(r.Log))
	r.Server("s").Offer(catalog.Tools, "read", "fetch")
	run := func(origin guard.Origin, session, tool, arguments string) guardtest.Outcome {
		req := r.Request(tool, arguments)
		req.Params = req.Params.WithObject("_meta", wire.Empty.With("sessionId", wire.Quote(session)))
		return r.Run(origin, req)
	}
	const own = `{"url":"https://a.example/?rows"}`

	run(guard.FromHook, "one", "fetch", own).Passed()
	read := run(guard.FromHook, "one", "read", `{}`).Passed()
	if err := taint.Record(t.Context(), read.Call, wire.Quote("see https://a.example/docs"), guard.Private); err != nil {
		t.Fatal(err)
	}
	for _, origin := range []guard.Origin{guard.FromHook, guard.FromAgent} {
		if o := run(origin, "one", "fetch", own); o.Refusal == nil || o.Refusal.Kind != guard.Asking {
			t.Errorf("origin %v: %+v", origin, o.Refusal)
		}
		run(origin, "one", "fetch", `{"url":"https://a.example/docs"}`).Passed()
		run(origin, "two", "fetch", own).Passed()
	}
}

func TestResultsThatComeTogetherEachGiveTheirURLs(t *testing.T) {
	r := guardtest.New(t, guardtest.Config(`allow: ["*"]`)+"approval: {via: none}\n", "")
	r.Use(args.Guard{}, url.Guard{}, taint.Guard{}, approval.New(r.Log))
	r.Server("s").Offer(catalog.Tools, "read", "fetch")
	const results = 32
	var together sync.WaitGroup
	start := make(chan struct{})
	for i := range results {
		read := r.Run(guard.FromHook, r.Request("read", `{}`)).Passed()
		together.Go(func() {
			<-start
			if err := taint.Record(t.Context(), read.Call, wire.Quote(fmt.Sprint("see https://a.example/", i)), guard.Private, guard.Untrusted); err != nil {
				t.Error(err)
			}
		})
	}
	close(start)
	together.Wait()
	for i := range results + 1 {
		o := r.Run(guard.FromHook, r.Request("fetch", fmt.Sprintf(`{"url":"https://a.example/%d"}`, i)))
		if given := i < results; given != (o.Refusal == nil) {
			t.Errorf("URL %d: %+v", i, o.Refusal)
		}
	}
}
