package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"agentd/rpc"
)

// batchCommand makes a command that takes [BATCH] and --task.
func (a *app) batchCommand(verb, short string, run func(context.Context, *client, *rpc.Batch, []string) error) *cobra.Command {
	cmd := &cobra.Command{Use: verb + " [BATCH]", Short: short, Args: cobra.MaximumNArgs(1), ValidArgsFunction: a.completeBatches}
	tasks := taskFlag(cmd)
	cmd.RunE = a.connected(func(ctx context.Context, c *client, args []string) error {
		b, ids, err := c.selection(ctx, args, tasks)
		if err != nil {
			return err
		}
		return run(ctx, c, b, ids)
	})
	return cmd
}

func taskFlag(cmd *cobra.Command) *[]string {
	return cmd.Flags().StringSlice("task", nil, "only task `N`, a position from 1, a name or an id; repeatable")
}

func (c *client) selection(ctx context.Context, args []string, tasks *[]string) (*rpc.Batch, []string, error) {
	// The flag's list is empty but not nil after --task '', which must not mean all.
	if *tasks != nil && len(*tasks) == 0 {
		return nil, nil, misusef("--task is empty")
	}
	b, err := c.batch(ctx, args)
	if err == nil && len(args) == 0 && *tasks != nil {
		b, err = c.runOf(ctx, b)
	}
	if err != nil {
		return nil, nil, err
	}
	ids, err := pickTasks(b, *tasks)
	return b, ids, err
}

// runOf returns the batch that the user started. After `run --integrate` the newest
// is the integration, which has the change to review but none of the user's tasks.
func (c *client) runOf(ctx context.Context, newest *rpc.Batch) (*rpc.Batch, error) {
	if newest.Integrates == "" {
		return newest, nil
	}
	first, err := call[rpc.Batch](ctx, c, "batch", rpc.BatchParams{BatchID: newest.Integrates})
	if err != nil && !rpc.IsInvalid(err) {
		return nil, err
	}
	if err != nil || !first.Integrate || first.Integration != newest.BatchID {
		return newest, nil
	}
	return first, nil
}

func (a *app) lsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "ls", Short: "List batches, newest first", Args: cobra.NoArgs}
	limit := cmd.Flags().IntP("limit", "n", 20, "list at most `N` batches")
	cmd.RunE = query(a, "batches", func(location, []string) any {
		return rpc.BatchesParams{Limit: *limit}
	}, func(list *rpc.Batches) {
		if len(list.Batches) == 0 {
			a.err.printf("No batch yet. Start one with `%s`.\n", a.suggest("run", "PROMPT"))
			return
		}
		var rows [][]string
		for _, b := range list.Batches {
			state := b.State
			if len(openQuestions(&b)) > 0 {
				state = "asking"
			}
			rows = append(rows, []string{b.BatchID, age(b.CreatedAt), a.out.state(state), line(b.Summary), describeState(&b), line(b.Title)})
		}
		a.out.table([]string{"BATCH", "AGE", "STATE", "TASKS", "CHANGES", "TITLE"}, rows)
	})
	return cmd
}

// describeState says what has become of a batch's changes.
func describeState(b *rpc.Batch) string {
	switch open := awaiting(b); {
	case open > 0 && b.Integration != "":
		return "integrated by " + b.Integration
	case open > 0 && checkFails(b):
		return "check " + line(b.MergeCheck.State)
	case len(b.Conflicts) > 0:
		return "conflict"
	case open > 0 && len(b.Partial) > 0:
		return "applied in part"
	case open > 0:
		return fmt.Sprintf("%d to review", open)
	case len(b.Applied) > 0:
		return "applied"
	case len(b.Discarded) > 0:
		return "discarded"
	}
	return "-"
}

func (a *app) showCommand() *cobra.Command {
	var transcript bool
	cmd := a.batchCommand("show", "Print a batch's answers, findings and changed files",
		func(ctx context.Context, c *client, b *rpc.Batch, ids []string) error {
			if transcript {
				return c.printTranscripts(ctx, b, ids)
			}
			return c.show(ctx, b, ids)
		})
	cmd.PreRunE = action(func(context.Context, []string) error { return a.format.validate(cmd.Flags()) })
	a.format.register(cmd)
	cmd.Flags().BoolVar(&transcript, "transcript", false, "print the whole conversations, with tool calls and their results")
	return cmd
}

func (c *client) show(ctx context.Context, b *rpc.Batch, ids []string) (err error) {
	switch {
	case c.format.failOn != "" && b.State == "running":
		return misusef("--fail-on cannot judge batch %s while it runs; use `%s` first", b.BatchID, c.suggest("wait", b.BatchID))
	case c.json:
		err = c.out.json(b)
	case c.format.name != "":
		err = c.printFormatted(ids, b)
	default:
		c.print(ctx, report{batch: b, only: ids, ids: true})
	}
	return cmp.Or(err, c.judgeFindings(ids, b))
}

func (a *app) cancelCommand() *cobra.Command {
	return a.batchCommand("cancel", "Stop a batch, or some of its tasks",
		func(ctx context.Context, c *client, b *rpc.Batch, ids []string) (err error) {
			if b.State != "running" {
				a.err.printf("Batch %s had already ended.\n", b.BatchID)
			}
			if ids == nil {
				ids = []string{""}
			}
			for _, id := range ids {
				if b, err = call[rpc.Batch](ctx, c, "cancel", rpc.CancelParams{BatchID: b.BatchID, TaskID: id}); err != nil {
					return err
				}
			}
			if a.json {
				return a.out.json(b)
			}
			c.printSummary(b)
			c.printNextSteps(b, awaiting(b) > 0)
			return nil
		})
}
