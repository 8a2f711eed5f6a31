package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"agentd/internal/config"
	"agentd/internal/text"
	"agentd/rpc"
)

func (a *app) readTasks(ctx context.Context, file string) ([]rpc.Task, error) {
	data, err := a.readInput(ctx, file)
	if err != nil {
		return nil, fmt.Errorf("--tasks: %w", err)
	}
	if file == "-" {
		file = "stdin"
	}
	lower := strings.ToLower(file)
	tasks, err := parseTasks(data, strings.HasSuffix(lower, ".json") || strings.HasSuffix(lower, ".jsonl"))
	if err != nil {
		return nil, misusef("%s: %w", file, err)
	}
	return tasks, nil
}

// parseTasks reads a JSON array, JSON Lines, {"tasks": […]}, or one prompt a
// line. What looks like JSON is never taken for prompts, broken or not,
// because each of its lines would then be paid for.
func parseTasks(data []byte, isJSON bool) (tasks []rpc.Task, err error) {
	src, err := text.Decode(data)
	if err != nil {
		return nil, err
	}
	// Prompts such as "[docs] fix the links" and "{} needs tests" are not JSON.
	opening := regexp.MustCompile(`\A(\s*(//|#|\x60{3}).*\n)*\s*(\[\s*(["'{“]|//|/\*|\]\s*\z|\z)|\{\s*(["'“]|//|/\*|\w+\s*:|\}\s*(\n|\z)|\z))`)
	if isJSON || opening.MatchString(src) {
		r := taskReader{src: src, dec: json.NewDecoder(strings.NewReader(src))}
		if err := r.read(); err != nil {
			return nil, err
		}
		tasks = r.tasks
	} else {
		for l := range strings.Lines(src) {
			if l = strings.TrimSpace(l); l != "" {
				tasks = append(tasks, rpc.Task{Prompt: l})
			}
		}
	}
	if len(tasks) == 0 {
		return nil, errors.New("it holds no task")
	}
	return tasks, nil
}

// taskReader walks JSON by token, to know the line of each key.
type taskReader struct {
	src   string
	dec   *json.Decoder
	tasks []rpc.Task
}

func (r *taskReader) read() error {
	// Syntax first: only a whole decode reports where it is broken.
	check := json.NewDecoder(strings.NewReader(r.src))
	for {
		var syntax *json.SyntaxError
		if err := check.Decode(new(json.RawMessage)); errors.Is(err, io.EOF) {
			break
		} else if errors.As(err, &syntax) {
			return r.errorAt(syntax.Offset-1, "this is not valid JSON: %v", err)
		} else if err != nil {
			return r.errorAt(int64(len(strings.TrimSpace(r.src))), "the JSON ends too early; is a bracket or a quote missing?")
		}
	}
	return r.values(0)
}

func (r *taskReader) errorAt(offset int64, format string, args ...any) error {
	n := 1 + strings.Count(r.src[:min(max(offset, 0), int64(len(r.src)))], "\n")
	return fmt.Errorf("line %d: %s", n, fmt.Sprintf(format, args...))
}

// values reads tasks up to the end of the enclosing list, or of the file.
func (r *taskReader) values(depth int) error {
	for r.dec.More() {
		token, err := r.dec.Token()
		if prompt, ok := token.(string); ok {
			r.tasks = append(r.tasks, rpc.Task{Prompt: prompt})
		} else if token == json.Delim('{') {
			err = r.object(depth)
		} else if token == json.Delim('[') && depth == 0 {
			err = r.values(depth + 1)
		} else {
			err = r.errorAt(r.dec.InputOffset(), `a task is a prompt in quotes, or an object such as {"prompt": "…"}`)
		}
		if err != nil {
			return err
		}
	}
	if depth > 0 {
		_, _ = r.dec.Token() // the closing bracket
	}
	return nil
}

func (r *taskReader) object(depth int) error {
	var t rpc.Task
	start := r.dec.InputOffset()
	texts := map[string]*string{
		"prompt": &t.Prompt, "agent": &t.Agent, "model": &t.Model, "session": &t.SessionID, "file": &t.File, "check": &t.Check, "name": &t.Name,
	}
	seen := map[string]bool{}
	for r.dec.More() {
		token, _ := r.dec.Token()
		key, _ := token.(string)
		at := r.dec.InputOffset()
		field := strings.TrimSuffix(strings.TrimSuffix(text.Fold(strings.TrimSpace(key)), "name"), "id")
		if field == "" {
			field = text.Fold(strings.TrimSpace(key)) // name itself, or id
		}
		if seen[field] {
			return r.errorAt(at, "%q is given twice in one task", key)
		}
		seen[field] = true
		if seen["tasks"] && (len(seen) > 1 || depth > 0) {
			return r.errorAt(at, `"tasks" must be the file's only key; give the batch's options as flags`)
		}
		var err error
		want := "text in quotes"
		switch field {
		case "effort":
			err = r.dec.Decode(&t.Effort)
			if _, unknown := config.ParseEffort(t.Effort); unknown != nil {
				return r.errorAt(at, "%s: %v", key, unknown)
			}
		case "after":
			want = "a list of names in quotes"
			err = r.dec.Decode((*text.List)(&t.After))
		case "context":
			if t.Context, err = r.excerpts(); err != nil {
				return r.errorAt(at, `%q must be a list such as [{"path": "a.go", "startLine": 1, "endLine": 9}, {"text": "…"}]: %v`, key, err)
			}
		case "tasks":
			if token, _ := r.dec.Token(); token != json.Delim('[') {
				want, err = "a list", errors.ErrUnsupported
			} else if err := r.values(depth + 1); err != nil {
				return err
			}
		default:
			if texts[field] == nil {
				return r.errorAt(at, "unknown key %q%s", key, keyHint(key, field))
			}
			err = r.dec.Decode(texts[field])
		}
		if err != nil {
			return r.errorAt(at, "%q must be %s", key, want)
		}
	}
	_, _ = r.dec.Token() // the closing brace
	if seen["tasks"] {
		return nil
	}
	if !seen["prompt"] {
		return r.errorAt(start, `this task has no "prompt"`)
	}
	t.Agent, t.Model, t.SessionID = strings.TrimSpace(t.Agent), strings.TrimSpace(t.Model), strings.TrimSpace(t.SessionID)
	r.tasks = append(r.tasks, t)
	return nil
}

// keyHint says what an unknown key may have meant.
func keyHint(key, field string) string {
	known := []string{"prompt", "agent", "model", "effort", "sessionId", "context", "file", "check", "name", "after", "agent_name", "model_name", "tasks"}
	elsewhere := map[string]string{"id": "name", "dependson": "after", "dependencies": "after", "needs": "after"}
	if near := cmp.Or(elsewhere[field], text.Nearest(key, known)); near != "" {
		return fmt.Sprintf(" (did you mean %q?)", near)
	}
	return "; a task has prompt, agent, model, effort, sessionId, context, file, check, name and after"
}

// excerpts reads a task's context, whose keys may be spelled in any way too.
func (r *taskReader) excerpts() (list []rpc.Excerpt, err error) {
	var items []map[string]json.RawMessage
	if r.dec.Decode(&items) != nil {
		return nil, errors.New("it is not a list of objects")
	}
	for _, item := range items {
		folded := map[string]json.RawMessage{}
		for key, value := range item {
			folded[text.Fold(strings.TrimSpace(key))] = value
		}
		data, _ := json.Marshal(folded)
		dec := json.NewDecoder(bytes.NewReader(data))
		dec.DisallowUnknownFields()
		var e rpc.Excerpt
		if err := dec.Decode(&e); err != nil {
			return nil, errors.New(strings.TrimPrefix(err.Error(), "json: "))
		}
		list = append(list, e)
	}
	return list, nil
}
