package state

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

// busyWait is how long one process waits for another's write.
const busyWait = 10 * time.Second

var (
	errDamaged = errors.New("it is damaged")
	errNewer   = errors.New("a newer Mantlet has changed it")
)

type sqlite struct {
	dir string

	mu     sync.Mutex
	open   *attachment // nil until the first use
	lost   bool        // what was open has gone, which only a restart undoes
	closed bool

	// writing queues this process's writers, whom SQLite would leave to poll.
	writing sync.Mutex

	presence presence
}

func (s *sqlite) path() string { return filepath.Join(s.dir, "state.db") }

func (s *sqlite) unmade() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open != nil {
		return false
	}
	_, err := os.Lstat(s.path())
	return errors.Is(err, fs.ErrNotExist) && !lostByAnother(s.path())
}

func (s *sqlite) announce(*tx, Approval) error { return s.presence.announce(s.dir) }

func (s *sqlite) Away() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lost {
		return s.explain(errLost)
	}
	return nil
}

func (s *sqlite) forget(string) {}

func (s *sqlite) self() string { return s.presence.name() }

func (s *sqlite) sees(_ *tx, owner string, _ Stage) (bool, error) {
	return s.presence.sees(s.dir, owner), nil
}

// read is not interrupted once it has begun. It is short, and to watch ctx would take two goroutines for each query.
func (s *sqlite) read(ctx context.Context, f func(*tx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return s.transact(context.WithoutCancel(ctx), &sql.TxOptions{ReadOnly: true}, f)
}

// write has one writer at a time, whatever the subject.
func (s *sqlite) write(ctx context.Context, _ string, f func(*tx) error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.transact(ctx, nil, f)
}

func (s *sqlite) transact(ctx context.Context, options *sql.TxOptions, f func(*tx) error) error {
	db, err := s.database(ctx)
	if err == nil {
		err = inSQLite(ctx, db, options, func(t *tx) error {
			// Another process may have migrated the store since this one opened it.
			if _, err := versionOf(t, len(migrations())); err != nil {
				return err
			}
			return f(t)
		})
	}
	return s.explain(err)
}

func inSQLite(ctx context.Context, db *sql.DB, options *sql.TxOptions, f func(*tx) error) error {
	begun, err := db.BeginTx(ctx, options)
	if err != nil {
		return err
	}
	return finish(begun, func() error { return f(&tx{sql: begun, ctx: ctx, now: time.Now().UnixNano()}) })
}

// database opens the store at its first use, and at each later one checks that it is still there.
func (s *sqlite) database(ctx context.Context) (_ *sql.DB, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.closed:
		return nil, fs.ErrClosed
	case s.lost:
		return nil, errLost
	case s.dir == "":
		return nil, errors.New("no state folder is set")
	case s.open == nil:
		s.open, err = attach(ctx, s.path())
	default:
		err = s.open.check(ctx)
		s.lost = errors.Is(err, errLost)
	}
	if err != nil {
		return nil, err
	}
	return s.open.db, nil
}

func (s *sqlite) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	again := s.closed
	s.closed = true
	if again || s.open == nil {
		return nil
	}
	return errors.Join(s.open.close(), s.presence.withdraw())
}

// explain adds the fix to a failure of the store, and leaves any other error as it is.
func (s *sqlite) explain(err error) error {
	var failure *driver.Error
	var pathError *fs.PathError
	code := 0
	if errors.As(err, &failure) {
		code = failure.Code() & 0xff
		// The index names pages that the log does not have: another process has a log that was emptied.
		if failure.Code() == codes.SQLITE_IOERR_SHORT_READ {
			err = errLost
		}
	}
	var hint string
	switch {
	case errors.Is(err, errNewer):
		hint = "upgrade Mantlet, or give this one its own MANTLET_STATE_DIR"
	case errors.Is(err, errLost):
		hint = "stop every Mantlet that uses this state folder, restore the store if you have a backup, and start them again; " +
			"with none they start with no pins and no taint, so begin new conversations"
	case code == codes.SQLITE_CORRUPT || code == codes.SQLITE_NOTADB:
		err = fmt.Errorf("%w: %w", errDamaged, err)
		fallthrough
	case errors.Is(err, errDamaged):
		hint = "stop every Mantlet, then restore it from a backup, or move it away to start with nothing accepted; Mantlet never resets it"
	case code == codes.SQLITE_BUSY:
		hint = fmt.Sprintf("another process held it for %v; end that one, or try again", busyWait)
	case failure != nil || errors.As(err, &pathError):
		hint = "free space in the state folder or fix its permissions, or set MANTLET_STATE_DIR to a local folder that you can write"
	default:
		return err
	}
	return fmt.Errorf("cannot use the state store %s: %w\nhint: %s", s.path(), err, hint)
}
