package batch

import (
	"slices"
	"time"

	"agentd/dispatch/internal/journal"
)

// Task is one prompt for one agent. Its exported fields never change.
type Task struct {
	Batch   *Batch
	Parent  *Task // nil for a submitted task
	ID      string
	Session string
	Spec    journal.TaskSpec

	// Batch.mu guards what follows.
	progress journal.Progress
	verdict  journal.Verdict
	landed   bool // some of it, or all, has been applied
	children []*Task
	total    journal.Usage // children included
	activity string
	wait     *Wait
	since    time.Time // when progress.Duration was last true, while it runs
	run      *Run      // nil unless it is queued or at work
}

// Root is the submitted task that t works for, or t itself.
func (t *Task) Root() *Task {
	for t.Parent != nil {
		t = t.Parent
	}
	return t
}

// Depth is the number of its ancestors.
func (t *Task) Depth() (n int) {
	for ; t.Parent != nil; t = t.Parent {
		n++
	}
	return n
}

// Progress is its last published step.
func (t *Task) Progress() journal.Progress {
	t.Batch.mu.Lock()
	defer t.Batch.mu.Unlock()
	return t.progress
}

// Verdict is what the user has done with its change.
func (t *Task) Verdict() journal.Verdict {
	t.Batch.mu.Lock()
	defer t.Batch.mu.Unlock()
	return t.verdict
}

// Landed reports whether some of its change, or all, has been applied.
func (t *Task) Landed() bool {
	t.Batch.mu.Lock()
	defer t.Batch.mu.Unlock()
	return t.landed
}

// SetVerdict notes what has been recorded of its review.
func (t *Task) SetVerdict(v journal.Verdict, landed bool) {
	t.Batch.mu.Lock()
	defer t.Batch.mu.Unlock()
	t.verdict = v
	t.landed = landed
}

// Children are the tasks that it started, oldest first.
func (t *Task) Children() []*Task {
	t.Batch.mu.Lock()
	defer t.Batch.mu.Unlock()
	return t.children
}

// HoldsEdits also counts the edits of children that it stopped before taking in.
func (t *Task) HoldsEdits() bool {
	p := t.Progress()
	return len(p.Files) > 0 || p.State != journal.OK && slices.ContainsFunc(t.Children(), (*Task).HoldsEdits)
}

// StillRunning is the error for a request that needs the task to have ended.
func (t *Task) StillRunning() error {
	return journal.Invalid("task %s has not ended; wait for it or cancel it first", t.ID)
}

// Cancel tells the task to stop, and does not wait for it.
func (t *Task) Cancel() {
	t.Batch.mu.Lock()
	defer t.Batch.mu.Unlock()
	t.stop()
}

func (t *Task) stop() {
	if t.run != nil {
		t.run.Cancel(journal.Cancellation())
	}
}

// Publish makes a recorded step the task's progress, and sends its events. A
// tool call becomes the task's activity, and after any other event that is idle.
func (t *Task) Publish(p journal.Progress, events []Event, idle string) {
	t.Batch.mu.Lock()
	defer t.Batch.mu.Unlock()
	t.publish(p, events, idle)
}

func (t *Task) publish(p journal.Progress, events []Event, idle string) {
	t.set(p)
	for _, ev := range events {
		if ev.Kind == "tool_call" {
			t.activity = ev.Text
		} else if idle != "" {
			t.activity = idle
		}
		t.Batch.emit(t, ev)
	}
}

// Announce sends an event that reports nothing to record. An activity, if one
// is given, replaces the task's.
func (t *Task) Announce(ev Event, activity string) {
	t.Batch.mu.Lock()
	defer t.Batch.mu.Unlock()
	if activity != "" {
		t.activity = activity
	}
	t.Batch.emit(t, ev)
}

// SetWait shows the task as waiting, or with nil as at work again.
func (t *Task) SetWait(w *Wait) {
	ev := Event{Kind: "started"}
	if w != nil {
		ev = Event{Kind: "waiting", Text: w.Message}
	}
	t.Batch.mu.Lock()
	defer t.Batch.mu.Unlock()
	t.wait = w
	t.Batch.emit(t, ev)
}

// place gives a task its progress, and puts it into the tree if it is new.
// b.mu is held, or b is not shared yet.
func (b *Batch) place(t *Task, p journal.Progress) {
	if b.byID[t.ID] == nil {
		b.byID[t.ID] = t
		if t.Parent != nil {
			t.Parent.children = append(t.Parent.children, t)
		} else {
			b.tasks = append(b.tasks, t)
			b.tally.Total++
		}
	}
	t.set(p)
}

// set makes p the task's progress and keeps the sums true. Batch.mu is held.
func (t *Task) set(p journal.Progress) {
	was := t.progress
	t.progress = p
	t.since = time.Now()
	if t.Parent == nil {
		Count(&t.Batch.tally, was.State, -1)
		Count(&t.Batch.tally, p.State, 1)
	}
	if p.Ended() {
		t.activity = ""
		t.wait = nil
	}
	if p.Usage != was.Usage {
		more := journal.Sum(p.Usage, -1, was.Usage)
		for up := t; up != nil; up = up.Parent {
			up.total = journal.Sum(up.total, 1, more)
		}
	}
}
