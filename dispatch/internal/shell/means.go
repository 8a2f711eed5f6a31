package shell

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"agentd/dispatch/internal/sandbox"
	"agentd/dispatch/internal/shell/internal/host"
	"agentd/internal/config"
)

// meansFound remembers the trials that have worked. A failure is tried again, as
// the user may mend its cause.
type meansFound struct {
	candidates []sandbox.Means // nil for the system's

	mu        sync.Mutex // guards byNetwork, and is held during a trial
	byNetwork map[bool]sandbox.Means
}

// Means returns how this machine confines commands, which it finds out by trying.
// The error says why it cannot.
func (r *Runner) Means(s config.Shell, network bool) (sandbox.Means, error) {
	m, err := r.findMeans(network)
	if err == nil && m.NeedsCopy() && s.Isolation == isolationOverlay {
		err = fmt.Errorf(`%s can confine only copies; set isolation = "auto" under [shell]`, m)
	}
	return m, err
}

func (r *Runner) findMeans(network bool) (sandbox.Means, error) {
	found := &r.means
	found.mu.Lock()
	defer found.mu.Unlock()
	if m, ok := found.byNetwork[network]; ok {
		return m, nil
	}
	candidates := found.candidates
	if candidates == nil {
		candidates = sandbox.Candidates()
	}
	var reasons []string
	for _, m := range candidates {
		if err := r.tryMeans(m, network); err != nil {
			reasons = append(reasons, fmt.Sprintf("by %s: %v", m.Method, err))
			continue
		}
		if found.byNetwork == nil {
			found.byNetwork = map[bool]sandbox.Means{}
		}
		found.byNetwork[network] = m
		return m, nil
	}
	return sandbox.Means{}, errors.New(strings.Join(reasons, "; "))
}

// tryMeans runs a command that does nothing, confined to an empty folder.
func (r *Runner) tryMeans(m sandbox.Means, network bool) error {
	if !r.enter() {
		return errClosed
	}
	defer r.work.Done()
	scratch, err := r.storage.scratch()
	if err != nil {
		return err
	}
	defer func() { _ = removeAll(scratch) }() // or else the next daemon sweeps it up
	dir := filepath.Join(scratch, "trial")
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	policy := sandbox.New(sandbox.Options{Root: dir, Network: network})
	plan, err := policy.Plan(m, sandbox.Place{Dir: dir, Private: scratch}, policy.Hidden(m))
	if err != nil {
		return err
	}
	h, err := r.program.Start(r.ctx, scratch, nil, &plan.Spec)
	if err != nil {
		return err
	}
	defer h.Stop()
	res, err := h.Run(r.ctx, host.Command{Argv: []string{"/bin/sh", "-c", ": > written"}, Dir: dir})
	if err == nil && res.ExitCode != 0 {
		err = fmt.Errorf("a trial command ended with status %d: %s", res.ExitCode, res.Output)
	}
	return err
}
