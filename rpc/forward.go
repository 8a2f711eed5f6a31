package rpc

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"agentd/rpc/internal/shape"
	"agentd/rpc/internal/wire"
)

// Until initialize, frames are parsed and answered here. After it they are copied
// as they are, one goroutine each way. Only shutdown and exit are still noted,
// because LSP ties the exit status of `agentd serve` to them.

// Forward connects an editor to a daemon. The daemon depends on the folder
// that initialize names, so Forward itself answers what comes before that, and
// then dials. A dial's error is the answer to initialize.
//
// It closes both connections, and returns nil if the editor left in good order
// or ctx ended.
func Forward(ctx context.Context, editor io.ReadWriteCloser, dial func(folder string) (io.ReadWriteCloser, error)) error {
	defer editor.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	f := &forwarder{editor: editor, frames: wire.NewReader(editor, maxFrame), dial: dial}
	result := make(chan error, 1)
	go func() { result <- f.run(ctx) }() // closing stdin does not always end a read of it
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return nil
	}
}

type forwarder struct {
	editor   io.Writer
	frames   *wire.Reader
	dial     func(folder string) (io.ReadWriteCloser, error)
	writing  sync.Mutex // keeps the frames to the editor whole
	shutdown atomic.Bool
	exited   atomic.Bool
	hungUp   atomic.Bool
}

func (f *forwarder) run(ctx context.Context) error {
	daemon, first, err := f.greet()
	if daemon == nil {
		return err
	}
	defer daemon.Close()
	defer context.AfterFunc(ctx, func() { _ = daemon.Close() })()
	go f.upstream(daemon, first)

	f.downstream(wire.NewReader(daemon, clientLimits().Frame))
	switch {
	case f.exited.Load() && !f.shutdown.Load():
		return errNoShutdown
	case f.shutdown.Load() || f.hungUp.Load():
		return nil
	}
	return errors.New("the daemon went away; start agentd serve again, and resume what was interrupted")
}

var errNoShutdown = errors.New("the editor sent exit without shutdown")

// downstream passes the daemon's frames on. Events come many at a time, and those
// that came together leave in one write.
func (f *forwarder) downstream(daemon *wire.Reader) {
	const enough = 64 << 10
	for err := error(nil); err == nil; {
		var frames, body []byte
		for more := true; more; more = daemon.More() && len(frames) < enough {
			if body, err = daemon.Next(); err != nil {
				break
			}
			frames = wire.AppendFrame(frames, body)
		}
		if len(frames) > 0 && f.writeFrames(frames) != nil {
			return
		}
	}
}

func (f *forwarder) write(body []byte) error { return f.writeFrames(wire.AppendFrame(nil, body)) }

func (f *forwarder) writeFrames(frames []byte) error {
	f.writing.Lock()
	defer f.writing.Unlock()
	_, err := f.editor.Write(frames)
	return err
}

// next returns the editor's next frame, having answered the broken ones before it.
func (f *forwarder) next() ([]byte, error) {
	for {
		body, err := f.frames.Next()
		refusal, ok := errors.AsType[*jsonrpc2.Error](err)
		if !ok {
			return body, err
		}
		if err := f.write(wire.Refusal(nil, refusal)); err != nil {
			return nil, err
		}
	}
}

// greet returns the daemon and the frame that holds initialize, or no daemon if the editor leaves first.
func (f *forwarder) greet() (daemon io.ReadWriteCloser, first []byte, failure error) {
	for {
		body, err := f.next()
		if err != nil {
			return nil, nil, failure
		}
		messages, array := wire.Parse(body, maxDepth)
		var answers [][]byte
		for _, m := range messages {
			switch {
			case m.Invalid != nil:
				answers = append(answers, wire.Refusal(m.ID, m.Invalid))
			case m.Method == "exit" && failure == nil:
				return nil, nil, errNoShutdown
			case m.Method == "exit":
				return nil, nil, failure
			case m.Method == "" || m.ID == nil:
			case m.Method != "initialize":
				answers = append(answers, wire.Refusal(m.ID, notInitialized(m.Method)))
			default:
				var p initializeParams
				code := int64(jsonrpc2.CodeInvalidParams)
				if failure = shape.Loose(m.Params, &p); failure == nil {
					code = codeFailed
					if daemon, failure = f.dial(p.folder()); failure == nil {
						return daemon, body, nil
					}
				}
				answers = append(answers, wire.Refusal(m.ID, wire.Errorf(code, "%v", failure)))
			}
		}
		// An editor that cannot be written to is about to hang up.
		if array && len(answers) > 0 {
			_ = f.write(wire.Array(answers))
		} else if len(answers) > 0 {
			_ = f.write(answers[0])
		}
	}
}

// upstream passes the editor's frames on, and notes how it takes its leave.
func (f *forwarder) upstream(daemon io.WriteCloser, body []byte) {
	const shortFrame = 512 // more than shutdown and exit take; longer ones are not read
	for err := error(nil); err == nil; body, err = f.next() {
		if len(body) < shortFrame {
			messages, _ := wire.Parse(body, maxDepth)
			for _, m := range messages {
				f.shutdown.CompareAndSwap(false, m.Method == "shutdown")
				f.exited.CompareAndSwap(false, m.Method == "exit")
			}
		}
		if _, err := daemon.Write(wire.AppendFrame(nil, body)); err != nil {
			return
		}
	}
	// Unlike a hang-up, exit lets the daemon's last answers through.
	f.hungUp.Store(true)
	time.AfterFunc(closeTimeout, func() { _ = daemon.Close() })
	_, _ = daemon.Write(wire.AppendFrame(nil, []byte(`{"jsonrpc":"2.0","method":"exit"}`)))
}
