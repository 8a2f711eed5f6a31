package driver

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"agentd/dispatch/internal/agent"
	"agentd/dispatch/internal/batch"
	"agentd/dispatch/internal/batch/batchtest"
	"agentd/dispatch/internal/gate"
	"agentd/dispatch/internal/journal"
	"agentd/dispatch/internal/model"
	"agentd/dispatch/internal/shell"
	"agentd/internal/config"
	"agentd/workspace"
)

// freeSlot never makes a task wait. Whatever needs a model would panic.
type freeSlot struct{ Slot }

func (freeSlot) StartClock(time.Duration, func()) {}
func (freeSlot) PauseClock() func()               { return func() {} }
func (freeSlot) Leave(bool)                       {}

// fixedGround puts one change under every draft.
type fixedGround workspace.Change

func (g fixedGround) Under(*batch.Task, *journal.Progress, []*batch.Task) (workspace.Change, []string, error) {
	return workspace.Change(g), nil, nil
}

// drive runs shell tasks on a draft in which the file base holds "x".
func drive(t *testing.T, check string, commands ...string) []batch.Result {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ws, batches := batchtest.Open(t)
	settings, err := config.Load(config.Source{Root: ws.Root(), Env: config.Env{"AGENTD_HOME": t.TempDir(), "PATH": os.Getenv("PATH")}})
	must(err)
	g, err := gate.New(ws.Root(), settings.Permissions)
	must(err)
	runner := shell.New(ws, t.TempDir())
	defer runner.Close()
	b := batches.New(journal.BatchSpec{})
	d, err := New(Config{
		Services: Services{Batches: batches, Workspace: ws, Shell: runner},
		Batch:    b, Terms: journal.Terms{Check: check}, Settings: settings, Gate: g, Agents: new(agent.Loader).Load(ws.Root(), settings),
		Ground:   fixedGround{{Path: "base", New: &workspace.File{Data: []byte("x"), Mode: 0o644}}},
		Schedule: func(_ context.Context, _, _ string, _ int, start func(Slot)) { go start(freeSlot{}) },
	})
	must(err)
	var w journal.Write
	w.AddBatch(b.ID, b.Spec, b.State())
	var attempts []*Attempt
	for _, command := range commands {
		a, err := d.NewTask(&w, batches.Lookup(), journal.TaskSpec{Agent: "shell", Prompt: command}, "", nil)
		must(err)
		attempts = append(attempts, a)
	}
	must(b.Begin(t.Context(), &w, b.State(), Runs(attempts), func(context.Context) { b.Finish(journal.Done, func() {}) }))
	d.Launch(attempts)
	err = b.Wait(t.Context())
	must(err)
	stored, err := batches.Load(b.ID)
	must(err)
	return stored.Snapshot().Results
}

func TestATaskWorksOnItsGroundAndIsRecorded(t *testing.T) {
	results := drive(t, "! test -e bad", "cat base | tee copy", "touch bad", "exit 3", " ")
	var got []string
	for _, r := range results {
		got = append(got, fmt.Sprintf("%s %s %s %v", r.State, cmp.Or(r.Failure, new(journal.Failure)).Code, r.Response, r.Files))
	}
	if want := []string{"ok  x [copy]", "failed check  [bad]", "failed command  []", "failed invalid_task  []"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheModelSeesTheNewestSummaryAndWhatFollows(t *testing.T) {
	l := worklog{task: new(batch.Task)}
	for i, text := range []string{"a", "b", "first", "c", "second", "d"} {
		l.say(model.Message{Text: text})
		l.transcript[i].Replaces = map[string]int{"first": 1, "second": 3}[text]
	}
	messages, places := l.history()
	if !slices.Equal(places, []int{4, 3, 5}) || messages[0].Text != "second" {
		t.Errorf("history %v from %v", messages, places)
	}
}

func (fixedGround) Lost(*batch.Task, *workspace.File, workspace.Change) (string, error) {
	return "", nil
}
