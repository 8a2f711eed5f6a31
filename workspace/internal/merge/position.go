package merge

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"agentd/workspace/internal/merge/outline"
)

// Some items mean what their place says: arguments, the values of an enum. The
// rules here keep a merge from giving one a place that no side gave it.

// positional reports whether the place of item i carries meaning.
func (s *side) positional(i int32) bool {
	if !s.Items[i].Is(outline.Positional) {
		return false
	}
	if s.Kind() == outline.Enum {
		// A Rust enum that has a variant with fields cannot be cast to a number.
		hasFields := func(it *outline.Item) bool {
			return it.Is(outline.Unique) && it.Number == 0 && !it.Is(outline.Positional|outline.Declares)
		}
		return !slices.ContainsFunc(s.Items, hasFields)
	}
	// After Python's star, parameters are passed by name alone.
	return s.Kind() != outline.Parameters || !slices.ContainsFunc(s.Items[:i], func(it *outline.Item) bool { return it.Rank == outline.RankStar })
}

func (l *listMerge) checkPositions() {
	for _, s := range []*side{&l.ours, &l.theirs} {
		if i := l.displacedField(s); i != absent {
			l.refuse(&conflict{reason: "also adds a parameter, and " + label(s.Node(int(i))) + " is passed by position", ours: l.ours.Text})
		}
	}
	if l.kind != outline.Arguments && l.kind != outline.Tuple {
		return
	}
	// Edits at two places of one call shift each other. A call with a line for each
	// argument mostly follows its function, whose parameters merge in the same order.
	spread := len(l.base.Items) > 1 && hasNewline(l.base.Node(0).Gap()) && hasNewline(l.base.Node(1).Gap())
	ours, theirs := places(l.ours.List), places(l.theirs.List)
	merged := 0
	for _, e := range l.entries {
		if l.item(e).Is(outline.Positional) {
			merged++
		}
	}
	if merged != ours && merged != theirs && !spread || l.reorders(&l.ours) && len(l.theirs.edits) > 0 || l.reorders(&l.theirs) && len(l.ours.edits) > 0 {
		l.refuse(&conflict{base: l.base.Text, ours: l.ours.Text})
	}
}

// places counts the items that are known by their position.
func places(l *outline.List) (n int) {
	for _, item := range l.Items {
		if item.Is(outline.Positional) {
			n++
		}
	}
	return n
}

// reorders reports whether the side moved an item whose place carries meaning.
func (l *listMerge) reorders(s *side) bool {
	for _, e := range s.edits {
		for j := e.first; j < e.end; j++ {
			if s.from[j] != absent && s.positional(j) {
				return true
			}
		}
	}
	return false
}

// checkColumns refuses a new row in a table whose columns the other side changed.
func (l *listMerge) checkColumns() {
	old := columns(l.base)
	if l.kind != outline.Elements && l.kind != outline.Prose || old == 0 {
		return
	}
	outdated := func(s, other *side) bool {
		return l.addsRow(s) && columns(s.View) == old && columns(other.View) != old && columns(other.View) > 0
	}
	switch {
	case outdated(&l.ours, &l.theirs):
		l.refuse(&conflict{reason: "adds a row to a table whose columns the task changes", ours: l.ours.Text})
	case outdated(&l.theirs, &l.ours):
		l.refuse(&conflict{reason: "changed the columns of a table to which the task adds a row", ours: l.ours.Text})
	}
}

func (l *listMerge) addsRow(s *side) bool {
	for j, base := range s.from {
		if base == absent && (l.kind != outline.Prose || s.Items[j].Is(outline.Row)) {
			return true
		}
	}
	return false
}

// columns returns how many cells or values the rows of a list have, if all have that many.
// Else it returns 0. In code, a row is in brackets and gives its values by position.
func columns(v outline.View) (width int) {
	for i, item := range v.Items {
		n := 0
		switch {
		case item.Is(outline.Row):
			row := v.Node(i).Code()
			n = bytes.Count(row, []byte("|")) - bytes.Count(row, []byte(`\|`))
		case v.Kind() == outline.Prose || item.Is(outline.Comment) || len(item.Parts) == 0: // or a fold
			continue
		case len(item.Parts) == 3 && item.Parts[1].List != nil:
			n = places(item.Parts[1].List)
		}
		if n == 0 || width > 0 && n != width {
			return 0
		}
		width = n
	}
	return width
}

// outgrowsLength reports whether both sides add their own elements to a list, and
// raise the length that is stated before it. They seem to agree on that, but it is too small.
func outgrowsLength(n three[outline.Node], at entry) bool {
	old := n.base.Parts[at.base].List
	raises := func(n outline.Node, part int32) bool {
		header := n.Text[:n.Parts[part].Start]
		if !bytes.Contains(header, []byte("]")) {
			return false
		}
		size := codeItems(n.Parts[part].List)
		return size > codeItems(old) && bytes.Contains(header, []byte(strconv.Itoa(size)+"]"))
	}
	return old.Kind() == outline.Elements && n.ours.PartHash(int(at.ours)) != n.theirs.PartHash(int(at.theirs)) &&
		raises(n.ours, at.ours) && raises(n.theirs, at.theirs)
}

func codeItems(l *outline.List) (n int) {
	for _, item := range l.Items {
		if !item.Is(outline.Comment) {
			n++
		}
	}
	return n
}

// displacedField returns a parameter or field that the side added and fills by
// position, and that has another position in the merge. It sees only this file's calls.
func (l *listMerge) displacedField(s *side) int32 {
	if s.Callee() == "" {
		return absent
	}
	merged, own := 0, 0
	for _, e := range l.entries {
		item := l.item(e)
		if item.Rank == outline.RankStar {
			break
		}
		if !item.Is(outline.Field) || item.Name == "self" || item.Name == "cls" {
			continue
		}
		if i := s.index(e); i != absent {
			if e.base == absent && own != merged {
				if l.affordSearch() && (l.mostArguments(s) > own || l.handsOn(s, item.Name)) {
					return i
				}
				break
			}
			own++
		}
		merged++
	}
	return absent
}

// isOption reports whether a unit is a Python parameter that a decorator fills by name,
// as @click.option("--dry-run") does for dry_run.
func (l *listMerge) isOption(u *unit) bool {
	if l.kind != outline.Parameters || u.side.Callee() == "" || !l.affordSearch() {
		return false
	}
	flag := []byte("--" + strings.ReplaceAll(u.item().Name, "_", "-"))
	found := false
	eachNode(l.treeOf(u.side), func(n outline.Node) {
		found = found || n.Is(outline.Attached) && !n.Is(outline.Comment) && countWord(n.Code(), flag) > 0
	})
	return found && l.mostArguments(u.side) == 0
}

func (l *listMerge) treeOf(s *side) *outline.Tree {
	if s.isOurs {
		return l.trees.ours
	}
	return l.trees.theirs
}

// mostArguments returns how many arguments the side's calls of the list's callee pass by position, at most.
func (l *listMerge) mostArguments(s *side) (most int) {
	eachCall(l.treeOf(s), s.Callee(), func(c call) { most = max(most, c.positional) })
	return most
}

// handsOn reports whether the side passes its new parameter by position in a call that
// does not name the list's callee before its bracket: cls(a, b), or submit(work, a, b).
func (l *listMerge) handsOn(s *side, parameter string) (found bool) {
	isParameter := func(n outline.Node) bool {
		return n.Is(outline.Positional) && slices.Contains([]string{parameter, "self." + parameter}, string(n.Code()))
	}
	callees := []string{s.Callee()}
	if first := s.Callee()[0]; first >= 'A' && first <= 'Z' { // a class
		callees = append(callees, "cls", "__init__", "__class__", "type")
	}
	eachNode(l.treeOf(s), func(n outline.Node) {
		if found || hasBlock(n.Item) || !slices.ContainsFunc(callees, func(name string) bool { return countWord(n.Code(), []byte(name)) > 0 }) {
			return
		}
		for arguments := range n.Views {
			for i := 1; i < len(arguments.Items); i++ {
				found = found || isParameter(arguments.Node(i))
			}
		}
	})
	return found
}
