// Package fspath works on the text of file paths. It looks at no file, so links
// are the caller's to resolve.
package fspath

import (
	"path/filepath"
	"strings"
)

// From returns what name means in the folder dir. An absolute name stays as it is.
func From(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

// Absolute cleans an absolute path and drops a relative one, as the XDG
// specification asks of a variable's value.
func Absolute(name string) string {
	if !filepath.IsAbs(name) {
		return ""
	}
	return filepath.Clean(name)
}

// Within reports whether name is dir or lies under it.
func Within(dir, name string) bool {
	rel, err := filepath.Rel(dir, name)
	return err == nil && filepath.IsLocal(rel)
}

var globSigns = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`)

// Glob returns the glob that matches just name.
func Glob(name string) string { return globSigns.Replace(name) }
