package driver

import (
	"context"
	"encoding/json"
	"errors"

	"agentd/dispatch/internal/batch"
	"agentd/dispatch/internal/journal"
	"agentd/dispatch/internal/model"
)

// A chat makes an attempt's model calls, within the budget and the model's window.
type chat struct {
	log      *worklog
	slot     shownSlot
	model    *model.Model
	toolset  *toolset
	window   window
	schema   json.RawMessage // of the final answer, if any
	steps    int
	stumbles stumbles
}

// complete makes one model call within the budget, and counts what it cost. The
// task holds no slot while it waits for the budget or the provider.
func (c *chat) complete(ctx context.Context, req model.Request, stream bool) (*model.Reply, error) {
	req.Group = c.log.task.Batch.ID
	req.Effort = c.log.progress.Effort
	req.Started = c.log.progress.Usage.Requests > 0
	var cost journal.Usage
	if c.slot.Budgeted() {
		defer func() { c.slot.Pay(cost) }()
		req.MaxOutput = c.window.budgetedOutput
		err := c.slot.Reserve(ctx, worstCase(c.model, req), func() {
			c.slot.park(batch.Wait{Reason: "budget", Message: "what is left of the budget is set aside for other tasks"})
		})
		if err != nil {
			return &model.Reply{}, err
		}
	}
	reply, err := c.model.Complete(ctx, req, c.observer(ctx, stream))
	if u := reply.Usage; err == nil || u.Input+u.Output > 0 {
		cost = c.charge(u)
	}
	if err != nil && !errors.Is(err, model.ErrOverflow) && !errors.Is(err, errCorrected) {
		err = journal.Fail(journal.CodeProvider, "%v", err)
	}
	return &reply, err
}

func (c *chat) observer(ctx context.Context, stream bool) model.Observer {
	task := c.log.task
	observer := model.Observer{
		Retry:   func(why string) { task.Announce(batch.Event{Kind: "retry", Text: why}, "") },
		Notice:  task.Batch.Warn,
		Waiting: func(why string) { c.slot.park(batch.Wait{Reason: "provider", Message: why}) },
		Admitted: func() error {
			err := c.slot.unpark(ctx)
			if err == nil && stream && c.log.corrected() {
				return errCorrected
			}
			return err
		},
	}
	if stream {
		observer.Text = func(delta string) { task.Announce(batch.Event{Kind: "text", Text: delta}, "") }
	}
	return observer
}

// charge adds one call to the task's usage, and returns its cost.
func (c *chat) charge(u model.Usage) journal.Usage {
	cost := journal.Usage{InputTokens: u.Input, CachedTokens: u.Cached, OutputTokens: u.Output, Requests: 1, CostUSD: u.CostUSD}
	if !c.model.Priced && u.CostUSD == 0 {
		cost.Unpriced = 1
	}
	c.log.progress.Usage = journal.Sum(c.log.progress.Usage, 1, cost)
	return cost
}

// worstCase is the most that a request should cost. It allows for dense text
// and for the surcharge on writing a prompt cache.
func worstCase(m *model.Model, req model.Request) journal.Usage {
	size := len(req.System) + sizeOf(req.Messages)
	for _, t := range req.Tools {
		size += len(t.Description) + len(t.Schema)
	}
	u := journal.Usage{InputTokens: int64(size / 2), OutputTokens: int64(req.MaxOutput)}
	u.CostUSD = (float64(u.InputTokens)*m.InputPrice + float64(u.OutputTokens)*m.OutputPrice) / 1e6
	return u
}
