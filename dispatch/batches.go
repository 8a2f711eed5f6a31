package dispatch

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"agentd/dispatch/internal/journal"
	"agentd/dispatch/internal/stack"
)

// Batch returns a batch as it stands.
func (e *Engine) Batch(id string) (*Batch, error) { return snapshot(e.review(nil), id) }

func snapshot(k *stack.Review, id string) (*Batch, error) {
	b, err := k.Batch(id)
	if err != nil {
		return nil, err
	}
	return k.Snapshot(b)
}

// Wait returns a batch once it has ended, and its integration too if it was
// started with Integrate.
func (e *Engine) Wait(ctx context.Context, id string) (*Batch, error) {
	b, err := e.batches.Find(id)
	if err != nil {
		return nil, err
	}
	if err := b.Wait(ctx); err != nil {
		return nil, err
	}
	if follower(b) == "" {
		return e.review(nil).Snapshot(b)
	}
	integrated, err := e.Wait(ctx, follower(b))
	if errors.Is(err, ErrInvalid) { // it has been pruned
		return e.Batch(id)
	}
	if err != nil {
		return nil, err
	}
	// It is read again, as the integration may have applied it.
	first, err := e.Batch(id)
	if err != nil { // the engine is closing
		first = b.Snapshot()
	}
	first.Integrated = integrated
	return first, nil
}

// Batches returns the newest batches, without their responses.
func (e *Engine) Batches(limit int) ([]*Batch, error) { return e.newest(limit, nil) }

// BatchesAndPending is Batches, and then every older one that still needs the user.
func (e *Engine) BatchesAndPending(limit int) ([]*Batch, error) {
	pending, err := e.journal.Pending()
	if err != nil {
		return nil, err
	}
	return e.newest(limit, pending)
}

func (e *Engine) newest(limit int, more []string) ([]*Batch, error) {
	if limit <= 0 {
		limit = 50
	}
	ids, err := e.journal.Newest(limit)
	if err != nil {
		return nil, err
	}
	ids = append(ids, slices.DeleteFunc(more, func(id string) bool { return slices.Contains(ids, id) })...)
	batches := make([]*Batch, len(ids))
	k := e.review(nil)
	for i, id := range ids {
		if batches[i], err = snapshot(k, id); err != nil {
			return nil, err
		}
		dropResponses(batches[i].Results)
	}
	return batches, nil
}

func dropResponses(results []Result) {
	for i := range results {
		results[i].Response = ""
		results[i].Output = nil
		dropResponses(results[i].Children)
	}
}

// Cancel stops one task, or with no taskID all of them, children included. It
// returns once they have really stopped.
func (e *Engine) Cancel(ctx context.Context, batchID, taskID string) (*Batch, error) {
	b, err := e.batches.Find(batchID)
	if err != nil {
		return nil, err
	}
	if err := b.Cancel(ctx, taskID); err != nil {
		return nil, err
	}
	if next := e.batches.Live(follower(b)); next != nil && taskID == "" {
		if err := next.Cancel(ctx, ""); err != nil {
			return nil, err
		}
		return e.Wait(ctx, batchID)
	}
	return e.review(nil).Snapshot(b)
}

// Message is one message of a session.
type Message struct {
	Role       string // user, assistant or tool
	Text       string
	TaskID     string
	ToolCalls  []ToolCall
	ToolCallID string
}

// ToolCall is a call that a model made.
type ToolCall struct {
	ID        string
	Name      string
	Arguments json.RawMessage
}

// Session returns a session's whole transcript.
func (e *Engine) Session(id string) ([]Message, error) {
	tasks, err := e.journal.SessionTasks(id)
	if err != nil {
		return nil, err
	}
	if len(tasks) == 0 {
		return nil, invalid("%w", journal.NoSession(id))
	}
	entries, err := e.journal.Transcript(id)
	if err != nil {
		return nil, err
	}
	messages := make([]Message, len(entries))
	for i, en := range entries {
		m := en.Message
		messages[i] = Message{Role: m.Role, Text: m.Text, TaskID: en.Task, ToolCallID: m.ToolCallID}
		for _, c := range m.ToolCalls {
			messages[i].ToolCalls = append(messages[i].ToolCalls, ToolCall{c.ID, c.Name, c.Args})
		}
	}
	return messages, nil
}
