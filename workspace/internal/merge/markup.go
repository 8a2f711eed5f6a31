package merge

import "bytes"

// markup dresses the words of prose, and says nothing itself.
const markup = "`*_."

// layoutAt returns the characters that only lay out a text, after a spread start of it.
// In prose that is markup too, but in its code a dot or a star is part of a name.
func layoutAt(before []byte, kind textKind) string {
	const space = " \t\n"
	if kind != proseText {
		return space
	}
	if ticks := bytes.FieldsFunc(gather(before), func(r rune) bool { return r != '`' }); len(ticks)%2 == 1 {
		return space + "`"
	}
	return space + markup
}

// cutMarkup divides a spread text into its words and its markup. Space is in neither.
func cutMarkup(text []byte) (wording, marks []byte) {
	for token := range bytes.Lines(text) {
		if code := bytes.TrimSpace(token); len(bytes.Trim(code, markup)) > 0 {
			wording = append(wording, token...)
		} else {
			marks = append(marks, code...)
		}
	}
	return wording, marks
}

// pickMarkup merges the words that both sides wrote, if only one of them changed the markup too.
// The texts are spread.
func pickMarkup(t three[[]byte]) ([]byte, bool) {
	var wording, marks three[[]byte]
	_, marks.base = cutMarkup(t.base)
	wording.ours, marks.ours = cutMarkup(t.ours)
	wording.theirs, marks.theirs = cutMarkup(t.theirs)
	switch {
	case !bytes.Equal(wording.ours, wording.theirs) || bytes.Equal(marks.ours, marks.theirs):
		return nil, false
	case bytes.Equal(marks.base, marks.theirs):
		return t.ours, true
	}
	return t.theirs, bytes.Equal(marks.base, marks.ours)
}

// sameWording reports whether two pieces of prose differ only in layout and markup.
func sameWording(a, b []byte) bool {
	x, _ := cutMarkup(spread(a))
	y, _ := cutMarkup(spread(b))
	return bytes.Equal(x, y)
}
