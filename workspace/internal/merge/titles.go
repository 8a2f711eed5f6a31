package merge

import (
	"slices"
	"strings"

	"agentd/workspace/internal/merge/outline"
)

// checkTests finds a test that both sides added under nearly the same name. Nothing
// calls a test, so unlike two helpers the two are not both needed.
func (l *listMerge) checkTests(ours, theirs []*unit) {
	for _, t := range theirs[max(0, len(theirs)-maxCompared):] {
		title := testTitle(t)
		if title == nil {
			continue
		}
		for _, o := range ours[max(0, len(ours)-maxCompared):] {
			if title.isVersionOf(testTitle(o)) && tokensOf(o.node()).likeness(tokensOf(t.node())) >= 0.5 {
				l.refuse(&conflict{reason: "adds " + label(o.node()) + ", of which " + label(t.node()) + " is another form", ours: o.node().Code()})
			}
		}
	}
}

// testTitle returns the words in the name of a test that only one side has, or nil.
func testTitle(u *unit) bag {
	item := u.item()
	if u.twin != nil || u.side.from[u.main] != absent || !isTest(u.node()) {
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
