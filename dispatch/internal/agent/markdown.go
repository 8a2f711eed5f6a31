package agent

import (
	"errors"
	"slices"
	"strings"

	"agentd/internal/text"
)

// keyLine also takes the slips that make YAML invalid: no space after the
// colon, an equals sign, a full-width colon, Markdown emphasis.
var keyLine = text.Pattern(`^([ \t]*)["'*]*([A-Za-z][\w-]*(?: [Tt]ools)?)["'*]*[ \t]*[:=：][ \t]*(.*)$`)

// lineKey returns the folded key of a line that is not indented.
func lineKey(line string) string {
	// Every line of a prompt may come here, and the expression is slow.
	if head := line[:min(len(line), 48)]; !strings.Contains(head, ":") && !strings.Contains(head, "=") && !strings.Contains(head, "：") {
		return ""
	}
	if m := keyLine().FindStringSubmatch(line); m != nil && m[1] == "" {
		return text.Fold(m[2])
	}
	return ""
}

func isRule(line string) bool {
	line = strings.TrimRight(line, " \t")
	return len(line) >= 3 && strings.Trim(line, "-") == ""
}

func isFence(line string) bool { return strings.HasPrefix(line, "```") }

// restricts reports whether text has a line that would limit an agent's tools
// if it stood in front matter.
func restricts(content string) bool {
	return slices.ContainsFunc(strings.Split(content, "\n"), func(line string) bool { return isLimit(lineKey(line)) })
}

func parseMarkdown(content string) (*document, error) {
	written := strings.Split(strings.TrimSpace(content), "\n")
	// Text pasted from a page has spaces that would make "tools" another key.
	lines := strings.Split(strings.ReplaceAll(strings.ReplaceAll(strings.TrimSpace(content), "\u00a0", " "), "\u200b", ""), "\n")
	unfence(lines)
	start, ok := headerStart(lines)
	if !ok {
		return &document{body: strings.TrimSpace(content), bare: true}, nil
	}
	end := headerEnd(lines, start)
	if end < 0 {
		return nil, errors.New("has front matter that never ends; close it with a --- line")
	}
	header, body := slices.DeleteFunc(slices.Clone(lines[start:end]), isRule), written[end+1:]
	// A file pasted from a chat is wrapped in a code fence.
	if last := len(body) - 1; isFence(lines[0]) && last >= 0 && isFence(body[last]) {
		body = body[:last]
	}
	doc := &document{body: strings.TrimSpace(strings.Join(body, "\n"))}
	if doc.header, ok = parseYAML(strings.Join(header, "\n")); !ok || swallowsLimit(header, doc.header) {
		if doc.header = salvage(header); len(doc.header) > 0 {
			doc.warnings = []string{"the front matter is not valid YAML, and was read key by key"}
		}
	}
	if len(doc.header) == 0 {
		doc.body, doc.bare = strings.TrimSpace(content), true
	}
	return doc, nil
}

// unfence turns a YAML code block that opens a file into front matter.
func unfence(lines []string) {
	open := slices.IndexFunc(lines, func(line string) bool { return line != "" && line[0] != '#' })
	if open < 0 || open+1 == len(lines) || !isFence(lines[open]) || lineKey(lines[open+1]) != "name" {
		return
	}
	if n := slices.IndexFunc(lines[open+1:], isFence); n >= 0 {
		lines[open], lines[open+1+n] = "---", "---"
	}
}

// swallowsLimit catches valid YAML in which a stray quote hides a tools line.
func swallowsLimit(lines []string, header mapping) bool {
	return slices.ContainsFunc(lines, func(line string) bool {
		key := lineKey(line)
		_, found := header.get(key)
		return isLimit(key) && !found
	})
}

// headerStart allows for a title or a comment before the front matter, and
// for a missing first line.
func headerStart(lines []string) (int, bool) {
	if isRule(lines[0]) {
		return 1, true
	}
	if key := lineKey(lines[0]); key == "name" || key == "description" {
		return 0, true
	}
	for i := 1; i < min(len(lines)-1, 30); i++ {
		if !isRule(lines[i]) {
			continue
		}
		next := lines[i+1]
		if next == "" && i+2 < len(lines) {
			next = lines[i+2]
		}
		// A fence further down holds an example, not this file's own header.
		return i + 1, isKnown(lineKey(next)) && !slices.ContainsFunc(lines[1:i], isFence)
	}
	return 0, false
}

// headerEnd goes on past a rule that merely interrupts the front matter, since
// stopping there would lose the limits that follow.
func headerEnd(lines []string, start int) int {
	end := -1
	limited := false
	for i := start; i < len(lines); i++ {
		switch line := lines[i]; {
		case isRule(line) || line == "..." && end < 0:
			if end < 0 || limited {
				end = i
			}
			limited = false
		case end >= 0 && (isFence(line) || strings.HasPrefix(line, "#")):
			return end
		case end >= 0 && isLimit(lineKey(line)) && line[0] >= 'a':
			limited = true
		}
	}
	return end
}

// A block is a key and the lines that belong to it.
type block struct {
	key    string
	indent string
	lines  []string // the first is what follows the colon
}

// salvage reads front matter that is not YAML, one key at a time. Prose runs on
// until the next key that we know, so that an example's `user:` stays in it.
func salvage(lines []string) mapping {
	var blocks []*block
	for _, line := range lines {
		var last *block
		if len(blocks) > 0 {
			last = blocks[len(blocks)-1]
		}
		if m := keyLine().FindStringSubmatch(line); m != nil && (last == nil || last.endsAt(m[1], m[2])) {
			blocks = append(blocks, &block{m[2], m[1], []string{m[3]}})
		} else if last != nil {
			last.lines = append(last.lines, strings.TrimPrefix(line, last.indent))
		}
	}
	var header mapping
	for _, b := range blocks {
		header = append(header, pair{b.key, b.value()})
	}
	return header
}

func (b *block) endsAt(indent, key string) bool {
	prose := text.Fold(b.key) == "description"
	if len(indent) > len(b.indent) {
		// Indented by mistake, unless the key above can hold it.
		first := strings.TrimSpace(b.lines[0])
		holds := first == "" && !prose || strings.HasPrefix(first, "|") || strings.HasPrefix(first, ">")
		return !holds && (isLimit(text.Fold(key)) || !prose && isKnown(text.Fold(key)))
	}
	if _, known := lookup(claude, key); known && isLimit(text.Fold(b.key)) && !isKnown(text.Fold(key)) {
		return false // `bash: false` that lost its indentation
	}
	return !prose || isLimit(text.Fold(key)) || isKnown(text.Fold(key)) && key[0] >= 'a'
}

var bareGlob = text.Pattern(`(?m)^( +)(\*[^:\n]*):`)

func (b *block) value() any {
	raw := strings.TrimSpace(strings.Join(b.lines, "\n"))
	source := "key: " + strings.ReplaceAll(strings.Join(b.lines, "\n"), "\t", "  ")
	prose := text.Fold(b.key) == "description"
	if m, ok := parseYAML(bareGlob().ReplaceAllString(source, `$1"$2":`)); ok && len(m) == 1 {
		if _, isText := m[0].value.(string); isText && strings.ContainsAny(raw[:1], `"'|>`) || !prose {
			return m[0].value
		}
	}
	switch {
	case prose:
		if first := strings.TrimSpace(b.lines[0]); strings.Trim(first, "|>+-") == "" {
			raw = strings.TrimSpace(strings.TrimPrefix(raw, first))
		}
		return unquote(raw)
	case !isLimit(text.Fold(b.key)):
		return unquote(strings.TrimSpace(b.lines[0]))
	case strings.Contains(raw, ": ") || strings.Contains(raw, ":\n"):
		return unreadableValue{}
	}
	return comment().ReplaceAllString(raw, "")
}

var comment = text.Pattern(`(?m)(^|\s)#.*$`)

func unquote(s string) string {
	if len(s) >= 2 && (s[0] == '"' || s[0] == '\'') && s[len(s)-1] == s[0] {
		return s[1 : len(s)-1]
	}
	return s
}
