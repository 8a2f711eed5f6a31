package merge

import (
	"slices"

	"agentd/workspace/internal/merge/outline"
)

// One side puts items a level further in, and the other adds one beside them.
// Nothing says on which level the addition belongs.

// checkNeighbours refuses a statement that one side puts right beside those that the
// other moved, or put into a block. It may belong with them, wherever they went.
func (l *listMerge) checkNeighbours(a, b *spot) {
	if l.kind != outline.Block || a.stop != b.start {
		return
	}
	if a.start < a.stop {
		a, b = b, a
	}
	moved := slices.ContainsFunc(l.ours.to[b.start:b.stop], func(j int32) bool { return j != absent && len(b.ours) > 0 }) ||
		slices.ContainsFunc(l.theirs.to[b.start:b.stop], func(j int32) bool { return j != absent && len(b.theirs) > 0 })
	wrapped := slices.ContainsFunc(slices.Concat(b.added[0], b.added[1]), mayTakeNeighbour)
	// A value that is set before a new block is there in all of it.
	isNoValue := func(u unit) bool { return !u.item().Is(outline.Assigns) }
	prepares := a.start == b.start && !slices.ContainsFunc(slices.Concat(a.added[0], a.added[1]), isNoValue)
	if a.start == a.stop && (moved || wrapped && !prepares) {
		l.refuseAt(&spot{start: b.start, stop: b.stop, ours: slices.Concat(a.ours, b.ours)}, "")
	}
}

// mayTakeNeighbour reports whether a statement beside a new block could belong in it, as under
// a lock or a condition. One that handles errors, or has an "else", leads on just as its statement did.
func mayTakeNeighbour(u unit) bool {
	code := u.side.Text[u.side.Start(int(u.first)):u.side.Start(int(u.end))]
	return hasBlock(u.item()) && countWord(code, []byte("try"))+countWord(code, []byte("else")) == 0
}

// checkNesting refuses an addition to a list whose items the other side put, all
// together, into a new list within it. The addition may belong in either.
func (l *listMerge) checkNesting() {
	nests := func(s *side) (found bool) {
		holdsBase := func(v outline.View) bool {
			return v.Kind() == l.kind && len(v.Items) >= len(l.base.Items) && onlyAdds(l.base.List, v.List)
		}
		if !holdsBase(s.View) {
			walk(s.View, func(v outline.View) { found = found || holdsBase(v) })
		}
		return found
	}
	if l.kind != outline.Keys && l.kind != outline.Elements || len(l.base.Items) == 0 || len(l.base.Items) < len(l.wholeBase) {
		return
	}
	if slices.Contains(l.theirs.from, absent) && nests(&l.ours) || slices.Contains(l.ours.from, absent) && nests(&l.theirs) {
		l.refuse(&conflict{base: l.base.Text, ours: l.ours.Text})
	}
}
