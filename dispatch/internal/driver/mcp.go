package driver

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"agentd/dispatch/internal/gate"
	"agentd/dispatch/internal/mcpclient"
	"agentd/dispatch/internal/model"
	"agentd/dispatch/internal/tool"
	"agentd/internal/text"
)

// maxOffered is the most tools that every provider takes in one request.
const maxOffered = 128

// A listing is the tools of one MCP server, asked for once for a whole batch, and
// again whenever the server says that they have changed.
type listing struct {
	listingKey
	done  chan struct{} // closed once what follows is set
	tools []mcpclient.Tool
	err   error
}

type listingKey struct {
	server  string
	changes int64
}

// servers returns those that the attempt's agent uses, and the sum of their changes.
func (a *Attempt) servers() (keys []listingKey, changes int64) {
	for _, server := range slices.Sorted(maps.Keys(a.Settings.MCP)) {
		if a.Mode != "readonly" && a.Agent.UsesMCP(server) {
			key := listingKey{server, a.MCP.Changes(server)}
			keys = append(keys, key)
			changes += key.changes
		}
	}
	return keys, changes
}

// list starts a server, unless a sibling has. The engine owns the request, so
// that a task's cancel neither spoils the answer nor waits for it.
func (d *Driver) list(key listingKey) *listing {
	return d.listings.get(key, func() *listing {
		l := &listing{listingKey: key, done: make(chan struct{})}
		d.Work.Go(func() {
			defer close(l.done)
			l.tools, l.err = d.MCP.Tools(d.Context, d.Settings, key.server)
		})
		return l
	})
}

// awaitListings starts MCP servers side by side. One that fails costs the agent
// only its tools.
func (a *Attempt) awaitListings(ctx context.Context, keys []listingKey) (listings []*listing, err error) {
	if len(keys) == 0 {
		return nil, nil
	}
	for _, key := range keys {
		listings = append(listings, a.list(key))
	}
	defer a.slot.PauseClock()()
	for _, l := range listings {
		select {
		case <-l.done:
		case <-ctx.Done():
		}
		if err := context.Cause(ctx); err != nil {
			return nil, err
		}
		if l.err != nil {
			a.Batch.Warn(fmt.Sprintf("going on without some tools: %v", l.err))
		}
	}
	return listings, nil
}

// mcpTools picks the listed tools that the agent may use, and as many of them as
// fit in room bytes are sent with each request. A server's tools go together,
// and the small servers first, so that one large server does not displace them.
func (a *Attempt) mcpTools(listings []*listing, room int) []tool.MCPTool {
	servers := make([][]tool.MCPTool, len(listings))
	for i, l := range listings {
		servers[i] = a.usableTools(l)
	}
	slices.SortStableFunc(servers, func(a, b []tool.MCPTool) int { return len(a) - len(b) })
	places := maxOffered - tool.MostBuiltIn()
	for _, tools := range servers {
		size := 0
		for _, t := range tools {
			size += len(t.Name) + len(t.Description) + len(t.Schema)
		}
		if len(tools) <= places && size <= room {
			places -= len(tools)
			room -= size
			continue
		}
		for i := range tools {
			tools[i].Deferred = true
		}
	}
	return slices.Concat(servers...)
}

func (a *Attempt) usableTools(l *listing) (tools []tool.MCPTool) {
	calls := make([]gate.Call, len(l.tools))
	for i, t := range l.tools {
		calls[i] = gate.Call{Tool: t.Name, Remote: "mcp__" + t.Server + "__" + t.Remote}
		a.remotes.Store(t.Name, calls[i].Remote)
		if a.Agent.AllowsMCP(l.server, t.Remote) {
			tools = append(tools, tool.MCPTool{
				Tool: model.Tool{Name: t.Name, Description: t.Description, Schema: t.Schema}, Server: t.Server,
				Call: func(ctx context.Context, args []byte) (mcpclient.Answer, error) {
					return a.MCP.Call(ctx, a.Settings, t, args)
				},
			})
		}
	}
	if l.err == nil {
		a.warn(a.Gate.UnmatchedMCP(l.server, calls))
	}
	return tools
}

var isRefusal = text.Pattern(`(?i)\b(400|422|invalid)`)
var namesTools = text.Pattern(`(?i)schema|tools\b|function_?declarations|mcp__`)

// nextReply makes the next model call, with the tools as they are now. Providers
// refuse schemas for more reasons than can be foreseen. If one seems to, the batch
// goes on with no MCP tool in its requests: all are then looked up.
func (a *Attempt) nextReply(ctx context.Context) (*model.Reply, error) {
	for {
		var err error
		if a.chat.toolset, err = a.equip(ctx); err != nil {
			return nil, err
		}
		reply, err := a.chat.next(ctx)
		if err == nil || ctx.Err() != nil || !a.chat.toolset.sendsMCP || !isRefusal().MatchString(err.Error()) || !namesTools().MatchString(err.Error()) {
			return reply, err
		}
		if !a.refusedTools.Swap(true) {
			a.Batch.Warn("the model's server refused the MCP tools, so agents look them up with find_tools: " + text.Line(err.Error(), 300))
		}
	}
}
