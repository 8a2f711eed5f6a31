package gate

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentd/internal/fspath"
	"agentd/internal/text"
	"agentd/workspace"
)

// Path rules bind the files that a command line plainly opens: those of its
// redirections, and the operands of the usual file programs. That stops an agent
// which is refused read_file and reaches for cat. It cannot stop a program that
// finds its files by itself, such as grep -r or a script.
const (
	fileReaders = `cat tac head tail less more bat nl od xxd hexdump strings base64 cut sort uniq wc diff cmp paste
		column rev fold cp mv zcat ` + filters
	// The first operand of a filter is its program, unless an option gave that.
	filters     = "grep egrep fgrep rg sed awk gawk jq yq"
	fileWriters = "rm rmdir unlink shred mv tee touch truncate chmod"

	gitReaders = "show diff blame cat-file"

	maxFolders = 64
	maxGuesses = 256
)

// An opened is a word that names a file which the line reads or writes.
type opened struct {
	name   word
	writes bool
}

// openedBy returns the files that a simple command opens.
func openedBy(words []word) (files []opened) {
	program := path.Base(words[0].text)
	hasOption := func(prefixes ...string) bool {
		return slices.ContainsFunc(words[1:], func(w word) bool {
			return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(w.text, prefix) })
		})
	}
	operands := slices.DeleteFunc(slices.Clone(words[1:]), isOption)
	if among(program, filters) && len(operands) > 0 && !hasOption("-e", "-f", "--regexp", "--expression", "--file") {
		operands = operands[1:]
	}
	inPlace := program == "sed" && hasOption("-i", "-Ei", "-ri", "--in-place")
	for i, name := range operands {
		target := among(program, "cp install ln") && i == len(operands)-1
		switch {
		case program == "git" && i > 0 && among(operands[0].text, gitReaders):
			name.text = name.text[strings.IndexByte(name.text, ':')+1:] // as in HEAD:file
			files = append(files, opened{name, false})
		case program == "dd" && (strings.HasPrefix(name.text, "if=") || strings.HasPrefix(name.text, "of=")) && !name.dynamic:
			files = append(files, opened{literal(name.text[len("if="):]), name.text[0] == 'o'})
		// People who deny reading .venv still want its script to be sourced.
		case among(program, fileReaders) && !target, among(program, "source .") && workspace.Secret(name.text):
			files = append(files, opened{name, false})
		}
		if among(program, fileWriters) || inPlace || target {
			files = append(files, opened{name, true})
		}
	}
	return files
}

// accesses returns the line's use of files as calls of the file tools.
func (r *candidates) accesses() (calls []Call) {
	dirs := []string{r.root}
	files := r.redirected
	for _, words := range r.list {
		if among(words[0].text, "cd pushd") && len(words) == 2 && len(dirs) < maxFolders {
			dirs = append(dirs, r.locate(dirs, words[1], true)...)
		}
		files = append(files, openedBy(words)...)
	}
	for _, file := range r.withGuesses(files) {
		tool := readFile
		if file.writes {
			tool = writeFile
		}
		for _, name := range r.locate(dirs, file.name, !file.writes) {
			calls = append(calls, Call{Tool: tool, Path: fromRoot(r.root, name)})
			if real := resolve("/", name); real != name {
				calls = append(calls, Call{Tool: tool, Path: fromRoot(r.root, real)})
			}
		}
	}
	return calls
}

// withGuesses adds what the files whose names are known only later may be, as far
// as the line itself says: by its variables and braces, and by where a find starts.
func (r *candidates) withGuesses(files []opened) []opened {
	all := slices.Clone(files)
	for _, file := range files {
		if len(all) > maxCandidates || !file.name.dynamic && file.name.text != "{}" {
			continue
		}
		for _, name := range slices.Concat(r.expansions(file.name.written), r.searched) {
			all = append(all, opened{name, file.writes})
		}
	}
	return all
}

// varying is a variable, or a list in braces.
var varying = text.Pattern(`\$\{(\w+)\}|\$(\w+)|\{([^{}]*,[^{}]*)\}`)

// expansions returns the globs that a word becomes. What the line does not settle gives none.
func (r *candidates) expansions(written string) (globs []word) {
	pending := []string{strings.NewReplacer(`"`, "", "'", "").Replace(written)}
	for i := 0; i < len(pending); i++ {
		m := varying().FindStringSubmatch(pending[i])
		if m == nil {
			globs = append(globs, word{text: pending[i], glob: true, dynamic: pending[i] == ""})
			continue
		}
		values := strings.Split(m[3], ",")
		if name := m[1] + m[2]; name != "" {
			values = r.valuesOf(name)
		}
		for _, value := range values[:min(len(values), maxGuesses-len(pending))] {
			pending = append(pending, strings.Replace(pending[i], m[0], value, 1))
		}
	}
	return globs
}

func (r *candidates) valuesOf(variable string) []string {
	values := map[string][]string{"HOME": {"~"}, "PWD": {"."}}[variable]
	for _, set := range r.variables {
		if value, ok := strings.CutPrefix(set.text, variable+"="); ok && !set.dynamic {
			values = append(values, value)
		}
	}
	return values
}

// locate returns the absolute names that a word may stand for, in any of dirs.
func (r *candidates) locate(dirs []string, w word, mustExist bool) (names []string) {
	if w.dynamic {
		return nil
	}
	name := w.text
	if rest, ok := strings.CutPrefix(name, "~/"); ok && r.home != "" {
		name = filepath.Join(r.home, rest)
	}
	if filepath.IsAbs(name) {
		dirs = []string{"/"}
	}
	pattern := name
	if !w.glob {
		pattern = fspath.Glob(name)
	}
	for _, dir := range dirs {
		found, _ := filepath.Glob(filepath.Join(fspath.Glob(dir), pattern)) // the shell, too, takes a bad one as it stands
		// The shell's * passes over names that start with a dot.
		if w.glob && !strings.HasPrefix(filepath.Base(name), ".") {
			found = slices.DeleteFunc(found, func(f string) bool { return strings.HasPrefix(filepath.Base(f), ".") })
		}
		if len(found) == 0 && !mustExist {
			found = []string{filepath.Join(dir, name)}
		}
		names = append(names, found...)
	}
	return names
}

// opens reports whether a path guard covers one of a line's accesses. A rule
// against reading does not stop a write here: people deny reading build output
// that their commands must still replace.
func (r rule) opens(accesses []Call) bool {
	return slices.ContainsFunc(accesses, func(c Call) bool { return r.names(readFile) == (c.Tool == readFile) && r.binds(c) })
}
