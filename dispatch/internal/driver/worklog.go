package driver

import (
	"encoding/json"
	"slices"
	"sync"
	"time"

	"agentd/dispatch/internal/batch"
	"agentd/dispatch/internal/journal"
	"agentd/dispatch/internal/model"
	"agentd/workspace"
)

// A worklog is an attempt's own copy of what its task has said and done. Nobody
// else sees a change to it before commit has recorded it, so whatever a client
// has heard of survives a crash. The attempt's goroutine owns it.
type worklog struct {
	task    *batch.Task
	records *journal.Journal
	idle    string // the activity to show between tool calls

	progress   journal.Progress
	transcript []journal.Entry
	recorded   int // entries of the transcript
	draft      *workspace.Draft
	saved      journal.SavedDraft
	seen       map[string]*workspace.File // as last recorded
	events     []batch.Event              // to send with the next commit
	output     json.RawMessage            // the last answer that fitted the schema
	lap        time.Time                  // when progress.Duration was last true

	reports sync.Mutex // guards progress.Findings while the calls of a stage overlap
}

func newWorklog(t *batch.Task, records *journal.Journal) *worklog {
	return &worklog{task: t, records: records, progress: t.Progress(), lap: time.Now()}
}

func (l *worklog) say(m model.Message) {
	l.transcript = append(l.transcript, journal.Entry{Task: l.task.ID, Message: m})
}

// tell holds an event back until what it reports has been recorded.
func (l *worklog) tell(ev batch.Event) { l.events = append(l.events, ev) }

func (l *worklog) report(path string, line int, severity, message string) {
	l.reports.Lock()
	defer l.reports.Unlock()
	if f := (journal.Finding{Path: path, Line: line, Severity: severity, Message: message}); !slices.Contains(l.progress.Findings, f) {
		l.progress.Findings = append(slices.Clip(l.progress.Findings), f)
	}
}

// record writes the new messages, the draft and the progress as one step.
func (l *worklog) record() error {
	var w journal.Write
	for n := l.recorded; n < len(l.transcript); n++ {
		w.AddEntry(l.task.Session, n, l.transcript[n])
	}
	saved, seen := l.saved, l.seen
	if l.draft != nil {
		saved = saved.Update(&w, l.task.ID, l.draft.Change(), &l.progress)
		seen = l.draft.Seen()
		l.noteUnread(l.draft.Unread())
		w.SetSeen(l.task.Session, l.seen, seen)
	}
	now := time.Now()
	l.progress.Duration += now.Sub(l.lap)
	l.lap = now
	w.SetProgress(l.task.ID, l.progress)
	if err := l.records.Commit(&w); err != nil {
		return journal.Fail(journal.CodeInternal, "the task's progress could not be saved: %v", err)
	}
	l.recorded = len(l.transcript)
	l.saved, l.seen = saved, seen
	return nil
}

// commit records a step, and then lets the clients hear of it.
func (l *worklog) commit() error {
	if err := l.record(); err != nil {
		return err
	}
	events := l.events
	l.events = nil
	l.task.Publish(l.progress, events, l.idle)
	return nil
}

// last is the newest message that is no summary.
func (l *worklog) last() model.Message {
	i := len(l.transcript) - 1
	for l.transcript[i].Replaces > 0 {
		i--
	}
	return l.transcript[i].Message
}

func (l *worklog) respond(m model.Message) {
	l.say(m)
	if m.Text != "" || len(m.ToolCalls) == 0 {
		l.progress.Response = m.Text
	}
}

// history is what the model sees: the newest summary, then the entries that it
// does not replace. places gives each message's index in the transcript.
func (l *worklog) history() (messages []model.Message, places []int) {
	messages = make([]model.Message, 0, len(l.transcript))
	places = make([]int, 0, len(l.transcript))
	from := 0
	for i, en := range l.transcript {
		if en.Replaces > 0 {
			from = en.Replaces
			messages = append(messages[:0], en.Message)
			places = append(places[:0], i)
		}
	}
	for i := from; i < len(l.transcript); i++ {
		if en := l.transcript[i]; en.Replaces == 0 {
			messages = append(messages, en.Message)
			places = append(places, i)
		}
	}
	return messages, places
}

// noteIgnored adds to the folders whose changes are never applied.
func (l *worklog) noteIgnored(folders []string) {
	for _, folder := range folders {
		l.progress.Ignored = batch.WithOnce(l.progress.Ignored, folder)
	}
}
