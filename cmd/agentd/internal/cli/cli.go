// Package cli is the command line. Its commands are clients of the protocol,
// like any editor; docs/cli.md is their reference.
//
// Results go to stdout, and progress and warnings to stderr. Whatever a model,
// a command or a file's name could have shaped passes through safe.go before
// it is printed.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agentd/cmd/agentd/internal/daemon"
	"agentd/internal/config"
)

// app is one invocation: its surroundings and the flags of every command.
type app struct {
	version string
	env     config.Env
	stdin   io.Reader
	out     *printer
	err     *printer

	dir        string
	configFile string
	json       bool
	noDaemon   bool
	format     formatFlags // of run and show
}

// Main runs the program and returns its exit status. release is the version
// that the linker set, if any.
func Main(release string, args []string) int {
	version := versionOf(release)
	if len(args) == 2 && args[0] == daemon.Arg {
		if err := daemon.Main(args[1], version); err != nil {
			fmt.Fprintln(os.Stderr, "agentd:", err)
			return exitFailed
		}
		return exitOK
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// After the first Ctrl-C, a second one ends the process at once.
	context.AfterFunc(ctx, stop)

	env := config.Environ(os.Environ())
	a := &app{version: version, env: env, stdin: os.Stdin, out: newPrinter(os.Stdout, env), err: newPrinter(os.Stderr, env)}
	if env["GITHUB_ACTIONS"] == "true" {
		a.err.w = runnerLog{a.err.w}
	}
	root := a.command()
	if len(args) > 0 && (args[0] == "--version" || args[0] == "-v") {
		args = args[:1] // a command after it would not know the flag
	}
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil && a.out.failed != nil {
		err = failure{fmt.Errorf("cannot write the output: %w", a.out.failed)}
	}
	return a.exit(ctx, cmd, err)
}

func (a *app) command() *cobra.Command {
	root := &cobra.Command{
		Use:   "agentd",
		Short: "Run many coding agents at once, each on a private draft, and merge their work",
		Example: `  agentd run --agent locate 'where are retries handled?'
  agentd run --each 'src/**/*.ts' 'add doc comments to {}'
  agentd diff
  agentd apply`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	a.addVersionFlag(root)
	f := root.PersistentFlags()
	f.StringVarP(&a.dir, "directory", "C", "", "work as if started in `DIR`")
	f.StringVar(&a.configFile, "config", "", "add a settings `FILE`")
	f.BoolVar(&a.json, "json", false, "print the protocol's result")
	f.BoolVar(&a.noDaemon, "no-daemon", false, "run the engine in this process")
	_ = root.MarkPersistentFlagDirname("directory")

	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, c := range commands {
			c.GroupID = title
			root.AddCommand(c)
		}
	}
	group("Run", a.runCommand(), a.planCommand(), a.lsCommand(), a.showCommand(), a.waitCommand(), a.tellCommand(), a.cancelCommand(), a.resumeCommand(), a.answerCommand())
	group("Review", a.diffCommand(), a.shellCommand(), a.applyCommand(), a.commitCommand(), a.integrateCommand(), a.redoCommand(), a.undoCommand(), a.discardCommand())
	group("Look up", a.agentsCommand(), a.contextCommand(), a.modelsCommand(), a.searchCommand(), a.memoryCommand(), a.indexCommand())
	group("Serve", a.serveCommand(), a.mcpCommand(), a.acpCommand())
	group("Maintain", a.statusCommand(), a.stopCommand(), a.trustCommand(), a.doctorCommand(), a.pruneCommand(), a.versionCommand())
	return root
}

// addVersionFlag does what cobra's own flag would with a template. A template keeps
// the linker from dropping unused methods, which adds 4 MB to the binary.
func (a *app) addVersionFlag(root *cobra.Command) {
	wanted := root.Flags().BoolP("version", "v", false, "version for agentd")
	help := root.HelpFunc() // which is what a root without a body runs
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		if !*wanted {
			help(cmd, args)
			return
		}
		a.out.printf("agentd %s\n", a.version)
	})
}

type runFunc = func(*cobra.Command, []string) error

// action adapts a command's body, and marks its errors so that they can be
// told from cobra's own, which are all about usage.
func action(run func(ctx context.Context, args []string) error) runFunc {
	return func(cmd *cobra.Command, args []string) error {
		if err := run(cmd.Context(), args); err != nil {
			return failure{err}
		}
		return nil
	}
}

// located is an action that works in the workspace.
func (a *app) located(run func(context.Context, location, []string) error) runFunc {
	return action(func(ctx context.Context, args []string) error {
		p, err := a.location("")
		if err != nil {
			return err
		}
		return run(ctx, p, args)
	})
}

// conclude ends a command with its result for --json, and else with one line.
func (a *app) conclude(result any, format string, args ...any) error {
	if a.json {
		return a.out.json(result)
	}
	a.out.printf(format+"\n", args...)
	return nil
}

// refuseEmpty keeps an unset variable in a script from quietly dropping a check or a base.
func refuseEmpty(f *pflag.FlagSet, flags ...string) error {
	for _, flag := range flags {
		if f.Changed(flag) && strings.TrimSpace(f.Lookup(flag).Value.String()) == "" {
			return misusef("--%s is empty", flag)
		}
	}
	return nil
}

func (a *app) exit(ctx context.Context, cmd *cobra.Command, err error) int {
	switch {
	case err == nil:
		return exitOK
	case !errors.As(err, new(failure)):
		a.err.printf("agentd: %s\nSee `%s --help`.\n", block(err.Error()), cmd.CommandPath())
		return exitUsage
	case ctx.Err() != nil:
		return exitInterrupted
	case !errors.Is(err, errReported):
		a.err.printf("%s %s\n", a.err.paint(red, "agentd:"), block(err.Error()))
	}
	return statusOf(err)
}
