package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strconv"

	"github.com/sourcegraph/jsonrpc2"
	"go.lsp.dev/protocol"

	"agentd/internal/text"
)

// Message is a request, a notification or an answer, with its body unread.
type Message struct {
	ID      *jsonrpc2.ID // nil if absent or unusable
	Method  string       // empty for an answer
	Params  json.RawMessage
	Result  json.RawMessage
	Error   *jsonrpc2.Error
	Invalid *jsonrpc2.Error // why it is none of the three
}

// Parse reads a frame's body, which is one message or an array of them.
// Whatever the input, it returns at least one Message. A maxDepth of 0 is no limit.
func Parse(body []byte, maxDepth int) (messages []Message, array bool) {
	body = bytes.TrimSpace(body)
	if !bytes.HasPrefix(body, []byte("[")) {
		return []Message{parseOne(body, maxDepth)}, false
	}
	// An element stays too deep, but not so deep that encoding/json gives up.
	if maxDepth > 0 {
		body, _ = shallow(body, maxDepth+2)
	}
	var items []json.RawMessage
	if err := json.Unmarshal(body, &items); err != nil {
		return []Message{{Invalid: notJSON(err)}}, false
	}
	if len(items) == 0 || len(items) > MaxRequests {
		return []Message{{Invalid: Errorf(jsonrpc2.CodeInvalidRequest,
			"a batch array holds 1 to %d messages, not %d", MaxRequests, len(items))}}, false
	}
	for _, item := range items {
		messages = append(messages, parseOne(item, maxDepth))
	}
	return messages, true
}

func notJSON(err error) *jsonrpc2.Error {
	return Errorf(jsonrpc2.CodeParseError, "the message is not JSON (%v): check that Content-Length counts its bytes", err)
}

func parseOne(body []byte, maxDepth int) Message {
	deep := false
	if maxDepth > 0 {
		body, deep = shallow(body, maxDepth)
	}
	var raw struct{ ID, Method, Params, Result, Error json.RawMessage }
	err := json.Unmarshal(body, &raw)
	if _, broken := errors.AsType[*json.SyntaxError](err); broken && !deep {
		return Message{Invalid: notJSON(err)}
	}
	m := Message{Params: raw.Params, Result: raw.Result}
	if id, ok := ParseID(raw.ID); ok {
		m.ID = &id
	}
	switch {
	case deep:
		m.Invalid = Errorf(jsonrpc2.CodeInvalidRequest, "the message is nested deeper than the limit of %d levels", maxDepth)
	case err != nil:
		m.Invalid = Errorf(jsonrpc2.CodeInvalidRequest, "a message is a JSON object, not %.40s", body)
	case m.ID == nil && present(raw.ID):
		m.Invalid = Errorf(jsonrpc2.CodeInvalidRequest, "id is a string or an integer, not %.40s", raw.ID)
	case raw.Method != nil:
		if json.Unmarshal(raw.Method, &m.Method) != nil || m.Method == "" {
			m.Invalid = Errorf(jsonrpc2.CodeInvalidRequest, "method is a name, not %.40s", raw.Method)
		}
	case present(raw.Error):
		if json.Unmarshal(raw.Error, &m.Error) != nil {
			m.Error = Errorf(jsonrpc2.CodeInternalError, "%.200s", raw.Error)
		}
	case raw.Result == nil:
		m.Invalid = errNoMethod()
	}
	return m
}

func errNoMethod() *jsonrpc2.Error {
	return Errorf(jsonrpc2.CodeInvalidRequest, "the message has no method")
}

func present(raw json.RawMessage) bool { return raw != nil && string(raw) != "null" }

// ParseID reads a request's id. A negative one wraps around, and appendID unwraps it.
func ParseID(raw json.RawMessage) (id jsonrpc2.ID, ok bool) {
	if bytes.HasPrefix(raw, []byte(`"`)) {
		id.IsString = true
		err := json.Unmarshal(raw, &id.Str)
		return id, err == nil
	}
	n, err := strconv.ParseInt(string(raw), 10, 64)
	return jsonrpc2.ID{Num: uint64(n)}, err == nil
}

// shallow empties the arrays and objects that lie deeper than limit, and
// reports whether there were any. What remains still shows the message's id.
func shallow(data []byte, limit int) (out []byte, cut bool) {
	depth, kept, quoted := 0, 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case quoted && c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '[' || c == '{':
			if depth++; depth == limit+1 {
				out, kept, cut = append(out, data[kept:i+1]...), len(data), true
			}
		case c == ']' || c == '}':
			if depth--; depth == limit {
				kept = i
			}
		}
	}
	if !cut {
		return data, false
	}
	return append(out, data[kept:]...), true
}

// Marshal encodes v. The LSP types need their own encoder: encoding/json
// silently writes {} for some of them.
func Marshal(v any) (json.RawMessage, error) {
	if isLSP(v) {
		return protocol.Marshal(v)
	}
	return text.JSON(v)
}

func isLSP(v any) bool {
	t := reflect.TypeOf(v)
	for t != nil && (t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice) {
		t = t.Elem()
	}
	return t != nil && t.PkgPath() == reflect.TypeFor[protocol.Range]().PkgPath()
}

// Refusal encodes an error answer. A nil id is for a message that showed none.
func Refusal(id *jsonrpc2.ID, e *jsonrpc2.Error) []byte {
	body, _ := Marshal(e) // a number and a string
	return envelope(id, "error", body)
}

func envelope(id *jsonrpc2.ID, key string, value []byte) []byte {
	out := append(make([]byte, 0, len(value)+64), `{"jsonrpc":"2.0","id":`...)
	out = append(appendID(out, id), `,"`+key+`":`...)
	return append(append(out, value...), '}')
}

func appendRequest(dst []byte, id *jsonrpc2.ID, method string, params []byte) []byte {
	out := append(slices.Grow(dst, len(params)+96), `{"jsonrpc":"2.0",`...)
	if id != nil {
		out = append(appendID(append(out, `"id":`...), id), ',')
	}
	name, _ := json.Marshal(method) // a string
	out = append(append(out, `"method":`...), name...)
	if present(params) {
		out = append(append(out, `,"params":`...), params...)
	}
	return append(out, '}')
}

func appendID(dst []byte, id *jsonrpc2.ID) []byte {
	switch {
	case id == nil:
		return append(dst, "null"...)
	case id.IsString:
		quoted, _ := json.Marshal(id.Str) // a string
		return append(dst, quoted...)
	}
	return strconv.AppendInt(dst, int64(id.Num), 10)
}

// Array encodes the answers to a batch array.
func Array(answers [][]byte) []byte {
	return append(append([]byte("["), bytes.Join(answers, []byte(","))...), ']')
}
