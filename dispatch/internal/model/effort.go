package model

import (
	"fmt"
	"slices"
)

// Each model takes its own few levels of effort, and which ones changes with every
// release. A request goes with the nearest level that the model is not known to
// lack. If the server refuses that, the next nearest is tried, and at last none is
// sent. The refusals are remembered, and the user is told what was used.

// efforts are the levels that the APIs have among them, lowest first.
func efforts() []string {
	return []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}
}

// nearestEfforts lists what may stand in for a level. High is the one that every
// reasoning model has, so the search goes towards it, but none never buys more than low.
var nearestEfforts = map[string][]string{
	"none":   {"none", "minimal", "low"},
	"low":    {"low", "medium", "high"},
	"medium": {"medium", "high"},
	"high":   {"high"},
	"max":    {"max", "xhigh", "high"},
}

// An effortSet has a bit for each of efforts.
type effortSet uint8

func effortBit(level string) effortSet { return 1 << slices.Index(efforts(), level) }

// chooseEffort returns the level to send, or "" for none.
func (o *outgoing) chooseEffort() string {
	if o.mustNotReason() {
		return "none"
	}
	if o.quirks.has(noThinking) {
		return ""
	}
	for _, level := range nearestEfforts[o.Effort] {
		switch {
		case o.quirks.refusedEfforts&effortBit(level) != 0:
		case o.model.efforts != nil && !slices.Contains(o.model.efforts, level):
		case o.api.name == "anthropic" && level == "minimal":
		default:
			return level
		}
	}
	return ""
}

// mustNotReason reports whether the model takes tools only with its reasoning off:
// it wants the Responses API for both, and its server does not have that.
func (o *outgoing) mustNotReason() bool { return o.quirks.has(noResponses) && len(o.Tools) > 0 }

// effortNotice says how the request differed from the effort that was asked for.
func (o *outgoing) effortNotice() string {
	id := o.model.ID
	switch {
	case o.effort == o.Effort:
		return ""
	case o.mustNotReason():
		return fmt.Sprintf("%s runs with effort none: it combines reasoning and tools only in the Responses API, which %s lacks", id, o.model.Provider)
	case o.effort != "":
		return fmt.Sprintf("%s does not take effort %s, so it runs with %s", id, o.Effort, o.effort)
	case o.Effort == "none" && o.model.efforts != nil && len(o.model.efforts) == 0:
		return "" // it never reasons
	}
	return fmt.Sprintf("%s does not take effort %s, so it runs with its default", id, o.Effort)
}

// thinksByBudget reports whether a model in the Messages API takes a number of
// thinking tokens, as Claude did before 4.6 and as other servers do, and not a level.
func (o *outgoing) thinksByBudget() bool {
	f := o.model.family
	adaptive := f.since("claude", 4, 6) || f.brand == "claude" && len(f.version) == 0
	return o.api.name == "anthropic" && adaptive == o.quirks.has(swapThinking)
}

// leastBudget is the fewest thinking tokens that the Messages API takes.
const leastBudget = 1024

// thinkingBudget leaves a quarter of the output limit, which counts the thinking
// too, for the answer.
func (o *outgoing) thinkingBudget() int {
	budget := map[string]int{"low": 2048, "medium": 8192, "high": 16384}[o.effort]
	room := o.maxOutput * 3 / 4
	if budget == 0 {
		return room
	}
	return min(budget, room)
}

// adaptEffort answers a refusal of the effort or of the way in which it was sent.
func adaptEffort(o *outgoing, f *failure) (more quirks, ok bool) {
	if o.effort == "" || o.mustNotReason() {
		return more, false
	}
	thinks := o.api.name == "anthropic" && o.effort != "none"
	switch {
	case thinks && f.mentions("expected `thinking`"): // the turn under way was begun without it
		more.flags = noThinking
	case thinks && !o.quirks.has(swapThinking) && f.mentions("adaptive", "thinking.type"):
		more.flags = swapThinking
	case f.mentions("effort", "thinking.type", "budget_tokens", "thinking level", "thinking_level", "thinking budget", "think value",
		"support thinking", "support reasoning", "reasoning is mandatory", "thinking mode", "thinking: ", "'thinking'", `"thinking"`):
		more.refusedEfforts = effortBit(o.effort)
	default:
		return more, false
	}
	return more, true
}
