package sandbox

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/slipway-dev/slipway/internal/sandbox/cloud"
)

// Project is the project that Env makes the default. Any other works too.
const Project = "demo-project"

// Env returns the environment variables that aim slipway, gcloud and xpk at the
// sandbox and keep them from calling elsewhere.
func (s *Sandbox) Env() map[string]string {
	env := map[string]string{
		"CLOUDSDK_AUTH_ACCESS_TOKEN": s.state.Token,
		"CLOUDSDK_CORE_PROJECT":      Project,
		"SLIPWAY_MIRROR":             s.state.MirrorURL,

		// gcloud's properties, from googlecloudsdk/core/properties.py.
		"CLOUDSDK_CORE_CHECK_GCE_METADATA":                "false",
		"CLOUDSDK_CORE_DISABLE_USAGE_REPORTING":           "true",
		"CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK": "true",
		"CLOUDSDK_SURVEY_DISABLE_PROMPTS":                 "true",

		// xpk's feature flags, from xpk/utils/feature_flags.py.
		"TELEMETRY_ENABLED":        "false",
		"DEPENDENCY_AUTO_DOWNLOAD": "false",
	}
	maps.Copy(env, cloud.EndpointOverrides(s.state.CloudURL))
	return env
}

// Exports writes variables as commands for a POSIX shell.
func Exports(env map[string]string) string {
	var script strings.Builder
	for _, name := range slices.Sorted(maps.Keys(env)) {
		fmt.Fprintf(&script, "export %s='%s'\n", name, strings.ReplaceAll(env[name], "'", `'\''`))
	}
	return script.String()
}
