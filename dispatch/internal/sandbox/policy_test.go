package sandbox

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agentd/dispatch/internal/sandbox/jail"
	"agentd/internal/fspath"
)

// layOut makes a home with a workspace in it, and the named files there.
func layOut(t *testing.T, names string) Options {
	home := resolve(t.TempDir())
	for _, name := range strings.Fields(names + " work/main.go") {
		write(t, filepath.Join(home, name))
	}
	return Options{
		Root: home + "/work", Env: map[string]string{"HOME": home}, Own: []string{home + "/own"},
		Denies: func(name string) bool { return fspath.Within("private", name) }, Warn: func(string) {},
	}
}

func write(t *testing.T, name string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, nil, 0o600); err != nil {
		t.Fatal(err)
	}
}

var fullMeans = Means{Method: jail.Namespaces, Landlock: jail.LandlockSockets}

func secretsOf(p *Policy) []string { return slices.Sorted(maps.Keys(p.Hidden(fullMeans).Files)) }

func planFor(t *testing.T, o Options) *Plan {
	t.Helper()
	p := New(o)
	plan, err := p.Plan(fullMeans, Place{Dir: o.Root, Private: t.TempDir()}, p.Hidden(fullMeans))
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func TestSecretsOfTheWorkspace(t *testing.T) {
	o := layOut(t, `work/.env work/.env.example work/a/b/tls.key work/private/x work/testdata/cert.pem work/settings/prod
		work/node_modules/p/ca.pem work/py/.env/pyvenv.cfg work/py/.env/cacert.pem`)
	o.Readable = []string{"testdata/*.pem"}
	if err := os.Symlink("settings/prod", o.Root+"/.env.local"); err != nil {
		t.Fatal(err)
	}
	p := New(o)
	want := []string{".env", "a/b/tls.key", "private", "settings/prod"}
	if got := secretsOf(p); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	write(t, o.Root+"/a/new.pem")
	if got := secretsOf(p); !slices.Contains(got, "a/new.pem") {
		t.Errorf("a new secret is missing from %q", got)
	}

	o.Readable = []string{"private/open", "a", "testdata", ".env*"}
	write(t, o.Root+"/private/open")
	if got, want := secretsOf(New(o)), []string{"private/x"}; !slices.Equal(got, want) {
		t.Errorf("with exceptions: got %q, want %q", got, want)
	}
}

func TestSettingsOpenOnlyWhatTheyName(t *testing.T) {
	o := layOut(t, ".ssh/id .ssh/known_hosts .aws/config .config/gh/hosts.yml .config/agentd/config.toml own/db out/[x]/a notes/a.txt notes/b.md")
	home := o.Env["HOME"]
	o.Readable = []string{"~/.ssh/known_hosts", "~/.config"}
	o.Writable = []string{"~/out/[x]", "~/none", "build", "/"}
	o.Denied = []string{home + "/notes/**/*.txt"}
	plan := planFor(t, o)
	for name, want := range map[string]jail.Access{
		".ssh/id": jail.Hide, ".ssh/known_hosts": jail.Read, ".aws/config": jail.Hide, ".config/gh/hosts.yml": jail.Read,
		".config/agentd/config.toml": jail.Hide, "own/db": jail.Hide, "out/[x]/a": jail.Write, "out/y": jail.Read,
		"notes/a.txt": jail.Hide, "notes/b.md": jail.Read, ".cache/go-build": jail.Private, "work/main.go": jail.Write,
	} {
		if got := plan.Spec.Rules.At(filepath.Join(home, name)).Access; got != want {
			t.Errorf("%s has access %d, want %d", name, got, want)
		}
	}
	if warnings := plan.policy.Warnings(); len(warnings) != 3 {
		t.Errorf("want a warning for each entry that does nothing: %q", warnings)
	}
}

func TestScrub(t *testing.T) {
	o := layOut(t, "")
	o.KeepEnv = []string{"TEST_TOKEN"}
	kept := map[string]string{
		"PATH": "/bin", "PWD": "/w", "GIT_AUTHOR_NAME": "a", "TOKENIZERS_PARALLELISM": "false", "GOPROXY": "https://proxy.example:8443/a@b",
		"GIT_CONFIG_KEY_0": "core.editor", "TEST_TOKEN": "t", "AGENT_KEY": "k", "BRANCH": "task-force-for-the-new-parser",
	}
	env := map[string]string{
		"GITHUB_TOKEN": "a", "PGPASSWORD": "a", "AWS_SECRET_ACCESS_KEY": "a", "AWS_ACCESS_KEY_ID": "a", "STRIPE_KEY": "a", "MYSQL_PWD": "a",
		"npm_config__authToken": "a", "DATABASE_URL": "postgres://u:p@db/x", "MINE": "ghp_" + strings.Repeat("a", 36),
		"SSH_AUTH_SOCK": "/s", "https_proxy": "http://proxy", "GIT_CONFIG_VALUE_0": "AUTHORIZATION: basic a",
	}
	maps.Copy(env, kept)
	kept["GIT_CONFIG_VALUE_0"] = ""
	if removed := planFor(t, o).Scrub(env, []string{"AGENT_KEY"}); !maps.Equal(env, kept) || len(removed) != 10 {
		t.Errorf("left %v, and removed %q", env, removed)
	}
}

func TestExplain(t *testing.T) {
	o := layOut(t, ".ssh/id .config/gh/hosts.yml .toolrc own/db work/.env work/locked")
	home := o.Env["HOME"]
	write(t, home+"/my notes/a")
	plan := planFor(t, o)
	for _, c := range []struct{ line, output, want string }{
		{"make", "touch: cannot touch '" + home + "/my notes/b': Read-only file system", `add "~/my notes" to writable`},
		{"make", "touch: cannot touch '" + home + "/.toolrc': Read-only file system", `add "~/.toolrc" to writable`},
		{"make", "mkdir: cannot create '" + home + "/.tool/a/b': Read-only file system", `create "~/.tool" and add it to writable`},
		{"cat ~/.config/gh/hosts.yml", "", `add "~/.config/gh/hosts.yml" to readable`},
		{"make", "Error: EROFS: read-only file system", "to writable"},
		{"cat ~/.ssh/id 2>/dev/null", "", `add "~/.ssh/id" to readable`},
		{"npm test", "Error: EACCES: permission denied, open '" + o.Root + "/.env'", `add ".env" to readable`},
		{"make", "cat: " + home + "/own/db: No such file or directory", "agentd's own"},
		{"go get", "dial tcp: lookup example.test: network is unreachable", "network = true"},
		{"kill 7", "bash: kill: (7) - No such process", "no setting"},
		{"./deploy", "MY_TOKEN is not set", "keep_env"},
		{"pytest", "FileNotFoundError: 'data.csv'\nModuleNotFoundError: yaml", ""},
		{"npm ci", "getaddrinfo ENOTFOUND npm.example", "network = true"},
		{"cat locked", "cat: locked: Permission denied", ""},
		{"cat ~/.ssh/none", "cat: " + home + "/.ssh/none: No such file or directory", ""},
		{"go test", "--- FAIL: TestA\nopen /dev/null: not found", ""},
	} {
		notes := plan.Explain(Outcome{Line: c.line, Output: c.output, Failed: true, Removed: []string{"MY_TOKEN"}, Hidden: plan.began})
		if len(notes) != min(len(c.want), 1) || !strings.Contains(strings.Join(notes, ""), c.want) {
			t.Errorf("%q: got %q, want %q", c.output, notes, c.want)
		}
	}
}

func TestExplainSharedMemoryUnderLandlock(t *testing.T) {
	plan := planFor(t, layOut(t, ""))
	plan.Spec.Method = jail.Landlock
	notes := plan.Explain(Outcome{Output: "sl = _multiprocessing.SemLock(\nPermissionError: [Errno 13] Permission denied", Failed: true})
	if len(notes) != 1 || !strings.Contains(notes[0], `"/dev/shm" to writable`) {
		t.Errorf("got %q", notes)
	}
}
