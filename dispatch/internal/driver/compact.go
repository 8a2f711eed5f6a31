package driver

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"agentd/dispatch/internal/batch"
	"agentd/dispatch/internal/journal"
	"agentd/dispatch/internal/model"
	"agentd/internal/text"
)

// maxOverflows is how often one step compacts after the server has refused it as too long.
const maxOverflows = 3

const summaryPrompt = `Summarise this record of a coding agent's work, so that the agent can go on from your summary alone.
Keep the user's requests, what was learned (exact paths, names and lines), the files changed, decisions, errors met, the ids of tasks and sessions that it started, and what remains to do. Write only the summary.`

// next makes the next model call. It compacts the history before it
// would overflow, and again if the server says that it did.
//
// The reply goes up by pointer, as a task decodes it on top of these frames. With a
// copy in each, most stacks passed 16 kB and doubled.
func (c *chat) next(ctx context.Context) (reply *model.Reply, err error) {
	if err := c.makeRoom(ctx); err != nil {
		return reply, err
	}
	for overflows := 0; ; overflows++ {
		request, size := c.request()
		reply, err = c.complete(ctx, request, true)
		if !errors.Is(err, model.ErrOverflow) {
			c.window.reported, c.window.reportedAt = int(reply.Usage.Input), size
			return reply, err
		}
		if err = c.overflowed(ctx, err, size, overflows < maxOverflows); err != nil {
			return reply, err
		}
	}
}

// request returns the next call, and its size in bytes.
func (c *chat) request() (request model.Request, size int) {
	messages, _ := c.log.history()
	request = model.Request{System: c.toolset.system, Tools: c.toolset.tools.Specs(), Messages: messages, SerialTools: c.toolset.serial, OutputSchema: c.schema}
	return request, c.toolset.bytes + sizeOf(messages)
}

// makeRoom compacts a history that would overflow.
func (c *chat) makeRoom(ctx context.Context) error {
	messages, _ := c.log.history()
	size := sizeOf(messages)
	if c.window.used(c.toolset.bytes+size) <= c.window.tokens-c.window.output {
		return nil
	}
	// A summary that frees little would be needed again at the next step.
	_, err := c.compact(ctx, size/4)
	return err
}

// overflowed learns that a request of this size does not fit the window. It returns
// nil if the history is shorter now.
func (c *chat) overflowed(ctx context.Context, refusal error, size int, mayCompact bool) error {
	c.window.tokens = max(min(c.window.tokens, c.window.used(size)*9/10), 512)
	c.window.output = c.window.tokens / 5
	if mayCompact {
		if shrunk, err := c.compact(ctx, 1); shrunk || err != nil {
			return err
		}
	}
	return journal.Fail(journal.CodeLimit, "the task does not fit the context of %s, even compacted; give it less, or use a larger context: %v", c.model.ID, refusal)
}

// compact replaces the older part of the history with a summary, if that part
// holds at least worth bytes besides the task's prompt and corrections, which are
// kept word for word. A call and its results stay on one side of the cut.
func (c *chat) compact(ctx context.Context, worth int) (shrunk bool, err error) {
	messages, places := c.log.history()
	room := min(c.window.tokens*bytesPerToken/5, sizeOf(messages)/2)
	cut, kept := len(messages), 0
	for i := len(messages) - 1; i > 0; i-- {
		if kept += sizeOf(messages[i : i+1]); kept > room {
			break
		}
		if messages[i].Role != "tool" {
			cut = i
		}
	}
	opening := 0
	for c.log.transcript[opening].Task != c.log.task.ID {
		opening++
	}
	replaces, prompt := len(c.log.transcript), model.Message{}
	if cut < len(messages) {
		replaces = places[cut]
	}
	if opening < replaces {
		prompt = c.log.transcript[opening].Message
		prompt.Text = orders(c.log.transcript[opening:replaces])
	}
	if cut < 2 || sizeOf(messages[:cut])-len(prompt.Text) < worth {
		return false, nil
	}
	c.log.task.Announce(batch.Event{Kind: "started"}, "compacting the history")
	summary, err := c.summarise(ctx, messages[:cut])
	if err != nil {
		return false, err
	}
	body := strings.TrimSpace(prompt.Text + "\n\n<summary>\nThe conversation so far was shortened to this. Go on from here.\n\n" + summary + "\n</summary>")
	c.log.transcript = append(c.log.transcript, journal.Entry{Task: c.log.task.ID, Message: model.Message{Role: "user", Text: body, Shared: prompt.Shared}, Replaces: replaces})
	c.window.reported, c.window.reportedAt = 0, 0
	return true, c.log.commit()
}

// summarise has the model sum messages up. If even a clipped record overflows,
// a shorter clip of it stands in for the summary.
func (c *chat) summarise(ctx context.Context, messages []model.Message) (string, error) {
	room := c.window.tokens * bytesPerToken / 2
	each := max(room/len(messages), 300)
	var record strings.Builder
	for _, m := range messages {
		limit := each
		if m.Role == "user" {
			limit = max(each, room/4)
		}
		fmt.Fprintf(&record, "[%s] %s\n", m.Role, text.Clip(m.Text, limit))
		for _, call := range m.ToolCalls {
			fmt.Fprintf(&record, "[call] %s %s\n", call.Name, text.Clip(string(call.Args), min(each, 600)))
		}
	}
	request := model.Request{System: summaryPrompt, Messages: []model.Message{{Role: "user", Text: text.Clip(record.String(), room)}}}
	reply, err := c.complete(ctx, request, false)
	if errors.Is(err, model.ErrOverflow) || err == nil && strings.TrimSpace(reply.Message.Text) == "" {
		return text.Clip(record.String(), room/4), nil
	}
	return text.Clip(reply.Message.Text, room/4), err
}
