package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentd/cmd/agentd/internal/daemon"
	"agentd/rpc"
)

func (a *app) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Check the settings, the model's server and the daemon, and say what to mend",
		Args:  cobra.NoArgs,
		RunE: a.located(func(ctx context.Context, p location, _ []string) (err error) {
			checks := append([]rpc.Diagnosis{
				{Name: "agentd", State: "ok", Message: a.version},
				{Name: "workspace", State: "ok", Message: p.root},
			}, a.examine(ctx, p)...)
			if a.json {
				err = a.out.json(rpc.Checkup{Checks: checks})
			} else {
				for _, d := range checks {
					message := strings.TrimSpace(indent(block(d.Message), strings.Repeat(" ", 21)))
					a.out.printf("%s %-11s %s\n", pad(a.out.state(d.State), 8), d.Name, message)
				}
			}
			if err == nil && slices.ContainsFunc(checks, func(d rpc.Diagnosis) bool { return d.State == "failed" }) {
				return errReported
			}
			return err
		}),
	}
}

// examine asks the daemon. If that fails, the user needs the other checks all
// the more, so an engine in this process makes those that come before the
// daemon's own.
func (a *app) examine(ctx context.Context, p location) []rpc.Diagnosis {
	checkup, err := callOnce[rpc.Checkup](ctx, a, daemon.Dial, p, "doctor", nil)
	if err == nil {
		return checkup.Checks
	}
	failed := rpc.Diagnosis{Name: "daemon", State: "failed", Message: err.Error()}
	if checkup, err = callOnce[rpc.Checkup](ctx, a, daemon.Scratch, p, "doctor", nil); err != nil {
		return []rpc.Diagnosis{failed, {Name: "settings", State: "warning", Message: "not checked: " + err.Error()}}
	}
	at := slices.IndexFunc(checkup.Checks, func(d rpc.Diagnosis) bool { return d.Name == "daemon" })
	return append(checkup.Checks[:at], failed)
}
