package git

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
)

// Overlook makes git take the tracked files at or below names as unchanged, and
// leave them alone.
func (c Checkout) Overlook(names []string) error { return overlook(c.git, names) }

// WriteOverlooking writes to a new file the index that [Checkout.Overlook] would
// leave the real checkout at root, which it does not change.
func WriteOverlooking(root string, names []string, file string) (err error) {
	defer func() {
		if err != nil {
			_ = os.Remove(file)
		}
	}()
	own, _ := Folders(root)
	info, err := os.Stat(filepath.Join(own, "index"))
	if err != nil {
		return err
	}
	index, err := os.ReadFile(filepath.Join(own, "index"))
	if err != nil {
		return err
	}
	// By the time of the index, git knows which files it must look into.
	keepTime := func() error { return os.Chtimes(file, info.ModTime(), info.ModTime()) }
	if err := errors.Join(os.WriteFile(file, index, 0o644), keepTime()); err != nil {
		return err
	}
	err = overlook(func(stdin []byte, args ...string) ([]byte, error) {
		// A split index would have its other half written among the user's files.
		return onDisk(root, stdin, []string{"GIT_INDEX_FILE=" + file}, append([]string{"-c", "core.splitIndex=false"}, args...)...)
	}, names)
	return errors.Join(err, keepTime())
}

func overlook(git func(stdin []byte, args ...string) ([]byte, error), names []string) error {
	listed, err := git(nil, append([]string{"--literal-pathspecs", "ls-files", "-t", "-z", "--"}, names...)...)
	if err != nil {
		return err
	}
	var watched []byte
	for entry := range bytes.SplitAfterSeq(listed, []byte{0}) {
		if name, ok := bytes.CutPrefix(entry, []byte("H ")); ok {
			watched = append(watched, name...)
		}
	}
	if len(watched) > 0 {
		_, err = git(watched, "update-index", "--skip-worktree", "-z", "--stdin")
	}
	return err
}
