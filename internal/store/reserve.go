package store

import (
	"crypto/rand"
	"errors"
	"io"
	fast "math/rand/v2"
	"os"
	"sync"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

// maxReserve is a little more than the write-ahead log holds before SQLite moves it
// into the database, for which the database may have to grow by as much.
const maxReserve = 5 << 20

// reserveStep is how much it grows at a time.
const reserveStep = 256 << 10

// A Reserve is a file that holds room for deleting rows. SQLite logs a deletion
// like any other write, so on a full disk it could otherwise free nothing.
type Reserve struct {
	db   *DB
	path string

	mu     sync.Mutex // guards what follows, and the file
	size   int64
	looked int64 // the database's count of commits when it was last measured
}

// OpenWithReserve is [Open] for a database with a reserve, which lies beside it.
// Even reading needs a little room, so on a full disk it takes that from the reserve.
func OpenWithReserve(path string, migrations []string) (*DB, *Reserve, error) {
	r := &Reserve{path: path + "-reserve"}
	db, err := Open(path, migrations)
	if outOfRoom(err) && os.Truncate(r.path, max(sizeOf(r.path)-reserveStep/2, 0)) == nil {
		db, err = Open(path, migrations)
	}
	if err != nil {
		return nil, nil, err
	}
	r.db = db
	r.size = sizeOf(r.path)
	return db, r, nil
}

func sizeOf(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// KeepUp lets the reserve grow with the database, as far as there is room.
func (r *Reserve) KeepUp() {
	if !r.mu.TryLock() {
		return // no write waits for it
	}
	defer r.mu.Unlock()
	commits := r.db.commits.Load()
	if r.size >= maxReserve || commits == r.looked { // a hundred writes may have shared the last one
		return
	}
	r.looked = commits
	wanted := min(maxReserve, sizeOf(r.db.path)+sizeOf(r.db.path+"-wal"))
	if r.size >= wanted {
		return
	}
	f, err := os.OpenFile(r.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return
	}
	defer f.Close()
	// Zeros would take no room where the file system compresses.
	var seed [32]byte
	_, _ = rand.Read(seed[:])
	noise := fast.NewChaCha8(seed)
	steps := (wanted - r.size + reserveStep - 1) / reserveStep
	n, _ := io.CopyN(f, noise, steps*reserveStep)
	r.size += n
}

// Free is [DB.Write] for a deletion of a megabyte or so. On a full disk it gives
// up the reserve, and runs apply again.
func (r *Reserve) Free(apply func(*Tx) error) error {
	err := r.db.Write(apply)
	if !outOfRoom(err) {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	_ = os.Remove(r.path) // an earlier deletion may have
	r.size = 0
	_ = r.emptyLog() // the write says so if that was needed
	return r.db.Write(apply)
}

// Shrink gives the pages of deleted rows back to the file system, a few at a time.
func (r *Reserve) Shrink() error {
	for free := 1; free > 0; {
		err := r.Free(func(tx *Tx) error {
			if err := tx.vacuum(200); err != nil {
				return err
			}
			return tx.QueryRow(`SELECT freelist_count * (auto_vacuum = 2) FROM pragma_freelist_count, pragma_auto_vacuum`).Scan(&free)
		})
		if err != nil {
			return err
		}
	}
	return r.emptyLog()
}

func (r *Reserve) emptyLog() error {
	_, err := r.db.pool.Exec(`PRAGMA wal_checkpoint(TRUNCATE)`)
	return r.db.explain(err)
}

// outOfRoom reports whether err may come of a full disk. Only some writes can tell for sure.
func outOfRoom(err error) bool {
	failure, ok := errors.AsType[*sqlite.Error](err)
	return ok && (failure.Code()&0xff == codes.SQLITE_FULL || failure.Code()&0xff == codes.SQLITE_IOERR)
}
