package driver

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"unicode"

	"agentd/dispatch/internal/journal"
	"agentd/dispatch/internal/model"
	"agentd/dispatch/internal/tool"
	"agentd/internal/text"
	"agentd/workspace"
)

// The draft keeps the record of what its session has seen (workspace/seen.go).
// This file tells it what the model was shown, and whose commands a view ran.

// maxNamed bounds the files that one command is taken to have shown.
const maxNamed = 200

// A commandDraft is the draft as a view sees it.
type commandDraft struct {
	log *worklog
	// foreign is set while hooks, checks and command agents run. They work on the
	// files as they are, and the session sees nothing of what they write.
	foreign bool
	typed   bool     // set while a command runs that the user gave as the task
	refused []string // why the draft did not take some of the commands' writes
	changed []string // the files that the agent's commands have changed in this stage
}

func (d *commandDraft) Layer() map[string]*workspace.File { return d.log.draft.Layer() }

func (d *commandDraft) Record(e workspace.Edit) {
	if d.foreign {
		d.log.draft.Record(e)
	} else if err := d.log.draft.Rewrite(e, workspace.Author{Remembers: d.log.mentions, Typed: d.typed}); err != nil {
		d.refused = append(d.refused, err.Error())
	} else if !d.typed {
		d.changed = append(d.changed, e.Path)
	}
}

// refusals words the writes that were not taken since it was last called.
func (d *commandDraft) refusals() string {
	refused := d.refused
	d.refused = nil
	if len(refused) == 0 {
		return ""
	}
	return "The command's change to " + text.Count(len(refused), "file") + " was not kept:\n" + text.Clip(strings.Join(refused, "\n"), 2000)
}

// noteUnread adds to the files that the task has replaced or deleted unseen. A
// resolver's prompt shows it its file.
func (l *worklog) noteUnread(paths []string) {
	paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return l.task.Spec.Settles[path] != nil })
	if len(paths) > 0 {
		l.progress.Unread = slices.Compact(slices.Sorted(slices.Values(slices.Concat(l.progress.Unread, paths))))
	}
}

// mentions reports whether the conversation has a line anywhere, also in the model's
// own calls. A command that spells a line out has therefore not found it in the file.
func (l *worklog) mentions(line string) bool {
	inJSON := tool.JSON(line)
	inJSON = inJSON[1 : len(inJSON)-1]
	return slices.ContainsFunc(l.transcript, func(en journal.Entry) bool {
		return strings.Contains(en.Message.Text, line) ||
			slices.ContainsFunc(en.Message.ToolCalls, func(c model.ToolCall) bool { return strings.Contains(string(c.Args), inJSON) })
	})
}

// told yields the text of each prompt and result that the session has been given.
func (l *worklog) told(yield func(string) bool) {
	for _, en := range l.transcript {
		if en.Message.Role != "assistant" && !yield(en.Message.Text) {
			return
		}
	}
}

// showed notes what the result of a call showed of files, and returns a remark
// for the model if it wrote to one that holds changes which it has not seen.
func (l *worklog) showed(ctx context.Context, c *tool.Call, result string) (remark string) {
	switch {
	case c.Class == tool.Runs:
		for _, path := range namedFiles(ctx, l.draft, c.Command) {
			l.draft.Shown(path, result)
		}
	case c.Name == "read_file" && !path.IsAbs(c.Path):
		tool.NoteRead(l.draft, c.Path, result)
	case c.Class == tool.Edits && l.draft.Shown(c.Path, ""):
		return "\nThe file also holds changes by others that you have not seen. They were kept."
	}
	return ""
}

// namedFiles guesses which files a command shows, from its words and globs. A
// wrong guess does no harm, since only what its output quotes counts as seen.
func namedFiles(ctx context.Context, d *workspace.Draft, command string) (paths []string) {
	words := strings.FieldsFunc(command, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(";|&<>()", r) })
	for i, quoted := range strings.FieldsFunc(" "+command, func(r rune) bool { return r == '"' || r == '\'' }) {
		if i%2 == 1 {
			words = append(words, quoted)
		}
	}
	for _, word := range words[:min(len(words), maxNamed)] {
		if dir, glob := path.Split(word); strings.Contains(glob, "*") {
			matches, _ := d.List(ctx, cmp.Or(dir, "."), "./"+glob)
			paths = append(paths, matches...)
		} else if name, err := d.Rel(word); err == nil {
			paths = append(paths, name)
		}
	}
	return paths[:min(len(paths), maxNamed)]
}
