package model

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// A server is one provider's address, credentials and learned habits.
type server struct {
	pool    *Pool
	id      string // a digest of its settings
	name    string
	api     *dialect
	base    *url.URL
	headers http.Header
	key     keySource
	keyEnv  string
	secrets []string // among the headers and the query
	traffic *traffic

	redaction   atomic.Pointer[redaction]
	hasAnswered atomic.Bool
	isOllama    atomic.Bool
	installed   installed
	latestOffer latestOffer

	mu       sync.Mutex // guards the fields below
	habits   map[string]habits
	slotSize int       // the context size that llama.cpp gives every model
	probedAt time.Time // when llama.cpp was last asked for its slots
}

// habits are what a server's answers have shown of one model.
type habits struct {
	quirks  quirks
	window  int     // the context size that the server runs it with
	density float64 // its latest count of tokens, over our estimate
	largest int     // the largest request that it has taken, by our estimate

	writesCache bool // it has reported tokens written to a prompt cache
}

func (s *server) habitsOf(model string) habits {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.habits[model]
}

func (s *server) learn(model string, change func(*habits)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := s.habits[model]
	change(&h)
	s.habits[model] = h
}

// remember keeps the quirks with which a request was accepted.
func (s *server) remember(model string, q quirks) {
	q.flags &^= ofConversation
	s.learn(model, func(h *habits) { h.quirks = h.quirks.with(q) })
}

// window returns a model's context size as the server reported it, or 0.
func (s *server) window(model string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return max(s.habits[model].window, s.slotSize)
}

// tellsWindowLater reports whether the server is Ollama or llama.cpp, which may tell a
// model's context size only after the first call.
func (s *server) tellsWindowLater() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.isOllama.Load() || !s.probedAt.IsZero()
}

func (s *server) setWindow(model string, tokens int) {
	s.learn(model, func(h *habits) { h.window = max(tokens, 0) })
}

// answered notes that the server exists. If it turns out to be llama.cpp, it is
// asked for its slots; no other server ever sees that request. The question is
// repeated now and then, as it may have been restarted with others.
func (s *server) answered(h http.Header) {
	s.hasAnswered.Store(true)
	if !strings.HasPrefix(h.Get("Server"), "llama.cpp") {
		return
	}
	s.mu.Lock()
	due := time.Since(s.probedAt) > time.Minute
	if due {
		s.probedAt = time.Now()
	}
	s.mu.Unlock()
	if due {
		s.pool.background(s.askSlots)
	}
}

func (s *server) askSlots(ctx context.Context) {
	var props struct {
		Slots    int `json:"total_slots"`
		Defaults struct {
			Window int `json:"n_ctx"`
		} `json:"default_generation_settings"`
	}
	if s.ask(ctx, s.rootURL("props"), nil, &props) != nil {
		return
	}
	s.traffic.all.SetSlots(max(props.Slots, 0))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.slotSize = max(props.Defaults.Window, 0)
}
