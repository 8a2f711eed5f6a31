package guide

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"agentd/internal/text"
)

// A header is front matter, by folded key. A value that is no list is a list of one.
type header map[string][]string

var (
	// A licence may stand in a comment before it, and YAML may also end in three dots.
	frontMatter = text.Pattern(`(?s)\A\s*(?:<!--(?:[^-]|-[^-])*-->\s*)*---+[ \t]*\n(|.*?\n)(?:---+|\.\.\.)[ \t]*(?:\n|\z)`)
	// unclosed is front matter without its last line. It ends at the first empty one.
	unclosed  = text.Pattern(`\A\s*---+[ \t]*\n((?:[ \t]*\S.*\n)+)`)
	headerKey = text.Pattern(`(?m)^["']?([A-Za-z][\w-]*)["']?[ \t]*:`)
	// Text pasted from a page has spaces that YAML does not know.
	oddSpaces = strings.NewReplacer("\u00a0", " ", "\u200b", "", "\t", "  ")
)

// splitHeader reads each key by itself, since the usual front matter is not valid
// YAML: Cursor writes globs: **/*.ts, and descriptions hold colons.
func splitHeader(content string) (h header, body string) {
	m := frontMatter().FindStringSubmatch(content)
	if m != nil {
		body = content[len(m[0]):]
	} else if m = unclosed().FindStringSubmatch(content); m != nil {
		body = content // where its keys end is a guess, so no text is dropped
	} else {
		return nil, strings.TrimSpace(content)
	}
	source := "\n" + strings.TrimLeft(oddSpaces.Replace(m[1]), "\n")
	indent := source[:len(source)-len(strings.TrimLeft(source, "\n "))]
	source = strings.ReplaceAll(source, indent, "\n")
	keys := headerKey().FindAllStringSubmatchIndex(source, -1)
	if len(keys) == 0 && strings.TrimSpace(source) != "" {
		return nil, strings.TrimSpace(content) // two rules around prose
	}
	h = header{}
	for i, at := range keys {
		end := len(source)
		if i+1 < len(keys) {
			end = keys[i+1][0]
		}
		h[text.Fold(source[at[2]:at[3]])] = values(source[at[1]:end])
	}
	return h, strings.TrimSpace(body)
}

// values reads what follows a key: as YAML if that gives text or a list, else as it stands.
func values(written string) (list []string) {
	var parsed struct{ Key yaml.Node }
	if yaml.Unmarshal([]byte("key: "+written), &parsed) == nil {
		switch n := parsed.Key; {
		case n.Tag == "!!null":
			return nil
		case n.Kind == yaml.ScalarNode && n.Style&yaml.TaggedStyle == 0:
			return []string{n.Value}
		case n.Kind == yaml.SequenceNode && n.Decode(&list) == nil:
			return list
		}
	}
	for line := range strings.Lines(written) {
		if line = strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(line), "- ")); line != "" {
			list = append(list, line)
		}
	}
	return list
}

// text returns the value of the first of the keys that has one.
func (h header) text(keys ...string) string {
	for _, key := range keys {
		if value := strings.TrimSpace(strings.Join(h[key], " ")); value != "" {
			return value
		}
	}
	return ""
}

// spelling returns the key that stands for want, which may be a slip away from it.
func (h header) spelling(want string) string {
	return cmp.Or(text.Slip(want, slices.Collect(maps.Keys(h))), want)
}

func (h header) is(key string, want bool) bool {
	words := map[bool][]string{true: {"true", "yes", "on", "1"}, false: {"false", "no", "off", "0"}}
	return slices.Contains(words[want], strings.ToLower(h.text(key)))
}
