// Package git knows what a view needs of git: where a checkout stands, what the
// git commands in a view did, and how to bring a view's checkout up to date.
package git

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"agentd/internal/stamp"
)

// Folders returns where the checkout at dir keeps its own state, and where
// it keeps what its worktrees share. Both are empty if dir is no checkout.
func Folders(dir string) (own, common string) {
	follow := func(from, file, prefix string) string {
		data, err := os.ReadFile(filepath.Join(from, file))
		target, ok := strings.CutPrefix(strings.TrimRight(string(data), "\r\n"), prefix)
		if err != nil || !ok {
			return ""
		}
		if !filepath.IsAbs(target) {
			target = from + "/" + target
		}
		return target
	}
	own = filepath.Join(dir, ".git")
	if pointed := follow(dir, ".git", "gitdir: "); pointed != "" {
		own = pointed
	}
	own, err := filepath.EvalSymlinks(own)
	if info, statErr := os.Stat(own); err != nil || statErr != nil || !info.IsDir() {
		return "", ""
	}
	if shared := follow(own, "commondir", ""); shared != "" {
		if common, err = filepath.EvalSymlinks(shared); err == nil {
			return own, common
		}
	}
	return own, own
}

// A Head is where a checkout stands.
type Head struct {
	Branch string `json:"branch,omitempty"` // a full name; empty if detached
	Commit string `json:"commit,omitempty"` // empty before the first
}

// ReadHead returns the head of the real checkout at dir. Every view asks as it
// opens, so it starts git only for a store of refs that is not plain text.
func ReadHead(dir string) Head {
	own, common := Folders(dir)
	if own == "" {
		return Head{}
	}
	if _, err := os.Stat(filepath.Join(common, "reftable")); err == nil {
		commit, _ := onDisk(dir, nil, nil, "rev-parse", "--quiet", "--verify", "HEAD")
		branch, _ := onDisk(dir, nil, nil, "symbolic-ref", "--quiet", "HEAD")
		return Head{Branch: strings.TrimSpace(string(branch)), Commit: strings.TrimSpace(string(commit))}
	}
	read := func(dir, name string) string {
		data, _ := os.ReadFile(filepath.Join(dir, name))
		return strings.TrimSpace(string(data))
	}
	branch, attached := strings.CutPrefix(read(own, "HEAD"), "ref: ")
	if !attached {
		return Head{Commit: branch}
	}
	if commit := read(common, branch); commit != "" {
		return Head{Branch: branch, Commit: commit}
	}
	for line := range strings.SplitSeq(read(common, "packed-refs"), "\n") {
		if commit, ok := strings.CutSuffix(line, " "+branch); ok {
			return Head{Branch: branch, Commit: commit}
		}
	}
	return Head{Branch: branch}
}

// HeadMovedSince goes by the reflog of the real checkout at dir.
func HeadMovedSince(dir string, t time.Time) bool {
	own, _ := Folders(dir)
	log, err := stamp.Lstat(filepath.Join(own, "logs", "HEAD"))
	return err != nil || log.ChangedSince(t)
}

// harmless are options that keep git from starting the programs that a
// repository names, which nobody allowed to run.
var harmless = []string{"-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"}

// Environment is this process's, without what would redirect git.
func Environment() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "GIT_") })
}

// onDisk runs git in the real checkout at dir.
func onDisk(dir string, stdin []byte, env []string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, "git", slices.Concat(harmless, args)...)
	cmd.Dir = dir
	cmd.Stdin = bytes.NewReader(stdin)
	cmd.Env = append(Environment(), env...)
	return cmd.Output()
}

// listIndex runs git ls-files on an index file, for the checkout at root.
func listIndex(root, index string, args ...string) ([]byte, error) {
	return onDisk(root, nil, []string{"GIT_INDEX_FILE=" + index}, append([]string{"ls-files", "-z"}, args...)...)
}

// OnlyRefreshed reports whether index lists just what the workspace's does.
// Commands as harmless as git diff rewrite it, and it is not worth keeping.
func OnlyRefreshed(root, index string) bool {
	own, _ := Folders(root)
	if own == "" {
		return false
	}
	theirs, err := listIndex(root, index, "--stage")
	if err != nil {
		return false
	}
	ours, err := listIndex(root, filepath.Join(own, "index"), "--stage")
	return err == nil && bytes.Equal(theirs, ours)
}

// TrackedIgnored are the files that git tracks although they are ignored, with
// their folders. Without git there are none.
type TrackedIgnored struct {
	mu    sync.Mutex // guards the rest
	index stamp.Stamp
	set   map[string]bool // never changed once made
}

// Get returns them for the real checkout at root.
func (t *TrackedIgnored) Get(root string) map[string]bool {
	own, _ := Folders(root)
	index := filepath.Join(own, "index")
	info, err := os.Stat(index)
	if own == "" || err != nil {
		return map[string]bool{}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.index != stamp.Of(info) {
		t.index = stamp.Of(info)
		t.set = map[string]bool{}
		out, _ := listIndex(root, index, "--cached", "--ignored", "--exclude-standard")
		for name := range strings.SplitSeq(string(out), "\x00") {
			for ; filepath.IsLocal(name) && name != "."; name = filepath.Dir(name) {
				t.set[name] = true
			}
		}
	}
	return t.set
}
