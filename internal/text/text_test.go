package text

import (
	"encoding/binary"
	"strings"
	"testing"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

func wide(s string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(s)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestDecode(t *testing.T) {
	const clean = "name = \"Grüße 🙂\"\nnext\n"
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	for name, saved := range map[string]string{
		"clean":        clean,
		"BOM and CRLF": "\ufeff" + windows,
		"two BOMs":     "\ufeff\ufeff" + clean,
		"CR":           strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16LE":     wide("\ufeff"+windows, binary.LittleEndian),
		"UTF-16BE":     wide("\ufeff"+clean, binary.BigEndian),
	} {
		if got, err := Decode([]byte(saved)); got != clean || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestDecodeDoesNotGuess(t *testing.T) {
	for saved, cause := range map[string]string{
		"a\r\nGr\xfc\xdfe\r\n":           "line 2 is not UTF-8",
		"\ufeffGr\xfc\xdfe":              "line 1 is not UTF-8",
		wide("a\n", binary.LittleEndian): "UTF-16 with no byte order mark",
		wide("ü\n", binary.BigEndian):    "UTF-16 with no byte order mark",
		"\x7fELF\x00\x00\x01":            "not a text file",
		"\xff\xfe\x00\x00a\x00\x00\x00":  "not a text file",
		"\xff\xfea":                      "the middle of a character",
	} {
		if got, err := Decode([]byte(saved)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %q, %v; want %q", saved, got, err, cause)
		}
	}
}

func TestDecodeLossyMarksWhatItCannotRead(t *testing.T) {
	got, line, err := DecodeLossy([]byte("schön\r\nGr\xfc\xdfe\r\n\xe9"))
	if got != "schön\nGr\ufffde\n\ufffd" || line != 2 || err != nil {
		t.Errorf("got %q, line %d, %v", got, line, err)
	}
}

func TestNearest(t *testing.T) {
	known := []string{"review", "max_concurrency", "max_steps", "model", "mode", "api", "api_key_env"}
	for word, want := range map[string]string{
		"reviw": "review", "erview": "review", "MaxSteps": "max_steps", "concurrency": "max_concurrency",
		"omde": "mode", "modell": "model", "api_key": "api_key_env", "banana": "", "x": "", "": "",
	} {
		if got := Nearest(word, known); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
}

func TestASlipIsAboutAsLongAsItsWord(t *testing.T) {
	for word, want := range map[string]string{"MaxStep": "max_steps", "max_steps_1": "max_steps", "steps": "", "max_steps_each": ""} {
		if got := Slip(word, []string{"max_steps"}); got != want {
			t.Errorf("Slip(%q) = %q, want %q", word, got, want)
		}
	}
}

func TestClip(t *testing.T) {
	got := Clip("head"+strings.Repeat("-", 992)+"tail", 39)
	if want := "head\n[… 992 bytes left out …]\ntail"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLine(t *testing.T) {
	for _, c := range []struct {
		in    string
		limit int
		want  string
	}{
		{"  a\n\tb \u2028 c\n", 10, "a b c"},
		{"\x1b[2Ja\u202eb\u009b", 10, "[2Jab"},
		{"äöüäö", 5, "äöüäö"},
		{"äöü äöü", 5, "äöü…"},
		{"ab", 1, "…"},
	} {
		if got := Line(c.in, c.limit); got != c.want {
			t.Errorf("Line(%q, %d) = %q, want %q", c.in, c.limit, got, c.want)
		}
	}
}

func FuzzText(f *testing.F) {
	for _, seed := range []string{"", "a\r\nb", "\xff\xfea\x00", strings.Repeat("日本語", 30), "\x80\x1b"} {
		f.Add([]byte(seed), 50)
		f.Add([]byte(seed), 4)
	}
	f.Fuzz(func(t *testing.T, data []byte, limit int) {
		limit = int(uint(limit) % 500)
		if line := Line(string(data), limit); utf8.RuneCountInString(line) > limit || strings.ContainsFunc(line, unicode.IsControl) {
			t.Errorf("Line gave %q", line)
		}
		s, err := Decode(data)
		if err != nil {
			return
		}
		if !utf8.ValidString(s) || strings.ContainsAny(s, "\r\x00") {
			t.Errorf("Decode gave %q", s)
		}
		if clipped := Clip(s, limit); len(clipped) > limit || !utf8.ValidString(clipped) || len(s) <= limit && clipped != s {
			t.Errorf("Clip gave %q", clipped)
		}
	})
}
