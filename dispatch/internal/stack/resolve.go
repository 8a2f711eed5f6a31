package stack

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"agentd/dispatch/internal/batch"
	"agentd/dispatch/internal/journal"
	"agentd/internal/lines"
	"agentd/internal/text"
	"agentd/workspace"
)

// A resolver is shown the hunks that conflict in one file, and its draft holds
// all the others. If the sides do not fit one prompt, several resolvers take some
// each. Their edits then conflict in turn, which makes the next level of a tree.

// resolvers returns the tasks that settle the conflicts of a forgiving merge in one file.
func (s *settling) resolvers(m *merge, path string, conflicts []journal.Conflict) (menders []Mender, err error) {
	spec := s.menderSpec("resolve", m.byID[conflicts[0].TaskID])
	room := s.Room(spec) * 2 / 3 // the rest is for the file
	floor := s.k.mergedFile(m, path)
	var r *resolution
	for _, c := range conflicts {
		if r == nil {
			r = s.newResolution(m, spec, floor)
		}
		// Two sides always fit, so each level of the tree is smaller than the last.
		if err := r.add(c, room/4); err != nil {
			return nil, err
		}
		if len(r.sides) > 1 && r.merged.Len()+r.pending.Len() > room*3/4 {
			menders, r = append(menders, r.mender()), nil
		}
	}
	if r != nil {
		menders = append(menders, r.mender())
	}
	return menders, nil
}

// menderSpec gives a mender the integration's model, or else that of a task that it mends.
func (s *settling) menderSpec(agent string, mended *batch.Task) journal.TaskSpec {
	return journal.TaskSpec{Agent: agent, Model: s.terms.Model, Inherited: mended.Progress().Model, InheritedEffort: mended.Progress().Effort}
}

// A resolution is one resolver in the making.
type resolution struct {
	k     *Review
	m     *merge
	spec  journal.TaskSpec
	floor workspace.Edit    // from the user's file to the merge so far
	seed  *workspace.Merger // the floor, and the hunks of the sides that merge with it

	sides           []string
	reason          string
	mode            fs.FileMode     // 0 to leave it as it is
	shown           map[string]bool // of those that the sides conflict with
	merged, pending strings.Builder
}

func (s *settling) newResolution(m *merge, spec journal.TaskSpec, floor workspace.Edit) *resolution {
	r := &resolution{k: s.k, m: m, spec: spec, floor: floor, seed: s.k.stack.ws.NewMerger(s.Editor), shown: map[string]bool{}}
	r.seed.Add(workspace.Source{Change: workspace.Change{floor}})
	return r
}

// add takes in one side, and words it in at most limit bytes.
func (r *resolution) add(c journal.Conflict, limit int) error {
	t := r.m.byID[c.TaskID]
	e, err := r.k.editBy(t, c.Path)
	if err != nil {
		return err
	}
	r.sides = append(r.sides, t.ID)
	r.reason = cmp.Or(r.reason, c.Reason)
	// No agent can set a mode, and one that a side has changed is meant.
	if e.New != nil && (e.Base != nil && e.Base.Mode != e.New.Mode || e.Base == nil && e.New.Mode&0o100 != 0) {
		r.mode = e.New.Mode
	}
	r.spec.Round = max(r.spec.Round, roundAfter(t))
	r.pending.WriteString(text.Clip(describeSide(t, r.sow(t, e)), limit))
	if r.shown[c.With] || r.merged.Len() > limit {
		return nil
	}
	r.shown[c.With] = true
	other := r.m.byID[c.With]
	if other == nil {
		users := workspace.Edit{Base: e.Base, New: r.floor.Base}
		r.merged.WriteString(text.Clip("\n### The user, since the tasks began\n"+describeHunks(users), limit/2))
		return nil
	}
	if e, err = r.k.editBy(other, c.Path); err == nil {
		r.merged.WriteString(text.Clip(describeSide(other, e), limit/2))
	}
	return err
}

// sow puts the hunks of an edit that merge into the seed, and returns the rest.
func (r *resolution) sow(t *batch.Task, e workspace.Edit) workspace.Edit {
	if e.Base == nil || e.New == nil {
		return e
	}
	with := func(hunks ...lines.Hunk) workspace.Edit {
		return workspace.Edit{Path: e.Path, Base: e.Base, New: &workspace.File{Data: lines.Patch(e.Base.Data, hunks), Mode: e.New.Mode}}
	}
	hunks := lines.Diff(e.Base.Data, e.New.Data)
	rest := slices.DeleteFunc(slices.Clone(hunks), func(h lines.Hunk) bool {
		if len(hunks) == 1 {
			return false
		}
		_, conflicts := r.seed.Add(workspace.Source{ID: t.ID, Change: workspace.Change{with(h)}})
		return len(conflicts) == 0
	})
	if len(rest) == 0 { // they conflict only together, so the resolver must see them
		return e
	}
	return with(rest...)
}

func (r *resolution) mender() Mender {
	path := r.floor.Path
	r.spec.Prompt = "Resolve the conflicts in " + path
	r.spec.File = path
	r.spec.Settles = map[string][]string{path: r.sides}
	briefing := fmt.Sprintf("Several tasks conflict in %s (%s). In each hunk, the lines with - are the base that the task "+
		"started from, and those with + are what it made of them.\n\n## In your draft already\n%s\n## To be worked in\n%s",
		path, r.reason, r.merged.String(), r.pending.String())
	mender := Mender{Spec: r.spec, Bases: slices.Concat(r.m.by[path], r.sides), Context: []journal.Excerpt{{Text: briefing}}}
	seeded := r.floor.Base
	if e := editOf(r.seed.Change(), path); e != nil {
		seeded = e.New
	}
	if seeded != nil && r.mode != 0 {
		seeded = &workspace.File{Data: seeded.Data, Mode: r.mode}
	}
	if digest(seeded) != digest(r.floor.New) {
		mender.Seed = workspace.Change{{Path: path, Base: r.floor.New, New: seeded}}
	}
	if seeded != nil {
		mender.Context = append(mender.Context, journal.Excerpt{Path: path})
	}
	return mender
}

// describeSide words one task's edit, with why it was made.
func describeSide(t *batch.Task, e workspace.Edit) string {
	if e.New != nil {
		return describeTask(t) + describeHunks(e)
	}
	// It may have moved the file, or put another in its way.
	files := "All its files: " + text.Line(strings.Join(t.Progress().Files, ", "), 500) + "\n"
	if e.Base == nil {
		return describeTask(t) + files
	}
	return describeTask(t) + describeHunks(e) + files
}

func describeTask(t *batch.Task) string {
	out := fmt.Sprintf("\n### Task %s\nIt was asked: %s\n", t.ID, text.Line(t.Spec.Prompt, 400))
	if answer := t.Progress().Response; answer != "" {
		out += "It answered: " + text.Line(answer, 300) + "\n"
	}
	return out
}

// describeHunks is a diff with no context but the line above an insertion. The
// resolver has the file, and a thousand sides should fit one prompt.
func describeHunks(e workspace.Edit) string {
	if e.New == nil {
		return "It deletes the file.\n"
	}
	var out strings.Builder
	if e.Base == nil {
		out.WriteString("It creates the file.\n")
	}
	mark := func(sign, passage string) {
		for line := range strings.Lines(passage) {
			out.WriteString(sign + strings.TrimRight(line, "\r\n") + "\n")
		}
	}
	before, _ := e.Base.Text()
	after, _ := e.New.Text()
	for _, h := range lines.Diff([]byte(before), []byte(after)) {
		above := before[:h.Start]
		fmt.Fprintf(&out, "@@ line %d\n", strings.Count(above, "\n")+1)
		if h.Start == h.End {
			mark(" ", above[strings.LastIndexByte(strings.TrimSuffix(above, "\n"), '\n')+1:])
		}
		mark("-", before[h.Start:h.End])
		mark("+", string(h.Text))
	}
	return out.String()
}

// editBy returns what is unapplied of a task's edit of one file.
func (k *Review) editBy(t *batch.Task, path string) (_ workspace.Edit, err error) {
	var change workspace.Change
	if t.Landed() {
		change, err = k.remaining(t)
	} else {
		change, err = k.records.ChangeTo(path, t.ID, journal.Drafted, &k.contents)
	}
	return *cmp.Or(editOf(change, path), &workspace.Edit{Path: path}), err
}

// mergedFile returns what a merge makes of a file, also if it leaves it as it is.
func (k *Review) mergedFile(m *merge, path string) workspace.Edit {
	if e := editOf(m.change, path); e != nil {
		return *e
	}
	f := k.usersFile(path)
	return workspace.Edit{Path: path, Base: f, New: f}
}

// usersFile returns a file as it is now. One that cannot be read is taken as absent:
// a resolver of it will meet the error.
func (k *Review) usersFile(path string) *workspace.File {
	f, _ := k.stack.ws.NewDraft(workspace.DraftOptions{Editor: k.editor}).Read(path)
	return f
}

func isText(f *workspace.File) bool {
	_, ok := f.Text()
	return ok && (f == nil || f.Mode&fs.ModeSymlink == 0)
}
