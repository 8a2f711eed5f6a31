package cli

import (
	"context"

	"github.com/spf13/cobra"

	"agentd/internal/text"
	"agentd/rpc"
)

func (a *app) tellCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tell [BATCH] TEXT",
		Short: "Send a correction to a batch's tasks, running or queued",
		Example: `  agentd tell 'use the existing helper'
  agentd tell --task 3 'leave the tests alone'`,
		ValidArgsFunction: a.completeBatches,
	}
	tasks := taskFlag(cmd)
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) == 0 || len(args) > 2 {
			return misusef("give the text as one argument, in quotes")
		}
		return nil
	}
	cmd.RunE = a.connected(func(ctx context.Context, c *client, args []string) error {
		correction := args[len(args)-1]
		if _, err := call[rpc.Batch](ctx, c, "batch", rpc.BatchParams{BatchID: correction}); err == nil {
			return misusef("%s is a batch; put the text after it", correction)
		}
		b, ids, err := c.selection(ctx, args[:len(args)-1], tasks)
		if err != nil {
			return err
		}
		told, err := call[rpc.Told](ctx, c, "tell", rpc.TellParams{BatchID: b.BatchID, TaskIDs: ids, Text: correction})
		if err != nil {
			return err
		}
		for _, w := range told.Warnings {
			a.err.warn(w)
		}
		return a.conclude(told, "Told %s of batch %s.", text.Count(len(told.TaskIDs), "task"), b.BatchID)
	})
	return cmd
}
