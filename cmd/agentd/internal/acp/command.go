package acp

import (
	"context"
	"path/filepath"
	"slices"

	sdk "github.com/coder/acp-go-sdk"

	"agentd/internal/text"
	"agentd/rpc"
)

func commandList() sdk.SessionUpdate {
	return sdk.SessionUpdate{AvailableCommandsUpdate: &sdk.SessionAvailableCommandsUpdate{AvailableCommands: []sdk.AvailableCommand{
		{Name: "apply", Description: "Review the change that this thread has not applied"},
		{Name: "discard", Description: "Drop the change that this thread has not applied"},
		{Name: "undo", Description: "Take this thread's last applied change back, and keep your later edits"},
	}}}
}

// command runs a prompt that is one of agentd's own commands. Any other is for the agent.
func (s *session) command(ctx context.Context, prompt string) (done bool, err error) {
	switch prompt {
	case "/apply":
		return true, s.review(ctx)
	case "/discard":
		return true, s.discard(ctx)
	case "/undo":
		return true, s.editing(ctx, func(c *rpc.Client) error { return s.undo(ctx, c) })
	}
	return false, nil
}

// batches returns the session's batches that have not been pruned, oldest first.
func (s *session) batches(ctx context.Context, c *rpc.Client) (batches []*rpc.Batch, err error) {
	for _, turn := range s.recorded().Turns {
		b, err := call[rpc.Batch](ctx, c, "batch", rpc.BatchParams{BatchID: turn.Batch})
		if err == nil {
			batches = append(batches, b)
		} else if !rpc.IsInvalid(err) {
			return nil, err
		}
	}
	return batches, nil
}

func (s *session) discard(ctx context.Context) error {
	return s.editing(ctx, func(c *rpc.Client) error {
		batches, err := s.batches(ctx, c)
		if err != nil {
			return err
		}
		batches = slices.DeleteFunc(batches, func(b *rpc.Batch) bool { return len(b.Applied)+len(b.Discarded) == len(b.Results) })
		first := slices.IndexFunc(batches, func(b *rpc.Batch) bool { return len(b.Results[0].Files) > 0 })
		if first < 0 {
			s.say("There is no change to discard.")
			return nil
		}
		for _, b := range batches[first:] { // the later turns stand on it
			if _, err := call[rpc.Batch](ctx, c, "discard", rpc.Selection{BatchID: b.BatchID}); err != nil {
				return err
			}
		}
		s.say("Discarded. Your files are as they were.")
		return nil
	})
}

// undo takes back the last apply. That was asked of the session's last batch at the
// time, which need have no change of its own.
func (s *session) undo(ctx context.Context, c *rpc.Client) error {
	batches, err := s.batches(ctx, c)
	if err != nil {
		return err
	}
	var paths []string
	for _, b := range batches {
		if len(b.Applied)+len(b.Partial) > 0 {
			paths = append(paths, b.Results[0].Files...)
		}
	}
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		c.Open(filepath.Join(s.root, path))
	}
	for _, b := range slices.Backward(batches) {
		after, err := call[rpc.Batch](ctx, c, "undo", rpc.Selection{BatchID: b.BatchID})
		if err != nil {
			return err
		}
		stuck := slices.DeleteFunc(after.Conflicts, func(x rpc.Conflict) bool {
			return slices.Contains(b.Conflicts, x) && !slices.Contains(slices.Concat(after.Applied, after.Partial), x.TaskID)
		})
		for _, x := range stuck {
			s.say("The change to %s stays applied: %s.", plain(x.Path), plain(x.Reason))
		}
		if len(after.Undone) > 0 {
			s.say("Took back the change of %s. It is unapplied again: `/apply` shows it, and `/discard` drops it.", text.Count(len(after.Undone), "turn"))
			s.warn(slices.DeleteFunc(after.Warnings, func(w string) bool { return slices.Contains(b.Warnings, w) }))
		}
		if len(after.Undone)+len(stuck) > 0 {
			return nil
		}
	}
	s.say("This thread has no applied change to take back.")
	return nil
}
