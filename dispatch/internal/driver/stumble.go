package driver

import (
	"slices"

	"agentd/dispatch/internal/journal"
	"agentd/dispatch/internal/model"
	"agentd/dispatch/internal/tool"
	"agentd/internal/text"
)

// A model stumbles when it replies with neither an answer nor a call that can run, or
// when it keeps making one call that fails. It is told so, and gets maxReminders
// further chances. The reminder goes into the transcript even when the task fails,
// so that a resume asks the model again and never takes the stumble for an answer.

const (
	maxReminders = 2
	// maxRepeats is how often a call may fail, with nothing new done between, before a reminder.
	maxRepeats = 5
)

// stumbles counts the reminders of one attempt.
type stumbles struct {
	flawed   int // replies in a row
	repeated map[callKey]int
}

type callKey struct{ name, args string }

// remindOfFlaw answers a reply that is of no use.
func (c *chat) remindOfFlaw(reply model.Reply) error {
	reminder := "Your reply was empty. Go on with the task, or give your final answer in plain text."
	fault := "gave an empty reply"
	advice := "go on with agentd resume, or use another model"
	if reply.Flaw == model.LeakedCall {
		reminder = "Your reply has a tool call written as text, so nothing was run. " +
			"Make the call as a real tool call, with no text before it, or give your final answer without one."
		fault = "wrote a tool call as text"
		advice = "turn on the server's tool-call parser (--jinja for llama.cpp, --tool-call-parser for vLLM), or use another model"
	}
	c.log.say(reply.Message)
	c.log.say(model.Message{Role: "user", Text: reminder})
	if c.stumbles.flawed++; c.stumbles.flawed > maxReminders {
		return journal.Fail(journal.CodeProvider, "%s %s %d times in a row; %s", c.model.ID, fault, c.stumbles.flawed, advice)
	}
	return c.log.commit()
}

// remindOfRepeats speaks up if the latest turn has failed with one call too often.
func (c *chat) remindOfRepeats() error {
	call, result, found := repeatedFailure(c.log.transcript)
	if !found {
		return nil
	}
	c.log.say(model.Message{Role: "user", Text: "You keep making the same " + text.Line(call.name, 80) + " call, and it fails each time. " +
		"Do not make it again. Read its error and find another way, or stop and say what is in your way."})
	if c.stumbles.repeated == nil {
		c.stumbles.repeated = map[callKey]int{}
	}
	if c.stumbles.repeated[call]++; c.stumbles.repeated[call] > maxReminders {
		return journal.Fail(journal.CodeLimit, "stopped because the model kept repeating one %s call that fails; reword the task, or use another model. %s",
			text.Line(call.name, 80), text.Line(result, 300))
	}
	return c.log.commit()
}

// repeatedFailure finds a call that has failed maxRepeats times since the model was
// last spoken to. A success starts the count again if that call is a new one: a test
// that fails after each of several edits is progress, but a failing edit between
// readings of one file is not.
func repeatedFailure(transcript []journal.Entry) (call callKey, result string, found bool) {
	start := 0
	for i, en := range slices.Backward(transcript) {
		if en.Message.Role == "user" && en.Replaces == 0 {
			start = i
			break
		}
	}
	calls := map[string]callKey{} // by id
	succeeded := map[callKey]bool{}
	failures := map[callKey]int{}
	for _, en := range transcript[start:] {
		m := en.Message
		for _, c := range m.ToolCalls {
			calls[c.ID] = callKey{c.Name, string(c.Args)}
		}
		switch key := calls[m.ToolCallID]; {
		case m.Role != "tool":
		case m.IsError:
			key.args = tool.Gist(key.args)
			if failures[key]++; failures[key] >= maxRepeats {
				return key, m.Text, true
			}
		case !succeeded[key]:
			succeeded[key] = true
			clear(failures)
		}
	}
	return callKey{}, "", false
}
