package gate

import (
	"path"
	"slices"
	"strings"

	"agentd/internal/fspath"
)

// Confine tells the gate that commands now run in a sandbox. If that enforces all
// that the mode promises, they need no question. The mode alone does not do that:
// until this call, sandbox is as ask.
func (g *Gate) Confine(fully bool) {
	g.confined.Store(true)
	g.fullyConfined.Store(fully)
}

// Confined reports whether Confine has been called.
func (g *Gate) Confined() bool { return g.confined.Load() }

// FullyConfined reports whether the sandbox spares commands their questions.
func (g *Gate) FullyConfined() bool { return g.fullyConfined.Load() }

// readGuards are the deny and ask rules that name files not to be read. A sandbox
// cannot ask about a file, so it hides both kinds.
func (g *Gate) readGuards() []rule {
	return slices.DeleteFunc(slices.Concat(g.deny, g.ask), func(r rule) bool { return r.path == nil || !r.names(readFile) })
}

// Unreadable returns what a sandbox must hide for the rules' sake, in two forms: a
// test for paths in the workspace, and absolute globs. The globs leave out the
// patterns that match at any depth of the workspace.
func (g *Gate) Unreadable() (covers func(path string) bool, globs []string) {
	guards := g.readGuards()
	for _, r := range guards {
		globs = append(globs, r.path.absolute...)
		for _, glob := range r.path.relative {
			if !strings.Contains(strings.TrimSuffix(glob, "/**"), "**") {
				globs = append(globs, path.Join(fspath.Glob(g.root), glob))
			}
		}
	}
	return func(name string) bool {
		return slices.ContainsFunc(guards, func(r rule) bool { return r.path.match(name) })
	}, globs
}
