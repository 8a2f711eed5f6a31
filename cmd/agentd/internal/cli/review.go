package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentd/internal/text"
	"agentd/rpc"
)

func (a *app) diffCommand() *cobra.Command {
	var stat, showIDs bool
	var part partFlags
	cmd := a.batchCommand("diff", "Print a batch's merged change, as a patch that git apply takes",
		func(ctx context.Context, c *client, b *rpc.Batch, ids []string) error {
			picked, err := part.of(c, b, ids, "diff")
			if err != nil {
				return err
			}
			changes, err := call[rpc.Changes](ctx, c, "changes", picked)
			switch {
			case err != nil:
				return err
			case a.json:
				err = a.out.json(changes)
			case len(changes.Files)+len(changes.Conflicts) == 0:
				a.err.printf("%s\n", c.whyNothing(b, picked))
			case stat:
				printStat(a.out, changes.Files, len(changes.Files))
			default:
				for _, f := range changes.Files {
					if showIDs {
						f.Diff = withHunkIDs(f)
					}
					a.out.patch(f.Diff)
				}
			}
			if err != nil || len(changes.Conflicts) == 0 {
				return err
			}
			c.printConflicts(a.err, b, changes.Conflicts)
			return errReported
		})
	cmd.Flags().BoolVar(&stat, "stat", false, "list the files and their counts of lines only")
	cmd.Flags().BoolVar(&showIDs, "ids", false, "end each @@ line with the id that --hunk takes")
	cmd.MarkFlagsMutuallyExclusive("stat", "ids")
	part.register(cmd)
	return cmd
}

// patch prints a diff: byte for byte to a pipe or a file, where a program
// reads it, and made safe and coloured to a terminal.
func (p *printer) patch(diff string) {
	if !p.terminal {
		p.printf("%s", diff)
		return
	}
	var b strings.Builder
	inHunk := false
	for l := range strings.Lines(diff) {
		l = visible(strings.TrimSuffix(l, "\n"))
		switch {
		case strings.HasPrefix(l, "@@"):
			l, inHunk = p.paint(cyan, l), true
		case !inHunk:
			l = p.paint(bold, l)
		case strings.HasPrefix(l, "+"):
			l = p.paint(green, l)
		case strings.HasPrefix(l, "-"):
			l = p.paint(red, l)
		}
		b.WriteString(l + "\n")
	}
	p.printf("%s", b.String())
}

// needRival says in the command line's words what the protocol says in its own.
func (c *client) needRival(b *rpc.Batch, ids []string, verb string) error {
	if b.Merge == "pick" && (len(ids) > 1 || len(ids) == 0 && len(unapplied(b)) > 1) {
		return misusef("the tasks of batch %s are rivals and are never merged; name one, as in `%s`", b.BatchID, c.suggest(verb, b.BatchID, "--task", "1"))
	}
	return nil
}

func (c *client) whyNothing(b *rpc.Batch, picked rpc.ChangesParams) string {
	s := "Batch " + b.BatchID + " has no change to apply"
	failed := slices.IndexFunc(b.Results, func(r rpc.Result) bool { return r.State != "ok" && hasEnded(r.State) && len(r.Files) > 0 })
	switch {
	case len(picked.Paths) > 0:
		return s + " in those files."
	case b.State == "running":
		return s + " yet: it is still running."
	case len(b.Applied) > 0:
		return s + ": it is applied already."
	case len(b.Discarded) > 0:
		return s + ": it was discarded."
	case failed >= 0:
		return s + ". The draft of " + taskName(b, b.Results[failed].TaskID) + ", which is not ok, counts only when --task names it."
	}
	return s + "."
}

func (a *app) applyCommand() *cobra.Command {
	var part partFlags
	cmd := a.batchCommand("apply", "Write a batch's merged change to your files",
		func(ctx context.Context, c *client, b *rpc.Batch, ids []string) error {
			picked, err := part.of(c, b, ids, "apply")
			if err != nil {
				return err
			}
			done, err := call[rpc.Applied](ctx, c, "apply", rpc.ApplyParams{
				BatchID: b.BatchID, TaskIDs: ids, Paths: picked.Paths, Hunks: picked.Hunks,
			})
			if err != nil {
				return err
			}
			c.warnAbout(b, done.Warnings)
			if a.json {
				err = a.out.json(done)
			} else {
				c.printApplied(b, picked, done)
			}
			if err == nil && len(done.Conflicts) > 0 {
				return errReported
			}
			return err
		})
	part.register(cmd)
	return cmd
}

// warnAbout prints warnings, with the batch's tasks called by their positions.
func (c *client) warnAbout(b *rpc.Batch, warnings []string) {
	positions := byPosition(b)
	for _, w := range warnings {
		c.err.warn(positions.Replace(w))
	}
}

func byPosition(b *rpc.Batch) *strings.Replacer {
	var names []string
	for _, t := range flatten(b.Results, "") {
		names = append(names, "task "+t.TaskID, "task "+t.number)
	}
	return strings.NewReplacer(names...)
}

func (c *client) printApplied(b *rpc.Batch, picked rpc.ChangesParams, done *rpc.Applied) {
	ids := picked.TaskIDs
	tasks := text.Count(countTasks(b, done.Applied), "task")
	if part := "a part of " + text.Count(countTasks(b, done.Partial), "task"); len(done.Partial) > 0 && countTasks(b, slices.Concat(done.Applied, done.Partial)) == len(done.Partial) {
		tasks = part
	} else if len(done.Partial) > 0 {
		tasks += " and " + part
	}
	if len(done.Files) > 0 {
		printStat(c.out, done.Files, 20)
		c.out.printf("Applied %s to %s. `%s` takes it back.\n", tasks, text.Count(len(done.Files), "file"), c.suggestFor("undo", b, ids))
	} else if len(done.Applied) > 0 {
		c.out.printf("Your files already hold the change of %s.\n", text.Count(countTasks(b, done.Applied), "task"))
	} else if len(done.Conflicts) == 0 {
		c.out.printf("%s\n", c.whyNothing(b, picked))
	}
	if len(done.Partial) > 0 {
		c.out.printf("`%s` applies the rest.\n", c.suggestFor("apply", b, ids))
	}
	if len(done.NotApplied) > 0 {
		c.out.printf("Not applied, because they are ignored: changes in %s.\n", names(done.NotApplied, 10))
	}
	c.printConflicts(c.out, b, done.Conflicts)
	if len(done.Conflicts) > 0 {
		c.out.printf("%s held back. `%s` has agents resolve that.\n", text.Count(len(heldBack(done.Conflicts)), "task"), c.suggest("integrate", b.BatchID))
		if b.Integrates == "" {
			c.out.printf("`%s` tries again on today's files.\n", c.suggest("redo", b.BatchID))
		}
	}
}

func (a *app) discardCommand() *cobra.Command {
	return a.batchCommand("discard", "Drop a batch's drafts and findings",
		func(ctx context.Context, c *client, b *rpc.Batch, ids []string) error {
			after, err := call[rpc.Batch](ctx, c, "discard", rpc.Selection{BatchID: b.BatchID, TaskIDs: ids})
			if err != nil {
				return err
			}
			if b.Integrates != "" && len(ids) == 0 {
				return a.conclude(after, "Discarded the integration. The tasks keep their drafts, which `%s` drops.", a.suggest("discard", b.Integrates))
			}
			return a.conclude(after, "Discarded %s of batch %s.", text.Count(len(after.Discarded)-len(b.Discarded), "task"), b.BatchID)
		})
}

// suggestFor spells a command on the same selection as this one's.
func (c *client) suggestFor(verb string, b *rpc.Batch, ids []string) string {
	args := []string{verb, b.BatchID}
	for _, id := range ids {
		args = append(args, "--task", strings.TrimPrefix(taskName(b, id), "task "))
	}
	return c.suggest(args...)
}
