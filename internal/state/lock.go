package state

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Locks is the part of a [Store] that keeps locks and observations. Every claim
// expires by the store's clock, so none outlasts a process that has died.
type Locks interface {
	// Claim takes a place in the queue for c.Key, or keeps the one that it has, and
	// says who is first. The place lasts for held if it is the first, else for queued.
	Claim(ctx context.Context, c Claim, queued, held time.Duration) (Turn, error)
	// Extend has each claim last for its time from now, all in one write. It returns those that have expired.
	Extend(ctx context.Context, claims map[Claim]time.Duration) (expired []Claim, err error)
	// Abandon has c end after d, with nobody to release it sooner.
	Abandon(ctx context.Context, c Claim, d time.Duration) error
	// Release ends c.
	Release(ctx context.Context, c Claim) error

	// Observe replaces what agent has seen under each name, for the time given.
	Observe(ctx context.Context, agent string, seen map[string]string, life time.Duration) error
	// Observed returns "" when agent has seen nothing under name.
	Observed(ctx context.Context, agent, name string) (string, error)
	// ReviseObserved replaces what agent has seen under name with what revise makes of it, as the only writer.
	ReviseObserved(ctx context.Context, agent, name string, life time.Duration, revise func(was string) string) error
}

// A Claim is one call's place in the queue for a key.
type Claim struct{ Key, Holder string }

// A Turn says how a claim stands.
type Turn struct {
	Held bool
	// Closed is what is left of an abandoned claim that is first in the queue.
	Closed time.Duration
}

func (s store) Claim(ctx context.Context, c Claim, queued, held time.Duration) (turn Turn, err error) {
	err = s.write(ctx, "lock "+c.Key, func(t *tx) error {
		if err := t.exec(`DELETE FROM locks WHERE name = $1 AND expires <= $2`, c.Key, t.now); err != nil {
			return err
		}
		if err := t.exec(`
			INSERT INTO locks VALUES ($1, $2, (SELECT coalesce(max(ticket), 0) + 1 FROM locks WHERE name = $1), 0, $3)
			ON CONFLICT (name, holder) DO UPDATE SET expires = $3`, c.Key, c.Holder, t.after(queued)); err != nil {
			return err
		}
		var first string
		var abandoned bool
		var expires int64
		if err := t.row(`SELECT holder, abandoned, expires FROM locks WHERE name = $1 ORDER BY ticket LIMIT 1`, c.Key).
			Scan(&first, &abandoned, &expires); err != nil {
			return err
		}
		if abandoned {
			turn.Closed = time.Duration(expires - t.now)
		}
		if first == c.Holder {
			turn.Held, err = extend(t, c, held, 0)
			if err != nil {
				return err
			}
		}
		return t.sweep("locks", "expires", t.now)
	})
	if err != nil {
		return Turn{}, err
	}
	return turn, nil
}

// Extend needs no turn on the keys: whoever deletes an expired row waits for that row, and then looks at it again.
func (s store) Extend(ctx context.Context, claims map[Claim]time.Duration) (expired []Claim, err error) {
	if len(claims) == 0 {
		return nil, nil
	}
	byLife, left, holder := map[time.Duration][]Claim{}, maps.Clone(claims), ""
	for c, d := range claims {
		byLife[d], holder = append(byLife[d], c), c.Holder
	}
	err = s.write(ctx, "holder "+holder, func(t *tx) error {
		for d, alike := range byLife {
			for some := range slices.Chunk(alike, perStatement) {
				if err := extendAll(t, some, d, func(c Claim) { delete(left, c) }); err != nil {
					return err
				}
			}
		}
		return nil
	})
	return slices.Collect(maps.Keys(left)), err
}

// perStatement is how many claims share a statement, which costs more than a row does.
const perStatement = 50

// extendAll is extend for many claims. It tells extended of those that had not expired.
func extendAll(t *tx, claims []Claim, d time.Duration, extended func(Claim)) error {
	args, rows := []any{t.after(d), t.now}, []string(nil)
	for _, c := range claims {
		args = append(args, c.Key, c.Holder)
		rows = append(rows, fmt.Sprintf("(name = $%d AND holder = $%d)", len(args)-1, len(args)))
	}
	return t.rows(func(r *sql.Rows) error {
		var c Claim
		err := r.Scan(&c.Key, &c.Holder)
		extended(c)
		return err
	}, `UPDATE locks SET expires = $1 WHERE expires > $2 AND abandoned = 0 AND (`+strings.Join(rows, " OR ")+`) RETURNING name, holder`, args...)
}

func (s store) Abandon(ctx context.Context, c Claim, d time.Duration) error {
	return s.write(ctx, "lock "+c.Key, func(t *tx) error {
		_, err := extend(t, c, d, 1)
		return err
	})
}

// extend revives no claim that has expired, since the next in the queue may have been told that it holds the key.
func extend(t *tx, c Claim, d time.Duration, abandoned int) (bool, error) {
	err := t.row(`UPDATE locks SET expires = $1, abandoned = $2 WHERE name = $3 AND holder = $4 AND expires > $5 AND abandoned = 0 RETURNING 1`,
		t.after(d), abandoned, c.Key, c.Holder, t.now).Scan(new(int))
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	return err == nil, err
}

func (s store) Release(ctx context.Context, c Claim) error {
	return s.write(ctx, "lock "+c.Key, func(t *tx) error {
		return t.exec(`DELETE FROM locks WHERE name = $1 AND holder = $2`, c.Key, c.Holder)
	})
}
