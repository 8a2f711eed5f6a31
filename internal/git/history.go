package git

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"agentd/internal/fspath"
)

// A Repository is the folder at the top of a checkout. Where there is no repository
// or no git, it holds nothing, and that is no error.
type Repository string

// A Version names a file in a commit, or in the index if Commit is empty.
type Version struct{ Commit, Path string }

// Read returns the content of those versions that exist, from one run of git.
func (r Repository) Read(versions []Version) map[Version][]byte {
	versions = slices.DeleteFunc(slices.Clone(versions), func(v Version) bool { return strings.ContainsAny(v.Path, "\r\n") })
	if len(versions) == 0 {
		return nil
	}
	var names strings.Builder
	for _, v := range versions {
		names.WriteString(v.Commit + ":" + v.Path + "\n")
	}
	out := r.git(names.String(), "cat-file", "--batch=%(objectsize) %(objecttype)")
	found := map[Version][]byte{}
	for _, v := range versions {
		var header []byte
		header, out, _ = bytes.Cut(out, []byte("\n"))
		number, kind, _ := strings.Cut(string(header), " ")
		size, err := strconv.Atoi(number)
		if err != nil || size >= len(out) {
			continue // git has repeated the name, and called it missing
		}
		if kind == "blob" {
			found[v] = out[:size:size]
		}
		out = out[size+1:]
	}
	return found
}

// Branch returns the branch that is checked out, or "" for none. Every batch asks,
// so it starts git only where the references are not plain text.
func (r Repository) Branch() string {
	dir := filepath.Join(string(r), ".git")
	if pointer, err := os.ReadFile(dir); err == nil { // a linked worktree, or a submodule
		dir = fspath.From(string(r), strings.TrimSpace(strings.TrimPrefix(string(pointer), "gitdir:")))
	}
	head, _ := os.ReadFile(filepath.Join(dir, "HEAD"))
	name := strings.TrimPrefix(strings.TrimSpace(string(head)), "ref: ")
	if name == "refs/heads/.invalid" { // all that the file ever says in a reftable repository
		name = strings.TrimSpace(string(r.git("", "symbolic-ref", "--quiet", "HEAD")))
	}
	if branch, ok := strings.CutPrefix(name, "refs/heads/"); ok {
		return branch
	}
	return ""
}

// A Tip is where a branch ends, or a stash.
type Tip struct {
	Commit string
	Name   string // such as main or stash@{0}
	Stash  bool
}

// Tips returns the local branches and the stashes.
func (r Repository) Tips() (tips []Tip) {
	for line := range strings.Lines(string(r.git("", "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/stash"))) {
		commit, ref, _ := strings.Cut(strings.TrimSpace(line), " ")
		if name, ok := strings.CutPrefix(ref, "refs/heads/"); ok {
			tips = append(tips, Tip{Commit: commit, Name: name})
			continue
		}
		for i, commit := range strings.Fields(string(r.git("", "rev-list", "--walk-reflogs", ref, "--"))) {
			tips = append(tips, Tip{Commit: commit, Name: "stash@{" + strconv.Itoa(i) + "}", Stash: true})
		}
	}
	return tips
}

// ForkPoint returns the last commit that HEAD shares with another, or "".
func (r Repository) ForkPoint(commit string) string {
	return strings.TrimSpace(string(r.git("", "merge-base", "HEAD", commit)))
}

func (r Repository) git(input string, args ...string) []byte {
	if _, err := os.Lstat(string(r) + "/.git"); err != nil {
		return nil
	}
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "GIT_") })
	env = append(env, "GIT_NO_LAZY_FETCH=1") // a partial clone would go to the network
	cmd := Command(context.Background(), string(r), env, args...)
	cmd.Stdin = strings.NewReader(input)
	out, _ := cmd.Output()
	return out
}
