package config

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"agentd/internal/fspath"
)

const (
	trustFile    = "trust.json"
	trustVersion = 1
)

// trustRecord binds trust to content, file by file, so that an edit to one
// file does not cost the others theirs.
type trustRecord struct {
	Version int               `json:"version"`
	Files   map[string]string `json:"files"` // path from the root -> SHA-256
}

// Trust records today's content of the workspace's settings files, of Claude
// Code's, and of others, which are absolute or from the root. It returns the
// files that it covers, and refuses settings that would not load.
func Trust(root string, env Env, others ...string) (files []string, err error) {
	paths, err := claim(root, env)
	if err != nil {
		return nil, err
	}
	// The workspace's file may only add to a provider that the user's defines.
	trial := defaults()
	trial.Env = env
	_ = trial.addFile(filepath.Join(paths.Config, "config.toml")) // Load reports its faults

	record := trustRecord{Version: trustVersion, Files: map[string]string{}}
	for _, name := range append([]string{workspaceFile, mcpFile}, others...) {
		data, err := ReadFile(fspath.From(root, name))
		switch {
		case absent(err):
			continue
		case err == nil && name == workspaceFile:
			err = trial.addTOML(name, data)
		case err == nil && name == mcpFile:
			err = trial.addMCPJSON(name, data)
		}
		if err != nil {
			return nil, fmt.Errorf("nothing was trusted: %w", err)
		}
		record.Files[name] = digest(data)
		files = append(files, name)
	}
	for _, source := range claudeSources(root, paths.Home, env) {
		// A file that does not load grants nothing, and every batch says so.
		if file, err := trial.readClaude(root, source); err == nil && file.grant(record) {
			files = append(files, source.name)
		}
	}
	data, err := json.MarshalIndent(record, "", "  ")
	if err != nil {
		return nil, err
	}
	return files, replaceFile(filepath.Join(paths.State, trustFile), append(data, '\n'))
}

// Untrust withdraws what Trust gave.
func Untrust(root string, env Env) error {
	paths, err := Locate(root, env)
	if err != nil {
		return err
	}
	if err := os.Remove(filepath.Join(paths.State, trustFile)); !absent(err) {
		return err
	}
	return nil
}

// Trusts reports whether the user trusted this content of a workspace file.
func (s *Settings) Trusts(path string, data []byte) bool {
	sum, ok := s.trust.Files[path]
	return ok && sum == digest(data)
}

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func readTrust(p Paths) (trustRecord, error) {
	path := filepath.Join(p.State, trustFile)
	data, err := ReadFile(path)
	if absent(err) {
		return trustRecord{}, nil
	} else if err != nil {
		return trustRecord{}, err
	}
	var record trustRecord
	if json.Unmarshal(data, &record) != nil || record.Version != trustVersion {
		return trustRecord{}, fmt.Errorf("%s is damaged or from a newer agentd", path)
	}
	return record, nil
}

func replaceFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.Write(data)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}
