package agent

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"agentd/internal/config"
	"agentd/internal/text"
)

// ownKeys are the keys of our own format.
func ownKeys() []string {
	return []string{"name", "description", "tools", "disallowed_tools", "model", "effort", "max_steps", "command", "env"}
}

// isLimit reports whether a folded key can take tools away.
func isLimit(key string) bool {
	switch key {
	case "tools", "tool", "allowedtools", "disallowedtools", "deniedtools", "excludetools", "excludedtools", "restrictedtools",
		"permission", "permissions", "permissionmode", "readonly", "sandboxmode":
		return true
	}
	return false
}

// isKnown reports whether a folded key means something to one of the formats.
func isKnown(key string) bool {
	switch key {
	case "name", "description", "model", "command", "env", "color", "mode", "kind", "temperature", "effort",
		"reasoningeffort", "modelreasoningeffort",
		"maxsteps", "maxturns", "steps", "skills", "hooks", "memory", "mcpservers", "background", "isbackground",
		"isolation", "disable", "disabled", "enabled", "hidden", "target", "handoffs", "argumenthint",
		"category", "tags", "version", "author":
		return true
	}
	return isLimit(key)
}

// interpret makes an agent of a document. The formats borrow each other's keys,
// and people copy files between folders, so every limit holds in all of them.
func interpret(src source, doc *document) (*Definition, error) {
	h := doc.header
	if err := usable(h); err != nil {
		return nil, err
	}
	d := &Definition{
		Name:     cmp.Or(text.Line(h.text("name"), 120), text.Line(fileName(src), 120), "agent"),
		Prompt:   cmp.Or(doc.body, h.text("developerinstructions", "systemprompt", "instructions", "prompt")),
		Model:    modelName(src.dialect, h),
		Source:   src.shown(),
		Warnings: doc.warnings,
	}
	d.Description = cmp.Or(h.text("description"), firstLine(d.Prompt))
	for _, stray := range doc.strayBytes {
		d.alert(stray)
	}
	if steps := h.text("maxsteps", "maxturns", "steps"); steps != "" {
		if n, err := strconv.Atoi(steps); err == nil && n > 0 {
			d.MaxSteps = n
		} else {
			d.warn("the step limit %q is not a whole number above zero, so the settings' limit holds", text.Line(steps, 40))
		}
	}
	if src.dialect == ours {
		if err := d.takeOwnKeys(h); err != nil {
			return nil, err
		}
	}
	if d.Kind == Command {
		d.Tools, d.mcp = []string{}, noMCP()
		return d, nil
	}
	if d.Description == "" {
		return nil, errors.New("has no instructions and no description")
	}
	d.alertOfMisspeltLimits(h)
	d.takeEffort(h)
	d.takeTools(src.dialect, doc)
	skills, _ := h.get("skills")
	d.Skills = entries(skills)
	if hooks, _ := h.get("hooks"); !isEmpty(hooks) {
		d.alert("hooks in an agent file have no effect in agentd")
	}
	if servers, _ := h.get("mcpservers"); !isEmpty(servers) {
		d.warn("mcpServers in an agent file have no effect in agentd")
	}
	return d, nil
}

// alertOfMisspeltLimits is for other tools' files, whose unknown keys are no error.
func (d *Definition) alertOfMisspeltLimits(h mapping) {
	for _, p := range h {
		key := text.Fold(p.key)
		if isKnown(key) {
			continue
		}
		if near := text.Slip(key, []string{"tools", "disallowedTools", "permissionMode", "permission", "readonly", "sandbox_mode"}); near != "" {
			d.alert(fmt.Sprintf("the key %q limits nothing (did you mean %q?)", text.Line(p.key, 40), near))
		}
	}
}

// takeEffort also reads the keys of Codex and opencode, and the two levels that
// other tools have and we lack.
func (d *Definition) takeEffort(h mapping) {
	word := h.text("effort", "reasoningeffort", "modelreasoningeffort")
	switch text.Fold(word) {
	case "inherit", "default", "auto":
		word = ""
	case "minimal":
		word = "low"
	case "xhigh":
		word = "max"
	}
	var err error
	if d.Effort, err = config.ParseEffort(word); err != nil {
		d.alert(text.Line("its effort is not used: "+err.Error(), 200))
	}
}

func (d *Definition) warn(format string, args ...any) {
	if warning := text.Line(fmt.Sprintf(format, args...), 400); len(d.Warnings) < 20 && !slices.Contains(d.Warnings, warning) {
		d.Warnings = append(d.Warnings, warning)
	}
}

func (d *Definition) alert(message string) {
	d.warn("%s", message)
	d.Alerts = append(d.Alerts, d.Source+": "+message)
}

func usable(h mapping) error {
	off, _ := truth(h.text("disable", "disabled"))
	if on, said := truth(h.text("enabled")); off || said && !on {
		return errors.New("is disabled by its own settings")
	}
	if strings.EqualFold(h.text("kind"), "remote") {
		return errors.New("describes a remote agent, which agentd cannot call")
	}
	return nil
}

func fileName(src source) string {
	// opencode counts sub-folders as part of the name.
	if dir := path.Dir(src.rel); src.dialect == opencode && dir != "." && path.Base(dir) != stem(src.rel) {
		return dir + "/" + stem(src.rel)
	}
	return stem(src.rel)
}

func firstLine(prompt string) string {
	for line := range strings.Lines(prompt) {
		if line = text.Line(strings.TrimLeft(line, "#- "), 200); line != "" {
			return line
		}
	}
	return ""
}

var modelSuffix = text.Pattern(`\s*(\(.*\)|\[.*\])$`)

// modelName turns a label in another tool's picker, such as "Claude Sonnet 4.5
// (copilot)", into the form that catalogues and aliases use.
func modelName(d dialect, h mapping) string {
	name, _, _ := strings.Cut(h.text("model", "modelname"), "\n")
	if d != ours {
		name = modelSuffix().ReplaceAllString(name, "")
		if !strings.Contains(name, "/") {
			name = strings.ToLower(strings.Join(strings.Fields(name), "-"))
		}
		if strings.HasPrefix(name, "claude-") {
			name = strings.ReplaceAll(name, ".", "-")
		}
		if rest, ok := strings.CutPrefix(name, "google/"); ok && d == opencode {
			name = "gemini/" + rest
		}
	}
	if strings.EqualFold(name, "inherit") || d != ours && (name == "default" || name == "auto") {
		return ""
	}
	return text.Line(name, 200)
}

var variableName = text.Pattern(`^[A-Za-z_]\w*$`)

// takeOwnKeys refuses a near miss, since a mistyped limit would otherwise
// leave the agent with every tool.
func (d *Definition) takeOwnKeys(h mapping) error {
	for _, p := range h {
		if folded := text.Fold(p.key); isKnown(folded) || folded == "modelname" {
			continue
		}
		if near := text.Nearest(p.key, ownKeys()); near != "" {
			return fmt.Errorf("has an unknown key %q (did you mean %q?)", p.key, near)
		}
		d.warn("unknown key %q; the keys are %s", p.key, strings.Join(ownKeys(), ", "))
	}
	command, named := h.get("command")
	env, inherits := h.get("env")
	if !named {
		if inherits {
			d.warn("env has no effect without a command")
		}
		return nil
	}
	d.Kind, d.Command = Command, h.text("command")
	if d.Command == "" {
		return errors.New("has a command that is not a command line or a list of words")
	}
	if words, isList := command.([]any); isList {
		var quoted []string
		for _, word := range texts(words) {
			if !plainWord().MatchString(word) {
				word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
			}
			quoted = append(quoted, word)
		}
		d.Command = strings.Join(quoted, " ")
	}
	d.InheritEnv = strings.Fields(strings.ReplaceAll(strings.Join(texts(env), " "), ",", " "))
	_, isMap := env.(mapping)
	if isMap || slices.ContainsFunc(d.InheritEnv, func(name string) bool { return !variableName().MatchString(name) }) {
		return errors.New("has an env that is not a list of variable names, such as [OPENAI_API_KEY]")
	}
	if _, limited := h.get("tools"); limited || d.Model != "" || h.text("effort") != "" {
		d.warn("model, effort and tools have no effect on a command; give it its own flags")
	}
	d.Model = ""
	d.Description = cmp.Or(d.Description, "Runs "+text.Line(d.Command, 120))
	return nil
}

var plainWord = text.Pattern(`^[\w./:@+-]+$`)

func isEmpty(value any) bool {
	switch v := value.(type) {
	case string:
		return strings.TrimSpace(v) == ""
	case []any:
		return len(v) == 0
	case mapping:
		return len(v) == 0
	}
	return value == nil
}
