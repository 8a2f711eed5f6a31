package merge

import (
	"bytes"

	"agentd/internal/lines"
)

// To a diff, a move is a deletion and an insertion. If the other side deletes the
// same lines, the two seem to agree, and the lines live on where they were moved
// to. If it moves them elsewhere, they are there twice.

// checkMoves refuses a result that has lines which both sides took from their place,
// more often than the sides leave room for. The hunks lead from the base to each side.
func checkMoves(t three[[]byte], ours, theirs []lines.Hunk, result []byte) *conflict {
	var taken [][]byte
	counts := map[string]*[4]int{} // in the base, ours, theirs and the result
	for _, h := range theirs {
		for _, o := range near(ours, h.Start, h.End) {
			start, end := max(h.Start, o.Start), min(h.End, o.End)
			if start >= end {
				continue
			}
			// What both rewrote alike, or edited in place, is no move, wherever else the old words turn up.
			block := t.base[start:end]
			stays := len(h.Text) > 0 && bytes.Equal(h.Text, o.Text) || editsLine(h, block) && editsLine(o, block)
			if !stays {
				taken = append(taken, block)
			}
		}
	}
	for _, block := range taken {
		for line := range bytes.Lines(block) {
			if len(bag(nil).addWords(line)) > 0 {
				counts[string(bytes.TrimSpace(line))] = new([4]int)
			}
		}
	}
	if len(counts) == 0 || !writesAny(ours, counts) && !writesAny(theirs, counts) {
		return nil
	}
	for i, text := range [...][]byte{t.base, t.ours, t.theirs, result} {
		for line := range bytes.Lines(text) {
			if count := counts[string(bytes.TrimSpace(line))]; count != nil {
				count[i]++
			}
		}
	}
	for _, block := range taken {
		if line := survivor(block, counts); line != nil {
			c := &conflict{reason: "moved " + quote(string(line)) + ", which the task deletes or moves elsewhere"}
			if at := bytes.Index(t.ours, line); at >= 0 {
				c.ours = t.ours[at : at+len(line)]
			} else {
				c.reason = "deleted " + quote(string(line)) + ", which the task moves"
			}
			return c
		}
	}
	return nil
}

// editsLine reports whether a hunk takes a single line only to put much the same in its place.
func editsLine(h lines.Hunk, line []byte) bool {
	code := bytes.TrimSpace(line)
	return h.End-h.Start == len(line) && !hasNewline(code) && bytes.HasPrefix(bytes.TrimSpace(h.Text), code[:len(code)*3/4])
}

func writesAny(hunks []lines.Hunk, wanted map[string]*[4]int) bool {
	for _, h := range hunks {
		for line := range bytes.Lines(h.Text) {
			if wanted[string(bytes.TrimSpace(line))] != nil {
				return true
			}
		}
	}
	return false
}

// survivor returns a line of the block that is in the result once too often, if
// that is so for most of them. A few can be written anew by chance.
func survivor(block []byte, counts map[string]*[4]int) (first []byte) {
	balance := 0
	for line := range bytes.Lines(block) {
		line = bytes.TrimSpace(line)
		count := counts[string(line)]
		if count == nil {
			continue
		}
		base, ours, theirs, result := count[0], count[1], count[2], count[3]
		switch {
		case max(ours, theirs) == base && result > min(ours, theirs):
			balance++
			if first == nil {
				first = line
			}
		default:
			balance--
		}
	}
	if balance < 0 {
		return nil
	}
	return first
}
