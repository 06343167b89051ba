package recent

import "testing"

func TestAnEntryLastsForKeepMoreAndThenGoes(t *testing.T) {
	const keep = 4
	var m Map[int, int]
	for i := range 5 * keep {
		m.Set(i, -i, keep)
		if value, ok := m.Get(i - keep); i >= keep && (!ok || value != keep-i) {
			t.Errorf("after %d, entry %d is %d, %v", i, i-keep, value, ok)
		}
		if _, ok := m.Get(i - 2*keep); ok {
			t.Errorf("after %d, entry %d is still held", i, i-2*keep)
		}
	}
}

func TestAKeyInBothGenerations(t *testing.T) {
	var m Map[string, string]
	m.Set("key", "old", 1)
	m.Set("key", "new", 1)
	if value, _ := m.Get("key"); value != "new" {
		t.Errorf("got %q", value)
	}
	m.Delete("key")
	if value, ok := m.Get("key"); ok {
		t.Errorf("%q is left after Delete", value)
	}
}
