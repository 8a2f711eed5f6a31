package expand

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"agentd/internal/fspath"
	"agentd/internal/text"
)

// Files names files, by a pattern or one by one.
type Files struct {
	Glob  string   // or a file, or a folder; no match is an error
	Paths []string // taken as they are; they need not exist
}

func (f *Finder) paths(ctx context.Context, set Files) ([]string, error) {
	switch {
	case set.Glob != "" && len(set.Paths) > 0:
		return nil, badInput("each: give only one of glob and paths")
	case set.Glob != "":
		return f.matching(ctx, set.Glob)
	case len(set.Paths) == 0:
		return nil, badInput("--each is empty")
	}
	return f.listed(set.Paths)
}

func (f *Finder) abs(name string) string {
	return fspath.From(fspath.From(f.Workspace.Root(), f.Dir), name)
}

// matching returns the files that a pattern matches. One that matches no file, as
// none does that ends in a slash, stands for the folders that it matches.
func (f *Finder) matching(ctx context.Context, pattern string) ([]string, error) {
	files, err := f.Workspace.Files(ctx)
	if err != nil {
		return nil, err
	}
	// A name that exists is itself, even one like [id].tsx.
	base, glob := pattern, "**"
	info, err := os.Stat(f.abs(pattern))
	if err != nil {
		base, glob = doublestar.SplitPattern(text.QuoteNames(pattern, files))
		if !doublestar.ValidatePattern(glob) {
			return nil, badInput("--each: %q is not a valid pattern", pattern)
		}
	}
	start, err := f.Workspace.Rel(f.abs(base))
	if err != nil {
		return nil, badInput("--each: %w", err)
	}
	if info != nil && !info.IsDir() {
		return []string{start}, nil
	}
	found, folders := matchBelow(start, glob, files)
	if len(found) > 0 && len(folders) > 0 {
		f.warn(fmt.Sprintf("--each: %q also matches %s, which get no task; %q takes the folders",
			pattern, name(text.Some(folders, 3)), pattern+"/"))
	}
	if len(found) > 0 {
		return found, nil
	}
	if len(folders) > 0 {
		return folders, nil
	}
	if deeper, _ := matchBelow(start, "**/"+glob, files); len(deeper) > 0 {
		return nil, badInput("--each: no file matches %q, though some in folders below do; try %q", pattern, filepath.Join(base, "**", glob))
	}
	return nil, badInput("--each: no file matches %q (ignored files are left out)", pattern)
}

// matchBelow matches a glob against what lies in the folder start. A folder that
// matches is left out if a file in it does, or a folder above it.
func matchBelow(start, glob string, files []string) (found, folders []string) {
	prefix := strings.TrimPrefix(start+"/", "./")
	glob, onlyFolders := strings.CutSuffix(glob, "/")
	covered := map[string]bool{} // each matching folder, and whether a file in it matches
	for _, file := range files {
		rest, ok := strings.CutPrefix(file, prefix)
		if !ok {
			continue
		}
		matches := !onlyFolders && doublestar.MatchUnvalidated(glob, rest)
		if matches {
			found = append(found, file)
		}
		for folder := range foldersOf(rest) {
			if doublestar.MatchUnvalidated(glob, folder) {
				covered[prefix+folder] = covered[prefix+folder] || matches
				break
			}
		}
	}
	maps.DeleteFunc(covered, func(_ string, isCovered bool) bool { return isCovered })
	return found, slices.Sorted(maps.Keys(covered))
}

// foldersOf yields the folders that a path lies in, the outermost first.
func foldersOf(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range len(path) {
			if path[i] == '/' && !yield(path[:i]) {
				return
			}
		}
	}
}

func (f *Finder) listed(names []string) (found []string, err error) {
	var missing []string
	for _, n := range names {
		path, err := f.Workspace.Rel(f.abs(n))
		if err != nil {
			return nil, badInput("--each: %w", err)
		}
		if _, err := os.Lstat(f.abs(n)); err != nil {
			missing = append(missing, n)
		}
		found = append(found, path)
	}
	// No error: the tasks may be meant to create them, or the batch that they stand on has.
	if len(missing) > 0 {
		f.warn(fmt.Sprintf("--each: %s not found: %s", text.Count(len(missing), "listed file"), text.Line(strings.Join(missing, ", "), 200)))
	}
	return found, nil
}
