// Package stack is tasks' changes and what they stand on: the order in which
// they merge, and apply, undo and discard. It runs no task.
//
// Each task seals one change. A follow-up, or a task of a batch from another,
// also lists its bases: the unapplied changes that its draft started on. A merge
// takes a task's bases first, and holds the task back with any of them. An apply
// stores what each task really altered, and undo merges the reverse of that.
//
// When a batch's tasks have ended, [Stack.Settle] checks their merge and finds the
// culprits if it fails. It may ask for more tasks, to resolve a conflict or repair
// the build, and is then called again. What it does follows from the records alone,
// so a resume has no path of its own.
package stack

import (
	"sync"
	"sync/atomic"

	"agentd/dispatch/internal/batch"
	"agentd/dispatch/internal/journal"
	"agentd/internal/git"
	"agentd/workspace"
)

// Selection names a batch, or some of its tasks.
type Selection struct {
	BatchID string
	TaskIDs []string
}

// Stack serves one workspace.
type Stack struct {
	ws       *workspace.Workspace
	batches  *batch.Registry
	onRuling func(*batch.Task)

	changing sync.Mutex   // held by an exclusive review
	rulings  atomic.Int64 // counts applies, undos and discards, which outdate merges
	recent   atomic.Pointer[recentMerge]
}

// New returns the stack of the batches in a workspace. onRuling hears of each
// task whose verdict has changed.
func New(ws *workspace.Workspace, batches *batch.Registry, onRuling func(*batch.Task)) *Stack {
	return &Stack{ws: ws, batches: batches, onRuling: onRuling}
}

// A Review is one request to the stack, on one goroutine.
type Review struct {
	*batch.Lookup
	stack    *Stack
	records  *journal.Journal
	editor   workspace.Editor       // whose unsaved documents count first
	tree     *workspace.Fingerprint // nil until it is needed
	contents journal.Contents
}

// Review starts a request that only reads. The editor may be nil.
func (s *Stack) Review(editor workspace.Editor) *Review {
	return &Review{Lookup: s.batches.Lookup(), stack: s, records: s.batches.Journal, editor: editor}
}

// Exclusive starts a request that may apply, undo, discard or delete. One runs at
// a time, and none of the batches that it reads is resumed before release.
func (s *Stack) Exclusive(editor workspace.Editor) (k *Review, release func()) {
	s.changing.Lock()
	k = s.Review(editor)
	unpin := k.Pinning()
	return k, func() {
		unpin()
		s.changing.Unlock()
	}
}

// Branch returns the git branch that is checked out, or "" for none.
func (s *Stack) Branch() string { return git.Repository(s.ws.Root()).Branch() }
