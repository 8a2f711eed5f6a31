package shell

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agentd/dispatch/internal/shell/internal/git"
	"agentd/dispatch/internal/shell/internal/host"
	"agentd/internal/fspath"
	"agentd/internal/text"
	"agentd/workspace"
)

// A view's files are the user's present ones under the draft, but the git state
// that a session keeps is from when it was written. Left like that, an old index
// or branch would make the user's later commits look like changes to throw away.
// So when the user's HEAD moves, the view's HEAD and index go with it.

// gitTimeout bounds each git command that a view runs for its own ends.
const gitTimeout = time.Minute

// A checkoutState is what a session remembers of one checkout.
type checkoutState struct {
	Head    git.Head    `json:"head"` // the user's, when the view was last in step with it
	Stashes []git.Stash `json:"stashes,omitempty"`
	// Dropped are stashes that have gone since the draft was last known to be
	// stored. Until then their content may be nowhere else.
	Dropped []git.Stash `json:"dropped,omitempty"`
}

// checkout returns the view's checkout at dir, if it is the private counterpart
// of a real one.
func (v *View) checkout(dir string) (git.Checkout, bool) {
	root := v.runner.ws.Root()
	own, common := git.Folders(filepath.Join(root, dir))
	_, rootCommon := git.Folders(root)
	private := dir == "." || fspath.Within(root, common) || rootCommon != "" && fspath.Within(rootCommon, common)
	return git.Checkout{Exec: func(stdin []byte, argv ...string) ([]byte, error) {
		program, err := exec.LookPath(argv[0])
		if err != nil {
			return nil, err
		}
		ctx, cancel := context.WithTimeout(context.Background(), gitTimeout)
		defer cancel()
		res, _, err := v.launch(ctx, nil, host.Command{
			Argv: append([]string{program}, argv[1:]...), Dir: filepath.Join(v.dir, dir),
			Env: v.confined.bare(git.Environment()), Stdin: stdin, Split: true, Raw: true,
		})
		if err == nil && res.ExitCode != 0 {
			err = fmt.Errorf("%s: exit status %d: %s", argv[0], res.ExitCode, text.Line(res.Stderr, 200))
		}
		return []byte(res.Output), err
	}}, own != "" && private
}

// rootHead makes sure that the root's checkout is on record, before the view
// shows anything of it.
func (v *View) rootHead() {
	k, root := v.kept, v.runner.ws.Root()
	switch hasGit := k.hasGit(root); {
	case hasGit && k.Checkouts["."] != nil:
	case hasGit && git.HeadMovedSince(root, k.saved): // a crash or an earlier release left no head on record
		k.Checkouts["."] = &checkoutState{}
	default:
		k.Checkouts["."] = &checkoutState{Head: git.ReadHead(root)}
	}
}

// followUser brings the checkouts in step with the user's.
func (v *View) followUser() {
	for dir, state := range v.kept.Checkouts {
		theirs := filepath.Join(v.runner.ws.Root(), dir)
		head := git.ReadHead(theirs)
		if head == state.Head || head.Commit == "" {
			continue
		}
		c, ok := v.checkout(dir)
		if !ok {
			continue
		}
		before := c.Commit()
		switch err := c.Follow(theirs, head); {
		case errors.Is(err, git.ErrBusy): // it is tried again next time
		case err != nil:
			v.session.remark("git here is behind the user's, who has since committed or switched branches (%v).", err)
		default:
			state.Head = head
			v.session.remark("the user has committed or switched branches, and git's HEAD and index in %q have followed (HEAD was %.12s). Your edits are still in the files.", dir, before)
		}
	}
}

// repairGit runs after a crash. The draft is as it was last stored, so a stash
// that was popped since must be there to pop again.
func (v *View) repairGit() {
	for dir, state := range v.kept.Checkouts {
		if c, ok := v.checkout(dir); ok {
			c.Unlock()
			state.Stashes = append(state.Stashes, state.Dropped...)
			state.Dropped = nil
			c.Restash(state.Stashes)
		}
	}
}

// reviewGit takes note of what git has done since the last call, which led to edits.
func (v *View) reviewGit(edits []workspace.Edit) (err error) {
	original := v.session.original()
	for worktree, activity := range v.trace.Next() {
		dir, relErr := filepath.Rel(v.dir, worktree)
		if relErr != nil || !filepath.IsLocal(dir) {
			continue
		}
		c, ok := v.checkout(dir)
		if !ok {
			continue
		}
		state := v.kept.Checkouts[dir]
		if state == nil && activity.Acted {
			state = &checkoutState{Head: git.ReadHead(filepath.Join(v.runner.ws.Root(), dir))}
			v.kept.Checkouts[dir] = state
		}
		if activity.Stashing {
			state.setStashes(c.Stashes())
		}
		own := slices.DeleteFunc(slices.Clone(edits), func(e workspace.Edit) bool { return v.runner.checkoutOf(e.Path) != dir })
		if activity.Unstashed {
			v.kept.Erased.unstashed(own, state.Stashes)
		}
		err = errors.Join(err, v.findErasures(c, dir, activity, own, original))
		v.findReversions(c, dir, activity, own, original)
	}
	v.kept.Erased.mended(edits, original)
	return err
}

func (s *checkoutState) setStashes(now []git.Stash) {
	for _, stash := range s.Stashes {
		if !slices.Contains(now, stash) {
			s.Dropped = append(s.Dropped, stash)
		}
	}
	s.Stashes = now
}

// checkoutOf returns the top of the innermost real checkout that holds name.
func (r *Runner) checkoutOf(name string) string {
	dir := filepath.Dir(name)
	for dir != "." && !r.isCheckout(dir) {
		dir = filepath.Dir(dir)
	}
	return dir
}

func (r *Runner) isCheckout(dir string) bool {
	own, _ := git.Folders(filepath.Join(r.ws.Root(), dir))
	return own != ""
}

// inGit reports whether name is one of git's folders, or lies in one.
func inGit(name string) bool { return strings.Contains(strings.ToLower("/"+name+"/"), "/.git/") }
