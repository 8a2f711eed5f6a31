package merge

import (
	"bytes"
	"slices"

	"agentd/workspace/internal/merge/outline"
)

// What has no name is known by its words. Two additions with nearly the same words
// are two versions of one, and keeping both would say or do it twice.

// maxCompared is how many additions of each side are compared word by word: the last ones.
const maxCompared = 50

func latest(units []*unit) []*unit { return units[max(0, len(units)-maxCompared):] }

// checkVersions finds statements, elements and prose that both sides added in nearly the same form.
func (l *listMerge) checkVersions(spots []spot, ours, theirs []*unit) {
	isNew := func(u *unit) bool {
		return u.isOwn() && !u.item().Is(outline.Unique|outline.Comment)
	}
	ours = latest(ours)
	bags := make([]bag, len(ours))
	for _, t := range latest(theirs) {
		if !isNew(t) {
			continue
		}
		words := l.wordsOf(t)
		for i, o := range ours {
			switch {
			case !isNew(o):
			case o.hash == t.hash:
				if l.kind != outline.Prose && l.mayBeMeantOnce(spots, o, t) {
					l.refuse(&conflict{reason: "adds " + label(o.node()) + " at another place", ours: o.node().Code()})
				}
			case l.kind == outline.Prose || o.spot == t.spot:
				if bags[i] == nil {
					bags[i] = l.wordsOf(o)
				}
				if l.areVersions(o, t, bags[i], words) && !hasTwinIn(spots[o.spot].added[1], o) && !hasTwinIn(spots[t.spot].added[0], t) {
					l.refuse(anotherForm(o.node()))
				}
			}
		}
	}
}

// mayBeMeantOnce reports whether only its authors know if an addition that both sides
// made, each in its own run, is to be there once or twice.
func (l *listMerge) mayBeMeantOnce(spots []spot, o, t *unit) bool {
	ours, theirs := spots[o.spot].added[0], spots[t.spot].added[1]
	sameRuns := slices.EqualFunc(ours, theirs, func(a, b unit) bool { return a.hash == b.hash })
	counts := isBareTag(o.node()) || o.item().Is(outline.Appends) // twice is then plainly not once
	if o.spot == t.spot {                                         // findTwinsAt pairs a run that the other side's holds
		return counts && !sameRuns && min(len(ours), len(theirs)) > 1 && !l.baseHas(o.item())
	}
	return (sameRuns || counts) && !l.baseHas(o.item())
}

// isBareTag reports whether an element is like <Divider /> or <Toaster />.
func isBareTag(n outline.Node) bool {
	return bytes.HasSuffix(n.Code(), []byte("/>")) && !bytes.ContainsRune(n.Code(), '=')
}

// wordsOf is empty for an element that is no command or sentence: "a/b/c" is no version of "a/b/c/d".
func (l *listMerge) wordsOf(u *unit) bag {
	switch {
	case l.kind != outline.Elements:
		return tokensOf(u.node())
	case bytes.ContainsRune(elementText(u.node()), ' ') && !bytes.ContainsAny(u.node().Code(), "\n,<"):
		return wordsOf(u.node().Code())
	}
	return nil
}

func hasTwinIn(units []unit, u *unit) bool {
	return slices.ContainsFunc(units, func(other unit) bool { return other.hash == u.hash })
}

func (l *listMerge) areVersions(ours, theirs *unit, a, b bag) bool {
	if l.kind == outline.Elements && min(len(a), len(b)) > 0 && holdsText(ours.node(), theirs.node()) {
		return true
	}
	// List items often follow one pattern, and paragraphs rarely do.
	paragraph := l.kind == outline.Prose && !ours.item().Is(outline.Bullet) && ours.item().Parts[0].Class == outline.Text
	return a.isVersionOf(b) || paragraph && min(len(a), len(b)) >= 8 && a.likeness(b) >= 0.75
}

// holdsText reports whether one element has the whole of the other, which is too long for that to be chance.
func holdsText(a, b outline.Node) bool {
	const telling = 30
	x, y := bytes.TrimRight(elementText(a), "\"'`"), bytes.TrimRight(elementText(b), "\"'`")
	return min(len(x), len(y)) >= telling && (bytes.Contains(x, y) || bytes.Contains(y, x))
}

// shareKey reports whether two rows of a table are about one thing: they have one first
// cell, which is code or lies in a column where no other row repeats one.
func (l *listMerge) shareKey(a, b outline.Node) bool {
	key := func(row outline.Node) string {
		cell, _, _ := bytes.Cut(row.Code()[1:], []byte("|"))
		return string(bytes.TrimSpace(cell))
	}
	if key(a) == "" || key(a) != key(b) {
		return false
	}
	seen := map[string]bool{key(a): true}
	for i, item := range l.base.Items {
		if item.Is(outline.Row) && item.Name == "" && a.Name == "" {
			if seen[key(l.base.Node(i))] {
				return false
			}
			seen[key(l.base.Node(i))] = true
		}
	}
	return true
}
