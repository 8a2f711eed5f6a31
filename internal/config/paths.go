package config

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"agentd/internal/fspath"
)

// Locate returns the folders for a workspace. It creates nothing.
func Locate(root string, env Env) (Paths, error) {
	p, _, err := locate(root, env, runtime.GOOS)
	return p, err
}

// locate also returns the temporary folder that stands in for a missing home.
func locate(root string, env Env, system string) (p Paths, standIn string, err error) {
	p.Home = fspath.Absolute(env["HOME"])
	var state, cache string
	if own := env["AGENTD_HOME"]; own != "" {
		if rest, ok := strings.CutPrefix(own, "~/"); ok && p.Home != "" {
			own = filepath.Join(p.Home, rest)
		}
		// The daemon and its clients do not share a current folder.
		if p.Config = fspath.Absolute(own); p.Config == "" {
			return Paths{}, "", fmt.Errorf("AGENTD_HOME is %q; set it to an absolute path", own)
		}
		state, cache = filepath.Join(p.Config, "state"), filepath.Join(p.Config, "cache")
	} else {
		folder := func(variable, linux, darwin string) string {
			home := p.Home
			switch {
			case fspath.Absolute(env[variable]) != "":
				return filepath.Join(env[variable], "agentd")
			case home == "":
				home = filepath.Join(cmp.Or(fspath.Absolute(env["TMPDIR"]), "/tmp"), fmt.Sprintf("agentd-home-%d", os.Getuid()))
				standIn = home
			case system == "darwin":
				return filepath.Join(home, "Library", darwin)
			}
			return filepath.Join(home, linux, "agentd")
		}
		p.Config = folder("XDG_CONFIG_HOME", ".config", "Application Support/agentd")
		state = folder("XDG_STATE_HOME", ".local/state", "Application Support/agentd/state")
		cache = folder("XDG_CACHE_HOME", ".cache", "Caches/agentd")
	}
	name := workspaceName(root)
	p.State, p.Cache, p.Models = filepath.Join(state, name), filepath.Join(cache, name), filepath.Join(cache, "models")
	if standIn != "" {
		err = checkPrivate(standIn)
	}
	return p, standIn, err
}

// claim is Locate for callers that go on to believe what the folders hold.
// A stand-in for the home is created first, so no other user can plant one.
func claim(root string, env Env) (Paths, error) {
	p, standIn, err := locate(root, env, runtime.GOOS)
	if err != nil || standIn == "" {
		return p, err
	}
	if err := os.Mkdir(standIn, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return Paths{}, fmt.Errorf("HOME is not set, and %w; set HOME or AGENTD_HOME", err)
	}
	return p, checkPrivate(standIn)
}

func checkPrivate(dir string) error {
	info, err := os.Lstat(dir)
	if absent(err) {
		return nil
	}
	if err == nil && info.IsDir() && info.Mode().Perm()&0o022 == 0 {
		if stat, ok := info.Sys().(*syscall.Stat_t); ok && int(stat.Uid) == os.Getuid() {
			return nil
		}
	}
	return fmt.Errorf("HOME is not set, and %s is not a private folder of this user; set HOME or AGENTD_HOME", dir)
}

// workspaceName is part of the stored format: changing it would orphan every
// workspace's state. It avoids the characters that mount options reserve.
func workspaceName(root string) string {
	root = filepath.Clean(root)
	name := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, filepath.Base(root))
	sum := sha256.Sum256([]byte(root))
	return fmt.Sprintf("%.24s-%x", name, sum[:8])
}
