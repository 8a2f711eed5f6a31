package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"agentd/cmd/agentd/internal/acp"
	"agentd/internal/config"
)

func (a *app) acpCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "acp",
		Short: "Speak the Agent Client Protocol on stdio, for Zed, JetBrains and others",
		Args:  cobra.NoArgs,
		RunE: action(func(ctx context.Context, _ []string) error {
			if a.noDaemon { // its threads run side by side, each on connections of its own
				return misusef("agentd acp needs the daemon; leave out --no-daemon")
			}
			if a.out.terminal {
				a.err.printf("agentd acp is for an editor to start, and now waits for ACP on stdin. Ctrl-C ends it.\n")
			}
			acp.Serve(ctx, os.Stdin, os.Stdout, acp.Host{
				Version: a.version, HasSettings: a.configFile != "",
				Locate: func(folder string) (root, state string, err error) {
					p, err := a.location(folder)
					if err != nil {
						return "", "", err
					}
					paths, err := config.Locate(p.root, a.env)
					return p.root, paths.State, err
				},
				Dial: newDialer(a).dial,
			})
			return nil
		}),
	}
}
