// Package mcp is `agentd mcp`: an MCP server that gives any coding agent
// parallel sub-agents whose edits merge.
//
// It is a thin client of package rpc. A model drives it, so its connection has
// the origin "agent" and can neither widen rights nor answer a question. A
// human's answers, from elicitation, travel on a second connection that no tool
// can reach.
package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"agentd/internal/text"
	"agentd/rpc"
)

const instructions = `agentd runs many sub-agents at once, each on a private draft of this workspace, and merges their edits.
Use invoke_agents when work splits into independent parts: one call, one task for each part.
No file changes until you call apply_batch. Read the merged diff with review_batch first.`

type server struct {
	agent    connection // for everything that the model asks
	human    connection // for questions alone
	progress progressRelay
}

// Serve speaks MCP on in and out until in ends or ctx does. It dials the
// workspace's daemon at the first tool call, and again if the daemon has gone.
func Serve(ctx context.Context, in io.Reader, out io.Writer, version string, dial func(context.Context) (io.ReadWriteCloser, error)) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	s := &server{agent: connection{life: ctx, dial: dial}, human: connection{life: ctx, dial: dial}}
	defer s.agent.close()
	defer s.human.close()

	m := sdk.NewServer(&sdk.Implementation{Name: "agentd", Version: version}, &sdk.ServerOptions{
		Instructions: instructions,
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
		// Later versions do not let a server ask while a call is running.
		SupportedProtocolVersions: []string{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"},
	})
	for _, t := range s.tools() {
		m.AddTool(t.Tool, func(callCtx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			callCtx, cancel := context.WithCancel(callCtx)
			defer cancel()
			defer context.AfterFunc(ctx, cancel)()
			return result(t.run(callCtx, req)), nil
		})
	}
	err := m.Run(ctx, &sdk.IOTransport{Reader: input{in}, Writer: output{out}})
	if ctx.Err() != nil || errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// result makes a failure the tool's own, so that the model reads it.
func result(value any, err error) *sdk.CallToolResult {
	var encoded []byte
	if err == nil {
		encoded, err = text.JSON(value)
	}
	if err != nil {
		return &sdk.CallToolResult{IsError: true, Content: []sdk.Content{&sdk.TextContent{Text: err.Error()}}}
	}
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: string(encoded)}}}
}

// call sends one request as the model.
func (s *server) call(ctx context.Context, method string, params, result any) error {
	// A batch or a change to files may have begun, so only the others are sent again.
	again := !slices.Contains([]string{"agentd/invoke", "agentd/apply", "agentd/undo", "agentd/amend", "agentd/commit"}, method)
	for {
		client, err := s.agent.client(rpc.ClientOptions{Origin: "agent", Progress: s.progress.report})
		if err != nil {
			return fmt.Errorf("cannot reach the agentd daemon: %w", err)
		}
		if err = client.Call(ctx, method, params, result); err == nil || !again || rpc.IsInvalid(err) {
			return err
		}
		// A daemon on its way out fails requests just before it hangs up.
		select {
		case <-client.Done():
			again = false
		case <-ctx.Done():
			return err
		case <-time.After(2 * time.Second):
			return err
		}
	}
}

// The streams are the caller's to close.
type (
	input  struct{ io.Reader }
	output struct{ io.Writer }
)

func (input) Close() error  { return nil }
func (output) Close() error { return nil }
