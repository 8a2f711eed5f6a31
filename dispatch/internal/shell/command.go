package shell

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"agentd/dispatch/internal/shell/internal/host"
	"agentd/internal/fspath"
)

// Command is a line for the shell.
type Command struct {
	Line    string
	Stdin   []byte
	Env     []string      // the whole environment; of two entries for one name, the later wins
	Timeout time.Duration // from its start; 0 for none
	// Hook makes the scripts that Line names the real tree's, whatever the draft
	// has done to them. A hook does not wait for the cap on commands.
	Hook  bool
	Split bool // keep stderr apart, and let stdout grow to 1 MiB
	// Watch marks an agent's own command in a [Session]. What it leaves running
	// outlives its stage, and its output ends with what there is to tell the agent.
	Watch bool
	// Outside runs it unconfined in a [Session], which the user has agreed to.
	Outside bool
	KeepEnv []string // variables that a sandbox lets it have, though they hold tokens
	// Attended marks the user's own command, which may open editors and pagers. It
	// may sit idle for hours, so it does not count against the cap.
	Attended bool
	// Queued is called if the command must wait for the cap, and Started just
	// before it starts. Both are optional, and Started may block.
	Queued, Started func()
}

// Result is how a command ended. Its text is what a terminal would show, unless
// it is the stdout of a split command. It is valid UTF-8, cut to its head and tail
// beyond 30 kB.
type Result struct {
	Output, Stderr string
	ExitCode       int // 128 plus the signal, if one ended it
	TimedOut       bool
	Blocked        bool // the sandbox kept something from it, and the text says what
}

// maxArgument is below the kernel's limit on one argument.
const maxArgument = 100_000

// Run runs a command at the root of the view. Concurrent calls overlap. A
// timeout or the end of ctx kills all that the command started, and the latter
// is an error, returned with the output so far. What a command leaves running
// in the background lives until the view closes.
func (v *View) Run(ctx context.Context, c Command) (Result, error) {
	if strings.Contains(c.Line, "\x00") {
		return Result{}, errors.New("a command cannot hold a NUL byte")
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(v.ctx, func() { cancel(errClosed) })()
	if !c.Hook && !c.Attended {
		if v.runner.commands.acquire(ctx, commandCap(v.settings), c.Queued) != nil {
			return Result{}, stopped(ctx)
		}
		defer v.runner.commands.release()
	}
	call(c.Started)

	v.running.RLock()
	defer v.running.RUnlock()
	if v.ctx.Err() != nil {
		return Result{}, errClosed
	}
	if ctx.Err() != nil {
		return Result{}, stopped(ctx)
	}
	return v.execute(ctx, c)
}

func stopped(ctx context.Context) error {
	if errors.Is(context.Cause(ctx), errClosed) {
		return errClosed
	}
	return ctx.Err()
}

func (v *View) execute(ctx context.Context, c Command) (Result, error) {
	moved := v.moved()
	given := variables{}
	given.set(c.Env)
	line := moved.line(c.Line, given["HOME"])
	stdin := c.Stdin
	if c.Hook {
		stage := &hookScripts{view: v}
		defer stage.clear()
		if line = stage.line(line, 0); stage.err != nil {
			return Result{}, fmt.Errorf("preparing the hook's script: %w", stage.err)
		}
		stdin = moved.payload(stdin)
	}
	argv, err := v.arguments(line)
	if err != nil {
		return Result{}, err
	}
	limited := ctx
	if c.Timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, c.Timeout)
		defer cancel()
	}
	raw, removed, err := v.launch(limited, c.KeepEnv, host.Command{
		Argv: argv, Dir: v.dir, Env: v.environment(c), Stdin: stdin, Split: c.Split, Watch: c.Watch,
	})
	res := Result{Output: moved.back(raw.Output), Stderr: moved.back(raw.Stderr), ExitCode: raw.ExitCode}
	if (raw.Killed || err != nil) && ctx.Err() != nil {
		return res, stopped(ctx)
	}
	res.TimedOut = raw.Killed
	v.explain(c, removed, &res)
	if o, ok := v.backing.(*overlay); ok {
		if advice := o.advise(ctx, res.Output+res.Stderr); c.Split {
			res.Stderr += advice
		} else {
			res.Output += advice
		}
	}
	return res, err
}

func (v *View) arguments(line string) ([]string, error) {
	shell := findShell(v.runner.ws.Root())
	if len(line) <= maxArgument {
		return []string{shell, "-c", "--", line}, nil
	}
	f, err := os.CreateTemp(v.scratch, "line-")
	if err != nil {
		return nil, err
	}
	_, err = f.WriteString(line)
	return []string{shell, f.Name()}, errors.Join(err, f.Close())
}

// findShell prefers the user's bash to the system's, which on macOS is very
// old, but never takes one that an agent could have written.
func findShell(root string) string {
	for _, dir := range append(filepath.SplitList(os.Getenv("PATH")), "/bin", "/usr/bin") {
		bash := filepath.Join(dir, "bash")
		if !filepath.IsAbs(dir) || fspath.Within(root, dir) {
			continue
		}
		if info, err := os.Stat(bash); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return bash
		}
	}
	return "/bin/sh"
}
