// Package merge joins edits of one text: three texts in, one text or a conflict
// out. It reads and writes no file.
//
// "Ours" is the text with the edits so far, "theirs" is the next edit's result,
// and "base" is what that edit was made on. Every edit is merged by line
// (lines.go). If the text has an outline it is also merged as a tree of lists
// (tree.go), which settles much that lines cannot, and finds clashes in what they
// took for clean. Other text is merged by word where lines clash (text.go).
// Whichever step made the result, it is checked before it counts (check.go).
package merge

import (
	"bytes"
	"cmp"

	"agentd/internal/lines"
	"agentd/workspace/internal/merge/outline"
)

// Merger is a text into which edits are merged one after another. It is an
// immutable value. Every text given to it must be empty or end in a newline.
//
// It holds the result, the latest base and their outlines, and of earlier edits
// only the lines that they wrote. An edit is parsed only where it changed something.
type Merger struct {
	language *outline.Language
	union    bool
	carried  bool // its edits were already carried over (carry.go)
	text     []byte
	lines    lineMerge

	// The latest outlines. They may be of earlier texts, and are brought up to date on demand.
	tree, baseTree *outline.Tree
	syntax         verdict // on text, by the language's own parser
}

type verdict uint8

const (
	untried verdict = iota
	accepted
	rejected
)

// Clash says why an edit does not merge.
type Clash struct {
	With string // the owner of the other edit; empty if it was in the first text
	// Reason is a sentence without its subject, which is the other edit's owner.
	Reason string

	at int // where in the base the lines clash
}

// New starts from the text of the file at path, whose name tells its language.
func New(path string, text []byte) Merger {
	return Merger{language: outline.For(path), text: text, lines: newLineMerge(text)}
}

// Union returns a merger that is like git's union driver: where lines clash it
// keeps those of both sides, and it checks nothing.
func (m Merger) Union() Merger {
	m.union = true
	m.language = nil
	return m
}

// Text returns the text with every accepted edit. It must not be written to.
func (m Merger) Text() []byte { return m.text }

// three holds the versions of one thing.
type three[T any] struct{ base, ours, theirs T }

// attempt is the merge of one edit.
type attempt struct {
	Merger // as it was before
	owner  string
	texts  three[[]byte]
	edit   []lines.Hunk // from the base to theirs

	// What came of the merge by line.
	byLine  lineMerge
	contact contact
	clash   *Clash

	// The latest result that was compared with ours, which costs too much to do twice.
	compared []byte
	changes  []lines.Hunk
}

// changesTo returns the hunks from ours to a result.
func (a *attempt) changesTo(result []byte) []lines.Hunk {
	if a.compared == nil || !sameSlice(a.compared, result) {
		a.compared = result
		a.changes = lines.Diff(a.text, result)
	}
	return a.changes
}

// ourEdits returns the hunks from the base to ours.
func (a *attempt) ourEdits() []lines.Hunk {
	if len(a.byLine.hunks) == 0 {
		return a.byLine.toAnchor
	}
	return lines.Diff(a.texts.base, a.text)
}

// Add merges the edit from base to next, whole or not at all.
func (m Merger) Add(owner string, base, next []byte) (Merger, *Clash) {
	a := attempt{Merger: m, owner: owner, texts: three[[]byte]{base, m.text, next}, edit: lines.Diff(base, next)}
	a.byLine, a.contact, a.clash = m.lines.add(owner, base, a.edit)
	switch {
	case len(a.edit) == 0 || bytes.Equal(m.text, next):
		return m, nil
	case bytes.Equal(base, m.text):
		a.syntax = untried
		return a.accept(next), nil
	}
	text, refused := a.merge()
	if refused == nil && !m.union && (a.clash != nil || a.contact.shared) {
		ours := a.ourEdits()
		refused = checkMoves(a.texts, ours, a.edit, text)
		if refused == nil && a.language != nil && a.language.Code {
			refused = checkCounts(a.texts.base, ours, a.edit)
		}
	}
	if refused != nil {
		return m, a.explain(refused)
	}
	return a.accept(text), nil
}

func (a *attempt) merge() ([]byte, *conflict) {
	if a.language == nil {
		return a.mergeText()
	}
	if trees, ok := a.outlines(); ok {
		if byTree := mergeTrees(trees); !byTree.exhausted() {
			text, refused := a.choose(trees, byTree)
			if refused != nil && !refused.firm() && a.clash != nil {
				if text, ok := a.mergeCarried(trees); ok {
					return text, a.checkText(trees, text)
				}
			}
			return text, refused
		}
		return a.checkedLines(trees)
	}
	if a.clash != nil {
		return nil, &conflict{}
	}
	a.syntax = untried
	return a.byLine.text(), nil
}

// mergeText merges a text in no known language.
func (a *attempt) mergeText() ([]byte, *conflict) {
	switch {
	case a.clash == nil && (a.union || !a.contact.joined):
		return a.byLine.text(), nil
	case a.union:
		return mergeText(a.texts, unionText)
	}
	text, refused := mergeText(a.texts, plainText)
	if refused != nil && !refused.firm() && a.clash == nil {
		return a.byLine.text(), nil
	}
	return text, refused
}

// outlines reports false if one of the texts has none.
func (a *attempt) outlines() (t three[*outline.Tree], ok bool) {
	if t.base = a.outlineOf(a.texts.base, a.baseTree); t.base == nil {
		return t, false
	}
	if a.tree == nil {
		a.tree = t.base
	}
	t.ours = a.outlineOf(a.texts.ours, a.tree)
	t.theirs = t.base.Update(a.texts.theirs, a.edit)
	a.baseTree = t.base
	a.tree = t.ours
	if t.ours == nil || t.theirs == nil {
		return t, false
	}
	// An outline may hold another copy of its text, and conflicts point into that.
	a.texts.base = t.base.Root.Text
	a.texts.ours = t.ours.Root.Text
	return t, true
}

// outlineOf takes what it can from the outline of a similar text, which may be nil.
func (a *attempt) outlineOf(text []byte, similar *outline.Tree) *outline.Tree {
	if similar == nil {
		return a.language.Parse(text)
	}
	if sameSlice(similar.Root.Text, text) {
		return similar
	}
	return similar.Update(text, lines.Diff(similar.Root.Text, text))
}

// choose takes the merge by line or that by tree, whichever is sound.
func (a *attempt) choose(trees three[*outline.Tree], byTree *treeMerge) ([]byte, *conflict) {
	switch {
	case byTree.conflict.firm(), byTree.conflict != nil && (a.clash != nil || a.contact.touched):
		return nil, byTree.conflict
	case byTree.conflict != nil:
		// Code that was nested anew loses the trees, but the edits lie apart.
		return a.checkedLines(trees)
	}
	result := trees.ours.Update(byTree.text, a.changesTo(byTree.text))
	if result != nil && result.Root.Shape != byTree.shape {
		result = nil // its pieces run into each other, as when a comment swallows code
	}
	// Lines know where each edit was made, and trees have to guess it. So lines have the
	// first word, if they guessed no order and put the same things into each list.
	if a.clash == nil && !a.contact.joined && !byTree.toldApart && !patchesTo(a.byLine.anchor, a.byLine.hunks, byTree.text) {
		text, refused := a.checkedLines(trees)
		if refused == nil && a.tree.Root.Shape == byTree.shape && (result == nil || contents(a.tree.Root) == contents(result.Root)) {
			return text, nil
		}
	}
	a.tree = result
	return byTree.text, a.check(trees, result)
}

// checkedLines returns the merge by line, if there is one and it is sound.
func (a *attempt) checkedLines(trees three[*outline.Tree]) ([]byte, *conflict) {
	if a.clash != nil {
		return nil, &conflict{}
	}
	text := a.byLine.text()
	return text, a.checkText(trees, text)
}

// checkText checks a result that the merge by tree did not make.
func (a *attempt) checkText(trees three[*outline.Tree], text []byte) *conflict {
	a.tree = trees.ours.Update(text, a.changesTo(text))
	if refused := a.check(trees, a.tree); refused != nil {
		return refused
	}
	return cmp.Or(checkAttachments(trees, a.tree), checkScopes(trees, a.tree))
}

// maxPiled is how many hunks are kept apart while edits insert at one place. Each edit is compared with them.
const maxPiled = 200

// accept makes text the result. The hunks stay apart if they lead to it.
func (a *attempt) accept(text []byte) Merger {
	m := a.Merger
	m.text = text
	m.lines = a.byLine
	// Outlines tell the insertions at one place apart, so a pile of those need not be kept.
	piled := a.language != nil && a.contact.joined && len(a.byLine.hunks) > maxPiled
	if a.clash != nil || piled || !patchesTo(a.byLine.anchor, a.byLine.hunks, text) {
		before := a.lines
		if len(before.hunks) == 0 {
			before.base, before.baseID, before.toAnchor = a.byLine.base, a.byLine.baseID, a.byLine.toAnchor
		}
		m.lines = before.replaced(a.owner, a.text, text, a.changesTo(text))
	}
	return m
}

// patchesTo reports whether the hunks turn old into text.
func patchesTo(old []byte, hunks []lines.Hunk, text []byte) bool {
	at := 0
	for _, h := range hunks {
		rest, kept := bytes.CutPrefix(text, old[at:h.Start])
		rest, written := bytes.CutPrefix(rest, h.Text)
		if !kept || !written {
			return false
		}
		text = rest
		at = h.End
	}
	return bytes.Equal(text, old[at:])
}
