package sandbox

import (
	"fmt"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// refusals passes on what was blocked, but not so fast that a server could fill the disk. Repeats
// have a budget of their own, so that a server which retries one host does not hide another.
type refusals struct {
	report         func(Blocked)
	fresh, repeats *rate.Limiter

	mu      sync.Mutex
	last    map[Blocked]time.Time
	dropped int
}

func newRefusals(report func(Blocked)) *refusals {
	if report == nil {
		report = func(Blocked) {}
	}
	return &refusals{report: report, last: map[Blocked]time.Time{},
		fresh: rate.NewLimiter(rate.Every(10*time.Second), 100), repeats: rate.NewLimiter(rate.Every(time.Minute), 20)}
}

func (r *refusals) add(b *Blocked) {
	r.mu.Lock()
	defer r.mu.Unlock()
	last, seen := r.last[*b]
	switch {
	case time.Since(last) < time.Second:
		// One attempt asks for both kinds of address, and tries each that it gets.
	case seen && r.repeats.Allow(), !seen && r.fresh.Allow():
		if len(r.last) >= maxNames {
			clear(r.last)
		}
		r.last[*b] = time.Now()
		r.report(*b)
	default:
		r.dropped++
		if r.dropped == 1 {
			time.AfterFunc(time.Minute, r.flush)
		}
	}
}

func (r *refusals) flush() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.dropped > 0 {
		r.report(Blocked{Rule: RuleFlood, Reason: fmt.Sprintf("%d more connections and look-ups were refused", r.dropped)})
	}
	r.dropped = 0
}
