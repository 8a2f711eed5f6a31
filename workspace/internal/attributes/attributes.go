// Package attributes reads .gitattributes files for what they say about merging,
// line ends and encodings. It is given their contents, and opens no file.
package attributes

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/git-pkgs/gitignore"
)

// Driver is how a file is merged when both sides changed it.
type Driver int

// The drivers that git has built in. Any other name counts as MergeText, as it
// does for git where that driver is not set up.
const (
	MergeText   Driver = iota
	MergeUnion         // keep the lines of both sides
	MergeBinary        // always a conflict
)

// Set is what the attributes say about one path. The zero value says nothing.
type Set struct {
	Merge Driver
	// Text says that git converts the file's line ends, so they are no part of
	// its content. Verbatim says that they are: the attribute is "-text".
	Text, Verbatim bool
	// EOL is the line end that a checkout writes: "\n", "\r\n", or "" if not said.
	EOL string
	// Encoding is that of the file in a checkout, or "" if not said.
	Encoding string
}

// File is one parsed attributes file.
type File struct {
	rules  []rule
	macros map[string][]string
}

type rule struct {
	pattern *gitignore.Matcher
	states  []string // as written: name, -name, !name or name=value
}

// Parse reads the attributes file of the folder dir, which is "" for the root.
// Like git, it passes over lines that it cannot use.
func Parse(data []byte, dir string) *File {
	f := &File{macros: map[string][]string{}}
	for line := range strings.Lines(strings.TrimPrefix(string(data), "\ufeff")) {
		pattern, states := splitLine(strings.TrimSpace(line))
		name, isMacro := strings.CutPrefix(pattern, "[attr]")
		switch {
		case len(states) == 0 || pattern == "" || pattern[0] == '#' || pattern[0] == '!':
		case isMacro && dir == "":
			f.macros[name] = states
		case !isMacro:
			// The patterns are those of .gitignore, except that one which matches a
			// folder says nothing about the files in it. The second line sees to that.
			m := gitignore.New("")
			m.AddPatterns([]byte(pattern+"\n!*/\n"), dir)
			f.rules = append(f.rules, rule{m, states})
		}
	}
	return f
}

func splitLine(line string) (pattern string, states []string) {
	if quoted, err := strconv.QuotedPrefix(line); err == nil && line[0] == '"' {
		pattern, _ = strconv.Unquote(quoted)
		return pattern, strings.Fields(line[len(quoted):])
	}
	fields := strings.Fields(line)
	if len(fields) == 0 {
		return "", nil
	}
	return fields[0], fields[1:]
}

// The values of an attribute that has no "=".
const (
	on  = "\x00on"
	off = "\x00off"
)

// Lookup returns the attributes of path. The files come weakest first.
func Lookup(path string, files []*File) Set {
	values := lookup(path, files)
	var s Set
	switch values["merge"] {
	case "union":
		s.Merge = MergeUnion
	case "binary", off:
		s.Merge = MergeBinary
	}
	if encoding := values["working-tree-encoding"]; encoding != on && encoding != off {
		s.Encoding = encoding
	}
	if values["text"] == off {
		s.Verbatim = true
		return s
	}
	switch values["eol"] {
	case "lf":
		s.EOL = "\n"
	case "crlf":
		s.EOL = "\r\n"
	}
	s.Text = s.EOL != "" || values["text"] == on || values["text"] == "auto"
	return s
}

// lookup goes from the strongest rule to the weakest, and the first word on an
// attribute stands. That also ends a macro that names itself.
func lookup(path string, files []*File) map[string]string {
	macros := map[string][]string{"binary": {"-diff", "-merge", "-text"}}
	for _, f := range files {
		maps.Copy(macros, f.macros)
	}
	values := map[string]string{}
	var assign func(states []string)
	assign = func(states []string) {
		for _, state := range slices.Backward(states) {
			name, value := parseState(state)
			if _, decided := values[name]; decided {
				continue
			}
			values[name] = value
			if value == on {
				assign(macros[name])
			}
		}
	}
	for _, f := range slices.Backward(files) {
		for _, r := range slices.Backward(f.rules) {
			if r.pattern.MatchPath(path, false) {
				assign(r.states)
			}
		}
	}
	return values
}

func parseState(state string) (name, value string) {
	switch state[0] {
	case '-':
		return state[1:], off
	case '!':
		return state[1:], ""
	}
	if name, value, ok := strings.Cut(state, "="); ok {
		return name, value
	}
	return state, on
}
