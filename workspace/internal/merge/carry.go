package merge

import (
	"sync"

	"agentd/internal/lines"
	"agentd/workspace/internal/merge/outline"
)

// Some changes rewrite a line and leave its meaning alone: it goes into a block (wrap.go)
// or over to another library (port.go), or its call moves (keyword.go). To a diff that
// clashes with any edit of the line. So the edit is first carried over to the side that
// rewrote the line, and the two sides are then merged as usual.

// mergeCarried reports false unless that settles the whole merge.
func (a *attempt) mergeCarried(trees three[*outline.Tree]) ([]byte, bool) {
	if a.carried || !a.language.Code {
		return nil, false
	}
	t, ok := carryEdits(trees)
	if !ok {
		return nil, false
	}
	m := Merger{language: a.language, carried: true, text: t.base, lines: newLineMerge(t.base)}
	m, _ = m.Add("", t.base, t.ours)
	m, clash := m.Add("", t.base, t.theirs)
	return m.text, clash == nil
}

// carryEdits returns the sides with those edits carried over, and whether there were any.
func carryEdits(trees three[*outline.Tree]) (_ three[[]byte], carried bool) {
	base := trees.base.Root.Text
	// Finding a port reads whole outlines, so it waits for an overlap that nothing else settles.
	oursPort := sync.OnceValue(func() port { return newPort(trees.base, trees.ours) })
	theirsPort := sync.OnceValue(func() port { return newPort(trees.base, trees.theirs) })
	var ours, theirs []lines.Hunk
	for _, o := range overlaps(lines.Diff(base, trees.ours.Root.Text), lines.Diff(base, trees.theirs.Root.Text)) {
		part := o.texts(base)
		switch {
		case len(o.ours) == 0 || len(o.theirs) == 0:
		case len(o.ours) == 1 && carryIntoWrap(base, &o.ours[0], &o.theirs), len(o.theirs) == 1 && carryIntoWrap(base, &o.theirs[0], &o.ours):
			carried = true
		case carryKeyword(part.base, &part.ours, part.theirs), oursPort().carry(part.base, &part.ours, part.theirs):
			o.ours, o.theirs = []lines.Hunk{{Start: o.start, End: o.end, Text: part.ours}}, nil
			carried = true
		case carryKeyword(part.base, &part.theirs, part.ours), theirsPort().carry(part.base, &part.theirs, part.ours):
			o.ours, o.theirs = nil, []lines.Hunk{{Start: o.start, End: o.end, Text: part.theirs}}
			carried = true
		}
		ours = append(ours, o.ours...)
		theirs = append(theirs, o.theirs...)
	}
	return three[[]byte]{base, lines.Patch(base, ours), lines.Patch(base, theirs)}, carried
}
