package cli

import (
	"github.com/spf13/cobra"

	"agentd/cmd/agentd/internal/daemon"
	"agentd/internal/config"
	"agentd/rpc"
)

// completeRun teaches the shell run's values. A Tab never starts a daemon.
func (a *app) completeRun(cmd *cobra.Command) {
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	_ = cmd.RegisterFlagCompletionFunc("mode", cobra.FixedCompletions(modes(), cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.RegisterFlagCompletionFunc("effort", cobra.FixedCompletions(config.Efforts(), cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.RegisterFlagCompletionFunc("from", func(cmd *cobra.Command, _ []string, word string) ([]string, cobra.ShellCompDirective) {
		return a.completeBatches(cmd, nil, word)
	})
	_ = cmd.RegisterFlagCompletionFunc("agent", a.completeAgents)
}

func (a *app) completeAgents(cmd *cobra.Command, _ []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	if p, err := a.location(""); err == nil {
		if list, err := callOnce[rpc.Agents](cmd.Context(), a, daemon.Scratch, p, "agents", nil); err == nil {
			for _, d := range list.Agents {
				names = append(names, line(d.Name)+"\t"+fit(line(d.Description), 60))
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeBatches(cmd *cobra.Command, args []string, _ string) (ids []string, _ cobra.ShellCompDirective) {
	const directive = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	p, err := a.location("")
	if err != nil || len(args) > 0 {
		return nil, directive
	}
	if list, err := callOnce[rpc.Batches](cmd.Context(), a, daemon.Attach, p, "batches", rpc.BatchesParams{Limit: 20}); err == nil {
		for _, b := range list.Batches {
			ids = append(ids, b.BatchID+"\t"+fit(line(b.Title), 60))
		}
	}
	return ids, directive
}
