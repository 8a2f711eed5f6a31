package shell

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentd/dispatch/internal/sandbox"
	"agentd/dispatch/internal/shell/internal/host"
)

// A view is confined as a whole or not at all: its helper enters a jail before it
// starts anything. So hooks, checks and the view's own git commands are confined
// like an agent's, and a command that is let out gets a view of its own.

// A confinement is one view's part of a sandbox. Its methods do nothing on nil.
type confinement struct {
	policy  *sandbox.Policy
	means   sandbox.Means
	private string

	hidden sandbox.Hidden // as of the latest stage
	// secrets are all paths that the view has hidden. One that has gone from the disk
	// stays among them, as the view still lacks it or has a cover there.
	secrets map[string]bool
	mask    *mask         // nil if there was nothing to hide
	plan    *sandbox.Plan // set once the helper has started
}

// confines reports whether the session's next view is confined. s.mu is held.
func (s *Session) confines() bool {
	return s.settings.Confiner != nil && s.settings.Confiner.IsOn() && !s.outside
}

// confinement is nil if the next view needs none. If it needs one that the machine
// cannot give, there is no view.
func (s *Session) confinement() (_ *confinement, err error) {
	if !s.confines() {
		return nil, nil
	}
	c := &confinement{policy: s.settings.Confiner.(*sandbox.Policy), secrets: map[string]bool{}}
	if c.means, err = s.runner.Means(s.settings, c.policy.Network()); err != nil {
		return nil, fmt.Errorf("the command was not run, as it cannot be confined: %w", err)
	}
	if s.private == "" {
		s.private, err = s.runner.storage.scratch()
	}
	c.private = s.private
	return c, err
}

// matchConfinement closes an open view that is not of the kind that the next
// command needs, once its commands have ended. s.mu is held.
func (s *Session) matchConfinement() error {
	if s.view == nil || s.confines() == (s.view.confined != nil) {
		return nil
	}
	s.active.Wait()
	_, err := s.stop("commands inside and outside the sandbox cannot run side by side")
	return err
}

func (s *Session) dropPrivate() {
	switch r := s.runner; {
	case s.private == "":
	case r.enter():
		r.storage.discardScratch(s.private)
		r.work.Done()
	default:
		_ = removeAll(s.private)
	}
	s.private = ""
}

// startHost starts the helper of a view that commands see at dir.
func (v *View) startHost(ctx context.Context, dir string, mounts []host.Mount) (err error) {
	r, c := v.runner, v.confined
	if c == nil {
		v.host, err = r.program.Start(ctx, v.scratch, mounts, nil)
		return err
	}
	at := sandbox.Place{
		Dir: dir, Private: c.private, Storage: r.storage.folders(),
		Readable: []string{v.scratch}, Writable: []string{v.trace.File},
	}
	for _, m := range mounts {
		at.Writable = append(at.Writable, m.Target)
	}
	if len(mounts) == 0 { // beside a copy are the links to the workspace's neighbours
		at.Readable = append(at.Readable, filepath.Dir(dir))
	}
	if c.plan, err = c.policy.Plan(c.means, at, c.hidden); err != nil {
		return err
	}
	if len(mounts) > 0 {
		c.plan.Spec.View = dir
	}
	if err := os.WriteFile(v.trace.File, nil, 0o600); err != nil {
		return err
	}
	v.host, err = r.program.Start(ctx, v.scratch, mounts, &c.plan.Spec)
	return err
}

// launch is the one way to the helper for a command. It also returns the variables
// that the command was not given.
func (v *View) launch(ctx context.Context, keep []string, cmd host.Command) (_ host.Result, removed []string, err error) {
	if c := v.confined; c != nil {
		env := variables{}
		env.set(cmd.Env)
		removed = c.plan.Scrub(env, keep)
		env.set(slices.Concat(c.plan.Env, v.host.Env))
		cmd.Env = env.list()
	}
	res, err := v.host.Run(ctx, cmd)
	return res, removed, err
}

// bare leaves of the daemon's own environment only what git needs. The rest may hold
// a provider's key under any name, which a command beside git could read.
func (c *confinement) bare(env []string) []string {
	return slices.DeleteFunc(env, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return c != nil && name != "PATH" && name != "HOME" && name != "XDG_CONFIG_HOME"
	})
}

// explain adds to a command's output what the sandbox kept from it.
func (v *View) explain(cmd Command, removed []string, res *Result) {
	if v.confined == nil {
		return
	}
	failed := res.ExitCode != 0
	notes := v.confined.plan.Explain(sandbox.Outcome{
		Line: cmd.Line, Output: res.Output + res.Stderr, Failed: failed, Removed: removed, Hidden: v.confined.hidden,
	})
	res.Blocked = len(notes) > 0
	if failed && !res.Blocked && !cmd.Hook {
		notes = v.recallIgnoredSecrets()
	}
	text := &res.Output
	if cmd.Split {
		text = &res.Stderr
	}
	for _, note := range notes {
		if *text != "" && !strings.HasSuffix(*text, "\n") {
			*text += "\n"
		}
		*text += "[agentd: " + note + ".]\n"
	}
}
