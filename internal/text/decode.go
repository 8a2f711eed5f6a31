// Package text holds what every package needs for text that people and models
// wrote: reading it as it was saved, shortening it, and suggesting a spelling.
// It imports nothing else of agentd.
package text

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Unreadable stands for bytes that are not UTF-8 in what DecodeLossy returns.
const Unreadable = "\ufffd"

// Decode returns a file's text with LF line ends and no byte order mark. The
// file is UTF-8, unless a mark says UTF-16. Any other encoding is an error,
// because a wrong guess would change a prompt or a rule without a word.
func Decode(data []byte) (string, error) {
	s, badLine, err := DecodeLossy(data)
	if badLine > 0 {
		return "", errors.New(NotUTF8(badLine))
	}
	return s, err
}

// DecodeLossy is Decode for a file that is of use even with a stray byte in it.
// Such bytes become [Unreadable], and badLine is the first line that has any,
// or 0. The caller reports the line, and refuses a value that must be exact.
func DecodeLossy(data []byte) (s string, badLine int, err error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", 0, err
	}
	// A tool that adds a mark without looking leaves two.
	s = strings.TrimLeft(string(decoded), "\ufeff")
	for _, end := range []string{"\r\r\n", "\r\n", "\r"} {
		s = strings.ReplaceAll(s, end, "\n")
	}
	if strings.Contains(s, "\x00") {
		return "", 0, errors.New("this is not a text file, or it is UTF-16 with no byte order mark; save it as UTF-8")
	}
	if !utf8.ValidString(s) {
		first := slices.IndexFunc(strings.Split(s, "\n"), func(line string) bool { return !utf8.ValidString(line) })
		return strings.ToValidUTF8(s, Unreadable), first + 1, nil
	}
	// The decoder marks half a character and goes on.
	if len(data)%2 != 0 && !utf8.Valid(data) {
		return "", 0, errors.New("this UTF-16 file ends in the middle of a character; save it as UTF-8")
	}
	return s, 0, nil
}

// NotUTF8 words DecodeLossy's badLine for the user.
func NotUTF8(line int) string {
	return fmt.Sprintf("line %d is not UTF-8; save the file as UTF-8", line)
}
