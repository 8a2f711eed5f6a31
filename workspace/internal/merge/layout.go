package merge

import (
	"bytes"
	"slices"

	"agentd/workspace/internal/merge/outline"
)

// Space and separators belong between two items and to neither. They are taken
// from a version in which the two are neighbours, and made up only if there is none.

// write writes the entries, and returns the shape of their list.
func (l *listMerge) write() (shape uint64) {
	last := len(l.entries) - 1
	for last >= 0 && l.item(l.entries[last]).Is(outline.Comment) {
		last--
	}
	if last < 0 && l.ours.Bare() && len(l.ours.Items) > 0 && len(l.theirs.Items) > 0 {
		l.refuse(&conflict{reason: "removed all of a list that the task does not remove"})
	}
	before := entry{absent, absent, absent}
	for at := 0; at < len(l.entries); at++ {
		if n := l.untouched(at, last); n > 0 {
			first := int(l.entries[at].ours)
			l.treeMerge.write(l.ours.Text[l.ours.Start(first):l.ours.Start(first+n)])
			for _, item := range l.ours.Items[first : first+n] {
				shape += item.Shape
			}
			at += n - 1
		} else {
			shape += l.writeEntry(at, before, at == last)
		}
		before = l.entries[at]
	}
	tail, _ := pickText(three[[]byte]{l.base.Tail(), l.ours.Tail(), l.theirs.Tail()})
	if l.spread != nil {
		tail = l.spread.Tail()
	}
	l.treeMerge.write(tail)
	return shape
}

// untouched counts the entries from at on that stay just as we have them.
func (l *listMerge) untouched(at, last int) (n int) {
	separates := l.ours.Separator() != "" || l.ours.SeparatesInline()
	restyled := l.restyled(&l.ours, &l.theirs)
	for ; at > 0 && at < last && l.spread == nil; at++ {
		before, e := l.entries[at-1], l.entries[at]
		// Outlines share the items that an edit left alone.
		same := e.base != absent && e.theirs != absent && l.base.Items[e.base] == l.theirs.Items[e.theirs]
		if before.ours == absent || e.ours != before.ours+1 || l.entries[at+1].ours != e.ours+1 || !same && (e.base != absent || e.theirs != absent) {
			break
		}
		if separates && !l.ours.Items[e.ours].Separated() || !same && restyled {
			break
		}
		n++
	}
	return n
}

func (l *listMerge) writeEntry(at int, before entry, last bool) (shape uint64) {
	e := l.entries[at]
	l.holder = e
	var n three[outline.Node]
	if e.base != absent {
		n.base = l.base.Node(int(e.base))
	}
	if e.ours != absent {
		n.ours = l.ours.Node(int(e.ours))
	}
	if e.theirs != absent {
		n.theirs = l.theirs.Node(int(e.theirs))
	}
	switch {
	case l.spread != nil:
		l.treeMerge.write(style(l.spread.View))
	case at == 0:
		l.treeMerge.write(l.firstGap())
	default:
		l.treeMerge.write(l.gap(before, e))
	}
	shape = l.treeMerge.item(n)
	l.treeMerge.write(l.separator(e, last))
	remark := l.node(e).Remark()
	if e.ours != absent && e.theirs != absent {
		remark = l.remark(n)
	}
	l.treeMerge.write(remark)
	return shape
}

func (l *listMerge) remark(n three[outline.Node]) []byte {
	t := three[[]byte]{nil, n.ours.Remark(), n.theirs.Remark()}
	if n.base.Item != nil {
		t.base = n.base.Remark()
	}
	// A formatter may have aligned it anew.
	trimmed := three[[]byte]{bytes.TrimSpace(t.base), bytes.TrimSpace(t.ours), bytes.TrimSpace(t.theirs)}
	text, ok := pickText(trimmed)
	if !ok || isStale(n, trimmed) {
		l.refuse(&conflict{base: n.base.Text, ours: n.ours.Text, within: names(n.ours.Item)})
	}
	if whole, ok := pickText(t); ok {
		return whole
	}
	if sameSlice(text, trimmed.ours) {
		return t.ours
	}
	return t.theirs
}

// isStale reports whether one side wrote a remark on a line whose code only the other changed.
func isStale(n three[outline.Node], remarks three[[]byte]) bool {
	if n.base.Item == nil || len(remarks.base) > 0 || hasNewline(n.base.Code()) {
		return false
	}
	return len(remarks.ours) > 0 && len(remarks.theirs) == 0 && n.ours.Hash == n.base.Hash && n.theirs.Hash != n.base.Hash ||
		len(remarks.theirs) > 0 && len(remarks.ours) == 0 && n.theirs.Hash == n.base.Hash && n.ours.Hash != n.base.Hash
}

func (l *listMerge) separator(e entry, last bool) []byte {
	n := l.node(e)
	separator := l.ours.Separator()
	if l.ours.SeparatesInline() && !hasNewline(l.ours.Text) && !hasNewline(l.theirs.Text) {
		separator = ";"
	}
	wanted := !last || l.endsSeparated()
	switch {
	case separator == "" || n.Is(outline.Unseparated) || wanted && n.Separated():
		return n.Separator()
	case !wanted:
		return nil
	}
	// One that is there has the space that goes with it, as before the bar in a union.
	for _, v := range []outline.View{l.ours.View, l.theirs.View} {
		if len(v.Items) > 0 && v.Items[0].Separated() && (separator != "," || !hasNewline(v.Node(0).Separator())) {
			return v.Node(0).Separator()
		}
	}
	return []byte(separator)
}

// endsSeparated reports whether a separator follows the last item.
func (l *listMerge) endsSeparated() bool {
	ends := func(v outline.View) (separated, known bool) {
		for _, item := range slices.Backward(v.Items) {
			if !item.Is(outline.Comment) {
				return item.Separated(), true
			}
		}
		return false, false
	}
	base, baseKnown := ends(l.base)
	ours, oursKnown := ends(l.ours.View)
	theirs, theirsKnown := ends(l.theirs.View)
	if l.spread != nil {
		return ours || theirs // either may need it, as Python's "(a,)" does
	}
	if !oursKnown || theirsKnown && baseKnown && ours == base {
		return theirs
	}
	return ours
}

func (l *listMerge) firstGap() []byte {
	switch {
	case len(l.theirs.Items) == 0:
		return l.ours.Node(0).Gap()
	case len(l.ours.Items) == 0:
		return l.theirs.Node(0).Gap()
	case len(l.base.Items) == 0:
		return l.ours.Node(0).Gap()
	}
	gap, _ := pickText(three[[]byte]{l.base.Node(0).Gap(), l.ours.Node(0).Gap(), l.theirs.Node(0).Gap()})
	return gap
}

// gap returns the space between two entries.
func (l *listMerge) gap(before, e entry) []byte {
	inOurs := before.ours != absent && e.ours == before.ours+1
	inTheirs := before.theirs != absent && e.theirs == before.theirs+1
	if inOurs && inTheirs {
		t := three[[]byte]{nil, l.ours.Node(int(e.ours)).Gap(), l.theirs.Node(int(e.theirs)).Gap()}
		if e.base == absent {
			return t.ours
		}
		t.base = l.base.Node(int(e.base)).Gap()
		gap, _ := pickText(t)
		return gap
	}
	var from, other *side
	var i int32
	switch {
	case !inOurs && !inTheirs && l.ours.endsGroup(before.ours) && l.theirs.endsGroup(before.theirs):
		from, other, i = &l.ours, &l.theirs, before.ours+1
	case !inOurs && !inTheirs && l.opensWith(e, &l.theirs, before.ours, &l.ours):
		from, other, i = &l.ours, &l.theirs, before.ours+1
	case !inOurs && !inTheirs && l.opensWith(e, &l.ours, before.theirs, &l.theirs):
		from, other, i = &l.theirs, &l.ours, before.theirs+1
	case inTheirs, !inOurs && e.theirs > 0 && e.ours <= 0:
		from, other, i = &l.theirs, &l.ours, e.theirs
	case e.ours > 0:
		from, other, i = &l.ours, &l.theirs, e.ours
	case before.ours != absent && int(before.ours)+1 < len(l.ours.Items):
		from, other, i = &l.ours, &l.theirs, before.ours+1
	case before.theirs != absent && int(before.theirs)+1 < len(l.theirs.Items):
		from, other, i = &l.theirs, &l.ours, before.theirs+1
	default:
		return l.usualGap(e)
	}
	gap := from.Node(int(i)).Gap()
	if max(e.ours, e.theirs) == 0 && l.item(e).Is(outline.Import) && l.item(before).Is(outline.Import) {
		gap = indentation(gap) // both began the file with an import, and the blank line is for after them
	}
	if l.restyled(from, other) {
		return slices.Concat(gap[:len(gap)-len(indentation(gap))], style(other.View))
	}
	return gap
}

// endsGroup reports whether the side has item i, and a blank line after it.
func (s *side) endsGroup(i int32) bool {
	return i != absent && int(i)+1 < len(s.Items) && opensGroup(s.Node(int(i)+1))
}

// opensWith reports whether e, in s, and the other side's item i each open a group
// with a blank line. Only the first of the two can keep that line.
func (l *listMerge) opensWith(e entry, s *side, i int32, other *side) bool {
	own := s.index(e)
	if own <= 0 || i <= 0 || int(i)+1 == len(other.Items) || !opensGroup(s.Node(int(own))) || opensGroup(other.Node(int(i)+1)) {
		return false
	}
	// The group goes on after e, unless it is e's own.
	return int(own)+1 < len(s.Items) && !opensGroup(s.Node(int(own)+1)) && !s.Items[own].Is(outline.Attached)
}

// usualGap is for an entry that was first in its list, after one that was last in its own.
func (l *listMerge) usualGap(e entry) []byte {
	for _, v := range []outline.View{l.ours.View, l.theirs.View} {
		if len(v.Items) > 1 {
			return v.Node(len(v.Items) - 1).Gap()
		}
	}
	switch gap := l.node(e).Gap(); {
	case len(gap) > 0 && l.item(e).Is(outline.Bullet):
		return indentation(gap)
	case len(gap) > 0:
		return gap
	case l.ours.Separator() != "":
		return []byte(" ")
	}
	return l.lineEnd()
}

// restyled reports whether the other side indented or wrapped the list anew, and s did not.
func (l *listMerge) restyled(s, other *side) bool {
	was, now := style(l.base), style(other.View)
	return len(l.base.Items) > 0 && hasNewline(now) && !bytes.Equal(was, now) && (bytes.Equal(was, style(s.View)) || !hasNewline(style(s.View))) &&
		l.kind != outline.Prose && bytes.Equal(now, indentation(other.Node(0).Gap()))
}

// outgrowsLine returns s if it made a list longer, which the other side put on one line.
// That side found room for it there, and the longer list may have none.
func (l *listMerge) outgrowsLine(s, joiner *side) *side {
	if hasNewline(joiner.Text) || len(s.Text) <= len(l.base.Text) || l.ours.Separator() != "," || !hasNewline(style(l.base)) {
		return nil
	}
	for i := range s.Items {
		if gap := s.Node(i).Gap(); !hasNewline(gap) || !bytes.Equal(gap, style(s.View)) {
			return nil
		}
	}
	return s
}

// style is how the last item of a list is set off: by a line end and an indentation, or within the line.
func style(v outline.View) []byte {
	if len(v.Items) == 0 {
		return nil
	}
	return indentation(v.Node(len(v.Items) - 1).Gap())
}

// indentation returns a gap from its last line end on.
func indentation(gap []byte) []byte {
	at := max(0, bytes.LastIndexByte(gap, '\n'))
	if at > 0 && gap[at-1] == '\r' {
		at--
	}
	return gap[at:]
}
