package stack

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"agentd/dispatch/internal/batch"
	"agentd/dispatch/internal/branch"
	"agentd/internal/text"
	"agentd/workspace"
)

// warnings are what an apply would say, and how the branch differs from what the user has tried.
func (c *committer) warnings(ctx context.Context, b *batch.Batch, sel Selection, m *merge) ([]string, error) {
	// A check ran on the user's files, so it is the merge into those that it may have seen.
	reviewed, err := c.mergeForReview(sel)
	if err != nil {
		return nil, err
	}
	warnings, _ := c.cautions(b, m.ids, reviewed.change)
	dirty, err := c.target.Uncommitted(ctx)
	if err != nil {
		return nil, err
	}
	warnings = append(warnings, c.missingNames(ctx, dirty, m.change)...)
	passed := b.State().MergeCheck != nil && b.State().MergeCheck.Passed
	dirty = slices.DeleteFunc(dirty, func(path string) bool { return c.isCommitted(m.change, path) })
	if passed && len(dirty) > 0 {
		warnings = append(warnings, "the check ran with your uncommitted work in "+text.Some(dirty, 3)+", which the branch lacks")
	}
	if len(c.ignored) > 0 {
		warnings = append(warnings, "left out, because git ignores them: "+text.Some(c.ignored, 3))
	}
	if hooks := c.target.SkippedHooks(ctx); len(hooks) > 0 {
		warnings = append(warnings, "git's hooks did not run: "+strings.Join(hooks, ", "))
	}
	return warnings, nil
}

// isCommitted reports whether a file holds just what the change makes it, as after an apply.
func (c *committer) isCommitted(change workspace.Change, path string) bool {
	e := editOf(change, path)
	return e != nil && digest(e.New) == digest(branch.Plain(c.usersFile(path)))
}

// missingNames warns of code that merges without the user's uncommitted work, but
// calls it. A name is only a word here, which is why this refuses nothing.
func (c *committer) missingNames(ctx context.Context, dirty []string, change workspace.Change) (warnings []string) {
	const mostFiles, mostNames = 200, 50
	usedIn := map[string]string{}
	for _, e := range change {
		for word, n := range wordsOf(e.Base, e.New) {
			if n > 0 {
				usedIn[word] = e.Path
			}
		}
	}
	for _, e := range change {
		for _, d := range e.Declarations() {
			delete(usedIn, bareName(d))
		}
	}
	asked := 0
	for _, file := range dirty[:min(len(dirty), mostFiles)] {
		for _, d := range (workspace.Edit{Path: file, New: c.usersFile(file)}).Declarations() {
			name := bareName(d)
			user := usedIn[name]
			if user == "" || asked == mostNames {
				continue
			}
			asked++
			delete(usedIn, name)
			if !c.target.Mentions(ctx, name) {
				warnings = append(warnings, fmt.Sprintf("%s uses %s, which only your uncommitted work in %s declares", user, name, file))
			}
		}
	}
	return warnings
}

// bareName is a method's name without its type.
func bareName(d workspace.Declaration) string { return d.Name[strings.LastIndex(d.Name, ".")+1:] }
