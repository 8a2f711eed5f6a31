package merge

import (
	"bytes"
	"slices"

	"agentd/workspace/internal/merge/outline"
)

// Two changes to one expression may each be right and their sum wrong: one side
// mends "i < n" with "<=", and the other with "n+1".

// sides says who did something: one side, both or neither.
type sides struct{ ours, theirs bool }

func (s sides) any() bool { return s.ours || s.theirs }

// opposes reports whether one side did s and the other did other.
func (s sides) opposes(other sides) bool { return s.ours && other.theirs || s.theirs && other.ours }

// change says what happened to the parts of the base from first to end.
type change struct {
	first, end int32
	by         sides // each gave them a value of its own
	shared     bool  // both gave them the same one
	ports      sides // only took them to another library, as in the rest of the file
	adds       sides // passes more arguments
}

// valueChange says which sides changed a value within brackets. To pass one more
// argument changes none, nor does a change to a body or a collection.
func valueChange(n three[outline.Node], at entry) change {
	c := change{first: at.base, end: at.base + 1}
	if n.base.Parts[at.base].Class == outline.Literal {
		old, ours, theirs := n.base.PartHash(int(at.base)), n.ours.PartHash(int(at.ours)), n.theirs.PartHash(int(at.theirs))
		c.by = sides{ours != old && ours != theirs, theirs != old && ours != theirs}
	}
	base := n.base.Parts[at.base].List
	if base == nil || base.Kind() != outline.Arguments && base.Kind() != outline.Tuple {
		return c
	}
	ours, theirs := n.ours.Parts[at.ours].List, n.theirs.Parts[at.theirs].List
	if !slices.EqualFunc(ours.Items, theirs.Items, (*outline.Item).Same) {
		c.by = sides{!onlyAdds(base, ours), !onlyAdds(base, theirs)}
		c.adds = sides{len(ours.Items) > len(base.Items), len(theirs.Items) > len(base.Items)}
	}
	return c
}

// renames reports whether an edit of parts only puts one name for another, as the
// side did in other places too. That leaves the meaning of the expression alone.
func (m *treeMerge) renames(base, side run, isOurs bool) bool {
	text := m.trees.theirs.Root.Text
	if isOurs {
		text = m.trees.ours.Root.Text
	}
	old, fresh := base.name(), side.name()
	if old == nil || fresh == nil || !m.affordSearch() {
		return false
	}
	was := m.trees.base.Root.Text
	return countWord(was, old)-countWord(text, old) > 1 && countWord(text, fresh)-countWord(was, fresh) > 1
}

// isModule reports whether a run starts with an imported name that a dot follows.
func (m *treeMerge) isModule(r run) bool {
	if int(r.first)+1 == len(r.Parts) || r.token(1) != "." {
		return false
	}
	imports := func(item *outline.Item) bool { return item.Is(outline.Import) && brings(item, r.token(0)) }
	return slices.ContainsFunc(m.trees.ours.Root.Items, imports) || slices.ContainsFunc(m.trees.theirs.Root.Items, imports)
}

// countWord counts where word stands in text, and not within a longer one.
func countWord(text, word []byte) (count int) {
	for at := 0; len(word) > 0; {
		i := bytes.Index(text[at:], word)
		if i < 0 {
			break
		}
		start := at + i
		at = start + len(word)
		if (start == 0 || !isWord(text[start-1])) && (at == len(text) || !isWord(text[at])) {
			count++
		}
	}
	return count
}

func onlyAdds(base, side *outline.List) bool {
	rest := base.Items
	for _, item := range side.Items {
		if len(rest) > 0 && item.Hash == rest[0].Hash {
			rest = rest[1:]
		}
	}
	return len(rest) == 0
}

// sameExpression returns a part of an expression that each side changed in its own way, or absent.
func sameExpression(base outline.Node, changes []change) int32 {
	if base.Is(outline.Signature | outline.Import) {
		return absent
	}
	const reach = 8 // changes; it keeps the work linear on a very long line
	for j, b := range changes {
		for _, a := range slices.Backward(changes[max(0, j-reach):j]) {
			if separates(base, a.end, b.first) {
				break
			}
			if a.by.opposes(b.by) || a.mayBeReversed(b) || b.mayBeReversed(a) || a.replacesCallee(base, b) {
				return b.first
			}
		}
	}
	return absent
}

// mayBeReversed reports whether both sides made c, and one goes on to change the expression
// right beside it. "not ok" has all of "ok", and is not what the other side wanted.
func (c change) mayBeReversed(other change) bool {
	return c.shared && other.by.any() && max(c.first, other.first)-min(c.end, other.end) <= 2
}

// replacesCallee reports whether c makes a call go to another function, while the
// other side passes more arguments to the old one.
func (c change) replacesCallee(base outline.Node, arguments change) bool {
	bracket := arguments.first - 1
	inCallee := c.end == bracket || run{base, c.end, bracket}.name() != nil
	return inCallee && (c.by.opposes(arguments.adds) || c.ports.opposes(arguments.adds))
}

// separates reports whether the parts from first to end hold the end of an expression or a line.
func separates(n outline.Node, first, end int32) bool {
	if first >= end {
		return false
	}
	for i := int(first); i < int(end); i++ {
		token := string(n.Part(i))
		if token == "=" || token == ":=" || token == "=>" || token == "{" || token == ":" && n.Name != "" {
			return true
		}
	}
	from := n.Parts[max(first, 1)-1].End
	to := n.Parts[min(int(end), len(n.Parts)-1)].Start
	return from < to && hasNewline(n.Text[from:to])
}
