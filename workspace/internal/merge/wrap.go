package merge

import (
	"bytes"
	"slices"

	"agentd/internal/lines"
)

// One side puts statements under a "try", a "with" or an "if", and the other edits one of them.

// wrap is the lines of the base from start to end, which a hunk has at an offset, one step further in.
type wrap struct {
	start, end, offset int
	step               []byte
}

// maxWrapBytes bounds the hunks that are searched for one.
const maxWrapBytes = 32 << 10

// findWrap returns the first run of lines that the hunk only indents. It has no step if there is none.
func findWrap(base []byte, h lines.Hunk) (w wrap) {
	old := base[h.Start:h.End]
	// An "else" is another way, which would go without the edit.
	if max(len(old), len(h.Text)) > maxWrapBytes || countWord(h.Text, []byte("else")) > countWord(old, []byte("else")) {
		return w
	}
	w.end = h.Start
	var rest []byte // of the hunk's text, after the lines that were found
	for line := range bytes.Lines(old) {
		if len(w.step) == 0 {
			w.start = w.end
			w.offset, w.step = findIndented(h.Text, line)
			rest = h.Text[w.offset:]
		}
		var found bool
		if rest, found = bytes.CutPrefix(rest, indented(line, w.step)); !found && len(w.step) > 0 {
			break
		}
		w.end += len(line)
	}
	return w
}

// findIndented returns where text has the line with a step of space before it, if it has its code only once.
func findIndented(text, line []byte) (offset int, step []byte) {
	code := bytes.TrimLeft(line, " \t")
	if len(wordsOf(code)) == 0 || bytes.Count(text, code) != 1 {
		return 0, nil
	}
	at := bytes.Index(text, code)
	offset = bytes.LastIndexByte(text[:at], '\n') + 1
	step, ok := bytes.CutSuffix(text[offset:at+len(code)], line)
	if !ok || len(bytes.TrimSpace(step)) > 0 {
		return 0, nil
	}
	return offset, step
}

// carryIntoWrap moves the edits of lines that the wrapper only indents into its text.
func carryIntoWrap(base []byte, wrapper *lines.Hunk, edits *[]lines.Hunk) bool {
	w := findWrap(base, *wrapper)
	var inside, outside []lines.Hunk
	for _, h := range lineByLine(base, *edits) {
		// What is inserted at an end of the lines could be meant for either side of the wrap.
		within := h.Start >= w.start && h.End <= w.end && h.End > w.start && h.Start < w.end
		// A wrapper that has the new code already keeps the old beside it on purpose.
		known := h.Start < h.End && bytes.Contains(wrapper.Text, bytes.TrimSpace(h.Text))
		if within && !known && mayIndent(base[h.Start:h.End], h.Text) {
			inside = append(inside, lines.Hunk{Start: h.Start - w.start, End: h.End - w.start, Text: h.Text})
		} else {
			outside = append(outside, h)
		}
	}
	if len(w.step) == 0 || len(inside) == 0 {
		return false
	}
	old := base[w.start:w.end]
	after := wrapper.Text[w.offset+len(indented(old, w.step)):]
	wrapper.Text = slices.Concat(wrapper.Text[:w.offset], indented(lines.Patch(old, inside), w.step), after)
	*edits = outside
	return true
}

// mayIndent reports whether an edit from old to fresh means the same inside a wrap.
func mayIndent(old, fresh []byte) bool {
	opened := func(text []byte) (blocks int) {
		for line := range bytes.Lines(text) {
			if line = bytes.TrimSpace(line); bytes.HasSuffix(line, []byte(":")) || bytes.HasSuffix(line, []byte("{")) {
				blocks++
			}
		}
		return blocks
	}
	switch {
	case len(fresh) == 0: // the wrap may be there for the very thing that is deleted
		return false
	case len(old) > 0 && opened(fresh) > opened(old): // of two wraps, either could be the outer one
		return false
	}
	// Indenting the lines of a string would change its value.
	return !bytes.ContainsRune(fresh, '`') && !bytes.Contains(fresh, []byte(`"""`)) && !bytes.Contains(fresh, []byte("'''"))
}

// lineByLine divides each hunk that rewrites line for line, each in much its old form.
func lineByLine(base []byte, hunks []lines.Hunk) (all []lines.Hunk) {
	for _, h := range hunks {
		var pieces []lines.Hunk
		at, text := h.Start, h.Text
		for at < h.End && len(text) > 0 {
			old, fresh := lines.First(base[at:]), lines.First(text)
			if wordsOf(old).likeness(wordsOf(fresh)) < 0.5 {
				break
			}
			pieces = append(pieces, lines.Hunk{Start: at, End: at + len(old), Text: fresh})
			at += len(old)
			text = text[len(fresh):]
		}
		if at < h.End || len(text) > 0 {
			pieces = []lines.Hunk{h}
		}
		all = append(all, pieces...)
	}
	return all
}

func indented(text, step []byte) (out []byte) {
	for line := range bytes.Lines(text) {
		if len(bytes.TrimSpace(line)) > 0 {
			out = append(out, step...)
		}
		out = append(out, line...)
	}
	return out
}
