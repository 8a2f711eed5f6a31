package gate

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"agentd/dispatch/internal/shell"
)

// A commandPattern is the inside of run_command(…). If it is one plain command
// or one redirection, it matches parts of a line, word by word. Anything else
// can only be compared with a whole line.
type commandPattern struct {
	text     string
	globs    []string // over joined words; any one may match
	redirect bool
	// texts are the pattern as Claude Code reads it: plain text, in which a * or a
	// space may also stand within quotes. A guard has this reading too.
	texts []string
	// wary, for an allow rule that is written for Claude Code, keeps a * from standing
	// for a command that find or a wrapper would run.
	wary bool
}

func parseCommandPattern(text string, guard bool) *commandPattern {
	p := &commandPattern{text: text}
	p.add(text)
	texts := []string{text}
	if prefix, ok := strings.CutSuffix(text, ":*"); ok { // Claude Code's way to write a prefix
		p.add(prefix + " *")
		texts = []string{prefix, prefix + " *"}
	}
	if guard {
		p.texts = texts
	}
	if plain := untypeset(text); guard && plain != text {
		retyped := parseCommandPattern(plain, guard)
		p.globs = append(p.globs, retyped.globs...)
		p.texts = append(p.texts, retyped.texts...)
	}
	if spaced := strings.ReplaceAll(text, ":* ", " * "); guard && spaced != text { // as in git:* push
		p.add(spaced)
		p.add(strings.TrimSuffix(spaced, ":*") + " *")
	}
	return p
}

func (p *commandPattern) add(text string) {
	if !shell.Parsable(text) {
		return
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil || len(file.Stmts) != 1 {
		return
	}
	var words []word
	stmt := file.Stmts[0]
	switch cmd := stmt.Cmd.(type) {
	case nil:
		if len(stmt.Redirs) == 1 && direction(stmt.Redirs[0]) != "" {
			words, p.redirect = []word{literal(direction(stmt.Redirs[0])), readWord(stmt.Redirs[0].Word)}, true
		}
	case *syntax.CallExpr:
		words = slices.Concat(readCall(cmd))
	case *syntax.DeclClause:
		words = readDecl(cmd)
	}
	if len(words) == 0 || stmt.Negated || stmt.Background || len(stmt.Redirs) > 0 && !p.redirect {
		return
	}
	marked := make([]string, len(words))
	for i, w := range words {
		if w.dynamic {
			return
		}
		marked[i] = w.marked
	}
	glob := strings.Join(marked, gap)
	p.globs = append(p.globs, glob)
	// A * that stands alone may stand for no word at all.
	if short, ok := strings.CutSuffix(glob, gap+wildcard); ok {
		p.globs = append(p.globs, short)
	}
	for _, g := range p.globs {
		if short := strings.ReplaceAll(g, gap+wildcard+gap, gap); short != g {
			p.globs = append(p.globs, short)
		}
	}
}

// covers reports whether the pattern, as an allow rule, covers a part. The
// program must be spelled as in the rule: /tmp/go is not go.
func (p *commandPattern) covers(pt part) bool {
	if p.redirect != pt.redirect {
		return false
	}
	args := withoutLimits(pt.args)
	readings := [][]word{pt.args, args}
	if len(args) > 1 && args[0].text == "xargs" && !isOption(args[1]) {
		args = append(slices.Clip(args[1:]), word{dynamic: true}) // more come from its input
		readings = append(readings, args)
	}
	if p.wary && p.hidesCommand(args) {
		return false
	}
	return slices.ContainsFunc(readings, func(args []word) bool {
		line := join(slices.Concat(pt.assigns, args))
		return slices.ContainsFunc(p.globs, func(glob string) bool { return matchGlob(glob, line) })
	})
}

// hidesCommand reports whether args may run or delete something that the pattern
// leaves to a *. Whoever allows "find *" is thinking of searches.
func (p *commandPattern) hidesCommand(args []word) bool {
	if len(args) == 0 {
		return false
	}
	program := path.Base(args[0].text)
	if among(program, "watch setsid ionice flock") {
		return p.text == program+" *" || p.text == program+":*"
	}
	return program == "find" && slices.ContainsFunc(args, func(w word) bool {
		return w.dynamic || w.glob || among(w.text, findRunners+" -delete") && !among(w.text, p.text)
	})
}

// A match is how well a deny rule fits.
type match int

const (
	differs  match = iota
	mayMatch       // it depends on a value that is known only when the line runs
	matches
)

// fits compares the pattern, as a deny rule, with one way to read a part. The
// folder that the program is in does not count.
func (p *commandPattern) fits(words []word) match {
	if slices.ContainsFunc(spellings(words), p.fitsText) {
		return matches
	}
	best := differs
	line := join(words)
	for _, glob := range p.globs {
		if matchGlob(glob, line) {
			return matches
		}
		if program, _, _ := strings.Cut(glob, gap); !strings.Contains(program, wildcard) {
			glob = baseProgram(glob)
		}
		if matchGlob(glob, baseProgram(line)) {
			return matches
		}
		if couldBecome(words, glob) {
			best = mayMatch
		}
	}
	return best
}

func (p *commandPattern) fitsText(command string) bool {
	return slices.ContainsFunc(p.texts, func(text string) bool { return matchStars(text, command) })
}

func baseProgram(joined string) string {
	program, _, _ := strings.Cut(joined, gap)
	return joined[strings.LastIndexByte(program, '/')+1:]
}

// couldBecome reports whether an expansion falls where the glob has fixed
// words, and all that precedes it agrees with them.
func couldBecome(words []word, glob string) bool {
	head, _, _ := strings.Cut(glob, wildcard)
	expanded := false
	for i, want := range strings.Split(strings.TrimSuffix(head, gap), gap) {
		if i >= len(words) || want == "" {
			return false
		}
		w := words[i]
		switch {
		case w.dynamic:
			return i == 0 || strings.HasPrefix(want, w.text)
		case w.text == want || i == 0 && path.Base(w.text) == want:
		case w.glob:
			if ok, _ := path.Match(w.text, want); !ok {
				return false
			}
			expanded = true
		default:
			return false
		}
	}
	return expanded
}

// fitsLine compares a deny rule that is no plain command, such as "curl * | sh",
// with the text of a line. White space does not count. A rule that starts with *
// is about no program, so it is for here-documents and redirections too.
func (p *commandPattern) fitsLine(line string) bool {
	if len(p.globs) > 0 {
		return strings.HasPrefix(p.text, "*") && p.fitsText(line)
	}
	squeeze := func(s string) string { return strings.Join(strings.Fields(s), "") }
	return matchStars("*"+squeeze(strings.ReplaceAll(p.text, ":*", "*"))+"*", squeeze(line))
}

// matchGlob matches s against fixed pieces with wildcards between them.
func matchGlob(glob, s string) bool {
	piece, glob, more := strings.Cut(glob, wildcard)
	if !more {
		return s == piece
	}
	s, ok := strings.CutPrefix(s, piece)
	for ok {
		if piece, glob, more = strings.Cut(glob, wildcard); !more {
			return strings.HasSuffix(s, piece)
		}
		_, s, ok = strings.Cut(s, piece)
	}
	return false
}
