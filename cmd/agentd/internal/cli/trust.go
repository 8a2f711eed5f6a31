package cli

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"agentd/cmd/agentd/internal/daemon"
	"agentd/internal/fspath"
	"agentd/internal/text"
	"agentd/rpc"
)

func (a *app) trustCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trust",
		Short: "Let the workspace's own settings count, as they are now",
		Long: `Let the workspace's own settings count, as they are now. They can run programs and
send your keys elsewhere, so read them first. Any change to them ends the trust.`,
		Args: cobra.NoArgs,
	}
	revoke := cmd.Flags().Bool("revoke", false, "end the trust")
	cmd.RunE = a.located(func(ctx context.Context, p location, _ []string) error {
		result, err := callOnce[rpc.Trusted](ctx, a, daemon.Scratch, p, "trust", rpc.TrustParams{Revoke: *revoke})
		switch {
		case err != nil:
			return err
		case a.json:
			return a.out.json(result)
		case *revoke:
			a.out.printf("%s is no longer trusted.\n", name(p.root))
		case len(result.Files) == 0:
			a.out.printf("%s has no settings of its own that need trust.\n", name(p.root))
		default:
			for _, file := range result.Files {
				a.printTrusted(p.root, file)
			}
			a.out.printf("Trusted %s in %s, until they change. `%s` ends it.\n", text.Count(len(result.Files), "file"), name(p.root), a.suggest("trust", "--revoke"))
		}
		return nil
	})
	return cmd
}

func (a *app) printTrusted(root, file string) {
	a.out.printf("%s\n", a.out.paint(bold, name(file)))
	// Agent files are prose for the most part, and there may be hundreds.
	if ext := filepath.Ext(file); ext != ".toml" && ext != ".json" {
		return
	}
	data, _ := os.ReadFile(fspath.From(root, file))
	if content, _, err := text.DecodeLossy(data); err == nil {
		a.out.printf("%s\n\n", indent(visible(strings.TrimSpace(content)), "  "))
	}
}
