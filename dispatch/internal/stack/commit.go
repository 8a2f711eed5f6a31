package stack

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentd/dispatch/internal/batch"
	"agentd/dispatch/internal/branch"
	"agentd/dispatch/internal/journal"
	"agentd/internal/set"
	"agentd/workspace"
)

// A commit is the merge made once more, onto HEAD in place of the user's files. A
// task's edit has the dirty file as its base, so the three-way merge leaves the
// uncommitted lines out, and conflicts just where the edit cannot do without them.
// For the same reason it makes no difference whether a task has been applied.

// CommitRequest says which tasks to commit, and how.
type CommitRequest struct {
	Selection
	Branch  string // a new one
	PerTask bool
	Message string // of the one commit; made from the tasks if empty
}

// Committed is the outcome of a commit.
type Committed struct {
	Base      string // the commit that the branch starts from
	Commits   []Commit
	Conflicts []journal.Conflict // of the tasks that were left out
	Warnings  []string
}

// Commit is one commit of a new branch.
type Commit struct {
	ID      string
	Subject string
	TaskIDs []string
}

// Commit puts the selected tasks on a new branch from HEAD. env is the user's.
func (k *Review) Commit(ctx context.Context, req CommitRequest, env []string) (*Committed, error) {
	done, err := k.commit(ctx, req, env)
	if ctx.Err() != nil && err != nil {
		return nil, ctx.Err() // and not what a killed git made of it
	} else if errors.As(err, new(branch.Refusal)) {
		return nil, journal.Invalid("%w", err)
	}
	return done, err
}

func (k *Review) commit(ctx context.Context, req CommitRequest, env []string) (*Committed, error) {
	switch {
	case req.Message != "" && req.PerTask:
		return nil, journal.Invalid("a message is for one commit; with one for each task, the messages come from the tasks")
	case req.Message != "" && strings.TrimSpace(req.Message) == "":
		return nil, journal.Invalid("the message is blank")
	}
	b, err := k.ended(req.BatchID)
	if err != nil {
		return nil, err
	}
	o, err := k.toCommit(b, req.Selection)
	if err != nil {
		return nil, err
	}
	target, err := branch.Start(ctx, k.stack.ws.Root(), req.Branch, env)
	if err != nil {
		return nil, err
	}
	defer target.Close()
	var paths []string
	for _, t := range o.tasks {
		paths = append(paths, t.Progress().Files...)
	}
	head, err := target.Checkout(ctx, paths)
	if err != nil {
		return nil, err
	}
	defer head.Close()
	c := &committer{Review: k, target: target, matched: map[string]bool{}}
	options := mergeOptions{onto: head, read: func(t *batch.Task) (workspace.Change, error) { return c.changeOf(ctx, t) }}
	m, err := k.mergeInOrder(o, options)
	if err != nil {
		return nil, err
	} else if err := c.needsUncommitted(m); err != nil {
		return nil, err
	}

	titled := b
	for len(titled.Spec.Joins) > 0 { // an integration is about what it integrates
		if titled, err = k.Batch(titled.Spec.From); err != nil {
			return nil, err
		}
	}
	done := &Committed{Base: target.Base, Conflicts: m.conflicts}
	add := func(change workspace.Change, tasks ...*batch.Task) error {
		message := commitMessage(titled, tasks, req.Message)
		id, err := target.Commit(ctx, change, message)
		if id != "" {
			subject, _, _ := strings.Cut(message, "\n")
			done.Commits = append(done.Commits, Commit{ID: id, Subject: subject, TaskIDs: idsOf(tasks)})
		}
		return err
	}
	merged, _ := k.Tasks(m.ids) // the merge has found them
	if req.PerTask {
		// Once more with only the tasks that merge, so that no step is taken back and none is kept in memory.
		options.stepped = func(t *batch.Task, step workspace.Change) error { return add(step, t) }
		_, err = k.mergeInOrder(&order{tasks: merged, byID: o.byID}, options)
	} else {
		err = add(m.change, merged...)
	}
	if err != nil {
		return nil, err
	}
	if len(done.Commits) == 0 {
		return nil, journal.Invalid("batch %s has no change that HEAD lacks, so no branch was made", b.ID)
	}
	if done.Warnings, err = c.warnings(ctx, b, req.Selection, m); err != nil {
		return nil, err
	}
	return done, target.Publish(ctx)
}

// toCommit is the order of a merge, with the batch's applied tasks in it. Those
// that another batch applied by itself count as the user's own files.
func (k *Review) toCommit(b *batch.Batch, sel Selection) (*order, error) {
	tasks, err := k.selected(sel, false)
	if err != nil {
		return nil, err
	}
	landings, err := k.records.LandedWith(b.ID)
	if err != nil {
		return nil, err
	}
	var applied []string
	for _, l := range slices.Backward(landings) {
		applied = append(applied, l.Task)
	}
	if len(sel.TaskIDs) == 0 { // they go first, as they would win a conflict
		first, err := k.Tasks(applied)
		if err != nil {
			return nil, err
		}
		tasks = append(first, tasks...)
	}
	return k.orderWith(tasks, set.Of(append(applied, b.State().Members...)))
}

type committer struct {
	*Review
	target  *branch.Branch
	matched map[string]bool // files whose line ends have been looked at
	ignored []string        // new files that are left out
}

// changeOf returns a task's change as git can hold it.
func (c *committer) changeOf(ctx context.Context, t *batch.Task) (workspace.Change, error) {
	change, err := c.kept(t)
	if err != nil {
		return nil, err
	}
	change = slices.DeleteFunc(change, func(e workspace.Edit) bool {
		ignored := !c.target.Holds(e.Path) && c.stack.ws.Ignored(e.Path, false)
		if ignored {
			c.ignored = batch.WithOnce(c.ignored, e.Path)
		}
		return ignored
	})
	for i, e := range change {
		change[i].Base = branch.Plain(e.Base)
		change[i].New = branch.Plain(e.New)
		if !c.matched[e.Path] {
			c.matched[e.Path] = true
			err = errors.Join(err, c.target.MatchLineEnds(ctx, e.Path, e.Base))
		}
	}
	return change, err
}

// kept returns a task's change, or only its applied parts if the rest was discarded.
func (k *Review) kept(t *batch.Task) (workspace.Change, error) {
	change, err := k.Change(t, journal.Drafted)
	if err != nil || t.Verdict() != journal.Discarded {
		return change, err
	}
	rest, err := k.remaining(t)
	for _, e := range rest {
		editOf(change, e.Path).New = e.Base
	}
	return change, err
}

// needsUncommitted refuses a merge in which a task conflicts with HEAD itself.
func (c *committer) needsUncommitted(m *merge) error {
	const most = 10
	var needs []string
	for _, x := range m.conflicts {
		if x.With != theUser {
			continue
		}
		why := strings.ReplaceAll(x.Reason, "the workspace", "HEAD")
		if !c.target.Holds(x.Path) {
			why = "the file is not in HEAD"
		}
		needs = append(needs, fmt.Sprintf("task %s in %s: %s", x.TaskID, x.Path, why))
	}
	if len(needs) == 0 {
		return nil
	} else if len(needs) > most {
		needs = append(needs[:most], fmt.Sprint("and ", len(needs)-most, " more"))
	}
	return fmt.Errorf("nothing was committed, because the change needs lines that are not committed, or that have changed since:\n  %s\n"+
		"Commit your own work in those files first, or name the other tasks", strings.Join(needs, "\n  "))
}
