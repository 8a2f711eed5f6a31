package batch

// A batch runs from Begin to Finish. In between it counts its open tasks, and
// when the last has ended it calls its owner, who settles it and calls Finish.

import (
	"context"
	"fmt"
	"slices"

	"agentd/dispatch/internal/journal"
)

// A Run is one stretch of a task, from the queue to an end. A resume makes another.
type Run struct {
	Task  *Task
	First *journal.Progress // where it starts; once it is queued, the task has that

	// Set when it is queued.
	Context context.Context
	Cancel  context.CancelCauseFunc
	done    chan struct{}
	closing bool // it is about to end, and hears no more corrections; Batch.mu guards it
}

// Begin records the batch in the given state together with w, and queues the
// runs under ctx. settle is called whenever all runs have ended, with a context
// that a cancel of the batch ends. It queues more, or calls Finish.
func (b *Batch) Begin(ctx context.Context, w *journal.Write, state journal.BatchState, runs []*Run, settle func(context.Context)) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.state = state
	ctx, b.stop = context.WithCancelCause(ctx)
	b.settle = func() { settle(ctx) }
	b.done = make(chan struct{})
	for _, r := range runs {
		b.place(r.Task, *r.First)
	}
	// It is in memory before it is in the records, where it would read as interrupted.
	b.registry.keep(b)
	w.SetBatch(b.ID, state)
	if err := b.registry.Journal.Commit(w); err != nil {
		b.state.State = journal.Interrupted
		b.registry.Forget(b)
		b.stop(err)
		close(b.done)
		return fmt.Errorf("nothing was started: %w", err)
	}
	b.emit(nil, Event{Kind: "batch_changed"})
	if b.queue(ctx, runs); b.open == 0 {
		go b.settle()
	}
	return nil
}

// Queue adds recorded runs to a running batch. Their contexts derive from ctx.
func (b *Batch) Queue(ctx context.Context, runs []*Run) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.queue(ctx, runs)
}

func (b *Batch) queue(ctx context.Context, runs []*Run) {
	b.registry.running.Add(int64(len(runs)))
	for _, r := range runs {
		r.Context, r.Cancel = context.WithCancelCause(ctx)
		r.done = make(chan struct{})
		r.Task.run = r
		b.place(r.Task, *r.First)
		r.First = nil
		if r.Task.Parent == nil {
			b.open++
		}
		b.emit(r.Task, Event{Kind: "queued"})
	}
}

// End publishes the run's last step, which may not have been saved. It calls
// leave before anyone can learn of the end, and after its event has gone out.
func (r *Run) End(p journal.Progress, events []Event, saved bool, leave func()) {
	b := r.Task.Batch
	b.mu.Lock()
	defer b.mu.Unlock()
	b.registry.running.Add(-1)
	r.Task.publish(p, append(events, Event{Kind: "finished"}), "")
	r.Task.run = nil
	leave()
	b.unsaved = b.unsaved || !saved
	close(r.done)
	if r.Task.Parent == nil {
		b.countOut()
	}
}

// Hold keeps a running batch from settling until Release. It reports false for
// one whose last task has ended.
func (b *Batch) Hold() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.open > 0 {
		b.open++
	}
	return b.open > 0
}

// Release ends a Hold.
func (b *Batch) Release() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.countOut()
}

func (b *Batch) countOut() {
	if b.open--; b.open == 0 {
		go b.settle()
	}
}

// Finish records the state that the batch has settled in, and wakes its waiters.
// It calls leave in between.
func (b *Batch) Finish(state journal.State, leave func()) {
	defer close(b.done)
	defer leave()
	defer b.stop(nil)
	_ = b.Revise(func(s *journal.BatchState) {
		s.State = state
		s.Stage = ""
	})
	b.mu.Lock()
	defer b.mu.Unlock()
	b.registry.Log.Info("batch ended", "batch", b.ID, "summary", b.tally.String())
	// Only memory knows why a batch failed that could not be recorded.
	if !b.unsaved {
		b.registry.Forget(b)
	}
}

// Cancel stops one task, or with no taskID all of them, children included. It
// returns once they have really stopped.
func (b *Batch) Cancel(ctx context.Context, taskID string) error {
	b.mu.Lock()
	tasks := b.tasks
	done := b.done
	if taskID != "" {
		t := b.byID[taskID]
		if t == nil {
			b.mu.Unlock()
			return b.noTask(taskID)
		}
		tasks = []*Task{t}
		if t.run == nil {
			b.mu.Unlock()
			return nil
		}
		// The end of the last task is that of the batch, unless a check follows.
		terms := b.state.Terms
		if t.Parent != nil || b.open > 1 || terms.Check+terms.MergeCheck != "" || len(b.Spec.Joins) > 0 {
			done = t.run.done
		}
	} else if b.state.State == journal.Running {
		b.cancelled = true
	}
	// Last first, so that a freed slot finds no queued task to start.
	for _, t := range slices.Backward(tasks) {
		t.stop()
	}
	if b.cancelled {
		b.stop(journal.Cancellation())
	}
	b.mu.Unlock()
	return await(ctx, done)
}

// Cancelled reports whether the whole batch was cancelled while it ran.
func (b *Batch) Cancelled() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.cancelled
}

// Unfinished returns a channel for each of the tasks that has not ended, which
// is closed when it does.
func (b *Batch) Unfinished(tasks []*Task) (done []<-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, t := range tasks {
		if !t.progress.Ended() {
			done = append(done, t.run.done)
		}
	}
	return done
}
