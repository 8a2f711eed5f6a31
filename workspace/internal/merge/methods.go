package merge

import (
	"slices"
	"strings"

	"agentd/workspace/internal/merge/outline"
)

// checkMethods refuses Go in which one side gives a type a field, and the other a method of that name.
func checkMethods(trees three[*outline.Tree], result *outline.Tree) *conflict {
	if !result.Language.SharesMemberNames {
		return nil
	}
	seen := map[string]bool{}
	for n := range result.Root.Fresh {
		owner, _, isMethod := strings.Cut(n.Name, ".")
		if !n.Is(outline.Declares) || !isMethod && memberPart(n.Item) < 0 || seen[owner] || len(seen) == maxLost {
			continue
		}
		seen[owner] = true
		if name := fieldAndMethod(result, owner); name != "" && fieldAndMethod(trees.ours, owner) == "" && fieldAndMethod(trees.theirs, owner) == "" {
			return &conflict{reason: "also declares " + quote(name), within: []string{owner}}
		}
	}
	return nil
}

// fieldAndMethod returns a name that a type has for both, or "".
func fieldAndMethod(tree *outline.Tree, owner string) string {
	fields := map[string]bool{}
	var methods []string
	for i, item := range tree.Root.Items {
		name, method, isMethod := strings.Cut(item.Name, ".")
		switch {
		case name != owner:
		case isMethod:
			methods = append(methods, method)
		case memberPart(item) >= 0:
			body := tree.Root.Node(i).View(memberPart(item))
			for j := range body.Items {
				for _, name := range fieldNames(body.Node(j)) {
					fields[name] = true
				}
			}
		}
	}
	if i := slices.IndexFunc(methods, func(name string) bool { return fields[name] }); i >= 0 {
		return methods[i]
	}
	return ""
}

// fieldNames returns the names in "Min, Max int", or the one that an embedded type gives.
func fieldNames(field outline.Node) []string {
	names := []string{field.Name[strings.LastIndexAny(field.Name, ".*")+1:]}
	for i := 1; i+1 < len(field.Parts) && string(field.Part(i)) == ","; i += 2 {
		names = append(names, string(field.Part(i+1)))
	}
	return names
}
