package stack

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"agentd/dispatch/internal/batch"
	"agentd/dispatch/internal/journal"
	"agentd/workspace"
)

// Tasks merge one after another, and only one task's contents are in memory at a
// time. A task merges whole or not at all, unless the caller forgives conflicts
// in some files, as an integration does while it is still resolving them.
//
// A resolver's edit of a file stands for the edits that conflicted there, which
// are therefore skipped. That is sound only if the resolver merges too. So if it
// is held back, the merge is made again with those edits in their own right.

// A merge is some tasks' changes laid over today's files.
type merge struct {
	*order
	merger    *workspace.Merger
	change    workspace.Change
	ids       []string            // the tasks that merged, in order
	by        map[string][]string // those of them that edit each path
	conflicts []journal.Conflict
	held      map[string]journal.Conflict // the first conflict of each task that is held back
	settled   map[settlement]*batch.Task  // by its resolver
}

// A settlement is one task's edit of one file.
type settlement struct{ task, path string }

// settledBy returns the edits that a task's own stand for.
func settledBy(t *batch.Task) (edits []settlement) {
	for path, ids := range t.Spec.Settles {
		for _, id := range ids {
			edits = append(edits, settlement{id, path})
		}
	}
	return edits
}

type mergeOptions struct {
	// onto is the files to merge into, if not the user's.
	onto *workspace.Workspace
	// read returns a task's change, in place of what remains to be applied of it.
	read func(*batch.Task) (workspace.Change, error)
	// forgive reports the files whose conflicts leave only that edit out.
	forgive func(path string) bool
	// narrow returns the part of a task's change that is to merge.
	narrow func(*batch.Task, workspace.Change) workspace.Change
	// stepped hears what each task altered.
	stepped func(*batch.Task, workspace.Change) error
}

func everyFile(string) bool { return true }

func (k *Review) merge(tasks []*batch.Task, options mergeOptions) (*merge, error) {
	o, err := k.order(tasks)
	if err != nil {
		return nil, err
	}
	return k.mergeInOrder(o, options)
}

func (k *Review) mergeInOrder(o *order, options mergeOptions) (*merge, error) {
	if options.read == nil {
		options.read = k.remaining
	}
	void := map[string]bool{} // resolvers that were held back
	for {
		m := &merge{order: o, merger: cmp.Or(options.onto, k.stack.ws).NewMerger(k.editor), by: map[string][]string{},
			held: map[string]journal.Conflict{}, settled: map[settlement]*batch.Task{}}
		for _, t := range o.tasks {
			for _, edit := range settledBy(t) {
				if !void[t.ID] {
					m.settled[edit] = t
				}
			}
		}
		for _, t := range o.tasks {
			if err := k.add(m, t, options); err != nil {
				return nil, err
			}
		}
		known := len(void)
		for _, t := range m.settled {
			if _, held := m.held[t.ID]; held {
				void[t.ID] = true
			}
		}
		if len(void) == known {
			m.change = m.merger.Change()
			return m, nil
		}
	}
}

func (k *Review) add(m *merge, t *batch.Task, options mergeOptions) error {
	p := t.Progress()
	if c, blocked := m.blocked(t, p); blocked {
		if m.held[t.ID] = c; len(p.Files) > 0 {
			m.conflicts = append(m.conflicts, c)
		}
		return nil
	}
	if len(p.Files) == 0 && len(t.Spec.Settles) == 0 {
		return nil
	}
	change, err := options.read(t)
	if err != nil {
		return err
	}
	change = slices.DeleteFunc(change, func(e workspace.Edit) bool { return m.settled[settlement{t.ID, e.Path}] != nil })
	if options.narrow != nil {
		change = options.narrow(t, change)
	}
	step, found := m.merger.Add(workspace.Source{ID: t.ID, Change: change})
	first := len(m.conflicts)
	for len(found) > 0 {
		m.conflicts = append(m.conflicts, conflictsOf(found)...)
		if options.forgive == nil || slices.ContainsFunc(found, func(c workspace.Conflict) bool { return !options.forgive(c.Path) }) {
			m.held[t.ID] = m.conflicts[first]
			return nil
		}
		change = slices.DeleteFunc(change, func(e workspace.Edit) bool {
			return slices.ContainsFunc(found, func(c workspace.Conflict) bool { return c.Path == e.Path })
		})
		step, found = m.merger.Add(workspace.Source{ID: t.ID, Change: change})
	}
	m.ids = append(m.ids, t.ID)
	for _, e := range change {
		m.by[e.Path] = append(m.by[e.Path], t.ID)
	}
	for path, ids := range t.Spec.Settles {
		m.by[path] = append(m.by[path], slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return m.byID[id] == nil })...)
	}
	if options.stepped != nil {
		return options.stepped(t, step)
	}
	return nil
}

// blocked returns why a task cannot merge, if one that it stands on has not.
func (m *merge) blocked(t *batch.Task, p journal.Progress) (journal.Conflict, bool) {
	if len(m.held)+len(m.discarded) == 0 {
		return journal.Conflict{}, false
	}
	for _, id := range basesOf(t, p) {
		c, held := m.held[id]
		if m.discarded[id] {
			c = journal.Conflict{With: id, Reason: onDiscarded}
		} else if !held {
			continue
		}
		c.TaskID = t.ID
		if c.Reason != onDiscarded {
			c.With = id
			c.Reason = "the task builds on an earlier one that is held back"
		} else if len(p.Files) > 0 {
			c.Path = p.Files[0]
		}
		return c, true
	}
	return journal.Conflict{}, false
}

const onDiscarded = "it stands on a change that was discarded"

// remaining returns a task's change, less the parts that have been applied.
func (k *Review) remaining(t *batch.Task) (workspace.Change, error) {
	change, err := k.Change(t, journal.Drafted)
	if err != nil || !t.Landed() {
		return change, err
	}
	landings, err := k.records.Landings(t.ID)
	if err != nil {
		return nil, err
	}
	for _, l := range slices.Backward(landings) {
		taken, err := k.Change(t, l.Taken())
		if err != nil {
			return nil, err
		}
		for _, part := range taken {
			if e := editOf(change, part.Path); e != nil {
				e.Base = part.New
			}
		}
	}
	return slices.DeleteFunc(change, func(e workspace.Edit) bool { return digest(e.Base) == digest(e.New) }), nil
}

func conflictsOf(found []workspace.Conflict) (conflicts []journal.Conflict) {
	for _, c := range found {
		conflicts = append(conflicts, journal.Conflict{Path: c.Path, TaskID: c.ID, With: cmp.Or(c.With, theUser), Reason: c.Reason})
	}
	return conflicts
}

// editOf finds a path in a sorted change.
func editOf(c workspace.Change, path string) *workspace.Edit {
	if i, found := slices.BinarySearchFunc(c, path, func(e workspace.Edit, path string) int { return strings.Compare(e.Path, path) }); found {
		return &c[i]
	}
	return nil
}

// digest names a file's content and mode.
func digest(f *workspace.File) string {
	if f == nil {
		return "absent"
	}
	sum := sha256.Sum256(f.Data)
	return fmt.Sprintf("%x-%o", sum[:12], f.Mode)
}

// revisionOf differs whenever the change does.
func revisionOf(c workspace.Change) string {
	sum := sha256.New()
	for _, e := range c {
		fmt.Fprintf(sum, "%q %s %s\n", e.Path, digest(e.Base), digest(e.New))
	}
	return hex.EncodeToString(sum.Sum(nil)[:12])
}
