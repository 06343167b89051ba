package state

import (
	"context"
	"database/sql"
	"errors"
	"time"
)

func (s store) Observe(ctx context.Context, agent string, seen map[string]string, life time.Duration) error {
	return s.write(ctx, "observe "+agent, func(t *tx) error { return observe(t, agent, seen, life) })
}

func (s store) Observed(ctx context.Context, agent, name string) (seen string, err error) {
	err = s.read(ctx, func(t *tx) error {
		seen, err = observed(t, agent, name)
		return err
	})
	return seen, err
}

func (s store) ReviseObserved(ctx context.Context, agent, name string, life time.Duration, revise func(was string) string) error {
	return s.write(ctx, "observe "+agent, func(t *tx) error {
		was, err := observed(t, agent, name)
		if err != nil {
			return err
		}
		return observe(t, agent, map[string]string{name: revise(was)}, life)
	})
}

func observe(t *tx, agent string, seen map[string]string, life time.Duration) error {
	for name, text := range seen {
		if err := t.exec(`INSERT INTO observations VALUES ($1, $2, $3, $4) ON CONFLICT (agent, name) DO UPDATE SET expires = $3, seen = $4`,
			agent, name, t.after(life), text); err != nil {
			return err
		}
	}
	return t.sweep("observations", "expires", t.now)
}

func observed(t *tx, agent, name string) (seen string, _ error) {
	err := t.row(`SELECT seen FROM observations WHERE agent = $1 AND name = $2 AND expires > $3`, agent, name, t.now).Scan(&seen)
	if errors.Is(err, sql.ErrNoRows) {
		return "", nil
	}
	return seen, err
}
