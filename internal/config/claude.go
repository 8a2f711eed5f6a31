package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"agentd/internal/fspath"
	"agentd/internal/text"
)

// Claude Code's settings files are read for their guards. What only takes rights
// away always counts. Allow rules and hooks count once they are trusted, and each
// of the two is trusted by itself: Claude Code adds an allow rule whenever its user
// answers "always", and that must not switch off the hooks beside it.
//
// These files belong to another tool, so no fault in them stops a batch. A guard
// that cannot be used is a warning, and anything else is noted in ClaudeFile.Unused.

// ClaudeFile is one of Claude Code's settings files, and what became of it.
type ClaudeFile struct {
	Name   string // from the root, or absolute for the user's own
	Bytes  int
	Used   []string // such as "2 deny rules"
	Unused []string // such as "agentd does not read model"
}

type claudeSource struct {
	name string
	base string // as ImportedRule.Base
}

// ClaudeHome is the folder of the user's own files for Claude Code, or "".
func (s *Settings) ClaudeHome() string { return claudeHome(s.Paths.Home, s.Env) }

func claudeHome(home string, env Env) string {
	return cmp.Or(fspath.Absolute(env["CLAUDE_CONFIG_DIR"]), fspath.Absolute(filepath.Join(home, ".claude")))
}

// claudeSources are in rising order of precedence.
func claudeSources(root, home string, env Env) []claudeSource {
	sources := []claudeSource{{name: ".claude/settings.json"}, {name: ".claude/settings.local.json"}}
	dir := claudeHome(home, env)
	if dir == "" || sameFile(dir, filepath.Join(root, ".claude")) {
		return sources
	}
	return slices.Insert(sources, 0, claudeSource{filepath.Join(dir, "settings.json"), dir})
}

// claudeSettings is a file as it was written.
type claudeSettings struct {
	claudeSource
	size  int
	top   jsonObject
	rules jsonObject // the members of "permissions"
}

func (s *Settings) readClaude(root string, source claudeSource) (*claudeSettings, error) {
	data, err := ReadFile(fspath.From(root, source.name))
	if err != nil {
		return nil, err
	}
	content, _, err := s.decode(source.name, data)
	if err != nil {
		return nil, err
	}
	if strings.TrimSpace(content) == "" {
		content = "{}"
	}
	tree, err := hujson.Parse([]byte(content + "\n")) // a comment needs its line end
	if err != nil {
		return nil, fmt.Errorf("%s: %s", source.name, strings.TrimPrefix(err.Error(), "hujson: "))
	}
	if tree.Value.Kind() != '{' {
		return nil, errors.New(source.name + ": it is not a JSON object")
	}
	tree.Minimize()
	top := merged([]jsonMember{{value: tree}})
	return &claudeSettings{claudeSource: source, size: len(data), top: top, rules: merged(top["permissions"])}, nil
}

// needTrust returns the content of the parts that count only when trusted, by
// their names in the trust record.
func (f *claudeSettings) needTrust() map[string][]byte {
	parts := map[string][]byte{}
	for part, content := range map[string][]string{
		"allow rules": words(f.rules["allow"]),
		"hooks":       f.hookContent(),
	} {
		if len(content) > 0 {
			parts[part], _ = json.Marshal(content) // strings always encode
		}
	}
	return parts
}

// hookContent is all that decides what the file's hooks do.
func (f *claudeSettings) hookContent() []string {
	content := slices.DeleteFunc(words(f.top["hooks"]), func(hooks string) bool { return hooks == "{}" })
	if len(content) > 0 {
		content = append(content, f.env()...)
	}
	return append(content, words(f.top["disableallhooks"])...)
}

// env returns the file's variables, by which a hook may know what to guard.
func (f *claudeSettings) env() (variables []string) {
	env := merged(f.top["env"])
	for _, key := range slices.Sorted(maps.Keys(env)) {
		for _, m := range env[key] {
			variables = append(variables, m.key+"="+strings.Join(words([]jsonMember{m}), " "))
		}
	}
	return variables
}

// grant adds the file to a trust record, and reports whether it needed that.
func (f *claudeSettings) grant(record trustRecord) bool {
	parts := f.needTrust()
	for part, content := range parts {
		record.Files[f.name+"#"+part] = digest(content)
	}
	return len(parts) > 0
}

func (s *Settings) addClaudeFiles(root string) {
	hooksOff := false
	for _, source := range claudeSources(root, s.Paths.Home, s.Env) {
		f, err := s.readClaude(root, source)
		if absent(err) {
			continue
		}
		if err != nil {
			s.warn("no rule or hook of %s holds until you mend it: %v", source.name, err)
			s.ClaudeFiles = append(s.ClaudeFiles, ClaudeFile{Name: source.name, Unused: []string{"it cannot be read: " + err.Error()}})
			continue
		}
		report := ClaudeFile{Name: f.name, Bytes: f.size}
		untrusted := s.untrustedParts(f, &report)
		s.addClaudeRules(f, "deny", &report)
		s.addClaudeRules(f, "ask", &report)
		if !slices.Contains(untrusted, "allow rules") {
			s.addClaudeRules(f, "allow", &report)
		}
		if !slices.Contains(untrusted, "hooks") {
			s.addClaudeHooks(f, &report)
			for _, value := range words(f.top["disableallhooks"]) {
				hooksOff = value == "true"
			}
		}
		s.GuideExcludes = append(s.GuideExcludes, words(f.top["claudemdexcludes"])...)
		s.disabledServers = append(s.disabledServers, words(f.top["disabledmcpjsonservers"])...)
		s.addSkillLimits(f)
		s.noteClaudeRest(f, &report)
		s.ClaudeFiles = append(s.ClaudeFiles, report)
	}
	if hooksOff {
		s.Hooks = slices.DeleteFunc(s.Hooks, func(h Hook) bool { return h.File != "" })
		last := &s.ClaudeFiles[len(s.ClaudeFiles)-1]
		last.Unused = append(last.Unused, "disableAllHooks is set, so no hook of Claude Code's files runs")
	}
}

// addSkillLimits keeps the strictest word on each skill, since it needs no trust.
func (s *Settings) addSkillLimits(f *claudeSettings) {
	s.NoPromptCommands = s.NoPromptCommands || slices.Contains(words(f.top["disableskillshellexecution"]), "true")
	for name, members := range merged(f.top["skilloverrides"]) {
		for _, word := range words(members) {
			limit := SkillLimit(slices.Index([]string{"on", "name-only", "user-invocable-only", "off"}, word))
			if limit < 0 {
				s.warn("%s: skillOverrides has %q for %s, which is taken as \"off\"", f.name, word, members[0].key)
				limit = SkillOff
			}
			if s.SkillLimits == nil {
				s.SkillLimits = map[string]SkillLimit{}
			}
			s.SkillLimits[name] = max(s.SkillLimits[name], limit)
		}
	}
}

// untrustedParts names the parts of a file that do not count, and warns of them.
func (s *Settings) untrustedParts(f *claudeSettings, report *ClaudeFile) (names []string) {
	parts := f.needTrust()
	for _, part := range slices.Sorted(maps.Keys(parts)) {
		if !s.Trusts(f.name+"#"+part, parts[part]) {
			names = append(names, part)
		}
	}
	if len(names) > 0 {
		s.Trusted = s.Trusted && filepath.IsAbs(f.name)
		why := "its " + strings.Join(names, " and ") + " are not trusted as they are now, so they do not count; read them, then run agentd trust"
		s.warn("%s: %s", f.name, why)
		report.Unused = append(report.Unused, why)
	}
	return names
}

func (s *Settings) addClaudeRules(f *claudeSettings, list string, report *ClaudeFile) {
	rules := words(f.rules[list])
	for _, rule := range rules {
		s.Permissions.Imported = append(s.Permissions.Imported, ImportedRule{List: list, Text: rule, File: f.name, Base: f.base})
	}
	if len(rules) > 0 {
		report.Used = append(report.Used, text.Count(len(rules), list+" rule"))
	}
}

// noteClaudeRest accounts for every key that was not read.
func (s *Settings) noteClaudeRest(f *claudeSettings, report *ClaudeFile) {
	var others []string
	note := func(name string, guard bool) {
		if guard {
			s.warn("%s: %s has no effect in agentd, so it guards nothing here", f.name, name)
		}
		others = append(others, name)
	}
	for _, key := range slices.Sorted(maps.Keys(f.top)) {
		switch m := f.top[key][0]; key {
		case "$schema", "hooks", "disableallhooks", "claudemdexcludes", "disabledmcpjsonservers", "skilloverrides", "disableskillshellexecution":
		case "env":
			report.Unused = append(report.Unused, "env is given only to this file's hooks")
		case "permissions":
			if m.value.Value.Kind() != '{' {
				note(`"permissions" that is no object`, true)
			}
		case "sandbox":
			note(m.key, slices.Contains(words(merged(f.top[key])["enabled"]), "true"))
		default:
			// A guard under a wrong name or in the wrong place.
			near := text.Nearest(key, []string{"permissions", "hooks"})
			slip := near != "" && len(key) <= len(near)+1
			note(m.key, slip || slices.Contains([]string{"deny", "ask", "disallowedtools", "ignorepatterns", "deniedmcpservers", "allowedmcpservers", "pretooluse"}, key))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(f.rules)) {
		switch m := f.rules[key][0]; key {
		case "allow", "ask", "deny":
		case "defaultmode":
			note("permissions."+m.key, slices.Contains(words(f.rules[key]), "plan"))
		default:
			note("permissions."+m.key, key != "additionaldirectories" && key != "disableautomode")
		}
	}
	if len(others) > 0 {
		report.Unused = append(report.Unused, "agentd does not read "+strings.Join(others, ", "))
	}
}
