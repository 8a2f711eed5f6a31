package cli

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"agentd/cmd/agentd/internal/daemon"
	"agentd/internal/text"
	"agentd/rpc"
)

// Events, questions and the answer arrive on the connection's goroutines, but the
// terminal has one cursor. So they only queue, and the one loop in follow prints.
// The view starts from a snapshot of the batch, and events with a higher seq bring
// it up to date; those that come before the snapshot wait in the queue.

// frame is how often the live view is drawn and the keyboard is looked at.
const frame = 100 * time.Millisecond

// follower is a client that shows a batch's progress and puts its questions to
// the user.
type follower struct {
	*client
	background bool
	keyboard   *keyboard // nil if the user cannot be asked
	questions  chan *question
	wake       chan struct{}
	begun      func(*rpc.Batch) // sees a batch before any of its progress is shown
	observe    func(*progress)  // if set, sees the state after each change

	mu     sync.Mutex // guards events and own
	events []rpc.Event
	own    string // the batch that this client started last
}

func (a *app) watch(ctx context.Context, p location, background bool) (*follower, error) {
	w := &follower{background: background, questions: make(chan *question), wake: make(chan struct{}, 1), begun: func(*rpc.Batch) {}}
	var o rpc.ClientOptions
	if !background {
		o.Event = func(e rpc.Event) {
			if e.Kind != "text" || a.err.live {
				w.update(func() { w.events = append(w.events, e) })
			}
		}
		// The id of a foreground batch comes with the answer, at its end. Until
		// then only its progress token, agentd/batch/<id>/<n>, tells it.
		o.Progress = func(token, kind, _ string, _ int) {
			if parts := strings.Split(token, "/"); kind == "begin" && len(parts) == 4 && parts[1] == "batch" {
				w.update(func() { w.own = parts[2] })
			}
		}
		if w.keyboard = openKeyboard(a.err); w.keyboard != nil {
			o.Ask = w.ask
		}
	}
	var err error
	if w.client, err = a.connect(ctx, daemon.Dial, p, o); err != nil {
		w.keyboard.close()
		return nil, err
	}
	return w, nil
}

func (w *follower) close() {
	w.client.close()
	w.keyboard.close()
}

// unattended reports that nobody will ever answer the batch's questions. Those
// of a background batch wait for `agentd answer`.
func (w *follower) unattended() bool { return w.keyboard == nil && !w.background }

func (w *follower) update(change func()) {
	w.mu.Lock()
	change()
	w.mu.Unlock()
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// launch starts a background batch. Its id is all that goes to stdout.
func (w *follower) launch(ctx context.Context, method string, params any) error {
	b, err := call[rpc.Batch](ctx, w.client, method, params)
	if err != nil {
		return err
	}
	w.begun(b)
	w.warnings(b)
	if w.json {
		return w.out.json(b)
	}
	w.out.printf("%s\n", b.BatchID)
	what := text.Count(len(b.Results), "task")
	if b.Integrates != "" {
		what = "Integrating"
	}
	w.err.printf("%s in the background. Follow with `%s`.\n", what, w.suggest("wait", b.BatchID))
	return nil
}

// follow makes a request that answers when a batch has ended, and shows the
// batch until then. known is that batch, if it exists already.
func (w *follower) follow(ctx context.Context, method string, params any, known *rpc.Batch) (*rpc.Batch, error) {
	var final *rpc.Batch
	answered := make(chan error, 1)
	go func() {
		var err error
		final, err = call[rpc.Batch](ctx, w.client, method, params)
		answered <- err
	}()

	screen := &screen{p: w.err}
	defer screen.clear()
	var view *progress
	see := func(b *rpc.Batch) {
		view = newProgress(w.app, screen, b)
		w.begun(b)
		w.warnings(b)
		view.announce()
	}
	if known != nil {
		see(known)
		w.update(func() {})
	}
	var tick <-chan time.Time
	if w.err.terminal {
		ticker := time.NewTicker(frame)
		defer ticker.Stop()
		tick = ticker.C
	}
	var asking *question
	interrupt := ctx.Done()
	for {
		select {
		case err := <-answered:
			if asking != nil {
				w.err.printf("\n")
			}
			if err != nil {
				return nil, err
			}
			if view == nil {
				see(final)
			}
			view.apply(w.take())
			w.update(func() { w.own = "" })
			return final, nil
		case <-interrupt:
			interrupt = nil
			if method != "batch" && asking == nil {
				screen.say("Cancelling. Ctrl-C again leaves without waiting.")
			}
		case q := <-w.questions:
			screen.clear()
			if asking != nil {
				w.withdraw()
			}
			asking = q
			w.showQuestion(q)
		case <-tick:
			if asking != nil && w.settle(asking) {
				asking = nil
			}
			if asking == nil && view != nil && w.err.live {
				view.draw(time.Now())
			}
		case <-w.wake:
		}
		if id := w.started(); view == nil && id != "" && asking == nil {
			if b, err := call[rpc.Batch](context.WithoutCancel(ctx), w.client, "batch", rpc.BatchParams{BatchID: id}); err == nil {
				see(b)
			}
		}
		// A live view prints only when drawn, so it can keep up behind a question.
		if view != nil && (asking == nil || w.err.live) {
			view.apply(w.take())
			if w.observe != nil && asking == nil {
				w.observe(view)
			}
		}
	}
}

func (w *follower) started() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.own
}

func (w *follower) take() (events []rpc.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	events, w.events = w.events, nil
	return events
}

// printOutcome prints an ended batch, and fails unless all is well with it.
func (c *client) printOutcome(ctx context.Context, r report) error {
	var err error
	switch {
	case c.json:
		c.printWarningsAndDenials(r.batch)
		err = c.out.json(r.batch)
	case c.format.name != "":
		err = c.printFormatted(r.only, r.batch)
	default:
		c.print(ctx, r)
	}
	if err != nil {
		return err
	}
	return errors.Join(ctx.Err(), batchError(r.batch), c.judgeFindings(r.only, r.batch))
}
