package stack

import (
	"fmt"
	"slices"
	"strings"

	"agentd/dispatch/internal/batch"
	"agentd/dispatch/internal/journal"
	"agentd/workspace"
)

// What a task comes after merges in this order: all that the first of those
// tasks stood on, that task, and then the rest. So its merge goes on from the one
// that was made for the first, and a chain reads each change once, not once for
// each later link. Tasks that come after the same ones share a merge.

// keptMerges is how many are kept at least. One that is gone is made again.
const keptMerges = 128

// A mergeCache forgets the older half of its merges whenever it is full.
type mergeCache struct{ newer, older map[string]*merge }

func (c *mergeCache) get(key string) *merge {
	if m := c.older[key]; m != nil {
		c.put(key, m)
	}
	return c.newer[key]
}

func (c *mergeCache) put(key string, m *merge) {
	if c.newer == nil || len(c.newer) >= keptMerges {
		c.older = c.newer
		c.newer = map[string]*merge{}
	}
	c.newer[key] = m
}

// underFollower merges the batch's bases and the tasks that t comes after. If they
// conflict, t fails, unless an integration is to follow: then it starts on all that
// merges, and lost names the files of which it lacks some edit.
func (g *Ground) underFollower(k *Review, t *batch.Task) (_ workspace.Change, lost []string, err error) {
	m, err := g.mergeAfter(k, t)
	if err != nil {
		return nil, nil, journal.Fail(journal.CodeDependency, "it did not start: %v", err)
	}
	for _, c := range m.conflicts {
		if _, held := m.held[c.TaskID]; held || !t.Batch.State().Terms.Integrate {
			return nil, nil, journal.Fail(journal.CodeDependency, "it did not start: it needs %s; see agentd redo, or run with --integrate", m.describe(c))
		}
		lost = append(lost, c.Path)
	}
	if len(lost) > 0 {
		t.Batch.Warn("a task started without an edit that it comes after, which is left to the integration: it needs " + m.describe(m.conflicts[0]))
	}
	return m.change, lost, nil
}

func (g *Ground) mergeAfter(k *Review, t *batch.Task) (*merge, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	rulings := g.stack.rulings.Load()
	keyOf := func(t *batch.Task) string { return fmt.Sprint(rulings, strings.Join(t.Spec.After, " ")) }
	if m := g.followed.get(keyOf(t)); m != nil {
		return m, nil
	}
	tasks, err := k.standing(slices.Concat(t.Batch.Spec.Bases, t.Spec.After))
	if err != nil {
		return nil, err
	}
	m, err := k.mergeOn(g.followed.get(keyOf(t.Batch.Task(t.Spec.After[0]))), tasks)
	if err != nil {
		return nil, err
	}
	// A conflict with the user's own edit may be gone when the task is resumed.
	if !slices.ContainsFunc(m.conflicts, func(c journal.Conflict) bool { return c.With == theUser }) {
		g.followed.put(keyOf(t), m)
	}
	return m, nil
}

// mergeOn makes a forgiving merge of tasks, and spares the work that from has done
// on the first of them. from may be nil.
func (k *Review) mergeOn(from *merge, tasks []*batch.Task) (*merge, error) {
	o, err := k.order(tasks)
	if err != nil {
		return nil, err
	}
	sameID := func(x, y *batch.Task) bool { return x.ID == y.ID }
	if from != nil && len(from.held) == 0 && slices.EqualFunc(from.tasks, o.tasks[:min(len(from.tasks), len(o.tasks))], sameID) {
		if m, err := k.extend(from, o); m != nil || err != nil {
			return m, err
		}
	}
	return k.mergeInOrder(o, mergeOptions{forgive: everyFile})
}

// describe words a conflict with the names that the user gave the tasks.
func (m *merge) describe(c journal.Conflict) string {
	call := func(id string) string {
		if t := m.byID[id]; t != nil && t.Spec.Name != "" {
			return fmt.Sprintf("the task %q", t.Spec.Name)
		} else if id == theUser {
			return "the workspace"
		}
		return "task " + id
	}
	return fmt.Sprintf("%s, which conflicts with %s in %s", call(c.TaskID), call(c.With), c.Path)
}
