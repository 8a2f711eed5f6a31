package merge

import (
	"bytes"
	"slices"
	"strings"

	"agentd/workspace/internal/merge/outline"
)

// A variable lives in the list that declares it, whatever holds that list: a
// function, a callback or a loop. So all that relies on its declaration is there too.

// checkLocals refuses new code that uses a variable which the other side removed, or
// sets one which it made constant. The views are the list's, unfolded.
func (l *listMerge) checkLocals(v three[outline.View]) {
	if !l.trees.ours.Language.Code || l.kind != outline.Block && l.kind != outline.Members {
		return
	}
	for i := range l.base.Items {
		if !isDeclaration(l.base.Node(i)) {
			continue
		}
		if name, what := l.broken(int32(i), &l.ours, v.base, v.ours, v.theirs); name != "" {
			l.refuse(&conflict{reason: "changed it too, and the task relies on " + quote(name) + ", which " + what, ours: l.ours.Text})
		}
		if name, what := l.broken(int32(i), &l.theirs, v.base, v.theirs, v.ours); name != "" {
			l.refuse(&conflict{reason: "relies on " + quote(name) + ", which with the task's change " + what, ours: l.ours.Text})
		}
	}
}

// isDeclaration reports whether an item declares variables. Rust's may hide one of the same name.
func isDeclaration(n outline.Node) bool {
	if !n.Is(outline.Declares|outline.Assigns) || n.Is(outline.Signature) {
		return false
	}
	return n.Is(outline.Unique) || string(n.Part(0)) == "let"
}

// broken returns a variable of the base's item i that s changed under the other side's
// new code, and says what became of it.
func (l *listMerge) broken(i int32, s *side, base, own, other outline.View) (name, what string) {
	old, j := l.base.Node(int(i)), s.to[i]
	removed := l.kind == outline.Block && (j == absent || s.Items[j].Name != old.Name)
	frozen := j != absent && s.Items[j].Hash != old.Hash && freezes(old, s.Node(int(j)))
	if !removed && !frozen || !l.afford(len(other.Text)) {
		return "", ""
	}
	for name := range strings.SplitSeq(old.Name, ", ") {
		variable := symbol{text: name}
		switch {
		case frozen && variable.writes(other) > variable.writes(base):
			return name, "is constant"
		case removed && variable.countAmong(own) == 0 && variable.countAmong(other) > variable.countAmong(base) && !l.livesOn(name, s, base):
			return name, "is gone"
		}
	}
	return "", ""
}

// freezes reports whether a declaration allowed a second value, and no longer does.
func freezes(was, now outline.Node) bool {
	before, _, _ := bytes.Cut(was.Code(), []byte("="))
	after, _, _ := bytes.Cut(now.Code(), []byte("="))
	gained := func(word string) int { return countWord(after, []byte(word)) - countWord(before, []byte(word)) }
	return gained("const") > 0 || gained("final") > 0 || gained("mut") < 0
}

// writes counts where code gives the variable a value.
func (s symbol) writes(v outline.View) (count int) {
	setters := []string{"=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "||=", "&&=", "??=", "++", "--"}
	walk(v, func(list outline.View) {
		for i := range list.Items {
			n := list.Node(i)
			for at := range len(n.Parts) - 1 {
				isMember := at > 0 && string(n.Part(at-1)) == "."
				if string(n.Part(at)) == s.text && !isMember && !isDeclaration(n) && slices.Contains(setters, string(n.Part(at+1))) {
					count++
				}
			}
		}
	})
	return count
}

// livesOn reports whether most uses of a variable left the list for another place in the side's file.
// Its code was then moved, and the merge by line may follow it there.
func (l *listMerge) livesOn(name string, s *side, base outline.View) bool {
	word := []byte(name)
	lost := countWord(l.trees.base.Root.Text, word) - countWord(l.treeOf(s).Root.Text, word)
	return !l.affordSearch() || 2*lost <= countWord(base.Text, word)
}
