package merge

import (
	"agentd/workspace/internal/merge/outline"
)

// One side changes a function and mends all that depends on it. The other side adds
// a call, a return or a use of a variable, written for the function as it was. The
// two edits lie apart, and their sum does not work.

// revision is a function as one side has it, and as the merge has it.
type revision struct {
	own, merged outline.Node
	was, now    outline.Function
}

// checkFunctions refuses a result in which new code of one side does not fit a function that the other changed.
func checkFunctions(trees three[*outline.Tree], result *outline.Tree) *conflict {
	for _, s := range []struct {
		own, other *outline.Tree
		reason     func(what string) string
	}{
		{trees.theirs, trees.ours, func(what string) string { return "changed " + what + ", and the task adds code for its old form" }},
		{trees.ours, trees.theirs, func(what string) string { return "adds code that relies on " + what + ", which the task changes" }},
	} {
		f := fitCheck{own: s.own, other: s.other, result: result}
		for _, r := range revisions(nil, result.Language, s.own.Root, result.Root, false) {
			if name := f.unusedVariable(r); name != "" {
				return &conflict{reason: "removed the other uses of " + quote(name) + ", so it would be unused", within: names(r.merged.Item)}
			}
			what, code := f.misfit(r)
			if what == "" {
				continue
			}
			if s.own != trees.ours {
				code = f.declaration(r).Text
			}
			return &conflict{reason: s.reason(what), ours: code}
		}
	}
	return nil
}

// revisions appends the functions and methods that differ between two versions of a list.
func revisions(found []revision, language *outline.Language, own, merged outline.View, inClass bool) []revision {
	own, merged = foldPair(own, merged)
	for i, j := range align(own, merged).to {
		if j == absent || own.Items[i].Hash == merged.Items[j].Hash {
			continue
		}
		r := revision{own: own.Node(i), merged: merged.Node(int(j))}
		var wasOne, isOne bool
		r.was, wasOne = language.Function(r.own, inClass)
		r.now, isOne = language.Function(r.merged, inClass)
		if wasOne && isOne {
			found = append(found, r)
		} else if a, b := memberPart(r.own.Item), memberPart(r.merged.Item); a >= 0 && b >= 0 {
			found = revisions(found, language, r.own.View(a), r.merged.View(b), true)
		}
	}
	return found
}

// fitCheck looks at the code that only one side has.
type fitCheck struct {
	own, other, result *outline.Tree
	searches           int
}

// misfit names what the other side changed under new code of this one, and returns that code.
func (f *fitCheck) misfit(r revision) (what string, code []byte) {
	if name := f.lostVariable(r); name != "" {
		return quote(name) + " of " + label(r.merged), r.own.Text
	}
	if name := f.capturedName(r); name != "" {
		return "the meaning of " + quote(name) + " in " + label(r.merged), r.own.Text
	}
	if r.now.Varies && r.was.Results != r.now.Results && f.maySearch() {
		// The other side may give more only to those who ask for it.
		if other, _ := f.other.Language.Function(f.declaration(r), false); other.Varies {
			r.now.Results = r.was.Results
		}
	}
	if r.was.Results != r.now.Results && f.added(returns(nil, r.merged)) != nil {
		return "the results of " + label(r.merged), r.own.Text
	}
	if breaksCalls(r.was, r.now) && f.maySearch() {
		var misfits []*outline.Item
		note := func(c call) {
			if c.dotted == r.now.Method && !c.unpacks && c.fits(r.was) && !c.meansSame(r.was, r.now) {
				misfits = append(misfits, c.in)
			}
		}
		eachCall(f.result, r.now.Name, note)
		if r.now.Struct {
			eachCall(f.result, "Self", note)
		}
		if code := f.added(misfits); code != nil {
			return "the declaration of " + label(r.merged), code
		}
	}
	return "", nil
}

// maySearch bounds the searches through whole outlines.
func (f *fitCheck) maySearch() bool {
	f.searches++
	return f.searches*len(f.result.Root.Text) < maxWork
}

// added returns the code of one of the items that this side has more often than the other, or nil.
func (f *fitCheck) added(items []*outline.Item) []byte {
	if len(items) == 0 || !f.maySearch() {
		return nil
	}
	surplus := map[uint64]int{}
	code := map[uint64][]byte{}
	eachNode(f.own, func(n outline.Node) {
		surplus[n.Hash]++
		code[n.Hash] = n.Code()
	})
	eachNode(f.other, func(n outline.Node) { surplus[n.Hash]-- })
	for _, item := range items {
		if surplus[item.Hash] > 0 {
			return code[item.Hash]
		}
	}
	return nil
}

// declaration returns the other side's version of a function, or else the merged one.
func (f *fitCheck) declaration(r revision) outline.Node {
	found, best := r.merged, -1.0
	merged := tokensOf(r.merged)
	eachNode(f.other, func(n outline.Node) {
		if !n.Is(outline.Declares) || n.Name != r.merged.Name {
			return
		}
		if likeness := tokensOf(n).likeness(merged); likeness > best { // several classes may have such a method
			found, best = n, likeness
		}
	})
	return found
}

// returns appends the return statements of a function, without those of the functions in it.
func returns(found []*outline.Item, n outline.Node) []*outline.Item {
	for body := range n.Views {
		for i := 0; i < len(body.Items) && body.Kind() == outline.Block; i++ {
			switch statement := body.Node(i); string(statement.Part(0)) {
			case "return":
				found = append(found, statement.Item)
			case "if", "elif", "else", "for", "while", "with", "try", "except", "switch", "select", "match", "case", "default":
				found = returns(found, statement)
			}
		}
	}
	return found
}
