package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentd/dispatch/internal/sandbox/jail"
	"agentd/internal/fspath"
)

// sharedTemp is where programs put files whatever TMPDIR says.
const sharedTemp = "/tmp"

var devices = strings.Fields("/dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty")

// Place says where one view's files are. No path has a link in it.
type Place struct {
	Dir      string   // where commands see the view
	Writable []string // what else belongs to the view
	Readable []string // what commands need from the storage
	Storage  []string // the folders that hold every view
	// Private is for the task's temporary files and its writes to caches. It may
	// outlast the view, but serves one at a time.
	Private string
}

// Plan is the confinement of one view.
type Plan struct {
	Spec jail.Spec
	// Env are the variables that every command is given, before the jail's own.
	Env []string

	policy *Policy
	place  Place
	began  Hidden // what the view was made without
}

// Plan returns the confinement of the view at a place, and makes its private folder.
// The view must be without the hidden files.
func (p *Policy) Plan(m Means, at Place, hidden Hidden) (*Plan, error) {
	plan := &Plan{policy: p, place: at, began: hidden}
	plan.Env = []string{"TMPDIR=" + resolve(sharedTemp), "AGENTD_SANDBOX=" + string(m.Method)}
	plan.Spec = jail.Spec{Method: m.Method, Landlock: m.Landlock, Network: p.options.Network, Scratch: at.Private}
	plan.Spec.Rules = plan.rules()
	if err := os.MkdirAll(plan.ownFolder(), 0o700); err != nil {
		return nil, err
	}
	return plan, plan.pointToStandIns()
}

// ownFolder takes the temporary files and the caches that have no overlay.
func (p *Plan) ownFolder() string { return filepath.Join(p.place.Private, "tmp") }

// pointToStandIns does by variables what no mount can do for the user's settings.
func (p *Plan) pointToStandIns() error {
	for _, r := range p.began.rules {
		variable := p.policy.standing().settings[r.Path].variable
		if p.Spec.Method == jail.Namespaces || r.StandIn == "" || variable == "" {
			continue
		}
		// By a new name, since a command may have left a link at any other.
		f, err := os.CreateTemp(p.ownFolder(), ".settings-")
		if err != nil {
			return err
		}
		_, err = f.WriteString(r.StandIn)
		if err = errors.Join(err, f.Close()); err != nil {
			return err
		}
		p.Env = append(p.Env, variable+"="+f.Name(), strings.ToUpper(variable)+"="+f.Name())
	}
	return nil
}

// Covers returns the rules by which the jail keeps out what is hidden. They spare
// the stand-ins that are in the view, which can then be moved like any file.
func (p *Plan) Covers(hidden Hidden) []jail.Rule {
	return slices.DeleteFunc(slices.Clone(hidden.rules), func(r jail.Rule) bool {
		rel, inView := strings.CutPrefix(r.Path, p.place.Dir+"/")
		return inView && p.began.Files[rel] != ""
	})
}

// rules lists what holds for each path. Of two rules for one path, the later counts.
func (p *Plan) rules() jail.Rules {
	o, s, at := p.policy.options, p.policy.standing(), p.place
	var list []jail.Rule
	add := func(access jail.Access, names ...string) {
		for _, name := range names {
			list = append(list, jail.Rule{Path: name, Access: access})
		}
	}
	add(jail.Hide, "/dev")
	add(jail.Write, devices...)

	temp := resolve(sharedTemp)
	list = append(list, jail.Rule{Path: temp, Access: jail.Private, Upper: filepath.Join(at.Private, "tmp-layer"), Instead: []string{"TMPDIR=" + p.ownFolder()}})
	// A project that is kept in /tmp is no scratch file: a write beside it is refused.
	for _, name := range []string{o.Root, resolve(o.Env["HOME"])} {
		if rest, ok := strings.CutPrefix(name, temp+"/"); ok {
			top, _, _ := strings.Cut(rest, "/")
			add(jail.Read, filepath.Join(temp, top))
		}
	}
	list = slices.Concat(list, p.cacheRules(p.began.kinds), p.Covers(p.began))
	add(jail.Hide, at.Storage...)
	for _, r := range s.opened {
		// What is not hidden needs no exception, which would make a cache read-only.
		if r.Access == jail.Write || slices.ContainsFunc(list, func(h jail.Rule) bool { return h.Access == jail.Hide && fspath.Within(h.Path, r.Path) }) {
			list = append(list, r)
		}
	}
	add(jail.Read, o.Root)
	add(jail.Read, at.Readable...)
	add(jail.Write, at.Writable...)
	add(jail.Write, at.Dir, p.ownFolder())
	return jail.Sorted(list)
}
