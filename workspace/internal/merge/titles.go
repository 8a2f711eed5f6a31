package merge

import (
	"slices"
	"strings"

	"agentd/workspace/internal/merge/outline"
)

// checkTests finds a test that both sides added with one body, under nearly the same name. Nothing
// calls a test, so unlike two helpers the two are not both needed.
func (l *listMerge) checkTests(ours, theirs []*unit) {
	for _, t := range latest(theirs) {
		title := testTitle(t)
		if title == nil {
			continue
		}
		for _, o := range latest(ours) {
			if title.isVersionOf(testTitle(o)) && slices.Equal(bodyOf(o.node()), bodyOf(t.node())) {
				l.refuse(&conflict{reason: "adds " + label(o.node()) + ", of which " + label(t.node()) + " is another form", ours: o.node().Code()})
			}
		}
	}
}

// bodyOf returns the tokens of the first block in an item, in their order.
func bodyOf(n outline.Node) (tokens bag) {
	for inner := range n.Views {
		for i := 0; i < len(inner.Items) && (inner.Kind() == outline.Block || tokens == nil); i++ {
			if inner.Kind() == outline.Block {
				tokens = tokens.addTokens(inner.Node(i))
			} else {
				tokens = bodyOf(inner.Node(i))
			}
		}
	}
	return tokens
}

// testTitle returns the words in the name of a test that only one side has, or nil.
func testTitle(u *unit) bag {
	item := u.item()
	if !u.isOwn() || !isTest(u.node()) {
		return nil
	}
	var spaced []byte
	for _, c := range []byte(item.Name) {
		if c == '_' || c >= 'A' && c <= 'Z' {
			spaced = append(spaced, ' ')
		}
		if c != '_' {
			spaced = append(spaced, c)
		}
	}
	return wordsOf(spaced)
}

// isTest goes by the conventions of the test runners: a name that starts with "test", or a call with a title.
func isTest(n outline.Node) bool {
	if n.Is(outline.Declares) {
		return strings.HasPrefix(strings.ToLower(n.Name), "test") && hasBlock(n.Item)
	}
	return n.Is(outline.Unique) && len(n.Parts) > 2 && slices.Contains([]string{"it", "test"}, string(n.Part(0))) && string(n.Part(1)) == "("
}
