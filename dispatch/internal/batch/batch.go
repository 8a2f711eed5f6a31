// Package batch is batches and their tasks as they stand now, and the events
// that tell clients of each change. It runs nothing and merges nothing.
//
// One mutex for each batch guards it and all its tasks, and events go out under
// it. So a snapshot, plus the events with a higher number, is the live state.
package batch

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"sync"

	"agentd/dispatch/internal/journal"
)

// MaxWarnings bounds a list that tasks can add to.
const MaxWarnings = 50

// Batch is a tree of tasks. Its exported fields are fixed once it is shared.
type Batch struct {
	ID   string
	Spec journal.BatchSpec

	registry *Registry
	settle   func()                  // called each time that the last task has ended
	stop     context.CancelCauseFunc // ends what it does besides its tasks
	done     chan struct{}           // closed once it has settled
	saving   sync.Mutex              // keeps an older state from being written over a newer one

	mu        sync.Mutex // guards what follows, and the changing parts of each task
	state     journal.BatchState
	tasks     []*Task          // the submitted ones in order, and then those that the engine added
	byID      map[string]*Task // children too
	tally     Tally
	open      int  // submitted tasks that have not ended, and holds
	cancelled bool // as a whole
	unsaved   bool // something about it could not be recorded
}

// NewID returns a random id. Its letter keeps it from being read as a position.
func NewID(kind string, length int) string {
	return kind + strings.ToLower(rand.Text()[:length])
}

// emit numbers an event and hands it to every client. b.mu is held.
func (b *Batch) emit(t *Task, ev Event) {
	b.state.Seq++
	ev.BatchID = b.ID
	ev.Seq = b.state.Seq
	ev.Tally = b.tally
	if len(b.Spec.Joins) > 0 {
		ev.Integrates = b.Spec.From
	}
	if t != nil {
		ev.TaskID = t.ID
		ev.SessionID = t.Session
		if t.Parent != nil {
			ev.ParentTaskID = t.Parent.ID
		}
		if ev.Kind != "text" {
			result := t.result(ev.Kind == "finished")
			ev.Result = &result
		}
	}
	b.registry.Emit(ev)
}

// State returns the batch's own state.
func (b *Batch) State() journal.BatchState {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.state
}

// Tally counts the submitted tasks.
func (b *Batch) Tally() Tally {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.tally
}

// Revise changes the batch's own state, records it and then tells the clients.
// If it cannot be recorded, the change stands in memory all the same.
func (b *Batch) Revise(change func(*journal.BatchState)) error {
	b.saving.Lock()
	defer b.saving.Unlock()
	next := b.State()
	change(&next)
	next.Seq++
	var w journal.Write
	w.SetBatch(b.ID, next)
	err := b.registry.Journal.Commit(&w)
	if err != nil {
		b.registry.Log.Error("recording a batch", "batch", b.ID, "error", err)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	next.Seq = b.state.Seq
	b.state = next
	b.unsaved = b.unsaved || err != nil
	b.emit(nil, Event{Kind: "batch_changed", Text: next.Stage})
	return err
}

// Warn adds a line to what is shown with the batch.
func (b *Batch) Warn(message string) {
	if known := b.State().Warnings; len(known) < MaxWarnings && !slices.Contains(known, message) {
		_ = b.Revise(func(s *journal.BatchState) { s.Warnings = WithOnce(s.Warnings, message) })
	}
}

// WithOnce returns a list that holds item, and leaves the given one as it is.
func WithOnce(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(slices.Clip(list), item)
}

// Task returns a task of the batch, a child too, or nil.
func (b *Batch) Task(id string) *Task {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.byID[id]
}

// Tasks returns the tasks that have no parent, in order.
func (b *Batch) Tasks() []*Task {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.tasks
}

// All returns every task, children too, in no order.
func (b *Batch) All() []*Task {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Collect(maps.Values(b.byID))
}

// Select returns the submitted tasks that ids name, in the batch's order. No
// ids are all of them.
func (b *Batch) Select(ids []string) ([]*Task, error) {
	named := map[*Task]bool{}
	for _, id := range ids {
		t := b.Task(id)
		if t == nil {
			return nil, b.noTask(id)
		}
		if t.Parent != nil {
			return nil, journal.Invalid("task %s was started by an agent; name its submitted task, %s", id, t.Root().ID)
		}
		named[t] = true
	}
	return b.Filter(func(t *Task) bool { return len(ids) == 0 || named[t] }), nil
}

// Filter returns the submitted tasks that match.
func (b *Batch) Filter(match func(*Task) bool) []*Task {
	return slices.DeleteFunc(slices.Clone(b.Tasks()), func(t *Task) bool { return !match(t) })
}

func (b *Batch) noTask(id string) error {
	return journal.Invalid("batch %s has no task %q (see agentd show %s)", b.ID, id, b.ID)
}

// Wait returns once the batch has settled.
func (b *Batch) Wait(ctx context.Context) error { return await(ctx, b.done) }

func await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// StillRunning is the refusal of a request that needs the batch to have ended.
func (b *Batch) StillRunning() error {
	return journal.Invalid("batch %s is still running; wait for it first (agentd wait %s)", b.ID, b.ID)
}
