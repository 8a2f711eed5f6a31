package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"agentd/internal/text"
	"agentd/rpc"
)

// maxWait is just under the minute that many clients give a call.
const maxWait = 50 * time.Second

type invokeArgs struct {
	Tasks      taskList `json:"tasks"`
	Title      string   `json:"title"`
	Check      string   `json:"check"`
	MergeCheck string   `json:"merge_check"`
	Integrate  bool     `json:"integrate"`
	From       string   `json:"from"`
	Pick       bool     `json:"pick"`
	Readonly   bool     `json:"readonly"`
	Background bool     `json:"background"`

	OutputSchema json.RawMessage `json:"output_schema"`
}

// unquoted returns the JSON that a string holds, or else data itself.
func unquoted(data []byte) []byte {
	var inner string
	if json.Unmarshal(data, &inner) == nil {
		return []byte(inner)
	}
	return data
}

type taskList []rpc.Task

// UnmarshalJSON also takes the list as a string of JSON, as some models send it.
func (l *taskList) UnmarshalJSON(data []byte) error {
	if inner := unquoted(data); len(inner) > 0 {
		data = inner
	}
	var tasks []struct {
		Prompt, Agent, Model string
		Check, Name          string
		After                text.List
		Effort               string
		AgentName            string `json:"agent_name"`
		ModelName            string `json:"model_name"`
		SessionID            string `json:"session_id"`
	}
	if err := decode(data, &tasks); err != nil {
		return errors.New("tasks: " + err.Error())
	}
	for _, t := range tasks {
		*l = append(*l, rpc.Task{Prompt: t.Prompt, Agent: cmp.Or(t.AgentName, t.Agent), Model: cmp.Or(t.ModelName, t.Model), Effort: t.Effort, SessionID: t.SessionID, Check: t.Check, Name: t.Name, After: t.After})
	}
	return nil
}

type batchArgs struct {
	BatchID string `json:"batch_id"`
}

type selection struct {
	batchArgs
	TaskIDs []string `json:"task_ids"`
}

type getArgs struct {
	selection
	Wait bool `json:"wait"`
}

func (s *server) invoke(ctx context.Context, req *sdk.CallToolRequest, args invokeArgs) (any, error) {
	if len(args.Tasks) == 0 {
		return nil, errors.New("tasks is empty; give at least one, with a prompt")
	}
	params := rpc.InvokeParams{Tasks: args.Tasks, Title: args.Title, Check: args.Check, From: args.From, Background: args.Background}
	params.MergeCheck, params.Integrate = args.MergeCheck, args.Integrate
	if params.OutputSchema = unquoted(args.OutputSchema); len(params.OutputSchema) > 0 && !json.Valid(params.OutputSchema) {
		return nil, errors.New("output_schema is not valid JSON")
	}
	if args.Pick {
		params.Merge = "pick"
	}
	if args.Readonly {
		params.Mode = "readonly"
	}
	s.takeQuestions(req.Session)
	if !args.Background {
		token, finish := s.progress.follow(ctx, req)
		defer finish()
		params.WorkDoneToken = token
	}
	return s.batch(ctx, "agentd/invoke", params, nil)
}

func (s *server) get(ctx context.Context, req *sdk.CallToolRequest, args getArgs) (any, error) {
	if args.Wait {
		s.takeQuestions(req.Session)
		_, finish := s.progress.follow(ctx, req)
		defer finish()
		waiting, cancel := context.WithTimeout(ctx, maxWait)
		defer cancel()
		view, err := s.batch(waiting, "agentd/batch", rpc.BatchParams{BatchID: args.BatchID, Wait: true}, args.TaskIDs)
		if waiting.Err() == nil || ctx.Err() != nil {
			return view, err
		}
	}
	return s.batch(ctx, "agentd/batch", rpc.BatchParams{BatchID: args.BatchID}, args.TaskIDs)
}

func (s *server) cancel(ctx context.Context, _ *sdk.CallToolRequest, args batchArgs) (any, error) {
	return s.batch(ctx, "agentd/cancel", rpc.CancelParams{BatchID: args.BatchID}, nil)
}

const nextReview = "The edits are in drafts. Read them with review_batch, then call apply_batch or discard_batch."

// The views leave out what a model has no use for, such as its own prompts.
type (
	batchView struct {
		BatchID   string         `json:"batch_id"`
		State     string         `json:"state"`
		Summary   string         `json:"summary"`
		Results   []resultView   `json:"results"`
		Conflicts []conflictView `json:"conflicts,omitempty"`
		Warnings  []string       `json:"warnings,omitempty"`
		mergeView
		Next string `json:"next,omitempty"`
	}
	resultView struct {
		TaskID    string          `json:"task_id"`
		Name      string          `json:"name,omitempty"`
		AgentName string          `json:"agent_name"`
		SessionID string          `json:"session_id"`
		ModelName string          `json:"model_name,omitempty"`
		State     string          `json:"state"`
		Response  string          `json:"response"`
		Output    json.RawMessage `json:"output,omitempty"`
		Error     string          `json:"error,omitempty"`
		Waiting   string          `json:"waiting,omitempty"`
		Files     []string        `json:"files,omitempty"`
		Findings  []rpc.Finding   `json:"findings,omitempty"`
		Denied    []string        `json:"denied,omitempty"`
	}
)

func (s *server) batch(ctx context.Context, method string, params any, only []string) (any, error) {
	var b rpc.Batch
	if err := s.call(ctx, method, params, &b); err != nil {
		return nil, err
	}
	return viewOf(&b, only)
}

func viewOf(b *rpc.Batch, only []string) (*batchView, error) {
	view := &batchView{BatchID: b.BatchID, State: b.State, Summary: b.Summary, Conflicts: conflicts(b.Conflicts), Warnings: b.Warnings}
	var responses []*string
	for _, r := range b.Results {
		if r.State == "ok" && len(r.Files) > 0 && !slices.Contains(b.Applied, r.TaskID) && !slices.Contains(b.Discarded, r.TaskID) {
			view.Next = nextReview
		}
		if len(only) > 0 && !slices.Contains(only, r.TaskID) {
			continue
		}
		v := resultView{
			TaskID: r.TaskID, Name: r.Name, AgentName: r.Agent, SessionID: r.SessionID, ModelName: r.Model, State: r.State,
			Response: r.Response, Files: r.Files, Findings: r.Findings, Denied: r.Denied,
		}
		if r.Output != nil {
			v.Response, v.Output = string(r.Output), r.Output
		}
		if r.Error != nil {
			v.Error = text.Clip(r.Error.Message, 2000)
		}
		if r.Waiting != nil {
			v.Waiting = r.Waiting.Message
		}
		view.Results = append(view.Results, v)
	}
	if len(view.Results) == 0 && len(only) > 0 {
		return nil, errors.New("the batch has no such task; task_ids takes the task_id of a result")
	}
	for i := range view.Results {
		responses = append(responses, &view.Results[i].Response)
	}
	if clipToFit(responses) {
		view.Warnings = append(view.Warnings, "Long responses were shortened. get_batch with fewer task_ids shows more.")
	}
	// An output is sent once: as JSON if it fitted, and else as the text that was cut.
	for i := range view.Results {
		if v := &view.Results[i]; v.Response == string(v.Output) {
			v.Response = ""
		} else {
			v.Output = nil
		}
	}
	if err := view.addMerge(b); err != nil {
		return nil, err
	}
	if b.State == "running" {
		view.Next = "Still running. Call get_batch with wait."
	}
	return view, nil
}

// maxAnswerText is what one answer may spend on text: clients refuse much more.
const maxAnswerText = 60_000

// clipToFit shortens the longest texts until all fit, and reports whether it had to.
func clipToFit(texts []*string) (shortened bool) {
	slices.SortFunc(texts, func(a, b *string) int { return len(*a) - len(*b) })
	left := maxAnswerText
	for i, s := range texts {
		if limit := max(left/(len(texts)-i), 100); len(*s) > limit {
			*s, shortened = text.Clip(*s, limit), true
		}
		left -= len(*s)
	}
	return shortened
}
