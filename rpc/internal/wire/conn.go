package wire

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"sync"
	"sync/atomic"

	"github.com/sourcegraph/jsonrpc2"
	"go.lsp.dev/protocol"
)

// MaxRequests bounds a peer's unanswered requests, and so a batch array too.
const MaxRequests = 16384

// Limits bound what a peer can cost. Sizes are in bytes.
type Limits struct {
	Frame     int64 // from the peer
	PeerFrame int64 // what the peer takes; 0 if unknown
	Depth     int   // of the peer's JSON; 0 for no limit
	Text      int   // unwritten text, past which more is dropped
	Notices   int   // unwritten notices, past which the peer is given up
	Answers   int   // likewise for all other messages
}

// Conn is a JSON-RPC connection on which sending never blocks.
type Conn struct {
	*Outbox
	rpc    *jsonrpc2.Conn
	stream *stream
	ended  chan struct{}
	lastID atomic.Uint64
}

// NewConn starts reading from conn. It calls handle for one request or
// notification at a time, in order; Params is never nil. While handle runs no
// answer is read, so it must not wait for one.
func NewConn(conn io.ReadWriteCloser, limits Limits, handle func(*Conn, *jsonrpc2.Request)) *Conn {
	c := &Conn{ended: make(chan struct{})}
	end := sync.OnceFunc(func() { close(c.ended) })
	c.Outbox = newOutbox(conn, limits, end)
	c.stream = &stream{
		conn: conn, frames: NewReader(conn, limits.Frame), out: c.Outbox, limits: limits,
		end: end, closed: make(chan struct{}),
		groups: map[jsonrpc2.ID][]*batchArray{}, asked: map[jsonrpc2.ID]bool{},
	}
	ready := make(chan struct{})
	defer close(ready)
	c.stream.handle = func(r *jsonrpc2.Request) {
		<-ready
		handle(c, r)
	}
	c.rpc = jsonrpc2.NewConn(context.Background(), c.stream, nil,
		jsonrpc2.OnRecv(c.stream.onRecv), jsonrpc2.OnSend(c.stream.onSend),
		jsonrpc2.SetLogger(log.New(io.Discard, "", 0)))
	return c
}

// Ended is closed once the peer has hung up or was given up. The owner must
// still Close; until then, a peer that only stopped writing can be answered.
func (c *Conn) Ended() <-chan struct{} { return c.ended }

// Close drops what is unwritten, and fails the calls that wait.
func (c *Conn) Close() error {
	if err := c.rpc.Close(); !errors.Is(err, jsonrpc2.ErrClosed) {
		return err
	}
	return nil
}

// Reply answers a request. An answer to a peer that has gone is dropped.
func (c *Conn) Reply(id jsonrpc2.ID, result any) {
	body, err := Marshal(result)
	if err != nil {
		c.Refuse(id, Errorf(jsonrpc2.CodeInternalError, "cannot encode the answer: %v", err))
		return
	}
	_ = c.rpc.SendResponse(context.Background(), &jsonrpc2.Response{ID: id, Result: &body})
}

// Refuse answers a request with an error.
func (c *Conn) Refuse(id jsonrpc2.ID, e *jsonrpc2.Error) {
	_ = c.rpc.ReplyWithError(context.Background(), id, e)
}

// Notify sends a notification ahead of the queued notices.
func (c *Conn) Notify(method string, params any) {
	if body, err := Marshal(params); err == nil {
		_ = c.rpc.Notify(context.Background(), method, body)
	}
}

// Call is a request that has been sent.
type Call struct {
	conn   *Conn
	id     jsonrpc2.ID
	waiter jsonrpc2.Waiter
}

// Start sends a request. The caller must Wait for it.
func (c *Conn) Start(method string, params any) (*Call, error) {
	body, err := Marshal(params)
	if err != nil {
		return nil, err
	}
	id := jsonrpc2.ID{Num: c.lastID.Add(1)}
	waiter, err := c.rpc.DispatchCall(context.Background(), method, body, jsonrpc2.PickID(id))
	return &Call{conn: c, id: id, waiter: waiter}, err
}

// Wait decodes the answer into result, unless that is nil or the answer is null.
func (c *Call) Wait(ctx context.Context, result any) error {
	defer c.conn.stream.forget(c.id)
	if !isLSP(result) {
		return c.waiter.Wait(ctx, result)
	}
	var body json.RawMessage
	if err := c.waiter.Wait(ctx, &body); err != nil || !present(body) || string(body) == "[]" {
		return err
	}
	return protocol.Unmarshal(body, result)
}

// Cancel asks the peer to give the request up.
func (c *Call) Cancel() {
	c.conn.Notify("$/cancelRequest", map[string]uint64{"id": c.id.Num})
}

// Ask sends a request and waits for the answer. If ctx ends first, it tells
// the peer and returns.
func (c *Conn) Ask(ctx context.Context, method string, params, result any) error {
	call, err := c.Start(method, params)
	if err != nil {
		return err
	}
	if err = call.Wait(ctx, result); err != nil && errors.Is(err, ctx.Err()) {
		call.Cancel()
	}
	return err
}
