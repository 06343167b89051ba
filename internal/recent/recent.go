// Package recent remembers the latest entries of a map, in bounded memory.
package recent

// A Map holds two generations, and drops the older when the newer is full.
// The zero value is empty. It is not safe for concurrent use.
type Map[K comparable, V any] struct{ newer, older map[K]V }

// Set stores an entry, which lasts for at least the next keep calls. m holds at most twice that many.
func (m *Map[K, V]) Set(key K, value V, keep int) {
	if m.newer == nil || len(m.newer) >= keep {
		m.newer, m.older = map[K]V{}, m.newer
	}
	m.newer[key] = value
}

// Get returns the value that was last set for key, if it is still remembered.
func (m *Map[K, V]) Get(key K) (value V, ok bool) {
	if value, ok = m.newer[key]; !ok {
		value, ok = m.older[key]
	}
	return value, ok
}

// Delete forgets key.
func (m *Map[K, V]) Delete(key K) {
	delete(m.newer, key)
	delete(m.older, key)
}
