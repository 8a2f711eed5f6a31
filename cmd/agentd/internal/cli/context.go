package cli

import (
	"cmp"
	"strconv"

	"github.com/spf13/cobra"

	"agentd/internal/fspath"
	"agentd/rpc"
)

func (a *app) contextCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "context [PATH]",
		Short: "List the guides, skills and rules that an agent is given, and those that it is not",
		Args:  cobra.MaximumNArgs(1),
	}
	agent := cmd.Flags().String("agent", "", "for the agent `NAME` (default general)")
	_ = cmd.RegisterFlagCompletionFunc("agent", a.completeAgents) // the flag exists
	cmd.RunE = query(a, "context", func(p location, args []string) any {
		params := rpc.ContextParams{Agent: *agent}
		if len(args) > 0 {
			params.Path = fspath.From(p.dir, args[0])
		}
		return params
	}, a.printContext)
	return cmd
}

func (a *app) printContext(result *rpc.AgentContext) {
	source := func(e rpc.ContextEntry) string {
		if e.Path == "" {
			return line(e.Name)
		}
		return name(e.Path)
	}
	var rows [][]string
	for _, e := range result.Used {
		size := ""
		if e.Bytes > 0 {
			size = strconv.Itoa(e.Bytes)
		}
		rows = append(rows, []string{e.Kind, source(e), size, line(e.Detail)})
	}
	a.out.table([]string{"KIND", "FROM", "BYTES", "GIVEN"}, rows)
	if len(result.Unused) > 0 {
		a.out.printf("\n%s\n", a.out.paint(bold, "Not used, or not in full:"))
	}
	for _, e := range result.Unused {
		a.out.printf("  %s %s\n", a.out.paint(yellow, cmp.Or(source(e), e.Kind)+":"), line(e.Detail))
	}
}
