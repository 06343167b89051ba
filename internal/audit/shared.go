package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mantlet-mcp/mantlet/internal/sleep"
)

const (
	// SendPatience is how long a reader waits for a replica's next batch before it calls that replica silent.
	SendPatience = 5 * SendEvery
	pollShared   = SendEvery / 2
)

// Shared is the copy of all replicas' logs in the database that they share. Its records are numbered as they arrive.
type Shared interface {
	// Destination takes the records of one folder, and keeps them for as long as retention says.
	Destination(replica string, retention func() time.Duration) Destination
	// Head is as [Destination.Resume].
	Head(ctx context.Context, hashes []string) (Head, error)
	// Replicas lists those that have not sent their final batch.
	Replicas(context.Context) ([]Replica, error)
	// Latest is the number of the record that came last.
	Latest(context.Context) (int64, error)
	// Scan passes on lines in the order of their time, to the microsecond.
	Scan(ctx context.Context, s Scan, each func(line []byte) error) error
}

// A Replica has sent all that it wrote before Complete.
type Replica struct {
	Name     string
	Complete time.Time
}

// A Scan selects lines. A zero time or an empty text selects all.
type Scan struct {
	Ref, Principal string
	Since, Until   time.Time
	After, Through int64 // the records' numbers
	Backward       bool
}

func (r *reader) runShared(ctx context.Context, take func(*line) error, caughtUp func() error) (err error) {
	q := &r.query
	s := Scan{Ref: q.Ref, Principal: q.Principal, Since: q.Since, Until: q.lastOutcome()}
	for first := true; ; first = false {
		s.After = s.Through
		s.Through, err = q.Shared.Latest(ctx)
		now := s
		if err == nil && first && q.Last > 0 {
			now, err = r.findLastShared(ctx, s)
		}
		if err == nil && now.Through > now.After {
			err = scanLines(ctx, q.Shared, now, take)
		}
		if err == nil {
			err = caughtUp()
		}
		if err != nil || !q.Follow {
			return err
		}
		if !sleep.For(ctx, pollShared) {
			return ctx.Err()
		}
	}
}

// findLastShared is findLast, and returns the part of s that is left to read.
func (r *reader) findLastShared(ctx context.Context, s Scan) (Scan, error) {
	back, count := s, 0
	back.Backward, back.Until = true, r.query.Until
	err := scanLines(ctx, r.query.Shared, back, func(l *line) error {
		if count >= r.query.Last && l.when().UnixMicro() < s.Since.UnixMicro() {
			return errEnough
		}
		if r.matches(l) {
			count++
			s.Since = l.when()
		}
		return nil
	})
	r.skip = max(0, count-r.query.Last)
	if count == 0 {
		s.After = s.Through
	}
	if errors.Is(err, errEnough) {
		err = nil
	}
	return s, err
}

func scanLines(ctx context.Context, shared Shared, s Scan, each func(*line) error) error {
	return shared.Scan(ctx, s, func(text []byte) (err error) {
		l := line{text: text, finished: true}
		l.frame, l.record, err = parseFrame(text)
		if err != nil {
			return err
		}
		return each(&l)
	})
}

// Reach returns shared if it can be read, and says what is missing of the records that q selects
// up to asOf. It waits for those that are on their way. A nil shared lacks nothing.
func Reach(ctx context.Context, shared Shared, stateDir string, q Query, asOf time.Time) (_ Shared, missing []string) {
	if shared == nil {
		return nil, nil
	}
	if !q.Until.IsZero() && q.Until.Before(asOf) {
		asOf = q.Until
	}
	missing, err := silentReplicas(ctx, shared, asOf)
	if last := folderOf(stateDir).tailOfAll(); err == nil && last.last.seq != 0 && last.used.Before(asOf) && !last.used.Before(q.Since) {
		var head Head
		head, err = shared.Head(ctx, []string{string(last.last.hash[:])})
		if head.Seq == 0 {
			missing = append(missing, fmt.Sprintf("the newest records in %s are not in the database; `mantlet audit --local` shows them", stateDir))
		}
	}
	if err != nil {
		return nil, []string{OnlyLocal(stateDir, err)}
	}
	return shared, missing
}

// OnlyLocal says why other replicas' records are not shown.
func OnlyLocal(stateDir string, why error) string {
	return fmt.Sprintf("only the records in %s are shown, and no other replica's: %v", stateDir, why)
}

func silentReplicas(ctx context.Context, shared Shared, asOf time.Time) (missing []string, _ error) {
	for {
		replicas, err := shared.Replicas(ctx)
		behind := slices.DeleteFunc(replicas, func(r Replica) bool { return !r.Complete.Before(asOf) })
		if err == nil && slices.ContainsFunc(behind, func(r Replica) bool { return time.Since(r.Complete) < SendPatience }) {
			if sleep.For(ctx, pollEvery) {
				continue
			}
			err = ctx.Err()
		}
		for _, r := range behind {
			missing = append(missing, fmt.Sprintf("any records of %s after %s are missing: it is down, cut off or catching up, and has them in its state folder",
				r.Name, r.Complete.Local().Format(time.RFC3339)))
		}
		return missing, err
	}
}

// tailOfAll is the tail of the newest file that has a record. A file that cannot be read has none.
func (d folder) tailOfAll() tail {
	numbers, _ := d.list()
	for _, number := range slices.Backward(numbers) {
		if t, _ := d.tail(number); t.last.seq != 0 {
			return t
		}
	}
	return tail{}
}

// SharedHead returns the last record that shared has of the chain in stateDir.
func SharedHead(ctx context.Context, shared Shared, stateDir string) (Head, error) {
	starts, err := folderOf(stateDir).starts()
	if err != nil {
		return Head{}, err
	}
	return shared.Head(ctx, hashesOf(starts))
}
