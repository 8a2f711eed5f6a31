package model

import (
	"bytes"
	"io"
	"net/url"
	"runtime"
	"strings"
	"testing"
	"weak"
)

func TestABodyIsLetGoOnceSentAndMadeAgainForARetry(t *testing.T) {
	encodings := 0
	first := bytes.Repeat([]byte("first"), 100)
	held := weak.Make(&first[0])
	body := remade(first, func() ([]byte, error) {
		encodings++
		return []byte("again"), nil
	})
	s := &server{api: dialectOf("openai"), base: &url.URL{}}
	req, err := s.newRequest(t.Context(), "http://127.0.0.1/v1", body, "")
	if err != nil {
		t.Fatal(err)
	}
	var wire strings.Builder
	err = req.Write(&wire)
	if _, sent, _ := strings.Cut(wire.String(), "\r\n\r\n"); err != nil || sent != strings.Repeat("first", 100) || encodings != 0 {
		t.Fatalf("sent %q after %d more encodings: %v", sent, encodings, err)
	}
	if runtime.GC(); held.Value() != nil {
		t.Error("the request still holds its body")
	}
	defer runtime.KeepAlive(req)
	retry, _ := req.GetBody()
	if sent, _ := io.ReadAll(retry); string(sent) != "again" {
		t.Errorf("the retry sends %q", sent)
	}
}
