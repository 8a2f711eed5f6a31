package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"agentd/cmd/agentd/internal/daemon"
	"agentd/internal/text"
	"agentd/rpc"
)

// dryRun lists the tasks, and fails if any would fail at once.
func (a *app) dryRun(ctx context.Context, p location, r *runFlags, params rpc.InvokeParams) error {
	if r.then != "" {
		params.Then = new(r.thenTask())
	}
	plan, err := a.askDryRun(ctx, p, r.from, &params)
	if err != nil {
		return err
	}
	a.warnOfRivals(r, len(plan.Tasks))
	for _, w := range plan.Warnings {
		a.err.warn(w)
	}

	var rows [][]string
	var problems []string
	list := func(number string, t rpc.PlannedTask) {
		noModel := "-"
		if e := t.Error; e != nil {
			noModel = "?"
			if !slices.ContainsFunc(problems, func(s string) bool { return strings.HasSuffix(s, e.Message) }) {
				problems = append(problems, fmt.Sprintf("task %s: %s", number, e.Message))
			}
		}
		rows = append(rows, []string{number, line(t.Agent), line(cmp.Or(t.Model, noModel)), taskLabel(t.Task.Prompt, t.Task.File)})
	}
	// What is printed is the first batch's request, with its files written out.
	params.Tasks = nil
	params.Then = nil
	params.Each, params.Directory, params.Changed, params.Diff = nil, "", "", ""
	for i, t := range plan.Tasks {
		params.Tasks = append(params.Tasks, t.Task)
		list(strconv.Itoa(i+1), t)
	}
	if plan.Then != nil {
		list("then", *plan.Then)
	}

	if a.json {
		if err := a.out.json(params); err != nil {
			return err
		}
	} else {
		a.out.table(withGraph([]string{"TASK", "AGENT", "MODEL", "PROMPT"}, rows, params.Tasks))
		a.out.printf("\n%s. Nothing was started.\n", describePlan(params, plan.Mode))
		if plan.Estimate.Requests > 0 {
			a.out.printf("%s\n", describeEstimate(plan.Estimate))
		}
	}
	if len(problems) > 0 {
		return misusef("%s", strings.Join(problems, "\n"))
	}
	return nil
}

// askDryRun starts the daemon only for a request that names an earlier batch or session.
func (a *app) askDryRun(ctx context.Context, p location, from string, params *rpc.InvokeParams) (*rpc.DryRun, error) {
	if from == "" && !slices.ContainsFunc(params.Tasks, func(t rpc.Task) bool { return t.SessionID != "" }) {
		return callOnce[rpc.DryRun](ctx, a, daemon.Scratch, p, "dryRun", params)
	}
	c, err := a.connect(ctx, daemon.Dial, p, rpc.ClientOptions{})
	if err != nil {
		return nil, err
	}
	defer c.close()
	if from != "" {
		if params.From, err = c.resolveFrom(ctx, from); err != nil {
			return nil, err
		}
	}
	return call[rpc.DryRun](ctx, c, "dryRun", params)
}

func describeEstimate(u rpc.Usage) string {
	cost := "at a price that is not known"
	if u.CostUSD != nil {
		cost = dollars(*u.CostUSD)
	}
	return fmt.Sprintf("Their first calls take about %s input tokens%s, %s.", short(u.InputTokens), cachedShare(u), cost)
}

func describePlan(p rpc.InvokeParams, mode string) string {
	parts := []string{text.Count(len(p.Tasks), "task") + " in mode " + line(mode)}
	if p.Merge == "pick" {
		parts = append(parts, "as rivals")
	}
	if p.From != "" {
		parts = append(parts, "from "+p.From)
	}
	if p.Check != "" {
		parts = append(parts, "checked by `"+line(p.Check)+"`")
	}
	if p.TokenBudget > 0 {
		parts = append(parts, "within "+short(p.TokenBudget)+" tokens")
	}
	if p.CostBudgetUSD > 0 {
		parts = append(parts, "within "+dollars(p.CostBudgetUSD))
	}
	return strings.Join(parts, ", ")
}
