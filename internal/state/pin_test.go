package state

import (
	"fmt"
	"maps"
	"path/filepath"
	"testing"
)

func TestProjectsShareADefinitionUntilTheLastDropsIt(t *testing.T) {
	dir := t.TempDir()
	const beforeDefinitions = 6
	db, err := openFile(t.Context(), filepath.Join(dir, "state.db"), migrations()[:beforeDefinitions])
	must(t, err)
	_, err = db.Exec(`INSERT INTO pin_sets VALUES ('0', 'tool', '', '', '', 0), ('1', 'tool', '', '', '', 0);
		INSERT INTO pins SELECT scope, kind, 'read', 1, 'd', 'text', 'me', 'next', 'offer' FROM pin_sets`)
	must(t, err)
	must(t, db.Close())

	s := open(t, dir)
	project := func(i int) PinSet { return PinSet{Scope: fmt.Sprint(i), Kind: "tool"} }
	shared := map[string]Pin{"read": {true, Definition{"d", "text"}, "me", Definition{"next", "offer"}}}
	masked := map[string]Pin{"read": {Pinned: Definition{"d", "masked in another way"}}}
	check := func(kept int, want ...map[string]Pin) {
		t.Helper()
		for i := range want {
			if got, _, err := s.Pins(t.Context(), project(i)); err != nil || !maps.Equal(got, want[i]) {
				t.Errorf("project %d has %v, %v", i, got, err)
			}
		}
		var got int
		must(t, s.read(t.Context(), func(t *tx) error { return t.row(`SELECT count(*) FROM definitions`).Scan(&got) }))
		if got != kept {
			t.Errorf("%d definitions are kept, want %d", got, kept)
		}
	}
	must(t, s.ReplacePins(t.Context(), map[PinSet]map[string]Pin{project(2): shared, project(3): masked}))
	check(2, shared, shared, shared, masked)
	must(t, s.ReplacePins(t.Context(), map[PinSet]map[string]Pin{project(0): nil, project(1): masked}))
	check(2, nil, masked, shared, masked)
	must(t, s.ReplacePins(t.Context(), map[PinSet]map[string]Pin{project(2): nil}))
	check(1, nil, masked, nil, masked)
}
