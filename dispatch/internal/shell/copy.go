package shell

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"agentd/internal/stamp"
)

// maxSiblings is the most entries beside the workspace that a copy links to.
const maxSiblings = 500

// A copyBacking backs a view by a copy from the pool. The ignored files that
// commands change become the session's own: they move to its folder when the view
// closes, and into whichever copy the session gets next.
type copyBacking struct {
	view    *View
	replica *replica
	omitted map[string]bool // the session's own paths that hide real ones

	// What scan found, for detach.
	changes []change
	toKeep  []string
}

func (b *copyBacking) attach(ctx context.Context, v *View) (err error) {
	b.view = v
	if b.replica, err = v.runner.pool.take(v.runner.storage, v.kept.Copy); err != nil {
		return err
	}
	v.dir = b.replica.dir
	if err = b.fill(ctx); err != nil {
		if ctx.Err() != nil && errors.Is(err, ctx.Err()) { // what is there so far is on record
			b.giveBack()
			return err
		}
		return fmt.Errorf("copying the workspace: %w", errors.Join(err, b.detach(nil)))
	}
	filled := time.Now()
	if err = v.startHost(ctx, v.dir, nil); err != nil {
		b.giveBack()
		return err
	}
	if v.tree, err = openTree(v.dir, v.moved()); err == nil {
		if err = b.restore(); err != nil {
			v.tree.close()
		}
	}
	if err != nil {
		v.host.Stop()
		return errors.Join(err, b.detach(nil))
	}
	stamp.Await(filled) // or a write could leave a file's stamp as it was
	return nil
}

// plan lists the workspace's files, for a copy of them at the replica's place.
func (b *copyBacking) plan(ctx context.Context) (*copyPlan, error) {
	v, r := b.view, b.view.runner
	root := r.ws.Root()
	files, err := r.ws.Files(ctx)
	if err != nil {
		return nil, err
	}
	return &copyPlan{
		ws: r.ws, moved: v.moved(), files: files, tracked: r.tracked.Get(root), since: v.opened,
		omit:   map[string]bool{filepath.Dir(v.scratch): true},
		shared: v.settings.Share, limit: b.limit(), clones: canClone(root, files, b.replica.scratch), doubt: v.doubt,
	}, nil
}

func (b *copyBacking) fill(ctx context.Context) error {
	v := b.view
	p, err := b.plan(ctx)
	if err != nil {
		return err
	}
	files := p.files // so that the view does not keep the whole plan alive
	v.files = func() []string { return files }
	stamp.Await(v.opened)
	var top *copyEntry
	top, b.omitted, b.replica.cost = p.describe(v.kept.Owned)
	v.confined.maskCopy(top)
	if err := b.replica.update(ctx, top, copier{p.moved, p.clones, &b.replica.relocated}); err != nil {
		return err
	}
	if b.replica.relocated.Load() && !p.moved.plain() {
		v.doubt("files name the workspace's path, and the path of the copy that commands run in has characters that they may not take (set AGENTD_HOME to a plainer one)")
	}
	for _, alias := range p.moved.aliases {
		_ = os.Symlink(v.dir, alias.to) // unless it is there
	}
	b.linkSiblings()
	return nil
}

// limit is the room for ignored trees: what the settings give, unless all copies
// together would then take over half of the free space.
func (b *copyBacking) limit() int64 {
	s := b.view.settings
	limit := capBytes(s.MaxCopyMiB)
	var disk unix.Statfs_t
	if unix.Statfs(b.replica.scratch, &disk) != nil {
		return limit
	}
	free := int64(disk.Bavail) * int64(disk.Bsize) //nolint:unconvert // the fields' types differ between systems
	return min(limit, b.replica.cost+free/int64(2*commandCap(s)))
}

// linkSiblings lets a path such as ../library lead where it does from the workspace.
func (b *copyBacking) linkSiblings() {
	root := b.view.runner.ws.Root()
	parent, err := os.Open(filepath.Dir(root))
	if err != nil {
		return
	}
	defer parent.Close()
	siblings, _ := parent.ReadDir(maxSiblings + 1)
	if len(siblings) > maxSiblings {
		return
	}
	for _, e := range siblings {
		target := filepath.Join(parent.Name(), e.Name())
		if e.Type() == fs.ModeSymlink { // perhaps another name of the workspace
			resolved, _ := filepath.EvalSymlinks(target)
			target = rebase(resolved, root, b.replica.dir)
		}
		if !isGit(target) {
			_ = os.Symlink(target, filepath.Join(filepath.Dir(b.replica.dir), e.Name())) // unless it is there
		}
	}
}

// restore moves the session's own files into the copy.
func (b *copyBacking) restore() error {
	v, k := b.view, b.view.kept
	if err := os.Symlink(k.dir, filepath.Join(b.replica.scratch, lentMark)); err != nil {
		return err
	}
	var restored []string
	for _, name := range k.Owned {
		if _, err := os.Lstat(k.owned(name)); err != nil {
			continue // the session deleted it
		}
		if v.confined.hides(name) { // a command outside the sandbox may have written it
			delete(b.omitted, name)
			continue
		}
		at := filepath.Join(v.dir, name)
		if err := v.tree.makeDir(path.Dir(name)); err != nil {
			return err
		}
		if err := errors.Join(removeAll(at), os.Rename(k.owned(name), at)); err != nil {
			return err
		}
		if b.borrows(name) {
			v.doubt(sharedDoubt, name)
		}
		restored = append(restored, name)
	}
	if k.Copy != v.dir && k.Copy != "" {
		if err := b.relocate(restored); err != nil {
			return err
		}
	}
	k.Copy = v.dir
	v.tree.forget()
	if len(k.Owned) == 0 {
		return nil
	}
	return k.save()
}

// borrows reports whether a kept folder has links to the real one's entries, as
// it does if it was shared when the session changed it.
func (b *copyBacking) borrows(dir string) bool {
	t := b.view.tree
	return !inGit(dir) && slices.ContainsFunc(t.list(dir), func(e fs.DirEntry) bool {
		return e.Type() == fs.ModeSymlink && t.borrowed(path.Join(dir, e.Name()))
	})
}

// relocate points what the session made in another copy at this one.
func (b *copyBacking) relocate(tops []string) (err error) {
	v := b.view
	moved := v.movedFrom(v.kept.Copy)
	builds := map[string]bool{} // folders of Cargo's
	visit := func(name string, e fs.DirEntry, err error) error {
		if err != nil || e.IsDir() {
			return nil
		}
		if isCargoRecord(name) {
			builds[filepath.Dir(name)] = true
		}
		info, err := e.Info()
		if err != nil {
			return err
		}
		return relocateInPlace(name, info, moved)
	}
	for _, top := range tops {
		err = errors.Join(err, filepath.WalkDir(filepath.Join(v.dir, top), visit))
	}
	for dir := range builds {
		entries, _ := listFolder(dir)
		for name := range builtForOnePlace(dir, entries, v.dir) {
			err = errors.Join(err, removeAll(filepath.Join(dir, name)))
		}
	}
	return err
}

// detach gives the copy back to the pool only if it agrees with its record.
func (b *copyBacking) detach(diff *viewDiff) (err error) {
	k, r := b.view.kept, b.replica
	if diff == nil {
		k.fetchFrom(r.dir)
		return removeAll(r.scratch)
	}
	if len(k.Owned) > 0 {
		err = k.save() // first, so that a crash finds each file in one place or the other
	}
	for _, name := range b.toKeep {
		at := filepath.Join(r.dir, name)
		openUp(at) // moving a folder writes to it
		err = errors.Join(err, removeAll(k.owned(name)), os.Rename(at, k.owned(name)))
	}
	if err = errors.Join(err, r.undo(b.changes), os.Remove(filepath.Join(r.scratch, lentMark))); err != nil {
		return errors.Join(err, b.detach(nil))
	}
	for _, name := range b.toKeep {
		r.top.strike(name)
	}
	b.giveBack()
	return nil
}

func (b *copyBacking) giveBack() {
	if r := b.view.runner; !r.pool.put(b.replica, commandCap(b.view.settings)) {
		r.storage.discard(b.replica.scratch)
	}
}
