package dispatch

import (
	"context"

	"agentd/dispatch/internal/ask"
	"agentd/dispatch/internal/batch"
	"agentd/dispatch/internal/driver"
	"agentd/dispatch/internal/gate"
	"agentd/dispatch/internal/journal"
	"agentd/dispatch/internal/output"
	"agentd/dispatch/internal/sched"
)

// A job is a batch while it runs, from a submit or a resume until it has settled.
// It connects the batch's driver to the scheduler, the stack and the questions.
type job struct {
	*driver.Driver
	engine *Engine
	client *Client
	share  *sched.Share
	// asked is how it came to run, which an integration that follows it takes over.
	asked       Resumption
	reconsiders bool // the culprits that an integration has left out
}

// attendance says who is there for a batch's questions.
type attendance struct{ background, unattended bool }

// newJob reads the client's settings for a batch. It records and starts nothing.
func (e *Engine) newJob(c *Client, b *batch.Batch, terms journal.Terms, at attendance) (*job, error) {
	s, err := e.settings(c)
	if err != nil {
		return nil, err
	}
	rights, err := permissions(terms, c, s)
	if err != nil {
		return nil, err
	}
	g, err := gate.New(e.ws.Root(), rights)
	if err != nil {
		return nil, invalid("%w", err)
	}
	var schema *output.Schema
	if b.Spec.OutputSchema != nil {
		if schema, err = output.Compile(b.Spec.OutputSchema); err != nil {
			return nil, invalid("the output schema: %w", err)
		}
	}
	j := &job{engine: e, client: c, share: e.queue.Share(terms, s.Dispatch.MaxConcurrency)}
	j.asked = Resumption{Background: at.background, Unattended: at.unattended}
	j.Driver, err = driver.New(driver.Config{
		Services: driver.Services{
			Batches: e.batches, Workspace: e.ws, Memory: e.memory, Models: e.models, Shell: e.shell, MCP: e.mcp,
			Questions: &e.questions, Context: e.ctx, Work: &e.work,
		},
		Batch: b, Terms: terms, Settings: s, Mode: rights.Mode, Gate: g, Agents: e.agents.Load(e.ws.Root(), s),
		Editor: c.Editor, Ground: e.stack.Ground(c.Editor), Schedule: j.schedule, Schema: schema,
		Origin: &ask.Origin{
			Submitter: askable{c}, Gate: g, Grant: j.grant, Confine: func() { j.ConfineFromNowOn() }, Unattended: at.unattended,
			// The user can come back to a background batch, or see its events; a model cannot.
			Patient: !c.Agent && (at.background || c.Watches || c.Ask != nil),
		},
	})
	if err != nil {
		return nil, invalid("%w", err)
	}
	return j, nil
}

func (j *job) schedule(ctx context.Context, session, provider string, depth int, start func(driver.Slot)) {
	j.share.Push(ctx, session, provider, depth, func(t *sched.Ticket) { start(t) })
}

// affordable refuses attempts that the batch's cost budget could not count.
func (j *job) affordable(attempts []*driver.Attempt) error {
	for _, a := range attempts {
		if f := j.Unpriced(a.Assignment); f != nil {
			return invalid("%w", f)
		}
	}
	return nil
}

// begin records the batch as running, together with w, and starts the attempts.
// The caller has entered the engine.
func (j *job) begin(w *journal.Write, attempts []*driver.Attempt, warnings []string) (*Batch, error) {
	if err := j.affordable(attempts); err != nil {
		return nil, err
	}
	state := j.Batch.State()
	state.State = Running
	state.Terms = j.Terms
	state.MergeCheck, state.Checked = nil, nil // the merge is about to change
	state.Warnings = append(j.Warnings(attempts), warnings...)
	if j.reconsiders {
		state.LeftOut = nil
	}
	e := j.engine
	e.work.Add(1)
	e.jobs.Store(j.Batch.ID, j)
	j.share.Join()
	if err := j.Batch.Begin(e.ctx, w, state, driver.Runs(attempts), j.settle); err != nil {
		j.share.Part()
		e.jobs.Delete(j.Batch.ID)
		e.work.Done()
		return nil, err
	}
	j.Launch(attempts)
	return j.Batch.Snapshot(), nil
}

// settle is called whenever a batch's last task has ended. It starts the tasks
// that the merge needs next, or else ends the batch. A batch that cannot be
// settled is interrupted, so that a resume tries again.
func (j *job) settle(ctx context.Context) {
	e, b := j.engine, j.Batch
	state := Interrupted
	if b.Tally().Interrupted == 0 {
		goesOn := false
		err := b.Guard(func() (err error) {
			goesOn, err = j.nextStage(ctx)
			if e.ctx.Err() == nil {
				state = Done // not reached after a panic
			}
			return err
		})
		if goesOn {
			return
		}
		if err != nil && e.ctx.Err() == nil {
			b.Warn(err.Error())
		}
	}
	defer e.work.Done()
	j.share.Part()
	if state == Done && j.Terms.Integrate && !b.Cancelled() {
		if err := j.handOver(); err != nil {
			b.Warn("the batch was not integrated: " + err.Error())
		}
	}
	b.Finish(state, func() { e.jobs.Delete(b.ID) })
}
