// Package sandbox decides what a confined command may reach, and explains to the
// agent and the user what it could not. Package jail enforces the decision, and
// package shell applies it to every view.
//
// A [Policy] belongs to one batch. For each view it makes a [Plan]: the rules for
// paths, by the means that the machine has.
package sandbox

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"agentd/dispatch/internal/sandbox/jail"
	"agentd/internal/fspath"
	"agentd/internal/stamp"
)

// Options are what a policy is made from.
type Options struct {
	Root string            // the workspace, with no links in its path
	Env  map[string]string // the client's, which says where logins and caches are
	Own  []string          // the folders of agentd's settings and state

	// The settings of the same names. A path may start with ~/, or at the root.
	Writable, Readable, KeepEnv []string
	Network                     bool

	// Denies reports whether a rule keeps a path of the workspace from being read.
	Denies func(path string) bool
	// Denied are the absolute globs of such rules, for the places that are not
	// searched file by file.
	Denied []string
	// Warn tells the user. It may be given the same message again.
	Warn func(message string)
}

// Policy says how the commands of one batch are confined, once it is turned on.
// Until then it costs nothing.
type Policy struct {
	options  Options
	on       atomic.Bool
	standing func() *standing
	secrets  secrets
	judged   sync.Map // a judgement for each variable's name
}

// New returns a policy that is off.
func New(o Options) *Policy {
	if o.Denies == nil {
		o.Denies = func(string) bool { return false }
	}
	if o.Warn == nil {
		o.Warn = func(string) {}
	}
	p := &Policy{options: o}
	p.standing = sync.OnceValue(p.survey)
	return p
}

// TurnOn confines every command that starts from now on. There is no way back.
func (p *Policy) TurnOn() { p.on.Store(true) }

// IsOn reports whether commands are to be confined.
func (p *Policy) IsOn() bool { return p.on.Load() }

// Network reports whether commands have the machine's network.
func (p *Policy) Network() bool { return p.options.Network }

// Warnings name the settings and rules that cannot do what they say.
func (p *Policy) Warnings() []string { return p.standing().warnings }

// Tell passes a message on to the user.
func (p *Policy) Tell(message string) { p.options.Warn(message) }

// standing is the part of every plan that is worked out once.
type standing struct {
	hidden   []string    // some of them do not exist
	present  *presence   // which of them do
	opened   []jail.Rule // by the settings
	readable []string    // absolute globs
	settings map[string]settingsFile
	caches   []cache
	warnings []string
}

func (p *Policy) survey() *standing {
	o := p.options
	s := &standing{caches: caches(o.Env), settings: settingsFiles(o.Env)}
	for _, entry := range o.Readable {
		s.readable = append(s.readable, p.globs(entry)...)
	}
	for _, name := range slices.Concat(credentials(o.Env), s.expand(o.Denied, "a deny rule")) {
		if real := resolve(name); !matches(s.readable, name) && !matches(s.readable, real) {
			s.hide(real, o.Root)
		}
	}
	// No wider exception opens these: the daemon's socket and the user's keys are there.
	for _, dir := range slices.Concat(o.Own, usualOwnFolders(o.Env)) {
		s.hide(resolve(dir), o.Root)
	}
	for _, name := range s.expand(s.readable, "readable under [sandbox]") {
		if real := resolve(name); !fspath.Within(o.Root, real) {
			s.opened = append(s.opened, jail.Rule{Path: real, Access: jail.Read})
		}
	}
	for _, entry := range o.Writable {
		s.openForWriting(entry, s.expand(p.globs(entry), "writable under [sandbox]"), o.Root)
	}
	s.present = newPresence(s.hidden)
	return s
}

func (s *standing) hide(name, root string) {
	if name != root && name != "/" {
		s.hidden = append(s.hidden, name)
	}
}

func (s *standing) openForWriting(entry string, names []string, root string) {
	if len(names) == 0 {
		s.warn("%q in writable under [sandbox] has no effect, as there is no such file or folder; create it first", entry)
	}
	for _, name := range names {
		switch real := resolve(name); {
		case fspath.Within(root, real):
			s.warn("%q in writable under [sandbox] has no effect, as it is in the workspace, of which commands change only their own view", entry)
		case real == "/":
			s.warn("%q in writable under [sandbox] has no effect; name the folders that commands need", entry)
		default:
			s.opened = append(s.opened, jail.Rule{Path: real, Access: jail.Write})
		}
	}
}

func (s *standing) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(s.warnings, warning) {
		s.warnings = append(s.warnings, warning)
	}
}

// spell writes a path as the settings take it.
func (p *Policy) spell(name string) string {
	if rest, ok := strings.CutPrefix(name, p.options.Root+"/"); ok {
		return rest
	}
	if home := resolve(p.options.Env["HOME"]); home != "/" && fspath.Within(home, name) {
		return "~" + strings.TrimPrefix(name, home)
	}
	return name
}

// resolve follows the links in as much of an absolute path as exists.
func resolve(name string) string {
	if real, err := filepath.EvalSymlinks(name); err == nil {
		return real
	}
	if dir := filepath.Dir(name); dir != name {
		return filepath.Join(resolve(dir), filepath.Base(name))
	}
	return name
}

func exists(name string) bool {
	_, err := stamp.Lstat(name)
	return err == nil
}
