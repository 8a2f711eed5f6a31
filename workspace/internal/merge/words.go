package merge

import (
	"bytes"
	"slices"

	"agentd/internal/lines"
)

// maxWordBytes bounds the lines that are merged by word.
const maxWordBytes = 16 << 10

// mergeWords merges lines that both sides changed, if they changed different
// sentences or fields. Two changes to one sentence are two wordings of it, and
// their sum is a third that nobody wrote.
func mergeWords(t three[[]byte], kind textKind) ([]byte, bool) {
	if max(len(t.base), len(t.ours), len(t.theirs)) > maxWordBytes || len(t.ours) == 0 || len(t.theirs) == 0 {
		return nil, false
	}
	base := spread(t.base)
	ours, theirs := lines.Diff(base, spread(t.ours)), lines.Diff(base, spread(t.theirs))
	enumerates := kind != plainText && isEnumeration(t.base) && !movesName(base, ours) && !movesName(base, theirs)
	added := map[string]int{} // where each new name is listed
	var out []byte
	at := 0
	oursEnd, theirsEnd := -1, -1 // of the latest rewording that only that side made
	for _, o := range overlaps(ours, theirs) {
		part := o.texts(base)
		text, ok := pickText(part)
		shared := bytes.Equal(part.ours, part.theirs)
		if !ok && kind == proseText {
			text, ok = pickMarkup(part)
			shared = ok
		}
		if !ok && enumerates && len(part.base) == 0 {
			text, ok = joinEnumerated(part.ours, part.theirs)
		}
		if !ok && kind == proseText && len(part.base) == 0 {
			text, ok = joinSentences(gather(base[:o.start]), part.ours, part.theirs)
		}
		if !ok {
			return nil, false
		}
		old, fresh := gather(part.base), gather(text)
		listed := enumerates && (len(old) == 0 || len(fresh) == 0) && isEnumerated(slices.Concat(old, fresh))
		if name := string(bytes.Trim(fresh, ", ")); listed && len(old) == 0 {
			if end, twice := added[name]; twice && !divides(gather(base[:o.start]), len(gather(base[:end]))) {
				return nil, false // the sentence would list it twice
			}
			added[name] = o.end
		}
		if !shared && !listed && rewords(old, fresh, layoutAt(base[:o.start], kind)) {
			own, other := &oursEnd, theirsEnd
			if len(o.ours) == 0 {
				own, other = &theirsEnd, oursEnd
			}
			if other >= 0 && !divides(gather(base[:o.start]), len(gather(base[:other]))) {
				return nil, false
			}
			*own = o.end
		}
		out = append(append(out, base[at:o.start]...), text...)
		at = o.end
	}
	return gather(append(out, base[at:]...)), true
}

// rewords reports whether a change is more than one of layout.
func rewords(old, fresh []byte, layout string) bool {
	changed := bytes.ReplaceAll(slices.Concat(old, fresh), []byte("\r\n"), nil)
	return len(bytes.Trim(changed, layout)) > 0
}

// isEnumeration reports whether a text lists names, as in "one of json, yaml, toml"
// and "one of: json, yaml", or fields, as in f"Point(x={x})".
func isEnumeration(text []byte) bool {
	before, rest, _ := bytes.Cut(text, []byte(", "))
	colon := bytes.LastIndex(before, []byte(": "))
	if len(rest) > 0 && colon >= 0 && isName(before[colon+2:]) || bytes.Contains(text, []byte("={")) {
		return true
	}
	for len(rest) > 0 {
		item, more, found := bytes.Cut(rest, []byte(", "))
		if found && isName(item) {
			return true
		}
		rest = more
	}
	return false
}

// movesName reports whether the hunks take a word from one place of a spread text and put it at
// another. A list in a new order is a new wording: a name that it moves would outlive the
// other side's deletion, and one that the other side adds would be out of order.
func movesName(base []byte, hunks []lines.Hunk) bool {
	taken := map[string]bool{}
	for _, h := range hunks {
		for word := range bytes.FieldsSeq(base[h.Start:h.End]) {
			taken[string(word)] = isName(word)
		}
	}
	return slices.ContainsFunc(hunks, func(h lines.Hunk) bool {
		return slices.ContainsFunc(bytes.Fields(h.Text), func(word []byte) bool { return taken[string(word)] })
	})
}

// isEnumerated reports whether text is whole names of an enumeration, each with a comma before it or each with one after.
func isEnumerated(text []byte) bool {
	names, ok := bytes.CutPrefix(text, []byte(", "))
	if !ok {
		names, ok = bytes.CutSuffix(text, []byte(", "))
	}
	for name := range bytes.SplitSeq(names, []byte(", ")) {
		name, _, _ = bytes.Cut(name, []byte(" (")) // a remark on it
		ok = ok && isName(withoutValue(name))
	}
	return ok
}

// withoutValue cuts a field such as "x={self.x}" down to its name.
func withoutValue(field []byte) []byte {
	name, _, _ := bytes.Cut(field, []byte("={"))
	return name
}

func isName(text []byte) bool {
	text = bytes.Trim(text, "`'\"")
	return len(text) > 0 && isWord(text[0]) && !slices.ContainsFunc(text, func(c byte) bool { return !isWord(c) && c != '-' })
}

// joinEnumerated joins the names that both sides put at one place. The texts are spread.
func joinEnumerated(ours, theirs []byte) ([]byte, bool) {
	a, b := gather(ours), gather(theirs)
	if !isEnumerated(a) || !isEnumerated(b) || (a[0] == ',') != (b[0] == ',') {
		return nil, false
	}
	if holdsLines(ours, theirs) {
		return ours, true
	}
	x, y := wordsOf(withoutValue(a)), wordsOf(withoutValue(b))
	return slices.Concat(ours, theirs), x.common(y) < min(len(x), len(y))
}

// joinSentences joins the whole sentences that both sides put after one. Their texts are spread.
func joinSentences(before, ours, theirs []byte) ([]byte, bool) {
	isWhole := func(text []byte) bool {
		text = bytes.TrimSpace(text)
		return len(text) > 1 && text[0] >= 'A' && text[0] <= 'Z' && text[len(text)-1] == '.'
	}
	a, b := gather(ours), gather(theirs)
	between := bytes.HasSuffix(bytes.TrimSpace(before), []byte("."))
	return slices.Concat(ours, theirs), between && isWhole(a) && isWhole(b) && !wordsOf(a).isVersionOf(wordsOf(b))
}

// divides reports whether a sentence or a field ends in text, at or after from.
func divides(text []byte, from int) bool {
	depth := 0
	for i, c := range text {
		spaced := i+1 < len(text) && text[i+1] == ' '
		ends := false
		switch c {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth--
		case '\n', '\t', '|', ';':
			ends = true
		case '.', '!', '?':
			ends = spaced
		case ',': // of a list or a table, and not of a sentence or a number
			ends = depth > 0 || i+1 < len(text) && !spaced && (text[i+1] < '0' || text[i+1] > '9')
		}
		if ends && i >= from {
			return true
		}
	}
	return false
}

// spread puts each word and each other byte on a line of its own, so that the
// diff of lines compares them. A line end becomes an empty line.
func spread(text []byte) []byte {
	out := make([]byte, 0, 2*len(text))
	for i, c := range text {
		if c != '\n' {
			out = append(out, c)
		}
		if i+1 == len(text) || !inWord(text, i) || !inWord(text, i+1) {
			out = append(out, '\n')
		}
	}
	return out
}

// gather undoes spread.
func gather(text []byte) (out []byte) {
	for line := range bytes.Lines(text) {
		out = append(out, line[:max(1, len(line)-1)]...)
	}
	return out
}

func isWord(c byte) bool {
	return c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' || c == '_' || c >= 0x80
}

// inWord also takes a hyphen between two letters.
func inWord(text []byte, i int) bool {
	return isWord(text[i]) || text[i] == '-' && i > 0 && i+1 < len(text) && isWord(text[i-1]) && isWord(text[i+1])
}
