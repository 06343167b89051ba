package audit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/mantlet-mcp/mantlet/internal/recent"
)

// Read passes the records that q selects to each, oldest first, in bounded
// memory. It does not check the chain; damaged counts the lines that it met and
// could not read. A context that ends is not an error when following.
func Read(ctx context.Context, stateDir string, q Query, each func(*Record) error) (damaged int, err error) {
	return Watch(ctx, stateDir, q, each, func() error { return nil })
}

// Watch is [Read], and calls caughtUp each time that it has passed on all that the log holds.
func Watch(ctx context.Context, stateDir string, q Query, each func(*Record) error, caughtUp func() error) (damaged int, err error) {
	if q.Ref != "" {
		q = Query{Ref: q.Ref, Follow: q.Follow, Shared: q.Shared}
	}
	r := reader{dir: folderOf(stateDir), query: q, needles: q.needles(), each: each}
	err = r.run(ctx, caughtUp)
	if q.Follow && ctx.Err() != nil {
		err = nil
	}
	if err != nil {
		err = fmt.Errorf("cannot list the audit log: %w", err)
	}
	return r.damaged, err
}

type reader struct {
	dir     folder
	query   Query
	needles [][]byte
	each    func(*Record) error

	skip    int // Matching decisions to pass over before the last ones begin.
	shown   recent.Map[string, bool]
	damaged int
}

func (r *reader) run(ctx context.Context, caughtUp func() error) error {
	take := func(l *line) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return r.take(l)
	}
	if r.query.Shared != nil {
		return r.runShared(ctx, take, caughtUp)
	}
	numbers, err := r.dir.snapshot()
	if err != nil {
		return err
	}
	numbers = r.query.filesOf(r.dir, numbers)
	if r.query.Last > 0 {
		numbers, err = r.findLast(ctx, numbers)
		if err != nil {
			return err
		}
	}
	if r.query.Follow {
		return follow(ctx, r.dir, numbers, take, caughtUp)
	}
	for _, number := range numbers {
		if err := r.dir.eachLine(number, take); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return caughtUp()
}

// findLast counts back through the files, and returns those that hold the last
// decisions. Reading them twice is what keeps memory independent of Last.
func (r *reader) findLast(ctx context.Context, numbers []int) ([]int, error) {
	count, first := 0, max(0, len(numbers)-1)
	for i, number := range slices.Backward(numbers) {
		err := r.dir.eachLine(number, func(l *line) error {
			if r.matches(l) {
				count, first = count+1, i
			}
			return ctx.Err()
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if count >= r.query.Last {
			r.skip = count - r.query.Last
			break
		}
	}
	return numbers[first:], nil
}

func (r *reader) take(l *line) error {
	if l.torn() {
		return nil
	}
	if l.record && r.skip > 0 {
		if r.matches(l) {
			r.skip--
		}
		return nil
	}
	if l.record && !r.mayWant(l) {
		return nil
	}
	record := decode(l)
	switch {
	case record == nil:
		r.damaged++
		return nil
	case r.query.Ref != "":
		if record.Ref != r.query.Ref {
			return nil
		}
	case record.Event != EventDecision:
		if !r.hasShown(record.Ref) {
			return nil
		}
	case !r.query.matches(record):
		return nil
	default:
		r.shown.Set(record.Ref, true, maxRefs)
	}
	return r.each(record)
}

// matches is [Query.matches], with no decoding where the frame can tell.
func (r *reader) matches(l *line) bool {
	if !l.record || !l.is(EventDecision) || !r.mayWant(l) {
		return false
	}
	if !r.query.filtersByName() {
		return true
	}
	record := decode(l)
	return record != nil && r.query.matches(record)
}

// mayWant spares most lines their decoding, which is nearly all of the cost.
func (r *reader) mayWant(l *line) bool {
	switch {
	case r.query.Ref != "":
		return string(l.ref) == r.query.Ref
	case !l.is(EventDecision):
		return r.hasShown(string(l.ref))
	}
	for _, needle := range r.needles {
		if !bytes.Contains(l.others, needle) {
			return false
		}
	}
	return r.query.Covers(l.when())
}

// maxRefs is how many of the latest decisions that were shown are sure to bring their later records.
const maxRefs = 100_000

func (r *reader) hasShown(ref string) bool {
	shown, _ := r.shown.Get(ref)
	return shown && ref != ""
}
