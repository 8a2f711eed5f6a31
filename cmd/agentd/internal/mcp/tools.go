package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

type tool struct {
	*sdk.Tool
	run handler
}

type handler func(context.Context, *sdk.CallToolRequest) (any, error)

// A schema is written by hand, in the small part of JSON Schema that every
// provider takes.
type schema map[string]any

func field(kind, description string) schema {
	return schema{"type": kind, "description": description}
}

func listOf(items schema, description string) schema {
	return schema{"type": "array", "items": items, "description": description}
}

func object(properties schema, required ...string) schema {
	return schema{"type": "object", "properties": properties, "required": append([]string{}, required...)}
}

func (s *server) tools() []tool {
	reads := &sdk.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)}
	changes := &sdk.ToolAnnotations{DestructiveHint: new(true), OpenWorldHint: new(false)}
	batchID := field("string", "From invoke_agents")
	taskIDs := func(description string) schema { return listOf(schema{"type": "string"}, description) }
	define := func(name, description string, hints *sdk.ToolAnnotations, input schema, run handler) tool {
		return tool{&sdk.Tool{Name: name, Description: description, Annotations: hints, InputSchema: input}, run}
	}
	return []tool{
		define("invoke_agents",
			"Run tasks in parallel, each by its own sub-agent on a private draft of the workspace, and return their results in order. "+
				"A failed task does not affect the others. Edits stay in the drafts until apply_batch.",
			nil, object(schema{
				"tasks": listOf(object(schema{
					"prompt":     field("string", "The whole task. The sub-agent sees nothing of your conversation"),
					"agent_name": field("string", "general (the default), explore, plan, review, breakdown (answers a goal with tasks for this tool), or one from list_agents"),
					"model_name": field("string", "provider/model; leave out for the agent's own"),
					"effort":     field("string", "How hard its model reasons: none, low, medium, high or max"),
					"session_id": field("string", "From an earlier result, to continue that conversation and its draft"),
					"check":      field("string", "A command that must pass in this task's draft alone"),
					"name":       field("string", "What other tasks call it in after"),
					"after":      listOf(schema{"type": "string"}, "Names of tasks of this call. It starts once they are ok, with their edits and answers"),
				}, "prompt"), "One for each independent part of the work"),
				"title":         field("string", "A few words for the user's list of batches"),
				"check":         field("string", "A command to run in each changed draft, where a failure goes back to its agent to fix, and on the merge"),
				"merge_check":   field("string", "A command to run only on the merge of all drafts"),
				"integrate":     field("boolean", "Then do as integrate_batch does"),
				"output_schema": field("string", "A JSON Schema, as JSON text, that each answer must fit. The results then have output in place of response"),
				"from":          field("string", "A batch_id whose merged edits and results these tasks start from"),
				"pick":          field("boolean", "The tasks are rival attempts, of which only one can be applied"),
				"readonly":      field("boolean", "No edits and no commands"),
				"background":    field("boolean", "Return at once; get_batch has the results. For work that could outlast your time limit for a call"),
			}, "tasks"), decoding(s.invoke)),
		define("get_batch", "The state and results of a batch.",
			reads, object(schema{
				"batch_id": batchID,
				"task_ids": taskIDs("Only these tasks, which leaves more room for their responses"),
				"wait":     field("boolean", "Wait until the batch ends, or for 50 seconds"),
			}, "batch_id"), decoding(s.get)),
		define("tell_batch", "Send a correction to a batch's tasks, running or queued. Each gets it before its next step.",
			nil, object(schema{
				"batch_id": batchID,
				"task_ids": taskIDs("Default: all that have not ended"),
				"text":     field("string", "What to do differently"),
			}, "batch_id", "text"), decoding(s.tell)),
		define("cancel_batch", "Stop a running batch. Finished tasks keep their results.",
			changes, object(schema{"batch_id": batchID}, "batch_id"), decoding(s.cancel)),
		define("integrate_batch", "Have agents resolve a batch's conflicts and repair its failing check. Returns a new batch, to review and apply in its place.",
			nil, object(schema{
				"batch_id":   batchID,
				"check":      field("string", "A command that the merge must pass. Default: the batch's"),
				"model_name": field("string", "provider/model; leave out for the tasks' own"),
				"background": field("boolean", "Return at once; get_batch has the results"),
			}, "batch_id"), decoding(s.integrate)),
		define("review_batch", "The merged diff of a batch against the files as they are now, and the tasks held back by conflicts.",
			reads, object(schema{
				"batch_id": batchID,
				"task_ids": taskIDs("Default: all that succeeded"),
				"paths":    listOf(schema{"type": "string"}, "Only these files, which leaves more room for their diffs"),
			}, "batch_id"), decoding(s.review)),
		define("apply_batch", "Write a batch's merged edits to the workspace. Conflicting tasks are held back whole. With paths or hunks, the rest can be applied later.",
			changes, object(schema{
				"batch_id": batchID,
				"task_ids": taskIDs("Default: all that succeeded"),
				"revision": field("string", "From review_batch: refuse if the diff is no longer the one that you read"),
				"paths":    listOf(schema{"type": "string"}, "Only these files, folders or globs"),
				"hunks":    listOf(schema{"type": "string"}, "Only these hunks, and all of paths. review_batch lists the id of each @@ of a file"),
			}, "batch_id"), decoding(s.apply)),
		define("undo_batch", "Take a batch's applied edits out of the workspace again. Later edits stay.",
			changes, object(schema{"batch_id": batchID, "task_ids": taskIDs("Default: all")}, "batch_id"), decoding(s.undo)),
		define("amend_batch", "Correct one place in a batch's merged change before it is applied. The edit becomes one more task of the batch.",
			changes, object(schema{
				"batch_id":   batchID,
				"task_ids":   taskIDs("Default: all that succeeded"),
				"path":       field("string", "A file that review_batch lists"),
				"old_string": field("string", "Text that occurs once in the merged file"),
				"new_string": field("string", "What takes its place"),
			}, "batch_id", "path", "old_string", "new_string"), decoding(s.amend)),
		define("commit_batch", "Commit a batch's edits on a new git branch from HEAD. The files, the index and HEAD stay as they are, and uncommitted work stays out.",
			&sdk.ToolAnnotations{DestructiveHint: new(false), OpenWorldHint: new(false)}, object(schema{
				"batch_id": batchID,
				"task_ids": taskIDs("Default: all that succeeded"),
				"branch":   field("string", "Its name, which no branch may have yet"),
				"per_task": field("boolean", "One commit for each task"),
				"message":  field("string", "For the one commit. Default: made from the tasks"),
			}, "batch_id", "branch"), decoding(s.commit)),
		define("discard_batch", "Drop a batch's unapplied edits.",
			changes, object(schema{"batch_id": batchID, "task_ids": taskIDs("Default: all")}, "batch_id"), decoding(s.discard)),
		define("list_agents", "The agents that invoke_agents can run.",
			reads, object(schema{"query": field("string", "Only those whose name or description has one of these words")}), decoding(s.agents)),
		define("search", "Find code or remembered notes by meaning and by keyword, best first.",
			reads, object(schema{
				"query": field("string", "A question, or names"),
				"kind":  schema{"type": "string", "enum": []string{"code", "note"}, "description": "Default: both"},
				"limit": field("integer", "Default: 10"),
			}, "query"), decoding(s.search)),
	}
}

// decoding refuses an unknown argument, so that a model that asks for a mode
// or a grant learns that it has none.
func decoding[Args any](run func(context.Context, *sdk.CallToolRequest, Args) (any, error)) handler {
	return func(ctx context.Context, req *sdk.CallToolRequest) (any, error) {
		var args Args
		if len(req.Params.Arguments) > 0 {
			if err := decode(req.Params.Arguments, &args); err != nil {
				return nil, fmt.Errorf("bad arguments for %s: %w; see its schema", req.Params.Name, err)
			}
		}
		return run(ctx, req, args)
	}
}

func decode(data []byte, target any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(target)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return errors.New(strings.TrimSpace(wrong.Field + " cannot be a JSON " + wrong.Value))
	} else if err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}
