package config

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/slipway-dev/slipway/internal/manifest"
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
	text, err := manifest.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return f, nil
	}
	if err != nil {
		return File{}, err
	}
	root, err := manifest.Parse(path, text)
	if err == nil && root != nil {
		err = f.fill(path, root)
	}
	return f, err
}

// fill takes each value as it is spelt, so that a name of digits stays a name.
func (f *File) fill(path string, root *manifest.Node) error {
	mistake := func(n *manifest.Node, format string, args ...any) error {
		return manifest.Origin{File: path, Line: cmp.Or(n.KeyAt.Line, n.At.Line)}.Errorf(format, args...)
	}
	if _, ok := root.Value.(map[string]any); !ok {
		return mistake(root, "expected the keys version and configs, but found %s", root.Describe())
	}
	f.Configs = map[string]string{}
	for _, n := range root.Children {
		_, isMapping := n.Value.(map[string]any)
		switch {
		case n.Key != "version" && n.Key != "configs":
			return mistake(n, "unknown key %q; the keys here are version and configs", n.Key)
		case n.Value == nil:
		case n.Key == "version" && !strings.EqualFold(n.Text, fileVersion):
			return mistake(n, "the file has version %q, and this slipway reads %s", n.Text, fileVersion)
		case n.Key == "configs" && !isMapping:
			return mistake(n, "configs must hold keys and values, but is %s", n.Describe())
		}
		for _, setting := range n.Children {
			if setting.Children != nil {
				return mistake(setting, "%s must be text, but is %s", setting.Key, setting.Describe())
			}
			if setting.Value != nil {
				f.Configs[setting.Key] = setting.Text
			}
		}
	}
	return nil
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
