package console

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mantlet-mcp/mantlet/internal/audit"
	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/config/pinfile"
	"github.com/mantlet-mcp/mantlet/internal/config/snapshot"
	"github.com/mantlet-mcp/mantlet/internal/guard/approval"
	"github.com/mantlet-mcp/mantlet/internal/state"
	"github.com/mantlet-mcp/mantlet/internal/wire"
)

// A site is a console under a prefix, with an Identify that is no Door.
type site struct {
	*testing.T
	url, dir string
	store    state.Store
	editor   notingEditor
	revoked  atomic.Bool
	recorded atomic.Pointer[audit.Entry]
	config   atomic.Pointer[snapshot.Snapshot]
}

func newSite(t *testing.T) *site {
	s := &site{T: t, dir: t.TempDir()}
	s.store = state.Lazy(s.dir)
	t.Cleanup(func() { s.check(s.store.Close()) })
	server := httptest.NewServer(http.StripPrefix("/console", New(Options{
		Store: s.store, StateDir: s.dir, Config: func(context.Context) (*snapshot.Snapshot, error) { return s.config.Load(), nil },
		Editor: &s.editor,
		Record: func(e audit.Entry) { s.recorded.Store(&e) },
		Identify: func(*http.Request) (Approver, error) {
			if s.revoked.Load() {
				return Approver{}, errors.New("revoked")
			}
			return Approver{Name: "ada"}, nil
		},
		Tools: func(context.Context, Approver) ([]ServerTools, error) {
			return []ServerTools{{Server: "s", Tools: []Tool{{Name: "a\u202eb", Description: "one\r\ntwo\u200b"}}}}, nil
		},
	})))
	t.Cleanup(server.Close)
	s.url = server.URL + "/console"
	return s
}

func (s *site) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// ask posts body, or gets if it is "".
func (s *site) ask(status int, path, body string) []byte {
	s.Helper()
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	request, err := http.NewRequestWithContext(s.Context(), method, s.url+path, strings.NewReader(body))
	s.check(err)
	response, err := http.DefaultClient.Do(request)
	s.check(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	s.check(err)
	if response.StatusCode != status {
		s.Fatalf("%s %s %s: status %d, want %d: %s", method, path, body, response.StatusCode, status, text)
	}
	return text
}

func get[T any](s *site, path string) (v T) {
	s.Helper()
	s.check(json.Unmarshal(s.ask(http.StatusOK, path, ""), &v))
	return v
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

const ref = "0123456789ab"

// wait asks about the one call anew, and returns what the page would hold of it.
func (s *site) wait(stage state.Stage, reason string) call {
	s.Helper()
	_, err := s.store.TakeApproval(s.Context(), ref)
	s.check(err)
	prompt := wire.Marshal(approval.Prompt{ID: ref, Reasons: []string{reason}})
	s.check(s.store.OpenApproval(s.Context(), state.Approval{Ticket: ref, ID: ref, Stage: stage, Prompt: string(prompt), Expires: time.Now().Add(time.Hour)}, 1))
	return get[inbox](s, "/api/inbox").Calls[0]
}

func (s *site) decide(status int, c call, decision string) {
	s.Helper()
	s.ask(status, "/api/approvals/"+c.ID, fmt.Sprintf(`{"decision":%q,"shown":%q}`, decision, c.Shown))
}

func TestAnAnswerIsForThePromptThatWasShown(t *testing.T) {
	s := newSite(t)
	inForm := s.wait(state.InForm, "in a form")
	equal(t, len(inForm.Decisions), 0)
	s.decide(http.StatusConflict, inForm, "allow")

	first, second := s.wait(state.Waiting, "it writes"), s.wait(state.Waiting, "it sends data out")
	s.decide(http.StatusConflict, first, "allow")
	s.decide(http.StatusConflict, call{ID: ref}, "allow")
	s.decide(http.StatusBadRequest, second, "allow_for_conversation")
	s.decide(http.StatusBadRequest, second, "")
	s.ask(http.StatusBadRequest, "/api/approvals/"+ref, `{"decision":"deny","decision":"allow","shown":"`+second.Shown+`"}`)
	s.decide(http.StatusOK, second, "allow")
	s.decide(http.StatusNotFound, second, "deny")
	stored, err := s.store.TakeApproval(t.Context(), ref)
	s.check(err)
	equal(t, stored.Answer, state.Answer{Decision: "allow", Approver: "ada, in the console"})
}

func TestTrustIsForTheDiffThatWasShown(t *testing.T) {
	s := newSite(t)
	set := state.PinSet{Scope: "scope", Kind: "tool", Server: "shop"}
	definition := func(text string) state.Definition {
		return state.Definition{Digest: text, Text: `{"description":"` + text + `"}`}
	}
	offer := func(text string) change {
		s.check(s.store.RevisePins(t.Context(), set, func(map[string]state.Pin) map[string]state.Pin {
			return map[string]state.Pin{"a": {Pinned: definition("old"), Offered: definition(text)}, "b": {Offered: definition("other")}}
		}))
		return get[inbox](s, "/api/inbox").Changes[0]
	}
	harmless, poisoned := offer("harmless"), offer("poisoned")
	equal(t, strings.Contains(poisoned.Diff, `+  "description": "poisoned"`), true)
	s.ask(http.StatusConflict, "/api/trust", `{"shown":"`+harmless.Shown+`"}`)
	s.config.Store(&snapshot.Snapshot{Config: &config.Config{}, Pins: &pinfile.File{}})
	equal(t, len(get[inbox](s, "/api/inbox").Changes), 0)
	s.ask(http.StatusConflict, "/api/trust", `{"shown":"`+poisoned.Shown+`"}`)
	s.config.Store(nil)
	equal(t, s.recorded.Load(), nil)
	s.ask(http.StatusOK, "/api/trust", `{"shown":"`+poisoned.Shown+`"}`)
	e := s.recorded.Load()
	equal(t, [4]string{e.Method, e.Server, e.Tool, e.Approver}, [4]string{"trust", "shop", "a", "ada"})
	pins, _, err := s.store.Pins(t.Context(), set)
	s.check(err)
	equal(t, pins["a"], state.Pin{Pinned: definition("poisoned"), Person: "ada"})
	equal(t, pins["b"].Pinned, state.Definition{})
}

func TestOnlyThePageNeedsNoApprover(t *testing.T) {
	s := newSite(t)
	waiting := s.wait(state.Waiting, "it writes")
	stream, err := http.Get(s.url + "/api/inbox?follow")
	s.check(err)
	defer stream.Body.Close()
	lines := bufio.NewScanner(stream.Body)
	equal(t, lines.Scan(), true)

	s.revoked.Store(true)
	s.ask(http.StatusOK, "/", "")
	for _, path := range []string{"inbox", "approvals/" + ref, "audit", "audit/" + ref, "tools"} {
		s.ask(http.StatusUnauthorized, "/api/"+path, "")
	}
	s.decide(http.StatusUnauthorized, waiting, "allow")
	s.ask(http.StatusUnauthorized, "/api/trust", `{}`)
	_, err = s.store.TakeApproval(t.Context(), ref)
	s.check(err)
	equal(t, lines.Scan(), false)
}

func TestActivityCountsAllAndListsTheNewest(t *testing.T) {
	s := newSite(t)
	log, err := audit.Open(s.dir)
	s.check(err)
	defer log.Close()
	write := func(e audit.Entry) { s.check(log.Write(&e, audit.Settings{}, nil)) }
	for i := range maxRows + 50 {
		write(audit.Entry{Event: audit.EventDecision, Ref: fmt.Sprintf("%012x", i), Server: "fs", Tool: "read", Verdict: "allow", Args: fmt.Appendf(nil, `{"path":"n%d.txt"}`, i)})
	}
	for _, verdict := range []string{"ask", "allow"} {
		write(audit.Entry{Event: audit.EventDecision, Ref: ref, Server: "shop", Tool: "Re\u202efund", Verdict: verdict})
	}
	write(audit.Entry{Event: audit.EventOutcome, Ref: ref, Outcome: "ok"})

	for query, want := range map[string][3]int{ // rows, allowed, asked
		"":                       {maxRows, maxRows + 51, 1},
		"period=30d&verdict=ask": {1, maxRows + 51, 1},
		"server=shop":            {2, 1, 1},
		"text=FUND+shop":         {2, 1, 1},
		"text=n3.txt":            {1, 1, 0},
		"server=fs&text=fund":    {0, 0, 0},
	} {
		a := get[activity](s, "/api/audit?"+query)
		got := [3]int{len(a.Rows)}
		for _, c := range a.Columns {
			got[1], got[2] = got[1]+c.Allow, got[2]+c.Ask
		}
		if got != want || len(a.Servers) != 2 {
			t.Errorf("%q gives %v of %v, want %v", query, got, a.Servers, want)
		}
	}
	rows := get[activity](s, "/api/audit").Rows
	equal(t, rows[0].Name+" "+rows[0].Outcome+" "+rows[1].Verdict+rows[1].Outcome, `Re\u202efund ok ask`)
	equal(t, rows[2].Args, `{"path":"n249.txt"}`)
	equal(t, len(get[[][][2]string](s, "/api/audit/"+ref)), 3)
	s.ask(http.StatusNotFound, "/api/audit/ffffffffffff", "")
	s.ask(http.StatusBadRequest, "/api/audit?period=1y", "")
}

func TestToolsHaveNothingHidden(t *testing.T) {
	equal(t, get[[]serverTools](newSite(t), "/api/tools")[0].Tools[0], Tool{Name: `a\u202eb`, Description: "one\ntwo" + `\u200b`})
}

func TestADamagedStoreIsNotAnEmptyInbox(t *testing.T) {
	s := newSite(t)
	s.check(os.WriteFile(filepath.Join(s.dir, "state.db"), nil, 0o600))
	var p problem
	s.check(json.Unmarshal(s.ask(http.StatusInternalServerError, "/api/inbox?follow", ""), &p))
	equal(t, strings.Contains(p.Error, "damaged") && strings.Contains(p.Hint, "backup"), true)
}
