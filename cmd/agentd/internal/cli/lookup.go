package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentd/cmd/agentd/internal/daemon"
	"agentd/internal/text"
	"agentd/rpc"
)

// query is the body of a command that makes one request and prints its result.
func query[T any](a *app, method string, params func(p location, args []string) any, print func(*T)) runFunc {
	return a.located(func(ctx context.Context, p location, args []string) error {
		var request any
		if params != nil {
			request = params(p, args)
		}
		result, err := callOnce[T](ctx, a, daemon.Dial, p, method, request)
		if err != nil {
			return err
		}
		if a.json {
			return a.out.json(result)
		}
		print(result)
		return nil
	})
}

func (a *app) agentsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "agents",
		Short: "List the agents, with their sources, tools and warnings",
		Args:  cobra.NoArgs,
		RunE: query(a, "agents", nil, func(list *rpc.Agents) {
			out := a.out
			columns, _ := out.size()
			for _, d := range list.Agents {
				out.printf("%s %s\n", out.paint(bold, line(d.Name)), out.paint(dim, "("+joinParts(", ", name(d.Source), line(d.Model))+")"))
				if d.Description != "" {
					out.printf("  %s\n", fit(line(d.Description), 2*columns-3))
				}
				if len(d.Tools) > 0 {
					out.printf("  %s\n", out.paint(dim, "tools: "+line(strings.Join(d.Tools, " "))))
				}
				for _, w := range d.Warnings {
					out.printf("  %s %s\n", out.paint(yellow, "warning:"), line(w))
				}
			}
			for _, p := range list.Problems {
				out.printf("%s %s: %s\n", out.paint(red, "not loaded:"), name(p.Path), line(p.Message))
			}
		}),
	}
}

func (a *app) modelsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "models",
		Short: "List the models that your settings and keys give",
		Args:  cobra.NoArgs,
		RunE: query(a, "models", nil, func(list *rpc.Models) {
			var rows [][]string
			for _, m := range list.Models {
				window, note := "?", ""
				if m.ContextWindow > 0 {
					window = short(int64(m.ContextWindow))
				}
				if m.ID == list.Default {
					note = "default"
				}
				rows = append(rows, []string{line(m.ID), window, note})
			}
			if len(rows) > 0 {
				a.out.table([]string{"MODEL", "CONTEXT", ""}, rows)
			}
			if list.Default == "" {
				a.err.printf("There is no default model. `%s` says how to get one.\n", a.suggest("doctor"))
			}
		}),
	}
}

func (a *app) searchCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "search QUERY", Short: "Search the code and the notes", Args: cobra.MinimumNArgs(1)}
	kind := cmd.Flags().String("kind", "", "search one `KIND` only: code or note")
	limit := cmd.Flags().IntP("limit", "n", 10, "print at most `N` hits")
	var asked string
	cmd.RunE = query(a, "search", func(_ location, args []string) any {
		asked = strings.Join(args, " ")
		return rpc.SearchParams{Query: asked, Kind: *kind, Limit: *limit}
	}, func(found *rpc.Hits) {
		for _, h := range found.Hits {
			a.printHit(h, asked)
		}
		if !found.Complete {
			a.err.warn("the index is not complete yet, so hits may be missing; `" + a.suggest("index") + "` waits for it")
		} else if len(found.Hits) == 0 {
			a.err.printf("Nothing found.\n")
		}
	})
	return cmd
}

func (a *app) printHit(h rpc.Hit, asked string) {
	where := fmt.Sprintf("%s:%d-%d", name(h.Path), h.StartLine, h.EndLine)
	if h.Kind == "note" {
		where = "note " + line(h.ID)
	}
	a.out.printf("%s\n%s\n\n", a.out.paint(cyan, where), indent(preview(block(h.Text), asked), "  "))
}

// preview is a few lines of a hit, around the one that bears most on the query.
func preview(hit, asked string) string {
	const height = 6
	lines, gist := strings.Split(hit, "\n"), text.Gist(hit, asked)
	best := slices.IndexFunc(lines, func(l string) bool { return strings.TrimSpace(l) == gist })
	lines = lines[max(min(best-1, len(lines)-height), 0):]
	lines = lines[:min(height, len(lines))]
	for i, l := range lines {
		lines[i] = fit(l, 200)
	}
	return strings.Trim(strings.Join(lines, "\n"), "\n")
}
