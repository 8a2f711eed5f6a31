package merge

import (
	"bytes"
	"iter"
	"sort"

	"github.com/cespare/xxhash/v2"

	"agentd/internal/lines"
)

// lineMerge is the first step: a text into which edits are merged by line.
//
// It keeps accepted edits apart, as hunks against an anchor text, and does not
// find them again by comparing. So edits to neighbouring or identical lines
// never blur into one, and a clash is laid at the door of the right edit.
type lineMerge struct {
	anchor  []byte
	hunks   []lines.Hunk // in order; insertions at one place in the order they came
	origins []*origin    // of each hunk
	past    *generation

	// Most edits share a base, so the hunks from the last one to anchor are kept.
	base     []byte
	baseID   uint64
	toAnchor []lines.Hunk
}

type origin struct {
	owner  string
	baseID uint64
}

// contact says how an edit that merged by line met what was there.
type contact struct {
	joined  bool // both sides inserted at one place, so the order is a guess
	shared  bool // both sides made one hunk
	touched bool // their hunks have no line between them
}

func newLineMerge(text []byte) lineMerge { return lineMerge{anchor: text} }

func (m lineMerge) text() []byte { return lines.Patch(m.anchor, m.hunks) }

// history says who wrote which part of the text.
func (m lineMerge) history() *generation {
	return m.past.then(m.hunks, func(i int) string { return m.origins[i].owner })
}

// replaced returns the merge of a text that another step made of old, by these hunks of owner's.
func (m lineMerge) replaced(owner string, old, text []byte, hunks []lines.Hunk) lineMerge {
	// Who puts a comma after an entry does not become its author.
	written := make([]lines.Hunk, len(hunks))
	for i, h := range hunks {
		written[i] = h.Trim(old)
	}
	next := lineMerge{anchor: text, past: m.history().then(written, func(int) string { return owner })}
	if len(m.hunks) == 0 && m.base != nil {
		next.base, next.baseID = m.base, m.baseID
		next.toAnchor = compose(m.toAnchor, hunks, text)
	}
	return next
}

// compose returns the hunks that do first and then second, which leads to text.
// Comparing the texts would cost more with every edit that is in them.
func compose(first, second []lines.Hunk, text []byte) (both []lines.Hunk) {
	grown, regrown := 0, 0 // by the hunks of first and of second so far
	for len(first)+len(second) > 0 {
		// Start and end count in the text between the two.
		var start, slack int
		if len(second) == 0 || len(first) > 0 && first[0].Start+grown <= second[0].Start {
			start, slack = first[0].Start+grown, first[0].Slack
		} else {
			start, slack = second[0].Start, second[0].Slack
		}
		h := lines.Hunk{Start: start - grown, Slack: slack}
		from, end := start+regrown, start
		for {
			if len(first) > 0 && first[0].Start+grown <= end {
				end = max(end, first[0].Start+grown+len(first[0].Text))
				grown += first[0].Growth()
				first = first[1:]
			} else if len(second) > 0 && second[0].Start <= end {
				end = max(end, second[0].End)
				regrown += second[0].Growth()
				second = second[1:]
			} else {
				break
			}
		}
		h.End = end - grown
		h.Text = text[from : end+regrown]
		both = append(both, h)
	}
	return both
}

// add merges the hunks of an edit of base, all or none.
func (m lineMerge) add(owner string, base []byte, edit []lines.Hunk) (_ lineMerge, met contact, _ *Clash) {
	if m.base == nil || !bytes.Equal(base, m.base) {
		m.base = base
		m.baseID = xxhash.Sum64(base)
		m.toAnchor = lines.Diff(base, m.anchor)
	}
	if m.mayContainEdit() {
		text := m.text()
		m = lineMerge{anchor: text, past: m.history(), base: base, baseID: m.baseID, toAnchor: lines.Diff(base, text)}
	}
	toAnchor := m.toAnchor
	var fresh []lines.Hunk
	for _, h := range edit {
		at := h.Start
		i, done := findClash(base, toAnchor, h)
		if done {
			met.shared = true
			continue
		}
		if i >= 0 {
			start := toAnchor[i].Start + growth(toAnchor[:i])
			with := m.past.blame(start, start+len(toAnchor[i].Text), narrow(base, toAnchor[i], h))
			return m, met, &Clash{with, sameLines(base, at), at}
		}
		met.note(toAnchor, h)
		shift := growth(toAnchor[:place(toAnchor, h)])
		h.Start, h.End = h.Start+shift, h.End+shift
		if i, done = findClash(m.anchor, m.hunks, h); done {
			met.shared = true
			continue
		} else if i >= 0 {
			return m, met, &Clash{m.origins[i].owner, sameLines(base, at), at}
		}
		met.note(m.hunks, h)
		h.Text = bytes.Clone(h.Text) // or it would keep the edit's whole text alive
		fresh = append(fresh, h)
	}
	hunks := make([]lines.Hunk, 0, len(m.hunks)+len(fresh))
	origins := make([]*origin, 0, cap(hunks))
	made := &origin{owner, m.baseID}
	from := 0
	for _, h := range fresh {
		to := place(m.hunks, h)
		hunks = append(append(hunks, m.hunks[from:to]...), h)
		origins = append(append(origins, m.origins[from:to]...), made)
		from = to
	}
	m.hunks, m.origins = append(hunks, m.hunks[from:]...), append(origins, m.origins[from:]...)
	return m, met, nil
}

// mayContainEdit reports whether the base may already contain an accepted edit: it
// differs from the anchor just where an edit from another base lies.
func (m lineMerge) mayContainEdit() bool {
	shift := 0
	for _, d := range m.toAnchor {
		start := d.Start + shift
		end := start + len(d.Text)
		shift += d.Growth()
		for i := range near(m.hunks, start-d.Slack, end) {
			if m.origins[i].baseID != m.baseID {
				return true
			}
		}
	}
	return false
}

// note records how h meets the others.
func (c *contact) note(others []lines.Hunk, h lines.Hunk) {
	for _, o := range near(others, h.Start-h.Slack, h.End) {
		c.touched = true
		if c.joined = c.joined || o.Start == o.End && h.Start == h.End; c.joined {
			return
		}
	}
}

func growth(hunks []lines.Hunk) (n int) {
	for _, h := range hunks {
		n += h.Growth()
	}
	return n
}

// place returns how many of hunks go before h, which overlaps none of them.
func place(hunks []lines.Hunk, h lines.Hunk) int {
	return sort.Search(len(hunks), func(i int) bool { return hunks[i].End > h.Start })
}

// near yields the hunks that touch the bytes from start to end, slack included.
func near(hunks []lines.Hunk, start, end int) iter.Seq2[int, lines.Hunk] {
	return func(yield func(int, lines.Hunk) bool) {
		for i := sort.Search(len(hunks), func(i int) bool { return hunks[i].End >= start }); i < len(hunks); i++ {
			h := hunks[i]
			if h.Start-h.Slack <= end {
				if !yield(i, h) {
					return
				}
			} else if h.Start < h.End {
				return // a later hunk with slack across this one would have clashed with it
			}
		}
	}
}

// findClash compares h with other hunks of the same text. It returns the index of
// one that it clashes with or -1, and whether one of them already makes h.
func findClash(text []byte, others []lines.Hunk, h lines.Hunk) (clash int, done bool) {
	clash = -1
	for i, o := range near(others, h.Start-h.Slack, h.End) {
		if includes(text, o, h) {
			return -1, true
		}
		if clash < 0 && (o.Start < h.End && h.Start < o.End || mayJump(o, h) || mayJump(h, o)) {
			clash = i
		}
	}
	return clash, false
}

// mayJump reports whether h could as well lie on the far side of the lines that
// o changes, so that merging the two would be a guess.
func mayJump(h, o lines.Hunk) bool {
	return o.Start < o.End && h.Start-h.Slack <= o.Start && o.End <= h.Start
}

// includes reports whether h is identical to o, or to the part of a line-for-line
// rewrite o that covers it.
func includes(text []byte, h, o lines.Hunk) bool {
	if h.Start == o.Start && h.End == o.End {
		return bytes.Equal(h.Text, o.Text)
	}
	if o.Start == o.End || o.Start < h.Start || o.End > h.End {
		return false
	}
	part := narrow(text, h, o)
	return part != nil && bytes.Equal(h.Text[part.Start:part.End], o.Text)
}

// narrow returns the part of h.Text that stands for the lines of o, or nil
// unless h rewrites line for line.
func narrow(text []byte, h, o lines.Hunk) *lines.Hunk {
	if lines.Count(text[h.Start:h.End]) != lines.Count(h.Text) {
		return nil
	}
	offset := func(at int) (n int) {
		for range lines.Count(text[h.Start:min(max(at, h.Start), h.End)]) {
			n += len(lines.First(h.Text[n:]))
		}
		return n
	}
	return &lines.Hunk{Start: offset(o.Start), End: offset(o.End)}
}
