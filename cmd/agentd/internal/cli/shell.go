package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentd/cmd/agentd/internal/relay"
	"agentd/internal/text"
	"agentd/rpc"
)

// commandStatus is the exit status of the user's own command, which agentd passes on.
type commandStatus int

func (s commandStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }
func (commandStatus) Unwrap() error   { return errReported }

func (a *app) shellCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "shell [BATCH] [-- COMMAND...]",
		Short:             "Open your shell in a view of a batch's merge; what you change joins the batch",
		ValidArgsFunction: a.completeBatches,
	}
	tasks := taskFlag(cmd)
	cmd.RunE = a.connected(func(ctx context.Context, c *client, args []string) error {
		var words []string
		if dash := cmd.ArgsLenAtDash(); dash >= 0 {
			args, words = args[:dash], args[dash:]
		}
		if len(args) > 1 {
			return misusef("put -- before the command, as in `%s`", a.suggest("shell", "--", "make", "test"))
		}
		b, ids, err := c.selection(ctx, args, tasks)
		if err != nil {
			return err
		} else if err := c.needRival(b, ids, "shell"); err != nil {
			return err
		}
		return c.shell(ctx, b, ids, words)
	})
	return cmd
}

func (c *client) shell(ctx context.Context, b *rpc.Batch, ids, words []string) error {
	changes, err := call[rpc.Changes](ctx, c, "changes", rpc.Selection{BatchID: b.BatchID, TaskIDs: ids})
	if err != nil {
		return err
	}
	if c.printConflicts(c.err, b, changes.Conflicts); len(changes.Conflicts) > 0 {
		c.err.warn("the view lacks " + text.Count(len(heldBack(changes.Conflicts)), "task"))
	}
	if len(words) == 0 && c.out.terminal && b.State != "running" {
		c.err.printf("This shell sees batch %s merged (%s changed), and not your real files.\nWhat you change joins the batch when you exit.\n",
			b.BatchID, text.Count(len(changes.Files), "file"))
	}
	params := rpc.ShellParams{BatchID: b.BatchID, TaskIDs: ids, Command: commandLine(words)}
	if params.Directory, err = filepath.Rel(c.location.root, c.location.dir); err != nil {
		return err
	}
	ran, err := c.runAttached(ctx, params)
	if err != nil {
		return err
	}
	c.warnAbout(b, ran.Warnings)
	if c.json {
		err = c.out.json(ran)
	} else {
		c.err.printf("%s", block(ran.Output)) // from before the streams were connected
		c.printKept(ran, len(ids) > 0)
	}
	if err == nil && ran.ExitCode != 0 {
		return commandStatus(ran.ExitCode)
	}
	return err
}

// commandLine takes one word as a line for the shell, and several as they are.
func commandLine(words []string) string {
	switch len(words) {
	case 0:
		return `exec "${SHELL:-sh}"`
	case 1:
		return words[0]
	}
	quoted := make([]string, len(words))
	for i, w := range words {
		quoted[i] = text.ShellWord(w)
	}
	return strings.Join(quoted, " ")
}

func (c *client) runAttached(ctx context.Context, params rpc.ShellParams) (*rpc.ShellResult, error) {
	out := os.Stdout
	if c.json { // which must stay one document
		out = os.Stderr
	}
	streams, err := relay.Open(os.Stdin, out, os.Stderr)
	if err != nil {
		return nil, err
	}
	defer streams.Close()
	params.Stdin, params.Stdout, params.Stderr = streams.Stdin, streams.Stdout, streams.Stderr
	return call[rpc.ShellResult](ctx, c, "shell", params)
}

func (c *client) printKept(ran *rpc.ShellResult, named bool) {
	b := ran.Batch
	i := slices.IndexFunc(b.Results, func(r rpc.Result) bool { return r.TaskID == ran.TaskID })
	if i < 0 {
		return
	}
	var ids []string
	if named || b.Merge == "pick" {
		ids = []string{ran.TaskID}
	}
	c.err.printf("Kept your edits of %s as task %d. `%s` writes them with the rest.\n", names(b.Results[i].Files, 5), i+1, c.suggestFor("apply", b, ids))
	c.printConflicts(c.err, b, slices.DeleteFunc(b.Conflicts, func(x rpc.Conflict) bool { return x.TaskID != ran.TaskID }))
}
