package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/slipway-dev/slipway/bench/site"
)

// findRivals returns the programs that XPK and GCLUSTER name.
func findRivals() (map[tool]string, error) {
	rivals := map[tool]string{}
	for _, rival := range []tool{xpk, gcluster} {
		variable := strings.ToUpper(string(rival))
		if os.Getenv(variable) == "" {
			continue
		}
		program, err := exec.LookPath(os.Getenv(variable))
		if err == nil {
			rivals[rival], err = filepath.Abs(program)
		}
		if err == nil {
			_, err = exec.LookPath("gcloud")
		}
		if err != nil {
			return nil, fmt.Errorf("%s must name a program, with gcloud on PATH: %w", variable, err)
		}
	}
	return rivals, nil
}

// checkOnlyLoopback comes before every run of a rival, since both send telemetry by default.
func checkOnlyLoopback() error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			return fmt.Errorf("a rival runs only where nothing but loopback is reachable, and %s is up", i.Name)
		}
	}
	return nil
}

// authPlugin stands in for the program that gcloud's kubeconfig names, and costs a rival almost nothing.
const authPlugin = `#!/bin/sh
printf '{"apiVersion":"client.authentication.k8s.io/v1beta1","kind":"ExecCredential","status":{"token":"%s"}}' "$CLOUDSDK_AUTH_ACCESS_TOKEN"
`

// rivalEnv gives a rival a home and a kubeconfig of its own, and none of the user's settings.
// The sandbox's variables turn off xpk's telemetry and downloads, and a file gcluster's telemetry.
func (b *bench) rivalEnv(s *site.Site) ([]string, error) {
	home := filepath.Join(s.Dir, "rival")
	settings := filepath.Join(home, ".config", "cluster-toolkit")
	var env []string
	for name, value := range s.Env() {
		env = append(env, name+"="+value)
	}
	path := strings.Join([]string{home, filepath.Dir(b.program(kubectl)), os.Getenv("PATH")}, string(filepath.ListSeparator))
	// Without the last two, Google's Python libraries look for credentials, on the metadata server too.
	env = append(env, "HOME="+home, "PATH="+path, "PIP_NO_INDEX=1", "NO_GCE_CHECK=true",
		"STORAGE_EMULATOR_HOST="+strings.TrimSuffix(s.Vars["CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE"], "/storage/v1/"))
	return env, errors.Join(
		checkOnlyLoopback(),
		os.MkdirAll(settings, 0o700),
		os.WriteFile(filepath.Join(settings, "telemetry_config.json"), []byte(`{"user_id":"bench","telemetry_enabled":false}`), 0o600),
		os.WriteFile(filepath.Join(home, "gke-gcloud-auth-plugin"), []byte(authPlugin), 0o700),
	)
}
