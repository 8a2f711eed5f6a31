package outline

import "slices"

const (
	shortestFold = 32 // items
	foldMargin   = 4  // items that stay in sight at both ends of a fold
)

// Fold returns versions of one list, in which each long run of items that they all
// share is a single item with no parts, name or shape. What is done with them then
// costs as much as they differ, and not as much as they hold.
//
// Only outlines that were updated from one another share items.
func Fold(views ...View) []View {
	first := views[0].Items
	var folds [][]int // where each starts in every view, and last its length
	at := make([]int, len(views))
	for misses := 0; at[0]+shortestFold <= len(first); {
		starts, size := sharedRun(views, at)
		if size == 0 {
			misses++
			at[0] += 1 + misses/4 // ever further, or lists that share nothing would be searched for each item
			continue
		}
		misses = 0
		for i := range at {
			at[i] = starts[i] + size
		}
		if size >= shortestFold {
			folds = append(folds, append(starts, size))
		}
	}
	if len(folds) == 0 {
		return views
	}
	folded := make([]View, len(views))
	runs := make([]Run, len(folds))
	for i, v := range views {
		for n, fold := range folds {
			runs[n].Start, runs[n].End = fold[i]+foldMargin, fold[i]+fold[len(views)]-foldMargin
			if i == 0 {
				runs[n].Item = v.StandIn(runs[n].Start, runs[n].End)
			}
		}
		folded[i] = v.Without(runs)
	}
	return folded
}

// Run is the items of a list from Start to End, and an item to stand for them.
type Run struct {
	Start, End int
	Item       *Item
}

// StandIn returns an item with the bytes of those from start to end, and no parts, name or shape.
func (v View) StandIn(start, end int) *Item {
	size := int32(v.Start(end) - v.Start(start))
	id := Mix(v.Items[start].Hash, uint64(start))
	return &Item{Flags: Unseparated, Key: id, Hash: id, gap: v.Items[start].gap, codeEnd: size, sepEnd: size}
}

// Without returns the view with a single item for each of the runs, which are in order.
// It has no shape of its own.
func (v View) Without(runs []Run) View {
	l := &List{context: v.context}
	from := 0
	for _, r := range runs {
		l.Items = append(append(l.Items, v.Items[from:r.Start]...), r.Item)
		l.ends = append(append(l.ends, v.ends[from:r.Start]...), v.ends[r.End-1])
		from = r.End
	}
	l.Items = append(l.Items, v.Items[from:]...)
	l.ends = append(l.ends, v.ends[from:]...)
	return View{l, v.Text}
}

// sharedRun finds the first view's next item in the others, from at on, and counts
// how many items they all share from there.
func sharedRun(views []View, at []int) (starts []int, size int) {
	run := views[0].Items[at[0]:]
	size = len(run)
	starts = slices.Clone(at)
	for i := 1; i < len(views); i++ {
		rest := views[i].Items[at[i]:]
		// It lies no further on than the view has grown, but for items that were changed.
		reach := max(0, len(rest)-len(run)) + 2*shortestFold
		skipped := slices.Index(rest[:min(reach, len(rest))], run[0])
		if skipped < 0 {
			return nil, 0
		}
		starts[i] += skipped
		rest = rest[skipped:]
		same := 0
		for same < min(size, len(rest)) && rest[same] == run[same] {
			same++
		}
		size = same
	}
	return starts, size
}
