package tool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"agentd/internal/text"
	"agentd/workspace"
)

const (
	// maxLineBytes is where a line is cut, unless it is asked for alone.
	maxLineBytes = 2000
	maxReadPaths = 20
)

func readTools() []definition {
	return []definition{{
		"read_file", "Read a file with line numbers, or an image; several with file_paths. A path is relative, such as src/main.go. offset is the first line, from 1.",
		`{"type":"object","properties":{"file_path":{"type":"string"},"file_paths":{"type":"array","items":{"type":"string"}},"offset":{"type":"integer"},"limit":{"type":"integer"},"column":{"type":"integer"}}}`,
		Reads, typed(parseRead),
	}, {
		"list_files", "List the files under path that match a glob such as **/*.go.",
		`{"type":"object","properties":{"pattern":{"type":"string"},"path":{"type":"string"},"include_ignored":{"type":"boolean"},"offset":{"type":"integer"}}}`,
		Reads, typed(parseList),
	}, {
		"grep", "Find lines that match an RE2 pattern, under path and in files that match glob. context is the lines around each.",
		`{"type":"object","properties":{"pattern":{"type":"string"},"path":{"type":"string"},"glob":{"type":"string"},"ignore_case":{"type":"boolean"},"context":{"type":"integer"},"files_only":{"type":"boolean"},"include_ignored":{"type":"boolean"},"offset":{"type":"integer"}},"required":["pattern"]}`,
		Reads, typed(parseGrep),
	}, {
		"report_finding", "Show the user one problem, at its line.",
		`{"type":"object","properties":{"file_path":{"type":"string"},"line":{"type":"integer"},"severity":{"type":"string","enum":["error","warning","info"]},"message":{"type":"string"}},"required":["file_path","line","severity","message"]}`,
		NoFiles, typed(parseFinding),
	}}
}

// A reading is the read of one file. Hooks are given it as the call's arguments.
type reading struct {
	FilePath string `json:"file_path"`
	Offset   int    `json:"offset,omitempty"` // the first line, from 1
	Limit    int    `json:"limit,omitempty"`  // of lines; 0 for all
	Column   int    `json:"column,omitempty"` // the first byte of the first line, from 1
}

func parseRead(s *Session, a *struct {
	FilePath  text.List `json:"file_path" also:"path file filename"`
	FilePaths text.List `json:"file_paths" also:"paths files"`
	Offset    number    `json:"offset" also:"start_line"`
	Limit     number    `json:"limit"`
	End       number    `json:"end_line"`
	Column    number    `json:"column"`
	purpose
}, c *Call) error {
	r := reading{Offset: int(a.Offset), Limit: int(a.Limit), Column: int(a.Column)}
	if a.End > 0 {
		if r.Limit = int(a.End) - max(r.Offset, 1) + 1; r.Limit < 1 || a.Limit > 0 {
			return errors.New("end_line goes without limit, and not before offset")
		}
	}
	var names []string
	for _, name := range slices.Concat(a.FilePath, a.FilePaths) {
		if len(names) <= maxReadPaths && strings.TrimSpace(name) != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	switch {
	case len(names) == 0:
		return missing("file_path")
	case len(names) > maxReadPaths:
		return fmt.Errorf("one call reads at most %d files", maxReadPaths)
	case len(names) == 1:
		return r.prepare(s, names[0], c)
	}
	parts := make([]*Call, len(names))
	for i, name := range names {
		parts[i] = &Call{Name: c.Name, Class: c.Class, Subject: name}
		if err := r.prepare(s, name, parts[i]); err != nil {
			parts[i].Refuse(err)
		}
	}
	c.combine(parts)
	return nil
}

// prepare makes c the read of one file.
func (r reading) prepare(s *Session, name string, c *Call) error {
	r.FilePath = s.meant(name)
	c.Input = json.RawMessage(JSON(r))
	path, err := s.Draft.Rel(r.FilePath)
	if err != nil {
		return r.prepareOutside(s, c, err)
	}
	c.Path, c.Subject = path, path
	c.Run = func(ctx context.Context, limit int) (string, error) {
		if f, err := s.Draft.Peek(path); err == nil && imageType(f.Data) != "" {
			return r.show(c, f.Data)
		}
		out, err := r.inDraft(s.Draft, path, limit)
		if errors.Is(err, fs.ErrNotExist) {
			return "", notFound(ctx, s, path)
		}
		return out, err
	}
	return nil
}

// Excerpt returns up to count numbered lines of a file from line first on, in
// about limit bytes. Where it stops short of the end, it says so.
func Excerpt(d *workspace.Draft, name string, first, count, limit int) (string, error) {
	return reading{Offset: first, Limit: count}.inDraft(d, name, limit)
}

func (r reading) inDraft(d *workspace.Draft, name string, limit int) (string, error) {
	if _, err := d.Peek(name); err != nil {
		return "", err
	}
	content, escaped, err := d.Text(name)
	if err != nil {
		return "", err
	}
	out, err := r.page(name, content, limit)
	if err == nil && escaped {
		out += notUTF8
	}
	return out, err
}

const emptyFile = "(empty file)"

// NoteRead tells the draft what the result of a read showed. It is for the end of
// the turn, since the model wrote the turn's other calls without that result.
func NoteRead(d *workspace.Draft, path, result string) {
	if !d.Shown(path, result) || !strings.Contains(result, emptyFile) {
		return
	}
	// No quote can show that a file is empty. A later call may have filled it again.
	if f, _ := d.Peek(path); f != nil && len(f.Data) == 0 {
		_, _ = d.Read(path)
	}
}

const notUTF8 = "(a form such as ‹E9› stands for a byte of a file whose encoding is not UTF-8, or not throughout; an edit of that file keeps it)\n"

// page numbers the lines that were asked for, as far as they fit in limit bytes.
func (r reading) page(name, content string, limit int) (string, error) {
	if content == "" {
		return emptyFile, nil
	}
	first, count := max(r.Offset, 1), cmp.Or(r.Limit, math.MaxInt)
	var out strings.Builder
	total, last := 0, 0
	for line := range strings.Lines(content) {
		if total++; total < first || total-first >= count || out.Len() >= limit {
			continue
		}
		line = strings.TrimRight(line, "\r\n")
		from, width := 0, maxLineBytes
		if total == first && (count == 1 || r.Column > 0) {
			from, width = max(r.Column-1, 0), max(limit, maxLineBytes)
		}
		if from > len(line) {
			return "", fmt.Errorf("line %d of %s has only %d bytes", total, name, len(line))
		}
		from, to := runeStart(line, from), runeStart(line, from+width)
		fmt.Fprintf(&out, "%d\t%s", total, line[from:to])
		if to < len(line) {
			fmt.Fprintf(&out, "[… %d bytes left out …]\n(line %d goes on at offset %d, limit 1, column %d%s", len(line)-to, total, total, to+1, partOf(name))
		} else if from > 0 {
			fmt.Fprintf(&out, "\n(line %d from column %d%s", total, from+1, partOf(name))
		} else {
			out.WriteByte('\n')
		}
		last = total
	}
	// Small models obey a hint to read on, so it is given only to one that got less than it asked for.
	switch {
	case last == 0:
		return "", fmt.Errorf("%s has only %d lines", name, total)
	case last < total && last-first+1 < count:
		fmt.Fprintf(&out, "(lines %d-%d of %d; the rest starts at offset %d%s", first, last, total, last+1, partOf(name))
	case last < total || first > 1:
		fmt.Fprintf(&out, "(lines %d-%d of %d%s", first, last, total, partOf(name))
	}
	return out.String(), nil
}

// partOf ends every remark that a read has left something out. A later write looks for it.
func partOf(name string) string { return "; part of " + name + ")\n" }

// runeStart moves i back to the start of a character, or to the end of s.
func runeStart(s string, i int) int {
	for i > 0 && i < len(s) && !utf8.RuneStart(s[i]) {
		i--
	}
	return min(i, len(s))
}

// notFound points to files of the same name, since models often guess a folder.
func notFound(ctx context.Context, s *Session, name string) error {
	all, _ := s.list(ctx, workspace.Query{}) // without the list there is only no hint
	var alike []string
	for _, p := range all {
		if len(alike) < 5 && strings.EqualFold(path.Base(p), path.Base(name)) {
			alike = append(alike, p)
		}
	}
	if len(alike) > 0 {
		return fmt.Errorf("%s does not exist; did you mean %s?", name, strings.Join(alike, " or "))
	}
	return fmt.Errorf("%s does not exist; list_files shows what does", name)
}
