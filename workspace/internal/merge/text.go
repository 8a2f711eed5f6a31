package merge

import (
	"bytes"
	"slices"

	"agentd/internal/lines"
)

// textKind says how far a text without an outline may be taken apart.
type textKind uint8

const (
	plainText    textKind = iota // a file in no known language
	proseText                    // a paragraph, comment or docstring
	stringText                   // a string of one line that lists names
	verbatimText                 // a string or code sample: only whole lines merge
	unionText                    // lines that clash are all kept
)

// overlap is a stretch of the base with the hunks that each side made in it.
type overlap struct {
	start, end   int
	ours, theirs []lines.Hunk
}

// overlaps groups the hunks that cannot be applied one by one: they share a line,
// insert at one place, or could be in either order.
func overlaps(ours, theirs []lines.Hunk) (all []overlap) {
	for len(ours)+len(theirs) > 0 {
		var h lines.Hunk
		isOurs := len(theirs) == 0 || len(ours) > 0 && ours[0].Start+ours[0].End <= theirs[0].Start+theirs[0].End
		if isOurs {
			h, ours = ours[0], ours[1:]
		} else {
			h, theirs = theirs[0], theirs[1:]
		}
		next := overlap{start: h.Start, end: h.End, theirs: []lines.Hunk{h}}
		if isOurs {
			next.ours, next.theirs = next.theirs, nil
		}
		for len(all) > 0 && all[len(all)-1].meets(next, h) {
			last := all[len(all)-1]
			all = all[:len(all)-1]
			next = overlap{min(last.start, next.start), max(last.end, next.end), append(last.ours, next.ours...), append(last.theirs, next.theirs...)}
		}
		all = append(all, next)
	}
	return all
}

// meets reports whether next, which ends with the hunk h, belongs to o.
func (o overlap) meets(next overlap, h lines.Hunk) bool {
	return next.start < o.end || o.start == next.end || mayJump(h, lines.Hunk{Start: o.start, End: o.end})
}

// texts returns what stands in the stretch on each side.
func (o overlap) texts(base []byte) three[[]byte] {
	side := func(hunks []lines.Hunk) (text []byte) {
		at := o.start
		for _, h := range hunks {
			text = append(append(text, base[at:h.Start]...), h.Text...)
			at = h.End
		}
		return append(text, base[at:o.end]...)
	}
	return three[[]byte]{base[o.start:o.end], side(o.ours), side(o.theirs)}
}

// mergeText merges by line, and looks closer where both sides changed the same lines.
func mergeText(t three[[]byte], kind textKind) ([]byte, *conflict) {
	out := make([]byte, 0, len(t.ours)+max(0, len(t.theirs)-len(t.base)))
	at, shift := 0, 0
	for _, o := range overlaps(lines.Diff(t.base, t.ours), lines.Diff(t.base, t.theirs)) {
		part := o.texts(t.base)
		text, refused := mergeLines(part, kind)
		if refused != nil {
			refused.base = part.base
			refused.ours = t.ours[o.start+shift:][:len(part.ours)]
			return nil, refused
		}
		out = append(append(out, t.base[at:o.start]...), text...)
		at = o.end
		shift += growth(o.ours)
	}
	return append(out, t.base[at:]...), nil
}

func mergeLines(t three[[]byte], kind textKind) ([]byte, *conflict) {
	if text, ok := pickText(t); ok {
		return text, nil
	}
	switch {
	case kind == unionText:
		return slices.Concat(t.ours, withoutCommonStart(t.theirs, t.ours)), nil
	case len(t.base) == 0 && kind == proseText:
		return joinProse(t.ours, t.theirs)
	case len(t.base) == 0:
		return joinLines(t.ours, t.theirs)
	case kind != verbatimText:
		if text, ok := mergeWords(t, kind); ok {
			return text, nil
		}
	}
	// Both may mend the last line of a passage alike, and go on with lines of their own.
	if shared := lines.First(t.ours); kind == proseText && bytes.HasPrefix(t.theirs, shared) && sameWording(t.base, shared) {
		text, refused := joinProse(t.ours[len(shared):], t.theirs[len(shared):])
		return slices.Concat(shared, text), refused
	}
	return nil, &conflict{}
}

// joinLines joins what both sides inserted at one place.
func joinLines(ours, theirs []byte) ([]byte, *conflict) {
	switch {
	case holdsLines(ours, theirs):
		return ours, nil
	case holdsLines(theirs, ours):
		return theirs, nil
	case len(ours) < 4*len(theirs) && wordsOf(ours).isVersionOf(wordsOf(theirs)):
		return nil, anotherText(ours)
	}
	return slices.Concat(ours, theirs), nil
}

func anotherText(ours []byte) *conflict {
	return &conflict{reason: "adds " + quote(string(ours)) + " in another form"}
}

// holdsLines reports whether the lines of part stand together in text.
func holdsLines(text, part []byte) bool {
	return bytes.HasPrefix(text, part) || bytes.Contains(text, append([]byte{'\n'}, part...))
}

// withoutCommonStart returns text without the lines that other starts with too.
func withoutCommonStart(text, other []byte) []byte {
	for len(text) > 0 && bytes.Equal(lines.First(text), lines.First(other)) {
		n := len(lines.First(text))
		text = text[n:]
		other = other[n:]
	}
	return text
}

// pickText merges a text as a whole, which works unless both sides changed it differently.
func pickText(t three[[]byte]) ([]byte, bool) {
	if bytes.Equal(t.base, t.theirs) {
		return t.ours, true
	}
	if bytes.Equal(t.base, t.ours) {
		return t.theirs, true
	}
	return t.ours, bytes.Equal(t.ours, t.theirs)
}
