package shell

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"agentd/dispatch/internal/shell/internal/git"
)

// A copyScan sorts the changes of a copy.
type copyScan struct {
	*copyBacking
	diff     *viewDiff
	replaced map[string]bool // files that the copy began with
	handled  map[string]bool // paths that are kept or removed as a whole
}

func (b *copyBacking) scan(diff *viewDiff) (err error) {
	// A command may have removed the copy's own folder, or replaced it.
	v, dir := b.view, b.replica.dir
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o777)); err != nil {
			return err
		}
	}
	_ = os.Chmod(dir, 0o755)
	fresh, err := openTree(dir, v.tree.moved)
	if err != nil {
		return err
	}
	v.tree.close()
	v.tree = fresh

	if b.changes, err = b.replica.compare(); err != nil {
		return err
	}
	b.toKeep = nil
	s := &copyScan{copyBacking: b, diff: diff, replaced: map[string]bool{}, handled: map[string]bool{}}
	diff.existed = func(name string) bool { return s.replaced[name] }
	if err := s.folder(".", b.changes); err != nil {
		return err
	}
	s.stillDeleted()
	v.kept.Owned = slices.Concat(b.toKeep, diff.removed)
	return nil
}

// folder takes the changes in a folder that is not ignored.
func (s *copyScan) folder(dir string, changes []change) error {
	for _, c := range changes {
		name := path.Join(dir, c.name)
		info, err := os.Lstat(filepath.Join(s.replica.dir, name))
		wasFile := c.was != nil && !c.was.folder
		switch {
		case errors.Is(err, fs.ErrNotExist):
			s.diff.addDeleted(name)
		case err != nil:
			return err
		case info.IsDir() && s.diff.ignored(name, true):
			if !s.onlyRefreshed(name, c) {
				s.diff.keep(name)
				s.ignored(name, c)
			}
		case info.IsDir():
			if wasFile {
				s.diff.addDeleted(name)
			}
			if err := s.subfolder(name, c); err != nil {
				return err
			}
		case storable(info) && !s.diff.addFile(name, info):
			s.keep(name)
		default:
			s.replaced[name] = wasFile
			if c.was != nil && (c.was.folder || !storable(info)) {
				s.diff.addDeleted(name)
			}
		}
	}
	return nil
}

func (s *copyScan) subfolder(name string, c change) (err error) {
	at := filepath.Join(s.replica.dir, name)
	openUp(at)
	if c.was == nil || !c.was.folder {
		if c, err = compareFolder(at, &node{}); err != nil {
			return err
		}
	}
	s.diff.addFolder(name)
	return s.folder(name, c.inside)
}

// ignored keeps as little of an ignored tree as holds its changes, so that a cache
// in node_modules does not make all of it the session's.
func (s *copyScan) ignored(name string, c change) {
	switch {
	case !c.now.Exists():
		s.remove(name)
	case !c.now.IsDir() && !c.now.IsRegular() && !c.now.IsLink(): // a socket or a pipe
	// Git's folders mix with the user's file by file, so that their new branches
	// show. Its objects stay together, so that no crash parts them from the refs.
	case c.altered(), inGit(name) && path.Base(name) == "objects", !inGit(name) && !c.intact:
		s.keep(name)
	default:
		for _, inner := range c.inside {
			s.ignored(path.Join(name, inner.name), inner)
		}
	}
}

func (s *copyScan) keep(name string) {
	s.handled[name] = true
	s.toKeep = append(s.toKeep, name)
	s.diff.wrote(name, filepath.Join(s.replica.dir, name))
}

func (s *copyScan) remove(name string) {
	s.handled[name] = true
	s.diff.removed = append(s.diff.removed, name)
}

// onlyRefreshed reports whether all that changed in the root's git folder is the
// times in its index.
func (s *copyScan) onlyRefreshed(name string, c change) bool {
	return name == ".git" && !c.altered() && len(c.inside) == 1 && c.inside[0].name == "index" &&
		git.OnlyRefreshed(s.view.runner.ws.Root(), filepath.Join(s.replica.dir, name, "index"))
}

// stillDeleted takes the session's own paths that are absent. They were never put
// in the copy, so no change shows them.
func (s *copyScan) stillDeleted() {
	for _, name := range s.diff.removed {
		s.handled[name] = true
	}
	for name := range s.omitted {
		top, covered := "", false
		for at := name; at != "."; at = path.Dir(at) {
			covered = covered || s.handled[at]
			if at != name && s.diff.ignored(at, true) {
				top = at
			}
		}
		switch {
		case covered || s.view.tree.stat(name) != nil:
		case top == "":
			s.diff.addDeleted(name)
		default:
			s.diff.keep(top)
			s.remove(name)
		}
	}
}
