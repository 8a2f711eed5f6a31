package model

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// askTimeout bounds a question to a server about itself.
const askTimeout = 3 * time.Second

// endpoint returns the address that a conversation goes to.
func (s *server) endpoint(o *outgoing) string {
	if s.isVertexClaude() {
		return s.base.JoinPath("models", o.model.name+":streamRawPredict").String()
	}
	return s.url(o.api.path)
}

// url returns the address of one of the API's paths.
func (s *server) url(path string) string {
	if s.api.name == "anthropic" {
		return s.root().JoinPath("v1", path).String()
	}
	return s.base.JoinPath(path).String()
}

// rootURL returns the address of a path beside /v1.
func (s *server) rootURL(path string) string { return s.root().JoinPath(path).String() }

func (s *server) root() *url.URL {
	root := *s.base
	root.Path = strings.TrimSuffix(strings.TrimRight(root.Path, "/"), "/v1")
	root.RawPath = ""
	return &root
}

func (s *server) modelsURL() string {
	if s.api.name != "anthropic" {
		return s.url("models")
	}
	u := s.root().JoinPath("v1", "models")
	u.RawQuery = strings.TrimPrefix(u.RawQuery+"&limit=1000", "&") // else it lists 20
	return u.String()
}

// Vertex AI is known by its paths, which a proxy in front of it keeps. It serves
// Claude with the Messages API, but wants the model in the address.
func (s *server) isVertexClaude() bool {
	return s.api.name == "anthropic" && strings.HasSuffix(s.base.Path, "/publishers/anthropic")
}

func (s *server) isVertex() bool {
	return s.isVertexClaude() || strings.HasSuffix(s.base.Path, "/endpoints/openapi")
}

// address is the base URL without the parts that may hold a secret.
func (s *server) address() string {
	return s.base.Scheme + "://" + s.base.Host + s.base.Path
}

// redact removes our credentials from a server's words, which may quote them.
func (s *server) redact(text string) string {
	password, _ := s.base.User.Password()
	query := s.base.Query()
	secrets := slices.Concat(s.key.secrets(), s.secrets, []string{password, query.Get("key"), query.Get("api-key")})
	r := s.redaction.Load()
	if r == nil || !slices.Equal(r.secrets, secrets) {
		r = newRedaction(secrets)
		s.redaction.Store(r)
	}
	for _, replace := range r.steps {
		text = replace(text)
	}
	return text
}

// A redaction is compiled once for a list of secrets, which changes only with the key.
type redaction struct {
	secrets []string
	steps   []func(string) string
}

func newRedaction(secrets []string) *redaction {
	r := &redaction{secrets: secrets}
	// The longest first, so that none is left in part because another lies within it.
	for _, secret := range slices.SortedFunc(slices.Values(secrets), func(a, b string) int { return len(b) - len(a) }) {
		if len(secret) < 4 { // a placeholder, and part of many words
			break
		}
		r.steps = append(r.steps, strings.NewReplacer(secret, "[key]").Replace)
		if escaped, err := regexp.Compile(anyEscaping(secret)); err == nil {
			r.steps = append(r.steps, func(text string) string { return escaped.ReplaceAllString(text, "[key]") })
		}
	}
	return r
}

// anyEscaping is an expression for a secret as a server may quote it from an address,
// in JSON or on a page. Each library escapes other signs, so each may be or not be.
func anyEscaping(secret string) string {
	var expr strings.Builder
	for _, r := range secret {
		switch {
		case r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r)):
			expr.WriteRune(r)
		case r == ' ':
			expr.WriteString(`(?: |\+|%20)`)
		default:
			fmt.Fprintf(&expr, `(?i:(?:%%[0-9a-f]{2}){%d}|\\u%04x|&#?\w+;|\\*%s)`, utf8.RuneLen(r), r, regexp.QuoteMeta(string(r)))
		}
	}
	return expr.String()
}

// keyAdvice is the next step after a refusal of the key.
func (s *server) keyAdvice() string {
	switch {
	case s.key.command.Line != "":
		return fmt.Sprintf("check the key that api_key_command under [providers.%s] prints", s.name)
	case s.keyEnv == "" && len(s.secrets) > 0:
		return fmt.Sprintf("check headers and query under [providers.%s]", s.name)
	case s.keyEnv == "":
		return fmt.Sprintf("no key was sent: set api_key_env under [providers.%s]", s.name)
	case s.key.key == "":
		return "no key was sent: set " + s.keyEnv
	}
	return "check the key in " + s.keyEnv
}

// do sends a GET, or a POST if there is a body. It follows no redirect, which
// could carry the key to another host. If a key from a command is refused, it
// tries once more with the next.
func (s *server) do(ctx context.Context, url string, body payload) (*http.Response, error) {
	for renewed := false; ; renewed = true {
		key, err := s.key.get(ctx)
		if err != nil {
			return nil, err
		}
		req, err := s.newRequest(ctx, url, body, key)
		if err != nil {
			return nil, err
		}
		resp, err := s.pool.transport.RoundTrip(req)
		if err != nil {
			return nil, err
		}
		s.answered(resp.Header)
		// AWS answers 403 to an expired token. To a GET, that more often means a closed path.
		refused := resp.StatusCode == http.StatusUnauthorized || resp.StatusCode == http.StatusForbidden && body != nil
		if refused && renewed || !s.key.judged(key, refused) {
			return resp, nil
		}
		_ = resp.Body.Close()
	}
}

func (s *server) newRequest(ctx context.Context, url string, body payload, key string) (*http.Request, error) {
	method := http.MethodPost
	if body == nil {
		method = http.MethodGet
	}
	req, err := http.NewRequestWithContext(ctx, method, url, nil)
	if err != nil {
		return nil, err
	}
	h := req.Header
	h["User-Agent"] = []string{"agentd"}
	if body != nil {
		h["Content-Type"] = []string{"application/json"}
		req = body.attach(req)
	}
	if s.api.name == "anthropic" {
		h["Anthropic-Version"] = []string{"2023-06-01"}
	}
	if user := s.base.User; user != nil {
		password, _ := user.Password()
		req.SetBasicAuth(user.Username(), password)
	}
	if key != "" {
		s.authorize(h, key)
	}
	maps.Copy(h, s.headers)
	if host := h.Get("Host"); host != "" { // net/http ignores the header
		req.Host = host
	}
	return req, nil
}

// authorize puts the key where the server looks for it. In the Messages API, a key
// goes in X-Api-Key and a token in Authorization. A command may print either, so
// that goes in both, but for AWS, which wants one.
func (s *server) authorize(h http.Header, key string) {
	bearer := s.api.name != "anthropic" || s.keyEnv == "ANTHROPIC_AUTH_TOKEN" || s.isVertex()
	host := s.base.Hostname()
	aws := strings.HasSuffix(host, ".api.aws") || strings.HasSuffix(host, ".amazonaws.com")
	if !bearer {
		h["X-Api-Key"] = []string{key}
	}
	if bearer || s.key.command.Line != "" && !aws {
		h["Authorization"] = []string{"Bearer " + key}
	}
}

// ask makes a short request and decodes its JSON answer.
func (s *server) ask(ctx context.Context, url string, body payload, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	resp, err := s.do(ctx, url, body)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxEvent))
	if err != nil {
		return err
	}
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("HTTP %d", resp.StatusCode)
	}
	return unmarshal(data, answer)
}
