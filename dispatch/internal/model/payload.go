package model

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptrace"
)

// A request repeats the whole conversation, and its reply may take minutes. Kept
// until then, the bodies of a thousand calls would double the memory of their
// transcripts. So a body is let go once it is sent, and made anew if it is needed again.

// A payload returns the body of a request, as often as it is called.
type payload func() []byte

// kept is the payload of a body that is small, or soon answered.
func kept(body []byte) payload { return func() []byte { return body } }

// remade is the payload that hands out body once, and after that encodes it anew.
func remade(body []byte, encode func() ([]byte, error)) payload {
	return func() []byte {
		first := body
		body = nil
		if first != nil {
			return first
		}
		again, _ := encode() // it succeeded before
		return again
	}
}

// attach returns req with p as its body, which it lets go once that is written. Only
// with a reader of package bytes does net/http send it in one write with the header.
func (p payload) attach(req *http.Request) *http.Request {
	data := bytes.NewReader(p())
	req.Body = io.NopCloser(data)
	req.ContentLength = data.Size()
	// The transport sends it again if an idle connection turns out to be closed.
	req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(p())), nil }
	return req.WithContext(httptrace.WithClientTrace(req.Context(), &httptrace.ClientTrace{
		WroteRequest: func(httptrace.WroteRequestInfo) {
			if data.Len() == 0 {
				data.Reset(nil)
			}
		},
	}))
}
