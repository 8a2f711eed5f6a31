package cli

import (
	"context"
	"io"
	"slices"
	"strconv"
	"strings"

	"agentd/cmd/agentd/internal/daemon"
	"agentd/rpc"
)

// client is a command's connection to the workspace's engine.
type client struct {
	*app
	location location
	conn     io.Closer
	rpc      *rpc.Client
	warned   []string // the batches' warnings that have been printed
}

// A dialFunc reaches an engine. daemon.Dial starts the daemon if need be, and
// daemon.Attach never does. daemon.Scratch gives an engine in this process that has
// no batches, and so needs no daemon that works.
type dialFunc func(context.Context, daemon.Options) (io.ReadWriteCloser, error)

func (a *app) connect(ctx context.Context, dial dialFunc, p location, o rpc.ClientOptions) (*client, error) {
	conn, err := dial(ctx, a.dialOptions(p))
	if err != nil {
		return nil, err
	}
	c, err := rpc.Connect(ctx, conn, o)
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return &client{app: a, location: p, conn: conn, rpc: c}, nil
}

// callOnce makes one request on a connection of its own.
func callOnce[T any](ctx context.Context, a *app, dial dialFunc, p location, method string, params any) (*T, error) {
	c, err := a.connect(ctx, dial, p, rpc.ClientOptions{})
	if err != nil {
		return nil, err
	}
	defer c.close()
	return call[T](ctx, c, method, params)
}

func (c *client) close() {
	_ = c.rpc.Close()
	_ = c.conn.Close()
}

// connected is an action with a client that takes no events or questions.
func (a *app) connected(run func(context.Context, *client, []string) error) runFunc {
	return a.located(func(ctx context.Context, p location, args []string) error {
		c, err := a.connect(ctx, daemon.Dial, p, rpc.ClientOptions{})
		if err != nil {
			return err
		}
		defer c.close()
		return run(ctx, c, args)
	})
}

// call makes the request agentd/method.
func call[T any](ctx context.Context, c *client, method string, params any) (*T, error) {
	if params == nil {
		params = struct{}{}
	}
	result := new(T)
	if err := c.rpc.Call(ctx, "agentd/"+method, params, result); err != nil {
		return nil, err
	}
	return result, nil
}

// allBatches is a limit for agentd/batches that leaves none out.
const allBatches = 1 << 30

// batch finds the batch that args names by its id or the start of it, or the newest.
func (c *client) batch(ctx context.Context, args []string) (*rpc.Batch, error) {
	limit, prefix := 1, ""
	if len(args) > 0 {
		// An empty variable in a script must not come to mean the newest.
		if limit, prefix = allBatches, args[0]; prefix == "" {
			return nil, misusef("the batch's id is empty; see `%s`", c.suggest("ls"))
		}
		if b, err := call[rpc.Batch](ctx, c, "batch", rpc.BatchParams{BatchID: prefix}); !rpc.IsInvalid(err) {
			return b, err
		}
	}
	list, err := call[rpc.Batches](ctx, c, "batches", rpc.BatchesParams{Limit: limit})
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, b := range list.Batches {
		if strings.HasPrefix(b.BatchID, prefix) {
			ids = append(ids, b.BatchID)
		}
	}
	switch {
	case len(ids) == 1:
		return call[rpc.Batch](ctx, c, "batch", rpc.BatchParams{BatchID: ids[0]})
	case len(ids) > 1:
		return nil, misusef("%q starts the ids of %d batches (%s); give more of it", prefix, len(ids), fit(strings.Join(ids, ", "), 80))
	case prefix == "":
		return nil, misusef("this workspace has no batch yet; start one with `%s`", c.suggest("run", "PROMPT"))
	}
	return nil, misusef("no batch %q in this workspace; see `%s`", prefix, c.suggest("ls"))
}

// resolveFrom turns the value of --from into the protocol's: a batch's id, or for
// BATCH:N the id of that one task, as for building on one rival.
func (c *client) resolveFrom(ctx context.Context, from string) (string, error) {
	prefix, task, one := strings.Cut(from, ":")
	b, err := c.batch(ctx, []string{prefix})
	if err != nil {
		return "", err
	} else if !one {
		return b.BatchID, nil
	}
	ids, err := pickTasks(b, []string{task})
	if err != nil {
		return "", err
	}
	return ids[0], nil
}

// numberedTask is a task with its place in the batch: 2, or 2.1 for that one's first child.
type numberedTask struct {
	number string
	*rpc.Result
}

func (t numberedTask) child() bool { return strings.Contains(t.number, ".") }

// flatten lists tasks, each followed by its descendants.
func flatten(results []rpc.Result, prefix string) (all []numberedTask) {
	for i := range results {
		n := prefix + strconv.Itoa(i+1)
		all = append(all, numberedTask{n, &results[i]})
		all = append(all, flatten(results[i].Children, n+".")...)
	}
	return all
}

// pickTasks turns the values of --task into ids.
func pickTasks(b *rpc.Batch, wanted []string) (ids []string, err error) {
	all := flatten(b.Results, "")
	for _, w := range wanted {
		w = strings.TrimSpace(w)
		i := slices.IndexFunc(all, func(t numberedTask) bool { return t.number == w || t.TaskID == w })
		if i < 0 && w != "" {
			i = slices.IndexFunc(all, func(t numberedTask) bool { return t.Name == w && !t.child() })
		}
		if i < 0 {
			return nil, misusef("batch %s has no task %q; give a position from 1 to %d, a name or an id", b.BatchID, w, len(b.Results))
		}
		if !slices.Contains(ids, all[i].TaskID) {
			ids = append(ids, all[i].TaskID)
		}
	}
	return ids, nil
}

// taskName calls a task by its position, if it is one of the batch's own.
func taskName(b *rpc.Batch, id string) string {
	if i := slices.IndexFunc(b.Results, func(r rpc.Result) bool { return r.TaskID == id }); i >= 0 {
		return "task " + strconv.Itoa(i+1)
	}
	return "task " + line(id)
}
