package outline

import (
	"path"
	"strings"
)

// Language is a kind of text that has an outline.
type Language struct {
	// Name is how a message calls it.
	Name string
	// Closed says that a file sees only the names that it declares or imports.
	Closed bool
	// NeedsUses says that an unused import or variable is an error.
	NeedsUses bool
	// SharesMemberNames says that methods stand outside their type, and cannot have the name of a field.
	SharesMemberNames bool
	// Hooks says that a function named like "useState" may be a hook of React.
	Hooks bool
	// Code says that it is a programming language, and not data or prose.
	Code bool

	syntax syntax
	root   context
	// exact reports whether the text is valid, by a real parser where there is one. Without it, having an
	// outline is all that is checked.
	exact func(text []byte) bool
}

var (
	goLanguage       = &Language{Name: "Go", Code: true, NeedsUses: true, SharesMemberNames: true, syntax: code{golang{}}, exact: validGo}
	goModLanguage    = &Language{Name: "go.mod", syntax: code{goMod{}}, exact: validGoMod}
	pythonLanguage   = &Language{Name: "Python", Code: true, Closed: true, syntax: code{python{}}, exact: validPython}
	jsLanguage       = &Language{Name: "JavaScript", Code: true, Closed: true, Hooks: true, syntax: code{script{jsx: true}}, exact: validJSX}
	tsLanguage       = &Language{Name: "TypeScript", Code: true, Closed: true, Hooks: true, syntax: code{script{}}, exact: validScript}
	tsxLanguage      = &Language{Name: "TypeScript", Code: true, Closed: true, Hooks: true, syntax: code{script{jsx: true}}, exact: validJSX}
	rustLanguage     = &Language{Name: "Rust", Code: true, syntax: code{rust{}}}
	javaLanguage     = &Language{Name: "Java", Code: true, syntax: code{cLike{java: true}}}
	cLanguage        = &Language{Name: "C or C++", Code: true, syntax: code{cLike{}}}
	jsonLanguage     = &Language{Name: "JSON", syntax: code{jsonDialect{}}, exact: validJSON}
	tomlLanguage     = &Language{Name: "TOML", syntax: code{toml{}}, root: context{kind: Keys}, exact: validTOML}
	yamlLanguage     = &Language{Name: "YAML", syntax: yaml{}, root: context{kind: Keys}, exact: validYAML}
	markdownLanguage = &Language{Name: "Markdown", syntax: prose{}, root: context{kind: Prose, form: clause}}
	rstLanguage      = &Language{Name: "reStructuredText", syntax: prose{rst: true}, root: context{kind: Prose, form: clause}}
)

// For returns the language of a file by its name, or nil if it has none.
func For(file string) *Language {
	if name := path.Base(file); name == "go.mod" || name == "go.work" {
		return goModLanguage
	}
	switch strings.ToLower(path.Ext(file)) {
	case ".go":
		return goLanguage
	case ".py", ".pyi":
		return pythonLanguage
	case ".js", ".jsx", ".mjs", ".cjs":
		return jsLanguage
	case ".ts", ".mts", ".cts":
		return tsLanguage
	case ".tsx":
		return tsxLanguage
	case ".rs":
		return rustLanguage
	case ".java":
		return javaLanguage
	case ".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx":
		return cLanguage
	case ".json", ".jsonc":
		return jsonLanguage
	case ".toml":
		return tomlLanguage
	case ".yaml", ".yml":
		return yamlLanguage
	case ".md", ".markdown", ".mdx":
		return markdownLanguage
	case ".rst":
		return rstLanguage
	}
	return nil
}
