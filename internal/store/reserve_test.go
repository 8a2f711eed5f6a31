package store

import (
	"path/filepath"
	"testing"
)

func TestTheReserveKeepsUpWithEachCommit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "test.db")
	db, reserve, err := OpenWithReserve(path, []string{`CREATE TABLE data (body BLOB)`})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	for range 3 {
		err := db.Write(func(tx *Tx) error {
			_, err := tx.Exec(`INSERT INTO data VALUES (zeroblob(?))`, reserveStep)
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
		reserve.KeepUp()
		if spare := sizeOf(reserve.path) - sizeOf(path) - sizeOf(path+"-wal"); spare < 0 || spare >= reserveStep {
			t.Errorf("the reserve is %d bytes larger than the database", spare)
		}
	}
}
