package merge

import (
	"bytes"

	"agentd/workspace/internal/merge/outline"
)

// When a thousand tasks add to one list, ours is mostly their additions, and nearly
// all of those have nothing to do with the next edit. Long runs of them are folded,
// so that the merge of an edit does not weigh it against every one before it.

// isPlain reports whether an item meets others only by its name or its content.
// A comment or decorator goes with its item.
func isPlain(item *outline.Item) bool {
	const harmless = outline.Unique | outline.Declares | outline.Signature | outline.Import | outline.Hoisting | outline.Unseparated | outline.Comment
	return item.Flags&^harmless == 0 || item.Is(outline.Attached)
}

// foldCrowd returns ours with such runs folded. The views share their unchanged items.
func foldCrowd(v three[outline.View]) outline.View {
	kind := v.ours.Kind()
	if kind != outline.Members && kind != outline.Keys && kind != outline.Elements || len(v.ours.Items)-len(v.base.Items) < maxCompared {
		return v.ours
	}
	c, ok := newCrowd(v)
	if !ok {
		return v.ours
	}
	var runs []outline.Run
	start, class := 0, inSight
	for i := range len(v.ours.Items) + 1 {
		next := inSight
		if i < len(v.ours.Items) {
			next = c.classOf(v.ours, i, class)
		}
		if next == class {
			continue
		}
		if class != inSight {
			runs = appendRun(runs, v.ours, start+foldMargin, i-c.latest)
		}
		start, class = i, next
	}
	if len(c.missing) > 0 { // we changed it, and it could have become any of them
		return v.ours
	}
	return v.ours.Without(runs)
}

// foldPair folds what two versions of a list share, and what only the later one has.
func foldPair(old, now outline.View) (_, _ outline.View) {
	folded := outline.Fold(old, now)
	return folded[0], foldCrowd(three[outline.View]{folded[0], folded[1], folded[0]})
}

// foldMargin is how many items stay in sight at each end of a run, for the layout to go by.
const foldMargin = 2

// appendRun folds the whole units among the items from start to end.
func appendRun(runs []outline.Run, v outline.View, start, end int) []outline.Run {
	for start < end && v.Items[start-1].Is(outline.Attached) {
		start++
	}
	for start < end && v.Items[end-1].Is(outline.Attached) {
		end--
	}
	if start >= end {
		return runs
	}
	item := v.StandIn(start, end)
	item.Rank = v.Items[end-1].Rank
	item.Flags |= v.Items[end-1].Flags & outline.Import
	return append(runs, outline.Run{Start: start, End: end, Item: item})
}

// crowd tells which of our items their edit may meet.
type crowd struct {
	known    map[uint64]bool // the keys of the base and theirs
	filter   [64]uint64      // has a bit for each of those, which spares most items the look-up
	missing  map[uint64]bool // the base's keys that were not yet seen in ours
	names    map[string]bool // of the imports that ours may have in another form
	sortKeys [][]byte        // of their new items, where those go in order
	latest   int             // how many items at the end of a run stay in sight
}

// newCrowd reports false if their edit may meet any item, whatever its name.
func newCrowd(v three[outline.View]) (c crowd, ok bool) {
	c.latest = foldMargin
	c.names = map[string]bool{}
	c.known = map[uint64]bool{}
	c.missing = map[uint64]bool{}
	for _, item := range v.base.Items {
		c.note(item.Key)
		if item.Is(outline.Import) && !item.Is(outline.Unique) { // it can only become one of its name
			c.names[item.Name] = true
		} else {
			c.missing[item.Key] = true
		}
	}
	for i, item := range v.theirs.Items {
		if c.known[item.Key] {
			continue
		}
		n := v.theirs.Node(i)
		if !isPlain(item) || len(claimsOf(v.theirs, int32(i))) > 0 || len(c.sortKeys) == maxCompared {
			return c, false
		}
		c.note(item.Key)
		if v.ours.Kind() == outline.Elements || isTest(n) {
			c.latest = maxCompared // its words are compared with theirs, to find two versions of one
		}
		if item.Is(outline.Import) || v.ours.Sorted() {
			c.names[item.Name] = true
			c.sortKeys = append(c.sortKeys, sortKey(n))
		}
	}
	return c, bytes.Equal(style(v.base), style(v.theirs))
}

func (c *crowd) note(key uint64) {
	c.known[key] = true
	c.filter[key/64%64] |= 1 << (key % 64)
}

// inSight is the class of the items that are not folded.
const inSight = -1

// classOf is the same for items that would all go on one side of each of theirs.
// The class of the item before is that of a comment or decorator.
func (c *crowd) classOf(v outline.View, i, before int) int {
	item := v.Items[i]
	switch {
	case item.Is(outline.Attached) && !c.missing[item.Key]:
		return before
	case c.filter[item.Key/64%64]&(1<<(item.Key%64)) != 0 && c.known[item.Key]:
		delete(c.missing, item.Key)
		return inSight
	case !isPlain(item):
		return inSight
	}
	class := int(item.Rank-outline.RankBranch) * (maxCompared + 1)
	if len(c.names) > 0 && (item.Is(outline.Import) || v.Sorted()) {
		n := v.Node(i)
		if opensGroup(n) || c.names[item.Name] {
			return inSight
		}
		key := sortKey(n)
		for _, theirs := range c.sortKeys {
			if bytes.Compare(key, theirs) > 0 {
				class++
			}
		}
	}
	return class
}
