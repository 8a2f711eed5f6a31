package merge

import (
	"bytes"
	"slices"
	"strings"

	"agentd/internal/lines"
	"agentd/workspace/internal/merge/outline"
)

// checkUses refuses a result that uses a name which one side took away and the other began to use.
func checkUses(trees three[*outline.Tree], result *outline.Tree, lost []symbol) *conflict {
	for _, name := range lost {
		switch {
		case name.isNewIn(trees.theirs, trees.base, trees.ours) && name.count(result) > 0:
			return &conflict{reason: "removed " + quote(name.text) + ", which the task uses"}
		case name.isNewIn(trees.ours, trees.base, trees.theirs) && name.count(result) > 0:
			return &conflict{reason: "uses " + quote(name.text) + ", which the task removes"}
		}
	}
	return nil
}

// checkImportsUsed refuses Go in which each side took away the last uses of an import
// that the other had left. The edit leads from the base to theirs.
func checkImportsUsed(trees three[*outline.Tree], edit []lines.Hunk, result *outline.Tree) *conflict {
	if !result.Language.NeedsUses {
		return nil
	}
	var deleted []byte
	for _, h := range edit {
		deleted = append(deleted, trees.base.Root.Text[h.Start:h.End]...)
	}
	for i := 0; len(deleted) > 0 && i < len(result.Root.Items); i++ {
		if !result.Root.Items[i].Is(outline.Import) {
			continue
		}
		for _, item := range declared(nil, result.Root.Items[i]) {
			s := symbol{text: item.Name}
			if countWord(deleted, []byte(s.text)) > 0 && s.uses(result) == 0 && s.uses(trees.ours) > 0 && s.uses(trees.theirs) > 0 {
				return &conflict{reason: "removed the other uses of " + quote(s.text) + ", so its import would be unused"}
			}
		}
	}
	return nil
}

// symbol is a name that a file declares or imports.
type symbol struct {
	text   string
	member bool // of a class or struct
}

// maxLost bounds the names whose uses are searched.
const maxLost = 200

// lostNames appends the names that are in the scope of base, or of a type in it, and not in that of result.
func lostNames(lost []symbol, base, result outline.View, language *outline.Language, members bool) []symbol {
	folded := outline.Fold(base, result) // and not foldPair, which reads the text that the views of a type lack
	old, x := scopeOf(folded[0].List)
	now, y := scopeOf(folded[1].List)
	var sorted []uint64
	has := func(key uint64) bool {
		if sorted == nil {
			sorted = slices.Sorted(slices.Values(y))
		}
		_, found := slices.BinarySearch(sorted, key)
		return found
	}
	for i, j := range match(x, y) {
		item := old[i]
		switch {
		case len(lost) == maxLost:
		case j == absent:
			// Where files share their names, a declaration may have gone to another file.
			if (members || language.Closed || item.Is(outline.Import)) && !has(item.Key) {
				lost = append(lost, symbol{item.Name, members})
			}
		case item.Hash != now[j].Hash:
			if a, b := memberPart(item), memberPart(now[j]); a >= 0 && b >= 0 {
				lost = lostNames(lost, outline.View{List: item.Parts[a].List}, outline.View{List: now[j].Parts[b].List}, language, true)
			} else if members {
				lost = lostAttributes(lost, item, now[j])
			}
		}
	}
	return lost
}

// lostAttributes appends those that a method set, as with "self.size = 0", and no longer does.
func lostAttributes(lost []symbol, was, now *outline.Item) []symbol {
	a, b := blockOf(was), blockOf(now)
	if a < 0 || b < 0 {
		return lost
	}
	for _, item := range was.Parts[a].List.Items {
		_, name, dotted := strings.Cut(item.Name, ".")
		if dotted && item.Is(outline.Assigns) && item.Is(outline.Unique) && len(lost) < maxLost && !hasKey(now.Parts[b].List.Items, item.Key) {
			lost = append(lost, symbol{name, true})
		}
	}
	return lost
}

func scopeOf(l *outline.List) (items []*outline.Item, keys []uint64) {
	items = make([]*outline.Item, 0, len(l.Items))
	for _, item := range l.Items {
		items = declared(items, item)
	}
	keys = make([]uint64, len(items))
	for i, item := range items {
		keys[i] = item.Key
	}
	return items, keys
}

// memberPart returns the part that is the body of a class or struct, or -1.
func memberPart(item *outline.Item) int {
	return slices.IndexFunc(item.Parts, func(p outline.Part) bool { return p.List != nil && p.List.Kind() == outline.Members })
}

// isNewIn reports whether user has new code with the name, which is gone from all of deleter's.
func (s symbol) isNewIn(user, base, deleter *outline.Tree) bool {
	// Searching bytes is far cheaper than walking outlines, and mostly settles it.
	word := []byte(s.text)
	if countWord(user.Root.Text, word) <= countWord(base.Root.Text, word) {
		return false
	}
	return s.count(deleter) == 0 && s.count(user) > s.count(base)
}

// uses counts the tokens that may refer to the symbol, outside the imports.
func (s symbol) uses(tree *outline.Tree) int {
	count := s.count(tree)
	for i, item := range tree.Root.Items {
		if item.Is(outline.Import) {
			count -= s.countIn(tree.Root.Node(i))
		}
	}
	return count
}

// count counts the tokens that may refer to the symbol.
func (s symbol) count(tree *outline.Tree) int { return s.countAmong(tree.Root) }

func (s symbol) countAmong(v outline.View) (count int) {
	for i := range v.Items {
		n := v.Node(i)
		count += s.countIn(n)
		if n.Name == s.text && len(n.Parts) > 1 && v.Separator() != "" && string(n.Part(0)) == s.text {
			// A key names a member, and no variable.
			if s.member {
				count++
			} else {
				count--
			}
		}
	}
	return count
}

// countInString counts within the braces of f"{name}" and `${name}`.
func (s symbol) countInString(text []byte) (count int) {
	opener := []byte("{")
	if text[0] == '`' {
		opener = []byte("${")
	} else if text[0] != 'f' {
		return 0
	}
	for _, rest := range bytes.Split(text, opener)[1:] {
		code, _, _ := bytes.Cut(rest, []byte("}"))
		members := 0
		for _, after := range bytes.Split(code, []byte("."))[1:] {
			members += countWord(after[:min(len(after), len(s.text)+1)], []byte(s.text))
		}
		if s.member {
			count += members
		} else {
			count += countWord(code, []byte(s.text)) - members
		}
	}
	return count
}

func (s symbol) countIn(n outline.Node) (count int) {
	for i, p := range n.Parts {
		switch {
		case p.List != nil:
			count += s.countAmong(n.View(i))
		case n.Is(outline.Import) && string(n.Part(0)) == "from": // the path of a module binds no name
		case p.Class == outline.Literal || p.Class == outline.Verbatim:
			count += s.countInString(n.Part(i))
		case p.Class != outline.Word || string(bytes.TrimPrefix(n.Part(i), []byte("<"))) != s.text:
		case s.member == (i > 0 && string(n.Part(i-1)) == "."):
			count++
		}
	}
	return count
}
