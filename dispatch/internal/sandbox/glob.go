package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"agentd/internal/fspath"
)

// maxSearched bounds the folders that are listed for one glob, which may be //**/*.key.
const maxSearched = 2000

// globs returns the readings of a setting's entry as absolute globs: as it is
// written, and as the plain name that it may be.
func (p *Policy) globs(entry string) []string {
	base := p.options.Root
	switch {
	case entry == "~" || strings.HasPrefix(entry, "~/"):
		base = p.options.Env["HOME"]
		entry = entry[1:]
	case filepath.IsAbs(entry):
		base = "/"
	}
	if base == "" {
		return nil
	}
	return slices.Compact([]string{filepath.Join(fspath.Glob(base), entry), fspath.Glob(filepath.Join(base, entry))})
}

// matches reports whether a glob names the path, or a folder above it.
func matches(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		return doublestar.MatchUnvalidated(glob, name) || doublestar.MatchUnvalidated(strings.TrimSuffix(glob, "/")+"/**", name)
	})
}

// reachesInto reports whether a glob may name something in dir.
func reachesInto(globs []string, dir string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		fixed, rest := doublestar.SplitPattern(glob)
		return fspath.Within(dir, fixed) || fspath.Within(fixed, dir) && strings.Contains(rest, "/")
	})
}

// expand returns the topmost paths that the globs name now.
func (s *standing) expand(globs []string, whose string) (names []string) {
	for _, glob := range globs {
		fixed, rest := doublestar.SplitPattern(strings.TrimSuffix(glob, "/**"))
		if rest == "" || rest == "." {
			names = append(names, fixed)
			continue
		}
		disk := &boundedFS{StatFS: os.DirFS(fixed).(fs.StatFS), left: maxSearched}
		found, _ := doublestar.Glob(disk, rest, doublestar.WithNoFollow()) // a bad glob names nothing
		for _, name := range found {
			names = append(names, filepath.Join(fixed, name))
		}
		if disk.left < 0 {
			s.warn("%s names %s, which is too wide for the sandbox to search outside the workspace; name the folders there", whose, glob)
		}
	}
	return names
}

type boundedFS struct {
	fs.StatFS
	left int
}

func (b *boundedFS) ReadDir(name string) ([]fs.DirEntry, error) {
	if b.left--; b.left < 0 {
		return nil, errors.New("too many folders")
	}
	return fs.ReadDir(b.StatFS, name)
}
