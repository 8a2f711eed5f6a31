package rpc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"agentd/dispatch"
)

func (s *server) invoke(c *call, p InvokeParams) (*Batch, error) {
	r, then, err := s.request(p)
	if err != nil {
		return nil, err
	}
	first, err := s.start(c, p.WorkDoneToken, p.Background, func(context.Context) (*dispatch.Batch, error) {
		return s.engine.Invoke(c.ctx, s.client, r) // the context ends only the search for files
	})
	if err != nil || then == nil {
		return first, err
	}
	// The first batch is paid for, so the answer holds it whatever becomes of the second.
	then.BatchID = first.BatchID
	c.token = nil // its bar has ended
	if slices.ContainsFunc(first.Results, func(r Result) bool { return r.State == string(dispatch.Cancelled) }) {
		err = errors.New("a task was cancelled") // whoever pressed Cancel expects no more work
	} else {
		first.Then, err = s.startThen(c, nil, *then)
	}
	if err != nil {
		first.Warnings = append(slices.Clip(first.Warnings), "then did not run: "+s.refusal(c, err).Message)
	}
	return first, nil
}

func (s *server) then(c *call, p ThenParams) (*Batch, error) {
	task, err := s.task("task", p.Task)
	if err = cmp.Or(err, oneOf("apply", p.Apply, "review", "auto")); err != nil {
		return nil, err
	}
	c.release()
	return s.startThen(c, p.WorkDoneToken, dispatch.Then{
		BatchID: p.BatchID, Task: task, Allow: p.Allow, AutoApply: p.Apply == "auto", Background: p.Background, Unattended: p.Unattended,
	})
}

func (s *server) startThen(c *call, token any, then dispatch.Then) (*Batch, error) {
	return s.start(c, token, then.Background, func(context.Context) (*dispatch.Batch, error) {
		return s.engine.Then(c.ctx, s.client, then)
	})
}

func (s *server) resume(c *call, p ResumeParams) (*Batch, error) {
	return s.start(c, p.WorkDoneToken, p.Background, func(ctx context.Context) (*dispatch.Batch, error) {
		return s.engine.Resume(ctx, s.client, resumption(p))
	})
}

func (s *server) redo(c *call, p ResumeParams) (*Batch, error) {
	return s.start(c, p.WorkDoneToken, p.Background, func(ctx context.Context) (*dispatch.Batch, error) {
		return s.engine.Redo(ctx, s.client, resumption(p))
	})
}

func resumption(p ResumeParams) dispatch.Resumption {
	return dispatch.Resumption{
		Selection: selection(p.BatchID, p.TaskIDs), Background: p.Background, Unattended: p.Unattended,
		Allow: p.Allow, TokenBudget: p.TokenBudget, CostBudgetUSD: p.CostBudgetUSD, Check: p.Check,
	}
}

// start submits a batch and sees it through. Unless the handler has released
// the queue, it is held until the batch is recorded, so that the client's next
// message finds it.
func (s *server) start(c *call, given any, background bool, submit func(context.Context) (*dispatch.Batch, error)) (*Batch, error) {
	if given == nil {
		given = c.token
	}
	token, err := progressToken(given)
	if err != nil {
		return nil, invalid("workDoneToken: %v", err)
	}
	// Not c.ctx: even a request that is cancelled at once answers with its batch.
	b, err := submit(s.hostCtx)
	if err != nil {
		return nil, err
	}
	id := b.ID // b holds every task, and should not be kept while they run
	if background {
		// The client's token dies with the answer.
		bar := s.progress.follow(b, nil)
		s.spawn("following a batch", func() {
			ended, err := s.engine.Wait(s.ctx, id)
			s.progress.finish(id, bar, ended)
			if err == nil && c.command {
				s.announceEnd(ended)
			}
		})
		return toBatch(b), nil
	}

	bar := s.progress.follow(b, token)
	c.release()
	ended, err := s.engine.Wait(c.ctx, id)
	if err != nil && c.ctx.Err() != nil && s.hostCtx.Err() == nil {
		ended, err = s.engine.Cancel(s.hostCtx, id, "")
	}
	s.progress.finish(id, bar, ended)
	if err != nil {
		return nil, fmt.Errorf("batch %s: %w", id, err)
	}
	if c.command {
		s.announceEnd(ended)
	}
	s.conn.Flush()
	return toBatch(ended), nil
}

func (s *server) batch(c *call, p BatchParams) (*Batch, error) {
	c.release()
	if !p.Wait {
		return answerBatch(s.engine.Batch(p.BatchID))
	}
	defer s.conn.Flush()
	return answerBatch(s.engine.Wait(c.ctx, p.BatchID))
}

func (s *server) batches(c *call, p BatchesParams) (*Batches, error) {
	if p.Limit < 0 {
		return nil, invalid("limit: want 0 or more, got %d", p.Limit)
	}
	c.release()
	read := s.engine.Batches
	if p.Pending {
		read = s.engine.BatchesAndPending
	}
	list, err := read(p.Limit)
	return &Batches{Batches: each(list, func(b *dispatch.Batch) Batch { return *toBatch(b) })}, err
}

func (s *server) cancel(c *call, p CancelParams) (*Batch, error) {
	c.release()
	return answerBatch(s.engine.Cancel(c.ctx, p.BatchID, p.TaskID))
}

func (s *server) session(c *call, p SessionParams) (*Session, error) {
	c.release()
	messages, err := s.engine.Session(p.SessionID)
	return &Session{Messages: each(messages, toMessage)}, err
}

func answerBatch(b *dispatch.Batch, err error) (*Batch, error) {
	if err != nil {
		return nil, err
	}
	return toBatch(b), nil
}
