package driver

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentd/dispatch/internal/agent"
	"agentd/dispatch/internal/gate"
	"agentd/dispatch/internal/guide"
	"agentd/dispatch/internal/model"
	"agentd/dispatch/internal/tool"
	"agentd/workspace"
)

// When an agent is given what package guide has found.
//
// What holds everywhere is in the system prompt, which siblings share. A guide for
// some files follows the first result that is about one of them. Whether it has
// been given is read from the history, so a resume needs no record of it, and one
// that a summary has swallowed is given again.

// maxGuideBytes bounds the guides of one message, however large the window.
const maxGuideBytes = 256 << 10

// guideBytes is the room for guides: a quarter of the window.
func (w window) guideBytes() int { return min(w.tokens*bytesPerToken/4, maxGuideBytes) }

func (d *Driver) loadGuides() *guide.Set {
	return guide.Load(guide.Source{Workspace: d.Workspace, Editor: d.Editor, Settings: d.Settings, Hides: d.Gate.Hides, Trusts: d.Settings.Trusts})
}

// guidance is the part of a system prompt that the user wrote for all agents.
func (d *Driver) guidance(limit int) string {
	prompt, warnings := d.guides().Opening(limit)
	d.warn(warnings)
	if prompt == "" {
		return ""
	}
	return "The user's and the project's own instructions. Where they differ, the later one holds.\n\n" + prompt
}

func (d *Driver) warn(warnings []string) {
	for _, w := range warnings {
		d.Batch.Warn(w)
	}
}

// skillsFor returns the skills that an agent may load.
func (d *Driver) skillsFor(def *agent.Definition) []*guide.Prompt {
	if def.NoSkills || !slices.Contains(def.Tools, "read_file") {
		return nil
	}
	return slices.DeleteFunc(d.guides().Skills(), d.deniesSkill)
}

func (d *Driver) deniesSkill(p *guide.Prompt) bool {
	return d.Gate.Denies(gate.Call{Tool: "skill", Names: []string{p.Name}})
}

// preloaded is the text of the skills that an agent's file names.
func (d *Driver) preloaded(def *agent.Definition, limit int) string {
	var guides []*guide.Guide
	for _, name := range def.Skills {
		skill, err := d.guides().Skill(name)
		if err == nil && d.deniesSkill(skill) {
			err = fmt.Errorf("a deny rule covers the skill %q", name)
		}
		if err != nil {
			d.Batch.Warn(fmt.Sprintf("%s: %v", def.Source, err))
			continue
		}
		d.warn(skill.Warnings)
		guides = append(guides, &guide.Guide{Path: skill.Path, Text: d.guides().Instructions(skill, "")})
	}
	prompt, warnings := guide.Render(guides, limit)
	d.warn(warnings)
	return prompt
}

// guidesFor words the guides for work on paths that the model does not have now.
func (a *Attempt) guidesFor(paths []string) string {
	var missing []*guide.Guide
	for _, path := range paths {
		guides, warnings := a.guides().For(path)
		a.warn(warnings)
		for _, g := range guides {
			if !slices.ContainsFunc(missing, func(other *guide.Guide) bool { return other.Text == g.Text }) && !a.log.holds(g.Tag()) {
				missing = append(missing, g)
			}
		}
	}
	if len(missing) == 0 {
		return ""
	}
	prompt, warnings := guide.Render(missing, newWindow(a.Model).guideBytes()/2)
	a.warn(warnings)
	return "The project's own instructions for these files. They hold for edits that you have made already, too.\n" + prompt
}

// guidesAfter is what to add to the result of a call. change returns the draft's.
func (a *Attempt) guidesAfter(ctx context.Context, results []tool.Result, change func() workspace.Change) string {
	var paths []string
	for _, r := range results {
		switch {
		case r.Skipped:
		case r.Call.Class == tool.Runs:
			paths = append(paths, slices.DeleteFunc(namedFiles(ctx, a.log.draft, r.Call.Command), a.isAbsent)...)
			// A script or a formatter changes files that its line does not name.
			for _, e := range change()[:min(len(change()), maxNamed)] {
				paths = append(paths, e.Path)
			}
		case r.Call.Name == "skill":
			if skill, err := a.guides().Skill(r.Call.Subject); err == nil {
				a.warn(skill.Warnings)
			}
		default:
			paths = append(paths, r.Call.Path)
		}
	}
	if prompt := a.guidesFor(paths); prompt != "" {
		return "\n\n" + prompt
	}
	return ""
}

// isAbsent tells a command's other words from the files and folders that it names.
func (a *Attempt) isAbsent(path string) bool {
	if _, err := os.Lstat(filepath.Join(a.Workspace.Root(), path)); err == nil {
		return false
	}
	_, _, err := a.log.draft.Text(path) // the command may have made it
	return err != nil
}

// openingGuides are for the files that the task was given.
func (a *Attempt) openingGuides() string {
	if a.Agent.Kind != agent.Model {
		return "" // a command agent reads its own
	}
	paths := []string{a.task.Spec.File}
	for _, x := range a.excerpts {
		if path, err := a.log.draft.Rel(x.Path); err == nil {
			paths = append(paths, path)
		}
	}
	return a.guidesFor(paths)
}

// holds reports whether a passage is in what the model is sent of its history.
func (l *worklog) holds(passage string) bool {
	messages, _ := l.history()
	return slices.ContainsFunc(messages, func(m model.Message) bool { return m.Role != "assistant" && strings.Contains(m.Text, passage) })
}
