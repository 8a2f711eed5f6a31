package merge

import (
	"bytes"
	"slices"

	"agentd/internal/lines"
	"agentd/internal/text"
)

// One side passes one more argument by name, and the other keeps that call as it was but
// puts its result into a variable: "return f(x)" becomes "r = f(x)", a check, and "return r".

var newKeyword = text.Pattern(`^(, )?\w+=[^=]`)

// carryKeyword makes in the moved lines the edit that leads from base to edited, or reports false.
func carryKeyword(base []byte, moved *[]byte, edited []byte) bool {
	h := lines.Hunk{End: len(base), Text: edited}.Trim(base)
	if h.Start != h.End || !bytes.HasPrefix(base[h.End:], []byte(")")) || !newKeyword().Match(h.Text) || hasNewline(h.Text) {
		return false
	}
	start := callStart(base[:h.Start])
	if start < 0 {
		return false
	}
	call := base[start : h.End+1]
	before, after, _ := bytes.Cut(*moved, call)
	// Within a larger expression it has two changes, and an "else" would go without the argument.
	standsAlone := bytes.HasSuffix(before, []byte(" = ")) && len(bytes.TrimSpace(lines.First(after))) == 0
	if bytes.Count(base, call) != 1 || bytes.Count(*moved, call) != 1 || !standsAlone || countWord(*moved, []byte("else")) > 0 {
		return false
	}
	*moved = slices.Concat(before, call[:len(call)-1], h.Text, []byte(")"), after)
	return true
}

// callStart returns where the call starts that is open at the end of code, or -1.
func callStart(code []byte) int {
	depth := 0
	for at, c := range slices.Backward(code) {
		switch c {
		case ')':
			depth++
		case '(':
			depth--
		}
		if depth >= 0 {
			continue
		}
		start := at
		for start > 0 && (isWord(code[start-1]) || code[start-1] == '.') {
			start--
		}
		if start == at || bytes.HasSuffix(code[:start], []byte("def ")) {
			return -1
		}
		return start
	}
	return -1
}
