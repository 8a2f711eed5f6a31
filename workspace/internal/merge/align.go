package merge

import (
	"slices"

	"agentd/internal/lines"
	"agentd/workspace/internal/merge/outline"
)

// absent stands for the index of an item that a version does not have.
const absent = -1

// alignment says what one side did to a list.
type alignment struct {
	to    []int32 // for each item of the base, its index on this side
	from  []int32 // for each item of this side, its index in the base
	edits []edit  // in order

	inPlace []int32 // is to, without the items that were moved

	toldApart bool    // see keepWithPrevious
	doubted   []int32 // items of the base that may as well have become another
}

// edit puts a side's items from first to end in the place of the base's from start
// to stop. An item that was changed where it stands is in no edit. One that was
// moved is in two.
type edit struct{ start, stop, first, end int32 }

// align finds the items of base on one side: by name or content in their order,
// then out of order, and last by likeness among what is left between those.
func align(base, side outline.View) alignment {
	x, y := keys(base.List), keys(side.List)
	keyOverloads(base.List, side.List, x, y)
	a := alignment{to: match(x, y), from: make([]int32, len(y))}
	a.inPlace = slices.Clone(a.to)
	for j := range a.from {
		a.from[j] = absent
	}
	for i, j := range a.to {
		if j != absent {
			a.from[j] = int32(i)
		}
	}
	gaps := edits(a.inPlace, len(y))
	a.findMoves(gaps, x, y)
	for _, gap := range gaps {
		if gap.start < gap.stop && gap.first < gap.end {
			doubted := pair(base, side, unmatched(a.to, gap.start, gap.stop), unmatched(a.from, gap.first, gap.end), a.link)
			a.doubted = append(a.doubted, doubted...)
		}
	}
	if base.Kind() == outline.Block {
		a.keepWithPrevious(x, y)
	}
	a.edits = edits(a.inPlace, len(y))
	return a
}

// link records that item i of the base stayed in its place, as item j.
func (a *alignment) link(i, j int32) {
	a.to[i] = j
	a.from[j] = i
	a.inPlace[i] = j
}

// keepWithPrevious settles which of several equal statements is the base's: the one that
// follows the same statement, as the test of an error follows its call.
func (a *alignment) keepWithPrevious(x, y []uint64) {
	for i := 1; i < len(x); i++ {
		j, next := a.inPlace[i], a.inPlace[i-1]+1
		if next > 0 && next < j && y[next] == x[i] && y[j] == x[i] && a.from[next] == absent {
			a.from[j] = absent
			a.link(int32(i), next)
			a.toldApart = true
		}
	}
}

// edited counts the items that the side put in or took out.
func (a alignment) edited() (n int) {
	for _, e := range a.edits {
		n += int(e.stop - e.start + e.end - e.first)
	}
	return n
}

// keys tells the items of a list apart. A decorator or comment is known by what it is on.
func keys(l *outline.List) []uint64 {
	all := make([]uint64, len(l.Items))
	var owner uint64
	for i, item := range slices.Backward(l.Items) {
		if item.Is(outline.Attached) && !item.Is(outline.Unique) {
			all[i] = outline.Mix(item.Key, owner)
		} else {
			all[i] = item.Key
			owner = item.Key
		}
	}
	return all
}

// keyOverloads gives the keys x and y of functions that share a name, such as overloads, by their code.
func keyOverloads(base, side *outline.List, x, y []uint64) {
	counts := map[uint64]*[2]int{}
	for _, item := range base.Items {
		if item.Is(outline.Declares) {
			counts[item.Key] = new([2]int)
		}
	}
	each := func(visit func(version int, item *outline.Item, key *uint64)) {
		for version, items := range [...][]*outline.Item{base.Items, side.Items} {
			for i, item := range items {
				if item.Is(outline.Signature) && counts[item.Key] != nil {
					visit(version, item, &[...][]uint64{x, y}[version][i])
				}
			}
		}
	}
	each(func(version int, item *outline.Item, _ *uint64) { counts[item.Key][version]++ })
	each(func(_ int, item *outline.Item, key *uint64) {
		if count := counts[item.Key]; count[0] != count[1] && max(count[0], count[1]) > 1 {
			*key = item.Hash
		}
	})
}

// match returns, for each of x, its index in y, by a longest common subsequence.
func match(x, y []uint64) []int32 {
	if to, ok := matchAdditions(x, y); ok {
		return to
	}
	ids := make(map[uint64]int32, len(x))
	number := func(keys []uint64) []int32 {
		numbers := make([]int32, len(keys))
		for i, key := range keys {
			id, ok := ids[key]
			if !ok {
				id = int32(len(ids))
				ids[key] = id
			}
			numbers[i] = id
		}
		return numbers
	}
	xs, ys := number(x), number(y)
	return lines.Match(xs, ys, len(ids))
}

// matchAdditions is match for the usual case, in one pass: y has all of x in
// order, but for a few that it lacks altogether.
func matchAdditions(x, y []uint64) ([]int32, bool) {
	const fewLacking = 8
	to := make([]int32, len(x))
	// The common ends go first, or an insertion could take an equal item for its own.
	at, end := 0, len(y)
	for ; at < min(len(x), end) && x[at] == y[at]; at++ {
		to[at] = int32(at)
	}
	for at < min(len(x), end) && x[len(x)-1] == y[end-1] {
		end--
		x = x[:len(x)-1]
		to[len(x)] = int32(end)
	}
	lacking := 0
	for i := at; i < len(x); i++ {
		key := x[i]
		if n := slices.Index(y[at:end], key); n >= 0 {
			at += n + 1
			to[i] = int32(at - 1)
			continue
		}
		if lacking++; lacking > fewLacking || slices.Contains(y, key) {
			return nil, false
		}
		to[i] = absent
	}
	return to, true
}

// edits returns what lies between the matches, which must be in order.
func edits(to []int32, size int) (all []edit) {
	var next edit
	closeAt := func(i, j int32) {
		if next.start < i || next.first < j {
			all = append(all, edit{next.start, i, next.first, j})
		}
		next = edit{start: i + 1, first: j + 1}
	}
	for i, j := range to {
		if j != absent {
			closeAt(int32(i), j)
		}
	}
	closeAt(int32(len(to)), int32(size))
	return all
}

func unmatched(partners []int32, from, to int32) (indexes []int32) {
	for i := from; i < to; i++ {
		if partners[i] == absent {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func (a alignment) findMoves(gaps []edit, x, y []uint64) {
	gone := map[uint64]int32{}
	for _, gap := range gaps {
		for i := gap.start; i < gap.stop; i++ {
			gone[x[i]] = i
		}
	}
	for _, gap := range gaps {
		for j := gap.first; j < gap.end && len(gone) > 0; j++ {
			if i, ok := gone[y[j]]; ok {
				a.to[i] = j
				a.from[j] = i
				delete(gone, y[j])
			}
		}
	}
}
