package acp

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	sdk "github.com/coder/acp-go-sdk"

	"agentd/internal/text"
	"agentd/rpc"
)

// A session is one thread in the editor.
type session struct {
	agent     *agent
	id        sdk.SessionId
	file      string // holds its record
	cwd       string
	root      string
	shownRoot string // as the editor spells it
	canAccess sdk.FileSystemCapabilities
	servers   []byte   // the editor's MCP servers, as settings
	choices   []choice // fixed by discover

	busy    sync.Mutex // held by a prompt, and guards notices
	notices []string   // for the next turn to show

	mu     sync.Mutex // guards record
	record record
}

// A record is what a session must know when it is loaded. The editor needs an id
// before the first prompt, and the daemon has no session until then.
type record struct {
	Session string            `json:"session,omitempty"` // the daemon's
	Chosen  map[string]string `json:"chosen,omitempty"`  // by the option's id
	Turns   []turnRecord      `json:"turns,omitempty"`
}

type turnRecord struct {
	Batch string `json:"batch"`
	Task  string `json:"task"`
}

var idPattern = text.Pattern(`^a[a-z2-7]{15}$`)

func newID() sdk.SessionId { return sdk.SessionId("a" + strings.ToLower(rand.Text()[:15])) }

func (s *session) load() error {
	missing := sdk.NewRequestError(codeNotFound, fmt.Sprintf("%s has no session %.40q", s.root, s.id), nil)
	if !idPattern().MatchString(string(s.id)) {
		return missing
	}
	data, err := os.ReadFile(s.file)
	if errors.Is(err, fs.ErrNotExist) {
		return missing
	} else if err != nil {
		return err
	}
	return json.Unmarshal(data, &s.record)
}

// update changes the record, and replaces its file in one step.
func (s *session) update(change func(*record)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.record)
	data, err := json.Marshal(s.record)
	if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(filepath.Dir(s.file), 0o700), os.WriteFile(s.file+".new", data, 0o600), os.Rename(s.file+".new", s.file))
}

// recorded returns the record. Its map and slice are replaced, never edited.
func (s *session) recorded() record {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.record
}

// connect attaches to the daemon for one step.
func (s *session) connect(ctx context.Context, options rpc.ClientOptions, settings string) (*rpc.Client, error) {
	conn, err := s.agent.host.Dial(ctx, s.cwd, settings)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the agentd daemon: %w", err)
	}
	return rpc.Connect(ctx, conn, options)
}

// buffers reaches files through the editor, as far as it offers that.
func (s *session) buffers() *rpc.Buffers {
	if !s.canAccess.ReadTextFile {
		return nil
	}
	// A cancelled turn must still finish a write, or take it back.
	ctx, editor := s.agent.life, s.agent.editor
	shown := func(file string) string { return s.shownRoot + strings.TrimPrefix(file, s.root) }
	b := &rpc.Buffers{Read: func(file string) (string, error) {
		read, err := editor.ReadTextFile(ctx, sdk.ReadTextFileRequest{SessionId: s.id, Path: shown(file)})
		return read.Content, err
	}}
	if s.canAccess.WriteTextFile {
		b.Write = func(file, text string) error {
			_, err := editor.WriteTextFile(ctx, sdk.WriteTextFileRequest{SessionId: s.id, Path: shown(file), Content: text})
			if refused, ok := errors.AsType[*sdk.RequestError](err); ok {
				return errors.New(strings.TrimSpace(refused.Message + " " + string(refused.Data)))
			}
			return err
		}
	}
	return b
}

// send drops its error: an editor that cannot be written to has gone, which ends the turn.
func (s *session) send(update sdk.SessionUpdate) {
	_ = s.agent.editor.SessionUpdate(s.agent.life, sdk.SessionNotification{SessionId: s.id, Update: update})
}

// say adds a paragraph of agentd's own to the conversation.
func (s *session) say(format string, args ...any) {
	s.send(sdk.UpdateAgentMessageText("\n\n" + fmt.Sprintf(format, args...) + "\n"))
}

func (s *session) warn(warnings []string) {
	for _, w := range warnings {
		s.say("Warning: %s", plain(w))
	}
}

var markup = text.Pattern("[\\\\`*_\\[\\]<>]")

// plain keeps a name or a message from being read as Markdown.
func plain(s string) string { return markup().ReplaceAllString(s, `\$0`) }

func call[T any](ctx context.Context, c *rpc.Client, method string, params any) (*T, error) {
	result := new(T)
	return result, c.Call(ctx, "agentd/"+method, params, result)
}
