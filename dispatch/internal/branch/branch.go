// Package branch makes commits on a new git branch, and touches neither the user's
// files nor their index nor HEAD. It knows no task.
//
// It checks the files concerned out of HEAD into a scratch folder, with an index of
// its own. Each commit writes to that folder and lets git read it back, so filters,
// LFS and line ends work as they do for the user. The branch comes last, in one
// step that fails if it exists. Until then nothing refers to the commits.
package branch

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"agentd/internal/fspath"
	"agentd/internal/git"
	"agentd/workspace"
)

// A Refusal is an error that the user can mend.
type Refusal struct{ error }

func refuse(format string, args ...any) error { return Refusal{fmt.Errorf(format, args...)} }

// A Branch is one that is being made. It is for one goroutine.
type Branch struct {
	Base string // the commit that HEAD was

	name    string
	root    string
	gitDir  string
	env     []string
	scratch string
	sign    bool

	tip, tree string
	entries   map[string]entry // of Base, by path
}

type entry struct{ mode, id string }

// Start checks that the branch can be made in the checkout at root, by a user with
// this environment. The caller closes it.
func Start(ctx context.Context, root, name string, env []string) (*Branch, error) {
	b := &Branch{name: name, root: root, env: slices.DeleteFunc(slices.Clone(env), leadsElsewhere)}
	found, err := b.git(ctx, "rev-parse", "--absolute-git-dir", "--show-prefix")
	if err != nil {
		return nil, refuse("a commit needs a git repository: %w", err)
	} else if b.gitDir = found; strings.Contains(found, "\n") {
		return nil, refuse("the workspace %s is not the top of its git repository", root)
	}
	if err := b.checkName(ctx); err != nil {
		return nil, err
	}
	if b.Base, err = b.git(ctx, "rev-parse", "--verify", "--quiet", "HEAD^{commit}"); err != nil {
		return nil, refuse("the repository has no commit to start a branch from")
	}
	b.tip = b.Base
	if b.tree, err = b.git(ctx, "rev-parse", b.Base+"^{tree}"); err != nil {
		return nil, err
	}
	for _, role := range []string{"GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"} {
		if _, err := b.git(ctx, "var", role); err != nil {
			return nil, refuse("git does not know who you are; set user.name and user.email with git config")
		}
	}
	// Unlike git commit, commit-tree does not look at this setting.
	sign, err := b.git(ctx, "config", "--type=bool", "--default=false", "commit.gpgSign")
	if err != nil {
		return nil, Refusal{err}
	}
	b.sign = sign == "true"
	b.scratch, err = os.MkdirTemp("", "agentd-commit-")
	return b, err
}

// leadsElsewhere reports the variables that are set when agentd is started from one of git's hooks.
func leadsElsewhere(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE"}, name)
}

func (b *Branch) checkName(ctx context.Context) error {
	// With --branch, git would also expand a name such as @{-1}.
	if name, err := b.git(ctx, "check-ref-format", "--branch", b.name); err != nil || name != b.name || name == "@" {
		return refuse("%q is not a valid branch name (see git help check-ref-format)", b.name)
	}
	if strings.HasPrefix(b.name, "refs/") {
		return refuse("%q is a ref; give only the branch's name", b.name)
	}
	all, err := b.git(ctx, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads")
	if err != nil {
		return err
	}
	for other := range strings.SplitSeq(all, "\n") {
		switch {
		case other == b.name:
			return refuse("the branch %s exists, and agentd never moves one; give a new name", other)
		case strings.HasPrefix(other, b.name+"/") || strings.HasPrefix(b.name, other+"/"):
			return refuse("git cannot have a branch %s beside the branch %s; give another name", b.name, other)
		}
	}
	return nil
}

// Close removes the scratch folder.
func (b *Branch) Close() { _ = os.RemoveAll(b.scratch) }

// Commit adds a commit that gives each file of the change its new content. It
// returns its id, or "" if that changes nothing.
func (b *Branch) Commit(ctx context.Context, change workspace.Change, message string) (id string, err error) {
	// Deletions come first, since a file may make way for a folder or the reverse.
	var gone, written []string
	for _, e := range change {
		if e.New == nil {
			gone = append(gone, e.Path)
		} else {
			written = append(written, e.Path)
		}
	}
	if err := b.write(change); err != nil {
		return "", err
	}
	if len(gone) > 0 {
		if _, err := b.staged(ctx, list(gone), "update-index", "--force-remove", "-z", "--stdin"); err != nil {
			return "", err
		}
	}
	if _, err := b.staged(ctx, list(written), "update-index", "--add", "-z", "--stdin"); err != nil {
		return "", err
	}
	tree, err := b.staged(ctx, nil, "write-tree")
	if err != nil || tree == b.tree {
		return "", err
	}
	args := []string{"-c", "i18n.commitEncoding=UTF-8", "commit-tree", "-p", b.tip}
	if b.sign {
		args = append(args, "-S")
	}
	if id, err = run(git.Command(ctx, b.root, b.env, append(args, tree)...), []byte(message)); err != nil {
		return "", err
	}
	b.tip = id
	b.tree = tree
	return id, nil
}

func (b *Branch) write(change workspace.Change) error {
	dir, err := os.OpenRoot(b.dir())
	if err != nil {
		return err
	}
	defer dir.Close()
	for _, e := range change {
		_ = dir.RemoveAll(e.Path) // what stays fails the write below
	}
	for _, e := range change {
		if e.New == nil {
			continue
		}
		if err = dir.MkdirAll(filepath.Dir(e.Path), 0o755); err != nil {
			return err
		}
		if e.New.Mode&fs.ModeSymlink != 0 {
			err = dir.Symlink(string(e.New.Data), e.Path)
		} else {
			err = dir.WriteFile(e.Path, e.New.Data, e.New.Mode.Perm())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Publish makes the branch, at the last commit.
func (b *Branch) Publish(ctx context.Context) error {
	if _, err := b.git(ctx, "update-ref", "--no-deref", "-m", "agentd commit", "refs/heads/"+b.name, b.tip, ""); err != nil {
		return fmt.Errorf("the branch was not made: %w", err)
	}
	return nil
}

// Uncommitted lists the files in which the user's checkout differs from HEAD.
func (b *Branch) Uncommitted(ctx context.Context) (paths []string, err error) {
	status, err := b.git(ctx, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules")
	for record := range strings.SplitSeq(status, "\x00") {
		if len(record) > len("XY ") {
			paths = append(paths, record[len("XY "):])
		}
	}
	return paths, err
}

// Mentions reports whether a word is anywhere in the commit that the branch starts from.
func (b *Branch) Mentions(ctx context.Context, word string) bool {
	_, err := b.git(ctx, "grep", "--quiet", "--fixed-strings", "--word-regexp", "-e", word, b.Base, "--")
	return err == nil
}

// SkippedHooks lists the user's hooks that git commit would have run.
func (b *Branch) SkippedHooks(ctx context.Context) (names []string) {
	dir, _ := b.git(ctx, "rev-parse", "--git-path", "hooks")
	dir = fspath.From(b.root, dir)
	for _, name := range []string{"pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"} {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.Mode()&0o111 != 0 {
			names = append(names, name)
		}
	}
	return names
}

func (b *Branch) git(ctx context.Context, args ...string) (string, error) {
	return run(git.Command(ctx, b.root, b.env, args...), nil)
}

// staged runs git on the scratch folder and its index. What the user's settings
// say about their own checkout does not hold there.
func (b *Branch) staged(ctx context.Context, input []byte, args ...string) (string, error) {
	var settings []string
	for _, s := range []string{"sparseCheckout=false", "splitIndex=false", "ignoreStat=false", "fileMode=true", "symlinks=true"} {
		settings = append(settings, "-c", "core."+s)
	}
	cmd := git.Command(ctx, b.dir(), b.env, append(settings, args...)...)
	cmd.Env = append(cmd.Env, "GIT_DIR="+b.gitDir, "GIT_WORK_TREE="+b.dir(), "GIT_INDEX_FILE="+filepath.Join(b.scratch, "index"))
	return run(cmd, input)
}

func list(paths []string) (data []byte) {
	for _, path := range paths {
		data = append(append(data, path...), 0)
	}
	return data
}

func run(cmd *exec.Cmd, input []byte) (string, error) {
	cmd.Stdin = bytes.NewReader(input)
	out, err := git.Output(cmd)
	return strings.TrimRight(out, "\n"), err
}
