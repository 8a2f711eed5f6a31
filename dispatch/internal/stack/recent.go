package stack

import (
	"maps"
	"slices"
	"time"

	"agentd/dispatch/internal/batch"
	"agentd/dispatch/internal/journal"
	"agentd/workspace"
)

// The last merge is kept, since it is asked for again and again: by an editor for
// each of its files, and by each stage of an integration.

type recentMerge struct {
	*merge
	editor    workspace.Editor
	rulings   int64
	forgiving bool
	versions  []version
}

// A version is a task, and how far it had come.
type version struct {
	id     string
	worked time.Duration
}

func (k *Review) mergeForReview(sel Selection) (*merge, error) {
	tasks, err := k.selected(sel, true)
	if err != nil {
		return nil, err
	}
	return k.sharedMerge(tasks, false)
}

// sharedMerge returns a merge that the caller must not alter. A forgiving one
// leaves out only the edits that conflict.
func (k *Review) sharedMerge(tasks []*batch.Task, forgiving bool) (*merge, error) {
	o, err := k.order(tasks)
	if err != nil {
		return nil, err
	}
	wanted := &recentMerge{editor: k.editor, rulings: k.stack.rulings.Load(), forgiving: forgiving}
	for _, t := range o.tasks {
		wanted.versions = append(wanted.versions, version{t.ID, t.Progress().Duration})
	}
	if wanted.merge, err = k.reuse(k.stack.recent.Load(), wanted, o); wanted.merge == nil && err == nil {
		var options mergeOptions
		if forgiving {
			options.forgive = everyFile
		}
		wanted.merge, err = k.mergeInOrder(o, options)
	}
	// A merge of nothing is quick to make again, and keeping it would keep all its tasks.
	if err == nil && len(wanted.change)+len(wanted.conflicts) > 0 {
		k.stack.recent.Store(wanted)
	}
	return wanted.merge, err
}

// reuse makes the wanted merge out of the last one, or returns nil if it cannot.
func (k *Review) reuse(last, wanted *recentMerge, o *order) (*merge, error) {
	if last == nil || last.editor != wanted.editor || last.rulings != wanted.rulings {
		return nil, nil
	}
	n := len(last.versions)
	// Without conflicts, it is all the same whether they would be forgiven.
	alike := last.forgiving == wanted.forgiving || len(last.conflicts) == 0
	switch {
	case n > len(wanted.versions) || !slices.Equal(last.versions, wanted.versions[:n]) || !last.merger.Current():
		return nil, nil
	case n == len(wanted.versions) && alike:
		return last.merge, nil
	case n < len(wanted.versions) && alike && wanted.forgiving && len(last.held) == 0:
		return k.extend(last.merge, o)
	}
	return nil, nil
}

// extend adds the tasks that o has beyond those of a forgiving merge. It returns
// nil if one of them stands for an edit that has been merged already.
func (k *Review) extend(last *merge, o *order) (*merge, error) {
	m := &merge{order: o, merger: last.merger.Clone(), ids: slices.Clip(last.ids), by: map[string][]string{},
		held: map[string]journal.Conflict{}, settled: maps.Clone(last.settled)}
	for path, ids := range last.by {
		m.by[path] = slices.Clip(ids)
	}
	forgiven := map[settlement]bool{}
	for _, c := range last.conflicts {
		forgiven[settlement{c.TaskID, c.Path}] = true
	}
	added := o.tasks[len(last.tasks):]
	for _, t := range added {
		for _, edit := range settledBy(t) {
			if !forgiven[edit] {
				return nil, nil
			}
			m.settled[edit] = t
		}
	}
	m.conflicts = slices.DeleteFunc(slices.Clone(last.conflicts), func(c journal.Conflict) bool { return m.settled[settlement{c.TaskID, c.Path}] != nil })
	for _, t := range added {
		if err := k.add(m, t, mergeOptions{forgive: everyFile, read: k.remaining}); err != nil || len(m.held) > 0 {
			return nil, err
		}
	}
	m.change = m.merger.Change()
	return m, nil
}
