package acp

import (
	"context"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"agentd/internal/text"
	"agentd/rpc"
)

// prompt is one turn: a command of agentd's own, or a task and the review of its change.
func (s *session) prompt(ctx context.Context, blocks []sdk.ContentBlock) (sdk.StopReason, error) {
	task, err := s.taskOf(blocks)
	if err != nil {
		return "", err
	}
	// They are of no use before the first turn, and an editor takes none before it has the session.
	s.send(commandList())
	s.warn(s.notices)
	s.notices = nil
	if done, err := s.command(ctx, task.Prompt); done {
		return sdk.StopReasonEndTurn, err
	}
	result, err := s.run(ctx, task)
	if err == nil && result.State != "ok" && len(result.Files) > 0 {
		s.say("The unfinished change to %s is kept, and is not applied. `/apply` shows it, and `/discard` drops it.", text.Count(len(result.Files), "file"))
	}
	switch {
	case err != nil:
		return "", err
	case result.State == "cancelled": // perhaps by another client
		return sdk.StopReasonCancelled, nil
	case result.Error != nil && result.Error.Code == "limit":
		// Its advice is for a terminal, and comes after "; " or ", or ".
		reason := strings.TrimSuffix(result.Error.Message, "go on with agentd resume")
		s.say("%s. Another prompt goes on from here.", plain(strings.TrimSuffix(strings.TrimSuffix(reason, "; "), ", or ")))
		return sdk.StopReasonMaxTurnRequests, nil
	case result.Error != nil:
		return "", sdk.NewRequestError(codeFailed, result.Error.Message, nil)
	case len(result.Files) == 0:
		return sdk.StopReasonEndTurn, nil
	}
	return sdk.StopReasonEndTurn, s.review(ctx)
}

func (s *session) taskOf(blocks []sdk.ContentBlock) (task rpc.Task, err error) {
	var words strings.Builder
	afterText := false
	for _, block := range blocks {
		switch {
		case block.Text != nil:
			if afterText { // a mention splits a sentence, but two texts are two paragraphs
				words.WriteString("\n\n")
			}
			words.WriteString(block.Text.Text)
		case block.ResourceLink != nil:
			name, excerpt := s.mentioned(block.ResourceLink.Uri)
			words.WriteString(name)
			if excerpt != nil {
				task.Context = append(task.Context, *excerpt)
			}
		case block.Resource != nil && block.Resource.Resource.TextResourceContents != nil:
			given := block.Resource.Resource.TextResourceContents
			name, _ := s.mentioned(given.Uri)
			words.WriteString(name)
			task.Context = append(task.Context, rpc.Excerpt{Text: "From " + name + ":\n" + given.Text})
		default:
			return task, invalidf("agentd takes text and mentions of files, but no image, audio or binary data")
		}
		afterText = block.Text != nil
	}
	if task.Prompt = strings.TrimSpace(words.String()); task.Prompt == "" {
		return task, invalidf("the prompt is empty")
	}
	return task, nil
}

// lineRange is how editors name a selection: #L3, #L3:9 or #L3-L9.
var lineRange = text.Pattern(`^L(\d+)(?:[:-]L?(\d+))?$`)

// mentioned returns what to call a resource in a prompt, and what to show of it if it is a file of the workspace.
func (s *session) mentioned(address string) (name string, _ *rpc.Excerpt) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "file" {
		return address, nil
	}
	file, err := filepath.EvalSymlinks(u.Path)
	if err != nil {
		return u.Path, nil
	}
	if name, err = filepath.Rel(s.root, file); err != nil || !filepath.IsLocal(name) {
		return u.Path, nil
	}
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return name, nil
	}
	excerpt := &rpc.Excerpt{Path: name}
	if lines := lineRange().FindStringSubmatch(u.Fragment); lines != nil {
		excerpt.StartLine, _ = strconv.Atoi(lines[1])
		excerpt.EndLine, _ = strconv.Atoi(lines[2])
		excerpt.EndLine = max(excerpt.EndLine, excerpt.StartLine)
		name += ":" + strings.ReplaceAll(strings.ReplaceAll(u.Fragment, "L", ""), ":", "-")
	}
	return name, excerpt
}
