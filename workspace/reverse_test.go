package workspace

import "testing"

// One task replaced a line and the next removed its replacement, in unsaved text alone.
func TestReversesPutBackNoLineThatTheFileKept(t *testing.T) {
	const saved = "first line\nold line\nlast line\n"
	replaced, removed := file("first line\nnew line\nlast line\n"), file("first line\nlast line\n")
	m := open(t, files{"f": saved}).NewMerger(nil)
	for _, applied := range []Edit{{Path: "f", Base: replaced, New: removed}, {Path: "f", Base: file(saved), New: replaced}} {
		if _, conflicts := m.AddReverse("task", Change{applied}); len(conflicts) > 0 {
			t.Fatal(conflicts)
		}
	}
	if change := m.Change(); len(change) > 0 {
		t.Errorf("the file becomes %q", change[0].New.Data)
	}
}
