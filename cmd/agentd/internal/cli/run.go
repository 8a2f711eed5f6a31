package cli

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agentd/internal/config"
	"agentd/rpc"
)

// limitFlags are the flags of every command that sets tasks running.
type limitFlags struct {
	allow       []string
	tokenBudget int64
	costBudget  float64
	background  bool
}

func (l *limitFlags) register(f *pflag.FlagSet) {
	f.StringArrayVar(&l.allow, "allow", nil, "allow what `RULE` matches without asking, such as 'run_command(go test *)'; repeatable")
	f.Int64Var(&l.tokenBudget, "token-budget", 0, "stop once all agents together have used `N` tokens")
	f.Float64Var(&l.costBudget, "cost-budget", 0, "stop once all agents together have cost `USD` dollars")
	f.BoolVar(&l.background, "background", false, "print the batch's id and leave it running in the daemon")
}

func (l *limitFlags) validate(a *app, f *pflag.FlagSet) error {
	// To the protocol zero means no budget, the opposite of what it says here.
	switch {
	case f.Changed("token-budget") && l.tokenBudget <= 0:
		return misusef("--token-budget must be above 0; leave it out for no budget")
	case f.Changed("cost-budget") && (!(l.costBudget > 0) || math.IsInf(l.costBudget, 0)):
		return misusef("--cost-budget must be an amount above 0; leave it out for no budget")
	case l.background && a.noDaemon:
		return misusef("--background needs the daemon to carry on; leave out --no-daemon")
	}
	return nil
}

type runFlags struct {
	limitFlags
	agents, models, each  []string
	changed, diff, tasks  string
	check, from, then     string
	checkEach, checkMerge string
	schema                string
	integrate             bool
	session, mode, title  string
	effort                string
	jobs                  int
	dryRun, apply         bool
}

func (a *app) runCommand() *cobra.Command {
	var r runFlags
	cmd := &cobra.Command{
		Use:   "run [flags] PROMPT...",
		Short: "Run a batch: one task for each prompt, agent, model and file",
		Example: `  agentd run 'add tests for cart.go' 'document tax.go'
  rg -l oldApi | agentd run --each - --check 'go vet ./...' 'move {} off oldApi'
  agentd run --diff main --agent review 'review this' --then 'one summary, worst first'
  agentd run --model a --model b --check 'make test' 'fix the bug'`,
	}
	cmd.RunE = action(func(ctx context.Context, prompts []string) error {
		if err := r.validate(a, cmd.Flags()); err != nil {
			return err
		}
		return a.run(ctx, &r, prompts)
	})
	f := cmd.Flags()
	f.SortFlags = false
	f.StringArrayVar(&r.agents, "agent", nil, "give the prompts to the agent `NAME`; repeatable")
	f.StringArrayVar(&r.models, "model", nil, "use the model `NAME`; several are rivals, of which you apply one")
	f.StringVar(&r.effort, "effort", "", "have models reason at `LEVEL`: none, low, medium, high or max")
	f.StringArrayVar(&r.each, "each", nil, "one task for each file that `GLOB` matches, or that stdin lists (-); {} in a prompt is its path")
	f.StringVar(&r.changed, "changed", "", "one task for each file changed since `REF`, given its diff")
	f.StringVar(&r.diff, "diff", "", "give every task the whole diff since `REF`")
	f.StringVar(&r.tasks, "tasks", "", "read tasks from `FILE` or stdin (-): a JSON array, JSON Lines, or one prompt a line")
	f.StringVar(&r.check, "check", "", "run `CMD` in each changed draft, where a failure goes back to the agent, and on the merge")
	f.StringVar(&r.checkEach, "check-each", "", "run `CMD` in each changed draft only; {} is the task's file")
	f.StringVar(&r.checkMerge, "check-merge", "", "run `CMD` on the merge only")
	f.BoolVar(&r.integrate, "integrate", false, "then resolve the conflicts and repair a merge that fails its check")
	f.StringVar(&r.schema, "schema", "", "make each answer JSON that fits the JSON Schema in `FILE`")
	f.StringVar(&r.from, "from", "", "start on the merge and the answers of `BATCH`, or of its task N with BATCH:N")
	f.StringVar(&r.then, "then", "", "run `PROMPT` afterwards, from this batch")
	f.StringVar(&r.session, "session", "", "continue the session `ID`")
	f.StringVar(&r.title, "title", "", "call the batch `TEXT` in lists")
	f.StringVar(&r.mode, "mode", "", "permission `MODE`: ask, readonly, sandbox or yolo")
	r.register(f)
	f.IntVarP(&r.jobs, "jobs", "j", 0, "run at most `N` tasks at once")
	f.BoolVar(&r.dryRun, "dry-run", false, "list and validate the tasks, and start nothing")
	f.BoolVar(&r.apply, "apply", false, "apply the merged change when the batch ends")
	a.format.register(cmd)
	a.completeRun(cmd)
	return cmd
}

func (r *runFlags) validate(a *app, f *pflag.FlagSet) error {
	if err := refuseEmpty(f, "changed", "diff", "tasks", "check", "check-each", "check-merge", "schema", "from", "then", "session", "effort"); err != nil {
		return err
	}
	if _, err := config.ParseEffort(r.effort); err != nil {
		return misusef("--effort: %w", err)
	}
	switch {
	case r.mode != "" && !slices.Contains(modes(), r.mode):
		return misusef("--mode must be ask, readonly, sandbox or yolo, not %q", r.mode)
	case f.Changed("jobs") && r.jobs < 1:
		return misusef("-j must be at least 1")
	case r.tasks == "-" && slices.Contains(r.each, "-"):
		return misusef("--tasks and --each cannot both read stdin; put one list in a file")
	case strings.Contains(r.checkEach, "{}") && len(r.each) == 0 && r.changed == "":
		return misusef("--check-each has {}, but the tasks have no file for it; add --each or --changed")
	case r.schema == "-" && (r.tasks == "-" || slices.Contains(r.each, "-")):
		return misusef("--schema and a list cannot both read stdin; put the schema in a file")
	case r.then != "" && r.background:
		return misusef("--then needs this command to stay; leave out --background, or use --from once the batch has ended")
	case r.apply && len(r.models) > 1:
		return misusef("several models are rivals, so --apply cannot choose; leave it out, then use `agentd apply --task N`")
	}
	return cmp.Or(r.limitFlags.validate(a, f), a.format.validate(f))
}

func modes() []string { return []string{"ask", "readonly", "sandbox", "yolo"} }

func (a *app) run(ctx context.Context, r *runFlags, prompts []string) error {
	p, err := a.location("")
	if err != nil {
		return err
	}
	params, err := a.request(ctx, p, r, prompts)
	if err != nil {
		return err
	}
	if r.dryRun {
		return a.dryRun(ctx, p, r, params)
	}

	w, err := a.watch(ctx, p, r.background)
	if err != nil {
		return err
	}
	defer w.close()
	if r.from != "" {
		if params.From, err = w.resolveFrom(ctx, r.from); err != nil {
			return err
		}
	}
	params.Unattended = w.unattended()
	w.begun = func(b *rpc.Batch) { a.warnOfRivals(r, len(b.Results)) }
	if r.background {
		return w.launch(ctx, "invoke", params)
	}
	b, err := w.follow(ctx, "invoke", params, nil)
	if err != nil {
		return err
	}
	if r.then != "" {
		return w.runThen(ctx, r, b)
	}
	err = w.printOutcome(ctx, report{batch: b})
	return errors.Join(err, w.checkApplied(ctx, r.apply, b))
}

// checkApplied fails a run whose --apply left a mergeable change behind.
func (c *client) checkApplied(ctx context.Context, wanted bool, b *rpc.Batch) error {
	if wanted && ctx.Err() == nil && awaiting(cmp.Or(b.Integrated, b)) > 0 {
		return errReported
	}
	return nil
}
