package shell

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"agentd/dispatch/internal/shell/internal/git"
	"agentd/internal/fspath"
	"agentd/workspace"
)

// entryCost is what a file or folder takes on the disk besides its content.
const entryCost = 4 << 10

type kind uint8

const (
	kindNone kind = iota // left out
	kindFile
	kindFolder
	kindLink
	kindText // a file whose content is given
)

// A copyEntry describes one entry that a copy should have.
type copyEntry struct {
	name    string
	kind    kind
	asIs    bool        // a file whose text is not relocated
	version version     // equal for two entries that would be copied alike
	text    string      // a link's target, a text's content, or the real folder of a file
	entries []copyEntry // of a folder, sorted by name
}

func folderEntry(name string, entries ...copyEntry) copyEntry {
	return copyEntry{name: name, kind: kindFolder, version: versionOf(kindFolder), entries: entries}
}

func literalEntry(name string, k kind, text string) copyEntry {
	return copyEntry{name: name, kind: k, version: versionOf([2]any{k, text}), text: text}
}

func byName(a, b copyEntry) int { return strings.Compare(a.name, b.name) }

// A copyPlan describes a copy of the workspace.
//
// Ignored trees are copied like the rest. Links to the real ones would be cheaper,
// but a command could write through them, and a package found through one would
// find the real workspace around it. Trees that do not fit the limit are left out.
type copyPlan struct {
	ws      *workspace.Workspace
	moved   relocation
	files   []string // sorted; a shortcut past the ignore rules
	tracked map[string]bool
	omit    map[string]bool // by absolute path
	shared  []string        // ignored paths that the user wants linked
	since   time.Time
	limit   int64 // for the ignored trees together
	clones  bool  // content takes no room
	doubt   func(format string, args ...any)

	walk  fork
	mu    sync.Mutex // guards trees
	trees []*ignoredTree
}

type ignoredTree struct {
	path  string
	entry *copyEntry
	cost  atomic.Int64
}

// describe returns the root's entry without the owned paths, and the set of those
// that it would have had.
func (p *copyPlan) describe(owned []string) (top *copyEntry, omitted map[string]bool, cost int64) {
	top = &copyEntry{}
	p.folder(".", top)
	p.walk.Wait()
	omitted = map[string]bool{}
	for _, name := range owned {
		if e := top.find(name); e != nil {
			omitted[name] = true
			e.kind = kindNone
		}
	}
	slices.SortFunc(p.trees, func(a, b *ignoredTree) int {
		return cmp.Or(cmp.Compare(a.cost.Load(), b.cost.Load()), strings.Compare(a.path, b.path))
	})
	for _, t := range p.trees {
		switch {
		case t.entry.kind == kindNone:
		case cost+t.cost.Load() <= p.limit:
			cost += t.cost.Load()
		default:
			t.entry.kind = kindNone
			p.doubt("the copy that commands run in lacks %s, which does not fit max_copy_mib under [shell] or the free space", t.path)
		}
	}
	return top, omitted, cost
}

func (e *copyEntry) find(name string) *copyEntry {
	for part := range strings.SplitSeq(name, "/") {
		i, found := slices.BinarySearchFunc(e.entries, copyEntry{name: part}, byName)
		if !found {
			return nil
		}
		e = &e.entries[i]
	}
	return e
}

// each makes into a folder with the entries of a real one, but for special files.
// describe fills in each, perhaps later.
func (p *copyPlan) each(dir string, into *copyEntry, describe func(l listed, into *copyEntry)) {
	found, _ := listFolder(dir) // what is not ours to read is left out
	misplaced := builtForOnePlace(dir, found, p.ws.Root())
	*into = folderEntry(into.name, make([]copyEntry, len(found))...)
	for i, l := range found {
		e := &into.entries[i]
		e.name = l.name
		switch {
		case misplaced[l.name] && p.ws.Ignored(strings.TrimPrefix(dir+"/"+l.name, p.ws.Root()+"/"), false):
		case l.name == ".git":
			if own, common := git.Folders(dir); own != "" {
				p.git(own, common, e)
			}
		case l.stamp.IsDir():
			if !p.omit[dir+"/"+l.name] {
				p.walk.do(func() { describe(l, e) })
			}
		case l.stamp.IsRegular() || l.stamp.IsLink():
			describe(l, e)
		}
	}
}

// folder describes a folder that is not ignored.
func (p *copyPlan) folder(dir string, into *copyEntry) {
	real := filepath.Join(p.ws.Root(), dir)
	p.each(real, into, func(l listed, e *copyEntry) {
		rel := path.Join(dir, l.name)
		switch {
		case !p.lists(rel, l.stamp.IsDir()) && !p.tracked[rel] && p.ws.Ignored(rel, l.stamp.IsDir()):
			p.ignored(rel, l, e)
		case l.stamp.IsDir():
			p.folder(rel, e)
		default:
			p.inFull(real, l, e, nil)
			e.asIs = p.moved.ambiguous()
		}
	})
}

// lists reports whether the workspace's list has the file, or one in the folder.
func (p *copyPlan) lists(name string, folder bool) bool {
	if !folder {
		return has(p.files, name)
	}
	i, _ := slices.BinarySearch(p.files, name+"/")
	return i < len(p.files) && under(name, p.files[i])
}

// ignored describes the top of an ignored tree. A shared one becomes a real folder
// of links. So it still matches "data/", and removing it touches only the copy.
func (p *copyPlan) ignored(rel string, l listed, into *copyEntry) {
	real := filepath.Join(p.ws.Root(), rel)
	if !slices.Contains(p.shared, rel) {
		t := &ignoredTree{path: rel, entry: into}
		p.mu.Lock()
		p.trees = append(p.trees, t)
		p.mu.Unlock()
		p.inFull(filepath.Dir(real), l, into, t)
		return
	}
	p.doubt(sharedDoubt, rel)
	if !l.stamp.IsDir() {
		*into = literalEntry(l.name, kindLink, real)
		return
	}
	p.each(real, into, func(l listed, e *copyEntry) { *e = literalEntry(l.name, kindLink, real+"/"+l.name) })
}

const sharedDoubt = "the copy that commands run in shares %s with your real files"

// inFull describes an entry of the real folder dir, and all below it. It charges
// the tree, if there is one, and goes no further once that is too large.
func (p *copyPlan) inFull(dir string, l listed, into *copyEntry, tree *ignoredTree) {
	cost := int64(entryCost)
	if l.stamp.IsRegular() && !p.clones {
		cost += l.stamp.Size
	}
	switch {
	case tree != nil && tree.cost.Add(cost) > p.limit:
		*into = folderEntry(l.name)
	case l.stamp.IsDir():
		real := dir + "/" + l.name
		p.each(real, into, func(l listed, e *copyEntry) { p.inFull(real, l, e, tree) })
	case l.stamp.IsLink():
		*into = literalEntry(l.name, kindLink, p.target(dir+"/"+l.name))
	default:
		*into = copyEntry{name: l.name, kind: kindFile, text: dir}
		if !l.stamp.ChangedSince(p.since) { // or a further write might not show
			into.version = versionOf(l.stamp)
		}
	}
}

// target keeps a link that leads into the workspace within the copy, by whatever
// way it gets there, and one that leads out of it at the same file.
func (p *copyPlan) target(link string) string {
	target, _ := os.Readlink(link)
	root, dir := p.ws.Root(), filepath.Dir(link)
	end := fspath.From(dir, target)
	direct := !filepath.IsAbs(target)
	if !fspath.Within(root, end) {
		resolved, err := filepath.EvalSymlinks(end)
		if err == nil && resolved != root && fspath.Within(resolved, root) {
			p.doubt("the link %s leads from the copy that commands run in to a folder that holds your real files", strings.TrimPrefix(link, root+"/"))
		}
		if err != nil || !fspath.Within(root, resolved) {
			return end
		}
		end = resolved
		direct = false
	}
	if !fspath.Within(root, dir) { // in a git folder that is elsewhere
		return rebase(end, root, p.moved.to)
	}
	if rel, err := filepath.Rel(dir, end); err == nil && !direct {
		return rel
	}
	return target
}
