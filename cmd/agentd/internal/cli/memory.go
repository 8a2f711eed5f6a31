package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"agentd/cmd/agentd/internal/daemon"
	"agentd/rpc"
)

func (a *app) memoryCommand() *cobra.Command {
	add := &cobra.Command{Use: "add TEXT", Short: "Remember a fact for later tasks", Args: cobra.MinimumNArgs(1)}
	tags := add.Flags().StringSlice("tag", nil, "label the note with `TAG`; repeatable")
	add.RunE = query(a, "remember", func(_ location, args []string) any {
		return rpc.RememberParams{Text: strings.Join(args, " "), Tags: *tags}
	}, func(n *rpc.NoteID) { a.out.printf("%s\n", line(n.ID)) })

	list := &cobra.Command{Use: "list", Short: "List the notes", Args: cobra.NoArgs}
	list.RunE = query(a, "notes", nil, func(list *rpc.Notes) {
		for _, n := range list.Notes {
			about := joinParts(", ", line(n.Origin), age(n.CreatedAt)+" old", line(strings.Join(n.Tags, " ")))
			a.out.printf("%s %s\n%s\n", a.out.paint(bold, line(n.ID)), a.out.paint(dim, "("+about+")"), indent(block(n.Text), "  "))
		}
		if len(list.Notes) == 0 {
			a.err.printf("No note yet. Add one with `%s`.\n", a.suggest("memory", "add", "TEXT"))
		}
	})

	forget := &cobra.Command{Use: "forget ID", Short: "Drop a note", Args: cobra.ExactArgs(1)}
	forget.RunE = query(a, "forget", func(_ location, args []string) any { return rpc.NoteID{ID: args[0]} },
		func(*any) { a.out.printf("Forgotten.\n") })

	// Without a body of its own, cobra would answer a mistyped word with status 0.
	cmd := &cobra.Command{Use: "memory", Short: "Add, list and forget notes", Args: cobra.NoArgs, RunE: list.RunE}
	cmd.AddCommand(add, list, forget)
	return cmd
}

func (a *app) indexCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "index",
		Short: "Wait until the code index is current",
		Args:  cobra.NoArgs,
		RunE: a.located(func(ctx context.Context, p location, _ []string) error {
			status, err := a.awaitIndex(ctx, p)
			if err != nil {
				return err
			}
			if a.json {
				return a.out.json(status)
			}
			a.out.printf("%s\n", line(status.String()))
			if status.Error != "" {
				a.err.warn(status.Error)
			}
			return nil
		}),
	}
}

func (a *app) awaitIndex(ctx context.Context, p location) (status *rpc.MemoryStatus, err error) {
	reports := make(chan string, 1)
	var o rpc.ClientOptions
	if a.err.live {
		o.Progress = func(_, _, message string, _ int) {
			select {
			case reports <- message:
			default:
			}
		}
	}
	c, err := a.connect(ctx, daemon.Dial, p, o)
	if err != nil {
		return nil, err
	}
	defer c.close()
	done := make(chan struct{})
	go func() {
		defer close(done)
		status, err = call[rpc.MemoryStatus](ctx, c, "index", nil)
	}()
	s := screen{p: a.err}
	defer s.clear()
	for {
		select {
		case message := <-reports:
			columns, _ := a.err.size()
			s.draw([]string{fit(joinParts(": ", "Indexing", line(message)), columns-1)})
		case <-done:
			return status, err
		}
	}
}
