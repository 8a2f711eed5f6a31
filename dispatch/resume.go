package dispatch

import (
	"cmp"
	"context"
	"fmt"

	"agentd/dispatch/internal/batch"
	"agentd/dispatch/internal/driver"
	"agentd/dispatch/internal/journal"
	"agentd/dispatch/internal/stack"
)

// Resume runs a batch's unfinished tasks on from their last recorded step, with
// fresh allowances. In a batch that is still running, they join it on its terms.
func (e *Engine) Resume(ctx context.Context, c *Client, req Resumption) (*Batch, error) {
	if err := e.enter(); err != nil {
		return nil, err
	}
	defer e.work.Done()
	for {
		snapshot, settling, err := e.tryResume(c, req)
		if settling == nil {
			return snapshot, err
		}
		// Settling may need the batch's pin, so its end is awaited without it.
		if err := settling.Wait(ctx); err != nil {
			return nil, err
		}
	}
}

// tryResume resumes a batch, unless it is too late to join it and too early to
// restart it. Then it returns the batch to wait for.
func (e *Engine) tryResume(c *Client, req Resumption) (_ *Batch, settling *batch.Batch, err error) {
	defer e.batches.Pin(req.BatchID)()
	found, running := e.jobs.Load(req.BatchID)
	if !running {
		snapshot, err := e.restart(c, req)
		return snapshot, nil, err
	}
	j := found.(*job)
	if !j.Batch.Hold() {
		return nil, j.Batch, nil
	}
	defer j.Batch.Release()
	snapshot, err := j.rejoin(c, req)
	return snapshot, nil, err
}

// restart runs a batch that has ended.
func (e *Engine) restart(c *Client, req Resumption) (*Batch, error) {
	b, err := e.batches.Load(req.BatchID)
	if err != nil {
		return nil, err
	}
	j, err := e.newJob(c, b, renewed(b.State().Terms, req), attendance{req.Background, req.Unattended})
	if err != nil {
		return nil, err
	}
	j.asked = req
	var w journal.Write
	attempts, err := j.resumable(&w, req.TaskIDs)
	if err != nil {
		return nil, err
	}
	now, err := e.review(c).Snapshot(b)
	if err != nil {
		return nil, err
	}
	if len(attempts) == 0 && req.Check == "" && settled(b, now) {
		return now, nil
	}
	stack.ReviewAnswers(&w, b, req.Check != "")
	// What was left out for the check gets another look when anything has changed.
	j.reconsiders = len(attempts) > 0 || req.Check != ""
	return j.begin(&w, attempts, nil)
}

// settled reports whether a batch with no task to run has nothing else left to do.
func settled(b *batch.Batch, now *Batch) bool {
	if now.State == Done && now.MergeCheck != nil && len(now.Applied) > 0 && len(now.Applied)+len(now.Discarded) >= max(len(now.Results), len(now.Members)) {
		return true // nothing is left to check
	}
	if now.State != Done || len(now.Dropped) > 0 || now.MergeCheck != nil && !now.MergeCheck.Passed || now.Integrates && len(now.Conflicts) > 0 {
		return false
	}
	terms := b.State().Terms
	return !terms.Integrate && (!now.Integrates || now.MergeCheck != nil || terms.Check+terms.MergeCheck == "")
}

// rejoin adds tasks to a batch that is still running.
func (j *job) rejoin(c *Client, req Resumption) (*Batch, error) {
	if req.TokenBudget != 0 || req.CostBudgetUSD != 0 || len(req.Allow) > 0 || req.Check != "" || c.Agent != j.client.Agent {
		return nil, invalid("batch %s is still running on its own budgets, rights and check; wait for it or cancel it first", j.Batch.ID)
	}
	var w journal.Write
	attempts, err := j.resumable(&w, req.TaskIDs)
	if err = cmp.Or(err, j.affordable(attempts)); err != nil {
		return nil, err
	}
	if err := j.engine.journal.Commit(&w); err != nil {
		return nil, err
	}
	j.Batch.Queue(j.engine.ctx, driver.Runs(attempts))
	j.Launch(attempts)
	return j.Batch.Snapshot(), nil
}

// resumable readies the named tasks, or with no ids all that can go on.
func (j *job) resumable(w *journal.Write, ids []string) (attempts []*driver.Attempt, err error) {
	tasks, err := j.Batch.Select(ids)
	if err != nil {
		return nil, err
	}
	var obstacle error
	for _, t := range tasks {
		if p := t.Progress(); p.State == OK || !p.Ended() {
			continue
		}
		why, err := j.engine.sealed(t)
		if err != nil {
			return nil, err
		}
		if why != "" {
			if obstacle = invalid("task %s cannot be resumed: %s", t.ID, why); len(ids) > 0 {
				return nil, obstacle
			}
			continue
		}
		a, err := j.Retry(w, t)
		if err != nil {
			return nil, err
		}
		attempts = append(attempts, a)
	}
	if len(attempts) == 0 {
		return nil, obstacle
	}
	return attempts, nil
}

// sealed says why a task's change is sealed, so that it must not go on.
func (e *Engine) sealed(t *batch.Task) (string, error) {
	if v := t.Verdict(); v != journal.Unreviewed {
		return fmt.Sprintf("it has been %s; follow it up with agentd run --session %s", v, t.Session), nil
	}
	if t.Landed() {
		return fmt.Sprintf("a part of it has been applied; follow it up with agentd run --session %s", t.Session), nil
	}
	if t.Progress().Started.IsZero() {
		return "", nil
	}
	last, err := e.journal.LastSpeaker(t.Session)
	if err != nil || last == t.ID {
		return "", err
	}
	return fmt.Sprintf("task %s has continued its session since", last), nil
}
