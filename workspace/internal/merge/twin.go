package merge

import (
	"bytes"
	"slices"

	"github.com/cespare/xxhash/v2"

	"agentd/workspace/internal/merge/outline"
)

// Twins are one addition that both sides made. It counts once if they agree on
// it, and is a conflict if they do not.

// unit is an item that a side added or moved, with what belongs to it: the
// comments and decorators before it, the "else" after it.
type unit struct {
	side             *side
	twin             *unit
	hash             uint64
	spot             int32
	first, main, end int32
	rank             outline.Rank
	isValue          bool // of a command's flag, which its hash includes
	done             bool // it is among the entries
}

// rankAttached is that of a decorator or comment for an item of the base: it goes last.
const rankAttached = outline.RankLast + 1

func (u *unit) item() *outline.Item { return u.side.Items[u.main] }

func (u *unit) node() outline.Node { return u.side.Node(int(u.main)) }

// isOwn reports whether the unit is new, and the other side did not add it too.
func (u *unit) isOwn() bool { return u.twin == nil && u.side.from[u.main] == absent }

// waits reports whether the unit's twin is still to come at the same spot.
func (u *unit) waits() bool { return u.twin != nil && u.twin.spot == u.spot }

func (l *listMerge) units(s *side, edits []edit, spot int) (all []unit) {
	for _, e := range edits {
		all = slices.Grow(all, int(e.end-e.first))
		before := len(all)
		for i := e.first; i < e.end; {
			u := unit{side: s, spot: int32(spot), first: i, main: i}
			for u.main < e.end && s.Items[u.main].Is(outline.Attached) {
				u.main++
			}
			if u.main == e.end { // each is for an item of the base
				u.main = i
				u.rank = rankAttached
			} else {
				u.rank = s.Items[u.main].Rank
			}
			u.end = u.main + 1
			for u.end < e.end && s.Items[u.end].Is(outline.Follows) && !u.item().Is(outline.Follows|outline.Comment) {
				u.end++
			}
			for ; i < u.end; i++ {
				u.hash = outline.Mix(u.hash, s.Items[i].Hash)
			}
			all = append(all, u)
		}
		if l.kind == outline.Elements {
			bindValues(s, e, all[before:])
		}
	}
	return all
}

// bindValues ties each element that an edit adds after a command's flag to that flag.
// The "data" of "--input" is not the "data" of "--cache".
func bindValues(s *side, e edit, run []unit) {
	var flag *outline.Item
	// What replaces the value of an old flag is its value too.
	if e.start < e.stop && e.first > 0 && takesValue(s.Node(int(e.first-1))) {
		flag = s.Items[e.first-1]
	}
	for i := range run {
		switch u := &run[i]; {
		case takesValue(u.node()):
			flag = u.item()
		case flag != nil:
			u.isValue = true
			u.hash = outline.Mix(u.hash, flag.Hash)
		}
	}
}

// takesValue reports whether an element is a command's flag, and does not hold its own value.
func takesValue(n outline.Node) bool {
	code := elementText(n)
	return len(code) > 1 && code[0] == '-' && (code[1] < '0' || code[1] > '9') && !bytes.ContainsAny(code, "= ")
}

// elementText is an element's code without YAML's dash and the opening quote.
func elementText(n outline.Node) []byte {
	return bytes.TrimLeft(bytes.TrimPrefix(n.Code(), []byte("- ")), "\"'`")
}

// identity is the same for two units that stand for one thing wherever they are
// in the list. It is 0 for one that the list may well have twice.
func (l *listMerge) identity(u *unit) uint64 {
	item := u.item()
	switch {
	case u.side.from[u.main] != absent:
		return uint64(u.side.from[u.main]) + 1
	case u.rank == rankAttached || u.isValue || item.Is(outline.Comment|outline.Follows):
		return 0
	case item.Is(outline.Unique):
		return item.Key
	case item.Is(outline.Import) && item.Name != "" && !l.importsApart(item.Name):
		return xxhash.Sum64String(item.Name)
	case item.Is(outline.Import | outline.Bullet):
		return item.Hash
	case item.Is(outline.Positional|outline.Barrier) || l.kind == outline.Block || l.kind == outline.Elements && isRepeatable(u.node()):
		return 0
	case l.kind == outline.Prose && len(u.node().Code()) < 40: // "For example:"
		return 0
	}
	return item.Hash
}

// isRepeatable reports whether an element is a number, a command's flag or the like.
func isRepeatable(n outline.Node) bool {
	code := elementText(n)
	return len(code) == 0 || code[0] == '-' || code[0] >= '0' && code[0] <= '9' || isBareTag(n) ||
		slices.Contains([]string{"true", "false", "null", "nil", "True", "False", "None"}, string(code))
}

// findTwins pairs the units that are one thing, at whatever spots they are. It returns the units of each side.
func (l *listMerge) findTwins(spots []spot) (ours, all []*unit) {
	theirs := map[uint64][]*unit{}
	for i := range spots {
		for j := range spots[i].added[1] {
			t := &spots[i].added[1][j]
			all = append(all, t)
			if id := l.identity(t); id != 0 {
				theirs[id] = append(theirs[id], t)
			}
		}
	}
	if len(all) == 0 {
		return nil, nil
	}
	ours = make([]*unit, 0, l.ours.edited())
	for i := range spots {
		for j := range spots[i].added[0] {
			o := &spots[i].added[0][j]
			ours = append(ours, o)
			id := l.identity(o)
			if waiting := theirs[id]; len(waiting) > 0 && !l.repeatsInBase(o, waiting[0]) && l.mayBeOne(spots, o, waiting[0]) {
				theirs[id] = waiting[1:]
				l.pairTwins(o, waiting[0])
			}
		}
	}
	l.checkTests(ours, all)
	l.dropImported(ours, &l.theirs)
	l.dropImported(all, &l.ours)
	dropParents(ours, all)
	dropParents(all, ours)
	if l.ordered() || l.kind == outline.Elements {
		l.checkVersions(spots, ours, all)
	}
	return ours, all
}

// mayBeOne reports whether the base's items between two like additions let them count as one.
// A paragraph divides two lists or tables, and a statement may change what a value is made of.
func (l *listMerge) mayBeOne(spots []spot, ours, theirs *unit) bool {
	first, end := spots[min(ours.spot, theirs.spot)].stop, spots[max(ours.spot, theirs.spot)].start
	if first >= end || ours.side.from[ours.main] != absent {
		return true
	}
	if item := ours.item(); item.Is(outline.Bullet) && !item.Is(outline.Unique) {
		isParagraph := func(it *outline.Item) bool { return !it.Is(outline.Bullet) && len(it.Parts) > 0 } // and no fold
		return !slices.ContainsFunc(l.base.Items[first:end], isParagraph)
	}
	if l.differsBetween(ours.node(), l.base.Text[l.base.Start(int(first)):l.base.Start(int(end))]) {
		l.refuse(&conflict{reason: "adds " + label(ours.node()) + " at another place", ours: ours.node().Code()})
	}
	return true
}

// repeatsInBase reports whether units without a name, at two spots, only repeat
// what the list had. Then it is no set.
func (l *listMerge) repeatsInBase(ours, theirs *unit) bool {
	item := ours.item()
	return ours.spot != theirs.spot && item.Name == "" && ours.side.from[ours.main] == absent && l.baseHas(item)
}

func (l *listMerge) baseHas(item *outline.Item) bool {
	return slices.ContainsFunc(l.wholeBase, func(old *outline.Item) bool { return old.Hash == item.Hash })
}

func (l *listMerge) pairTwins(ours, theirs *unit) {
	ours.twin = theirs
	theirs.twin = ours
	if base := ours.side.from[ours.main]; base != absent {
		if ours.spot != theirs.spot || ours.main-ours.first != theirs.main-theirs.first || ours.end-ours.main != theirs.end-theirs.main {
			l.refuse(&conflict{base: l.base.Node(int(base)).Code(), ours: ours.node().Code(), within: names(ours.item())})
		}
		return
	}
	agree := ours.item().Same(theirs.item()) || l.isContainer(ours.node())
	// One may lack the comments above it, but nothing else.
	x, y := ours.side.Items[ours.first:ours.main], theirs.side.Items[theirs.first:theirs.main]
	if len(x) > 0 && len(y) > 0 || slices.ContainsFunc(slices.Concat(x, y), func(it *outline.Item) bool { return !it.Is(outline.Comment) }) {
		agree = agree && slices.EqualFunc(x, y, (*outline.Item).Same)
	}
	if !agree || !slices.EqualFunc(ours.side.Items[ours.main+1:ours.end], theirs.side.Items[theirs.main+1:theirs.end], (*outline.Item).Same) {
		l.refuse(anotherForm(ours.node()))
	}
	if ours.spot != theirs.spot && ours.side.positional(ours.main) {
		l.refuse(&conflict{reason: "adds " + label(ours.node()) + " at another position", ours: ours.node().Code()})
	}
}

func anotherForm(ours outline.Node) *conflict {
	return &conflict{reason: "adds " + label(ours) + " in another form", ours: ours.Code()}
}

// isContainer reports whether an item only collects others, so that two sides can each start it:
// a statement that imports several names, a table of settings, a section of a changelog, Rust's module of tests.
func (l *listMerge) isContainer(item outline.Node) bool {
	if item.Is(outline.Import) || bytes.HasPrefix(item.Code(), []byte("mod tests {")) {
		return true
	}
	return !l.trees.ours.Language.Code && l.kind != outline.Elements && slices.ContainsFunc(item.Parts, func(p outline.Part) bool {
		return p.List != nil && (p.List.Kind() == outline.Keys || p.List.Hoists() || p.List.Kind() == outline.Prose && onlyLists(p.List))
	})
}

// onlyLists reports whether prose has nothing but list items and sections.
func onlyLists(l *outline.List) bool {
	return !slices.ContainsFunc(l.Items, func(it *outline.Item) bool { return !it.Is(outline.Bullet | outline.Unique) })
}

// findTwinsAt pairs units at one spot that have no identity. Statements may repeat, as
// the test of an error does, so they are twins only if one side's are all among the other's.
func (l *listMerge) findTwinsAt(oursAll, theirsAll []unit) {
	ours, theirs := single(oursAll), single(theirsAll)
	if l.pairAll(ours, theirs) || l.pairAll(theirs, ours) {
		return
	}
	// Both may end by leaving the block in the same way, which can be done only once.
	if i, j := len(ours)-1, len(theirs)-1; ours[i].rank == outline.RankLast && ours[i].hash == theirs[j].hash {
		l.pairTwins(ours[i], theirs[j])
		ours, theirs = ours[:i], theirs[:j]
	}
	// Both may begin by setting the same variable, or with the same guard or comment.
	for len(ours) > 0 && len(theirs) > 0 && ours[0].hash == theirs[0].hash {
		onceIsEnough := ours[0].item().Is(outline.Assigns|outline.Comment) || l.kind == outline.Block && ours[0].item().Leaves()
		if l.kind == outline.Block && !onceIsEnough {
			l.refuse(anotherForm(ours[0].node()))
		} else if !onceIsEnough && ours[0].rank != rankAttached {
			return
		}
		l.pairTwins(ours[0], theirs[0])
		ours, theirs = ours[1:], theirs[1:]
	}
}

// pairAll pairs every unit of few with one of many, in order, or pairs none.
func (l *listMerge) pairAll(few, many []*unit) bool {
	if len(few) > len(many) {
		return false
	}
	var partners []*unit
	for _, u := range few {
		i := slices.IndexFunc(many, func(other *unit) bool { return other.hash == u.hash })
		if i < 0 || i > 0 && u.side.positional(u.main) {
			return false
		}
		partners = append(partners, many[i])
		many = many[i+1:]
	}
	for i, u := range few {
		if u.side.isOurs {
			l.pairTwins(u, partners[i])
		} else {
			l.pairTwins(partners[i], u)
		}
	}
	return true
}
