package merge

import (
	"bytes"
	"reflect"
	"slices"
	"strings"

	"agentd/internal/text"
	"agentd/workspace/internal/merge/outline"
)

// A program declares some names in strings: its flags, its routes and the keys of its
// records. If both sides claim one, the program fails as it starts, or one side's code is never reached.

// checkClaims refuses two additions to a list that claim one flag or route, and do not count as one.
func (l *listMerge) checkClaims(ours, theirs []*unit) {
	if !l.trees.ours.Language.Code || l.ours.Separator() != "" {
		return
	}
	claimed := map[claim]uint64{}
	eachClaim(theirs, func(c claim, t *unit) { claimed[c] = t.hash })
	if len(claimed) == 0 {
		return
	}
	eachClaim(ours, func(c claim, o *unit) {
		hash, ok := claimed[c]
		switch {
		case ok && hash == o.hash:
			l.refuse(&conflict{reason: "adds " + quote(c.name) + " at another place", ours: o.node().Code()})
		case ok:
			l.refuse(&conflict{reason: "adds " + quote(c.name) + " in another form", ours: o.node().Code()})
		}
	})
}

// claim is a flag or a route, and what declares it. Two of one name may stand together
// if they are declared differently, as for "GET" and "POST".
type claim struct {
	by, name string
	on       uint64 // see setter
}

func eachClaim(units []*unit, visit func(claim, *unit)) {
	for _, u := range units {
		if !u.isOwn() {
			continue
		}
		for i := u.first; i <= u.main; i++ {
			for _, c := range claimsOf(u.side.View, i) {
				c.on = u.side.setter(i)
				visit(c, u)
			}
		}
	}
}

// setter identifies the statement that last set the variable with which item i starts.
// One name may stand for the parser of one command, and then for that of the next.
func (s *side) setter(i int32) uint64 {
	const reach = 200 // statements
	variable := string(s.Node(int(i)).Part(0))
	for j := i - 1; j >= max(0, i-reach) && !s.Items[i].Is(outline.Assigns); j-- {
		switch {
		case s.Items[j].Name != variable || !s.Items[j].Is(outline.Assigns):
		case s.from[j] == absent:
			return s.Items[j].Hash
		case slices.ContainsFunc(s.Items[max(0, j-reach):j], func(it *outline.Item) bool { return it.Name == variable }):
			return uint64(s.from[j]) + 1
		}
	}
	return 0
}

// claimsOf returns what item i declares with a string.
func claimsOf(v outline.View, i int32) []claim {
	switch n := v.Node(int(i)); {
	case isTag(n, len(n.Parts)-1):
		return tagClaims(n.Part(len(n.Parts) - 1))
	case firstTag(n) == 0:
		return attributeClaims(n.View(1))
	case hasBlock(n.Item):
		return nil
	default:
		return callClaims(n, ownerOf(v, i))
	}
}

// ownerOf returns the name of what item i decorates, or "".
func ownerOf(v outline.View, i int32) string {
	next := slices.IndexFunc(v.Items[i:], func(it *outline.Item) bool { return !it.Is(outline.Attached) })
	if next <= 0 {
		return ""
	}
	return v.Items[int(i)+next].Name
}

// attributeClaims returns the path of a JSX element such as <Route path="/a" />.
func attributeClaims(attributes outline.View) (all []claim) {
	for i, item := range attributes.Items {
		if item.Name == "path" && len(item.Parts) == 3 {
			all = append(all, claim{by: item.Name, name: unquote(attributes.Node(i).Part(2))})
		}
	}
	return all
}

// isTag reports whether a part is the tag of a field in a Go struct.
func isTag(n outline.Node, part int) bool {
	return n.Is(outline.Signature) && part == len(n.Parts)-1 && bytes.HasSuffix(n.Code(), []byte("\"`"))
}

// tagClaims returns the keys under which a field of a Go struct is written.
func tagClaims(tag []byte) (all []claim) {
	for _, format := range []string{"json", "yaml", "toml", "xml", "db", "env", "form", "mapstructure", "short", "long"} {
		key, _, _ := strings.Cut(reflect.StructTag(bytes.Trim(tag, "`")).Get(format), ",")
		if key != "" && key != "-" {
			all = append(all, claim{by: format, name: key})
		}
	}
	return all
}

// callClaims reads the strings among the arguments of a statement's last call.
// The flags of a decorator are those of its owner alone.
func callClaims(n outline.Node, owner string) (all []claim) {
	list := len(n.Parts) - 1
	for list >= 0 && n.Parts[list].List == nil {
		list--
	}
	if list < 2 || n.Parts[list].List.Kind() != outline.Arguments {
		return nil
	}
	callee := string(n.Text[n.Parts[0].Start:n.Parts[list-2].End])
	method := strings.ToLower(string(n.Part(list - 2)))
	arguments := n.View(list)
	for i, item := range arguments.Items {
		if len(item.Parts) != 1 || item.Parts[0].Class != outline.Literal {
			continue
		}
		text := unquote(arguments.Node(i).Part(0))
		switch {
		case n.Is(outline.Attached) && isRouter(method) && strings.HasPrefix(text, "/"):
			return []claim{{by: string(n.Code()), name: text}}
		case flagIn(text) != "" && (strings.Contains(method, "option") || strings.Contains(method, "argument")):
			all = append(all, claim{by: owner + callee, name: flagIn(text)})
		case isRouter(method) && strings.Contains(text, "/") && i == 0 && endsWithHandler(arguments) && !n.Is(outline.Assigns|outline.Declares):
			return []claim{{by: callee, name: routeVariable().ReplaceAllString(text, "*")}}
		case (strings.Contains(callee, "flag.") || strings.Contains(callee, "Flags().")) && len(arguments.Items) > 2:
			set := callee[strings.LastIndexByte(callee, ' ')+1 : len(callee)-len(method)]
			all = append(all, claim{by: set, name: text}) // Go's have no dash
			hasLetter := strings.HasSuffix(callee, "P") && len(all) == 1
			if !hasLetter {
				return slices.DeleteFunc(all, func(c claim) bool { return c.name == "" })
			}
		}
	}
	return all
}

// endsWithHandler tells a route from a request to it, which ends with data.
func endsWithHandler(arguments outline.View) bool {
	last := arguments.Node(len(arguments.Items) - 1)
	return len(arguments.Items) > 1 && last.Is(outline.Positional) && !bytes.ContainsAny(last.Code()[:1], "{[\"'`")
}

// routeVariable matches what stands for any value in a route: ":id" or "{id}".
var routeVariable = text.Pattern(`:\w+|\{\w+\}`)

func isRouter(method string) bool {
	return strings.HasSuffix(method, "mapping") || slices.Contains([]string{"route", "handle", "handlefunc", "get", "post", "put", "patch", "delete"}, method)
}

// flagIn returns the flag that a string such as "-f, --force" starts with, or "".
func flagIn(text string) string {
	text = strings.Trim(text, "\"'`")
	if len(text) < 2 || text[0] != '-' {
		return ""
	}
	return text[:strings.IndexAny(text+" ", ", =")]
}

func unquote(literal []byte) string { return string(bytes.Trim(literal, "\"'`")) }
