package driver

import (
	"context"
	"errors"
	"slices"

	"agentd/dispatch/internal/agent"
	"agentd/dispatch/internal/batch"
	"agentd/dispatch/internal/journal"
	"agentd/dispatch/internal/tool"
)

// An Attempt takes one task from the queue to an end. Its goroutine owns all of
// its fields.
type Attempt struct {
	*Driver
	Assignment
	task           *batch.Task
	parent         *Attempt
	excerpts       []journal.Excerpt
	sharedExcerpts int // how many of the first excerpts its siblings have too
	run            *batch.Run

	// Set when it starts, so that a queued task costs little.
	slot     shownSlot
	log      *worklog
	executor *executor
	family   *family
	chat     *chat         // nil for an agent that needs no model
	told     map[spot]bool // of its siblings' work
	stacked  bool          // its draft starts on unapplied changes
}

func (a *Attempt) execute(slot Slot) {
	a.slot = shownSlot{slot, a.task}
	a.log = newWorklog(a.task, a.Batches.Journal)
	ctx := a.run.Context
	err := context.Cause(ctx)
	if err == nil {
		err = a.guard(func() error { return a.work(ctx) })
	}
	a.finish(outcome(ctx, err))
}

// guard turns a panic into the failure of one task or one call.
func (a *Attempt) guard(f func() error) error { return a.Batch.Guard(f) }

func (a *Attempt) work(ctx context.Context) error {
	if a.Refusal != nil {
		return a.Refusal
	}
	if err := a.unmetDependency(); err != nil {
		return err
	}
	if a.Model != nil && a.log.progress.Started.IsZero() {
		if err := a.slot.Exhausted(); err != nil {
			return err
		}
	}
	limit := a.Settings.Dispatch.TaskTimeout
	a.slot.StartClock(limit, func() {
		a.run.Cancel(journal.Fail(journal.CodeLimit, "stopped after %s of work (task_timeout); go on with agentd resume", limit))
	})
	a.executor = &executor{Driver: a.Driver, task: a.task, agent: a.Agent, log: a.log, slot: a.slot, draft: commandDraft{log: a.log}}
	a.family = &family{Attempt: a}
	lost, err := a.restore()
	if err != nil {
		return err
	}
	a.executor.begin()
	ctx = tool.WithSession(ctx, &tool.Session{
		BatchID: a.Batch.ID, TaskID: a.task.ID, Draft: a.log.draft, Memory: a.Memory, Agents: a.Agents,
		Root: a.Workspace.Root(), Home: a.Settings.Paths.Home, Told: a.log.told, Guides: a.guides,
		Hides: a.Gate.Hides, Denies: a.deniesReading, Exec: a.executor.exec, Report: a.log.report,
	})
	if err := a.start(ctx, lost); err != nil {
		return err
	}
	return a.converseToTheEnd(ctx)
}

// start puts the prompt in the transcript, unless an earlier run did, and tells
// the clients that the task runs.
func (a *Attempt) start(ctx context.Context, lost []string) error {
	a.log.progress.State = journal.Running
	a.log.tell(batch.Event{Kind: "started"})
	if a.Agent.Kind == agent.Model {
		tools, err := a.equip(ctx)
		if err != nil {
			return err
		}
		a.chat = &chat{log: a.log, slot: a.slot, model: a.Model, toolset: tools, window: newWindow(a.Model)}
		if s := a.schema(); s != nil {
			a.chat.schema = s.Source
		}
		a.log.idle = "thinking"
	}
	if !a.log.progress.Started.IsZero() {
		if a.Agent.Kind == agent.Shell || a.Agent.Kind == agent.Command {
			a.Batch.Warn("commands of shell tasks and command agents that had not succeeded were run again from the start")
		}
		if err := a.log.commit(); err != nil {
			return err
		}
		return a.family.reviveChildren(ctx)
	}
	added, err := a.startHook(ctx)
	if err != nil {
		return err
	}
	opening, err := a.opening(ctx, added, lost)
	if err != nil {
		return err
	}
	a.log.progress.Started = a.log.lap
	a.log.say(opening)
	return a.log.commit()
}

// finish records how the task ended, with all that it has done so far.
func (a *Attempt) finish(state journal.State, failure *journal.Failure) {
	a.run.Cancel(journal.Cancellation())
	for _, done := range a.Batch.Unfinished(a.task.Children()) {
		<-done
	}
	l := a.log
	if err := a.guard(a.executor.stopServers); err != nil && failure == nil {
		state, failure = outcome(context.Background(), err)
	}
	l.progress.State, l.progress.Failure = state, failure
	if state == journal.OK {
		l.progress.Output = l.output
	}
	l.events = slices.DeleteFunc(l.events, func(ev batch.Event) bool { return ev.Kind == "started" })
	err := a.guard(func() error { return errors.Join(l.keepReported(), l.record()) })
	if err != nil {
		// Clients hear of nothing beyond the last recorded step.
		a.Batches.Log.Error("recording the end of a task", "task", a.task.ID, "error", err)
		l.events = nil
		l.progress = a.task.Progress()
		l.progress.State, l.progress.Failure = outcome(context.Background(), err)
	}
	if a.parent == nil && l.draft != nil && len(l.progress.Unread) > 0 {
		if warning := batch.UnreadWarning(a.task.ID, l.progress, l.draft.Change()); warning != "" {
			a.Batch.Warn(warning)
		}
	}
	a.executor.end(err == nil)
	a.run.End(l.progress, l.events, err == nil, func() { a.slot.Leave(state == journal.OK) })
}

// outcome is how a task ends whose work returned err. Whatever ended its
// context is the true cause of any error that followed.
func outcome(ctx context.Context, err error) (journal.State, *journal.Failure) {
	if err == nil {
		return journal.OK, nil
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	f, ok := errors.AsType[*journal.Failure](err)
	switch {
	case !ok:
		return journal.Failed, journal.Fail(journal.CodeInternal, "%v", err)
	case f.Code == journal.CodeCancelled:
		return journal.Cancelled, f
	case f.Code == journal.CodeInterrupted:
		return journal.Interrupted, f
	}
	return journal.Failed, f
}
