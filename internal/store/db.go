// Package store opens SQLite files, migrates their schemas and groups writes
// into shared commits. It knows no table: each caller brings its own schema.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

// Errors that callers can test for with errors.Is.
var (
	ErrNewer   = errors.New("written by a newer agentd")
	ErrDamaged = errors.New("damaged")
	ErrClosed  = errors.New("agentd is stopping; try again")
)

// Checking every page takes time in proportion to the file, so a large file is
// checked only after an unclean exit, and a huge one only as its pages are read.
const (
	checkAlwaysBytes  = 4 << 20
	checkUncleanBytes = 256 << 20
)

// DB is one SQLite file, with one writer and a few readers.
type DB struct {
	path    string
	pool    *sql.DB
	tx      *Tx
	stopped chan struct{} // closed when the writer has returned
	damage  error         // once set, nothing more is written; the writer owns it

	statements sync.Map // of *sql.Stmt, by query
	commits    atomic.Int64

	mu     sync.RWMutex // guards sending on writes against closing it
	closed atomic.Bool
	writes chan write
}

// Open opens or creates the file at path and brings its schema up to date.
// migrations[i] takes the schema from version i to i+1, so entries are only
// ever appended. A newer or damaged file is left exactly as it is.
func Open(path string, migrations []string) (*DB, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	check, err := needsCheck(path)
	if err != nil {
		return nil, err
	}
	dsn := url.URL{Scheme: "file", OmitHost: true, Path: path, RawQuery: "_pragma=busy_timeout(10000)"}
	pool, err := sql.Open("sqlite", dsn.String())
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(5)
	pool.SetMaxIdleConns(4)
	db := &DB{path: path, pool: pool, stopped: make(chan struct{}), writes: make(chan write, maxGroup)}
	conn, err := pool.Conn(context.Background())
	if err != nil {
		return nil, errors.Join(db.explain(err), pool.Close())
	}
	db.tx = &Tx{conn: conn, prepared: map[string]*sql.Stmt{}}
	if err := db.migrate(migrations, check); err != nil {
		return nil, errors.Join(db.explain(err), db.tx.close(), pool.Close())
	}
	go db.writer()
	return db, nil
}

// needsCheck creates a missing file with private permissions, which SQLite
// then gives to its side files too.
func needsCheck(path string) (bool, error) {
	info, err := os.Stat(path)
	if errors.Is(err, os.ErrNotExist) {
		return false, os.WriteFile(path, nil, 0o600)
	}
	if err != nil {
		return false, err
	}
	if _, err := os.Stat(path + "-wal"); err == nil {
		return info.Size() <= checkUncleanBytes, nil
	}
	return info.Size() <= checkAlwaysBytes, nil
}

func (db *DB) migrate(migrations []string, check bool) error {
	var version, tables int
	err := db.tx.QueryRow(`SELECT user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_user_version`).Scan(&version, &tables)
	switch {
	case err != nil:
		return err
	case version > len(migrations):
		return fmt.Errorf("%s was %w (format %d; this one reads up to %d): upgrade agentd. The file was left as it is",
			db.path, ErrNewer, version, len(migrations))
	case version < 0, version == 0 && tables > 0:
		return db.damaged("it is not one of agentd's")
	}
	if check {
		var verdict string
		if err := db.tx.QueryRow(`PRAGMA quick_check(1)`).Scan(&verdict); err != nil {
			return err
		}
		if verdict != "ok" {
			return db.damaged(verdict)
		}
	}
	run := func(script string) error {
		_, err := db.tx.conn.ExecContext(context.Background(), script)
		return err
	}
	if version == 0 {
		if err := run(`PRAGMA auto_vacuum=INCREMENTAL`); err != nil {
			return err
		}
	}
	// With NORMAL a commit survives the death of the process without an fsync;
	// a power cut may lose the last commits, but leaves the file sound.
	if err := run(`PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA journal_size_limit=16777216; PRAGMA temp_store=MEMORY`); err != nil {
		return err
	}
	for ; version < len(migrations); version++ {
		if err := run(fmt.Sprintf("BEGIN IMMEDIATE; %s; PRAGMA user_version=%d; COMMIT", migrations[version], version+1)); err != nil {
			_ = run("ROLLBACK") // fails when SQLite has rolled back already
			return fmt.Errorf("migrating to format %d: %w", version+1, err)
		}
	}
	return nil
}

// Query reads rows. It sees every Write that has returned.
func (db *DB) Query(query string, args ...any) (*sql.Rows, error) {
	statement, err := db.prepare(query)
	if err != nil {
		return nil, db.explain(err)
	}
	rows, err := statement.Query(args...)
	return rows, db.explain(err)
}

// prepare parses each query once, since that costs more than a lookup by key.
func (db *DB) prepare(query string) (*sql.Stmt, error) {
	if known, ok := db.statements.Load(query); ok {
		return known.(*sql.Stmt), nil
	}
	statement, err := db.pool.Prepare(query)
	if err != nil {
		return nil, err
	}
	known, raced := db.statements.LoadOrStore(query, statement)
	if raced {
		_ = statement.Close()
	}
	return known.(*sql.Stmt), nil
}

// Row is the outcome of QueryRow.
type Row struct {
	db  *DB
	row *sql.Row
}

// QueryRow reads one row.
func (db *DB) QueryRow(query string, args ...any) Row {
	statement, err := db.prepare(query)
	if err != nil {
		return Row{db, db.pool.QueryRow(query, args...)} // which holds the same error
	}
	return Row{db, statement.QueryRow(args...)}
}

// Scan copies the row into dest. With no row it returns sql.ErrNoRows.
func (r Row) Scan(dest ...any) error { return r.db.explain(r.row.Scan(dest...)) }

// Each calls row for every row of a query. row must not query the database:
// the readers are few, and it holds one.
func (db *DB) Each(query string, args []any, row func(*sql.Rows) error) error {
	rows, err := db.Query(query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := row(rows); err != nil {
			return db.explain(err)
		}
	}
	return db.explain(rows.Err())
}

// Close commits the writes under way and closes the file.
func (db *DB) Close() error {
	db.mu.Lock()
	if db.closed.Swap(true) {
		db.mu.Unlock()
		return nil
	}
	close(db.writes)
	db.mu.Unlock()
	<-db.stopped
	return errors.Join(db.tx.close(), db.pool.Close())
}

// explain turns SQLite's errors into ones that say what to do.
func (db *DB) explain(err error) error {
	failure, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		if err != nil && !errors.Is(err, sql.ErrNoRows) && db.closed.Load() {
			return ErrClosed
		}
		return err
	}
	switch failure.Code() & 0xff {
	case codes.SQLITE_CORRUPT, codes.SQLITE_NOTADB:
		return db.damaged(failure.Error())
	case codes.SQLITE_FULL:
		return fmt.Errorf("cannot write %s: the disk is full; free some space and try again: %w", db.path, err)
	case codes.SQLITE_IOERR:
		return fmt.Errorf("cannot use %s (is the disk full?): %w", db.path, err)
	}
	return fmt.Errorf("%s: %w", db.path, err)
}

func (db *DB) damaged(why string) error {
	return fmt.Errorf("%s is %w (%s). It was left as it is: restore it from a backup, or move it away to start afresh",
		db.path, ErrDamaged, why)
}
