package cli

import (
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"agentd/rpc"
)

// partFlags pick some files or hunks of a merge.
type partFlags struct{ paths, hunks []string }

func (p *partFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&p.paths, "path", nil, "only this file, folder or `GLOB`; repeatable")
	cmd.Flags().StringArrayVar(&p.hunks, "hunk", nil, "only the hunk with this `ID` from agentd diff --ids; repeatable")
}

// of spells the part as the protocol takes it, with paths from the root.
func (p *partFlags) of(c *client, b *rpc.Batch, ids []string, verb string) (rpc.ChangesParams, error) {
	params := rpc.ChangesParams{BatchID: b.BatchID, TaskIDs: ids}
	if err := c.needRival(b, ids, verb); err != nil {
		return params, err
	}
	for _, list := range p.hunks {
		params.Hunks = append(params.Hunks, strings.Split(list, ",")...)
	}
	for _, given := range p.paths {
		path, err := c.location.fromRoot(given)
		if err != nil {
			return params, err
		}
		params.Paths = append(params.Paths, path)
	}
	return params, nil
}

func (at location) fromRoot(given string) (string, error) {
	path := given
	switch {
	case given == "":
		return "", misusef("--path is empty")
	case filepath.IsAbs(given):
		if dir, err := filepath.EvalSymlinks(filepath.Dir(given)); err == nil {
			path = filepath.Join(dir, filepath.Base(given))
		}
	case !strings.Contains(given, "/") && strings.ContainsAny(given, "*?[{"):
		path = filepath.Join(at.dir, "**", given) // a name at any depth below here
	default:
		path = filepath.Join(at.dir, given)
	}
	path, err := filepath.Rel(at.root, path)
	if err != nil || !filepath.IsLocal(path) {
		return "", misusef("--path %q is outside the workspace %s", given, at.root)
	}
	return path, nil
}

// withHunkIDs puts each hunk's id at the end of its header, where git apply ignores it.
func withHunkIDs(f rpc.FileChange) string {
	var b strings.Builder
	hunks := f.Hunks
	for l := range strings.Lines(f.Diff) {
		if strings.HasPrefix(l, "@@ ") && len(hunks) > 0 {
			l = strings.TrimSuffix(l, "\n") + " " + hunks[0].ID + "\n"
			hunks = hunks[1:]
		}
		b.WriteString(l)
	}
	return b.String()
}
