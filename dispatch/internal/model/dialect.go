package model

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"unicode/utf8"
)

// A dialect is one of the three APIs.
type dialect struct {
	name, path string
	// encode returns the request's body, as a value to marshal.
	encode func(*outgoing) any
	// decoder returns the function that adds each event of one stream to in.
	decoder func(in *incoming) func(data []byte) error
}

func dialectOf(api string) *dialect {
	switch api {
	case "openai", "":
		return &dialect{"openai", "chat/completions", encodeChat, chatDecoder}
	case "responses":
		return &dialect{"responses", "responses", encodeResponses, responsesDecoder}
	case "anthropic":
		return &dialect{"anthropic", "messages", encodeAnthropic, anthropicDecoder}
	}
	return nil
}

// unmarshal decodes an event. A field of an unexpected type is left unset: each
// server has its own extras, and one of them must not cost a whole reply.
func unmarshal(data []byte, v any) error {
	err := json.Unmarshal(data, v)
	if _, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil
	}
	return err
}

// unquote is unmarshal for a value that has been checked as a part of its event.
// Most deltas are a word with no escape, which needs no second decoder.
func unquote(data []byte, into *string) error {
	if data[0] != '"' || bytes.IndexByte(data, '\\') >= 0 || !utf8.Valid(data) {
		return unmarshal(data, into)
	}
	*into = string(data[1 : len(data)-1])
	return nil
}

// present reports whether a JSON field has a value that is not empty.
func present(raw json.RawMessage) bool {
	switch string(raw) {
	case "", "null", `""`, "{}", "[]", "false":
		return false
	}
	return true
}

// arguments is the text of a call's arguments, which a server may send as a
// string or as the JSON itself.
type arguments string

func (a *arguments) UnmarshalJSON(data []byte) error {
	if data[0] == '"' || data[0] == 'n' {
		return unquote(data, (*string)(a))
	}
	*a = arguments(data)
	return nil
}

// flexibleText is text, which a server may send as a string or as a list of parts.
type flexibleText string

func (p *flexibleText) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return unquote(data, (*string)(p))
	}
	var parts []struct{ Text, Refusal string }
	err := unmarshal(data, &parts)
	var b strings.Builder
	for _, part := range parts {
		b.WriteString(part.Text + part.Refusal)
	}
	*p = flexibleText(b.String())
	return err
}
