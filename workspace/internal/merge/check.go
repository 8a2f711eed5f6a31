package merge

import (
	"cmp"

	"agentd/workspace/internal/merge/outline"
)

// The checks look at a result and not at how it was made. Its outline is an
// update of ours, so they start from the items that the update had to parse.

// check refuses a result that is unsound in a way that neither side is. It is nil
// if the text has no outline.
func (a *attempt) check(trees three[*outline.Tree], result *outline.Tree) *conflict {
	if result != nil && result != trees.ours {
		if c := (&nameCheck{trees: trees}).scope(result.Root, nil); c != nil {
			return c
		}
	}
	if result == nil || !a.parses(trees, result) {
		if a.clash != nil {
			return &conflict{}
		}
		return &conflict{reason: "changed it too, and the two changes together are not valid " + a.language.Name}
	}
	if !a.language.Code {
		return nil
	}
	was, now := foldPair(trees.base.Root, result.Root)
	refused := cmp.Or(checkUses(trees, result, lostNames(nil, was, now, a.language, false)), checkImportsUsed(trees, a.edit, result))
	// Mostly no function has changed, and this is the only comparison that is made.
	if refused == nil && len(revisions(nil, a.language, was, now, false)) > 0 {
		refused = checkFunctions(trees, result)
	}
	return cmp.Or(refused, checkMethods(trees, result))
}

// parses reports whether the result parses, or one of the sides did not either.
func (a *attempt) parses(trees three[*outline.Tree], result *outline.Tree) bool {
	if a.syntax == untried {
		a.syntax = rejected
		if trees.ours.Parses() {
			a.syntax = accepted
		}
	}
	if a.syntax == rejected || result == trees.ours || result.ChangesParse() {
		return true
	}
	if trees.theirs.Parses() {
		return false
	}
	a.syntax = rejected
	return true
}

// nameCheck refuses a scope that has a name, or an enum a number, more often than on either side.
type nameCheck struct {
	trees three[*outline.Tree]
	// How often each side has a key in one scope at most. They are counted once the result has one twice.
	ours, theirs map[uint64]tally
}

type tally struct {
	most int
	code []byte // of an item with the key
}

func (nc *nameCheck) scope(scope outline.View, within []string) *conflict {
	counts := map[uint64]int{}
	var fresh []outline.Node
	var collect func(v outline.View) *conflict
	collect = func(v outline.View) *conflict {
		for n := range v.Fresh {
			if n.Is(outline.Unique) {
				fresh = append(fresh, n)
				counts[n.Key] = 0
				counts[n.Number] = 0
			}
			for inner := range n.Views {
				var c *conflict
				if inner.Hoists() {
					c = collect(inner)
				} else {
					c = nc.scope(inner, append(within[:len(within):len(within)], names(n.Item)...))
				}
				if c != nil {
					return c
				}
			}
		}
		return nil
	}
	if c := collect(scope); c != nil || len(fresh) == 0 {
		return c
	}
	delete(counts, 0)
	countNames(scope.List, counts)
	for _, n := range fresh {
		for i, key := range [...]uint64{n.Key, n.Number} {
			if counts[key] < 2 {
				continue
			}
			if nc.ours == nil {
				nc.ours = tallyNames(nc.trees.ours)
				nc.theirs = tallyNames(nc.trees.theirs)
			}
			if counts[key] > max(nc.ours[key].most, nc.theirs[key].most) {
				verb := [...]string{"also declares ", "also uses the value of "}[i]
				if key == outline.DefaultExport {
					verb = "also has a default export, beside "
				}
				return &conflict{reason: verb + label(n), ours: nc.ours[key].code, within: within}
			}
		}
	}
	return nil
}

// countNames counts, in the scope of a list, the keys and numbers that counts has.
func countNames(l *outline.List, counts map[uint64]int) {
	var filter uint64 // spares most items the look-up
	for key := range counts {
		filter |= 1 << (key % 64)
	}
	var found []*outline.Item
	for _, item := range l.Items {
		if !item.Is(outline.Hoisting) && item.Number == 0 && filter&(1<<(item.Key%64)) == 0 {
			continue
		}
		found = declared(found[:0], item)
		for _, it := range found {
			for _, key := range [...]uint64{it.Key, it.Number} {
				if key == 0 || filter&(1<<(key%64)) == 0 {
					continue
				}
				if n, ok := counts[key]; ok {
					counts[key] = n + 1
				}
			}
		}
	}
}

func tallyNames(tree *outline.Tree) map[uint64]tally {
	all := map[uint64]tally{}
	counts := map[uint64]int{}
	walk(tree.Root, func(v outline.View) {
		for i, item := range v.Items {
			for _, it := range declared(nil, item) {
				for _, key := range [...]uint64{it.Key, it.Number} {
					counts[key]++
					all[key] = tally{max(all[key].most, counts[key]), v.Node(i).Code()}
				}
			}
		}
		if len(counts) > 0 {
			counts = map[uint64]int{}
		}
	})
	return all
}
