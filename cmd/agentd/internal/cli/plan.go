package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"agentd/internal/text"
	"agentd/rpc"
)

// planAgent is the built-in agent whose answer is a task file.
const planAgent = "breakdown"

func (a *app) planCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan [flags] GOAL",
		Short: "Have an agent read the code and print a task file for a goal",
		Example: `  agentd plan 'add CSV export' > plan.json
  agentd run --tasks plan.json --integrate`,
	}
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) != 1 || strings.TrimSpace(args[0]) == "" {
			return misusef("give the goal as one argument, in quotes")
		}
		return nil
	}
	task := rpc.Task{Agent: planAgent}
	var limits limitFlags
	f := cmd.Flags()
	f.StringVar(&task.Model, "model", "", "use the model `NAME`")
	f.StringVar(&task.SessionID, "session", "", "revise the plan of the session `ID`")
	limits.register(f)
	cmd.RunE = action(func(ctx context.Context, args []string) error {
		if err := cmp.Or(limits.validate(a, f), refuseEmpty(f, "session")); err != nil {
			return err
		}
		task.Prompt = args[0]
		return a.plan(ctx, rpc.InvokeParams{
			Tasks: []rpc.Task{task}, Title: "plan: " + task.Prompt,
			Allow: limits.allow, TokenBudget: limits.tokenBudget, CostBudgetUSD: limits.costBudget, Background: limits.background,
		})
	})
	return cmd
}

// plan prints nothing but the task file on stdout, and nothing at all if there is none.
func (a *app) plan(ctx context.Context, params rpc.InvokeParams) error {
	p, err := a.location("")
	if err != nil {
		return err
	}
	w, err := a.watch(ctx, p, params.Background)
	if err != nil {
		return err
	}
	defer w.close()
	params.Unattended = w.unattended()
	if params.Background {
		return w.launch(ctx, "invoke", params)
	}
	b, err := w.follow(ctx, "invoke", params, nil)
	if err != nil {
		return err
	}
	if a.json {
		return w.printOutcome(ctx, report{batch: b})
	}
	w.printWarningsAndDenials(b)
	result := b.Results[0]
	if result.Error != nil {
		return fmt.Errorf("no plan: %s", result.Error.Message)
	}
	var plan struct{ Tasks []rpc.Task }
	if json.Unmarshal(result.Output, &plan) != nil {
		return errors.New("no plan: an agent file has replaced the built-in agent " + planAgent + "; rename it")
	}
	if err := a.out.json(result.Output); err != nil {
		return err
	}
	var rows [][]string
	for i, t := range plan.Tasks {
		rows = append(rows, []string{strconv.Itoa(i + 1), line(t.Name), afterLabel(t.After), line(visible(t.Check))})
	}
	a.err.printf("\n")
	a.err.table([]string{"TASK", "NAME", "AFTER", "CHECK"}, rows)
	a.err.printf("\n%s\n", joinParts(" · ", text.Count(len(plan.Tasks), "task"), describeUsage(b.Usage), "session "+result.SessionID))
	a.err.printf("Read it first, since its checks run as your own commands. Then: %s\n", a.suggest("run", "--tasks", "FILE", "--integrate"))
	return nil
}
