package fspath

import (
	"path/filepath"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
)

func TestWithin(t *testing.T) {
	for name, want := range map[string]bool{
		"/a/b": true, "/a/b/c": true, "/a/b/..c": true,
		"/a": false, "/a/bc": false, "/a/b/../c": false, "a/b": false, "": false,
	} {
		if got := Within("/a/b", name); got != want {
			t.Errorf("Within(/a/b, %q) = %v", name, got)
		}
	}
}

func TestGlobMatchesOnlyItsName(t *testing.T) {
	for name, other := range map[string]string{"a*": "ab", "a?": "ab", "[id]": "i", "{a,b}": "a", `a\b`: "ab"} {
		for _, match := range []func(glob, name string) (bool, error){filepath.Match, doublestar.Match} {
			own, err := match(Glob(name), name)
			if more, _ := match(Glob(name), other); !own || more || err != nil {
				t.Errorf("%s: matches itself: %v, matches %s: %v, error: %v", Glob(name), own, other, more, err)
			}
		}
	}
}
