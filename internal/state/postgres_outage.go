package state

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/mantlet-mcp/mantlet/internal/sleep"
)

const probeEvery = 250 * time.Millisecond

// ErrUnusable marks a failure that waiting will not fix: a wrong address, or a store that is damaged or newer.
var ErrUnusable = errors.New("the state store is unusable")

type unusable struct{ error }

func (unusable) Is(target error) bool { return target == ErrUnusable }
func (u unusable) Unwrap() error      { return u.error }

func isConnectError(err error) bool {
	_, ok := errors.AsType[*pgconn.ConnectError](err)
	return ok
}

func (p *postgres) Away() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.away
}

// failed explains err, and has the database looked for if it may be away. ctx is caller with the time limit.
func (p *postgres) failed(caller, ctx context.Context, err error) error {
	switch {
	case err == nil, errors.Is(err, ErrTooManyApprovals), errors.Is(err, errNotAnswered):
		return err
	case caller.Err() != nil:
		return context.Cause(caller)
	}
	err = p.explain(ctx, err)
	if !errors.Is(err, ErrUnusable) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if !p.probing && p.ctx.Err() == nil {
			p.probing = true
			p.background.Go(p.probe)
		}
	}
	return err
}

// probe runs until the database answers. Once it has failed, calls are refused without waiting for it.
func (p *postgres) probe() {
	for wasAway := false; ; wasAway = true {
		ctx, cancel := context.WithTimeout(p.ctx, p.patience)
		err := p.inTransaction(ctx, reading, func(*tx) error { return nil })
		if err != nil {
			err = p.explain(ctx, err)
		}
		cancel()
		if p.ctx.Err() != nil {
			return
		}
		p.mu.Lock()
		p.away, p.probing = err, err != nil
		p.mu.Unlock()
		if wasAway == (err == nil) && p.report != nil {
			p.report(err)
		}
		if err == nil {
			return
		}
		if !sleep.For(p.ctx, probeEvery) {
			return
		}
	}
}

// explain adds the fix. The codes are in appendix A of PostgreSQL's manual.
func (p *postgres) explain(ctx context.Context, err error) error {
	if errors.Is(err, ErrUnusable) {
		found, _ := errors.AsType[unusable](err)
		return found
	}
	code := ""
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		code = failure.Code
	}
	// On one line, since a refusal shows only the first.
	reason, lasting := strings.Join(strings.Fields(err.Error()), " "), true
	var hint string
	switch {
	case errors.Is(err, errNewer):
		hint = "upgrade Mantlet, or give this one a database of its own"
	case errors.Is(err, errDamaged), errors.Is(err, sql.ErrNoRows), code == "42P01", code == "42703":
		hint = "its tables are not as Mantlet left them; restore them from a backup, or drop them all to begin with no pins and no taint; either way stop every Mantlet that uses them, have any pooler close its connections, and then start them again"
	case code == "42P07":
		hint = "give Mantlet a database of its own, or a schema by adding search_path=NAME to `state`"
	case code == "42501", code == "3F000":
		hint, lasting = "make the user in `state` the owner of the database, or of the schema that its search_path names", false
	case code == "08P01" && strings.Contains(reason, "startup parameter"):
		hint = "the pooler does not pass that parameter on; take it out of `state`, and set it with ALTER ROLE"
	case strings.HasPrefix(code, "28"), code == "3D000":
		hint, lasting = "check the user, the password and the database's name in `state`", false
	default:
		if ctx.Err() != nil {
			reason = fmt.Sprintf("it did not answer within %v", p.patience)
		}
		hint, lasting = "check that the database is up and can be reached; Mantlet goes on by itself once it answers", false
	}
	err = fmt.Errorf("cannot use the state store in PostgreSQL: %s\nhint: %s", reason, hint)
	if lasting {
		return unusable{err}
	}
	return err
}
