package gate

import (
	"bytes"
	"encoding/json"
	"maps"
	"path/filepath"
	"strings"

	"agentd/internal/fspath"
)

// arguments returns a call's arguments. Numbers keep their digits.
func (c Call) arguments() map[string]any {
	var input map[string]any
	dec := json.NewDecoder(bytes.NewReader(c.Input))
	dec.UseNumber()
	if len(c.Input) == 0 || dec.Decode(&input) != nil || input == nil {
		return map[string]any{}
	}
	return input
}

// spelledPaths returns the call's file as the model wrote it, links unresolved.
func (c Call) spelledPaths(root string) (paths []string) {
	if len(c.Input) == 0 {
		return nil
	}
	var named struct {
		File string `json:"file_path"`
		Path string `json:"path"`
	}
	_ = json.Unmarshal(c.Input, &named) // what is not there names no file
	for _, name := range []string{named.File, named.Path} {
		if name != "" {
			paths = append(paths, fromRoot(root, absolute(root, name)))
		}
	}
	return paths
}

func absolute(root, name string) string { return filepath.Clean(fspath.From(root, name)) }

// claudeInputs returns a call's arguments with those that Claude Code's tool would
// have. Its tool starts one agent, so a call that starts several gives several.
func claudeInputs(root string, c Call) []map[string]any {
	input := c.arguments()
	if strings.HasPrefix(c.Tool, mcpPrefix) {
		return []map[string]any{input}
	}
	tasks, _ := input["tasks"].([]any)
	if len(tasks) == 0 {
		return []map[string]any{withClaudeArguments(root, c.Tool, input)}
	}
	inputs := make([]map[string]any, len(tasks))
	for i, task := range tasks {
		inputs[i] = map[string]any{"tasks": []any{task}}
		fields, _ := task.(map[string]any)
		maps.Copy(inputs[i], fields)
		withClaudeArguments(root, c.Tool, inputs[i])
	}
	return inputs
}

func withClaudeArguments(root, tool string, input map[string]any) map[string]any {
	for _, key := range []string{"file_path", "path"} {
		if name, _ := input[key].(string); name != "" {
			input[key] = absolute(root, name)
		}
	}
	for ours, theirs := range map[string]string{
		"agent_name": "subagent_type", "model_name": "model", "background": "run_in_background", "query": "pattern",
		"outside": "dangerouslyDisableSandbox", "ignore_case": "-i",
	} {
		if value, given := input[ours]; given {
			input[theirs] = value
		}
	}
	if number, ok := input["timeout_s"].(json.Number); ok {
		seconds, _ := number.Int64()
		input["timeout"] = seconds * 1000
	}
	switch tool {
	case runCommand:
		if line, _ := input["command"].(string); strings.Contains(line, "&") && parseScript(root, line).background {
			input["run_in_background"] = true
		}
	case grep:
		if input["files_only"] == true {
			input["output_mode"] = "files_with_matches"
		} else {
			input["output_mode"] = "content"
		}
	case skill:
		input["skill"] = input["name"]
	case deleteFile:
		input["content"] = ""
	}
	return input
}
