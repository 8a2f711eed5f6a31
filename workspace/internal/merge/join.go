package merge

import (
	"bytes"
	"slices"

	"agentd/workspace/internal/merge/outline"
)

// join adds to the entries what both sides put at a spot.
func (l *listMerge) join(s *spot) {
	ours, theirs := s.added[0], s.added[1]
	if len(s.ours) > 0 && len(s.theirs) > 0 {
		l.findTwinsAt(ours, theirs)
		l.checkJoin(s)
	}
	oursFirst := !l.theirsFirst && (len(ours) == 0 || len(theirs) == 0 || leaning(ours) <= leaning(theirs))
	for len(ours)+len(theirs) > 0 {
		if len(theirs) == 0 || len(ours) > 0 && l.goesFirst(&ours[0], &theirs[0], oursFirst) {
			l.add(&ours[0])
			ours = ours[1:]
		} else {
			l.add(&theirs[0])
			theirs = theirs[1:]
		}
	}
}

// goesFirst orders our next unit and theirs. Each side's own order always stays.
func (l *listMerge) goesFirst(ours, theirs *unit, otherwise bool) bool {
	switch {
	case ours.done || theirs.done:
		return ours.done
	case ours.waits() || theirs.waits():
		return theirs.waits()
	case ours.rank != theirs.rank:
		return ours.rank < theirs.rank
	case l.ours.Sorted() || ours.item().Is(outline.Import) && theirs.item().Is(outline.Import):
		a, b := ours.node(), theirs.node()
		// A blank line opens the next group of imports.
		if x, y := opensGroup(a), opensGroup(b); x != y {
			return y
		}
		return bytes.Compare(sortKey(a), sortKey(b)) <= 0
	}
	return otherwise
}

// leaning is negative for additions that a blank line ties to what is before them,
// and positive for those tied to what comes after.
func leaning(units []unit) (lean int) {
	s, first, end := units[0].side, int(units[0].first), int(units[len(units)-1].end)
	if first == 0 || end == len(s.Items) {
		return 0
	}
	if opensGroup(s.Node(first)) {
		lean++
	}
	if opensGroup(s.Node(end)) {
		lean--
	}
	return lean
}

func opensGroup(n outline.Node) bool { return bytes.Count(n.Gap(), []byte{'\n'}) > 1 }

// sortKey is the path of an import, if it has one in quotes.
func sortKey(n outline.Node) []byte {
	code := n.Code()
	return code[max(0, slices.IndexFunc(code, func(c byte) bool { return c == '"' || c == '\'' })):]
}

// add makes entries of a unit, unless its twin came first.
func (l *listMerge) add(u *unit) {
	if u.done {
		return
	}
	u.done = true
	if u.twin != nil {
		u.twin.done = true
		if u.twin.end-u.twin.first > u.end-u.first { // it has a comment more
			u = u.twin
		}
	}
	for i := u.first; i < u.end; i++ {
		own, other := i, int32(absent)
		if t := u.twin; t != nil && t.main+i-u.main >= t.first && t.main+i-u.main < t.end {
			other = t.main + i - u.main
		}
		e := entry{absent, own, other}
		if !u.side.isOurs {
			e = entry{absent, other, own}
		}
		if base := u.side.from[i]; base != absent {
			if e = l.entryOf(base); e.ours == absent || e.theirs == absent {
				continue // the other side deleted what this one moved
			}
		}
		l.entries = append(l.entries, e)
	}
}

// checkJoin refuses a spot where both sides' edits cannot stand, or not in any order.
func (l *listMerge) checkJoin(s *spot) {
	ours, theirs := single(s.added[0]), single(s.added[1])
	if s.start < s.stop && !l.mayShareStretch(s, ours, theirs) {
		l.refuseAt(s, "")
		return
	}
	for j, t := range theirs {
		numbered := continuesNumbering(t)
		for i, o := range ours {
			if numbered && continuesNumbering(o) && bytes.Equal(numberOf(o.node()), numberOf(t.node())) {
				l.refuse(&conflict{reason: "gives " + label(o.node()) + " the number that the task gives " + label(t.node()), ours: o.node().Code()})
				return
			}
			if shadows(o, t, i+j == 0) {
				l.refuse(anotherForm(o.node()))
				return
			}
			if reason := l.incompatible(o, t); reason != "" {
				l.refuse(&conflict{reason: reason, ours: o.node().Code()})
				return
			}
		}
	}
}

// shadows reports whether two statements test the same condition, and the second
// would never run: they are branches of one "if", or guards with nothing before them.
func shadows(ours, theirs *unit, bothFirst bool) bool {
	branches := ours.rank == outline.RankBranch && theirs.rank == outline.RankBranch
	guards := bothFirst && string(ours.node().Part(0)) == "if" && (ours.item().Leaves() || theirs.item().Leaves())
	if !branches && !guards {
		return false
	}
	a, b := ours.node(), theirs.node()
	i, j := blockOf(a.Item), blockOf(b.Item)
	return i > 0 && j > 0 && run{a, 0, int32(i)}.hash() == run{b, 0, int32(j)}.hash()
}

// single returns the units that only one side has.
func single(units []unit) []*unit {
	found := make([]*unit, 0, len(units))
	for i := range units {
		if units[i].twin == nil && !units[i].done {
			found = append(found, &units[i])
		}
	}
	return found
}

// mayShareStretch reports whether edits that overlap can both stand, given what only each side added.
func (l *listMerge) mayShareStretch(s *spot, ours, theirs []*unit) bool {
	isCode := func(u *unit) bool { return !u.item().Is(outline.Import) && u.side.from[u.main] == absent }
	bothRemoved := false
	for i := s.start; i < s.stop; i++ {
		isEmpty := string(l.base.Node(int(i)).Code()) == "pass" // the body of a class
		bothRemoved = bothRemoved || l.ours.to[i] == absent && l.theirs.to[i] == absent && !isEmpty
	}
	switch {
	case len(ours)+len(theirs) == 0:
		return true
	case len(ours) < len(s.added[0]) && (len(ours) == 0 || len(theirs) == 0):
		return true // one side made the other's replacement, and added more
	case l.ordered():
		// Both may take one statement apart in the same way, and each put its own in between.
		isEnclosed := func(units []unit) bool { return len(units) > 1 && units[0].waits() && units[len(units)-1].waits() }
		return s.stop-s.start == 1 && isEnclosed(s.added[0]) && isEnclosed(s.added[1])
	}
	return !bothRemoved || !slices.ContainsFunc(ours, isCode) && !slices.ContainsFunc(theirs, isCode)
}

// incompatible says why two additions at one place cannot both stand, or returns "".
func (l *listMerge) incompatible(ours, theirs *unit) string {
	a, b := ours.item(), theirs.item()
	switch {
	case ours.rank != theirs.rank && (ours.rank < outline.RankImport || theirs.rank < outline.RankImport || ours.rank == rankAttached || theirs.rank == rankAttached):
		return "" // one belongs to what is before or after
	case ours.rank == rankAttached && a.Is(outline.Comment) && b.Is(outline.Comment):
		// Both wrote the first words on a declaration.
		alone := ours.first == 0 || !ours.side.Items[ours.first-1].Is(outline.Attached)
		if next := int(ours.end); alone && next < len(ours.side.Items) && ours.side.Items[next].Is(outline.Unique) {
			return "also adds a comment on " + label(ours.side.Node(next))
		}
		return ""
	case a.Is(outline.Comment) || b.Is(outline.Comment):
		return ""
	case ours.rank == theirs.rank && ours.rank.Sole(),
		a.Is(outline.Assigns) && b.Is(outline.Assigns) && a.Name == b.Name && a.Name != "_" && a.Name != "err":
		return "adds " + label(ours.node()) + " in another form"
	case a.Is(outline.Row) && b.Is(outline.Row) && l.shareKey(ours.node(), theirs.node()):
		return "adds " + label(ours.node()) + " in another form"
	case a.Is(outline.Positional) && l.isOption(ours) && l.isOption(theirs):
		return ""
	case a.Is(outline.Barrier) || b.Is(outline.Barrier), ours.side.positional(ours.main) && theirs.side.positional(theirs.main):
		return "adds " + label(ours.node()) + " where the task adds " + label(theirs.node()) + ", and their order carries meaning"
	}
	return ""
}
