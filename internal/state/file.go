package state

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
	driver "modernc.org/sqlite"
)

// applicationID is "Mntl". It tells a store from any other SQLite file.
const applicationID = 0x4d6e746c

const maxConnections = 8

func openFile(ctx context.Context, path string, steps []string) (*sql.DB, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = create(ctx, path)
		if err == nil {
			info, err = os.Stat(path)
		}
	}
	if err != nil {
		return nil, err
	}
	// SQLite would take an empty file for a new database, and delete its log.
	if !info.Mode().IsRegular() || info.Size() == 0 {
		return nil, fmt.Errorf("%w: it is empty, or not a file", errDamaged)
	}
	db, err := connect(path)
	if err != nil {
		return nil, err
	}
	err = verify(ctx, db)
	if err == nil {
		err = migrate(ctx, db, steps)
	}
	if err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}

func connect(path string) (*sql.DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	settings := url.Values{
		"mode": {"rw"},
		// A transaction that reads and then writes would fail at once, without waiting.
		"_txlock": {"immediate"},
		"_pragma": {fmt.Sprintf("busy_timeout(%d)", busyWait.Milliseconds()), "foreign_keys(on)", "synchronous(normal)"},
	}
	name := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: settings.Encode()}
	connector, err := driver.NewConnector(name.String())
	if err != nil {
		return nil, err
	}
	db := sql.OpenDB(preparing{connector})
	db.SetMaxOpenConns(maxConnections)
	db.SetMaxIdleConns(maxConnections)
	return db, nil
}

// create builds the store under another name, so that a file at path was once whole
// however its maker died. The lock is needed as SQLite does not wait to enter WAL mode.
func create(ctx context.Context, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	lock := flock.New(path + ".lock")
	waiting, cancel := context.WithTimeout(ctx, busyWait)
	defer cancel()
	if _, err := lock.TryLockContext(waiting, 5*time.Millisecond); err != nil {
		return &fs.PathError{Op: "lock", Path: lock.Path(), Err: err}
	}
	defer lock.Close()
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}

	// The log of a store that was moved away would be played into the new one.
	draft := path + ".new"
	for _, leftover := range []string{path + "-wal", path + "-shm", draft, draft + "-wal", draft + "-shm", draft + "-journal"} {
		if err := os.Remove(leftover); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	// SQLite gives its side files the mode of this one.
	if err := os.WriteFile(draft, nil, 0o600); err != nil {
		return err
	}
	db, err := connect(draft)
	if err != nil {
		return err
	}
	// A draft is never rolled back, and its journal would cost most of the syncs.
	_, err = db.ExecContext(ctx, "PRAGMA journal_mode = OFF; PRAGMA application_id = "+strconv.Itoa(applicationID)+"; PRAGMA journal_mode = WAL")
	if err := errors.Join(err, db.Close()); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

// verify looks at every page, since a damaged one may otherwise read as a row that is not there.
func verify(ctx context.Context, db *sql.DB) error {
	var id int
	if err := db.QueryRowContext(ctx, "PRAGMA application_id").Scan(&id); err != nil {
		return err
	}
	if id != applicationID {
		return fmt.Errorf("%w: it is another program's database", errDamaged)
	}
	var result string
	if err := db.QueryRowContext(ctx, "PRAGMA quick_check(1)").Scan(&result); err != nil {
		return err
	}
	if result != "ok" {
		return fmt.Errorf("%w: %s", errDamaged, strings.Join(strings.Fields(result), " "))
	}
	return nil
}
