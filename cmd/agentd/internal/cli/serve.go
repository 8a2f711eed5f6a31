package cli

import (
	"cmp"
	"context"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"agentd/cmd/agentd/internal/daemon"
	"agentd/cmd/agentd/internal/mcp"
	"agentd/rpc"
)

func (a *app) serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Speak the language server protocol on stdio, for an editor",
		Args:  cobra.NoArgs,
		RunE: action(func(ctx context.Context, _ []string) error {
			if a.out.terminal {
				a.err.printf("agentd serve is for an editor to start, and now waits for LSP on stdin. Ctrl-C ends it.\n")
			}
			d := newDialer(a)
			defer d.close()
			return rpc.Forward(ctx, stdio{os.Stdin, os.Stdout}, func(folder string) (io.ReadWriteCloser, error) {
				return d.dial(ctx, folder, "")
			})
		}),
	}
	// Language clients add these two by themselves.
	cmd.Flags().Bool("stdio", true, "use stdin and stdout, as is always done")
	cmd.Flags().String("clientProcessId", "", "ignored")
	_ = cmd.Flags().MarkHidden("clientProcessId")
	return cmd
}

func (a *app) mcpCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "mcp",
		Short: "Speak the Model Context Protocol on stdio, to give another agent parallel sub-agents",
		Args:  cobra.NoArgs,
		RunE: action(func(ctx context.Context, _ []string) error {
			// It keeps the human's answers on a connection apart from the model's.
			if a.noDaemon {
				return misusef("agentd mcp needs the daemon; leave out --no-daemon")
			}
			if _, err := a.location(""); err != nil {
				return err
			}
			d := newDialer(a)
			defer d.close()
			return mcp.Serve(ctx, os.Stdin, os.Stdout, a.version, func(ctx context.Context) (io.ReadWriteCloser, error) {
				return d.dial(ctx, "", "")
			})
		}),
	}
}

// dialer connects a long-lived server, and sees to it that an engine in this
// process is closed before the process ends.
type dialer struct {
	app  *app
	mu   sync.Mutex // guards last and the app's stderr
	last io.Closer
}

func newDialer(a *app) *dialer {
	// A host that has gone must fail a write, not kill the process in mid-step.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return &dialer{app: a}
}

// dial takes a settings file in place of --config, or "".
func (d *dialer) dial(ctx context.Context, folder, settings string) (io.ReadWriteCloser, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	p, err := d.app.location(folder)
	if err != nil {
		return nil, err
	}
	o := d.app.dialOptions(p)
	o.Index = true
	o.ConfigFile = cmp.Or(settings, o.ConfigFile)
	conn, err := daemon.Dial(ctx, o)
	if err == nil {
		d.last = conn
	}
	return conn, err
}

func (d *dialer) close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.last != nil {
		_ = d.last.Close()
	}
}

type stdio struct {
	io.ReadCloser
	io.Writer
}
