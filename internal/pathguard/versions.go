package pathguard

import (
	"sync"

	"github.com/mantlet-mcp/mantlet/internal/recent"
)

// maxVersions is how many of the latest reads [Versions] is sure to remember.
const maxVersions = 50_000

// Versions knows which version of each file each reader has seen. The zero
// value is ready for use, and is safe for concurrent use.
type Versions struct {
	mu      sync.Mutex
	seen    recent.Map[Reader, Stamp]
	writing map[Reader]int
}

// A Reader is one agent at one canonical path.
type Reader struct{ Agent, Path string }

// Read notes that r has been given the file as it was at s.
func (v *Versions) Read(r Reader, s Stamp) {
	v.mu.Lock()
	defer v.mu.Unlock()
	// If the reader's own write finished first, keep its newer stamp: the file is not stale to its writer.
	if had, ok := v.seen.Get(r); ok && had != s {
		if now, _ := lstat(r.Path); now == had {
			return
		}
	}
	v.seen.Set(r, s, maxVersions)
}

// Stale reports whether someone else has changed the file since r read it.
func (v *Versions) Stale(r Reader) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	had, ok := v.seen.Get(r)
	if !ok || v.writing[r] > 0 {
		return false
	}
	now, _ := lstat(r.Path)
	return now.Kind == File && now != had
}

// Writing notes that r's own write is under way, until [Versions.Wrote].
func (v *Versions) Writing(r Reader) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.writing == nil {
		v.writing = map[Reader]int{}
	}
	v.writing[r]++
}

// Wrote ends a write. If it succeeded, r knows the file as it is now.
func (v *Versions) Wrote(r Reader, succeeded bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.writing[r]--
	if v.writing[r] <= 0 {
		delete(v.writing, r)
	}
	if _, ok := v.seen.Get(r); !ok || !succeeded {
		return
	}
	if now, _ := lstat(r.Path); now.Kind == File {
		v.seen.Set(r, now, maxVersions)
	} else {
		v.seen.Delete(r)
	}
}
