package shell

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"agentd/internal/stamp"
	"agentd/internal/text"
)

var (
	// gitShared is what worktrees have in common.
	gitShared = strings.Fields("branches hooks info logs packed-refs refs remotes reftable rr-cache shallow lfs annex")
	// gitApart is what a copy makes for itself, or does without.
	gitApart = strings.Fields("config config.worktree objects worktrees modules commondir gitdir locked")
)

// git describes a .git folder that stands alone, even if the real one is a
// linked worktree's or a submodule's. It reads the real objects as alternates,
// which git never changes.
func (p *copyPlan) git(own, common string, into *copyEntry) {
	entries := []copyEntry{
		literalEntry("config", kindText, p.gitConfig(filepath.Join(common, "config"))),
		literalEntry("config.worktree", kindText, p.gitConfig(filepath.Join(own, "config.worktree"))),
		folderEntry("objects",
			folderEntry("info", literalEntry("alternates", kindText, alternate(filepath.Join(common, "objects")))),
			folderEntry("pack"),
		),
	}
	homes := map[string]string{}
	for _, dir := range slices.Compact([]string{own, common}) {
		found, _ := listFolder(dir)
		for _, l := range found {
			home := own
			if slices.Contains(gitShared, l.name) {
				home = common
			}
			if dir == home && !slices.Contains(gitApart, l.name) && !strings.HasSuffix(l.name, ".lock") {
				homes[l.name] = home
				entries = append(entries, copyEntry{name: l.name})
			}
		}
	}
	slices.SortFunc(entries, byName)
	*into = folderEntry(".git", entries...)
	for i := range entries {
		e := &entries[i]
		home := homes[e.name]
		info, err := os.Stat(filepath.Join(home, e.name)) // through links, or writes would follow them
		switch {
		case home == "" || err != nil:
		case e.name == "lfs" || e.name == "annex": // huge, and named by content
			*e = literalEntry(e.name, kindLink, filepath.Join(home, e.name))
		case info.IsDir() || info.Mode().IsRegular():
			p.inFull(home, listed{e.name, stamp.Of(info)}, e, nil)
		}
	}
}

// replacedSettings must go, since git config cannot set a key that is there twice.
var replacedSettings = text.Pattern(`(?im)^[ \t]*(bare|worktree|checkStat|trustctime|fsmonitor)[ \t]*=.*$`)

// gitConfig changes the file's settings: the work tree is the copy, and a copied
// file with the same size and time is unchanged.
func (p *copyPlan) gitConfig(name string) string {
	data, _ := os.ReadFile(name)
	data = replacedSettings().ReplaceAll(data, nil)
	return string(p.moved.text(data)) + "\n[core]\n\tbare = false\n\tcheckStat = minimal\n\ttrustctime = false\n\tfsmonitor = false\n"
}

func alternate(objects string) string {
	if strings.Contains(objects, "\n") {
		objects = strconv.Quote(objects)
	}
	return objects + "\n"
}
