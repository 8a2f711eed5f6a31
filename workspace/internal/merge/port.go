package merge

import (
	"bytes"
	"slices"

	"agentd/internal/lines"
	"agentd/workspace/internal/merge/outline"
)

// One side takes a whole file from one library to another, and the other edits an
// argument in one of those calls. The first passes that argument on as it was, so
// the edited one does as well.

// port holds the names that a side no longer imports or uses.
type port map[string]bool

func newPort(base, side *outline.Tree) port {
	p := port{}
	for _, s := range lostNames(nil, base.Root, side.Root, base.Language, false) {
		if !s.member && s.count(side) == 0 && s.uses(base) > 1 { // to replace a single call is to change what it does
			p[s.text] = true
		}
	}
	return p
}

// carry makes in the ported lines the edit that leads from base to edited, or reports false.
func (p port) carry(base []byte, ported *[]byte, edited []byte) bool {
	if len(p) == 0 || max(len(base), len(*ported), len(edited)) > maxWordBytes {
		return false
	}
	old := spread(base)
	porting, edit := lines.Diff(old, spread(*ported)), lines.Diff(old, spread(edited))
	if !slices.ContainsFunc(porting, func(h lines.Hunk) bool { return p.isIn(old[h.Start:h.End]) }) || !keepsArguments(old, edit) {
		return false
	}
	for _, h := range edit {
		sameArgument := func(o lines.Hunk) bool {
			from, to := min(h.End, o.End), max(h.Start, o.Start)
			return from >= to || !bytes.ContainsAny(old[from:to], ",(")
		}
		if slices.ContainsFunc(porting, sameArgument) {
			return false
		}
	}
	both := slices.SortedFunc(slices.Values(slices.Concat(porting, edit)), func(a, b lines.Hunk) int { return a.Start - b.Start })
	*ported = gather(lines.Patch(old, both))
	return true
}

// isIn reports whether a spread text has one of the names.
func (p port) isIn(text []byte) bool {
	return slices.ContainsFunc(bytes.Fields(text), func(word []byte) bool { return p[string(word)] })
}

// keepsArguments reports whether the hunks of a spread text add and remove no argument and no line.
func keepsArguments(old []byte, edit []lines.Hunk) bool {
	var removed, written []byte
	for _, h := range edit {
		removed = append(removed, gather(old[h.Start:h.End])...)
		written = append(written, gather(h.Text)...)
	}
	return isOneValue(removed) && isOneValue(written)
}

// isOneValue reports whether code is on one line, and has commas only within its own brackets.
func isOneValue(code []byte) bool {
	depth := 0
	for _, c := range code {
		switch c {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth--
		}
		if c == '\n' || depth < 0 || c == ',' && depth == 0 {
			return false
		}
	}
	return depth == 0
}
