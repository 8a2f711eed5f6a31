package merge

import (
	"slices"
	"strings"

	"agentd/workspace/internal/merge/outline"
)

// A name in a function must mean in the merge what it meant to the side that wrote it.

// lostVariable returns a parameter or variable that the merged function uses and no
// longer sets, and that the other side's version does not mention.
func (f *fitCheck) lostVariable(r revision) string {
	kept := variables(r.merged, r.now)
	for _, name := range variables(r.own, r.was) {
		s := symbol{text: name}
		isLost := !slices.Contains(kept, name) && s.countIn(r.merged) > 0 && f.maySearch() && !bindsWithin(f.result.Language, r.merged, name)
		if isLost && s.countIn(f.declaration(r)) == 0 {
			return name
		}
	}
	return ""
}

// variables returns the names that a function takes or sets.
func variables(n outline.Node, f outline.Function) (names []string) {
	for _, p := range f.Parameters {
		names = append(names, p.Name)
	}
	for inner := range n.Views {
		walk(inner, func(v outline.View) {
			for _, item := range v.Items {
				if item.Is(outline.Assigns|outline.Declares) || v.Hoists() {
					names = append(names, strings.Split(item.Name, ", ")...)
				}
			}
		})
	}
	return names
}

// capturedName returns a name of the file that new code of this side uses in a
// function, where the other side gives it to a variable.
func (f *fitCheck) capturedName(r revision) string {
	own := variables(r.own, r.was)
	for _, name := range variables(r.merged, r.now) {
		s := symbol{text: name}
		if slices.Contains(own, name) || s.countIn(r.own) == 0 || !f.maySearch() {
			continue
		}
		declares := func(tree *outline.Tree) bool {
			return slices.ContainsFunc(tree.Root.Items, func(it *outline.Item) bool { return brings(it, name) })
		}
		if declares(f.result) && !declares(f.other) {
			return name
		}
	}
	return ""
}

// unusedVariable returns a variable of a Go function whose last uses the two sides remove between them.
func (f *fitCheck) unusedVariable(r revision) string {
	if !f.result.Language.NeedsUses {
		return ""
	}
	for _, name := range variables(r.merged, outline.Function{}) {
		s := symbol{text: name}
		if name != "_" && s.countIn(r.merged) == 1 && s.countIn(r.own) > 1 && f.maySearch() && s.countIn(f.declaration(r)) > 1 {
			return name
		}
	}
	return ""
}

// checkScopes refuses a result in which one side's new use of a variable lies in a function
// that the other side split off, and that has no such variable. Like checkAttachments,
// it is for a result that only lines could give.
func checkScopes(trees three[*outline.Tree], result *outline.Tree) *conflict {
	merged := functions(result)
	ours, theirs := byName(functions(trees.ours)), byName(functions(trees.theirs))
	for _, s := range [][2]map[string]function{{ours, theirs}, {theirs, ours}} {
		own, other := s[0], s[1]
		locals := map[string]bool{}
		for _, f := range own {
			for _, name := range f.variables {
				locals[name] = true
			}
		}
		for _, f := range merged {
			written, ok := other[f.Name]
			if _, shared := own[f.Name]; shared || !ok || written.Hash == f.Hash {
				continue
			}
			if name := f.strayName(written, locals); name != "" {
				return &conflict{reason: "changed it too, and " + quote(name) + " would be used outside its function", within: names(f.Item)}
			}
		}
	}
	return nil
}

// function is a function or a method, with the names that it takes or sets.
type function struct {
	outline.Node
	variables []string
}

func functions(tree *outline.Tree) (all []function) {
	eachNode(tree, func(n outline.Node) {
		if f, ok := tree.Language.Function(n, false); ok && !f.Struct {
			all = append(all, function{n, variables(n, f)})
		}
	})
	return all
}

func byName(all []function) map[string]function {
	found := map[string]function{}
	for _, f := range all {
		found[f.Name] = f
	}
	return found
}

// strayName returns one of the locals that f uses and does not set, and that it was written without.
func (f function) strayName(written function, locals map[string]bool) string {
	for _, word := range slices.Compact(slices.Sorted(strings.FieldsFuncSeq(string(f.Code()), isPunctuation))) {
		s := symbol{text: word}
		if locals[s.text] && !slices.Contains(f.variables, s.text) && s.countIn(f.Node) > 0 && s.countIn(written.Node) == 0 {
			return s.text
		}
	}
	return ""
}
