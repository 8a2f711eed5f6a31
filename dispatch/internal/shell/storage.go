package shell

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"agentd/internal/fspath"
	"agentd/internal/stamp"
)

const (
	sessionPrefix = "session-" // lasts until the session is released
	scratchPrefix = "scratch-" // worthless once its runner is gone
	// lentMark is a link in a copy's scratch folder, to the folder of the session
	// whose files are in the copy.
	lentMark = "lent"
)

func sessionFolder(session string) string { return sessionPrefix + digest(session) }

// storage is the folder that holds views, copies, and what sessions keep.
type storage struct {
	root, preferred string
	spare           []string
	sweeping        sync.WaitGroup

	mu     sync.Mutex // guards the rest
	dir    string     // empty until first used
	copies string     // the folder for copies, which is usually dir
}

// folder picks the place on first use, and sweeps up after a daemon that died.
func (s *storage) folder() (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dir != "" {
		return s.dir, nil
	}
	dir, err := s.choose()
	if err != nil {
		return "", fmt.Errorf("making a folder for views: %w", err)
	}
	s.dir = dir
	s.sweep(dir)
	if s.copies = s.chooseForCopies(); s.copies != dir {
		s.sweep(s.copies)
	}
	return dir, nil
}

// folders returns where views are, once folder has been called.
func (s *storage) folders() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return []string{s.dir, s.copies}
}

// sweep removes the scratch folders in dir, once sessions have their files back.
func (s *storage) sweep(dir string) {
	var left []string
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if !strings.HasPrefix(e.Name(), scratchPrefix) {
			continue
		}
		scratch := filepath.Join(dir, e.Name())
		if session, err := os.Readlink(filepath.Join(scratch, lentMark)); err == nil {
			loadKept(session).fetchFrom(copyIn(scratch, s.root))
		}
		left = append(left, scratch)
	}
	s.sweeping.Go(func() {
		for _, scratch := range left {
			_ = removeAll(scratch)
		}
	})
}

// chooseForCopies finds a folder whose path can stand in for the workspace's in a
// script or after #!, which macOS's "Application Support" cannot. Files are
// renamed between it and s.dir, so both must be on one file system.
func (s *storage) chooseForCopies() string {
	if isPlain(s.dir) {
		return s.dir
	}
	home, _ := stamp.Lstat(s.dir)
	for _, dir := range slices.Concat(s.spare, temporaryFolders(s.dir)) {
		_ = os.MkdirAll(filepath.Dir(dir), 0o700)
		if !makePrivate(dir) {
			continue
		}
		resolved, err := filepath.EvalSymlinks(dir)
		if at, _ := stamp.Lstat(dir); err == nil && isPlain(resolved) && !fspath.Within(s.root, resolved) && at.Device == home.Device {
			return resolved
		}
		_ = os.Remove(dir)
	}
	return s.dir
}

// temporaryFolders returns the places that can stand in for dir.
func temporaryFolders(dir string) (folders []string) {
	for _, temp := range []string{os.TempDir(), "/var/tmp"} {
		if temp, err := filepath.EvalSymlinks(temp); err == nil {
			folders = append(folders, filepath.Join(temp, fmt.Sprintf("agentd-views-%d-%s", os.Geteuid(), digest(dir))))
		}
	}
	return folders
}

// choose leaves the state folder for a temporary one if it is inside the
// workspace, where a view would contain itself, or if only the temporary one
// can hold an overlay's upper layer.
func (s *storage) choose() (string, error) {
	if err := os.MkdirAll(s.preferred, 0o700); err != nil {
		return "", err
	}
	preferred, err := filepath.EvalSymlinks(s.preferred)
	if err != nil {
		return "", err
	}
	inside := fspath.Within(s.root, preferred)
	if !inside && holdsUpper(preferred) {
		return preferred, nil
	}
	for _, dir := range temporaryFolders(preferred) {
		if fspath.Within(s.root, dir) || !makePrivate(dir) {
			continue
		}
		if inside || holdsUpper(dir) {
			_ = os.Remove(preferred)
			return dir, nil
		}
		_ = os.Remove(dir)
	}
	return preferred, nil
}

// makePrivate refuses a folder that someone else put in a shared place.
func makePrivate(dir string) bool {
	_ = os.Mkdir(dir, 0o700)
	info, err := os.Lstat(dir)
	return err == nil && info.IsDir() && info.Mode().Perm() == 0o700 && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid()
}

func (s *storage) scratch() (string, error) {
	dir, err := s.folder()
	if err != nil {
		return "", err
	}
	return scratchIn(dir)
}

func (s *storage) scratchForCopy() (string, error) {
	if _, err := s.folder(); err != nil {
		return "", err
	}
	return scratchIn(s.copies)
}

func scratchIn(dir string) (string, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil { // a cleaner of temporary files may have taken it
		return "", err
	}
	return os.MkdirTemp(dir, scratchPrefix)
}

// drop removes a session's folder, and returns its path.
func (s *storage) drop(folder string) string {
	dir, err := s.folder()
	if err != nil {
		return ""
	}
	_ = removeAll(filepath.Join(dir, folder))
	return filepath.Join(dir, folder)
}

// discard removes a file or tree without waiting for it.
func (s *storage) discard(name string) {
	scratch, err := s.scratch()
	if err != nil || os.Rename(name, filepath.Join(scratch, "discarded")) != nil {
		_ = removeAll(name)
	}
	s.discardScratch(scratch)
}

// discardScratch is discard for a scratch folder, whose name is never used again.
func (s *storage) discardScratch(scratch string) {
	s.sweeping.Go(func() { _ = removeAll(scratch) })
}

func (s *storage) close() {
	s.sweeping.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dir != "" {
		_ = os.Remove(s.copies)
		_ = os.Remove(s.dir) // only if no session keeps anything
	}
}

func digest(s string) string {
	sum := sha256.Sum256([]byte(s))
	return fmt.Sprintf("%x", sum[:12])
}

// removeAll also removes folders that forbid it, as an overlay's work folder
// and Go's module cache do.
func removeAll(name string) error {
	if os.RemoveAll(name) == nil {
		return nil
	}
	_ = filepath.WalkDir(name, func(name string, e fs.DirEntry, err error) error {
		if err == nil && e.IsDir() {
			_ = os.Chmod(name, 0o700)
		}
		return nil
	})
	return os.RemoveAll(name)
}
