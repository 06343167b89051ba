package console

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mantlet-mcp/mantlet/internal/config"
)

// A notingEditor proposes a line with the tool's name, and notes the one that is saved.
type notingEditor struct {
	Editor
	saved atomic.Value
}

func (e *notingEditor) Access(_ context.Context, _, tool string, _ config.Standing) (*Proposal, error) {
	return &Proposal{Subject: tool, File: "f", Diff: "+\t" + tool + "\u202e\n", Save: func() error {
		e.saved.Store(tool)
		return nil
	}}, nil
}

func (*notingEditor) Edits(*config.Config) bool { return true }

func TestAChangeIsTheOneThatWasShownAndCountsOnce(t *testing.T) {
	s := newSite(t)
	propose := func(tool string) kept { return get[kept](s, "/api/config/access?tool="+tool) }
	save := func(status int, k kept) { s.ask(status, "/api/config", `{"shown":"`+k.Shown+`"}`) }
	first, second := propose("first"), propose("second")
	equal(t, first.Diff, "+\tfirst\\u202e\n")
	save(http.StatusConflict, kept{})
	equal(t, s.editor.saved.Load(), nil)
	save(http.StatusOK, first)
	equal(t, s.editor.saved.Load(), "first")
	e := s.recorded.Load()
	equal(t, [4]string{e.Method, e.URI, e.Approver, e.Reasons[0]}, [4]string{"config", "f", "ada", "first"})
	save(http.StatusConflict, first)
	for range maxProposals {
		propose("later")
	}
	save(http.StatusConflict, second)
}

func TestATeamsConsoleChangesNoConfig(t *testing.T) {
	team := Team(nil, Options{Editor: &notingEditor{}})
	for _, request := range []string{"GET /api/config/access", "GET /api/config/fix/" + ref, "POST /api/config"} {
		method, path, _ := strings.Cut(request, " ")
		w := httptest.NewRecorder()
		team.ServeHTTP(w, httptest.NewRequest(method, path, nil))
		if w.Code != http.StatusNotFound && w.Code != http.StatusMethodNotAllowed {
			t.Errorf("%s answers %d", request, w.Code)
		}
	}
}
