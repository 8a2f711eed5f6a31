package shell

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentd/internal/fspath"
)

// An alias is a path that leads to the workspace through a link, as ~/code/app does
// if ~/code leads to another disk. Tools record the path that they were given, so a
// copy relocates aliases too. Each becomes a link of its own beside the copy, which
// lets text that leaves the copy get back the very spelling that it had.

// findAliases looks where such links usually are: in the folders above the
// workspace, and in the home folder and those above it.
func findAliases(root, home string) (aliases []string) {
	seen := map[string]bool{}
	for _, dir := range []string{filepath.Dir(root), filepath.Clean(home)} {
		for ; filepath.IsAbs(dir) && !seen[dir]; dir = filepath.Dir(dir) {
			seen[dir] = true
			entries, _ := os.ReadDir(dir)
			for _, e := range entries {
				if e.Type() != fs.ModeSymlink {
					continue
				}
				link := filepath.Join(dir, e.Name())
				if end, err := filepath.EvalSymlinks(link); err == nil && fspath.Within(end, root) {
					aliases = append(aliases, filepath.Join(link, strings.TrimPrefix(root, end)))
				}
			}
		}
	}
	// Tracked files must not be changed for what may be a route.
	return slices.DeleteFunc(aliases, func(alias string) bool { return relocation{from: alias}.ambiguous() })
}

// aliasBeside returns the link that stands for an alias in a copy.
func aliasBeside(copyDir, alias string) string {
	sum := sha256.Sum256([]byte(alias))
	return filepath.Join(filepath.Dir(copyDir), fmt.Sprintf(".alias-%x", sum[:4]))
}

// moved returns the relocation from the workspace to the view.
func (v *View) moved() relocation {
	r := relocation{from: v.runner.ws.Root(), to: v.dir}
	if r.from != r.to {
		for _, alias := range v.runner.aliases() {
			r.aliases = append(r.aliases, relocation{from: alias, to: aliasBeside(v.dir, alias)})
		}
	}
	return r
}

// movedFrom returns the relocation from another copy to the view.
func (v *View) movedFrom(copyDir string) relocation {
	r := v.moved()
	r.from = copyDir
	for i, alias := range r.aliases {
		r.aliases[i].from = aliasBeside(copyDir, alias.from)
	}
	return r
}

// direct spells a path outside root that leads into it as the path that it leads to.
// It returns any other as it is.
func direct(root, name string) string {
	if !filepath.IsAbs(name) || fspath.Within(root, name) {
		return name
	}
	if end, err := filepath.EvalSymlinks(name); err == nil && fspath.Within(root, end) {
		return end
	}
	return name
}
