package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"agentd/rpc"
)

// followCommand makes a command that takes [BATCH] and --task, and shows progress.
func (a *app) followCommand(verb, short string, l *limitFlags, run func(context.Context, *follower, *rpc.Batch, []string) error) *cobra.Command {
	cmd := &cobra.Command{Use: verb + " [BATCH]", Short: short, Args: cobra.MaximumNArgs(1), ValidArgsFunction: a.completeBatches}
	tasks := taskFlag(cmd)
	cmd.RunE = action(func(ctx context.Context, args []string) error {
		if err := l.validate(a, cmd.Flags()); err != nil {
			return err
		}
		p, err := a.location("")
		if err != nil {
			return err
		}
		w, err := a.watch(ctx, p, l.background)
		if err != nil {
			return err
		}
		defer w.close()
		b, ids, err := w.selection(ctx, args, tasks)
		if err == nil && len(args) == 0 && (verb == "wait" || verb == "resume") {
			b, err = w.runOf(ctx, b) // for which these reach the integration too
		}
		if err != nil {
			return err
		}
		return run(ctx, w, b, ids)
	})
	return cmd
}

func (a *app) resumeCommand() *cobra.Command {
	return a.againCommand("resume", "Go on with the tasks that are not ok, from their last recorded step")
}

func (a *app) redoCommand() *cobra.Command {
	return a.againCommand("redo", "Run the conflicting tasks again, on today's files")
}

func (a *app) againCommand(verb, short string) *cobra.Command {
	var l limitFlags
	var check string
	cmd := a.followCommand(verb, short, &l, func(ctx context.Context, w *follower, b *rpc.Batch, ids []string) error {
		params := rpc.ResumeParams{
			BatchID: b.BatchID, TaskIDs: ids, Allow: l.allow, Background: l.background,
			Unattended: w.unattended(), TokenBudget: l.tokenBudget, CostBudgetUSD: l.costBudget, Check: check,
		}
		return w.see(ctx, verb, params, false)
	})
	checkFlag(cmd, &check, "correct the batch's check to `CMD`")
	l.register(cmd.Flags())
	return cmd
}

func checkFlag(cmd *cobra.Command, check *string, usage string) {
	cmd.Flags().StringVar(check, "check", "", usage)
	cmd.PreRunE = action(func(context.Context, []string) error { return refuseEmpty(cmd.Flags(), "check") })
}

// see makes a request that starts a batch, and reports on it. applies says that
// the request asks for an apply.
func (w *follower) see(ctx context.Context, method string, params any, applies bool) error {
	if w.background {
		return w.launch(ctx, method, params)
	}
	b, err := w.follow(ctx, method, params, nil)
	if err != nil {
		return err
	}
	return errors.Join(w.printOutcome(ctx, report{batch: b}), w.checkApplied(ctx, applies, b))
}

func (a *app) waitCommand() *cobra.Command {
	return a.followCommand("wait", "Follow a batch until it ends; Ctrl-C leaves it running", new(limitFlags),
		func(ctx context.Context, w *follower, b *rpc.Batch, ids []string) (err error) {
			id := b.BatchID
			if b.State == "running" || b.Integration != "" {
				b, err = w.await(ctx, b, ids)
			}
			if ctx.Err() != nil {
				a.err.printf("Batch %s goes on. `%s` stops it.\n", id, a.suggest("cancel", id))
				return ctx.Err()
			} else if err != nil {
				return err
			}
			if err = w.printOutcome(ctx, report{batch: b, only: ids}); ids == nil {
				return err
			}
			for _, t := range flatten(b.Results, "") {
				if slices.Contains(ids, t.TaskID) && t.State != "ok" {
					return errReported
				}
			}
			return nil
		})
}

// await follows a batch until it ends, or until the given tasks have.
func (w *follower) await(ctx context.Context, b *rpc.Batch, ids []string) (*rpc.Batch, error) {
	waiting, enough := context.WithCancel(ctx)
	defer enough()
	if ids != nil {
		w.observe = func(p *progress) {
			if !slices.ContainsFunc(ids, func(id string) bool { return p.byID[id] != nil && !hasEnded(p.byID[id].State) }) {
				enough()
			}
		}
	}
	ended, err := w.follow(waiting, "batch", rpc.BatchParams{BatchID: b.BatchID, Wait: true}, b)
	if waiting.Err() != nil && ctx.Err() == nil {
		return w.batch(ctx, []string{b.BatchID})
	}
	return ended, err
}
