// Package config finds what the user has set up outside the command line:
// environment variables, gcloud's configuration and slipway's own.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"gopkg.in/ini.v1"
)

// Env looks up an environment variable.
type Env func(key string) string

// With returns e with some variables overridden.
func (e Env) With(overrides map[string]string) Env {
	return func(key string) string {
		if v, ok := overrides[key]; ok {
			return v
		}
		return e(key)
	}
}

// Home is the folder of slipway's configuration and sandbox state.
func (e Env) Home() (string, error) {
	if home := e("SLIPWAY_HOME"); home != "" {
		return filepath.Abs(home)
	}
	dir, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf("%w; set SLIPWAY_HOME to a folder for slipway's settings", err)
	}
	return filepath.Join(dir, "slipway"), nil
}

// Cache is the folder of downloads and builds, or empty if the user has no cache folder.
func (e Env) Cache() string {
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "slipway")
}

// Defaults is what a command uses where a flag is left out.
type Defaults struct {
	Project, Zone, Cluster string
}

// Defaults reads gcloud's variables, then its active configuration, then slipway's own.
func (e Env) Defaults() (Defaults, error) {
	gcloud, err := e.gcloud()
	if err != nil {
		return Defaults{}, err
	}
	own, err := e.Load()
	if err != nil {
		return Defaults{}, err
	}
	return Defaults{
		Project: cmp.Or(e("CLOUDSDK_CORE_PROJECT"), gcloud.Section("core").Key("project").String(), own.Configs[KeyProject]),
		Zone:    cmp.Or(e("CLOUDSDK_COMPUTE_ZONE"), gcloud.Section("compute").Key("zone").String(), own.Configs[KeyZone]),
		Cluster: own.Configs[KeyCluster],
	}, nil
}

// gcloud reads the active configuration, which is empty where gcloud was never set up.
func (e Env) gcloud() (*ini.File, error) {
	dir := cmp.Or(e("CLOUDSDK_CONFIG"), filepath.Join(e("HOME"), ".config", "gcloud"))
	active, err := os.ReadFile(filepath.Join(dir, "active_config"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read gcloud's configuration: %w", err)
	}
	name := cmp.Or(e("CLOUDSDK_ACTIVE_CONFIG_NAME"), strings.TrimSpace(string(active)), "default")
	path := filepath.Join(dir, "configurations", "config_"+name)
	file, err := ini.LooseLoad(path)
	if err != nil {
		return nil, fmt.Errorf("read gcloud's configuration %s: %w", path, err)
	}
	return file, nil
}
