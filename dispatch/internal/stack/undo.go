package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"agentd/dispatch/internal/batch"
	"agentd/dispatch/internal/journal"
	"agentd/internal/set"
	"agentd/workspace"
)

// Undo merges the reverse of what each task really altered, newest first.
//
// When two tasks made the same edit, only the first altered anything. If that one
// is undone, the other would lose its edit while it still counts as applied. So a
// later task that may lean on an undone one is taken out too, and merged again.

// Undo takes the selected tasks out of the real files. With no task named, that
// includes what the batch's applies took along. The review is exclusive.
func (k *Review) Undo(ctx context.Context, sel Selection) (*batch.Snapshot, error) {
	b, err := k.Batch(sel.BatchID)
	if err != nil {
		return nil, err
	}
	wanted, err := k.toUndo(b, sel.TaskIDs)
	if err != nil {
		return nil, err
	}
	return untilCurrent(func() (*batch.Snapshot, error) {
		u := &undo{Review: k, leaving: map[string]*batch.Task{}, places: k.stack.places()}
		for _, t := range wanted {
			u.leaving[t.ID] = t
		}
		tried := maps.Clone(u.leaving)
		change, given, err := u.plan(b)
		if err != nil {
			return nil, err
		}
		write := func(note []byte) error {
			return k.stack.ws.Revert(ctx, k.editor, "agentd: undo "+b.Spec.Title, change, u.reversalsFor(change), note, k.records.SaveRuling)
		}
		if err := k.enact(given, write); err != nil {
			return nil, err
		}
		u.warnings = append(u.warnings, u.places.stillStaged(change)...)
		setConflicts(b, tried, u.conflicts)
		snapshot, err := k.Snapshot(b)
		if err != nil {
			return nil, err
		}
		snapshot.Undone = given.Tasks
		snapshot.Warnings = slices.Concat(snapshot.Warnings, u.warnings[:min(len(u.warnings), batch.MaxWarnings)])
		return snapshot, nil
	})
}

// toUndo returns the applied tasks that a request means. A resolver's edit is
// that of the tasks which it settled, so they go with it.
func (k *Review) toUndo(b *batch.Batch, named []string) (tasks []*batch.Task, err error) {
	if len(named) == 0 {
		// What an integration did to a batch's change is a part of that change.
		for next := b; next != nil; next, _ = k.Batch(next.State().Integration) {
			landings, err := k.records.LandedWith(next.ID)
			if err != nil {
				return nil, err
			}
			for _, l := range landings {
				named = append(named, l.Task)
			}
		}
	} else if _, err := b.Select(named); err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for named = slices.Clone(named); len(named) > 0; named = named[1:] {
		t, err := k.Task(named[0])
		if err != nil {
			return nil, err
		}
		if !seen[t.ID] && t.Landed() {
			seen[t.ID] = true
			tasks = append(tasks, t)
			named = append(named, slices.Concat(slices.Collect(maps.Values(t.Spec.Settles))...)...)
		}
	}
	return tasks, nil
}

type undo struct {
	*Review
	leaving   map[string]*batch.Task
	leaning   map[string]*batch.Task // they stay, but are merged again
	shared    map[string][]string    // by leaning task, the files in which it leans
	landings  []journal.Landing      // from the newest back to the first that leaves
	reversals []workspace.Reversal   // of the landings, in the files that editors hold
	places    *places
	conflicts []journal.Conflict
	warnings  []string
	shortfall []string // warnings that hold only for the latest try
}

// plan merges the undo. A task comes out whole or stays, so after a conflict the
// merge is made again without it.
func (u *undo) plan(b *batch.Batch) (change workspace.Change, given journal.Ruling, err error) {
	if err := u.survey(); err != nil {
		return nil, given, err
	}
	for {
		steps := u.newSteps()
		merger := u.stack.ws.NewMerger(u.editor)
		given = journal.Ruling{Verdict: journal.Unreviewed, Via: b.ID, Step: steps.side}
		stuck, err := u.try(merger, steps, &given)
		if err != nil {
			return nil, given, err
		}
		if len(stuck) == 0 {
			u.warnings = append(u.warnings, u.shortfall...)
			return merger.Change(), given, errors.Join(u.noteStaying(), steps.flush())
		}
		for _, c := range stuck {
			if u.leaning[c.TaskID] != nil {
				u.warnings = append(u.warnings, fmt.Sprintf("task %s stays applied, but may have lost an edit of %s that it shared with an undone task", c.TaskID, c.Path))
			} else {
				u.conflicts = append(u.conflicts, c)
			}
		}
		for _, c := range stuck {
			delete(u.leaning, c.TaskID)
			delete(u.leaving, c.TaskID)
			u.keepSettled(c)
		}
	}
}

// keepSettled holds back the tasks whose edits a stuck resolver stands for.
func (u *undo) keepSettled(stuck journal.Conflict) {
	resolver, err := u.Task(stuck.TaskID)
	if err != nil {
		return
	}
	for _, edit := range settledBy(resolver) {
		if u.leaving[edit.task] != nil {
			delete(u.leaving, edit.task)
			c := journal.Conflict{Path: edit.path, TaskID: edit.task, With: resolver.ID, Reason: "its edit is part of a resolution that stays applied"}
			u.conflicts = append(u.conflicts, c)
			u.keepSettled(c)
		}
	}
}

func (u *undo) try(merger *workspace.Merger, steps *steps, given *journal.Ruling) (stuck []journal.Conflict, err error) {
	seen := map[string]bool{}
	missing := map[string]bool{}  // files that no longer held all that was to come out
	var staying []journal.Landing // those that came after the one at hand
	u.reversals, u.shortfall = nil, nil
	for _, l := range u.landings {
		t := cmp.Or(u.leaving[l.Task], u.leaning[l.Task])
		if t == nil {
			staying = append(staying, l)
			continue
		}
		step, err := u.Change(t, l.Step)
		if err != nil {
			return nil, err
		}
		atApply, err := u.Change(t, l.Found())
		if err != nil {
			return nil, err
		}
		made, found := merger.AddReverse(t.ID, step)
		stuck = append(stuck, conflictsOf(found)...)
		if len(found) == 0 {
			short := fallsShort(made, step.Reverse())
			for _, path := range short {
				missing[path] = true
				u.noteShortfall(t, path, editOf(made, path))
			}
			if u.leaving[t.ID] != nil {
				overtaken, err := u.overtaken(t.ID, step, made, short, staying)
				if err != nil {
					return nil, err
				}
				stuck = slices.Concat(stuck, overtaken, u.places.elsewhere(t.ID, step, made, short, branchIn(atApply)))
			}
		}
		u.noteReversals(step, atApply)
		if !seen[t.ID] && u.leaving[t.ID] != nil {
			given.Tasks = append(given.Tasks, t.ID)
		} else if !seen[t.ID] {
			given.Again = append(given.Again, t.ID)
		}
		seen[t.ID] = true
	}
	slices.Reverse(given.Again)
	for _, id := range given.Again {
		// What the user has taken out of a file must not come back with the task.
		if slices.ContainsFunc(u.leaning[id].Progress().Files, func(path string) bool { return missing[path] }) {
			stuck = append(stuck, journal.Conflict{TaskID: id, Path: u.shared[id][0]})
			continue
		}
		change, err := u.Change(u.leaning[id], journal.Drafted)
		if err != nil {
			return nil, err
		}
		step, found := merger.Add(workspace.Source{ID: id, Change: change})
		stuck = append(stuck, conflictsOf(found)...)
		if err := steps.put(u.leaning[id], step); err != nil {
			return nil, err
		}
	}
	return stuck, nil
}

// noteReversals keeps what is to come out of the files that editors hold.
func (u *undo) noteReversals(step, atApply workspace.Change) {
	for _, e := range step.Reverse() {
		r := workspace.Reversal{Edit: e, Saved: e.New}
		if hidden := editOf(atApply, e.Path); hidden != nil {
			r.Saved = hidden.Base
		}
		if u.stack.ws.HasDocument(e.Path) {
			u.reversals = append(u.reversals, r)
		}
	}
}

// noteShortfall warns that less came out of a file than a task put in.
func (u *undo) noteShortfall(t *batch.Task, path string, made *workspace.Edit) {
	if u.leaving[t.ID] == nil {
		return
	}
	if u.stack.ws.HasDocument(path) { // the undo also reaches copies that the merge did not see
		path = "your copy of " + path
	}
	outcome := "left " + path + " unchanged"
	if made != nil && digest(made.Base) != digest(made.New) {
		outcome = "took only a part of its edit out of " + path
	}
	u.shortfall = batch.WithOnce(u.shortfall, fmt.Sprintf("undoing task %s %s: the file has changed since the apply", t.ID, outcome))
}

// fallsShort returns the files in which made does less than meant.
func fallsShort(made, meant workspace.Change) (paths []string) {
	for _, e := range meant {
		if m := editOf(made, e.Path); m == nil || !wordsOf(m.Base, m.New).covers(wordsOf(e.Base, e.New)) {
			paths = append(paths, e.Path)
		}
	}
	return paths
}

// reversalsFor returns what is to come out of the copies of a file that the merge
// did not look at. Where a task is merged again, that is only what the merge found.
func (u *undo) reversalsFor(merged workspace.Change) (reversals []workspace.Reversal) {
	again := map[string]bool{}
	for _, t := range u.leaning {
		maps.Copy(again, set.Of(t.Progress().Files))
	}
	for _, e := range merged {
		if again[e.Path] {
			reversals = append(reversals, workspace.Reversal{Edit: e, Saved: e.New})
		}
	}
	return append(reversals, slices.DeleteFunc(u.reversals, func(r workspace.Reversal) bool { return again[r.Path] })...)
}

// survey finds the landings concerned, and the tasks that may lean on one that leaves.
func (u *undo) survey() error {
	all, err := u.records.LandedSince(slices.Collect(maps.Keys(u.leaving)))
	if err != nil {
		return err
	}
	u.landings = all
	u.shared = map[string][]string{}
	u.leaning = map[string]*batch.Task{}
	touched := map[string]bool{}
	resolved := map[string]bool{} // tasks with an edit that cannot be merged again
	for _, l := range all {
		t, err := u.Task(l.Task)
		if err != nil {
			return err
		}
		for _, ids := range t.Spec.Settles {
			maps.Copy(resolved, set.Of(ids))
		}
	}
	for _, l := range slices.Backward(all) {
		t, _ := u.Task(l.Task)
		files := t.Progress().Files
		if u.leaving[t.ID] != nil {
			maps.Copy(touched, set.Of(files))
			continue
		}
		if t.Verdict() != journal.Applied || resolved[t.ID] || !slices.ContainsFunc(files, func(path string) bool { return touched[path] }) {
			continue
		}
		shared, err := u.sharedFiles(t)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(shared, func(path string) bool { return touched[path] }) {
			u.leaning[t.ID] = t
			u.shared[t.ID] = shared
		}
	}
	return nil
}

// sharedFiles returns the files in which applying a task did less than its own
// change does, because some of that was there already.
func (u *undo) sharedFiles(t *batch.Task) (paths []string, err error) {
	own, err := u.Change(t, journal.Drafted)
	if err != nil {
		return nil, err
	}
	landings, err := u.records.Landings(t.ID)
	if err != nil {
		return nil, err
	}
	done := map[string]words{}
	for _, l := range landings {
		step, err := u.Change(t, l.Step)
		if err != nil {
			return nil, err
		}
		for _, e := range step {
			w := wordsOf(e.Base, e.New)
			w.add(done[e.Path])
			done[e.Path] = w
		}
	}
	for _, e := range own {
		if done[e.Path] == nil || !done[e.Path].covers(wordsOf(e.Base, e.New)) {
			paths = append(paths, e.Path)
		}
	}
	return paths, nil
}

// noteStaying warns of edits of the undone tasks that stay in the files, for the
// sake of another task or because they were there before.
func (u *undo) noteStaying() error {
	staying := map[string]bool{} // files whose edits were merged again
	gone := map[settlement]bool{}
	for id := range u.leaning {
		maps.Copy(staying, set.Of(u.shared[id]))
	}
	for _, t := range u.leaving {
		maps.Copy(gone, set.Of(settledBy(t)))
	}
	for _, first := range u.firstToEdit() {
		t := u.leaving[first.task]
		if t.Verdict() != journal.Applied {
			continue
		}
		if _, known := u.shared[t.ID]; !known {
			shared, err := u.sharedFiles(t)
			if err != nil {
				return err
			}
			u.shared[t.ID] = shared
		}
		if staying[first.path] || slices.Contains(u.shared[t.ID], first.path) && !gone[first] {
			u.warnings = append(u.warnings, fmt.Sprintf("task %s shares an edit of %s with another applied task or with you, and that edit stays", t.ID, first.path))
		}
	}
	return nil
}

// firstToEdit returns, for each file, the leaving task that had landed in full
// before any other that leaves. Only that one can tell whether an edit stays:
// a later task may have shared its edit with one that leaves too.
func (u *undo) firstToEdit() (firsts []settlement) {
	first := map[string]string{}
	passed := map[string]bool{} // files in which a second task has landed
	mixed := map[string]bool{}  // and then another part of the first
	for _, l := range slices.Backward(u.landings) {
		t := u.leaving[l.Task]
		if t == nil {
			continue
		}
		for _, path := range t.Progress().Files {
			switch first[path] {
			case "":
				first[path] = t.ID
				firsts = append(firsts, settlement{t.ID, path})
			case t.ID:
				mixed[path] = passed[path]
			default:
				passed[path] = true
			}
		}
	}
	return slices.DeleteFunc(firsts, func(s settlement) bool { return mixed[s.path] })
}
