package merge

import (
	"bytes"
	"slices"

	"agentd/workspace/internal/merge/outline"
)

// A variable lives in the item or the list that declares it, whatever holds that: a
// function, a callback or a loop. So all that relies on its declaration is there too.

// checkLocals refuses new code of one side for a variable that the other removed,
// declares further down, or made constant.
func (l *listMerge) checkLocals() {
	// After a conflict the items may be ill matched, as when code went to another function.
	if !l.trees.ours.Language.Code || l.conflict != nil {
		return
	}
	for i := range int32(len(l.base.Items)) {
		switch name, frozen := l.broken(i, &l.ours, &l.theirs); {
		case frozen:
			l.refuse(&conflict{reason: "made " + quote(name) + " constant, and the task sets it", ours: l.ours.Text})
		case name != "":
			l.refuse(&conflict{reason: "changed the declaration of " + quote(name) + ", and the task adds a use of it", ours: l.ours.Text})
		}
		switch name, frozen := l.broken(i, &l.theirs, &l.ours); {
		case frozen:
			l.refuse(&conflict{reason: "sets " + quote(name) + ", which the task makes constant", ours: l.ours.Text})
		case name != "":
			l.refuse(&conflict{reason: "adds a use of " + quote(name) + ", whose declaration the task changes", ours: l.ours.Text})
		}
	}
}

// broken returns a variable of the base's item i that s changed under the user's new code, or "".
// Unless it is frozen, that code no longer finds it.
func (l *listMerge) broken(i int32, s, user *side) (name string, frozen bool) {
	old := l.base.Node(int(i))
	if s.inPlace[i] != absent && s.Items[s.to[i]].Hash == old.Hash {
		return "", false
	}
	language := l.trees.ours.Language
	if s.to[i] != absent && user.to[i] != absent {
		now, used := s.Node(int(s.to[i])), user.Node(int(user.to[i]))
		for _, name := range language.BindsInside(old) {
			if v := (symbol{text: name}); l.afford(len(used.Text)) && v.countIn(used) > v.countIn(old) && v.countIn(now) == 0 && name != "_" {
				return name, false
			}
		}
		if freezes(old, now) && l.setsAnew(old, user) {
			return old.Name, true
		}
	}
	if l.kind == outline.Block {
		for _, name := range language.BindsAfter(old) {
			stays := s.inPlace[i] != absent && slices.Contains(language.BindsAfter(s.Node(int(s.to[i]))), name)
			if name != "_" && !stays && l.usedEarly(name, s, user) && !l.isOuter(name, s) {
				return name, false
			}
		}
	}
	return "", false
}

// usedEarly reports whether the user has a new use of the name before any entry declares it.
func (l *listMerge) usedEarly(name string, s, user *side) bool {
	language, variable := l.trees.ours.Language, symbol{text: name}
	for _, e := range l.entries {
		n := l.node(e)
		if i := s.index(e); i != absent {
			n = s.Node(int(i))
		}
		isFold := len(n.Parts) == 0
		if !l.afford(len(n.Text)) || slices.Contains(language.BindsAfter(n), name) || isFold && countWord(n.Text, []byte(name)) > 0 {
			return false
		}
		if i := user.index(e); i != absent {
			used, before := user.Node(int(i)), 0
			if e.base != absent {
				before = variable.countIn(l.base.Node(int(e.base)))
			}
			if variable.countIn(used) > before && !bindsWithin(language, used, name) {
				return true
			}
		}
	}
	return false
}

// isOuter reports whether the side has a variable of that name around the list.
func (l *listMerge) isOuter(name string, s *side) bool {
	language := l.trees.ours.Language
	if slices.ContainsFunc(s.Items, func(it *outline.Item) bool { return it.Name == name && it.Is(outline.Signature) }) {
		return true // a function, which can be called before its place
	}
	for _, level := range l.around {
		list, holder := level.theirs.View, level.holder.theirs
		if s.isOurs {
			list, holder = level.ours.View, level.holder.ours
		}
		if !l.afford(len(list.Items)) {
			return true
		}
		for i, item := range list.Items {
			names := language.BindsAfter(list.Node(i))
			if holder != absent && item == list.Items[holder] {
				names = language.BindsInside(list.Node(i))
			}
			if slices.Contains(names, name) || list.Separator() == "" && brings(item, name) {
				return true
			}
		}
	}
	return false
}

// bindsWithin reports whether an item has a variable of its own with that name, at any depth.
func bindsWithin(language *outline.Language, n outline.Node, name string) (found bool) {
	for inner := range n.Views {
		for i := range inner.Items {
			found = found || slices.Contains(language.BindsAfter(inner.Node(i)), name) || bindsWithin(language, inner.Node(i), name)
		}
	}
	return found || slices.Contains(language.BindsInside(n), name)
}

// freezes reports whether a declaration allowed a second value, and no longer does.
func freezes(was, now outline.Node) bool {
	if was.Name == "" || hasBlock(was.Item) {
		return false
	}
	before, _, _ := bytes.Cut(was.Code(), []byte("="))
	after, _, _ := bytes.Cut(now.Code(), []byte("="))
	gained := func(word string) int { return countWord(after, []byte(word)) - countWord(before, []byte(word)) }
	return gained("const") > 0 || gained("final") > 0 || gained("readonly") > 0 || gained("mut") < 0
}

// setsAnew reports whether the user gives a value to what a declaration declares, in new code.
func (l *listMerge) setsAnew(declaration outline.Node, user *side) bool {
	language := l.trees.ours.Language
	variable := symbol{text: declaration.Name, member: !slices.Contains(language.BindsAfter(declaration), declaration.Name)}
	return l.afford(len(user.Text)) && variable.writes(language, user.View) > variable.writes(language, l.base)
}

// writes counts the statements that give the symbol a value, except where an inner variable hides it.
func (s symbol) writes(language *outline.Language, v outline.View) (count int) {
	setters := []string{"=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "||=", "&&=", "??=", "++", "--"}
	for i := range v.Items {
		n := v.Node(i)
		isDeclaration := slices.Contains(language.BindsAfter(n), s.text)
		if isDeclaration || !s.member && bindsWithin(language, n, s.text) {
			continue
		}
		for at, p := range n.Parts {
			isMember := at > 1 && string(n.Part(at-1)) == "." && string(n.Part(at-2)) == "this"
			isVariable := (at == 0 || string(n.Part(at-1)) != ".") && (at > 0 || !n.Is(outline.Unique)) // and no key
			switch {
			case p.List != nil:
				count += s.writes(language, n.View(at))
			case string(n.Part(at)) != s.text || at+1 == len(n.Parts) || !slices.Contains(setters, string(n.Part(at+1))):
			case s.member && isMember, isVariable && (!s.member || !language.Closed):
				count++
			}
		}
	}
	return count
}
