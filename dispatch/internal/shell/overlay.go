package shell

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"agentd/dispatch/internal/shell/internal/git"
	"agentd/dispatch/internal/shell/internal/host"
	"agentd/internal/fspath"
)

// An overlay backs a view by a mount on the workspace's own path, which only
// the view's helper and its commands see. Its upper layers are what the session keeps.
type overlay struct {
	view   *View
	mounts []host.Mount // git's folders outside the root, if any, and then the root

	// What scan found in the root's upper layer, for detach to tidy.
	toRemove     []string // files that went to the draft
	folders      []string // not ignored, innermost first
	toMakeOpaque []string // ignored folders that must go on hiding the disk's
}

// A mountError means that no overlay came up, so that a copy may be tried.
type mountError struct{ error }

func (e mountError) Unwrap() error { return e.error }

// An advisedError is a reason for no overlay that the user can remove.
type advisedError struct {
	error
	advice string
}

func (o *overlay) upper() string { return o.mounts[len(o.mounts)-1].Upper }

func (o *overlay) attach(ctx context.Context, v *View) error {
	o.view = v
	if err := o.mount(ctx); err != nil {
		for _, m := range o.mounts {
			_ = os.Remove(m.Upper) // if it is empty
		}
		return mountError{err}
	}
	// Only a list from now can tell a file that a command created from one that
	// it replaced while the user deleted it.
	r, listed := v.runner, make(chan []string, 1)
	r.work.Go(func() {
		files, _ := r.ws.Files(r.ctx)
		listed <- files
	})
	v.files = sync.OnceValue(func() []string { return <-listed })
	return nil
}

func (o *overlay) mount(ctx context.Context) (err error) {
	v := o.view
	root := v.runner.ws.Root()
	if err := overlayable(root, v.scratch); err != nil {
		return refusal{err}
	}
	var targets []string
	own, common := git.Folders(root)
	if own != "" && !fspath.Within(root, common) {
		targets = append(targets, common)
	}
	if own != "" && !fspath.Within(root, own) && !fspath.Within(common, own) {
		targets = append(targets, own)
	}
	for _, target := range append(targets, root) {
		m := host.Mount{
			Target: target,
			Upper:  v.kept.upper(target),
			Work:   filepath.Join(v.scratch, "work-"+digest(target)),
		}
		if target == root {
			m.Mask = v.confined.maskLayer()
		}
		o.mounts = append(o.mounts, m)
		info, err := os.Stat(target)
		if err != nil {
			return err
		}
		if err := errors.Join(os.MkdirAll(m.Upper, 0o700), os.Chmod(m.Upper, info.Mode().Perm()|0o700), os.Mkdir(m.Work, 0o700)); err != nil {
			return err
		}
	}
	if err = v.startHost(ctx, root, o.mounts); err != nil {
		return err
	}
	// The open tree keeps the mount alive after the helper, to read the changes.
	v.dir = root
	if v.tree, err = openTree(v.host.Reach(root), relocation{}); err != nil {
		v.host.Stop()
	}
	return err
}

// advise explains the two errors that only an overlay gives.
func (o *overlay) advise(ctx context.Context, output string) string {
	if strings.Contains(output, "nvalid cross-device link") || strings.Contains(output, "EXDEV") {
		return "\n[agentd: a folder that was there before cannot be renamed in one step in this view. Use mv, which falls back to copying.]\n"
	}
	if !strings.Contains(output, "alue too large for defined data type") && !strings.Contains(output, "EOVERFLOW") {
		return ""
	}
	r := o.view.runner
	files, _ := r.ws.Files(ctx)
	seen := map[string]bool{}
	for _, name := range files {
		withFolders(seen, name)
	}
	for name := range seen {
		if info, err := os.Lstat(filepath.Join(r.ws.Root(), name)); err == nil && foreign(info) {
			r.noteOverlay(refusal{foreignError(name)})
			if o.view.settings.Isolation == isolationOverlay {
				return "\n[agentd: " + foreignError(name).Error() + ".]\n"
			}
			return "\n[agentd: " + foreignError(name).Error() + ". Later turns get a copy instead, so run the command again.]\n"
		}
	}
	return "\n[agentd: this view cannot change files of another user or group. The user can set isolation = \"copy\" under [shell].]\n"
}

func foreignError(name string) error {
	return advisedError{
		fmt.Errorf("%s belongs to another user or group, so an overlay cannot change it", name),
		"Give the workspace's files to your own user and group with chown, then run `agentd stop`",
	}
}

// isForeignError reports whether err is how an overlay refuses a foreign file.
func isForeignError(err error) bool { return errors.Is(err, syscall.EOVERFLOW) }

func (o *overlay) existed(name string) bool {
	return copiedUp(filepath.Join(o.upper(), name)) || has(o.view.files(), name)
}

// openUp gives its owner all rights to a folder of a view, whatever mode a command gave it.
func openUp(dir string) {
	if info, err := os.Lstat(dir); err == nil && info.IsDir() && info.Mode()&0o700 != 0o700 {
		_ = os.Chmod(dir, info.Mode()|0o700)
	}
}

func readFolder(dir string) ([]fs.DirEntry, error) {
	openUp(dir)
	return os.ReadDir(dir)
}
