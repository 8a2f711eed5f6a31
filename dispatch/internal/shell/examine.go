package shell

import (
	"context"

	"agentd/internal/config"
)

// A CopyForecast says what a copy of the workspace would be like.
type CopyForecast struct {
	Clones       bool   // its files take no room of their own
	IgnoredBytes int64  // the room that the ignored trees take in it
	Doubt        string // as [View.Doubt], for a command with the given environment
}

// ForecastCopy looks at every file of the workspace, but makes no copy.
func (r *Runner) ForecastCopy(ctx context.Context, s config.Shell, env []string) (CopyForecast, error) {
	if !r.enter() {
		return CopyForecast{}, errClosed
	}
	defer r.work.Done()
	scratch, err := r.storage.scratchForCopy()
	if err != nil {
		return CopyForecast{}, err
	}
	defer r.storage.discard(scratch)

	v := &View{runner: r, settings: s, scratch: scratch, dir: copyIn(scratch, r.ws.Root())}
	b := &copyBacking{view: v, replica: &replica{scratch: scratch}}
	plan, err := b.plan(ctx)
	if err != nil {
		return CopyForecast{}, err
	}
	_, _, cost := plan.describe(nil)
	vars := variables{}
	vars.set(env)
	v.pointPython(vars, "")
	return CopyForecast{Clones: plan.clones, IgnoredBytes: cost, Doubt: v.Doubt()}, nil
}
