package bench

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"agentd/dispatch/internal/agent"
	"agentd/internal/config"
	"agentd/internal/producttest"
)

// BenchmarkAgentFiles is what each batch pays to see a thousand agent files as
// they are now: the first time, and once they are cached.
func BenchmarkAgentFiles(b *testing.B) {
	const files = 1000
	root := b.TempDir()
	for i := range files {
		path := filepath.Join(root, ".claude/agents", fmt.Sprint(i%20), fmt.Sprintf("agent-%d.md", i))
		producttest.Write(b, path, "---\ndescription: Checks one thing\ntools: Read, Grep, Bash\n---\n"+strings.Repeat("One line of instructions.\n", 200))
	}
	time.Sleep(100 * time.Millisecond) // a file that has just changed is not cached
	source := config.Source{Root: root, Env: config.Env{"AGENTD_HOME": b.TempDir()}}
	load := func(l *agent.Loader) float64 {
		began := time.Now()
		settings, err := config.Load(source)
		if err != nil {
			b.Fatal(err)
		}
		if found := len(l.Load(root, settings).All()); found < files {
			b.Fatalf("found %d agents", found)
		}
		return time.Since(began).Seconds() * 1000
	}
	for b.Loop() {
		var l agent.Loader
		first, cached := load(&l), load(&l)
		b.ReportMetric(first, "first-ms")
		b.ReportMetric(cached, "cached-ms")
		b.ReportMetric(cached/first, "cached/first")
	}
}
