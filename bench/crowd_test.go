package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"agentd/internal/modeltest"
	"agentd/internal/producttest"
)

// module is a source file with three lists: imports, entries and functions.
type module struct {
	path  string
	ends  [3]string // the line after each list
	items [3]string // a format for each
}

var modules = []module{
	{"a.go", [3]string{") // imports\n\nvar all = map[string]int{\n", "} // entries\n", "// functions\n"},
		[3]string{"\t\"mod/i%d\"\n", "\t\"e%d\": 1,\n", "\n// f%[1]d is one.\nfunc f%[1]d() int {\n\treturn 1\n}\n"}},
	{"a.ts", [3]string{"\nexport const all = {\n", "}; // entries\n", "// functions\n"},
		[3]string{"import { i%[1]d } from \"./i%[1]d\";\n", "  e%d: { on: true },\n", "\nexport function f%d() {\n  return 1;\n}\n"}},
	{"a.py", [3]string{"\nALL = [\n", "]  # entries\n", "# functions\n"},
		[3]string{"from m%[1]d import i%[1]d\n", "    \"e%d\",\n", "\n\n@task\ndef f%d():\n    return 1\n"}},
}

// text returns about 200 kB of the module.
func (m module) text() string {
	var lists [3]string
	if m.path == "a.go" {
		lists[0] = "package a\n\nimport (\n"
	}
	for n := 0; len(lists[0])+len(lists[1])+len(lists[2]) < 200_000; n++ {
		for i, item := range m.items {
			if i > 0 || n < 20 {
				lists[i] += fmt.Sprintf(item, n)
			}
		}
	}
	return lists[0] + m.ends[0] + lists[1] + m.ends[1] + lists[2] + m.ends[2]
}

// add plays a task that adds one item to each list.
func (m module) add(r *modeltest.Request) (reply modeltest.Reply) {
	if r.Step() > 0 {
		return modeltest.Say("done")
	}
	var n int
	_, _ = fmt.Sscan(r.Prompt()[strings.LastIndex(r.Prompt(), "\n")+1:], &n) // the benchmark wrote it
	for i, item := range m.items {
		reply.Calls = append(reply.Calls, editCall(m.path, m.ends[i], fmt.Sprintf(item, n)+m.ends[i]))
	}
	return reply
}

// BenchmarkCrowdApply times "agentd apply" for 1,000 tasks that each add an import, an entry
// and a function to one file, against 100. It starts with no daemon, so no merge is kept from before.
func BenchmarkCrowdApply(b *testing.B) {
	bin := producttest.Build(b)
	for _, m := range modules {
		b.Run(m.path, func(b *testing.B) {
			server := modeltest.New(b, m.add)
			server.Forget()
			apply := func(n int) time.Duration {
				site := producttest.NewSite(b, bin, server.Config("openai"))
				site.Write(m.path, m.text())
				site.Commit()
				args := []string{"--no-daemon", "run"}
				for task := range n {
					args = append(args, fmt.Sprint(100_000+task))
				}
				site.Run(args...)
				began := time.Now()
				site.Run("--no-daemon", "apply")
				took := time.Since(began)
				data, _ := os.ReadFile(filepath.Join(site.Root, m.path))
				if last := fmt.Sprintf(m.items[2], 100_000+n-1); strings.Count(string(data), "e10") < n || !strings.Contains(string(data), last) {
					b.Fatalf("not all of %d tasks landed", n)
				}
				return took
			}
			for b.Loop() {
				few := []time.Duration{apply(100), apply(100), apply(100)}
				many := apply(1000)
				slices.Sort(few)
				b.ReportMetric(many.Seconds(), "s/1000")
				b.ReportMetric(many.Seconds()/few[1].Seconds(), "x-100")
			}
		})
	}
}
