package model

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"
	"unicode"

	"agentd/internal/config"
)

// A Pool holds what all of a daemon's batches share: the connections, the queues
// of each provider, and what has been learned about each server.
type Pool struct {
	transport http.RoundTripper
	catalogue func() catalogue // parses the catalogue when first called

	ctx    context.Context // ends the work in the background
	cancel context.CancelFunc
	work   sync.WaitGroup

	mu      sync.Mutex // guards the maps, and orders the start of background work with Close
	servers map[string]*server
	traffic map[string]*traffic
}

// NewPool returns a pool. It opens nothing until it is used.
func NewPool() *Pool {
	ctx, cancel := context.WithCancel(context.Background())
	return &Pool{
		transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: 8 * time.Second}).DialContext,
			TLSHandshakeTimeout: 15 * time.Second,
			ForceAttemptHTTP2:   true,
			// Many streams share one HTTP/2 connection, so a dead one must be noticed.
			HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
			// Every task comes back for its next step, and should find its connection.
			MaxIdleConnsPerHost: 4096,
			IdleConnTimeout:     time.Minute,
			// A decompressor for each stream costs more memory than all the rest.
			DisableCompression: true,
			// Each of a thousand connections keeps both. A short request leaves in one write.
			WriteBufferSize: 8 << 10,
			ReadBufferSize:  1 << 10,
		},
		catalogue: sync.OnceValue(loadCatalogue),
		ctx:       ctx,
		cancel:    cancel,
		servers:   map[string]*server{},
		traffic:   map[string]*traffic{},
	}
}

// Close closes the idle connections. Calls in flight are their callers' to cancel.
func (p *Pool) Close() {
	p.mu.Lock()
	p.cancel()
	p.mu.Unlock()
	p.work.Wait()
	(&http.Client{Transport: p.transport}).CloseIdleConnections()
}

// background starts f, whose context ends with Close. It reports false after Close.
func (p *Pool) background(f func(context.Context)) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return false
	}
	p.work.Go(func() { f(p.ctx) })
	return true
}

// server returns the shared state of a provider that s defines.
func (p *Pool) server(s *config.Settings, name string) (*server, error) {
	c := s.Providers[name]
	if len(c.Unset) > 0 {
		return nil, fmt.Errorf("provider %q needs %s for its headers or query; set that in the environment", name, strings.Join(c.Unset, " and "))
	}
	c.APIKey = strings.TrimSpace(c.APIKey)
	// Two clients may give one name different addresses or keys, and limits belong to the key.
	provider := fingerprint(name, c.API, c.BaseURL, c.APIKeyEnv, c.APIKey, c.KeyCommand, c.Headers, c.Query)
	id := provider
	if c.KeyCommand.Line != "" {
		// The key that it prints may depend on any variable, such as a cloud's profile.
		// Those clients share the provider's cap, but never a key.
		env := maps.Clone(s.Env)
		for _, ofTheShell := range []string{"_", "PWD", "OLDPWD", "SHLVL"} {
			delete(env, ofTheShell)
		}
		id = fingerprint(provider, env)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.servers[id] == nil {
		srv, err := p.newServer(name, c, s.Env)
		if err != nil {
			return nil, err
		}
		if p.traffic[provider] == nil {
			p.traffic[provider] = &traffic{}
		}
		srv.id = provider
		srv.traffic = p.traffic[provider]
		p.servers[id] = srv
	}
	p.traffic[provider].all.SetCap(c.MaxConcurrency)
	return p.servers[id], nil
}

func fingerprint(values ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", values))
	return hex.EncodeToString(sum[:16])
}

func (p *Pool) newServer(name string, c config.Provider, env config.Env) (*server, error) {
	base, err := url.Parse(c.BaseURL)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, fmt.Errorf("provider %q needs a base_url such as \"http://127.0.0.1:8080/v1\"", name)
	}
	if strings.ContainsFunc(c.APIKey, unicode.IsControl) {
		return nil, fmt.Errorf("provider %q: %s holds a line break or a control character; set it to the key alone", name, c.APIKeyEnv)
	}
	s := &server{
		pool: p, name: name, api: dialectOf(c.API), base: base, headers: http.Header{}, habits: map[string]habits{},
		key:    keySource{pool: p, provider: name, key: c.APIKey, command: c.KeyCommand, env: env},
		keyEnv: c.APIKeyEnv, secrets: c.Secrets,
	}
	if s.api == nil {
		return nil, fmt.Errorf("provider %q: api is %q; use openai, responses or anthropic", name, c.API)
	}
	for header, value := range c.Headers {
		if strings.ContainsFunc(value, unicode.IsControl) {
			return nil, fmt.Errorf("provider %q: the header %s holds a line break or a control character", name, header)
		}
		s.headers.Set(header, value)
	}
	if len(c.Query) > 0 {
		query := base.Query()
		for key, value := range c.Query {
			query.Set(key, value)
		}
		base.RawQuery = query.Encode()
	}
	s.isOllama.Store(name == "ollama" || base.Port() == "11434")
	return s, nil
}
