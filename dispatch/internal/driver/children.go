package driver

import (
	"context"
	"slices"

	"agentd/dispatch/internal/batch"
	"agentd/dispatch/internal/journal"
	"agentd/dispatch/internal/tool"
	"agentd/internal/text"
)

// A family starts an attempt's children, waits for them and takes their changes in.
type family struct {
	*Attempt
	earlier map[string]*batch.Task // by the call that started them
	lineage lineage
}

// startedBy returns the child that an earlier attempt started at a call, or nil.
func (f *family) startedBy(call string) *batch.Task {
	if f.earlier == nil {
		f.earlier = map[string]*batch.Task{}
		for _, child := range f.task.Children() {
			f.earlier[child.Spec.Call] = child
		}
	}
	return f.earlier[call]
}

// revive readies a child that stopped short, or returns nil.
func (f *family) revive(w *journal.Write, child *batch.Task) *Attempt {
	p := child.Progress()
	if _, taken := f.log.progress.Collected[child.ID]; taken || p.State == journal.OK || !p.Ended() {
		return nil
	}
	again := f.ready(child, f.Attempt, p)
	w.SetProgress(child.ID, *again.run.First)
	return again
}

// reviveChildren resumes the background children of a resumed task.
func (f *family) reviveChildren(ctx context.Context) error {
	var w journal.Write
	var attempts []*Attempt
	for _, child := range f.uncollected() {
		if again := f.revive(&w, child); again != nil {
			attempts = append(attempts, again)
		}
	}
	return f.launch(ctx, &w, attempts)
}

func (f *family) launch(ctx context.Context, w *journal.Write, children []*Attempt) error {
	limit := f.Settings.Dispatch.MaxSubtasks
	for _, child := range children {
		if child.Refusal == nil {
			child.Refusal = f.Unpriced(child.Assignment)
		}
		if child.Refusal == nil && f.subtasks.Add(1) > int64(limit) {
			child.Refusal = journal.Fail(journal.CodeLimit, "the batch's agents have started %s already (max_subtasks)", text.Count(limit, "task"))
		}
		if child.Notice != "" {
			f.Batch.Warn(child.Notice)
		}
	}
	if err := f.log.records.Commit(w); err != nil {
		return journal.Fail(journal.CodeInternal, "the task's children could not be saved: %v", err)
	}
	f.Batch.Queue(ctx, Runs(children))
	f.Launch(children)
	return nil
}

// follow finds the child that agent_result or cancel_agent names, and cancels it
// if that is asked. An agent reaches no task but its own children.
func (f *family) follow(d *tool.Delegation) []*batch.Task {
	child := f.Batch.Task(d.TaskID)
	if child == nil || child.Parent != f.task {
		return nil
	}
	if d.Cancel {
		child.Cancel()
	}
	return []*batch.Task{child}
}

// uncollected returns the background children whose results it has not taken.
func (f *family) uncollected() []*batch.Task {
	return slices.DeleteFunc(slices.Clone(f.task.Children()), func(child *batch.Task) bool {
		_, taken := f.log.progress.Collected[child.ID]
		return taken || !child.Spec.Background
	})
}

// await waits for children, holding no slot.
func (f *family) await(ctx context.Context, children []*batch.Task) error {
	// Each round tells the clients the count and the usage anew. The task's end
	// is its children's too, so there is no need to watch ctx.
	for pending := f.Batch.Unfinished(children); len(pending) > 0; pending = f.Batch.Unfinished(children) {
		f.slot.park(batch.Wait{Reason: "children", Message: "waiting for " + text.Count(len(pending), "sub-agent")})
		for _, done := range pending[:1+len(pending)/10] {
			<-done
		}
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	// Telling the model that the budget stopped them would make it start them
	// afresh. Stopping here lets a resume go on with them.
	if slices.ContainsFunc(children, func(child *batch.Task) bool {
		failure := child.Progress().Failure
		return failure != nil && failure.Code == journal.CodeLimit
	}) {
		if err := f.slot.Exhausted(); err != nil {
			return err
		}
	}
	return f.slot.unpark(ctx)
}
