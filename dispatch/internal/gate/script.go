package gate

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"agentd/dispatch/internal/shell"
	"agentd/internal/fspath"
)

// A script is a command line, taken apart into what rules speak of.
type script struct {
	line  string
	parts []part
	// uncheckable says why no pattern may allow the line, if that is so.
	uncheckable string
	// broken is set if it does not parse. A shell would still run what comes
	// before the error, and may understand more than the parser does.
	broken bool
	// redirected are the files of all its redirections, also those within the workspace.
	redirected []opened
	background bool // it starts something with &
	// variables are what its assignments and loops set, each as name=value.
	variables []word
}

// A part is a simple command, or a redirection that leaves the workspace.
type part struct {
	assigns  []word
	args     []word // for a redirection, < or > and the file
	redirect bool
	harmless bool // needs no allow rule: a cd within the workspace, or a shell variable
}

func (p part) words() []word { return slices.Concat(p.assigns, p.args) }

// parseScript reads a line that is to run in root.
func parseScript(root, line string) *script {
	r := scriptReader{script: &script{line: strings.TrimSpace(line)}, source: line, root: root, dirs: []string{root}}
	if !shell.Parsable(line) {
		r.broken, r.uncheckable = true, "it is too long to check"
		return r.script
	}
	for stmt, err := range syntax.NewParser().StmtsSeq(strings.NewReader(line)) {
		if err != nil {
			r.broken, r.uncheckable = true, "it does not parse ("+err.Error()+")"
			continue
		}
		syntax.Walk(stmt, r.visit)
	}
	// In a loop, a later cd comes before an earlier redirection.
	for _, rd := range r.redirects {
		r.redirection(rd)
	}
	return r.script
}

type scriptReader struct {
	*script
	source    string // the line with its white space, which positions count
	root      string
	dirs      []string // every folder that the line may be in at some point
	left      bool     // it may be somewhere else as well
	redirects []*syntax.Redirect
}

func (r *scriptReader) visit(node syntax.Node) bool {
	switch n := node.(type) {
	case *syntax.Stmt:
		r.background = r.background || n.Background
	case *syntax.CallExpr:
		r.call(n)
	case *syntax.DeclClause:
		r.parts = append(r.parts, part{args: readDecl(n)})
	case *syntax.Redirect:
		r.redirects = append(r.redirects, n)
	case *syntax.Assign:
		r.variables = append(r.variables, readAssign(n))
	case *syntax.WordIter:
		for _, item := range n.Items {
			r.variables = append(r.variables, readAssign(&syntax.Assign{Name: n.Name, Value: item}))
		}
		if !shellVariable(n.Name.Value) {
			r.uncheckable = "its loop sets " + n.Name.Value
		}
	case *syntax.ParamExp:
		// These forms assign, or evaluate a value as code.
		if n.Excl || n.Index != nil || n.Slice != nil || n.Exp != nil &&
			(n.Exp.Op == syntax.OtherParamOps || n.Exp.Op == syntax.AssignUnset || n.Exp.Op == syntax.AssignUnsetOrNull) {
			r.uncheckable = "it has an expansion that can run code"
		}
	case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause, *syntax.CStyleLoop, *syntax.TestClause:
		r.uncheckable = "it has arithmetic or a [[ test, which can run code held in a variable"
	case *syntax.FuncDecl, *syntax.CoprocClause:
		r.uncheckable = "it defines a function or a coprocess"
	}
	return true
}

// shellVariable reports whether setting name is harmless. By custom, the
// variables that steer programs, such as PATH, are in capitals.
func shellVariable(name string) bool {
	return name == strings.ToLower(name) && !strings.HasSuffix(name, "_proxy") && !strings.HasPrefix(name, "npm_")
}

func (r *scriptReader) call(call *syntax.CallExpr) {
	var p part
	p.assigns, p.args = readCall(call)
	for i, a := range call.Args {
		p.args[i].written = r.written(a)
	}
	switch {
	case len(p.args) == 0:
		p.harmless = !slices.ContainsFunc(call.Assigns, func(a *syntax.Assign) bool {
			return a.Index != nil || a.Array != nil || !shellVariable(a.Name.Value)
		})
	case p.args[0].dynamic || p.args[0].glob:
		p.args[0] = word{dynamic: true}
		r.uncheckable = "the program's name is known only when it runs"
	case among(p.args[0].text, "cd pushd popd"):
		p.harmless = len(p.assigns) == 0 && len(p.args) == 2 && !isOption(p.args[1]) && r.enter(p.args[1])
		r.left = r.left || !p.harmless
	}
	r.parts = append(r.parts, p)
}

// written returns a word as it stands in the line.
func (r *scriptReader) written(w *syntax.Word) string {
	// Within backquotes, the parser's positions may be off.
	if from, to := w.Pos().Offset(), w.End().Offset(); from <= to && int(to) <= len(r.source) {
		return r.source[from:to]
	}
	return ""
}

// enter notes a change of folder, if it is sure to stay in the workspace.
func (r *scriptReader) enter(target word) bool {
	if !r.inside(target) || len(r.dirs) > 64 {
		return false
	}
	for _, dir := range r.dirs {
		r.dirs = append(r.dirs, resolve(dir, target.text))
	}
	return true
}

func (r *scriptReader) inside(target word) bool {
	if target.dynamic || target.glob || strings.HasPrefix(target.text, "~") || r.left && !filepath.IsAbs(target.text) {
		return false
	}
	return !slices.ContainsFunc(r.dirs, func(dir string) bool { return !fspath.Within(r.root, resolve(dir, target.text)) })
}

// resolve follows name from dir one element at a time, as the kernel would, as
// far as the files exist.
func resolve(dir, name string) string {
	if filepath.IsAbs(name) {
		dir = "/"
	}
	for element := range strings.SplitSeq(name, "/") {
		dir = filepath.Join(dir, element)
		target, err := os.Readlink(dir)
		if err != nil {
			continue
		}
		if end, err := filepath.EvalSymlinks(dir); err == nil {
			dir = end
		} else { // writing to a dangling link creates its target
			dir = fspath.From(filepath.Dir(dir), target)
		}
	}
	return dir
}

func (r *scriptReader) redirection(rd *syntax.Redirect) {
	op, target := direction(rd), readWord(rd.Word)
	duplicates := (rd.Op == syntax.DplIn || rd.Op == syntax.DplOut) && strings.Trim(target.text, "0123456789-") == ""
	if op != "" && !duplicates {
		target.written = r.written(rd.Word)
		r.redirected = append(r.redirected, opened{target, op == ">"})
	}
	switch {
	case rd.N != nil && strings.HasPrefix(rd.N.Value, "{"):
		r.uncheckable = "a redirection sets a variable"
	case op == "" || r.inside(target):
	case !target.dynamic && (duplicates || among(target.text, "/dev/null /dev/stdin /dev/stdout /dev/stderr")):
	case isProcess(rd.Word): // its commands are parts of their own
	case target.dynamic || target.glob || r.left && !filepath.IsAbs(target.text):
		r.uncheckable = "it redirects to a file that is known only when it runs"
	default:
		r.parts = append(r.parts, part{redirect: true, args: []word{literal(op), literal(filepath.Clean(target.text))}})
	}
}

// direction is < for a redirection that reads a file, > for one that may write
// it, and empty for a here-document.
func direction(rd *syntax.Redirect) string {
	switch rd.Op {
	case syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc:
		return ""
	case syntax.RdrIn, syntax.DplIn:
		return "<"
	}
	return ">"
}

func isProcess(w *syntax.Word) bool {
	_, ok := w.Parts[0].(*syntax.ProcSubst)
	return ok && len(w.Parts) == 1
}
