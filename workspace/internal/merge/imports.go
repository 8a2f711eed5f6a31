package merge

import (
	"bytes"
	"slices"
	"strings"

	"agentd/workspace/internal/merge/outline"
)

// stillImports reports whether an import that one side deleted has to stay. The
// other side, whose version is kept, added names to it or began to use it.
func (l *listMerge) stillImports(e entry, old, kept outline.Node) bool {
	if !kept.Same(old.Item) {
		had := declared(nil, old.Item)
		return !old.Is(outline.Unique) && slices.ContainsFunc(declared(nil, kept.Item), func(it *outline.Item) bool { return !hasKey(had, it.Key) })
	}
	keeper, deleter := l.trees.ours, l.trees.theirs
	if e.ours == absent {
		keeper, deleter = deleter, keeper
	}
	names := declared(nil, old.Item)
	return len(names) > 0 && !slices.ContainsFunc(names, func(it *outline.Item) bool {
		return !l.affordSearch() || !symbol{text: it.Name}.isNewIn(keeper, l.trees.base, deleter)
	})
}

// importsApart reports whether a side that added a statement for the module could
// have used one that was there. Then it keeps them apart on purpose.
func (l *listMerge) importsApart(module string) bool {
	if l.imported == nil {
		l.imported = map[string]bool{}
		for _, item := range l.wholeBase {
			if item.Is(outline.Import) {
				l.imported[item.Name] = true
			}
		}
	}
	return l.imported[module]
}

// declared appends the items whose names an item brings into its list's scope.
func declared(found []*outline.Item, item *outline.Item) []*outline.Item {
	if item.Is(outline.Unique) {
		found = append(found, item)
	}
	if !item.Is(outline.Hoisting) {
		return found
	}
	for _, p := range item.Parts {
		if p.List != nil && p.List.Hoists() {
			for _, inner := range p.List.Items {
				found = declared(found, inner)
			}
		}
	}
	return found
}

// brings reports whether an item brings the name into its list's scope.
func brings(item *outline.Item, name string) bool {
	return slices.ContainsFunc(declared(nil, item), func(it *outline.Item) bool { return it.Name == name })
}

func hasKey(items []*outline.Item, key uint64) bool {
	return slices.ContainsFunc(items, func(it *outline.Item) bool { return it.Key == key })
}

// dropParents leaves out Python's "import a" if the other side added "import a.b", which includes it.
func dropParents(added, others []*unit) {
	statement := func(u *unit) string {
		isBare := u.isOwn() && u.end-u.first == 1 && len(u.node().Remark()) == 0
		if !u.item().Is(outline.Import) || !isBare || len(u.item().Parts) != 2 || bytes.Count(u.node().Code(), []byte(" ")) != 1 {
			return ""
		}
		return string(u.node().Code())
	}
	parents := map[string]bool{}
	for _, u := range others {
		if parent, _, dotted := strings.Cut(statement(u), "."); dotted {
			parents[parent] = true
		}
	}
	for i := 0; i < len(added) && len(parents) > 0; i++ {
		added[i].done = added[i].done || parents[statement(added[i])]
	}
}

// dropImported leaves out a statement such as Go's `import "os"` if the other
// side added the same to a group.
func (l *listMerge) dropImported(added []*unit, other *side) {
	var groups []outline.View
	for i, item := range other.Items {
		if item.Is(outline.Import) && item.Is(outline.Hoisting) {
			for v := range other.Node(i).Views {
				if v.Sorted() {
					groups = append(groups, v)
				}
			}
		}
	}
	if len(groups) == 0 {
		return
	}
	for _, u := range added {
		if u.twin != nil || !u.item().Is(outline.Import) || !u.item().Is(outline.Unique) || u.end-u.first > 1 {
			continue
		}
		n := u.node()
		inBase := slices.ContainsFunc(l.wholeBase, func(it *outline.Item) bool { return hasKey(declared(nil, it), n.Key) })
		for _, group := range groups {
			i := slices.IndexFunc(group.Items, func(it *outline.Item) bool { return it.Key == n.Key })
			u.done = u.done || i >= 0 && !inBase && bytes.HasSuffix(n.Code(), group.Node(i).Code())
		}
	}
}
