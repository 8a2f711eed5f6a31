package driver

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"agentd/dispatch/internal/batch"
	"agentd/dispatch/internal/journal"
	"agentd/dispatch/internal/model"
	"agentd/dispatch/internal/tool"
	"agentd/internal/text"
)

// eventBytes bounds the part of a tool's result that an event carries.
const eventBytes = 2000

const cutOff = "interrupted, outcome unknown: the task was stopped while this call ran, and it has not been run again. " +
	"It may have acted in part, and changes that it made to your draft may be missing. Check before you repeat it"

// A turn is the tool calls of one model message.
type turn struct {
	*Attempt
	at      int // the message's place in the transcript
	asked   []model.ToolCall
	calls   []*tool.Call     // nil where there is nothing to run
	results []*model.Message // nil where there is no result yet
	ran     []*tool.Call     // those that have a result of their own, perhaps from an earlier attempt
	begun   []bool           // calls that must not be repeated
}

// turn answers the calls of the last message, in three phases: approve each in
// order, run them together, then report on each in order.
func (a *Attempt) turn(ctx context.Context) error {
	at := len(a.log.transcript) - 1
	asked := a.log.transcript[at].Message.ToolCalls
	t := &turn{Attempt: a, at: at, asked: asked,
		calls: make([]*tool.Call, len(asked)), results: make([]*model.Message, len(asked)), ran: make([]*tool.Call, len(asked)), begun: make([]bool, len(asked))}
	defer t.remember()
	if err := t.approveAll(ctx); err != nil {
		return err
	}
	for _, stage := range tool.Stages(t.calls) {
		if err := t.runStage(ctx, stage); err != nil {
			return err
		}
	}
	if err := t.reportAll(ctx); err != nil {
		return err
	}
	t.results, t.begun = nil, nil
	t.remember()
	return cmp.Or(a.log.commit(), a.executor.halt)
}

// reportAll is the third phase: it passes each result through the post-hooks, and
// then gives it to the model.
func (t *turn) reportAll(ctx context.Context) error {
	parts := make([][]tool.Result, len(t.asked))
	for i, call := range t.ran {
		if call == nil {
			continue
		}
		parts[i] = call.Split(t.results[i].Text)
		for n, part := range parts[i] {
			if !part.Skipped {
				parts[i][n].Text = t.executor.afterHooks(ctx, part.Call, part.Text)
			}
			if !strings.HasPrefix(parts[i][n].Text, part.Text) { // a hook has replaced it, as to redact it
				t.results[i].Images = nil
			}
		}
	}
	// Hooks that were cut short must run when the task is resumed.
	if err := context.Cause(ctx); err != nil {
		return err
	}
	change := sync.OnceValue(t.log.draft.Change)
	for i, result := range t.results {
		report := *result
		for n, part := range parts[i] {
			if !part.Skipped {
				parts[i][n].Text += t.log.showed(ctx, part.Call, part.Text) + t.overlaps(part.Call) + advice(part.Call)
			}
		}
		if parts[i] != nil {
			report.Text = t.ran[i].Join(parts[i]) + t.guidesAfter(ctx, parts[i], change)
		}
		t.log.say(report)
		t.log.tell(batch.Event{Kind: "tool_result", Tool: t.asked[i].Name, Text: text.Clip(report.Text, eventBytes)})
	}
	return nil
}

// remember notes in the progress what a resumed turn must not do again.
func (t *turn) remember() {
	var known map[int]journal.CallState
	for i, result := range t.results {
		if result != nil || t.begun[i] {
			if known == nil {
				known = map[int]journal.CallState{}
			}
			known[i] = journal.CallState{Result: result, Refused: result != nil && t.ran[i] == nil}
		}
	}
	t.log.progress.Turn = known
}

func (t *turn) settle(i int, answer string, err error) {
	t.results[i] = &model.Message{Role: "tool", ToolCallID: t.asked[i].ID, Text: answer}
	if err != nil {
		t.results[i].Text = "Error: " + err.Error()
		t.results[i].IsError = true
	}
}

// approveAll is the first phase. A refusal becomes its call's result.
func (t *turn) approveAll(ctx context.Context) error {
	for i, asked := range t.asked {
		if earlier, ok := t.log.progress.Turn[i]; ok {
			if t.results[i] = earlier.Result; earlier.Result == nil {
				t.settle(i, "", errors.New(cutOff))
			} else if !earlier.Refused {
				t.ran[i], _ = t.chat.toolset.tools.Parse(ctx, asked)
			}
			continue
		}
		call, err := t.chat.toolset.tools.Parse(ctx, asked)
		activity := text.Line(asked.Name, 80)
		if t.calls[i] = call; err != nil {
			t.settle(i, "", err)
		} else {
			activity = call.Activity()
		}
		t.log.tell(batch.Event{Kind: "tool_call", Tool: asked.Name, Text: activity})
	}
	if err := t.log.commit(); err != nil {
		return err
	}
	for i, call := range t.calls {
		if call == nil {
			continue
		}
		refusal, err := t.executor.approve(ctx, call)
		if err != nil {
			return err
		}
		if refusal != "" {
			t.calls[i] = nil
			t.settle(i, "", errors.New(refusal))
		}
	}
	return nil
}

// runStage is the second phase, for calls that do not depend on each other.
func (t *turn) runStage(ctx context.Context, stage []int) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	var direct, delegated []int
	for _, i := range stage {
		t.ran[i] = t.calls[i]
		t.begun[i] = !t.calls[i].Repeatable()
		if t.calls[i].Delegation != nil {
			delegated = append(delegated, i)
		} else {
			direct = append(direct, i)
		}
	}
	risky := slices.ContainsFunc(stage, func(i int) bool { return t.begun[i] })
	if risky {
		if err := t.checkpoint(); err != nil {
			return err
		}
	}
	children, err := t.startChildren(ctx, delegated)
	if err != nil {
		return err
	}
	var wg sync.WaitGroup
	for n, i := range direct {
		if n < len(direct)-1 {
			wg.Go(func() { t.runCall(ctx, i) })
		} else {
			t.runCall(ctx, i)
		}
	}
	wg.Wait()
	err = t.executor.closeView()
	if refused := t.executor.draft.refusals(); refused != "" {
		for _, i := range direct {
			if t.calls[i].Class == tool.Runs && t.results[i] != nil {
				t.results[i].Text += "\n" + refused
			}
		}
	}
	if err := errors.Join(err, context.Cause(ctx)); err != nil {
		return err
	}
	if risky && len(delegated) > 0 {
		if err := t.checkpoint(); err != nil {
			return err
		}
	}
	return t.awaitChildren(ctx, delegated, children)
}

func (t *turn) checkpoint() error {
	t.remember()
	return t.log.commit()
}

func (t *turn) runCall(ctx context.Context, i int) {
	var answer string
	err := t.guard(func() (err error) {
		answer, err = t.calls[i].Run(ctx, t.chat.window.bytesFor(t.calls[i], len(t.asked)))
		return err
	})
	// A call that the task's end cut short has no result to keep.
	if err == nil || ctx.Err() == nil {
		t.settle(i, answer, err)
		t.results[i].Images = t.calls[i].Images
	}
}
