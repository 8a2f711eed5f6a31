package merge

import (
	"slices"
	"strings"
	"sync"

	"agentd/workspace/internal/merge/outline"
)

// An item without a name is another item once it is edited. This file finds, by
// likeness, which new item of a side is which old item of the base.

// maxPairs bounds the comparisons among the items between two matches.
const maxPairs = 2500

// pair finds which of the items old became which of the items fresh, in order.
// It returns those of old for which that is in doubt.
func pair(base, side outline.View, old, fresh []int32, found func(i, j int32)) (doubted []int32) {
	if len(old) == 0 || len(fresh) == 0 {
		return nil
	}
	positional := base.Items[old[0]].Is(outline.Positional) && !base.Items[old[0]].Is(outline.Unique)
	if len(old) == len(fresh) && (len(old) == 1 || positional) && takesPlace(base.Kind(), base.Items[old[0]], side.Items[fresh[0]]) {
		found(old[0], fresh[0])
		return pair(base, side, old[1:], fresh[1:], found)
	}
	if len(old)*len(fresh) > maxPairs {
		return nil
	}
	scores := make([][]float64, len(old))
	bags := make([]bag, len(fresh))
	for i, b := range old {
		was := base.Node(int(b))
		tokens := tokensOf(was)
		scores[i] = make([]float64, len(fresh))
		for j, s := range fresh {
			if now := side.Node(int(s)); mayBecome(was.Item, now.Item) {
				if bags[j] == nil {
					bags[j] = tokensOf(now)
				}
				scores[i][j] = score(was, now, tokens, bags[j])
			}
		}
	}
	partners := slices.Repeat([]int32{absent}, len(old))
	pairBest(scores, edit{0, int32(len(old)), 0, int32(len(fresh))}, func(i, j int32) {
		partners[i] = j
		found(old[i], fresh[j])
	})
	for i, row := range scores {
		if inDoubt(row, partners[i], partners) {
			doubted = append(doubted, old[i])
		}
	}
	return doubted
}

// clearLead is how much more alike an item's partner must be than any other.
const clearLead = 0.2

// inDoubt reports whether an item with these scores fits two new items about equally:
// its partner, if it has one, and one that is nobody's.
func inDoubt(scores []float64, partner int32, taken []int32) bool {
	var fitting []float64
	for j, s := range scores {
		if s > 0 && (int32(j) == partner || !slices.Contains(taken, int32(j))) {
			fitting = append(fitting, s)
		}
	}
	slices.Sort(fitting)
	best := len(fitting) - 1
	return best > 0 && fitting[best]-fitting[best-1] < clearLead
}

func mayBecome(was, now *outline.Item) bool {
	const role = outline.Comment | outline.Import | outline.Bullet
	return was.Flags&role == now.Flags&role && hasBlock(was) == hasBlock(now) && (!was.Is(outline.Import) || was.Name == now.Name)
}

// takesPlace reports whether now is a change of was, given only that it stands in its place.
func takesPlace(kind outline.Kind, was, now *outline.Item) bool {
	if was.Is(outline.Unique) || now.Is(outline.Unique) || kind == outline.Elements && !was.Is(outline.Comment) {
		return false
	}
	return mayBecome(was, now)
}

func hasBlock(item *outline.Item) bool { return blockOf(item) >= 0 }

// blockOf returns the first part that is a list of statements, or -1.
func blockOf(item *outline.Item) int {
	return slices.IndexFunc(item.Parts, func(p outline.Part) bool { return p.List != nil && p.List.Kind() == outline.Block })
}

// score is 0 for two items that are too unlike to be one.
func score(was, now outline.Node, old, fresh bag) float64 {
	likeness := old.likeness(fresh)
	switch {
	case was.Name != "" && was.Name == now.Name, likeness >= 0.5 && heading(was) == heading(now):
		return 1 + likeness
	case was.Is(outline.Unique) && now.Is(outline.Unique): // only a body shows a rename
		if len(old) < 4 || likeness < 0.7 {
			return 0
		}
		if strings.HasPrefix(now.Name, was.Name) { // the name only grew
			return likeness + clearLead
		}
	case likeness < 0.5:
		return 0
	}
	return likeness
}

// heading hashes what an item is known by: the words before its block, or else those
// up to its first argument or key. An "if" may become an "elif".
func heading(n outline.Node) uint64 {
	r := run{n, 0, int32(len(n.Parts))}
	for r.size() > 1 && slices.Contains([]string{"else", "elif", "if"}, r.token(0)) {
		r.first++
	}
	if block := blockOf(n.Item); block >= 0 {
		r.end = int32(block)
		return r.hash()
	}
	list := slices.IndexFunc(n.Parts, func(p outline.Part) bool { return p.List != nil && len(p.List.Items) > 0 })
	if list < 0 {
		return r.hash()
	}
	r.end = int32(list)
	return outline.Mix(r.hash(), n.Parts[list].List.Items[0].Hash)
}

// pairBest takes the best pair within the bounds, unless it has a rival, and goes on to both sides of it.
func pairBest(scores [][]float64, within edit, found func(i, j int32)) {
	var best float64
	var i, j int32
	rivalled := false
	for row := within.start; row < within.stop; row++ {
		for column := within.first; column < within.end; column++ {
			if s := scores[row][column]; s > best {
				best, i, j = s, row, column
				rivalled = false
			} else if s == best && (row == i || column == j) {
				rivalled = true
			}
		}
	}
	if best == 0 || rivalled {
		return
	}
	found(i, j)
	pairBest(scores, edit{within.start, i, within.first, j}, found)
	pairBest(scores, edit{i + 1, within.stop, j + 1, within.end}, found)
}

// pairByEdit finds items that the side changed past likeness, by an edit that the
// other side made too: only one new item in their place has all that this edit wrote.
func (s *side) pairByEdit(base outline.View, other *side) {
	linked := false
	known := sync.OnceValue(func() (all bag) { // a value that the list had already, such as "true", shows nothing
		for i := range base.Items {
			all = append(all, tokensOf(base.Node(i))...)
		}
		slices.Sort(all)
		return all
	})
	otherAdds := sync.OnceValue(other.additions)
	for _, gap := range s.edits {
		if int(gap.stop-gap.start)*int(gap.end-gap.first) > maxPairs {
			continue
		}
		for _, i := range unmatched(s.to, gap.start, gap.stop) {
			if other.to[i] == absent || other.Items[other.to[i]].Hash == base.Items[i].Hash {
				continue
			}
			was, edited := base.Node(int(i)), other.Node(int(other.to[i]))
			isTwin := func(j int32) bool { return otherAdds()[s.Items[j].Hash] }
			candidates := slices.DeleteFunc(unmatched(s.from, gap.first, gap.end), isTwin)
			if j := s.withEdit(was, edited, candidates); j != absent && len(tokensOf(edited).without(known())) > 0 {
				s.link(i, j)
				gap.first = j + 1
				linked = true
			}
		}
	}
	if linked {
		s.edits = edits(s.inPlace, len(s.Items))
	}
}

// additions returns the hashes of the side's new items.
func (s *side) additions() map[uint64]bool {
	added := map[uint64]bool{}
	for j, item := range s.Items {
		if s.from[j] == absent {
			added[item.Hash] = true
		}
	}
	return added
}

// withEdit returns the one candidate that has the tokens which edited gained over was,
// and at least two that it kept. Else it returns absent.
func (s *side) withEdit(was, edited outline.Node, candidates []int32) int32 {
	if len(candidates) == 0 {
		return absent
	}
	wanted := tokensOf(edited)
	written := wanted.without(tokensOf(was))
	candidates = slices.DeleteFunc(candidates, func(j int32) bool {
		now := s.Node(int(j))
		tokens := tokensOf(now)
		return !mayBecome(was.Item, now.Item) || len(written.without(tokens)) > 0 || wanted.common(tokens) < len(written)+2
	})
	if len(written) == 0 || len(candidates) != 1 {
		return absent
	}
	return candidates[0]
}

// checkDoubts refuses an edit of an item of which the other side has two likenesses.
// Nothing says which of them the edit is for.
func (l *listMerge) checkDoubts(s, editor *side) {
	for _, i := range s.doubted {
		old, j := l.base.Node(int(i)), editor.to[i]
		if j == absent || editor.Items[j].Hash == old.Hash || slices.ContainsFunc(s.Items, editor.Items[j].Same) {
			continue
		}
		reason := "has two versions of " + label(old) + ", which the task edits"
		if editor.isOurs {
			reason = "edited " + label(old) + ", of which the task has two versions"
		}
		l.refuse(&conflict{reason: reason, ours: l.ours.Text})
	}
}
