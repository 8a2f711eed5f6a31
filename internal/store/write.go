package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"runtime"
)

// maxGroup bounds a commit, so that the first write of a burst does not wait
// for the last.
const maxGroup = 128

type write struct {
	apply func(*Tx) error
	done  chan error
}

// Write runs apply once, as a whole or not at all, and returns when it is
// committed. Writes that arrive together share a commit. apply runs on the
// writer's goroutine, so it must neither block nor call Write.
func (db *DB) Write(apply func(*Tx) error) error {
	w := write{apply, make(chan error, 1)}
	db.mu.RLock()
	if db.closed.Load() {
		db.mu.RUnlock()
		return ErrClosed
	}
	db.writes <- w
	db.mu.RUnlock()
	return <-w.done
}

func (db *DB) writer() {
	defer close(db.stopped)
	var group []write
	for first := range db.writes {
		group = append(group[:0], first)
		// A send runs the writer next, ahead of the tasks that are about to write too.
		// A commit costs more than most writes, so it lets them join this one.
		runtime.Gosched()
		for len(group) < maxGroup && len(db.writes) > 0 {
			group = append(group, <-db.writes)
		}
		for rest := group; len(rest) > 0; {
			rest = db.commit(rest)
		}
		clear(group)
	}
}

// commit runs writes in one transaction and answers them. If one loses the
// transaction, as on a full disk, those that have not run yet are returned.
func (db *DB) commit(group []write) (rest []write) {
	own := make([]error, len(group))
	err := db.damage
	if err == nil {
		_, err = db.tx.Exec("BEGIN IMMEDIATE")
	}
	for i := 0; err == nil && i < len(group); i++ {
		var lost bool
		if lost, own[i] = db.tx.isolate(group[i].apply); lost {
			err, group, rest = own[i], group[:i+1], group[i+1:]
		}
	}
	if err == nil {
		_, err = db.tx.Exec("COMMIT")
		db.commits.Add(1)
	}
	if err != nil {
		_, _ = db.tx.Exec("ROLLBACK") // fails when SQLite has rolled back already
	}
	for i, w := range group {
		if own[i] == nil {
			own[i] = err
		}
		answer := db.explain(own[i])
		if errors.Is(answer, ErrDamaged) {
			db.damage = answer
		}
		w.done <- answer
	}
	return rest
}

// Tx is the open transaction, valid only inside a Write.
type Tx struct {
	conn     *sql.Conn
	prepared map[string]*sql.Stmt
}

// isolate runs apply in a savepoint, so that its failure or panic undoes
// nothing else. lost reports that the whole transaction went with it.
func (tx *Tx) isolate(apply func(*Tx) error) (lost bool, err error) {
	if _, err := tx.Exec("SAVEPOINT one"); err != nil {
		return true, err
	}
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic in a write: %v", p)
		}
		if err != nil {
			if _, undo := tx.Exec("ROLLBACK TO one"); undo != nil {
				lost = true
				return
			}
		}
		if _, release := tx.Exec("RELEASE one"); release != nil {
			lost, err = true, errors.Join(err, release)
		}
	}()
	return false, apply(tx)
}

// Exec runs one statement. It stays prepared for the life of the DB, so
// values belong in args and never in query.
func (tx *Tx) Exec(query string, args ...any) (sql.Result, error) {
	stmt, err := tx.prepare(query)
	if err != nil {
		return nil, err
	}
	return stmt.Exec(args...)
}

// QueryRow reads one row, with the transaction's own writes in view. Its
// statement stays prepared too.
func (tx *Tx) QueryRow(query string, args ...any) *sql.Row {
	stmt, err := tx.prepare(query)
	if err != nil {
		return tx.conn.QueryRowContext(context.Background(), query, args...) // which holds the same error
	}
	return stmt.QueryRow(args...)
}

func (tx *Tx) prepare(query string) (stmt *sql.Stmt, err error) {
	if stmt = tx.prepared[query]; stmt == nil {
		if stmt, err = tx.conn.PrepareContext(context.Background(), query); err == nil {
			tx.prepared[query] = stmt
		}
	}
	return stmt, err
}

// Shrink gives the pages of deleted rows back to the file system.
func (tx *Tx) Shrink() error { return tx.vacuum(0) }

// vacuum frees so many pages, or all for 0.
func (tx *Tx) vacuum(pages int) error {
	rows, err := tx.conn.QueryContext(context.Background(), fmt.Sprintf("PRAGMA incremental_vacuum(%d)", pages))
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() { // each step frees one page
	}
	return rows.Err()
}

func (tx *Tx) close() error {
	var errs []error
	for _, stmt := range tx.prepared {
		errs = append(errs, stmt.Close())
	}
	return errors.Join(append(errs, tx.conn.Close())...)
}
