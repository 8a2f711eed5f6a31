package gate

import (
	"errors"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"

	"agentd/internal/fspath"
	"agentd/internal/text"
)

// A pathPattern reads as a line of .gitignore does: without a slash it matches at
// any depth, and a folder covers what is in it. As in Claude Code, // starts at the
// file system's root, ~/ at the home, and a single / at the workspace's root.
//
// An allow rule has one reading. A guard has every reading that its author may have
// meant, and also covers what its links lead to.
type pathPattern struct {
	root     string
	relative []string // globs over paths from the root
	absolute []string
	guard    bool
}

func (rd ruleReader) pathPattern(pattern string, claudeStyle bool) (*pathPattern, error) {
	p := &pathPattern{root: rd.root, guard: rd.guard}
	spellings := []string{pattern}
	if rd.guard {
		spellings = append(spellings, respelled(pattern)...)
		// A folder may really be called [id] or {{name}}, and macOS stores accents apart.
		spellings = append(spellings, unquotedGroup().ReplaceAllStringFunc(pattern, quoteSign), norm.NFC.String(pattern), norm.NFD.String(pattern))
		slices.Sort(spellings)
		spellings = slices.Compact(spellings)
	}
	for _, spelling := range spellings {
		if err := p.add(rd, spelling); err != nil {
			return nil, err
		}
	}
	// There, a guard on one folder also covers its namesakes further down.
	folder, whole := strings.CutSuffix(strings.TrimPrefix(pattern, "./"), "/**")
	if rd.guard && claudeStyle && whole && folder != "" && !strings.Contains(folder, "/") {
		p.relative = append(p.relative, "**/"+folder+"/**")
	}
	if slices.ContainsFunc(slices.Concat(p.relative, p.absolute), func(glob string) bool { return !doublestar.ValidatePattern(glob) }) {
		return nil, errors.New("the pattern is not a valid glob (check its brackets and braces)")
	}
	if rd.guard {
		p.followLinks()
	}
	return p, nil
}

// unquotedGroup finds brackets and braces. What a backslash quotes is matched too, to be passed over.
var unquotedGroup = text.Pattern(`\\.|[\[\]{}]`)

func quoteSign(sign string) string {
	if sign[0] == '\\' {
		return sign
	}
	return `\` + sign
}

// respelled returns what a pattern says if it has one of the usual slips: a
// shell's quotes or variables, Windows' separators, a command's :*, or a list.
func respelled(pattern string) (others []string) {
	mended := strings.NewReplacer("${HOME}", "~", "$HOME", "~", "${CLAUDE_PROJECT_DIR}", ".", "$CLAUDE_PROJECT_DIR", ".",
		`"`, "", `'`, "", `\`, "/", ":*", "*").Replace(untypeset(pattern))
	pieces := []string{mended}
	if !strings.Contains(mended, "{") {
		pieces = strings.FieldsFunc(mended, func(r rune) bool { return r == ',' || r == '|' })
	}
	for _, piece := range pieces {
		// A backslash before a bracket is an escape, and no separator.
		if piece = strings.TrimSpace(piece); piece != pattern && piece != "" && doublestar.ValidatePattern(piece) {
			others = append(others, piece)
		}
	}
	return others
}

func (p *pathPattern) add(rd ruleReader, pattern string) error {
	glob := path.Clean(pattern)
	switch rest, inRoot := strings.CutPrefix(glob+"/", p.root+"/"); {
	case inRoot:
		p.addRelative(rest)
	case pattern == "~" || strings.HasPrefix(pattern, "~/"):
		if rd.home == "" {
			return errNoHome
		}
		p.absolute = append(p.absolute, path.Join(fspath.Glob(rd.home), pattern[1:]))
	case glob == ".." || strings.HasPrefix(glob, "../"):
		p.absolute = append(p.absolute, path.Join(fspath.Glob(p.root), glob))
	case strings.HasPrefix(pattern, "//"):
		p.absolute = append(p.absolute, glob)
	case strings.HasPrefix(pattern, "/"):
		if rd.base != "" {
			p.absolute = append(p.absolute, path.Join(fspath.Glob(rd.base), glob))
		}
		if rd.base == "" || rd.guard {
			p.addRelative(glob[1:])
		}
		// /home/me/keys is meant as it looks. /tmp, in a workspace under /tmp, is not.
		if rd.guard && !covers([]string{glob}, p.root, false) {
			p.absolute = append(p.absolute, glob)
		}
	case glob == "." || strings.Contains(strings.TrimSuffix(pattern, "/"), "/"):
		p.addRelative(glob)
	default:
		p.addRelative("**/" + glob)
	}
	return nil
}

var errNoHome = cannotMatch("HOME is not set, so ~ leads nowhere")

func (p *pathPattern) addRelative(glob string) {
	if glob = path.Clean(glob); glob == "." {
		glob = "**"
	}
	p.relative = append(p.relative, glob)
}

// followLinks adds where the fixed start of each glob really is, since calls name
// files by their real paths.
func (p *pathPattern) followLinks() {
	globs := slices.Clone(p.absolute)
	for _, glob := range p.relative {
		globs = append(globs, path.Join(fspath.Glob(p.root), strings.TrimPrefix(glob, "**/")))
	}
	for _, glob := range globs {
		fixed, rest := doublestar.SplitPattern(glob + "/*")
		if real, err := filepath.EvalSymlinks(fixed); err == nil && real != fixed {
			p.absolute = append(p.absolute, path.Dir(path.Join(fspath.Glob(real), rest)))
		}
	}
}

// match takes a path from the root, or an absolute one outside it.
func (p *pathPattern) match(file string) bool {
	foldCase := p.guard && runtime.GOOS == "darwin"
	if file = path.Clean(file); file == "." {
		return false
	}
	if !path.IsAbs(file) {
		return covers(p.relative, file, foldCase) || len(p.absolute) > 0 && covers(p.absolute, path.Join(p.root, file), foldCase)
	}
	return covers(p.absolute, file, foldCase) || p.guard && slices.ContainsFunc(p.relative, func(glob string) bool {
		// A guard on *.pem is about such files wherever they are.
		return strings.HasPrefix(glob, "**") && covers([]string{glob}, file[1:], foldCase)
	})
}

// covers reports whether a glob matches the file or a folder above it.
func covers(globs []string, file string, foldCase bool) bool {
	if foldCase {
		file = strings.ToLower(file)
	}
	for _, glob := range globs {
		if foldCase {
			glob = strings.ToLower(glob)
		}
		for name := file; name != "." && name != "/"; name = path.Dir(name) {
			if doublestar.MatchUnvalidated(glob, name) {
				return true
			}
		}
	}
	return false
}

// fromRoot turns an absolute name into the form that calls and match use.
func fromRoot(root, name string) string {
	if rel, err := filepath.Rel(root, name); err == nil && filepath.IsLocal(rel) {
		return rel
	}
	return name
}

// grantPath returns the rule for exactly one file.
func grantPath(tool, file string) []string {
	// Rules are stored one a line, and trimmed.
	if strings.ContainsAny(file, "\r\n") || strings.TrimSpace(file) != file {
		return nil
	}
	switch {
	case path.IsAbs(file):
		file = "/" + file
	case !strings.Contains(file, "/") || strings.HasPrefix(file, "~/"):
		file = "./" + file
	}
	return []string{tool + "(" + fspath.Glob(file) + ")"}
}
