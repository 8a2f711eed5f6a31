package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"agentd/dispatch/internal/agent"
	"agentd/dispatch/internal/journal"
	"agentd/dispatch/internal/model"
	"agentd/dispatch/internal/shell"
	"agentd/dispatch/internal/tool"
	"agentd/internal/text"
)

// maxSendBacks is how often a failed check or a stop hook sends an agent back to
// work, and how often an answer that does not fit its schema does.
const maxSendBacks = 2

// converse works until the agent has stopped and its work is accepted. What to
// do next follows from the transcript alone, so a resumed task needs no other path.
func (a *Attempt) converse(ctx context.Context) error {
	sentBack := map[string]int{} // by the objection's code
	for {
		var err error
		switch last := a.log.last(); {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case len(last.ToolCalls) > 0 && a.chat != nil:
			if err = a.turn(ctx); err == nil {
				err = a.chat.remindOfRepeats()
			}
		case a.Agent.Converses() && a.log.corrected():
			err = a.log.listen()
		case last.Role != "assistant" || last.IsError:
			err = a.answer(ctx)
		default:
			var objection *journal.Failure
			if objection, err = a.accept(ctx, sentBack[journal.CodeCheck] > 0); err != nil || objection == nil {
				return err
			}
			if objection.Code != "" {
				if sentBack[objection.Code]++; sentBack[objection.Code] > maxSendBacks || !a.Agent.Converses() {
					return objection
				}
			}
			err = a.sendBack(objection)
		}
		if err != nil {
			return err
		}
	}
}

func (a *Attempt) sendBack(objection *journal.Failure) error {
	a.log.say(model.Message{Role: "user", Text: objection.Message + "\n\nPut this right, then answer again."})
	return a.log.commit()
}

// answer gets the agent's next message.
func (a *Attempt) answer(ctx context.Context) error {
	if a.Agent.Kind == agent.Model {
		return a.step(ctx)
	}
	return a.answerWithoutModel(ctx)
}

func (a *Attempt) answerWithoutModel(ctx context.Context) error {
	switch a.Agent.Kind {
	case agent.Locate:
		places, err := tool.Locate(ctx, a.task.Spec.Prompt)
		if err == nil {
			a.log.respond(model.Message{Role: "assistant", Text: places})
		}
		return err
	case agent.Shell:
		typed := a.parent == nil && !a.Terms.ByAgent
		return a.answerByCommand(ctx, shell.Command{Line: a.task.Spec.Prompt}, typed)
	}
	return a.answerByCommand(ctx, shell.Command{
		Line: a.Agent.Command, Stdin: []byte(a.script()), Split: true, KeepEnv: a.Agent.InheritEnv, Env: a.Settings.CommandEnv(a.Agent.InheritEnv...),
	}, false)
}

// script is a command agent's input. The command keeps no history, so it is
// given the agent's instructions and the whole session each time.
func (a *Attempt) script() string {
	var parts []string
	if a.Agent.Prompt != "" {
		parts = append(parts, a.Agent.Prompt)
	}
	for _, en := range a.log.transcript {
		switch m := en.Message; {
		case m.Role == "user":
			parts = append(parts, m.Text)
		case m.Role == "assistant" && m.Text != "" && !m.IsError:
			parts = append(parts, "<your_earlier_answer>\n"+text.Clip(m.Text, 16<<10)+"\n</your_earlier_answer>")
		}
	}
	return strings.Join(parts, "\n\n")
}

func (a *Attempt) answerByCommand(ctx context.Context, cmd shell.Command, typed bool) error {
	res, refusal, err := a.executor.command(ctx, cmd, typed)
	if refusal != "" {
		return journal.Fail(journal.CodeCommand, "%s", refusal)
	}
	if err == nil && res.ExitCode != 0 {
		err = journal.Fail(journal.CodeCommand, "%s", strings.TrimSpace(fmt.Sprintf("exit status %d\n%s", res.ExitCode, text.Clip(res.Stderr, 2000))))
	}
	if err == nil || res.Output != "" {
		a.log.respond(model.Message{Role: "assistant", Text: res.Output, IsError: err != nil})
	}
	return err
}

// step makes one model call, after compacting the history if it must.
func (a *Attempt) step(ctx context.Context) error {
	limit := a.Settings.Dispatch.MaxSteps
	limit = min(limit, cmp.Or(a.Agent.MaxSteps, limit))
	if a.chat.steps++; a.chat.steps > limit {
		return journal.Fail(journal.CodeLimit, "stopped after %s (max_steps); go on with agentd resume", text.Count(limit, "step"))
	}
	reply, err := a.nextReply(ctx)
	if errors.Is(err, errCorrected) {
		a.chat.steps--
		return nil
	}
	if err != nil {
		return err
	}
	return a.takeReply(reply)
}

// takeReply adds a reply to the transcript, or what the model must do better.
func (a *Attempt) takeReply(reply *model.Reply) error {
	if reply.Flaw != 0 {
		return a.chat.remindOfFlaw(*reply)
	}
	a.chat.stumbles.flawed = 0
	a.log.respond(reply.Message)
	switch {
	case len(reply.Message.ToolCalls) > 0:
		return nil // the turn records it, before it acts
	case reply.Truncated:
		a.log.say(model.Message{Role: "user", Text: "Your reply was cut off at the output limit. Give it again, shorter."})
		return journal.Fail(journal.CodeLimit, "the reply was cut off at the model's output limit; raise max_output_tokens under [models.%q], or go on with agentd resume", a.Model.ID)
	}
	return nil
}
