package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"sigs.k8s.io/yaml"
)

// The keys of `slipway config`, which are xpk's.
const (
	KeyProject = "project-id"
	KeyZone    = "zone"
	KeyCluster = "cluster-name"

	KeyBatchImage   = "batch-image"
	KeyBatchDir     = "batch-working-directory"
	KeyShellImage   = "shell-image"
	KeyShellCommand = "shell-interactive-command"
	KeyShellDir     = "shell-working-directory"
)

// File is config.yaml in slipway's home folder.
type File struct {
	Version string            `json:"version"`
	Configs map[string]string `json:"configs"`
}

const fileVersion = "v1"

func (e Env) path() (string, error) {
	home, err := e.Home()
	return filepath.Join(home, "config.yaml"), err
}

// Load reads the file. One that does not exist is empty.
func (e Env) Load() (File, error) {
	f := File{Version: fileVersion}
	path, err := e.path()
	if err != nil {
		return f, nil // With no home folder there is no file.
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return f, nil
	}
	if err == nil {
		err = yaml.UnmarshalStrict(data, &f)
	}
	if err == nil && f.Version != fileVersion {
		err = fmt.Errorf("it has version %q, and this slipway reads %s", f.Version, fileVersion)
	}
	if err != nil {
		return File{}, fmt.Errorf("read %s: %w", path, err)
	}
	return f, nil
}

// Set stores one key. An empty value removes it.
func (e Env) Set(key, value string) error {
	path, err := e.path()
	if err != nil {
		return err
	}
	f, err := e.Load()
	if err != nil {
		return err
	}
	if f.Configs == nil {
		f.Configs = map[string]string{}
	}
	if f.Configs[key] = value; value == "" {
		delete(f.Configs, key)
	}
	data, err := yaml.Marshal(f)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}
