package merge

import (
	"bytes"
	"slices"
	"strconv"
	"sync"

	"agentd/internal/lines"
	"agentd/workspace/internal/merge/outline"
)

// Some changes only count: a 3 becomes a 4, a query gains a "?". Two sides that each
// add a thing of their own make the same such change. It is then needed twice, and
// would be made once.

// fillers are additions that hold a place, and do not say for what.
var fillers = []string{"?", "%s", "%d", "%v", "%q", "%r", "{}", `""`, "''", "<td></td>", "<th></th>"}

// checkCounts refuses code in which both sides count one more, and each has an addition of its own.
// The hunks lead from the base to each side.
func checkCounts(base []byte, ours, theirs []lines.Hunk) *conflict {
	var counted []byte
	oursGrows, theirsGrows := false, false
	for _, o := range overlaps(ours, theirs) {
		part := o.texts(base)
		if !bytes.Equal(part.ours, part.theirs) {
			oursGrows = oursGrows || len(part.ours) > len(part.base)
			theirsGrows = theirsGrows || len(part.theirs) > len(part.base)
		}
		if len(o.ours) > 0 && len(o.theirs) > 0 && bothCount(part) {
			counted = part.ours
		}
	}
	if counted == nil || !oursGrows || !theirsGrows {
		return nil
	}
	return &conflict{reason: "also counts one more in " + quote(string(counted)) + ", and together they may need two"}
}

// bothCount reports whether both sides make one change to these lines that only counts.
func bothCount(t three[[]byte]) bool {
	if len(t.base) == 0 || max(len(t.base), len(t.ours), len(t.theirs)) > maxWordBytes {
		return bytes.Equal(t.ours, t.theirs) && isFiller(t.ours)
	}
	base := spread(t.base)
	ours := sync.OnceValue(func() []lines.Hunk { return lines.Diff(base, spread(t.ours)) })
	for _, h := range lines.Diff(base, spread(t.theirs)) {
		old, fresh := gather(base[h.Start:h.End]), gather(h.Text)
		inVersion := bytes.HasSuffix(base[:h.Start], []byte(".\n")) || bytes.HasPrefix(base[h.End:], []byte(".\n"))
		counts := len(old) == 0 && isFiller(fresh) || isNext(old, fresh) && !inVersion
		isSame := func(o lines.Hunk) bool { return o.Start == h.Start && o.End == h.End && bytes.Equal(o.Text, h.Text) }
		if counts && slices.ContainsFunc(ours(), isSame) {
			return true
		}
	}
	return false
}

func isFiller(text []byte) bool {
	// A "?" that touches a name makes it optional.
	return string(text) != "?" && slices.Contains(fillers, string(bytes.Trim(text, ", \t\r\n")))
}

// isNext reports whether two words are a number and the one after it. A year is no count.
func isNext(old, fresh []byte) bool {
	n, err := strconv.Atoi(string(old))
	return err == nil && n < 1000 && string(fresh) == strconv.Itoa(n+1)
}

// continuesNumbering reports whether a new item takes the number after that of the
// one before it: a constant, as exit codes and bits do, or an index, as in "row[3]".
func continuesNumbering(u *unit) bool {
	isNumbered := func(n outline.Node) bool {
		return n.Is(outline.Declares) && n.Number == 0 || bytes.HasSuffix(n.Code(), []byte("]"))
	}
	if u.first == 0 || !isNumbered(u.node()) {
		return false
	}
	before := u.side.Node(int(u.first) - 1)
	return isNumbered(before) && isNext(numberOf(before), numberOf(u.node()))
}

// numberOf returns the last word of an item.
func numberOf(n outline.Node) []byte {
	code := bytes.TrimRight(n.Code(), "];")
	return code[bytes.LastIndexAny(code, " =<[")+1:]
}
