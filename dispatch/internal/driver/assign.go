package driver

import (
	"cmp"
	"fmt"
	"strings"

	"agentd/dispatch/internal/agent"
	"agentd/dispatch/internal/batch"
	"agentd/dispatch/internal/guide"
	"agentd/dispatch/internal/journal"
	"agentd/dispatch/internal/model"
	"agentd/internal/config"
)

// An Assignment is who does a task.
type Assignment struct {
	Agent   *agent.Definition
	Model   *model.Model     // nil for an agent that needs none
	Refusal *journal.Failure // why the task cannot run
	Notice  string           // a choice that the user did not make and should hear of

	call *guide.Call // the skill or prompt file that the prompt names
}

// note adds to the notice.
func (a *Assignment) note(more string) {
	if a.Notice != "" && more != "" {
		a.Notice += "; "
	}
	a.Notice += more
}

type resolved struct {
	model *model.Model
	err   error
}

func (d *Driver) resolve(name string) (*model.Model, error) {
	r := d.models.get(name, func() resolved {
		m, err := d.Models.Resolve(d.Context, d.Settings, name)
		return resolved{m, err}
	})
	return r.model, r.err
}

// Assign finds a task's agent and model: the task's own, else the agent's, else
// the inherited one, else the settings'.
func (d *Driver) Assign(spec journal.TaskSpec) (a Assignment) {
	var err error
	if a.Agent, err = d.Agents.Find(spec.Agent); err != nil {
		return Assignment{Refusal: journal.Fail(journal.CodeUnknownAgent, "%v", err)}
	}
	if a.Refusal = spec.Refusal; a.Refusal != nil || a.Agent.Kind != agent.Model {
		return a
	}
	if spec.Model == "" && a.Agent.Model != "" {
		if a.Model, err = d.resolve(a.Agent.Model); err == nil {
			return a
		}
		a.Notice = fmt.Sprintf("agent %q asks for model %q, which is not set up, so it uses the default; map it under [aliases]", a.Agent.Name, a.Agent.Model)
	}
	if spec.Model == "" && spec.Inherited != "" {
		if a.Model, err = d.resolve(spec.Inherited); err == nil {
			return a
		}
	}
	if a.Model, err = d.resolve(spec.Model); err != nil {
		a.Refusal = journal.Fail(journal.CodeUnknownModel, "%v", err)
	} else if spec.Model == "" && d.Settings.Model == "" {
		a.Notice = fmt.Sprintf("no model is set, so agentd chose %s", a.Model.ID)
	}
	return a
}

// Unpriced says why a cost budget cannot hold for a task, or returns nil.
func (d *Driver) Unpriced(a Assignment) *journal.Failure {
	if d.Terms.CostUSD == 0 || a.Model == nil || a.Model.Priced {
		return nil
	}
	return journal.Fail(journal.CodeLimit, "a cost budget needs prices, and %s has none: set input_price and output_price under [models.%q], or use a token budget", a.Model.ID, a.Model.ID)
}

// NewTask makes a task, adds its record to w and readies its first attempt. A
// task that is bad in itself gets a refusal, and fails alone. session is the one
// to continue, if any.
func (d *Driver) NewTask(w *journal.Write, k *batch.Lookup, spec journal.TaskSpec, session string, context []journal.Excerpt) (*Attempt, error) {
	return d.newTask(w, k, nil, batch.NewID("t", 11), Submission{Spec: spec, Session: session, Context: context})
}

// A Submission is one of a list of tasks to be made.
type Submission struct {
	Spec    journal.TaskSpec
	Session string
	Context []journal.Excerpt
	After   []int // places in the list
}

// NewTasks is NewTask for tasks that may come after one another. parent is nil
// for those that a client submits.
func (d *Driver) NewTasks(w *journal.Write, k *batch.Lookup, parent *Attempt, list []Submission) (attempts []*Attempt, err error) {
	ids := make([]string, len(list))
	for i := range ids {
		ids[i] = batch.NewID("t", 11)
	}
	attempts = make([]*Attempt, len(list))
	for i, s := range list {
		for _, place := range s.After {
			s.Spec.After = append(s.Spec.After, ids[place])
		}
		if attempts[i], err = d.newTask(w, k, parent, ids[i], s); err != nil {
			return nil, err
		}
	}
	return attempts, nil
}

func (d *Driver) newTask(w *journal.Write, k *batch.Lookup, parent *Attempt, id string, s Submission) (*Attempt, error) {
	spec := s.Spec
	t := &batch.Task{Batch: d.Batch, ID: id, Session: batch.NewID("s", 11), Spec: spec}
	t.Spec.Agent = strings.TrimSpace(spec.Agent)
	t.Spec.Model = strings.TrimSpace(spec.Model)
	t.Spec.Name = strings.TrimSpace(spec.Name)
	var first journal.Progress
	parentID := ""
	if parent != nil {
		t.Parent = parent.task
		t.Spec.Inherited = parent.log.progress.Model
		t.Spec.InheritedEffort = parent.log.progress.Effort
		parentID = parent.task.ID
		first.Heard = parent.log.progress.Heard // those before have shaped its prompt
	}
	var err error
	if t.Spec.Effort, err = config.ParseEffort(spec.Effort); err != nil {
		t.Spec.Refusal = journal.Fail(journal.CodeInvalidTask, "effort: %v", err)
	} else if strings.TrimSpace(spec.Prompt) == "" {
		t.Spec.Refusal = journal.Fail(journal.CodeInvalidTask, "the prompt is empty")
	} else if session := strings.TrimSpace(s.Session); session != "" {
		earlier, err := k.Session(session)
		if err != nil {
			return nil, err
		}
		d.continueSession(t, session, earlier)
	}
	a := d.ready(t, parent, first)
	a.excerpts = s.Context
	w.AddTask(d.Batch.ID, journal.Task{ID: t.ID, Parent: parentID, Session: t.Session, Spec: t.Spec, Progress: *a.run.First}, s.Context)
	return a, nil
}

// continueSession makes t the next task of a session. Unless it names others, it
// keeps the session's agent, model and effort; but words never go to a shell unasked.
func (d *Driver) continueSession(t *batch.Task, id string, earlier []*batch.Task) {
	if len(earlier) == 0 {
		t.Spec.Refusal = journal.NoSession(id)
		return
	}
	if starter := earlier[0].Parent; t.Parent != nil && (starter == nil || starter.Session != t.Parent.Session) {
		t.Spec.Refusal = journal.Fail(journal.CodeUnknownSession, "you did not start session %q, so you cannot continue it", id)
		return
	}
	t.Session = id
	t.Spec.FollowUp = true
	last := earlier[len(earlier)-1].Progress()
	if def, err := d.Agents.Find(last.Agent); err == nil && def.Kind != agent.Shell && def.Kind != agent.Locate {
		t.Spec.Agent = cmp.Or(t.Spec.Agent, def.Name)
	}
	t.Spec.Inherited = cmp.Or(last.Model, t.Spec.Inherited)
	if t.Spec.Agent == last.Agent {
		t.Spec.Effort = cmp.Or(t.Spec.Effort, last.Effort)
	}
}

// Retry readies an attempt that takes a submitted task on from its last recorded step.
func (d *Driver) Retry(w *journal.Write, t *batch.Task) (_ *Attempt, err error) {
	a := d.ready(t, nil, t.Progress())
	a.excerpts, err = d.Batches.Journal.Context(t.ID)
	w.SetProgress(t.ID, *a.run.First)
	return a, err
}

func (d *Driver) ready(t *batch.Task, parent *Attempt, p journal.Progress) *Attempt {
	a := &Attempt{Assignment: d.assignTask(t), Driver: d, task: t, parent: parent}
	p.State = journal.Queued
	p.Failure = nil
	p.Agent = t.Spec.Agent
	p.Model = t.Spec.Model
	if a.Agent != nil {
		p.Agent = a.Agent.Name
	}
	if a.Model != nil {
		p.Model = a.Model.ID
		p.Effort = cmp.Or(t.Spec.Effort, a.Agent.Effort, t.Spec.InheritedEffort)
		a.note(a.Model.Guess())
	} else if a.Refusal == nil {
		p.Model = ""
		if t.Spec.Effort != "" {
			a.note(fmt.Sprintf("agent %q calls no model, so effort has no effect on it", p.Agent))
		}
	}
	a.run = &batch.Run{Task: t, First: &p}
	return a
}
