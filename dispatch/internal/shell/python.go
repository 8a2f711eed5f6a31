package shell

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"agentd/internal/fspath"
	"agentd/internal/stamp"
	"agentd/internal/text"
)

// An editable install records the workspace's path in a Python environment. One
// inside the workspace is copied and relocated like any file. But Poetry, conda
// and many people keep theirs elsewhere, and there it would have every test import
// the real code. So a copy looks through the environments that a command could
// use, and puts its own folders ahead of the recorded ones by PYTHONPATH.

// homeEnvironments are where tools keep environments that are not on PATH.
var homeEnvironments = []string{
	".local", ".virtualenvs/*", ".local/share/virtualenvs/*", ".pyenv/versions/*", "Library/Python/*",
	".cache/pypoetry/virtualenvs/*", "Library/Caches/pypoetry/virtualenvs/*",
	".local/share/hatch/env/virtual/*/*/*", "Library/Application Support/hatch/env/virtual/*/*/*",
	".local/share/pdm/venvs/*", ".conda/envs/*", "miniconda3/envs/*", "miniforge3/envs/*", "anaconda3/envs/*",
}

var (
	programPath = text.Pattern(`([^\s'"=:;&|()<>]+)/bin/`)
	quotedPair  = text.Pattern(`['"]([\w.]+)['"]\s*[:,]\s*['"](/[^'"]*)['"]`)
)

// pointPython adds to PYTHONPATH in env, which is not yet relocated.
func (v *View) pointPython(env variables, line string) {
	root := v.runner.ws.Root()
	var folders []string
	for _, site := range sitesFor(root, env, line) {
		found := v.runner.pythons.read(site, root, v.runner.aliases())
		folders = append(folders, found.folders...)
		if found.stubborn != "" {
			v.doubt("Python can import your real code in place of the copy's, by %s (a virtual environment inside the workspace would be copied)", found.stubborn)
		}
	}
	if len(folders) == 0 {
		return
	}
	if env["PYTHONPATH"] != "" {
		folders = slices.Insert(folders, 0, env["PYTHONPATH"])
	}
	env["PYTHONPATH"] = strings.Join(slices.Compact(folders), ":")
}

// sitesFor lists the folders of packages outside root that a command could use.
func sitesFor(root string, env variables, line string) (sites []string) {
	prefixes := []string{env["VIRTUAL_ENV"], env["CONDA_PREFIX"], env["UV_PROJECT_ENVIRONMENT"], ".venv", "venv"}
	for _, dir := range filepath.SplitList(env["PATH"]) {
		prefixes = append(prefixes, filepath.Dir(dir))
	}
	for _, match := range programPath().FindAllStringSubmatch(line, 20) {
		prefixes = append(prefixes, strings.NewReplacer("~", env["HOME"], "$HOME", env["HOME"]).Replace(match[1]))
	}
	if env["HOME"] != "" {
		for _, pattern := range homeEnvironments {
			prefixes = append(prefixes, globIn(env["HOME"], pattern)...)
		}
	}
	seen := map[string]bool{}
	for _, prefix := range prefixes {
		prefix, err := filepath.EvalSymlinks(fspath.From(root, prefix))
		if err == nil && !seen[prefix] && !fspath.Within(root, prefix) {
			seen[prefix] = true
			sites = append(sites, globIn(prefix, "lib/python*/site-packages")...)
			sites = append(sites, globIn(prefix, "lib/python*/dist-packages")...)
		}
	}
	return sites
}

func globIn(dir, pattern string) []string {
	matches, _ := filepath.Glob(fspath.Glob(dir) + "/" + pattern)
	return matches
}

// pythonSites remembers the editable installs in each folder of packages.
type pythonSites struct {
	mu    sync.Mutex // guards sites
	sites map[string]editables
}

type editables struct {
	stamp    stamp.Stamp // of the folder, which every install changes
	folders  []string    // of the workspace, that imports search
	stubborn string      // a file that leads there in a way that PYTHONPATH cannot outdo
}

func (p *pythonSites) read(site, root string, aliases []string) editables {
	now, _ := stamp.Lstat(site)
	p.mu.Lock()
	defer p.mu.Unlock()
	if known, ok := p.sites[site]; ok && known.stamp == now {
		return known
	}
	found := editables{stamp: now}
	for _, name := range slices.Concat(globIn(site, "*.pth"), globIn(site, "_*editable*.py")) {
		data, _ := os.ReadFile(name)
		for _, alias := range aliases {
			data = relocation{from: alias, to: root}.text(data)
		}
		if !found.add(data, site, root) {
			found.stubborn = name
		}
	}
	if p.sites == nil {
		p.sites = map[string]editables{}
	}
	p.sites[site] = found
	return found
}

// add takes a list of folders, or a module that maps packages to places. It
// reports whether that accounts for every line that names the workspace.
func (e *editables) add(data []byte, site, root string) (understood bool) {
	understood = true
	for line := range bytes.Lines(data) {
		folder := strings.TrimSpace(string(line))
		if strings.HasPrefix(folder, "../") {
			folder = filepath.Join(site, folder)
		}
		if folder = direct(root, folder); fspath.Within(root, folder) {
			e.folders = append(e.folders, folder)
			continue
		}
		if bytes.Equal(relocation{from: root, to: "/"}.text(line), line) {
			continue
		}
		pairs := quotedPair().FindAllStringSubmatch(string(line), -1)
		understood = understood && (len(pairs) > 0 || bytes.HasPrefix(line, []byte("NAMESPACES")))
		for _, pair := range pairs {
			module := "/" + strings.ReplaceAll(pair[1], ".", "/")
			folder, ok := strings.CutSuffix(strings.TrimSuffix(strings.TrimSuffix(pair[2], "/__init__.py"), ".py"), module)
			if ok && fspath.Within(root, folder) {
				e.folders = append(e.folders, folder)
			} else {
				understood = false
			}
		}
	}
	return understood
}
