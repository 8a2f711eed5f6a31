package workspace

import (
	"bytes"
	"slices"

	"agentd/internal/lines"
)

// A file may hold an edit's new lines already: the user has taken them from the
// diff or from another branch, or an undo meets a copy that never lost them. A merge
// sees that only if their neighbours are as they were. Otherwise it takes them for a
// new insertion, and the file has them twice. So they are taken out of the edit first.

// outstanding returns an edit without the insertions that f has in their place
// already. It reports false if f has only a part of one.
func outstanding(f *File, e Edit) (_ Edit, ok bool) {
	if !plainFiles(f, e.Base, e.New) || same(f, e.Base) {
		return e, true
	}
	next, ok := withoutPresent(e.Base.Data, lines.Diff(e.Base.Data, e.New.Data), lines.Diff(e.Base.Data, f.Data), telling)
	if ok && next != nil {
		e.New = &File{Data: next, Mode: e.New.Mode}
	}
	return e, ok
}

// beyondRewrites is outstanding for the texts of any merge. Two sides may well add
// like lines at one place, which the merge joins. So it looks only where ours has
// rewritten the lines beside an insertion, and only for lines that the base lacks.
func beyondRewrites(base, ours, theirs []byte) (_ []byte, ok bool) {
	edit := lines.Diff(base, theirs)
	shared := func(line string) bool {
		return telling(line) && bytes.Contains(ours, []byte(line)) && !bytes.Contains(base, []byte(line))
	}
	// To compare ours with the base costs more with every edit that it holds.
	if !slices.ContainsFunc(edit, func(h lines.Hunk) bool { return h.Start == h.End && hasLine(h.Text, shared) }) {
		return theirs, true
	}
	rewrites := slices.DeleteFunc(lines.Diff(base, ours), func(h lines.Hunk) bool { return h.Start == h.End })
	next, ok := withoutPresent(base, edit, rewrites, shared)
	if next == nil {
		return theirs, ok
	}
	return next, ok
}

// withoutPresent applies an edit to base, but for the new lines that the other hunks
// put beside them. It returns nil if there are none of those, and false if they make
// only a part of an insertion. Only lines that count show that.
func withoutPresent(base []byte, edit, others []lines.Hunk, counts func(line string) bool) (_ []byte, ok bool) {
	var rest []lines.Hunk
	found := false
	for _, h := range edit {
		there := []byte("\n")
		for _, other := range others {
			// Two hunks that replace one line are for the merge to compare.
			if other.Start-other.Slack <= h.End && h.Start-h.Slack <= other.End && (h.Start == h.End || other.Start == other.End) {
				there = append(there, other.Text...)
			}
		}
		has := func(text string) bool { return bytes.Contains(there, []byte("\n"+text)) }
		switch {
		case !hasLine(h.Text, func(line string) bool { return has(line) && counts(line) }):
		case has(string(h.Text)):
			h.Text = nil
			found = true
		case h.Start == h.End:
			return nil, false
		}
		rest = append(rest, h)
	}
	if !found {
		return nil, true
	}
	return lines.Patch(base, rest), true
}

func hasLine(text []byte, wanted func(line string) bool) bool {
	for line := range bytes.Lines(text) {
		if wanted(string(line)) {
			return true
		}
	}
	return false
}
