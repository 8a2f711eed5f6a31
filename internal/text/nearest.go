package text

import "strings"

// Fold returns a name in lower case without separators, so that maxSteps,
// max-steps and MAX_STEPS compare equal.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return r
	}, strings.ToLower(name))
}

// Nearest returns the known word that word was most likely meant to be, or ""
// if none is near. The order of known does not matter.
func Nearest(word string, known []string) string {
	folded := Fold(word)
	typed := []rune(folded)
	if len(typed) == 0 || len(typed) > 200 {
		return ""
	}
	limit := min(1+len(typed)/4, 3, len(typed)-1)
	best, bestScore := "", 0
	for _, candidate := range known {
		other := Fold(candidate)
		score := distance(typed, []rune(other))
		// A slip of the finger is likeliest, then a part left out, then a part added.
		switch {
		case score <= limit:
		case holds(other, folded):
			score += 1000
		case holds(folded, other):
			score += 2000
		default:
			continue
		}
		if best == "" || score < bestScore || score == bestScore && candidate < best {
			best, bestScore = candidate, score
		}
	}
	return best
}

// Slip is [Nearest] for a slip of the finger: a word that is over two letters
// longer or shorter is another word.
func Slip(word string, known []string) string {
	near := Nearest(word, known)
	if extra := len(Fold(word)) - len(Fold(near)); extra < -2 || extra > 2 {
		return ""
	}
	return near
}

func holds(whole, part string) bool {
	return len(part) >= 3 && 3*len(part) >= len(whole) && strings.Contains(whole, part)
}

// distance counts insertions, deletions, replacements and swaps of neighbours.
func distance(a, b []rune) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range b {
			replace := old[j]
			if a[i] != b[j] {
				replace++
			}
			row[j+1] = min(replace, old[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
