package merge

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// crowded returns a base, and a side that adds so much to each list that it is folded.
func crowded() (base, ours content) {
	for i := range base {
		base[i] = []int{1000, 1001}
		ours[i] = slices.Clone(base[i])
		for n := range 8 * maxCompared {
			ours[i] = append(ours[i], 2000+2*n)
		}
	}
	return base, ours
}

func TestAnAdditionCountsOnceInACrowd(t *testing.T) {
	base, ours := crowded()
	for _, r := range registries {
		random := rand.New(rand.NewPCG(13, 14))
		m, _ := New(r.path, []byte(r.text(base))).Add("crowd", []byte(r.text(base)), []byte(r.text(ours)))
		want := ours
		for range 12 {
			next := base
			for i := range next {
				n := 2000 + random.IntN(16*maxCompared) // the crowd has every other one
				next[i] = append(slices.Clip(next[i]), n)
				want[i] = append(slices.Clip(want[i]), n)
			}
			var clash *Clash
			if m, clash = m.Add("task", []byte(r.text(base)), []byte(r.text(next))); clash != nil {
				t.Fatal(r.path, clash)
			}
		}
		r.wantExactly(t, 0, string(m.Text()), want)
		if imports := r.read(string(m.Text()))[0]; strings.HasPrefix(r.frame, "package") && !slices.IsSorted(imports) {
			t.Errorf("Go's imports are out of order: %v", imports)
		}
	}
}

func TestAnotherFormIsFoundInACrowd(t *testing.T) {
	base, ours := crowded()
	for _, r := range registries {
		name := "f" + strconv.Itoa(2000+2*maxCompared)
		theirs := base
		theirs[2] = append(slices.Clip(base[2]), 2000+2*maxCompared)
		before, after, _ := strings.Cut(r.text(theirs), name)
		changed := before + name + strings.NewReplacer("return 1", "return 2", "=> 1", "=> 2", "true", "false", "run", "stop").Replace(after)
		if _, clash := mergeAll(r.path, r.text(base), r.text(ours), changed); clash == nil || !strings.Contains(clash.Reason, name) {
			t.Errorf("%s: %v", r.path, clash)
		}
	}
}

func TestARouteIsFoundInACrowd(t *testing.T) {
	route := func(path, handler int) string {
		return "app.get(\"/" + strconv.Itoa(path) + "\", h" + strconv.Itoa(handler) + ");\n"
	}
	base := route(0, 0)
	ours := base
	for n := range 8 * maxCompared {
		ours += route(n+1, n+1)
	}
	if _, clash := mergeAll("a.js", base, ours, base+route(maxCompared, 0)); clash == nil {
		t.Error("one route has two handlers")
	}
}

func TestACrowdWithinAClassMayImport(t *testing.T) {
	const base = "class A:\n    from m import a\n\n    def f(self):\n        pass\n"
	ours := strings.Replace(base, "import a\n", "import a\n    from n import b\n", 1)
	for n := range 2 * maxCompared {
		ours += "\n    def g" + strconv.Itoa(n) + "(self):\n        pass\n"
	}
	const added = "\n    def h(self):\n        pass\n"
	if got, clash := mergeAll("a.py", base, ours, base+added); got != ours+added {
		t.Errorf("%v:\n%s", clash, got)
	}
}
