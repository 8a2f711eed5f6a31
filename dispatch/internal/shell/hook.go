package shell

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"agentd/internal/fspath"
	"agentd/internal/text"
)

// maxNeighbours is the largest folder that is taken for a script's library.
const maxNeighbours = 200

// launcher matches the words that come before the script in a command.
var launcher = text.Pattern(`^((ba|z|da|k)?sh|fish|source|\.|env|exec|command|nice|nohup|timeout|xargs|` +
	`python[0-9.]*|node|deno|bun|tsx|npx|ruby|perl|php|lua|g?awk|jq|uv|poetry|go|run|[0-9.]+[smh]?)$`)

// hookScripts makes a hook run the real tree's scripts. Where the view has its
// own version of one, the real one is put beside it under another name for as
// long as the hook runs. To run it from the real tree instead would send
// `cd "$(dirname "$0")/.."` to the user's own files.
type hookScripts struct {
	view *View
	disk *tree
	made []string // in the view
	err  error
}

func (s *hookScripts) clear() {
	for _, name := range s.made {
		_ = s.view.tree.root.RemoveAll(name)
	}
	if s.disk != nil {
		s.disk.close()
	}
}

// line returns the command line with its scripts replaced.
func (s *hookScripts) line(line string, depth int) string {
	var edits []splice
	cwd := s.view.dir
	walkLine(line, func(node syntax.Node) {
		call, ok := node.(*syntax.CallExpr)
		if !ok {
			return
		}
		previous := ""
		for i, w := range call.Args {
			arg, known := s.value(w, line, cwd)
			name, replacement := fspath.From(cwd, arg), arg
			switch {
			case !known:
				return
			case i == 1 && previous == "cd":
				cwd = name
				return
			case i > 0 && (strings.HasPrefix(arg, "-") || syntax.ValidName(strings.Split(arg, "=")[0]) && strings.Contains(arg, "=")):
				previous = arg
				continue
			case strings.HasPrefix(previous, "-") && strings.HasSuffix(previous, "c") && depth < 4:
				replacement = s.line(arg, depth+1)
			case i > 0 || strings.Contains(arg, "/"):
				if staged := s.script(filepath.Clean(name)); staged != "" {
					replacement = staged
				}
			}
			if replacement != arg {
				edits = append(edits, splice{int(w.Pos().Offset()), int(w.End().Offset()), quote(replacement)})
			}
			// What follows the script is data, which the hook is to see as the task
			// left it. "pipefail" after -o is not the script yet.
			if arg != "cd" && !launcher().MatchString(path.Base(arg)) && (!strings.HasPrefix(previous, "-") || strings.ContainsAny(arg, "/. ")) {
				return
			}
			previous = arg
		}
	})
	return spliced(line, edits)
}

// value expands a word, if it depends on nothing but where the workspace is.
func (s *hookScripts) value(w *syntax.Word, line, cwd string) (string, bool) {
	dir := s.view.dir
	fields, err := expand.Fields(&expand.Config{
		Env:     expand.ListEnviron("CLAUDE_PROJECT_DIR="+dir, "AGENTD_PROJECT_DIR="+dir, "PWD="+cwd, "IFS="),
		NoUnset: true,
		CmdSubst: func(out io.Writer, sub *syntax.CmdSubst) (err error) {
			switch strings.Trim(line[sub.Pos().Offset():sub.End().Offset()], "$()` ") {
			case "git rev-parse --show-toplevel":
				_, err = io.WriteString(out, dir)
			case "pwd":
				_, err = io.WriteString(out, cwd)
			default:
				err = errors.ErrUnsupported
			}
			return err
		},
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return "", errors.ErrUnsupported },
	}, w)
	if err != nil || len(fields) != 1 {
		return "", false
	}
	return fields[0], true
}

// script returns what to run in place of name, or "" if name will do.
func (s *hookScripts) script(name string) string {
	v := s.view
	root := v.runner.ws.Root()
	rel, inside := strings.CutPrefix(name, v.dir+"/")
	if !inside || s.err != nil || v.tree.borrowed(rel) {
		return ""
	}
	if s.disk == nil {
		if s.disk, s.err = openTree(root, relocation{}); s.err != nil {
			return ""
		}
	}
	v.tree.forget()
	real, err := filepath.EvalSymlinks(filepath.Join(root, rel))
	if err != nil {
		if _, err := v.tree.root.Lstat(rel); err != nil {
			return ""
		}
		return filepath.Join(v.scratch, "not-in-the-real-tree", rel)
	}
	if info, err := os.Stat(real); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	target, inside := strings.CutPrefix(real, root+"/")
	linksIntact := true
	for at := rel; at != "." && real != filepath.Join(root, rel); at = path.Dir(at) {
		linksIntact = linksIntact && s.same(at)
	}
	switch {
	case linksIntact && (!inside || v.tree.borrowed(target) || s.same(target) && s.sameNeighbours(target)):
		return ""
	case !inside:
		return real
	}
	staged, err := s.stage(target)
	s.err = err
	return staged
}

func (s *hookScripts) same(name string) bool {
	a, errA := s.disk.read(name)
	b, errB := s.view.tree.read(name)
	return errA == nil && errB == nil && sameFile(a, b)
}

// neighbours returns the real entries beside a script, which it may source or
// import. The root and ignored folders hold too much else to count.
func (s *hookScripts) neighbours(script string) []fs.DirEntry {
	dir := path.Dir(script)
	if dir == "." || s.view.runner.ws.Ignored(dir, true) {
		return nil
	}
	if entries := s.disk.list(dir); len(entries) <= maxNeighbours {
		return entries
	}
	return nil
}

func (s *hookScripts) sameNeighbours(script string) bool {
	dir, real := path.Dir(script), s.neighbours(script)
	return real == nil || !slices.ContainsFunc(slices.Concat(real, s.view.tree.list(dir)), func(e fs.DirEntry) bool {
		return !s.same(path.Join(dir, e.Name()))
	})
}

// stage copies a real script, with its neighbours if it has any, to the depth
// in the view at which it belongs.
func (s *hookScripts) stage(script string) (string, error) {
	t, dir, temp := s.view.tree, path.Dir(script), ".agentd-hook-"+rand.Text()
	entries := s.neighbours(script)
	home := dir
	if entries != nil {
		home = path.Dir(dir)
	}
	if !t.isDir(home) { // the task removed it
		home = "."
	}
	top := path.Join(home, temp)
	staged, copies := path.Join(top, path.Base(script)), map[string]string{}
	if entries == nil {
		top += "-" + path.Base(script)
		staged, copies[top] = top, script
	}
	s.made = append(s.made, top)
	if entries != nil {
		if err := t.root.Mkdir(top, 0o700); err != nil {
			return "", err
		}
	}
	for _, e := range entries {
		from, to := path.Join(dir, e.Name()), path.Join(top, e.Name())
		if !e.IsDir() {
			copies[to] = from
		} else if err := t.root.Symlink(filepath.Join(s.view.dir, from), to); err != nil {
			return "", err
		}
	}
	for to, from := range copies {
		f, err := s.disk.read(from)
		if err == nil && f != nil {
			err = t.create(to, f)
		}
		if err != nil {
			return "", err
		}
	}
	return filepath.Join(s.view.dir, staged), nil
}
