package merge

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// A case in testdata is one text that holds all its versions. A line may start with a mark and a space:
//
//	1+  only the first edit has it, and so the result; 2+ likewise, and 12+ for both
//	1-  the first edit removes it
//	=+  only the result has it
//	1*  the first edit has it and the result does not; 2* and 12* likewise
//	!   the second edit is refused, with this in the reason
type example struct {
	name, path           string
	base, result, reason string
	edits                [2]string
}

func examples(t testing.TB) (all []example) {
	archives, _ := filepath.Glob("testdata/*.txtar")
	for _, name := range archives {
		archive, err := txtar.ParseFile(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, f := range archive.Files {
			all = append(all, readExample(f))
		}
	}
	return all
}

func readExample(f txtar.File) example {
	e := example{name: f.Name}
	e.path, _, _ = strings.Cut(f.Name, ":")
	for line := range strings.Lines(string(f.Data)) {
		mark, text, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		who := strings.TrimRight(mark, "+-*")
		how := mark[len(who):]
		if mark == "!" {
			e.reason = text
			continue
		}
		if len(how) != 1 || !slices.Contains([]string{"1", "2", "12", "="}, who) {
			who, how = "", "-"
		} else {
			line = text + "\n"
		}
		if how == "-" {
			e.base += line
		}
		for i, side := range []string{"1", "2"} {
			if strings.Contains(who, side) != (how == "-") {
				e.edits[i] += line
			}
		}
		if who == "" || how == "+" {
			e.result += line
		}
	}
	return e
}

// mergeAll merges edits of one base, and stops at the first that is refused. Their owners are "1", "2" and so on.
func mergeAll(path, base string, edits ...string) (string, *Clash) {
	m := New(path, []byte(base))
	for i, edit := range edits {
		var clash *Clash
		if m, clash = m.Add(string(rune('1'+i)), []byte(base), []byte(edit)); clash != nil {
			return string(m.Text()), clash
		}
	}
	return string(m.Text()), nil
}

func TestExamples(t *testing.T) {
	for _, e := range examples(t) {
		t.Run(e.name, func(t *testing.T) {
			got, clash := mergeAll(e.path, e.base, e.edits[0], e.edits[1])
			swapped, swappedClash := mergeAll(e.path, e.base, e.edits[1], e.edits[0])
			switch {
			case e.reason != "" && (clash == nil || swappedClash == nil):
				t.Fatalf("merged to\n%s\nand in the other order to\n%s", got, swapped)
			case e.reason != "":
				if !strings.Contains(clash.Reason, e.reason) || clash.With != "1" || got != e.edits[0] {
					t.Fatalf("refused for %q, which %s", clash.With, clash.Reason)
				}
			case clash != nil || swappedClash != nil:
				t.Fatal(clash, swappedClash)
			case got != e.result:
				t.Fatalf("got\n%s\nwant\n%s", got, e.result)
			case !slices.Equal(sortedWords(got), sortedWords(swapped)):
				t.Fatalf("the other order gives\n%s", swapped)
			}
		})
	}
}

func sortedWords(text string) []string {
	return slices.Sorted(strings.FieldsFuncSeq(text, func(r rune) bool { return r < 0x80 && !isWord(byte(r)) }))
}

func TestExamplesWithCRLF(t *testing.T) {
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	for _, e := range examples(t) {
		got, clash := mergeAll(e.path, crlf(e.base), crlf(e.edits[0]), crlf(e.edits[1]))
		if (clash != nil) != (e.reason != "") || clash == nil && got != crlf(e.result) {
			t.Errorf("%s: %v, %q", e.name, clash, got)
		}
	}
}

func TestNoOrderIsLostToAReplacement(t *testing.T) {
	layouts := map[string]struct{ frame, between string }{
		"a.ts":   {"const p = [%s];\n", ", "},
		"a.go":   {"package a\n\nvar p = []M{\n\t%s,\n}\n", ",\n\t"},
		"a.py":   {"P = [\n    %s,\n]\n", ",\n    "},
		"a.json": {"[\n  %s\n]\n", ",\n  "},
		"a.toml": {"p = [%s]\n", ", "},
		"a.yaml": {"p:\n  - %s\n", "\n  - "},
	}
	for path, layout := range layouts {
		text := func(letters string) string {
			return fmt.Sprintf(layout.frame, `"`+strings.Join(strings.Split(letters, ""), `"`+layout.between+`"`)+`"`)
		}
		for _, order := range []string{"ba", "acb", "bac", "bca", "cab", "cba", "badc", "cdab", "dbca", "adbc"} {
			base := "abcd"[:len(order)]
			for _, old := range strings.Split(base, "") {
				replace := strings.NewReplacer(old, "x").Replace
				for _, edits := range [][]string{{replace(base), order}, {order, replace(base)}} {
					got, clash := mergeAll(path, text(base), text(edits[0]), text(edits[1]))
					if clash == nil && got != text(replace(order)) {
						t.Errorf("%s: %q of %q give\n%s", path, edits, base, got)
					}
				}
			}
		}
	}
}

func TestAListThatGrowsStaysSpread(t *testing.T) {
	const base, joined = "run(\n    env,\n    limit=5,\n)\n", "run(limit=5)\n"
	for other, want := range map[string]string{
		"run(\n    env,\n    limit=5,\n    retries=config.retries,\n)\n": "run(\n    limit=5,\n    retries=config.retries,\n)\n",
		"run(\n    env,\n    limit=6,\n)\n":                              "run(limit=6)\n",
	} {
		for _, edits := range [][]string{{joined, other}, {other, joined}} {
			if got, clash := mergeAll("a.py", base, edits...); got != want {
				t.Errorf("%q give %q, %v", edits, got, clash)
			}
		}
	}
}
