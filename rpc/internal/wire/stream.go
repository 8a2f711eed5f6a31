package wire

import (
	"encoding/json"
	"errors"
	"io"
	"sync"

	"github.com/sourcegraph/jsonrpc2"
)

// stream is the jsonrpc2.ObjectStream. jsonrpc2 routes by envelope, yet decodes
// and encodes every body several times over. So the stream shows it only the
// envelopes, and the bodies travel through its OnRecv and OnSend hooks. The peer's
// requests need no routing, and go straight to handle.
type stream struct {
	conn   io.Closer
	frames *Reader
	out    *Outbox
	limits Limits
	end    func() // the peer has nothing more to say
	handle func(*jsonrpc2.Request)
	closed chan struct{}

	// Only the reading goroutine uses these.
	unread  []Message
	current Message

	// jsonrpc2 holds one lock from OnSend to the end of WriteObject.
	request  *jsonrpc2.Request
	response *jsonrpc2.Response

	mu     sync.Mutex                    // guards the maps and the groups in them
	groups map[jsonrpc2.ID][]*batchArray // by the ids that they wait for
	asked  map[jsonrpc2.ID]bool          // our requests that have no answer yet
}

// batchArray gathers the answers to one array of requests.
type batchArray struct {
	answers [][]byte
	missing int
}

// ReadObject handles requests until an answer comes, and returns that.
func (s *stream) ReadObject(v any) error {
	for {
		m, err := s.next()
		if err != nil {
			return err
		}
		if m.Method == "" {
			s.current = m
			return json.Unmarshal(envelope(m.ID, "result", []byte("null")), v)
		}
		r := &jsonrpc2.Request{Method: m.Method, Params: &m.Params, Notif: m.ID == nil}
		if m.ID != nil {
			r.ID = *m.ID
		}
		s.handle(r)
	}
}

func (s *stream) next() (Message, error) {
	for len(s.unread) == 0 {
		body, err := s.frames.Next()
		if refusal, ok := errors.AsType[*jsonrpc2.Error](err); ok {
			s.out.send(Refusal(nil, refusal))
			continue
		}
		if err != nil {
			// An error here would make jsonrpc2 drop the answers still to come.
			s.end()
			<-s.closed
			return Message{}, io.EOF
		}
		s.sift(Parse(body, s.limits.Depth))
	}
	m := s.unread[0]
	s.unread = s.unread[1:]
	return m, nil
}

// sift answers the invalid messages of a frame, and keeps the rest to be read.
func (s *stream) sift(messages []Message, array bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	group := &batchArray{}
	for _, m := range messages {
		switch {
		case m.Method == "" && m.ID != nil && s.asked[*m.ID] && (m.Invalid == nil || *m.Invalid == *errNoMethod()):
			// Some clients leave out a null result.
			delete(s.asked, *m.ID)
		case m.Invalid != nil:
			group.answers = append(group.answers, Refusal(m.ID, m.Invalid))
			continue
		case m.Method == "":
			continue // answers nothing of ours; jsonrpc2 would take a null id for 0
		case array && m.ID != nil:
			group.missing++
			s.groups[*m.ID] = append(s.groups[*m.ID], group)
		}
		s.unread = append(s.unread, m)
	}
	switch {
	case group.missing > 0 || len(group.answers) == 0:
	case array:
		s.out.send(Array(group.answers))
	default:
		s.out.send(group.answers[0])
	}
}

func (s *stream) onRecv(_ *jsonrpc2.Request, response *jsonrpc2.Response) {
	m := s.current
	s.current = Message{}
	switch {
	case m.Error != nil:
		response.Result, response.Error = nil, m.Error
	case m.Result != nil:
		response.Result = &m.Result
	}
}

func (s *stream) onSend(request *jsonrpc2.Request, response *jsonrpc2.Response) {
	s.request, s.response = request, response
}

func (s *stream) WriteObject(any) error {
	request, response := s.request, s.response
	s.request, s.response = nil, nil
	if request != nil {
		return s.writeRequest(request)
	}
	if response.Error != nil {
		s.writeAnswer(response.ID, Refusal(&response.ID, response.Error))
	} else {
		s.writeAnswer(response.ID, envelope(&response.ID, "result", *response.Result))
	}
	return nil
}

func (s *stream) writeRequest(r *jsonrpc2.Request) error {
	var id *jsonrpc2.ID
	if !r.Notif {
		id = &r.ID
	}
	body := appendRequest(nil, id, r.Method, *r.Params)
	if limit := s.limits.PeerFrame; limit > 0 && int64(len(body)) > limit {
		// The peer's refusal would bear no id, and the call would never end.
		return tooLarge(int64(len(body)), limit)
	}
	if id != nil {
		s.mu.Lock()
		s.asked[*id] = true
		s.mu.Unlock()
	}
	s.out.send(body)
	return nil
}

func (s *stream) writeAnswer(id jsonrpc2.ID, body []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	waiting := s.groups[id]
	if len(waiting) == 0 {
		s.out.send(body)
		return
	}
	if s.groups[id] = waiting[1:]; len(waiting) == 1 {
		delete(s.groups, id)
	}
	group := waiting[0]
	group.answers = append(group.answers, body)
	if group.missing--; group.missing == 0 {
		s.out.send(Array(group.answers))
	}
}

func (s *stream) forget(id jsonrpc2.ID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.asked, id)
}

// Close is called once, by jsonrpc2.
func (s *stream) Close() error {
	s.end()
	s.out.stop()
	close(s.closed)
	return s.conn.Close()
}
