package dispatch

import (
	"fmt"
	"testing"

	"agentd/internal/modeltest"
)

func followUp(b *Batch, i int, prompt string) Task {
	return Task{Prompt: prompt, SessionID: b.Results[i].SessionID}
}

func TestAFollowUpKeepsItsSessionsRulesAndChecks(t *testing.T) {
	g := newRig(t, "", obey)
	b := g.run("1 OK / 0 FAIL", Request{
		Tasks: []Task{{Prompt: "write a.txt A", Check: "test ! -e own"}}, Check: "test ! -e shared", Allow: []string{"run_command(touch *)"}, Unattended: true,
	})
	next := func(summary, prompt string, req Request) Result {
		t.Helper()
		req.Tasks = []Task{followUp(b, 0, prompt)}
		req.Unattended = true
		return g.run(summary, req).Results[0]
	}
	wantFailure(t, next("0 OK / 1 FAIL", "run touch shared", Request{}), "check", "test ! -e shared")
	wantFailure(t, next("0 OK / 1 FAIL", "run touch own", Request{}), "check", "test ! -e own")
	if r := next("1 OK / 0 FAIL", "run touch other", Request{Check: "true", Allow: []string{"run_command(rm *)"}}); len(r.Denied) != 1 {
		t.Errorf("with other rules given, denied = %q", r.Denied)
	}
}

func TestAFollowUpOfAReadOnlySessionWritesNothingUnlessToldTo(t *testing.T) {
	g := newRig(t, "", obey)
	b := g.run("1 OK / 0 FAIL", Request{Tasks: prompts("hi"), Mode: "readonly"})
	for i, mode := range []string{"", "ask"} {
		if r := g.run("1 OK / 0 FAIL", Request{Tasks: []Task{followUp(b, 0, "write a.txt A")}, Mode: mode}).Results[0]; len(r.Files) != i {
			t.Errorf("with the mode %q it changed %q", mode, r.Files)
		}
	}
}

func TestNobodyGainsRightsThroughASession(t *testing.T) {
	g := newRig(t, "", obey)
	wide := func() *Batch {
		return g.run("1 OK / 0 FAIL", Request{Tasks: prompts("hi"), Mode: "yolo", Allow: []string{"run_command(touch *)"}, Check: "false"})
	}
	mixed := g.run("1 OK / 1 FAIL", Request{Tasks: []Task{followUp(wide(), 0, "write a.txt A"), {Prompt: "run touch b.txt"}}, Unattended: true})
	wantFailure(t, mixed.Results[0], "check", "`false`")
	contains(t, fmt.Sprint(mixed.Results[1].Denied, mixed.Warnings), "touch", "different modes", "different allow rules")

	agent := g.newClient()
	agent.Agent = true
	b, err := g.Invoke(t.Context(), agent, Request{Tasks: []Task{followUp(wide(), 0, "run touch b.txt")}, Unattended: true})
	g.must(err)
	b = g.ends("1 OK / 0 FAIL", b.ID)
	contains(t, fmt.Sprint(b.Results[0].Denied, b.Warnings), "touch", "mode yolo is the user's", "rules are the user's")

	// A model wrote this check, so it needs permission in the user's follow-up too.
	b, err = g.Invoke(t.Context(), agent, Request{Tasks: prompts("hi"), Check: "touch checked"})
	g.must(err)
	b = g.run("0 OK / 1 FAIL", Request{Tasks: []Task{followUp(g.wait(b.ID), 0, "write c.txt C")}, Unattended: true})
	wantFailure(t, b.Results[0], "check", "could not run")
}

func TestACommandsOutputDoesNotShowThatAFileWasEmptied(t *testing.T) {
	for look, want := range map[string]string{"run ls f": "", "read f": "mine"} {
		g := newRig(t, "", obey)
		g.write("f", "one\ntwo\n")
		b := g.run("1 OK / 0 FAIL", Request{Tasks: prompts("read f"), Mode: "yolo"})
		g.write("f", "")
		g.run("1 OK / 0 FAIL", Request{Tasks: []Task{followUp(b, 0, look)}, Mode: "yolo"})
		last := g.run("1 OK / 0 FAIL", Request{Tasks: []Task{followUp(b, 0, "write f mine")}, Mode: "yolo"})
		g.apply(all(last))
		g.wantFile("f", want)
	}
}

func TestAWriteBesideAReadDoesNotKnowThatTheFileWasEmptied(t *testing.T) {
	g := newRig(t, "", func(r *modeltest.Request) modeltest.Reply {
		if lastLine(r) != "both" {
			return obey(r)
		}
		return calls(r, call("read_file", args{"file_path": "f"}), call("write_file", args{"file_path": "f", "content": "one\ntwo\nthree\n"}))
	})
	g.write("f", "one\ntwo\n")
	b := g.run("1 OK / 0 FAIL", Request{Tasks: prompts("read f")})
	g.write("f", "")
	g.apply(all(g.run("1 OK / 0 FAIL", Request{Tasks: []Task{followUp(b, 0, "both")}})))
	g.wantFile("f", "three\n")
}
