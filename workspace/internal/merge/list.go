package merge

import (
	"cmp"
	"slices"

	"agentd/workspace/internal/merge/outline"
)

// entry is an item of a merged list, by its index in each version.
type entry = three[int32]

// listMerge settles the items of one list that both sides changed.
type listMerge struct {
	*treeMerge
	base         outline.View
	ours, theirs side
	wholeBase    []*outline.Item // the views may be folded
	kind         outline.Kind
	theirsFirst  bool  // where nothing else decides the order
	spread       *side // whose line for each item stays, though the other side joined them
	entries      []entry
	holder       entry           // the one that is being written
	imported     map[string]bool // the names of the base's imports, once needed
}

// side is one side's version of a list.
type side struct {
	outline.View
	alignment
	isOurs bool
}

// spot is a stretch of the base where the list was edited, with what each side put there.
type spot struct {
	start, stop  int32
	ours, theirs []edit
	added        [2][]unit // ours and theirs
}

func newListMerge(m *treeMerge, v three[outline.View]) *listMerge {
	l := &listMerge{treeMerge: m, wholeBase: v.base.Items, kind: v.ours.Kind()}
	if l.kind != outline.Arguments && l.kind != outline.Tuple && l.kind != outline.Parameters {
		folded := outline.Fold(v.base, v.ours, v.theirs)
		v = three[outline.View]{folded[0], folded[1], folded[2]}
		v.ours = foldCrowd(v)
	}
	l.base = v.base
	l.ours = side{v.ours, align(v.base, v.ours), true}
	l.theirs = side{v.theirs, align(v.base, v.theirs), false}
	l.ours.pairByEdit(v.base, &l.theirs)
	l.theirs.pairByEdit(v.base, &l.ours)
	l.spread = cmp.Or(l.outgrowsLine(&l.ours, &l.theirs), l.outgrowsLine(&l.theirs, &l.ours))
	m.toldApart = m.toldApart || l.ours.toldApart || l.theirs.toldApart
	return l
}

// ordered reports whether an item takes meaning from those around it.
func (l *listMerge) ordered() bool { return l.kind == outline.Block || l.kind == outline.Prose }

// arrange fills l.entries.
func (l *listMerge) arrange() {
	l.collect()
	if l.displacedField(&l.theirs) != absent || l.misorder() != "" {
		l.theirsFirst = true
		l.collect()
	}
	if reason := l.misorder(); reason != "" {
		l.refuse(&conflict{reason: reason, ours: l.ours.Text})
	}
	l.checkDoubts(&l.ours, &l.theirs)
	l.checkDoubts(&l.theirs, &l.ours)
	l.checkNesting()
	l.checkPositions()
	l.checkColumns()
	l.checkOwners()
	l.checkVariables()
}

func (l *listMerge) collect() {
	l.entries = make([]entry, 0, len(l.ours.Items)+len(l.theirs.edits)+8)
	spots := l.spots()
	ours, theirs := l.findTwins(spots)
	at := int32(0)
	keepUpTo := func(stop int32) {
		for ; at < stop; at++ {
			l.entries = append(l.entries, l.entryOf(at))
		}
	}
	for i := range spots {
		s := &spots[i]
		keepUpTo(s.start)
		if i > 0 {
			l.checkNeighbours(&spots[i-1], s)
		}
		l.checkReplacement(s, &l.ours, &l.theirs)
		l.checkReplacement(s, &l.theirs, &l.ours)
		for ; at < s.stop; at++ {
			l.remove(at, s)
		}
		l.join(s)
	}
	keepUpTo(int32(len(l.base.Items)))
	l.checkClaims(ours, theirs)
}

func (l *listMerge) entryOf(base int32) entry {
	return entry{base, l.ours.to[base], l.theirs.to[base]}
}

// spots groups the edits that share an item of the base, or insert at one place.
func (l *listMerge) spots() []spot {
	ours, theirs := l.ours.edits, l.theirs.edits
	all := make([]spot, 0, len(ours)+len(theirs))
	for len(ours)+len(theirs) > 0 {
		var first edit
		if len(theirs) == 0 || len(ours) > 0 && (ours[0].start < theirs[0].start || ours[0].start == theirs[0].start && ours[0].stop < theirs[0].stop) {
			first = ours[0]
		} else {
			first = theirs[0]
		}
		s := spot{start: first.start, stop: first.stop}
		takes := func(rest []edit, n int) bool {
			if n == len(rest) || rest[n].start >= s.stop && rest[n].stop != s.start {
				return false
			}
			s.stop = max(s.stop, rest[n].stop)
			return true
		}
		o, t := 0, 0
		for {
			if takes(ours, o) {
				o++
			} else if takes(theirs, t) {
				t++
			} else {
				break
			}
		}
		s.ours, ours = ours[:o], ours[o:]
		s.theirs, theirs = theirs[:t], theirs[t:]
		s.added = [2][]unit{l.units(&l.ours, s.ours, len(all)), l.units(&l.theirs, s.theirs, len(all))}
		all = append(all, s)
	}
	return all
}

// remove deals with an item of the base that one side or both took from its place.
func (l *listMerge) remove(i int32, s *spot) {
	e := l.entryOf(i)
	old := l.base.Node(int(i))
	var kept outline.Node
	switch {
	case e.ours != absent && e.theirs != absent, e.ours == absent && e.theirs == absent:
		return // it was moved, or both deleted it
	case e.ours != absent:
		kept = l.ours.Node(int(e.ours))
	default:
		kept = l.theirs.Node(int(e.theirs))
	}
	moved := covers(s.ours, i) && covers(s.theirs, i)
	switch {
	case old.Is(outline.Import) && !moved && l.stillImports(e, old, kept):
		l.entries = append(l.entries, e)
	case (old.Is(outline.Comment) || l.kind == outline.Prose && old.Is(outline.Bullet)) && sameWording(old.Code(), kept.Code()):
		// Only its markup goes with it.
	case !kept.Same(old.Item) || moved && l.kind == outline.Block:
		l.refuse(&conflict{base: old.Code(), ours: l.oursAt(s), within: names(old.Item)})
	}
}

func covers(edits []edit, i int32) bool {
	n, _ := slices.BinarySearchFunc(edits, i, func(e edit, i int32) int { return int(e.stop - 1 - i) })
	return n < len(edits) && edits[n].start <= i
}

// checkReplacement refuses a spot where one side replaced an item, and the other moved
// one from there or to there. A replacement is aligned as a deletion and an addition,
// so it would stay at the old place, and the new order would be lost.
func (l *listMerge) checkReplacement(s *spot, replacer, mover *side) {
	added, arrived, moverEdits := s.added[0], s.added[1], s.theirs
	if mover.isOurs {
		added, arrived, moverEdits = arrived, added, s.ours
	}
	isMoved := func(u unit) bool { return u.side.from[u.main] != absent }
	isNew := func(u unit) bool { return !isMoved(u) && !u.item().Is(outline.Import|outline.Comment) }
	if len(moverEdits) == 0 || !slices.ContainsFunc(added, isNew) {
		return
	}
	movedHere := slices.ContainsFunc(arrived, isMoved)
	for i := s.start; i < s.stop; i++ {
		old := l.base.Node(int(i))
		replaced := replacer.to[i] == absent && mover.to[i] != absent && !old.Is(outline.Import|outline.Comment)
		if !replaced || !movedHere && !covers(moverEdits, i) {
			continue
		}
		c := &conflict{reason: "replaced " + label(old) + ", whose place the task changes", ours: l.oursAt(s)}
		if mover.isOurs {
			c.reason = "changed the place of " + label(old) + ", which the task replaces"
			c.ours = mover.Node(int(mover.to[i])).Code()
		}
		l.refuse(c)
		return
	}
}

func (l *listMerge) refuseAt(s *spot, reason string) {
	c := &conflict{reason: reason, base: l.base.Text[l.base.Start(int(s.start)):], ours: l.oursAt(s)}
	if int(s.start) < len(l.base.Items) {
		c.base = l.base.Node(int(s.start)).Code()
	}
	if s.start < s.stop {
		c.within = names(l.base.Items[s.start])
	}
	l.refuse(c)
}

// oursAt returns our text at a spot. If we only deleted there, it is what stands around it.
func (l *listMerge) oursAt(s *spot) []byte {
	first, end := int32(len(l.ours.Items)), int32(0)
	for _, e := range s.ours {
		first = min(first, e.first)
		end = max(end, e.end)
	}
	for _, j := range l.ours.to[s.start:s.stop] {
		if j != absent {
			first = min(first, j)
			end = max(end, j+1)
		}
	}
	if first >= end {
		return l.ours.Text[l.ours.Start(int(end)):min(l.ours.Start(int(end))+2, len(l.ours.Text))]
	}
	return l.ours.Text[l.ours.Start(int(first))+len(l.ours.Node(int(first)).Gap()) : l.ours.Start(int(end))]
}

// node returns a version of the entry: ours, if we have it.
func (l *listMerge) node(e entry) outline.Node {
	if e.ours != absent {
		return l.ours.Node(int(e.ours))
	}
	return l.theirs.Node(int(e.theirs))
}

func (l *listMerge) item(e entry) *outline.Item {
	if e.ours != absent {
		return l.ours.Items[e.ours]
	}
	return l.theirs.Items[e.theirs]
}

// index returns where the side has the entry.
func (s *side) index(e entry) int32 {
	if s.isOurs {
		return e.ours
	}
	return e.theirs
}
