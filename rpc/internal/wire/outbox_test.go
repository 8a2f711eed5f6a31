package wire

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// peer reads from an outbox only when the test says so.
type peer struct {
	*Outbox
	frames  *Reader
	givenUp bool
}

func newPeer(t *testing.T, limits Limits) *peer {
	r, w := io.Pipe()
	p := &peer{frames: NewReader(r, 1<<20)}
	p.Outbox = newOutbox(w, limits, func() { p.givenUp = true })
	t.Cleanup(func() {
		p.stop()
		_ = r.Close()
	})
	return p
}

// stall leaves the writer blocked on a message that the test must read first.
func (p *peer) stall() {
	p.send(appendRequest(nil, nil, "m", []byte(`"stall"`)))
	synctest.Wait()
}

func (p *peer) read(n int) (got []string) {
	for range n {
		body, _ := p.frames.Next()
		var m struct{ Params string }
		_ = json.Unmarshal(body, &m)
		got = append(got, m.Params)
	}
	return got
}

func notice(topic string, seq int) Notice {
	return Notice{Method: "m", Topic: topic, Params: func(text string) any { return fmt.Sprint(topic, seq, text) }}
}

func roomy() Limits { return Limits{Text: 1 << 20, Notices: 1 << 24, Answers: 1 << 20} }

func TestTextIsCoalescedInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPeer(t, roomy())
		p.stall()
		p.PostText(notice("a", 1), "x")
		p.PostText(notice("b", 2), "y")
		p.Post(notice("c", 3))
		p.PostText(notice("a", 4), "z")
		p.Post(notice("b", 5))
		p.PostText(notice("b", 6), "w")
		want := []string{"stall", "b2y", "c3", "a4xz", "b5", "b6w"}
		if got := p.read(len(want)); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestTheRestHoldsBackNeitherAnswersNorAFlush(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPeer(t, roomy())
		start := time.Now()
		p.PostText(notice("a", 1), "x")
		p.read(1)
		p.PostText(notice("a", 2), "y")
		synctest.Wait()
		p.PostText(notice("a", 3), "z")
		p.send(appendRequest(nil, nil, "m", []byte(`"answer"`)))
		got := p.read(1)
		go p.Flush()
		if got = append(got, p.read(1)...); !slices.Equal(got, []string{"answer", "a3yz"}) || time.Since(start) > 0 {
			t.Errorf("got %q after %v", got, time.Since(start))
		}
	})
}

func TestAnswersOvertakeABacklog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPeer(t, roomy())
		for i := range 10_000 {
			p.Post(notice("a", i))
		}
		synctest.Wait()
		p.send(appendRequest(nil, nil, "m", []byte(`"answer"`)))
		if at := slices.Index(p.read(10_001), "answer"); at < 0 || at > 400 {
			t.Errorf("the answer came after %d notices", at)
		}
	})
}

func TestASlowPeerLosesTextAndThenItsConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPeer(t, Limits{Text: 2000, Notices: 10 * noticeSize, Answers: 100})
		p.stall()
		for i := range 100 {
			p.PostText(notice("a", i), strings.Repeat("x", 100))
		}
		p.Post(notice("a", 100))
		if got := p.read(3); len(got[1]) > 2000 || got[2] != "a100" || p.givenUp {
			t.Errorf("got %d bytes of text and then %q; given up: %v", len(got[1]), got[2], p.givenUp)
		}
		p.stall()
		for i := range 12 {
			p.Post(notice("a", i))
		}
		p.Flush()
		if !p.givenUp {
			t.Error("the peer was kept")
		}
	})
}
