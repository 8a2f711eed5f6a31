package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"agentd/dispatch/internal/sandbox/jail"
	"agentd/internal/fspath"
	"agentd/internal/text"
)

// The kernel tells a program only that its call failed, and tells agentd nothing. So
// what was blocked is worked out afterwards: from the errors that the command
// printed, and the paths that they and its line name, held against the rules.

const (
	maxNotes = 4
	maxPaths = 200 // that are looked up for one command
)

// phrases are ways to word one error, in lower case. All output is searched for
// them, which regular expressions would take milliseconds over.
type phrases []string

// in takes a phrase only at the start of a word: FileNotFoundError is no ENOTFOUND.
func (all phrases) in(lowerCase string) bool {
	return slices.ContainsFunc(all, func(phrase string) bool {
		for rest := lowerCase; ; {
			before, after, found := strings.Cut(rest, phrase)
			if last, _ := utf8.DecodeLastRuneInString(before); !found || !unicode.IsLetter(last) {
				return found
			}
			rest = after
		}
	})
}

var (
	readOnly     = phrases{"read-only file system", "read-only filesystem", "erofs"}
	forbidden    = phrases{"permission denied", "not permitted", "eacces", "eperm"}
	missing      = phrases{"no such file", "enoent", "not found", "resource busy", "ebusy", "connection refused", "econnrefused", "cannot connect"}
	noListener   = phrases{"connection refused", "econnrefused", "couldn't connect", "could not connect", "failed to connect"}
	noProcess    = phrases{"no such process", "not permitted", "esrch", "eperm"}
	noService    = phrases{"docker daemon", "authentication agent", "open display", "connect to bus", "connect to the bus"}
	sharedMemory = phrases{"semlock", "sem_open", "shm_open", "shared_memory"} // their errors name no path
	noRoute      = phrases{
		"network is unreachable", "enetunreach", "could not resolve host", "couldn't resolve host", "unable to resolve host", "name resolution",
		"eai_again", "enotfound", "name or service not known", "no such host", "unknownhost", "dial tcp: lookup", "dial udp: lookup",
	}

	fetcher  = text.Pattern(`\b(curl|wget|nc|ping)\s|/dev/(tcp|udp)/`)
	pathWord = text.Pattern(`[^\s'"‘’“”` + "`" + `:;,=<>|&()\[\]]+`)
	// spacedPath is a path between quotes, or before the colon of its error.
	spacedPath = text.Pattern(`['"‘]([^'"‘’]+)['"’]|(?:^|\s)(/.*?): `)
)

// Outcome is how a confined command ended.
type Outcome struct {
	Line, Output string
	Failed       bool
	Removed      []string // what Scrub returned
	Hidden       Hidden   // as of its start
}

// Explain says what the sandbox kept from a command, and which setting lifts
// that. It tells the user the same.
func (p *Plan) Explain(c Outcome) []string {
	e := &explainer{Plan: p, hidden: c.Hidden, looked: map[string]bool{}}
	output := strings.ToLower(c.Output)
	if readOnly.in(output) || forbidden.in(output) || missing.in(output) {
		e.refusals(c.Output)
	}
	// Some covers read as empty, and errors can be sent to /dev/null.
	if c.Failed || strings.TrimSpace(c.Output) == "" {
		e.paths(c.Line, false)
	}
	e.keptPrivate(c.Line)
	e.network(c, output)
	if c.Failed && refusedSignal(output) {
		e.note("the sandbox lets a command signal only what its own task started, and no setting lifts that")
	}
	if p.Spec.Method == jail.Landlock && c.Failed && sharedMemory.in(output) && forbidden.in(output) {
		e.note(`the sandbox blocked shared memory, which on this machine is not private; to allow it, add "/dev/shm" to writable under [sandbox]`)
	}
	if noService.in(output) && c.Failed && len(e.notes) == 0 {
		e.note("the sandbox shuts the sockets of other programs, such as Docker; to open one, add its path to writable under [sandbox]")
	}
	for _, name := range c.Removed {
		if strings.Contains(c.Line, "$"+name) || strings.Contains(c.Line, "${"+name) || c.Failed && strings.Contains(c.Line+c.Output, name) {
			e.note("the sandbox took %s out of the environment; to pass it on, add it to keep_env under [sandbox]", name)
		}
	}
	for _, note := range e.notes {
		p.policy.options.Warn(note)
	}
	return e.notes
}

func refusedSignal(output string) bool {
	for line := range strings.Lines(output) {
		if strings.Contains(line, "kill") && noProcess.in(line) || strings.Contains(line, "processlookuperror") {
			return true
		}
	}
	return false
}

type explainer struct {
	*Plan
	hidden Hidden
	notes  []string
	looked map[string]bool
}

func (e *explainer) note(format string, args ...any) {
	note := text.Line(fmt.Sprintf(format, args...), 600)
	if len(e.notes) < maxNotes && !slices.Contains(e.notes, note) {
		e.notes = append(e.notes, note)
	}
}

func (e *explainer) network(c Outcome, output string) {
	if e.Spec.Network {
		return
	}
	fetches := fetcher().MatchString(c.Line)
	switch {
	case !c.Failed && !fetches:
	case e.Spec.Method != jail.Namespaces && noRoute.in(output):
		e.note("the sandbox blocked the network, and on this machine has no loopback either; to allow both, set network = true under [sandbox]")
	case noRoute.in(output):
		e.note("the sandbox blocked the network; to allow it, set network = true under [sandbox]")
	case len(e.notes) == 0 && (noListener.in(output) || c.Failed && fetches):
		e.note("the sandbox has no network, so a command reaches no server that its task did not start; to lift that, set network = true under [sandbox]")
	}
}

// refusals looks at the paths in error messages.
func (e *explainer) refusals(output string) {
	refusedWrite := false
	for line := range strings.Lines(output) {
		lower := strings.ToLower(line)
		// Mounts refuse a write with an error of their own. The other methods have
		// only the one that a file's mode also gives.
		write := readOnly.in(lower) || e.Spec.Method != jail.Namespaces && forbidden.in(lower)
		refusedWrite = refusedWrite || readOnly.in(lower)
		if write || forbidden.in(lower) || missing.in(lower) {
			e.paths(line, write)
		}
	}
	if refusedWrite && len(e.notes) == 0 {
		e.note("the sandbox blocked a write outside the view and $TMPDIR; to allow it, add the folder to writable under [sandbox]")
	}
}

func (e *explainer) paths(line string, write bool) {
	for _, word := range pathWords(line) {
		if len(e.looked) < maxPaths && !e.looked[word] {
			e.looked[word] = true
			e.path(e.locate(word), write && strings.Contains(word, "/"))
		}
	}
}

// pathWords returns what may be paths, and no pieces of those with a space in them.
func pathWords(line string) (words []string) {
	for _, match := range spacedPath().FindAllStringSubmatch(line, -1) {
		if word := cmp.Or(match[1], match[2]); filepath.IsAbs(word) && strings.Contains(word, " ") && exists(filepath.Dir(word)) {
			words = append(words, word)
			line = strings.Replace(line, word, "", 1)
		}
	}
	return append(words, pathWord().FindAllString(line, -1)...)
}

// locate returns the real path that a word would name. Output shows a copy by the
// workspace's path, and what a copy lacks is hidden there.
func (e *explainer) locate(word string) string {
	o := e.policy.options
	for _, home := range []string{"~/", "$HOME/", "${HOME}/"} {
		if rest, ok := strings.CutPrefix(word, home); ok {
			word = o.Env["HOME"] + "/" + rest
		}
	}
	return resolve(filepath.Clean(fspath.From(o.Root, word)))
}

func (e *explainer) path(name string, write bool) {
	o := e.policy.options
	r := e.Spec.Rules.At(name)
	own := func(dir string) bool { return fspath.Within(resolve(dir), name) }
	hidden := e.hides(name)
	switch {
	case r.Access == jail.Write && !hidden:
	case slices.ContainsFunc(slices.Concat(o.Own, e.place.Storage), own) && !fspath.Within(o.Root, name):
		e.note("the sandbox hides agentd's own settings and state, and the daemon's socket")
	case isSocket(name):
		e.note("the sandbox blocked the socket %s; to allow it, add it to writable under [sandbox]", e.policy.spell(name))
	case r.Path == "/dev":
		if exists(name) && !strings.HasPrefix(name, "/dev/pts") && name != "/dev" {
			e.note("the sandbox blocked the device %s; to allow it, add it to writable under [sandbox]", name)
		}
	case hidden && exists(name):
		e.note("the sandbox hides %[1]s; to let commands read it, add %[1]q to readable under [sandbox]", e.policy.spell(name))
	case write && !fspath.Within(o.Root, name) && !isProgram(name) && !fspath.Within("/proc", name):
		e.note("the sandbox blocked a write to %s; use $TMPDIR%s", e.policy.spell(name), e.writeAdvice(name))
	}
}

// writeAdvice names the setting that would allow a write. It never names the home or
// a folder above it, which would open every start-up file to commands.
func (e *explainer) writeAdvice(name string) string {
	holdsHome := func(dir string) bool { return fspath.Within(dir, resolve(e.policy.options.Env["HOME"])) }
	folder := nearestFolder(name)
	if !holdsHome(folder) {
		return fmt.Sprintf(", or add %q to writable under [sandbox]", e.policy.spell(folder))
	}
	if name == folder {
		return ""
	}
	for filepath.Dir(name) != folder {
		name = filepath.Dir(name)
	}
	if exists(name) {
		return fmt.Sprintf(", or add %q to writable under [sandbox]", e.policy.spell(name))
	}
	return fmt.Sprintf(", or have the user create %q and add it to writable under [sandbox]", e.policy.spell(name))
}

// hides goes by the latest search, as the plan lacks what is newer than it, and
// what the view simply does not have.
func (e *explainer) hides(name string) bool {
	opened := slices.ContainsFunc(e.policy.standing().opened, func(r jail.Rule) bool { return fspath.Within(r.Path, name) })
	if opened && e.Spec.Rules.At(name).Access != jail.Hide {
		return false
	}
	return slices.ContainsFunc(e.hidden.rules, func(r jail.Rule) bool { return r.StandIn == "" && fspath.Within(r.Path, name) })
}

// keptPrivate speaks of a folder of the user's in /tmp that the line names and
// that was written to. The write seemed to work, and went to the task's own layer.
func (e *explainer) keptPrivate(line string) {
	temp := e.Spec.Rules.At(resolve(sharedTemp))
	if temp.Access != jail.Private || !strings.Contains(line, sharedTemp+"/") {
		return
	}
	written, _ := os.ReadDir(temp.Upper)
	for _, entry := range written {
		name := filepath.Join(temp.Path, entry.Name())
		if strings.Contains(line, name) && isFolder(name) {
			e.note("the sandbox kept what was written in %[1]s from the real folder; to change that one, add %[1]q to writable under [sandbox]", name)
		}
	}
}

// isProgram reports whether name may be the one that starts an error message.
func isProgram(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

func nearestFolder(name string) string {
	for !isFolder(name) {
		name = filepath.Dir(name)
	}
	return name
}
