package model

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"strings"

	"agentd/internal/text"
)

// unnamedTool stands in for a tool name that is missing or that servers refuse.
const unnamedTool = "unknown_tool"

// incoming is a reply as it arrives, in the same form for every API.
type incoming struct {
	tools  []Tool
	onText func(string)
	// onBegin runs once when the server has read the prompt, and onOutput once when
	// the model has written something or finished. Either may be nil.
	onBegin, onOutput func()

	text     strings.Builder
	shown    int // bytes of text passed to onText
	calls    []*rawCall
	size     int           // bytes of text, reasoning and arguments
	state    func() opaque // collects what the provider wants back
	tokens   tokens
	ollama   bool // the stream bears Ollama's fingerprint
	stopped  bool // the model has finished; only usage may follow
	closed   bool // nothing more will follow
	cut      bool // by the output limit
	promised bool // the reason for the end is a tool call
	refused  bool // the text is the model's refusal of the task
}

// A rawCall is a tool call as the server sent it.
type rawCall struct {
	index    int // -1 if the server gave none
	id, name string
	args     []byte
	extra    json.RawMessage
}

// begin is for the first event that shows the prompt to be read. Some come sooner.
func (in *incoming) begin() { once(&in.onBegin) }

func once(hook *func()) {
	if run := *hook; run != nil {
		*hook = nil
		run()
	}
}

func (in *incoming) addText(delta string) {
	in.text.WriteString(delta)
	in.size += len(delta)
	// A call written as text is not prose, so it is held back until that is settled.
	if in.shown > 0 || len(in.tools) == 0 || !mayBeCall(in.text.String()) {
		in.show()
	}
}

func (in *incoming) show() {
	if rest := in.text.String()[in.shown:]; rest != "" {
		in.shown += len(rest)
		if in.onText != nil {
			in.onText(rest)
		}
	}
}

func (in *incoming) addCall(index int, id, name string) *rawCall {
	c := &rawCall{index: index, id: id, name: name}
	in.calls = append(in.calls, c)
	in.size += len(id) + len(name) + callOverhead
	return c
}

func (in *incoming) addArgs(c *rawCall, delta string) {
	c.args = append(c.args, delta...)
	in.size += len(delta)
}

// Gateways pass each maker's own reason for the end of a reply on, so these are
// matched by their stems. Servers have as many words for a normal end.
var (
	endedByLimit  = text.Pattern(`length|max_?(\w+_)?tokens|token_limit`)
	endedByFault  = text.Pattern(`error|abort|cancel|interrupt|time_?out|timed_out|malformed|unexpected|repetition|pause|insufficient`)
	endedByFilter = text.Pattern(`refusal|safety|filter|recitation|prohibited|block|spii|guardrail|sensitive|moderation`)
)

// stop takes any API's reason for the end of a reply.
func (in *incoming) stop(reason string) error {
	switch r := strings.ToLower(reason); {
	case r == "", r == "null":
		return nil
	case r == "stop", r == "end_turn": // the usual ones need no expression
	case r == "tool_calls", r == "tool_use", r == "function_call":
		in.promised = true
	case endedByLimit().MatchString(r):
		in.cut = true
	case r == "model_context_window_exceeded":
		return &failure{kind: overflow, message: "the reply filled the context window"}
	case endedByFault().MatchString(r):
		return &failure{kind: transient, message: "the reply ended with " + reason}
	case endedByFilter().MatchString(r):
		return filtered(reason)
	}
	in.stopped = true
	return nil
}

func filtered(reason string) *failure {
	return &failure{kind: fatal, message: "its content filter stopped the reply (" + reason + ")", advice: "reword the task or use another model"}
}

// message returns the finished reply, with call ids that history does not have.
func (in *incoming) message(o *outgoing, history []Message) Message {
	msg := Message{Role: "assistant", Text: in.text.String(), Model: o.model.ID}
	if len(in.calls) == 0 && !in.cut {
		if in.calls = callsInText(afterThinking(msg.Text), in.tools); in.calls != nil {
			msg.Text = ""
		}
	}
	if msg.Text != "" {
		in.show()
	}
	if in.state != nil {
		state := in.state()
		o.bind(&state)
		msg.Opaque = state.encode(o.api.name)
	}
	if len(in.calls) == 0 {
		return msg
	}
	used := map[string]bool{"": true}
	for _, earlier := range history {
		for _, c := range earlier.ToolCalls {
			used[c.ID] = true
		}
	}
	for i, raw := range in.calls {
		c := raw.finish(in.cut && i == len(in.calls)-1)
		if name, ok := strings.CutPrefix(c.Name, "functions."); ok && offered(in.tools, name) {
			c.Name = name
		}
		for used[c.ID] {
			c.ID = shortID(rand.Text())
		}
		used[c.ID] = true
		msg.ToolCalls = append(msg.ToolCalls, c)
	}
	return msg
}

// finish checks a call. Broken arguments are never repaired: half a file
// written as if it were whole is worse than an error.
func (raw *rawCall) finish(cut bool) ToolCall {
	c := ToolCall{ID: raw.id, Name: strings.TrimSpace(raw.name), Args: json.RawMessage("{}"), Opaque: raw.extra}
	args := bytes.TrimSpace(raw.args)
	for len(args) > 0 && args[0] == '"' { // encoded more than once
		var inner string
		if json.Unmarshal(args, &inner) != nil {
			break
		}
		args = []byte(strings.TrimSpace(inner))
	}
	var compact bytes.Buffer
	switch {
	case c.Name == "":
		c.Name, c.Broken = unnamedTool, "The call names no tool, so it was not run. Send it again with a name."
	case len(args) > 0 && args[0] == '{' && json.Compact(&compact, args) == nil:
		c.Args = compact.Bytes()
	case cut:
		c.Broken = "The reply hit the output limit inside this call's arguments, so it was not run. Do the work in smaller calls."
	case len(args) > 0 && string(args) != "null":
		c.Broken = "The arguments were cut off or are not a JSON object, so the call was not run. Send it again, whole."
	}
	return c
}
