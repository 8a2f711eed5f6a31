package sandbox

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"agentd/internal/fspath"
	"agentd/internal/stamp"
	"agentd/workspace"
)

// The kernel hides paths, not patterns, so the workspace is searched for secret and
// denied files, ignored ones too. A folder is listed again only if it has changed.
// To find that out still costs a stat of each, so in a large workspace an answer
// serves for a moment.
const (
	manyFolders = 1000
	freshFor    = 2 * time.Second
)

// What is installed in these is not the user's secret, and programs need the
// certificates there.
var (
	dependencyFolders = []string{".git", "node_modules", "site-packages", "vendor"}
	dependencyMarks   = []string{"pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"}
)

type secrets struct {
	mu      sync.Mutex // guards the rest
	folders map[string]listing
	found   []string
	kinds   projectKinds
	at      time.Time
}

// A listing is what matters in one folder. Its paths start at the root.
type listing struct {
	stamp   stamp.Stamp // zero if a change might not show in it
	hidden  []string
	folders []string // to search
	kinds   []string
}

// findSecrets returns the absolute paths to hide for the workspace's sake, and the kinds
// of project that the search came across.
func (p *Policy) findSecrets() ([]string, projectKinds) {
	s := &p.secrets
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.folders) > manyFolders && time.Since(s.at) < freshFor {
		return s.found, s.kinds
	}
	folders := make(map[string]listing, len(s.folders))
	var found []string
	s.kinds = projectKinds{}
	for queue := []string{"."}; len(queue) > 0; queue = queue[1:] {
		l := p.list(queue[0], s.folders[queue[0]])
		folders[queue[0]] = l
		queue = append(queue, l.folders...)
		for _, kind := range l.kinds {
			s.kinds[kind] = true
		}
		for _, name := range l.hidden {
			// A link is no secret, but what it leads to is.
			found = append(found, resolve(filepath.Join(p.options.Root, name)))
		}
	}
	s.folders = folders
	s.found = slices.DeleteFunc(found, func(name string) bool { return fspath.Within("/dev", name) || fspath.Within(name, p.options.Root) })
	s.at = time.Now()
	return s.found, s.kinds
}

func (p *Policy) list(dir string, known listing) (l listing) {
	real := filepath.Join(p.options.Root, dir)
	now, err := stamp.Lstat(real)
	if err == nil && now == known.stamp {
		return known
	}
	if now.Settled(time.Now()) {
		l.stamp = now
	}
	entries, _ := os.ReadDir(real) // a command cannot list it either
	if dir != "." && slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return slices.Contains(dependencyMarks, e.Name()) }) {
		return l
	}
	readable := p.standing().readable
	for _, e := range entries {
		name, full := path.Join(dir, e.Name()), filepath.Join(real, e.Name())
		if slices.Contains(projectFiles, e.Name()) {
			l.kinds = append(l.kinds, e.Name())
		}
		switch {
		case matches(readable, full):
		case !e.IsDir():
			if workspace.Secret(name) && !isFolder(full) || p.options.Denies(name) {
				l.hidden = append(l.hidden, name)
			}
		case p.options.Denies(name) && !reachesInto(readable, full):
			l.hidden = append(l.hidden, name)
		case p.options.Denies(name) || !slices.Contains(dependencyFolders, e.Name()):
			l.folders = append(l.folders, name)
		}
	}
	return l
}

func isFolder(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}
