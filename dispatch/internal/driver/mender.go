package driver

import (
	"strings"

	"agentd/dispatch/internal/journal"
	"agentd/workspace"
)

// NewMender is NewTask for a task that settles or repairs a merge. Its draft
// starts with the edits of seed.
func (d *Driver) NewMender(w *journal.Write, spec journal.TaskSpec, bases []string, context []journal.Excerpt, seed workspace.Change) (*Attempt, error) {
	a, err := d.NewTask(w, d.Batches.Lookup(), spec, "", context)
	if err != nil {
		return nil, err
	}
	a.run.First.Bases = bases
	journal.SavedDraft(nil).Update(w, a.task.ID, seed, a.run.First)
	w.SetProgress(a.task.ID, *a.run.First)
	return a, nil
}

// Room is how many bytes a task with this agent and model can be shown beside its prompt.
func (d *Driver) Room(spec journal.TaskSpec) int {
	return newWindow(d.Assign(spec).Model).openingBytes()
}

const lostSides = "If that is meant, say why, and the user will be asked to review it."

// sidesLost is the objection to a resolver that has dropped a side. It is made
// once, since the resolver may have its reasons.
func (a *Attempt) sidesLost() (*journal.Failure, error) {
	spec := a.task.Spec
	if len(spec.Settles) == 0 || a.chat == nil || a.log.mentions(lostSides) {
		return nil, nil
	}
	result, _ := a.log.draft.Peek(spec.File) // nil if it is deleted
	lost, err := a.Ground.Lost(a.task, result, a.log.draft.Change())
	if lost == "" || err != nil {
		return nil, err
	}
	return &journal.Failure{Message: strings.TrimSpace(lost) + "\n" + lostSides}, nil
}
