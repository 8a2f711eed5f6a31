package host

import (
	"context"
	"crypto/rand"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"agentd/dispatch/internal/sandbox/jail"
)

// helperTimeout is how long a helper may take to kill before it is killed itself.
const helperTimeout = killLimit + 5*time.Second

// Host is a running helper.
type Host struct {
	// Env are variables that its jail needs every command to have.
	Env []string

	jailed bool
	cmd    *exec.Cmd
	token  string
	in     io.WriteCloser
	done   chan struct{} // closed once the helper and its commands are gone

	sendMu sync.Mutex // guards enc
	enc    *gob.Encoder

	mu      sync.Mutex // guards last and waiting
	last    int
	waiting map[int]chan reply
}

// Start returns once a helper has made the mounts, in order. With a spec, it has then
// entered that jail, with all its commands. It may put a file in scratch, which must
// last as long as the helper.
func (p *Program) Start(ctx context.Context, scratch string, mounts []Mount, spec *jail.Spec) (*Host, error) {
	self, err := p.locate(scratch)
	if err != nil {
		return nil, err
	}
	argv := []string{self, flag}
	var namespaces uintptr
	if spec != nil {
		argv = spec.Command(self, flag)
		namespaces = spec.CloneFlags()
	}
	cmd := &exec.Cmd{
		Path: argv[0], Args: append([]string{"agentd"}, argv[1:]...), Dir: "/",
		Env:         []string{"GOMAXPROCS=2"},
		SysProcAttr: attributes(len(mounts) > 0, namespaces),
	}
	ready := make(chan reply, 1)
	h := &Host{jailed: spec != nil, cmd: cmd, token: rand.Text(), done: make(chan struct{}), waiting: map[int]chan reply{0: ready}}
	if h.in, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		h.in.Close()
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("starting the view's process: %w", err)
	}
	h.enc = gob.NewEncoder(h.in)
	go h.receive(out)
	h.send(setup{h.token, mounts, spec})
	select {
	case r := <-ready:
		if err = r.err(); err == nil {
			h.Env = r.Env
			return h, nil
		}
	case <-h.done:
		err = fmt.Errorf("the view's process ended at once (%s)", cmd.ProcessState)
	case <-ctx.Done():
		err = ctx.Err()
	}
	h.Stop()
	return nil, err
}

// send drops its error: a helper that cannot be written to is gone, and done
// says so.
func (h *Host) send(message any) {
	h.sendMu.Lock()
	defer h.sendMu.Unlock()
	_ = h.enc.Encode(message)
}

// receive lasts as long as the helper.
func (h *Host) receive(out io.Reader) {
	defer close(h.done)
	for dec := gob.NewDecoder(out); ; {
		var r reply
		if dec.Decode(&r) != nil {
			break
		}
		h.mu.Lock()
		if ch := h.waiting[r.ID]; ch != nil {
			ch <- r
			delete(h.waiting, r.ID)
		}
		h.mu.Unlock()
	}
	h.in.Close()
	if h.cmd.Wait() != nil { // it did not live to clean up
		killAll(func() []process { return family{token: h.token}.except(nil) }, func() {})
	}
}

func (h *Host) request(r request) (id int, answer chan reply) {
	answer = make(chan reply, 1)
	h.mu.Lock()
	h.last++
	r.ID = h.last
	h.waiting[r.ID] = answer
	h.mu.Unlock()
	h.send(r)
	return r.ID, answer
}

func (r reply) err() error {
	if r.Err == "" {
		return nil
	}
	return errors.New(r.Err)
}

// ask returns only an error if the helper is gone.
func (h *Host) ask(r request) reply {
	defer h.resumeOrKill().Stop()
	_, answer := h.request(r)
	select {
	case r := <-answer:
		return r
	case <-h.done:
		return reply{Err: "the view's process has ended"}
	}
}

// Background counts the processes that commands have left running. From now on
// the timeout of a later command spares them.
func (h *Host) Background() int { return h.ask(request{Action: actCount}).Count }

// Late returns what watched commands' background processes have written since
// the commands ended, or since the last call.
func (h *Host) Late() string { return h.ask(request{Action: actLate}).Result.Output }

// KillAll ends every process but the helper.
func (h *Host) KillAll() { h.ask(request{Action: actKillAll}) }

// Reread makes the overlays look at the real files afresh.
func (h *Host) Reread() { h.ask(request{Action: actReread}) }

// Hide makes the jail hide what has come to need it since it was entered.
func (h *Host) Hide(rules []jail.Rule) error {
	return h.ask(request{Action: actHide, Hide: rules}).err()
}

// Run returns when the command ends. If ctx ends first, the command and all it
// started are killed, and the result holds the output so far.
func (h *Host) Run(ctx context.Context, c Command) (Result, error) {
	id, answer := h.request(request{Command: c})

	for cancelled := ctx.Done(); ; {
		select {
		case r := <-answer:
			return r.Result, r.err()
		case <-cancelled:
			cancelled = nil
			defer h.resumeOrKill().Stop()
			h.send(request{ID: id, Action: actKill})
		case <-h.done:
			if len(answer) == 0 {
				return Result{}, fmt.Errorf("the view's process ended while the command ran (%s)", h.cmd.ProcessState)
			}
		}
	}
}

// resumeOrKill wakes a helper that a command has stopped, and kills it if it does
// not act before the timer is stopped.
func (h *Host) resumeOrKill() *time.Timer {
	_ = h.cmd.Process.Signal(syscall.SIGCONT)
	return time.AfterFunc(helperTimeout, func() { _ = h.cmd.Process.Signal(os.Kill) })
}

// Reach returns a path at which this process sees dir as the commands do. In a
// jail, dir is the spec's View, and nothing in it is hidden from this process.
func (h *Host) Reach(dir string) string {
	if h.jailed {
		return fmt.Sprintf("/proc/%d/cwd", h.cmd.Process.Pid)
	}
	return fmt.Sprintf("/proc/%d/root%s", h.cmd.Process.Pid, dir)
}

// Stop returns once the helper and everything under it have ended.
func (h *Host) Stop() {
	defer h.resumeOrKill().Stop()
	h.in.Close()
	<-h.done
}
