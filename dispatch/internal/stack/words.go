package stack

import (
	"bytes"
	"maps"
	"slices"

	"agentd/internal/lines"
	"agentd/internal/text"
	"agentd/workspace"
)

// wordPattern matches a name, a number or an operator. Brackets, commas and quotes
// come and go with the joining of lists, so they do not count.
var wordPattern = text.Pattern(`[\p{L}\p{N}_]+|[-+*/%<>=!&|^~]+`)

// words is how many times each word occurs more, or less, after a change. It
// tells whether a change is in a text however that was laid out.
type words map[string]int

func wordsOf(before, after *workspace.File) words {
	return difference(before, after, func(passage []byte) [][]byte { return wordPattern().FindAll(passage, -1) })
}

// tokenPattern also matches a line's indent, and each bracket and other sign.
var tokenPattern = text.Pattern(`(?m)^[ \t]+|[\p{L}\p{N}_]+|\S`)

// pairsOf counts pairs of neighbouring tokens as wordsOf counts words. It shows a
// change that keeps every word, such as two arguments that trade places.
func pairsOf(before, after *workspace.File) words {
	return difference(before, after, func(passage []byte) (pairs [][]byte) {
		for line := range bytes.Lines(passage) {
			var last []byte
			for _, token := range tokenPattern().FindAll(line, -1) {
				pairs = append(pairs, slices.Concat(last, []byte{0}, token))
				last = token
			}
		}
		return pairs
	})
}

func difference(before, after *workspace.File, split func([]byte) [][]byte) words {
	w := words{}
	old := dataOf(before)
	for _, h := range lines.Diff(old, dataOf(after)) {
		for _, word := range split(h.Text) {
			w[string(word)]++
		}
		for _, word := range split(old[h.Start:h.End]) {
			w[string(word)]--
		}
	}
	return w
}

func dataOf(f *workspace.File) []byte {
	if f == nil {
		return nil
	}
	return f.Data
}

// add makes w the sum of both changes.
func (w words) add(other words) {
	for word, n := range other {
		w[word] += n
	}
}

// covers reports whether w adds and removes all that other does.
func (w words) covers(other words) bool {
	for word, n := range other {
		if n > 0 && w[word] < n || n < 0 && w[word] > n {
			return false
		}
	}
	return true
}

// lacking returns the words that w adds more often than other does, but for the excused.
func (w words) lacking(other words, excused map[string]bool) (missing []string) {
	for word, n := range w {
		if n > 0 && other[word] < n && !excused[word] {
			missing = append(missing, word)
		}
	}
	slices.Sort(missing)
	return missing
}

func (w words) onlyRemoves() bool { return !w.adds() && w.removesAnyOf(w) }

func (w words) removesAnyOf(other words) bool {
	for word, n := range other {
		if n < 0 && w[word] < 0 {
			return true
		}
	}
	return false
}

func (w words) adds() bool { return w.addsAnyOf(w) }

func (w words) addsAnyOf(other words) bool {
	for word, n := range other {
		if n > 0 && w[word] > 0 {
			return true
		}
	}
	return false
}

// absentFrom returns the words of w that other does not have at all, but for the excused.
func (w words) absentFrom(other words, excused map[string]bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(w)), func(word string) bool { return other[word] > 0 || excused[word] })
}
