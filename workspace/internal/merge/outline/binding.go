package outline

import (
	"slices"
	"strings"
)

// BindsInside returns the variables that an item's header gives to its body:
// parameters, a receiver, those of a loop, and what follows Python's "as".
func (lang *Language) BindsInside(n Node) (names []string) {
	for i, p := range n.Parts {
		switch token := n.token(i); {
		case p.List != nil && (p.List.Kind() == Parameters || lang.opensHeader(n, i)):
			for j := range p.List.Items {
				names = append(names, lang.targets(n.View(i).Node(j), 0)...)
			}
		case n.token(i+1) == "=>" && isName(token) && lang != rustLanguage:
			names = append(names, token)
		case token == "=>" && lang == rustLanguage: // an arm of a match
			names = append(names, lang.targets(n, 0)...)
		case token == "lambda" && lang == pythonLanguage:
			names = append(names, lang.targets(n, i+1)...)
		case token == ":=" && (lang == pythonLanguage || strings.HasPrefix(n.Name, "case ")):
			names = append(names, n.token(i-1))
		case token == "as" && lang == pythonLanguage && !n.Is(Import):
			names = append(names, n.token(i+1))
		case token == "for" && !lang.Hooks && lang != javaLanguage && lang != cLanguage,
			oneOf(token, " if switch ") && lang == goLanguage:
			if bound := lang.targets(n, i+1); lang != goLanguage || n.token(i+2*len(bound)) == ":=" {
				names = append(names, bound...)
			}
		}
	}
	return names
}

// opensHeader reports whether part i is in the parentheses of a function, a loop or
// a "catch", in a language where those look like the parentheses of a call.
func (lang *Language) opensHeader(n Node, i int) bool {
	if n.token(i-1) != "(" || lang == goLanguage || lang == pythonLanguage || lang == rustLanguage {
		return false
	}
	isBody := i+3 < len(n.Parts) && n.Parts[i+3].List != nil && n.Parts[i+3].List.Kind() == Block
	isFunction := isBody || oneOf(n.token(i+2), " => -> ") || lang.Hooks && n.token(i+2) == ":" && n.Is(Signature|Declares)
	return isFunction && !oneOf(n.token(i-2), " if while switch with synchronized ")
}

// BindsAfter returns the variables that a statement gives to those after it.
func (lang *Language) BindsAfter(n Node) (names []string) {
	switch first := n.token(0); {
	case n.Is(Signature | Import):
	case lang == pythonLanguage: // a block is no scope
		if n.Is(Assigns) && !strings.ContainsAny(n.Name, ".[") {
			names = lang.targets(n, 0)
		}
		for body := range n.Views {
			for i := 0; i < len(body.Items) && body.Kind() == Block; i++ {
				names = append(names, lang.BindsAfter(body.Node(i))...)
			}
		}
		return append(names, lang.BindsInside(n)...)
	case lang != goLanguage && oneOf(first, " const let var "):
		return lang.targets(n, 0)
	case n.Is(Unique) && n.Is(Declares|Assigns) && !strings.Contains(n.Name, "."):
		return strings.Split(n.Name, ", ")
	}
	return nil
}

// targets returns the names in the pattern that starts at part i, such as "a, b" or "{ a, b: [c] }".
func (lang *Language) targets(n Node, i int) (names []string) {
	for ; i < len(n.Parts) && !oneOf(n.token(i), " : = := => if in of ; { ") || n.token(i) == "{" && lang.Hooks; i++ {
		if n.Parts[i].List == nil {
			if isName(n.token(i)) && n.Parts[i].Class == Word && !oneOf(n.token(i), " const let var mut final async private protected public readonly ") {
				names = append(names, n.token(i))
			}
			continue
		}
		for j := range n.Parts[i].List.Items {
			entry := n.View(i).Node(j)
			if entry.token(1) == ":" { // the key that it is taken from
				names = append(names, lang.targets(entry, 2)...)
			} else {
				names = append(names, lang.targets(entry, 0)...)
			}
		}
	}
	switch {
	case len(names) < 2 || slices.Contains([]string{":=", "in", "of"}, n.token(i)):
	case lang == goLanguage: // the rest is a type
		return names[:1]
	case lang == javaLanguage || lang == cLanguage:
		return names[len(names)-1:]
	}
	return names
}

// token returns the text of part i, or "" if there is none or it is a list.
func (n Node) token(i int) string {
	if i < 0 || i >= len(n.Parts) || n.Parts[i].List != nil {
		return ""
	}
	return view(n.Part(i))
}
