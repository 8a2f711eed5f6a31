package cli

import (
	"context"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
)

// versionOf prefers the linker's word, then what the go command recorded: a
// tag or a commit, with "+dirty" for a changed tree.
func versionOf(release string) string {
	if release != "" {
		return release
	}
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "devel"
	}
	if strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version
	}
	version := "devel"
	for _, s := range info.Settings {
		if s.Key == "vcs.revision" {
			version += "-" + s.Value[:min(len(s.Value), 12)]
		} else if s.Key == "vcs.modified" && s.Value == "true" {
			version += "+dirty"
		}
	}
	return version
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: action(func(context.Context, []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			result := map[string]string{"version": a.version, "go": runtime.Version(), "platform": platform}
			return a.conclude(result, "agentd %s (%s, %s)", a.version, runtime.Version(), platform)
		}),
	}
}
