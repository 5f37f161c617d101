package cluster

import (
	"slices"
	"strings"

	"golang.org/x/mod/semver"
	container "google.golang.org/api/container/v1beta1"

	"github.com/slipway-dev/slipway/internal/spec"
)

// release is a GKE version and the channel that offers it.
type release struct{ channel, version string }

// compareGKE orders versions such as 1.33.9-gke.1060000.
func compareGKE(a, b string) int { return semver.Compare("v"+a, "v"+b) }

// isVersion reports whether version is the one that want names, in full or as in "1.33".
func isVersion(version, want string) bool {
	want = strings.TrimPrefix(want, "v")
	return version == want || strings.HasPrefix(version, want+".") || strings.HasPrefix(version, want+"-")
}

// pickRelease takes the rapid channel's default, since new accelerators need new versions.
// A version that was asked for comes from the regular channel where that has it.
func pickRelease(config *container.ServerConfig, want string) (release, error) {
	order := []string{"REGULAR", "RAPID", "STABLE"}
	if want == "" {
		order = []string{"RAPID", "REGULAR", "STABLE"}
	}
	var offered []string
	for _, name := range order {
		for _, channel := range config.Channels {
			if channel.Channel != name {
				continue
			}
			if want == "" && channel.DefaultVersion != "" {
				return release{name, channel.DefaultVersion}, nil
			}
			offered = append(offered, channel.ValidVersions...)
			matching := slices.DeleteFunc(slices.Clone(channel.ValidVersions), func(v string) bool { return !isVersion(v, want) })
			if len(matching) > 0 {
				return release{name, slices.MaxFunc(matching, compareGKE)}, nil
			}
		}
	}
	slices.SortFunc(offered, compareGKE)
	var ps spec.Problems
	ps.Addf("gke_version", "GKE does not offer %q here; it offers %s", want, strings.Join(slices.Compact(offered), ", "))
	return release{}, ps
}
