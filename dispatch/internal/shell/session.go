package shell

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"agentd/internal/config"
	"agentd/workspace"
)

// SessionOptions says whose commands a Session runs.
type SessionOptions struct {
	ID       string
	Settings config.Shell
	Draft    Draft
	// Originals returns the files that git must not erase work from, where they
	// differ from the disk. Without it nothing is watched for.
	Originals func() map[string]*workspace.File
	// Continued is set if an earlier task or attempt may have run commands.
	Continued bool
}

// A Session runs the commands of one task, from its first to its end.
//
// Commands come in stages. Those of a stage share a view, and Sync ends the stage.
// Usually that closes the view, as views are bounded and a task spends most of
// its time waiting for a model. But if an agent's command has left a server
// running, the view stays open and trades its place for one of the servers'. No
// task ever waits for one of those, so a task with a server may wait for anything.
type Session struct {
	runner    *Runner
	folder    string
	settings  config.Shell
	draft     Draft
	originals func() map[string]*workspace.File
	continued bool
	brief     bool // it ends with its first view

	mu      sync.Mutex // guards the next group, while the commands of a stage overlap
	kept    *kept      // set while the session's lock is held
	crashed bool       // git's state needs repair
	view    *View
	stale   bool // the view is from an earlier stage
	watched bool // an agent's own command has run in it
	doubt   string
	outside bool           // the view is for commands that are let out of the sandbox
	private string         // what confined commands write outside the view goes here
	active  sync.WaitGroup // the commands that have been given the view

	telling sync.Mutex      // guards the next two
	remarks []string        // for the agent, with its next result
	said    map[string]bool // what is to be said only once
}

// Session returns a session, which costs nothing until it runs a command. The
// caller must End it.
func (r *Runner) Session(o SessionOptions) *Session {
	return &Session{runner: r, folder: sessionFolder(o.ID), settings: o.Settings, draft: o.Draft, originals: o.Originals, continued: o.Continued}
}

// load takes the session's lock and reads its record, the first time. s.mu is held.
func (s *Session) load(ctx context.Context, waiting func()) error {
	if s.kept != nil {
		return nil
	}
	dir, err := s.runner.storage.folder()
	if err != nil {
		return err
	}
	if err := s.runner.lockSession(ctx, s.folder, waiting); err != nil {
		return err
	}
	s.kept = loadKept(filepath.Join(dir, s.folder))
	s.crashed = s.kept.unconfirm()
	return nil
}

// Run is [View.Run] in the view of the current stage, which it may have to wait for.
// The draft must not be edited again before Sync, and must have been stored since
// the last stage unless the command is a hook.
func (s *Session) Run(ctx context.Context, c Command) (Result, error) {
	v, err := s.prepare(ctx, c)
	if err != nil {
		return Result{}, err
	}
	defer s.active.Done()
	res, err := v.Run(ctx, c)
	if c.Watch && err == nil {
		s.report(v.late())
		res.Output = s.withRemarks(res.Output)
	}
	return res, err
}

func (s *Session) prepare(ctx context.Context, c Command) (_ *View, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.outside = c.Outside
	if err := s.matchConfinement(); err != nil {
		return nil, err
	}
	if s.stale {
		s.stale = false
		if err := s.view.refresh(ctx); err != nil {
			_, closed := s.close("the view could not be brought up to date (" + err.Error() + ")")
			if closed != nil {
				return nil, closed
			}
		}
	}
	if s.view == nil {
		if s.view, err = s.open(ctx); err != nil {
			return nil, err
		}
		if doubt := s.view.Doubt(); doubt != "" && s.doubt == "" {
			s.remark("%s.", doubt)
		}
	}
	s.watched = s.watched || c.Watch
	if !c.Hook {
		err = s.view.confirm()
	}
	if err == nil {
		s.active.Add(1)
	}
	return s.view, err
}

// open returns a new view. s.mu is held.
func (s *Session) open(ctx context.Context, queued ...func()) (*View, error) {
	r := s.runner
	if !r.enter() {
		return nil, errClosed
	}
	defer r.work.Done()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(r.ctx, cancel)()
	waiting := sync.OnceFunc(func() { call(queued...) })

	if err := s.load(ctx, waiting); err != nil {
		return nil, err
	}
	v, err := r.choose(ctx, s, waiting)
	if err != nil {
		return nil, err
	}
	if s.kept.Evicted {
		s.kept.Evicted = false
		s.remark("the ignored files and git state that your earlier commands made were removed to save space.")
	}
	if s.crashed {
		s.crashed = false
		v.repairGit()
		s.remark("agentd was restarted, which ended any background processes.")
	}
	v.followUser()
	if !v.hasMasksIndex() {
		v.hideFromGit()
	}
	r.work.Add(1)
	v.ctx, v.cancel = context.WithCancel(r.ctx)
	context.AfterFunc(v.ctx, v.shut)
	return v, nil
}

// Sync ends a stage: what its commands changed joins the draft, even after a
// cancel. It returns the topmost ignored files and folders that the session has
// changed so far.
func (s *Session) Sync() (ignored []string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.view == nil || s.stale:
		return nil, nil
	case !s.watched || s.view.host.Background() == 0:
		return s.close("")
	case !s.view.linger():
		return s.close("too many tasks have some. Start a server and use it in one command")
	}
	s.stale = true
	s.doubt = s.view.Doubt()
	return s.view.sync()
}

// Stop is Sync, but ends the background processes too.
func (s *Session) Stop() (ignored []string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stop("you had answered")
}

// stop is close for a view that may be from an earlier stage. s.mu is held.
func (s *Session) stop(why string) (ignored []string, err error) {
	if s.view == nil {
		return nil, nil
	}
	if s.stale {
		// Or what the user has saved since could be taken for the commands' doing.
		_ = s.view.refresh(context.Background())
	}
	return s.close(why)
}

// close tells the agent why, if that ends its processes. s.mu is held.
func (s *Session) close(why string) (ignored []string, err error) {
	v := s.view
	if s.watched {
		s.report(v.late())
		if why != "" && v.host.Background() > 0 {
			s.remark("your background processes were ended, because %s.", why)
		}
	}
	s.view = nil
	s.stale = false
	s.watched = false
	s.doubt = v.Doubt()
	return v.Close()
}

// Doubt is [View.Doubt] of the view of the last stage that has ended.
func (s *Session) Doubt() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.doubt
}

// End lets go of the session's files, which from then on count towards the cap.
// If the draft could not be stored for the last time, they are left as by a crash.
func (s *Session) End(stored bool) error {
	_, err := s.Stop()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.crashed = s.crashed || !stored
	return errors.Join(err, s.release())
}

func (s *Session) release() error {
	s.dropPrivate()
	k := s.kept
	if k == nil {
		return nil
	}
	s.kept = nil
	if !s.crashed { // or else the next view still has it to repair
		k.confirm()
	}
	// What a check of a merge leaves is released at once, so no task should lose
	// its build to make room for it.
	if k.Bytes = 0; !s.brief {
		k.measure()
	}
	err := k.save()
	s.runner.unlockSession(s.folder)
	if k.Bytes == 0 {
		s.runner.quota.forget(k.dir)
	} else if s.runner.enter() {
		defer s.runner.work.Done()
		s.runner.enforce(s.settings, k)
	}
	return err
}

func (s *Session) remark(format string, args ...any) {
	s.tell("[agentd: " + fmt.Sprintf(format, args...) + "]")
}

func (s *Session) report(late string) {
	if late = strings.TrimRight(late, "\n"); late != "" {
		s.tell("[agentd: new output of background processes follows.]\n" + late)
	}
}

func (s *Session) tell(remark string) {
	s.telling.Lock()
	defer s.telling.Unlock()
	s.remarks = append(s.remarks, remark)
}

// isNews reports true once for each message.
func (s *Session) isNews(message string) bool {
	s.telling.Lock()
	defer s.telling.Unlock()
	if s.said[message] {
		return false
	}
	if s.said == nil {
		s.said = map[string]bool{}
	}
	s.said[message] = true
	return true
}

func (s *Session) withRemarks(output string) string {
	s.telling.Lock()
	defer s.telling.Unlock()
	if len(s.remarks) == 0 {
		return output
	}
	parts := slices.Insert(s.remarks, 0, strings.TrimSuffix(output, "\n"))
	s.remarks = nil
	return strings.TrimPrefix(strings.Join(parts, "\n"), "\n") + "\n"
}
