package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/sourcegraph/jsonrpc2"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// readAll lists the bodies, with the code of each refusal in its place.
func readAll(in io.Reader) (got []string) {
	for r := NewReader(in, 100); ; {
		body, err := r.Next()
		if refusal, ok := errors.AsType[*jsonrpc2.Error](err); ok {
			body = fmt.Append(nil, refusal.Code)
		} else if err != nil {
			return got
		}
		got = append(got, string(body))
	}
}

func TestReaderFindsItsFeet(t *testing.T) {
	const next = "Content-Length: 2\r\n\r\nok"
	for in, want := range map[string][]string{
		"content-length:1\r\nContent-Type: x\r\n\r\na":            {"a"},
		"\r\nCONTENT-LENGTH: 1\n\na\r\n":                          {"a"},
		"Content-Type: x\r\n\r\n{}":                               {"-32700"},
		"Content-Length: -1\r\n\r\n{}":                            {"-32700"},
		"Content-Length: lots\r\n\r\n":                            {"-32700"},
		"{\"id\":1}\n{\"id\":2}\n":                                {"-32700"},
		"Content-Length: 1\r\n\r\nabc":                            {"a"},
		"Content-Length: 101\r\n\r\n" + strings.Repeat("\n", 101): {"-32600"},
		strings.Repeat("x", 200_000):                              nil,
	} {
		if got := readAll(strings.NewReader(in + next)); !slices.Equal(got, append(want, "ok")) {
			t.Errorf("%.60q: got %q, want %q and ok", in, got, want)
		}
	}
}

func FuzzReader(f *testing.F) {
	f.Add([]byte("Content-Length: 2\r\n\r\n{}content-length: 999\r\n\r\n"))
	f.Add([]byte("x: y\r\n\r\nContent-Length: 9223372036854775807\n\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		whole, dripped := readAll(bytes.NewReader(data)), readAll(iotest.OneByteReader(bytes.NewReader(data)))
		if !slices.Equal(whole, dripped) {
			t.Errorf("%q at once, but %q a byte at a time", whole, dripped)
		}
		body := data[:min(len(data), 100)]
		if got := readAll(bytes.NewReader(AppendFrame(AppendFrame(nil, body), body))); !slices.Equal(got, []string{string(body), string(body)}) {
			t.Errorf("two frames of %q read as %q", body, got)
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`{"id":-1,"method":"m","params":{"a":"[[[[[\""}}`, `[{"id":"a","result":null},7,{"id":1.5,"method":"m"}]`,
		`{"id":1,"method":"m","params":[[[[[[]]]]]]}`, `{"id":null,"error":7}`, `[[[[[[[[`, `]]{`, ``, `null`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		messages, _ := Parse(data, 4)
		if len(messages) == 0 {
			t.Fatal("no message, so no answer")
		}
		for _, m := range messages {
			out := appendRequest(nil, m.ID, m.Method, m.Params)
			if m.Invalid != nil {
				out = Refusal(m.ID, m.Invalid)
			} else if _, deep := shallow(out, 4); deep || !json.Valid(bytes.TrimSpace(data)) {
				t.Errorf("accepted %s", data)
			}
			if !json.Valid(out) {
				t.Errorf("made %s", out)
			}
		}
	})
}
