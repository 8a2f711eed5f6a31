package merge

import (
	"bytes"
	"slices"

	"agentd/workspace/internal/merge/outline"
)

// item writes the merged code of an item, and returns its shape. A version that
// does not have it has no Item.
func (m *treeMerge) item(n three[outline.Node]) uint64 {
	take := func(n outline.Node) uint64 {
		m.write(n.Code())
		return n.Shape
	}
	if n.ours.Item == nil || n.theirs.Item == nil {
		only := n.ours
		if only.Item == nil {
			only = n.theirs
		}
		if n.base.Item == nil || n.base.Same(only.Item) {
			return take(only)
		}
		return m.container(n, only, n.base)
	}
	switch {
	case n.base.Item == nil && n.ours.Hash == n.theirs.Hash:
		return take(n.ours)
	case n.base.Item == nil:
		return m.container(n, n.ours, n.theirs)
	case bytes.Equal(n.base.Code(), n.theirs.Code()), bytes.Equal(n.ours.Code(), n.theirs.Code()):
		return take(n.ours)
	case bytes.Equal(n.base.Code(), n.ours.Code()):
		return take(n.theirs)
	case n.ours.Hash == n.theirs.Hash && n.ours.Hash != n.base.Hash:
		return take(n.ours) // one change, laid out in two ways
	}
	depth := len(m.within)
	m.within = append(m.within, names(n.base.Item)...)
	shape, isChain := m.chain(n)
	if !isChain {
		shape = m.parts(n)
	}
	m.within = m.within[:depth]
	if n.ours.Is(outline.Comment) {
		return 0
	}
	return shape
}

// container merges an item that one version lacks as if it had it with empty
// lists. The two that have it, a and b, must agree on all else.
func (m *treeMerge) container(n three[outline.Node], a, b outline.Node) uint64 {
	c := anotherForm(a)
	if n.base.Item != nil {
		c = &conflict{base: n.base.Code(), ours: a.Code(), within: names(a.Item)}
	}
	if !slices.Equal(partKeys(a), partKeys(b)) {
		m.refuse(c)
		return 0
	}
	shape := uint64(outline.ItemShape)
	for i, p := range a.Parts {
		m.write(spaceBefore(a, i))
		if p.List == nil {
			if a.PartHash(i) != b.PartHash(i) {
				m.refuse(c)
			}
			m.write(a.Part(i))
			shape += p.Shape()
			continue
		}
		view := func(n outline.Node) outline.View {
			if n.Item == nil {
				return a.View(i).Emptied()
			}
			return n.View(i)
		}
		if n.base.Item == nil && !a.Is(outline.Import) && partlyAgree(p.List, b.Parts[i].List) {
			m.refuse(c)
		}
		depth := len(m.within)
		m.within = append(m.within, names(a.Item)...)
		shape += outline.NestedShape(m.list(three[outline.View]{view(n.base), view(n.ours), view(n.theirs)}))
		m.within = m.within[:depth]
	}
	return shape
}

// partlyAgree reports whether two new tables have some entries in common and
// differ in others. Then they are two versions of one table, and not two parts of it.
func partlyAgree(a, b *outline.List) bool {
	entries := map[uint64]bool{}
	for _, item := range a.Items {
		entries[item.Hash] = true
	}
	common := 0
	for _, item := range b.Items {
		if entries[item.Hash] {
			common++
		}
	}
	return a.Kind() == outline.Keys && common > 0 && common < min(len(a.Items), len(b.Items))
}

// partKeys tells the parts of an item apart. Those that can be merged inside are known only by their kind.
func partKeys(n outline.Node) []uint64 {
	all := make([]uint64, len(n.Parts))
	for i, p := range n.Parts {
		switch p.Class {
		case outline.Nested:
			all[i] = uint64(p.Class) + uint64(p.List.Kind())
		case outline.Verbatim, outline.Text, outline.Note:
			all[i] = uint64(p.Class)
		default:
			all[i] = n.PartHash(i)
			if p.Class == outline.Literal && (isEnumeration(n.Part(i)) || isTag(n, i)) {
				all[i] = uint64(p.Class)
			}
		}
	}
	return all
}

func spaceBefore(n outline.Node, part int) []byte {
	if part == 0 {
		return nil
	}
	return n.Text[n.Parts[part-1].End:n.Parts[part].Start]
}

// parts merges an item that both sides changed, token by token.
func (m *treeMerge) parts(n three[outline.Node]) uint64 {
	base := partKeys(n.base)
	toOurs, toTheirs := match(base, partKeys(n.ours)), match(base, partKeys(n.theirs))
	shape := uint64(outline.ItemShape)
	start := len(m.text)
	var changes []change
	var at entry // the first part of each version that is not yet written
	for i := range int32(len(base)) + 1 {
		next := entry{i, int32(len(n.ours.Parts)), int32(len(n.theirs.Parts))}
		if int(i) < len(base) {
			next.ours, next.theirs = toOurs[i], toTheirs[i]
		}
		if next.ours == absent || next.theirs == absent {
			continue
		}
		// Between two parts that all three have, only one side may differ from the base.
		r := three[run]{run{n.base, at.base, i}, run{n.ours, at.ours, next.ours}, run{n.theirs, at.theirs, next.theirs}}
		old, ours, theirs := r.base.hash(), r.ours.hash(), r.theirs.hash()
		switch {
		case ours == theirs:
			if ours != old {
				changes = append(changes, change{first: at.base, end: i, shared: true})
			}
			shape += m.writeRuns(r.ours)
		case r.base.size() == 0 && n.base.Is(outline.Import) && r.ours.size() > 0 && r.theirs.size() > 0:
			// Each follows "import React" with names in braces.
			m.write(spaceBefore(n.ours, int(at.ours)))
			started := three[outline.Node]{ours: r.ours.item(), theirs: r.theirs.item()}
			shape += m.container(started, started.ours, started.theirs) - outline.ItemShape
		case ours != old && theirs != old:
			if r.base.size() > 0 || !widensUnion(r.ours, r.theirs) {
				m.refuseParts(n, at.base)
			}
			shape += m.writeRuns(r.ours, r.theirs)
		default:
			changed := r.theirs
			if ours != old {
				changed = r.ours
			}
			who := sides{ours != old, theirs != old}
			if !m.renames(r.base, changed, who.ours) {
				changes = append(changes, change{first: at.base, end: i, by: who})
			} else if m.isModule(r.base) || m.isModule(changed) {
				changes = append(changes, change{first: at.base, end: i, ports: who})
			}
			shape += m.writeRuns(changed)
		}
		if int(i) == len(base) {
			break
		}
		if len(m.text) > start {
			space, _ := pickText(three[[]byte]{spaceBefore(n.base, int(i)), spaceBefore(n.ours, int(next.ours)), spaceBefore(n.theirs, int(next.theirs))})
			m.write(space)
		}
		shape += m.part(n, next)
		if c := valueChange(n, next); c.by.any() || c.adds.any() {
			changes = append(changes, c)
		}
		at = entry{i + 1, next.ours + 1, next.theirs + 1}
	}
	if i := sameExpression(n.base, changes); i != absent {
		m.refuseParts(n, i)
	}
	return shape
}

func (m *treeMerge) refuseParts(n three[outline.Node], part int32) {
	m.refuse(&conflict{base: n.base.Part(min(int(part), len(n.base.Parts)-1)), ours: n.ours.Code()})
}

// part writes a part that all three versions have, and returns its shape.
func (m *treeMerge) part(n three[outline.Node], at entry) uint64 {
	p := n.base.Parts[at.base]
	t := three[[]byte]{n.base.Part(int(at.base)), n.ours.Part(int(at.ours)), n.theirs.Part(int(at.theirs))}
	text, picked := pickText(t)
	switch {
	case p.Class == outline.Nested:
		if !picked && !sameList(n, at) {
			m.refuseParts(n, at.base)
			return 0
		}
		v := three[outline.View]{n.base.View(int(at.base)), n.ours.View(int(at.ours)), n.theirs.View(int(at.theirs))}
		if outgrowsLength(n, at) {
			m.refuse(&conflict{reason: "also adds elements and raises their number", ours: n.ours.Code()})
		}
		return outline.NestedShape(m.list(v))
	case picked:
	case n.base.Is(outline.Row) && sameCells(t.base, t.theirs):
		text = t.ours // they only aligned it anew
	case n.base.Is(outline.Row) && sameCells(t.base, t.ours):
		text = t.theirs
	case p.Class == outline.Verbatim:
		text = m.passage(t, verbatimText)
	case p.Class == outline.Text, p.Class == outline.Note:
		text = m.passage(t, proseText)
	case n.ours.PartHash(int(at.ours)) == n.base.PartHash(int(at.base)):
		text = t.theirs // we only swapped its quotes
	case n.theirs.PartHash(int(at.theirs)) != n.base.PartHash(int(at.base)):
		text = m.passage(t, stringText)
	}
	m.write(text)
	return p.Shape()
}

// sameList reports whether the three lists are surely one. They need not be if a
// side added another of the kind, or wrapped a call in a new one.
func sameList(n three[outline.Node], at entry) bool {
	kind := n.base.Parts[at.base].List.Kind()
	count := func(n outline.Node) (lists int) {
		for _, p := range n.Parts {
			if p.List != nil && p.List.Kind() == kind {
				lists++
			}
		}
		return lists
	}
	callee := func(n outline.Node, i int32) []byte {
		if kind != outline.Arguments || i < 2 {
			return nil
		}
		return n.Part(int(i) - 2)
	}
	old := callee(n.base, at.base)
	wraps := func(n outline.Node, i int32) bool {
		return !bytes.Equal(callee(n, i), old) && countWord(n.Part(int(i)), old) > 0
	}
	if wraps(n.ours, at.ours) || wraps(n.theirs, at.theirs) || wrapsElement(n.base, n.ours) || wrapsElement(n.base, n.theirs) {
		return false
	}
	return count(n.ours) == count(n.base) && count(n.theirs) == count(n.base)
}

// wrapsElement reports whether a side put a new JSX element around the base's.
// Then the first tag is another, and the old one is further in.
func wrapsElement(base, side outline.Node) bool {
	i, j := firstTag(base), firstTag(side)
	if i < 0 || j < 0 {
		return false
	}
	tag := base.Part(i)
	if !bytes.Equal(tag, side.Part(j)) {
		return countWord(side.Code(), tag) >= countWord(base.Code(), tag)
	}
	keepsAttributes := onlyAdds(base.Parts[i+1].List, side.Parts[j+1].List)
	return !keepsAttributes && countWord(side.Code(), tag) > countWord(base.Code(), tag)
}

// firstTag returns the part that opens a JSX element and has its attributes after it, or -1.
func firstTag(n outline.Node) int {
	for i := 0; i+1 < len(n.Parts); i++ {
		if n.Parts[i].Class == outline.Word && n.Part(i)[0] == '<' && n.Parts[i+1].List != nil {
			return i
		}
	}
	return -1
}
