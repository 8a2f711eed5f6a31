package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"agentd/rpc"
)

// openQuestion is a question that a task waits on, as --json prints it.
type openQuestion struct {
	QuestionID string `json:"questionId"`
	BatchID    string `json:"batchId"`
	TaskID     string `json:"taskId"`
	Message    string `json:"message"`
	Sandbox    bool   `json:"sandbox,omitempty"` // that answer is on offer
}

func openQuestions(b *rpc.Batch) (open []openQuestion) {
	if b.State != "running" {
		return nil
	}
	for _, t := range flatten(b.Results, "") {
		if t.Waiting != nil && t.Waiting.QuestionID != "" {
			sandbox := t.Waiting.Question != nil && t.Waiting.Question.Sandbox
			open = append(open, openQuestion{t.Waiting.QuestionID, b.BatchID, t.TaskID, t.Waiting.Message, sandbox})
		}
	}
	return open
}

func answers() []string { return []string{"once", "batch", "always", "sandbox", "deny"} }

func (a *app) answerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "answer [[QUESTION] once|batch|always|sandbox|deny]",
		Short: "List the open questions, or answer one",
		Long:  "List the open questions, or answer one. QUESTION may be left out when only one is open.",
		Args:  cobra.MaximumNArgs(2),

		ValidArgsFunction: cobra.FixedCompletions(answers(), cobra.ShellCompDirectiveNoFileComp),
	}
	message := cmd.Flags().String("message", "", "tell the agent `TEXT` with a denial")
	cmd.RunE = a.connected(func(ctx context.Context, c *client, args []string) error {
		if len(args) > 0 && !slices.Contains(answers(), args[len(args)-1]) {
			return misusef("the answer must be once, batch, always, sandbox or deny, not %q", args[len(args)-1])
		}
		if len(args) < 2 {
			open, err := c.allQuestions(ctx)
			switch {
			case err != nil:
				return err
			case len(args) == 0:
				return c.printQuestions(open)
			case len(open) == 0:
				return misusef("no question is open")
			case len(open) > 1:
				return misusef("%d questions are open; name one of those that `%s` lists", len(open), a.suggest("answer"))
			}
			args = []string{open[0].QuestionID, args[0]}
			a.err.printf("%s\n", visible(open[0].Message))
		}
		if _, err := call[any](ctx, c, "answer", rpc.AnswerParams{QuestionID: args[0], Answer: args[1], Message: *message}); err != nil {
			return err
		}
		return a.conclude(nil, "Answered %s: %s.", line(args[0]), args[1])
	})
	return cmd
}

func (c *client) allQuestions(ctx context.Context) ([]openQuestion, error) {
	list, err := call[rpc.Batches](ctx, c, "batches", rpc.BatchesParams{Limit: allBatches})
	if err != nil {
		return nil, err
	}
	open := []openQuestion{}
	for _, b := range list.Batches {
		open = append(open, openQuestions(&b)...)
	}
	return open, nil
}

func (c *client) printQuestions(open []openQuestion) error {
	if c.json {
		return c.out.json(map[string]any{"questions": open})
	}
	if len(open) == 0 {
		c.out.printf("No question is open.\n")
		return nil
	}
	for _, q := range open {
		c.out.printf("%s (batch %s)\n%s\n\n", c.out.paint(bold, line(q.QuestionID)), q.BatchID, indent(visible(q.Message), "  "))
	}
	c.out.printf("Answer with `%s`, or with batch, always or deny.\n", c.suggest("answer", open[0].QuestionID, "once"))
	if i := slices.IndexFunc(open, func(q openQuestion) bool { return q.Sandbox }); i >= 0 {
		c.out.printf("`%s` runs that batch's commands confined, with no question.\n", c.suggest("answer", open[i].QuestionID, "sandbox"))
	}
	return nil
}
