package merge

import (
	"bytes"
	"slices"

	"agentd/workspace/internal/merge/outline"
)

// The merge of outlines goes down only where both sides changed something. For a
// list it settles which items stay and in what order (list.go, join.go), and then
// what stands between them (layout.go). For an item it merges the tokens (item.go).
// All that it writes is copied from one of the sides.

// treeMerge is one merge of three outlines.
type treeMerge struct {
	trees three[*outline.Tree]

	text  []byte
	shape uint64 // that the outline of text must have
	// conflict is the first firm one, or else the first. The merge goes on after a
	// conflict that is not firm, since a firm one also rules out the merge by line.
	conflict *conflict
	within   []string
	around   []*listMerge // the lists that hold the one being merged, outermost first
	work     int          // see afford
	// toldApart says that it had to tell equal statements apart, which lines cannot.
	toldApart bool
}

func mergeTrees(trees three[*outline.Tree]) *treeMerge {
	v := three[outline.View]{trees.base.Root, trees.ours.Root, trees.theirs.Root}
	m := &treeMerge{trees: trees, text: make([]byte, 0, len(v.ours.Text)+max(0, len(v.theirs.Text)-len(v.base.Text))+64)}
	m.shape = m.list(v)
	return m
}

// maxWork is how many items one merge may compare with others or search through.
// That part of it is not linear, and past this the texts are merged by line.
const maxWork = 30_000_000

// afford counts work that is about to be done, and reports whether it may be.
func (m *treeMerge) afford(work int) bool {
	m.work += work
	return !m.exhausted()
}

func (m *treeMerge) exhausted() bool { return m.work > maxWork }

// affordSearch is afford for a search through the whole texts.
func (m *treeMerge) affordSearch() bool { return m.afford(len(m.trees.ours.Root.Text) / 4) }

func (m *treeMerge) write(text []byte) { m.text = append(m.text, text...) }

func (m *treeMerge) lineEnd() []byte {
	if bytes.HasSuffix(m.trees.ours.Root.Text, []byte("\r\n")) {
		return []byte("\r\n")
	}
	return []byte("\n")
}

func (m *treeMerge) refuse(c *conflict) {
	if m.conflict == nil || c.firm() && !m.conflict.firm() {
		c.within = append(slices.Clone(m.within), c.within...)
		m.conflict = c
	}
}

// list writes the merge of a list, and returns its shape.
func (m *treeMerge) list(v three[outline.View]) uint64 {
	if text, ok := pickText(three[[]byte]{v.base.Text, v.ours.Text, v.theirs.Text}); ok {
		m.write(text)
		if sameSlice(text, v.ours.Text) {
			return v.ours.Shape
		}
		return v.theirs.Shape
	}
	if m.conflict.firm() || m.exhausted() {
		return 0
	}
	l := newListMerge(m, v)
	ours, theirs := l.ours.edited(), l.theirs.edited()
	if !m.afford(theirs * (ours + len(l.wholeBase))) {
		return 0
	}
	l.arrange()
	l.checkLocals()
	folded := v.ours.Shape
	for _, item := range l.ours.Items {
		folded -= item.Shape
	}
	m.around = append(m.around, l)
	defer func() { m.around = m.around[:len(m.around)-1] }()
	return l.write() + folded
}

func sameSlice(a, b []byte) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }

// label is how a message calls an item.
func label(n outline.Node) string {
	if n.Name != "" {
		return quote(n.Name)
	}
	return quote(string(n.Code()))
}

// names is the item's name as part of a conflict's place.
func names(item *outline.Item) []string {
	if item.Name == "" || item.Name == outline.Document {
		return nil
	}
	return []string{item.Name}
}

// walk calls visit for every list in v, and for v.
func walk(v outline.View, visit func(outline.View)) {
	visit(v)
	for i := range v.Items {
		for inner := range v.Node(i).Views {
			walk(inner, visit)
		}
	}
}

// eachNode calls visit for every item of the tree, at any depth.
func eachNode(tree *outline.Tree, visit func(outline.Node)) {
	walk(tree.Root, func(v outline.View) {
		for i := range v.Items {
			visit(v.Node(i))
		}
	})
}
