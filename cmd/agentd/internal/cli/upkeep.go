package cli

import (
	"context"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"agentd/cmd/agentd/internal/daemon"
	"agentd/internal/config"
	"agentd/internal/text"
	"agentd/rpc"
)

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Say whether the workspace's daemon runs, and what it is doing",
		Args:  cobra.NoArgs,
		RunE: a.located(func(ctx context.Context, p location, _ []string) error {
			s, err := callOnce[rpc.Status](ctx, a, daemon.Attach, p, "status", nil)
			// Only an engine can give the protocol's result.
			if errors.Is(err, daemon.ErrNotRunning) && (a.json || a.noDaemon) {
				s, err = callOnce[rpc.Status](ctx, a, daemon.Dial, p, "status", nil)
			}
			switch {
			case errors.Is(err, daemon.ErrNotRunning):
				a.out.printf("No daemon is running for %s. The next command that needs one starts it.\n", name(p.root))
			case err != nil:
				return err
			case a.json:
				return a.out.json(s)
			default:
				a.printStatus(p, s)
			}
			return nil
		}),
	}
}

func (a *app) printStatus(p location, s *rpc.Status) {
	rows := [][]string{
		{"root", name(s.Root)},
		{"version", line(s.Version)},
		{"pid", strconv.Itoa(s.PID)},
		{"clients", strconv.Itoa(s.Clients) + ", with this one"},
		{"running", text.Count(s.Running, "task")},
		{"isolation", line(s.Isolation)},
		{"sandbox", line(s.Sandbox)},
		{"memory", line(s.Memory.String())},
	}
	if s.Memory.Error != "" {
		rows = append(rows, []string{"memory error", line(s.Memory.Error)})
	}
	if paths, err := config.Locate(p.root, a.env); err == nil {
		rows = append(rows, []string{"log", name(daemon.LogFile(paths))})
	}
	a.out.table(nil, rows)
}

func (a *app) stopCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "stop",
		Short: "End the workspace's daemon; running tasks can be resumed",
		Args:  cobra.NoArgs,
		RunE: a.located(func(ctx context.Context, p location, _ []string) error {
			if err := daemon.Stop(ctx, a.dialOptions(p)); errors.Is(err, daemon.ErrNotRunning) {
				return a.conclude(nil, "No daemon is running.")
			} else if err != nil {
				return err
			}
			return a.conclude(nil, "Stopped the daemon.")
		}),
	}
}

func (a *app) pruneCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "prune", Short: "Remove old batches, but none with unapplied or resumable work", Args: cobra.NoArgs}
	olderThan := days(30)
	cmd.Flags().Var(&olderThan, "older-than", "remove batches older than `AGE`, such as 7d or 12h")
	drafts := cmd.Flags().Bool("drafts", false, "remove those with unapplied or resumable work too")
	cmd.RunE = query(a, "prune", func(location, []string) any {
		return rpc.PruneParams{OlderThanDays: (*float64)(&olderThan), Drafts: *drafts}
	}, func(p *rpc.Pruned) {
		a.out.printf("Removed %s.\n", text.Count(p.Removed, "batch"))
		if p.Kept > 0 {
			a.out.printf("Kept %s with unapplied or resumable work, which --drafts removes too.\n", text.Count(p.Kept, "batch"))
		}
	})
	return cmd
}

// days is a flag's value: a number of days, with or without the d, or a duration.
type days float64

func (d *days) String() string { return strconv.FormatFloat(float64(*d), 'f', -1, 64) + "d" }
func (d *days) Type() string   { return "age" }

func (d *days) Set(s string) error {
	n, err := strconv.ParseFloat(strings.TrimSuffix(s, "d"), 64)
	if err != nil {
		var t time.Duration
		t, err = time.ParseDuration(s)
		n = t.Hours() / 24
	}
	if err != nil || n < 0 || math.IsNaN(n) || n > 36500 {
		return errors.New("give an age such as 30d, 12h or 0")
	}
	*d = days(n)
	return nil
}
