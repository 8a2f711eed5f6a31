package git

import (
	"os"
	"path/filepath"
	"testing"
)

func TestBranch(t *testing.T) {
	// Not every git can make a reftable repository, so this one only answers as if in one.
	bin := t.TempDir()
	if err := os.WriteFile(filepath.Join(bin, "git"), []byte("#!/bin/sh\necho refs/heads/from/table\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin)
	for head, want := range map[string]string{
		"ref: refs/heads/fix/a\n":                    "fix/a",
		"ref: refs/heads/.invalid\n":                 "from/table",
		"1f863c7ddcefd1fe24a443f3fee9a4de6ef00000\n": "",
	} {
		root := t.TempDir()
		if err := os.Mkdir(filepath.Join(root, ".git"), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(root, ".git", "HEAD"), []byte(head), 0o644); err != nil {
			t.Fatal(err)
		}
		if got := Repository(root).Branch(); got != want {
			t.Errorf("%q: got %q, want %q", head, got, want)
		}
	}
}
