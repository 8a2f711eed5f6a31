package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"agentd/dispatch/internal/sandbox/jail"
	"agentd/internal/fspath"
)

// A cache is a folder of the user's that builds both read and write. A command gets
// an overlay on it, so that it starts warm and what it writes stays with its task.
type cache struct {
	dir string
	// variable leads programs to an empty private folder, where there is no overlay.
	variable string
	// store marks a cache of downloads, which is of more use read-only than empty.
	store bool
	// onlyFetched marks a store that is written to only by downloads.
	onlyFetched bool
	// usedBy are files that only its kind of project has. An overlay costs a
	// millisecond, so a workspace with none of them does without.
	usedBy []string
}

const (
	generalCache = "XDG_CACHE_HOME"
	goCache      = "GOCACHE" // is kept warm even without an overlay
)

func caches(env map[string]string) (list []cache) {
	home := fspath.Absolute(env["HOME"])
	inHome := func(name string) string {
		if home == "" {
			return ""
		}
		return filepath.Join(home, name)
	}
	general := cmp.Or(fspath.Absolute(env[generalCache]), inHome(".cache"))
	settings := cmp.Or(fspath.Absolute(env["XDG_CONFIG_HOME"]), inHome(".config"))
	if runtime.GOOS == "darwin" {
		general = inHome("Library/Caches")
		settings = inHome("Library/Application Support")
	}
	add := func(c cache) {
		if filepath.IsAbs(c.dir) {
			c.dir = resolve(filepath.Clean(c.dir))
			list = append(list, c)
		}
	}
	addCache := func(variable, usual string, usedBy []string) {
		add(cache{dir: cmp.Or(env[variable], usual), variable: variable, usedBy: usedBy})
	}
	addStore := func(variable, usual string, usedBy []string) {
		add(cache{dir: cmp.Or(env[variable], usual), variable: variable, usedBy: usedBy, store: true})
	}
	add(cache{dir: general, variable: generalCache})

	goEnv := goSettings(cmp.Or(env["GOENV"], settings+"/go/env"), env)
	goPath, _, _ := strings.Cut(cmp.Or(goEnv["GOPATH"], inHome("go")), ":")
	addCache(goCache, cmp.Or(goEnv[goCache], filepath.Join(general, "go-build")), nil)
	addGoStore := func(variable, dir string) {
		add(cache{dir: dir, variable: variable, usedBy: goFiles, store: true, onlyFetched: true})
	}
	addGoStore("GOMODCACHE", cmp.Or(goEnv["GOMODCACHE"], filepath.Join(goPath, "pkg/mod")))
	// The sums of modules are kept beside them. The rest of GOPATH is no cache.
	if exists(goPath) {
		addGoStore("", filepath.Join(goPath, "pkg"))
	} else {
		addGoStore("GOPATH", goPath)
	}

	addStore("CARGO_HOME", inHome(".cargo"), rustFiles)
	addCache("npm_config_cache", cmp.Or(env["NPM_CONFIG_CACHE"], inHome(".npm")), nodeFiles)
	addStore("BUN_INSTALL_CACHE_DIR", inHome(".bun/install/cache"), nodeFiles)
	addStore("YARN_GLOBAL_FOLDER", inHome(".yarn/berry"), nodeFiles)
	addStore("PNPM_HOME", inHome(".local/share/pnpm"), nodeFiles)
	addStore("GRADLE_USER_HOME", inHome(".gradle"), javaFiles)
	add(cache{dir: inHome(".m2"), usedBy: mavenFiles, store: true})
	addStore("NUGET_PACKAGES", inHome(".nuget/packages"), nil)
	// These are in the general cache, unless they have been moved.
	addCache("PIP_CACHE_DIR", "", nil)
	addCache("UV_CACHE_DIR", "", nil)
	if old := inHome(".ccache"); exists(old) || env["CCACHE_DIR"] != "" {
		addCache("CCACHE_DIR", old, nil)
	}

	// Outer ones first.
	slices.SortStableFunc(list, func(a, b cache) int { return strings.Compare(a.dir, b.dir) })
	return list
}

// goSettings lays the environment over what "go env -w" has stored.
func goSettings(file string, env map[string]string) map[string]string {
	settings := map[string]string{}
	stored, _ := os.ReadFile(file)
	for line := range strings.Lines(string(stored)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		settings[name] = value
	}
	for _, name := range []string{goCache, "GOMODCACHE", "GOPATH"} {
		settings[name] = cmp.Or(env[name], settings[name])
	}
	return settings
}

// cacheRules sends what commands write to the caches to layers, or else to the
// task's own folder. A cache inside another shares its overlay.
func (p *Plan) cacheRules(kinds projectKinds) (rules []jail.Rule) {
	for i, c := range p.policy.standing().caches {
		if fspath.Within(p.policy.options.Root, c.dir) { // the view has it already
			continue
		}
		needed := (c.usedBy == nil || kinds.any(c.usedBy)) && (p.Spec.Network || !c.onlyFetched)
		at := slices.IndexFunc(rules, func(r jail.Rule) bool { return fspath.Within(r.Path, c.dir) })
		if at < 0 {
			at = len(rules)
			rules = append(rules, jail.Rule{Path: c.dir, Access: jail.Private})
			if needed && p.Spec.Method == jail.Namespaces {
				c.makeMountPoint()
				rules[at].Upper = filepath.Join(p.place.Private, strconv.Itoa(i))
			}
		}
		// With the network, an empty store can be filled. That is only slow, where a
		// read-only one would stop a tool that is not the project's own.
		if c.variable != "" && (!c.store || !exists(c.dir) || p.Spec.Network && !needed) {
			rules[at].Instead = append(rules[at].Instead, c.redirect(p.ownFolder())...)
		}
	}
	return rules
}

// makeMountPoint makes a cache that no variable can move, as its first program
// would have. Many programs write to ~/.cache whatever its variable says.
func (c cache) makeMountPoint() {
	if c.variable == "" || c.variable == generalCache {
		_ = os.Mkdir(c.dir, 0o700) // failing that, a write there is blocked and explained
	}
}

// redirect returns the variables that move the cache into a folder.
func (c cache) redirect(folder string) []string {
	if c.variable != generalCache { // the others are made by their programs
		folder = filepath.Join(folder, "."+strings.ToLower(c.variable))
	}
	if c.variable == goCache && exists(c.dir) {
		if self, err := os.Executable(); err == nil && exists(self) {
			return jail.GoCacheEnv(self, c.dir, folder)
		}
	}
	return []string{c.variable + "=" + folder}
}
