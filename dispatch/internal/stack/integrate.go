package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"agentd/dispatch/internal/batch"
	"agentd/dispatch/internal/journal"
	"agentd/internal/text"
)

const (
	maxRepairs = 3 // rounds
	maxLevels  = 6 // of resolvers that settle what other resolvers did
)

// Joins returns the tasks that an integration is to make one change, or none if
// they change nothing.
func (k *Review) Joins(sel Selection) ([]string, error) {
	tasks, err := k.selected(sel, false)
	if err == nil && len(sel.TaskIDs) == 0 {
		tasks, err = k.wholeBatch(sel.BatchID)
	}
	if err != nil {
		return nil, err
	}
	o, err := k.order(tasks)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(o.tasks, func(t *batch.Task) bool { return len(t.Progress().Files) > 0 }) {
		return nil, nil
	}
	return idsOf(o.tasks), nil
}

// wholeBatch includes what earlier integrations have left out, for another try,
// and what they have settled, which need not be paid for again.
func (k *Review) wholeBatch(id string) ([]*batch.Task, error) {
	b, err := k.Batch(id)
	if err != nil {
		return nil, err
	}
	tasks, err := k.Tasks(b.Spec.Joins)
	faulty := map[string]bool{} // menders that lost an edit, whose work is done again
	for b != nil && err == nil {
		var more []*batch.Task
		more, err = k.candidates(b)
		for _, c := range b.State().Dropped {
			faulty[c.With] = true
		}
		tasks = append(tasks, more...)
		b, _ = k.Batch(b.State().Integration) // which may have been pruned
	}
	return without(tasks, faulty), err
}

// integrate settles an integration: conflicts first, then the check. Its only
// memory is its tasks, and the culprits that it has given up on.
func (s *settling) integrate(ctx context.Context) ([]Mender, error) {
	culprits := slices.DeleteFunc(slices.Clone(s.Batch.State().LeftOut), func(l journal.LeftOut) bool { return !l.FailsCheck })
	for {
		halt := s.halted(ctx)
		m, leftOut, err := s.gather(culprits, halt == nil)
		if err != nil {
			return nil, err
		}
		var dropped []journal.Conflict
		if len(m.conflicts) == 0 || halt != nil {
			if dropped, err = s.k.dropped(m); err != nil {
				return nil, err
			}
		}
		err = s.Batch.Revise(func(state *journal.BatchState) {
			state.Members, state.LeftOut, state.Dropped = m.ids, leftOut, dropped
		})
		if err = cmp.Or(err, halt); err != nil {
			return nil, err
		}
		if len(m.conflicts) > 0 {
			return s.settleConflicts(m)
		}
		s.warnOfIdleRegenerators()
		verdict, err := s.check(ctx, m.tasks)
		if err != nil || verdict == nil || verdict.State != journal.CheckFailed {
			return nil, err
		}
		if round := s.repairRounds() + 1; round <= maxRepairs {
			return s.repairers(ctx, m, verdict, round)
		}
		for _, id := range verdict.Culprits {
			reason := fmt.Sprintf("it fails the check, and %d rounds of repair did not mend that", maxRepairs)
			culprits = append(culprits, journal.LeftOut{TaskID: id, Reason: reason, FailsCheck: true})
		}
	}
}

// halted says why the integration cannot go on for now. A task that failed for
// such a reason must not count as one that could not do its job.
func (s *settling) halted(ctx context.Context) error {
	if ctx.Err() != nil {
		return errors.New("the integration was stopped; go on with agentd resume")
	}
	starved := s.Batch.Filter(func(t *batch.Task) bool {
		f := t.Progress().Failure
		return f != nil && f.Code == journal.CodeLimit
	})
	if s.Spent && len(starved) > 0 {
		return errors.New("the budget was spent before the integration ended; go on with agentd resume")
	}
	return nil
}

// gather merges all that merges. If it may leave tasks out, each conflict that
// remains is one that a new task can settle.
func (s *settling) gather(culprits []journal.LeftOut, mayLeaveOut bool) (_ *merge, leftOut []journal.LeftOut, err error) {
	joins, err := s.k.Tasks(s.Batch.Spec.Joins)
	if err != nil {
		return nil, nil, err
	}
	all, err := s.k.order(append(joins, s.Batch.Filter(mergeable)...))
	if err != nil {
		return nil, nil, err
	}
	leftOut = slices.Clone(culprits)
	for {
		out := map[string]bool{}
		for _, l := range leftOut {
			out[l.TaskID] = true
		}
		givenUp := s.givenUp(leftOut)
		m, err := s.k.sharedMerge(without(all.tasks, out), true)
		if err != nil {
			return nil, nil, err
		}
		known := len(leftOut)
		for _, c := range m.conflicts {
			why, err := s.unsettleable(m, c, givenUp)
			if err != nil {
				return nil, nil, err
			}
			if why != "" && mayLeaveOut && !out[c.TaskID] {
				out[c.TaskID] = true
				leftOut = append(leftOut, journal.LeftOut{TaskID: c.TaskID, Reason: why})
			}
		}
		if len(leftOut) == known {
			return m, withDependants(leftOut, all, out), nil
		}
	}
}

// withDependants adds the tasks that are out because they stand on one that is.
// A mender that was left out with its tasks is of no interest to the user.
func withDependants(leftOut []journal.LeftOut, all *order, out map[string]bool) []journal.LeftOut {
	named := map[string]bool{}
	for _, l := range leftOut {
		named[l.TaskID] = true
	}
	for _, t := range all.tasks {
		if out[t.ID] && !named[t.ID] && !t.Spec.Mends() && len(t.Progress().Files) > 0 {
			leftOut = append(leftOut, journal.LeftOut{TaskID: t.ID, Reason: "it stands on a task that is left out"})
		}
	}
	return leftOut
}

// givenUp returns the edits that a task of this batch has failed to settle, with
// the reason. They get no second task, but a resume runs the first again.
func (s *settling) givenUp(leftOut []journal.LeftOut) map[settlement]string {
	reasons := map[settlement]string{}
	for _, t := range s.Batch.Filter(func(t *batch.Task) bool { return len(t.Spec.Settles) > 0 }) {
		why := ""
		if f := t.Progress().Failure; f != nil {
			why = text.Line(f.Message, 200)
		} else if i := slices.IndexFunc(leftOut, func(l journal.LeftOut) bool { return l.TaskID == t.ID }); i >= 0 {
			why = leftOut[i].Reason
		} else if t.Verdict() == journal.Discarded {
			why = "it was discarded"
		} else {
			continue
		}
		for _, edit := range settledBy(t) {
			reasons[edit] = fmt.Sprintf("it conflicts in %s, which task %s did not settle: %s", edit.path, t.ID, why)
		}
	}
	return reasons
}

// unsettleable says why no new task can settle a conflict, or returns "".
func (s *settling) unsettleable(m *merge, c journal.Conflict, givenUp map[settlement]string) (string, error) {
	t := m.byID[c.TaskID]
	if _, held := m.held[t.ID]; held {
		return c.Reason, nil
	}
	if why := givenUp[settlement{t.ID, c.Path}]; why != "" {
		return why, nil
	}
	if roundAfter(t) > maxLevels {
		return fmt.Sprintf("it still conflicts in %s after %d rounds of resolving", c.Path, maxLevels), nil
	}
	if s.derived(c.Path) {
		return "", nil
	}
	e, err := s.k.editBy(t, c.Path)
	if err != nil {
		return "", err
	}
	if merged := editOf(m.change, c.Path); e.BaseUnknown || !isText(e.Base) || !isText(e.New) || merged != nil && !isText(merged.New) {
		return fmt.Sprintf("it conflicts in %s, which no agent can merge: %s", c.Path, c.Reason), nil
	}
	return "", nil
}

// roundAfter is the level of a resolver that settles an edit of t.
func roundAfter(t *batch.Task) int {
	if len(t.Spec.Settles) > 0 {
		return t.Spec.Round + 1
	}
	return 1
}

// settleConflicts starts a resolver for each file. Derived files come last, since
// they are made from the others.
func (s *settling) settleConflicts(m *merge) ([]Mender, error) {
	byPath := map[string][]journal.Conflict{}
	var paths []string
	for _, c := range m.conflicts {
		if byPath[c.Path] == nil && !s.derived(c.Path) {
			paths = append(paths, c.Path)
		}
		byPath[c.Path] = append(byPath[c.Path], c)
	}
	if len(paths) == 0 {
		return s.regenerators(m), s.stage("making derived files again")
	}
	var menders []Mender
	for _, path := range paths {
		resolvers, err := s.resolvers(m, path, byPath[path])
		if err != nil {
			return nil, err
		}
		menders = append(menders, resolvers...)
	}
	return menders, s.stage("resolving the conflicts in %s", text.Count(len(paths), "file"))
}

func (s *settling) repairRounds() (rounds int) {
	for _, t := range s.Batch.Tasks() {
		if len(t.Spec.Repairs) > 0 {
			rounds = max(rounds, t.Spec.Round)
		}
	}
	return rounds
}
