// Package lines compares texts line by line. Positions are byte
// offsets, so a small edit to a large file costs little more than comparing it.
//
// It has its own diff because a merge needs what a diff for display does not:
// small hunks however many there are, and one canonical place for an edit among
// lines that look alike.
package lines

import (
	"bytes"
	"slices"
)

// Hunk replaces the whole lines from Start to End of an old text with Text.
type Hunk struct {
	Start, End int
	Text       []byte
	// Slack is how many bytes of lines before Start could as well lie after
	// the hunk: among repeated lines, the texts do not say where it was made.
	Slack int
}

// Diff returns the hunks that turn a into b, in order, none touching another.
func Diff(a, b []byte) []Hunk { return canonicalize(a, diff(nil, a, b, 0)) }

// diff appends the hunks from a to b. The part a starts at offset in the old text.
func diff(hunks []Hunk, a, b []byte, offset int) []Hunk {
	head, tail := commonEnds(a, b)
	a = a[head : len(a)-tail]
	b = b[head : len(b)-tail]
	offset += head
	switch {
	case len(a) == 0 && len(b) == 0:
		return hunks
	case len(a) == 0 || len(b) == 0:
		return append(hunks, Hunk{Start: offset, End: offset + len(a), Text: b})
	}
	if l, ok := findLandmark(a, b); ok {
		hunks = diff(hunks, a[:l.a], b[:l.b], offset)
		return diff(hunks, a[l.a+l.size:], b[l.b+l.size:], offset+l.a+l.size)
	}
	ids := map[string]int32{}
	x, xAt := split(a, ids)
	y, yAt := split(b, ids)
	for _, s := range align(x, y, len(ids)) {
		hunks = append(hunks, Hunk{Start: offset + xAt[s.x0], End: offset + xAt[s.x1], Text: b[yAt[s.y0]:yAt[s.y1]]})
	}
	return hunks
}

// Patch applies ordered hunks to a.
func Patch(a []byte, hunks []Hunk) []byte {
	size := len(a)
	for _, h := range hunks {
		size += h.Growth()
	}
	out, at := make([]byte, 0, size), 0
	for _, h := range hunks {
		out = append(append(out, a[at:h.Start]...), h.Text...)
		at = h.End
	}
	return append(out, a[at:]...)
}

// Count returns the number of lines in text; the last needs no newline.
func Count(text []byte) int {
	n := bytes.Count(text, []byte{'\n'})
	if !startsLine(text, len(text)) {
		n++
	}
	return n
}

// Growth is how many bytes the hunk adds.
func (h Hunk) Growth() int { return len(h.Text) - (h.End - h.Start) }

func startsLine(text []byte, at int) bool { return at == 0 || text[at-1] == '\n' }

// First returns the first line of text, with its end.
func First(text []byte) []byte {
	if i := bytes.IndexByte(text, '\n'); i >= 0 {
		return text[:i+1]
	}
	return text
}

func lastLine(text []byte) []byte {
	return text[bytes.LastIndexByte(text[:max(len(text)-1, 0)], '\n')+1:]
}

// commonEnds measures the whole lines that a and b start and end with.
func commonEnds(a, b []byte) (head, tail int) {
	head = commonHead(a, b)
	return head, commonTail(a[head:], b[head:])
}

// strides are the sizes of the blocks that are compared at once, largest first.
var strides = [...]int{2048, 64, 1}

func commonHead(a, b []byte) int {
	return bytes.LastIndexByte(a[:equalHead(a, b)], '\n') + 1
}

func commonTail(a, b []byte) int {
	tail := equalTail(a, b)
	if !startsLine(a, len(a)-tail) || !startsLine(b, len(b)-tail) {
		tail -= len(First(a[len(a)-tail:]))
	}
	return tail
}

// equalHead counts the bytes that a and b start with.
func equalHead(a, b []byte) (head int) {
	n := min(len(a), len(b))
	for _, step := range strides {
		for head+step <= n && bytes.Equal(a[head:head+step], b[head:head+step]) {
			head += step
		}
	}
	return head
}

// equalTail counts the bytes that a and b end with.
func equalTail(a, b []byte) (tail int) {
	n := min(len(a), len(b))
	for _, step := range strides {
		for tail+step <= n && bytes.Equal(a[len(a)-tail-step:len(a)-tail], b[len(b)-tail-step:len(b)-tail]) {
			tail += step
		}
	}
	return tail
}

// split numbers the lines of text, equal lines alike, and returns where each
// starts and where the last ends.
func split(text []byte, ids map[string]int32) (numbers []int32, offsets []int) {
	from := 0
	offsets = []int{from}
	for line := range bytes.Lines(text) {
		id, ok := ids[string(line)]
		if !ok {
			id = int32(len(ids))
			ids[string(line)] = id
		}
		from += len(line)
		numbers, offsets = append(numbers, id), append(offsets, from)
	}
	return numbers, offsets
}

// canonicalize gives each pure insertion or deletion its canonical place: joined to a
// neighbour if it can slide that far, else as far down as it goes.
func canonicalize(a []byte, hunks []Hunk) []Hunk {
	var out []Hunk
	for i, h := range hunks {
		low, high := 0, len(a)
		if i+1 < len(hunks) {
			high = hunks[i+1].Start
		}
		if len(out) > 0 {
			last := &out[len(out)-1]
			low = last.End
			if up := h.slideUp(a, low); up.Start == low {
				h = Hunk{Start: last.Start, End: up.End, Text: slices.Concat(last.Text, up.Text)}
				out, low = out[:len(out)-1], 0
			}
		}
		h = h.slideDown(a, high)
		h.Slack = max(0, h.Start-h.slideUp(a, low).End)
		out = append(out, h)
	}
	return out
}

func (h Hunk) slideDown(a []byte, high int) Hunk {
	for h.End < high {
		line := First(a[h.End:])
		switch {
		case !startsLine(line, len(line)):
			return h
		case h.Start == h.End && bytes.HasPrefix(h.Text, line):
			h.Text = slices.Concat(h.Text[len(line):], line)
		case len(h.Text) > 0 || !bytes.HasPrefix(a[h.Start:h.End], line):
			return h
		}
		h.Start, h.End = h.Start+len(line), h.End+len(line)
	}
	return h
}

func (h Hunk) slideUp(a []byte, low int) Hunk {
	for h.Start > low {
		line := lastLine(a[:h.Start])
		switch {
		case h.Start == h.End && bytes.Equal(lastLine(h.Text), line):
			h.Text = slices.Concat(line, h.Text[:len(h.Text)-len(line)])
		case len(h.Text) > 0 || !bytes.Equal(lastLine(a[h.Start:h.End]), line):
			return h
		}
		h.Start, h.End = h.Start-len(line), h.End-len(line)
	}
	return h
}
