// Package wire carries JSON-RPC messages in LSP frames. It puts its own stream
// under jsonrpc2, because the stock one hangs up on broken input and on batch
// arrays, takes frames of any size, and blocks on a peer that stops reading.
// It knows no method but $/cancelRequest.
package wire

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/sourcegraph/jsonrpc2"
)

const (
	lengthHeader  = "content-length:"
	maxHeaderLine = 4096
)

// Errorf makes the error object of an answer.
func Errorf(code int64, format string, args ...any) *jsonrpc2.Error {
	return &jsonrpc2.Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// AppendFrame appends body to dst, with its header.
func AppendFrame(dst, body []byte) []byte {
	dst = append(dst, "Content-Length: "...)
	dst = strconv.AppendInt(dst, int64(len(body)), 10)
	dst = append(dst, "\r\n\r\n"...)
	return append(dst, body...)
}

// Reader splits a byte stream into frames.
type Reader struct {
	in   *bufio.Reader
	max  int64
	skip int64 // the body of a refused frame, still to be read
	lost bool  // a bad header was reported, and no good one has come since
}

// NewReader reads frames of at most max bytes.
func NewReader(in io.Reader, max int64) *Reader {
	return &Reader{in: bufio.NewReaderSize(in, 64<<10), max: max}
}

// Next returns the next frame's body. After a *jsonrpc2.Error, which is meant
// for the peer, reading can go on. Any other error is final.
func (r *Reader) Next() ([]byte, error) {
	if _, err := io.CopyN(io.Discard, r.in, r.skip); err != nil {
		return nil, err
	}
	r.skip = 0
	size, err := r.header()
	if err != nil {
		return nil, err
	}
	if size > r.max {
		r.skip = size
		return nil, tooLarge(size, r.max)
	}
	// Memory is taken as the bytes come, not on the header's word.
	var body []byte
	for have := 0; have < int(size); have = len(body) {
		step := min(int(size)-have, max(have, 1<<20))
		body = slices.Grow(body, step)[:have+step]
		if _, err := io.ReadFull(r.in, body[have:]); err != nil {
			return nil, err
		}
	}
	return body, nil
}

// More reports whether some of the next frame has come already.
func (r *Reader) More() bool { return r.in.Buffered() > 0 }

func tooLarge(size, limit int64) *jsonrpc2.Error {
	return Errorf(jsonrpc2.CodeInvalidRequest,
		"a message of %d bytes is over the limit of %d MiB for a frame: send less at a time", size, limit>>20)
}

// header reads up to a body and returns its size. It reports a run of garbage
// once, and finds the next Content-Length even in the middle of a line, which
// is where a length that was too short leaves it.
func (r *Reader) header() (int64, error) {
	size, begun := int64(-1), false
	for {
		line, err := r.line()
		if err != nil {
			return 0, err
		}
		var problem string
		switch at := bytes.LastIndex(line, []byte(lengthHeader)); {
		case len(line) == 0 && size >= 0:
			r.lost = false
			return size, nil
		case len(line) == 0 && begun:
			problem = "a message has no Content-Length header"
		case at >= 0:
			value := bytes.TrimSpace(line[at+len(lengthHeader):])
			if size, err = strconv.ParseInt(string(value), 10, 64); err != nil || size < 0 {
				size, problem = -1, fmt.Sprintf("Content-Length %.40q is not a number of bytes", value)
			}
		case isHeader(line):
			begun = true
		case len(line) > 0:
			size, problem = -1, fmt.Sprintf("%.40q is not a header", line)
		}
		if problem != "" && !r.lost {
			r.lost = true
			return 0, Errorf(jsonrpc2.CodeParseError, `%s: start each message with "Content-Length: N\r\n\r\n"`, problem)
		}
	}
}

// line returns the next line in lower case, or the end of one that is too long.
func (r *Reader) line() ([]byte, error) {
	var line []byte
	for {
		part, err := r.in.ReadSlice('\n')
		line = append(line, part...)
		line = line[max(0, len(line)-maxHeaderLine):]
		if !errors.Is(err, bufio.ErrBufferFull) {
			return bytes.ToLower(bytes.TrimSpace(line)), err
		}
	}
}

func isHeader(line []byte) bool {
	name, _, ok := bytes.Cut(line, []byte(":"))
	return ok && len(name) > 0 && !bytes.ContainsFunc(name, func(r rune) bool {
		return r != '-' && (r < 'a' || r > 'z') && (r < '0' || r > '9')
	})
}
