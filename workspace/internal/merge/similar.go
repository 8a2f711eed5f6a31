package merge

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"

	"agentd/workspace/internal/merge/outline"
)

// bag holds the hashes of a text's first words, sorted.
type bag []uint64

// maxBag is enough to tell what a text is, and keeps comparisons cheap.
const maxBag = 300

// wordsOf ignores case and punctuation.
func wordsOf(text []byte) bag {
	b := bag(nil).addWords(text)
	slices.Sort(b)
	return b
}

func (b bag) addWords(text []byte) bag {
	for at := 0; at < len(text) && len(b) < maxBag; at++ {
		var hash uint64
		start := at
		for ; at < len(text) && isWord(text[at]); at++ {
			hash = outline.Mix(hash, uint64(text[at]|0x20))
		}
		if at > start {
			b = append(b, hash)
		}
	}
	return b
}

// tokensOf is wordsOf for code: a string is one word, in quotes or not; case counts, and the comments within do not.
func tokensOf(n outline.Node) bag {
	b := bag(nil).addTokens(n)
	slices.Sort(b)
	return b
}

func (b bag) addTokens(n outline.Node) bag {
	for i := 0; i < len(n.Parts) && len(b) < maxBag; i++ {
		switch n.Parts[i].Class {
		case outline.Operator:
		case outline.Word, outline.Literal:
			b = append(b, xxhash.Sum64(bytes.Trim(n.Part(i), `"'`)))
		case outline.Nested:
			v := n.View(i)
			for j := 0; j < len(v.Items) && len(b) < maxBag; j++ {
				if !v.Items[j].Is(outline.Comment) {
					b = b.addTokens(v.Node(j))
				}
			}
		default:
			b = b.addWords(n.Part(i))
		}
	}
	return b
}

func (b bag) common(other bag) (n int) {
	for len(b) > 0 && len(other) > 0 {
		x, y := b[0], other[0]
		if x == y {
			n++
		}
		if x <= y {
			b = b[1:]
		}
		if y <= x {
			other = other[1:]
		}
	}
	return n
}

// without returns the words that other lacks.
func (b bag) without(other bag) bag {
	return slices.DeleteFunc(slices.Clone(b), func(word uint64) bool {
		_, found := slices.BinarySearch(other, word)
		return found
	})
}

// likeness goes from 0, for no word in common, to 1.
func (b bag) likeness(other bag) float64 {
	return 2 * float64(b.common(other)) / float64(max(1, len(b)+len(other)))
}

// isVersionOf reports whether two additions say the same thing: one has all the
// words of the other, and not many more. Additions that follow one pattern, such
// as "Add the flag X" and "Add the flag Y", each have a word of their own.
func (b bag) isVersionOf(other bag) bool {
	shorter := min(len(b), len(other))
	return shorter >= 3 && b.common(other) == shorter && 2*shorter >= max(len(b), len(other))
}

// contents is the same for two lists that differ only in the order of items, at any depth.
func contents(v outline.View) (sum uint64) {
	for i := range v.Items {
		n := v.Node(i)
		var hash uint64
		for j, p := range n.Parts {
			if p.List != nil {
				hash = outline.Mix(hash, contents(n.View(j)))
			} else {
				hash = outline.Mix(hash, n.PartHash(j))
			}
		}
		sum += hash
	}
	return sum
}

// sameCells reports whether two rows of a table differ only in how wide they are drawn.
func sameCells(a, b []byte) bool {
	isRule := func(cell []byte) bool { return bytes.Contains(cell, []byte("--")) && len(bytes.Trim(cell, " -")) == 0 }
	return slices.EqualFunc(bytes.Split(a, []byte("|")), bytes.Split(b, []byte("|")), func(x, y []byte) bool {
		return isRule(x) && isRule(y) || bytes.Equal(bytes.TrimSpace(x), bytes.TrimSpace(y))
	})
}

// isPunctuation takes space too.
func isPunctuation(r rune) bool { return r < utf8.RuneSelf && !isWord(byte(r)) }

func hasNewline(text []byte) bool { return bytes.IndexByte(text, '\n') >= 0 }
