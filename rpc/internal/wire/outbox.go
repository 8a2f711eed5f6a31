package wire

import (
	"cmp"
	"io"
	"slices"
	"sync"
	"time"
)

const (
	noticeSize = 512      // what a queued notice costs before its own text
	chunkSize  = 16 << 10 // an answer waits behind at most this much of the notices

	// After writing text the outbox rests, so that deltas gather. Resting longer
	// for each task that streams bounds the rate of events, however many do.
	restBase    = 25 * time.Millisecond
	restPerText = 400 * time.Microsecond
	restMax     = 500 * time.Millisecond
)

// Notice is a notification that keeps its place among other notices, but that
// answers may overtake. It is encoded only when it is written.
type Notice struct {
	Method string
	Topic  string                // text is coalesced within a topic, and never across another notice of it
	Size   int                   // of what Params keeps alive
	Params func(text string) any // is given the coalesced text
}

type entry struct {
	Notice
	text    []byte
	stamp   uint64        // its place in the order: that of its last delta
	flushed chan struct{} // marks a Flush; such an entry is no notice
}

// Outbox writes to a peer from a goroutine of its own, so that no sender waits
// for the peer. A peer that falls behind loses text, and then the connection.
type Outbox struct {
	out    io.Writer
	limits Limits
	broken func()        // called when the peer is given up
	urgent chan struct{} // wakes the writer even from its rest
	posted chan struct{}
	stop   func()
	done   chan struct{}

	mu       sync.Mutex // guards the rest
	messages [][]byte
	notices  []*entry
	open     map[string]*entry // by topic: text that can still grow
	stamp    uint64
	unsent   struct{ messages, notices, text int } // bytes
}

func newOutbox(out io.Writer, limits Limits, broken func()) *Outbox {
	o := &Outbox{
		out: out, limits: limits, broken: broken, open: map[string]*entry{},
		urgent: make(chan struct{}, 1), posted: make(chan struct{}, 1), done: make(chan struct{}),
	}
	o.stop = sync.OnceFunc(func() { close(o.done) })
	go o.run()
	return o
}

func wake(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (o *Outbox) giveUp() {
	o.stop()
	o.broken()
}

// admit reports whether a queue that holds unsent bytes takes more. One that
// has room takes a message of any size.
func (o *Outbox) admit(unsent, limit int) bool {
	select {
	case <-o.done:
		return false
	default:
	}
	if unsent > limit {
		o.giveUp()
		return false
	}
	return true
}

// send queues an encoded message ahead of the notices.
func (o *Outbox) send(body []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.admit(o.unsent.messages, o.limits.Answers) {
		o.messages = append(o.messages, body)
		o.unsent.messages += len(body)
		wake(o.urgent)
	}
}

// Post queues a notice that is never dropped.
func (o *Outbox) Post(n Notice) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.admit(o.unsent.notices, o.limits.Notices) {
		delete(o.open, n.Topic)
		o.unsent.notices += noticeSize + n.Size
		o.push(&entry{Notice: n})
	}
}

// PostText queues a delta of text. If the topic's last notice is text that is
// still queued, the two become one, with the later one's place and params.
func (o *Outbox) PostText(n Notice, delta string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if delta == "" || o.unsent.text > o.limits.Text {
		return
	}
	o.unsent.text += len(delta)
	if e := o.open[n.Topic]; e != nil {
		o.stamp++
		e.Notice, e.stamp, e.text = n, o.stamp, append(e.text, delta...)
		return
	}
	e := &entry{Notice: n, text: []byte(delta)}
	o.unsent.text += noticeSize
	o.open[n.Topic] = e
	o.push(e)
}

func (o *Outbox) push(e *entry) {
	o.stamp++
	e.stamp = o.stamp
	o.notices = append(o.notices, e)
	wake(o.posted)
}

// Flush waits until all that is queued has been written, or the peer is gone.
func (o *Outbox) Flush() {
	mark := &entry{flushed: make(chan struct{})}
	o.mu.Lock()
	clear(o.open) // or a later delta would move earlier text past the mark
	o.push(mark)
	o.mu.Unlock()
	wake(o.urgent)
	select {
	case <-mark.flushed:
	case <-o.done:
	}
}

func (o *Outbox) run() {
	var rest <-chan time.Time
	for {
		posted := o.posted
		if rest != nil {
			posted = nil
		}
		select {
		case <-o.done:
			return
		case <-rest:
			rest = nil
			continue
		case <-o.urgent:
		case <-posted:
		}
		texts, err := o.write(o.take(rest != nil))
		if err != nil {
			o.giveUp()
			return
		}
		if texts > 0 {
			rest = time.After(min(restBase+time.Duration(texts)*restPerText, restMax))
		}
	}
}

// take removes the queued notices, in order. During a rest, only a Flush gets them.
func (o *Outbox) take(resting bool) []*entry {
	o.mu.Lock()
	if resting && !slices.ContainsFunc(o.notices, func(e *entry) bool { return e.flushed != nil }) {
		o.mu.Unlock()
		return nil
	}
	taken := o.notices
	o.notices = nil
	clear(o.open)
	o.mu.Unlock()
	slices.SortFunc(taken, func(a, b *entry) int { return cmp.Compare(a.stamp, b.stamp) })
	return taken
}

// write sends the notices a chunk at a time, with waiting messages before each chunk.
func (o *Outbox) write(notices []*entry) (texts int, err error) {
	var buf, body []byte
	for more := true; more; more = len(notices) > 0 {
		o.mu.Lock()
		messages := o.messages
		o.messages = nil
		o.mu.Unlock()

		buf = buf[:0]
		var sent struct{ messages, notices, text int }
		for _, m := range messages {
			buf = AppendFrame(buf, m)
			sent.messages += len(m)
		}
		var flushed chan struct{}
		for flushed == nil && len(notices) > 0 && len(buf) < chunkSize {
			e := notices[0]
			notices[0], notices = nil, notices[1:]
			if flushed = e.flushed; flushed != nil {
				break
			}
			if e.text != nil {
				texts++
				sent.text += noticeSize + len(e.text)
			} else {
				sent.notices += noticeSize + e.Size
			}
			params, err := Marshal(e.Params(string(e.text)))
			if err != nil {
				return 0, err
			}
			body = appendRequest(body[:0], nil, e.Method, params)
			buf = AppendFrame(buf, body)
		}
		if len(buf) > 0 {
			if _, err := o.out.Write(buf); err != nil {
				return 0, err
			}
		}
		o.mu.Lock()
		o.unsent.messages -= sent.messages
		o.unsent.notices -= sent.notices
		o.unsent.text -= sent.text
		o.mu.Unlock()
		if flushed != nil {
			close(flushed)
		}
	}
	return texts, nil
}
