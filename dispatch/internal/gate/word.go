package gate

import (
	"cmp"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// Words are matched as one string. These bytes give it structure; a word that
// holds one of them counts as dynamic.
const (
	gap      = "\x00" // between two words
	unknown  = "\x01" // stands for a dynamic word
	wildcard = "\x02" // an unquoted * in a rule
)

// A word is one argument as its program would receive it.
type word struct {
	text    string // without quotes; if dynamic, only what precedes the expansion
	marked  string // text, with each unquoted * as a wildcard
	written string // as it stands in the line, if it is a command's argument
	dynamic bool   // its value is known only when it runs
	glob    bool   // the shell may replace it by names of files
	braces  int    // unquoted ones that are open; syntax.SplitBraces takes minutes on many
}

func literal(s string) word { return word{text: s, marked: s} }

func readWord(w *syntax.Word) word {
	var out word
	if w == nil {
		return out
	}
	out.dynamic = len(w.Parts) > 1000 // joining them is quadratic
	out.read(w.Parts, false)
	if out.dynamic {
		out.text, _, _ = strings.Cut(out.text, "{")
	}
	if strings.ContainsAny(out.text, gap+unknown+wildcard) {
		return word{dynamic: true}
	}
	return out
}

func (w *word) read(parts []syntax.WordPart, quoted bool) {
	for _, part := range parts {
		if w.dynamic {
			return
		}
		switch p := part.(type) {
		case *syntax.Lit:
			w.unescape(p.Value, quoted)
		case *syntax.DblQuoted:
			w.read(p.Parts, true)
		case *syntax.SglQuoted:
			s, err := expand.Literal(&expand.Config{}, &syntax.Word{Parts: []syntax.WordPart{p}})
			w.text, w.marked, w.dynamic = w.text+s, w.marked+s, err != nil
		default:
			w.dynamic = true
		}
	}
}

func (w *word) unescape(s string, quoted bool) {
	var text, marked []byte
	for i := 0; i < len(s); i++ {
		c, mark := s[i], s[i]
		switch {
		case c == '\\' && i+1 < len(s) && (!quoted || strings.IndexByte("$`\"\\", s[i+1]) >= 0):
			i++
			c, mark = s[i], s[i]
		case quoted:
		case c == '{':
			w.braces++
		case c == '}':
			w.braces = max(0, w.braces-1)
		case w.braces > 0 && (c == ',' || strings.HasPrefix(s[i:], "..")):
			w.dynamic = true
		case c == '*':
			w.glob, mark = true, wildcard[0]
		case c == '?' || c == '[' && len(s) > 1:
			w.glob = true
		}
		text, marked = append(text, c), append(marked, mark)
	}
	w.text += string(text)
	w.marked += string(marked)
}

// readCall returns a simple command's assignments and its arguments.
func readCall(call *syntax.CallExpr) (assigns, args []word) {
	for _, a := range call.Assigns {
		assigns = append(assigns, readAssign(a))
	}
	for _, a := range call.Args {
		args = append(args, readWord(a))
	}
	return assigns, args
}

// readDecl returns the words of export, local and their kin.
func readDecl(decl *syntax.DeclClause) []word {
	words := []word{literal(decl.Variant.Value)}
	for _, a := range decl.Args {
		words = append(words, readAssign(a))
	}
	return words
}

func readAssign(a *syntax.Assign) word {
	w := readWord(a.Value)
	name := ""
	if a.Name != nil {
		name = a.Name.Value
	}
	if !a.Naked {
		name += "="
	}
	w.text, w.marked = name+w.text, name+w.marked
	w.dynamic = w.dynamic || a.Append || a.Index != nil || a.Array != nil
	return w
}

// join returns words in the form that patterns match.
func join(words []word) string {
	texts := make([]string, len(words))
	for i, w := range words {
		if texts[i] = w.text; w.dynamic {
			texts[i] = unknown
		}
	}
	return strings.Join(texts, gap)
}

// spellings returns words as plain text: as the line has them, and without quotes.
func spellings(words []word) []string {
	written := make([]string, len(words))
	unquoted := make([]string, len(words))
	for i, w := range words {
		written[i] = cmp.Or(w.written, w.text)
		unquoted[i] = w.text
		if w.dynamic {
			unquoted[i] = written[i]
		}
	}
	return []string{strings.Join(written, " "), strings.Join(unquoted, " ")}
}

func isOption(w word) bool { return strings.HasPrefix(w.text, "-") }

func isAssignment(w word) bool {
	name, _, ok := strings.Cut(w.text, "=")
	return ok && syntax.ValidName(name)
}
