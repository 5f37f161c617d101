package cluster

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/semver"
	container "google.golang.org/api/container/v1beta1"

	"github.com/slipway-dev/slipway/internal/apijson"
	"github.com/slipway-dev/slipway/internal/plan"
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

// channelOf returns the release channel among a cluster's fields, or "".
func channelOf(cluster apijson.Tree) string {
	return apijson.Text(apijson.Get(cluster, "releaseChannel.channel"))
}

// noChannel is the channel of a cluster that is not enrolled in one.
const noChannel = "UNSPECIFIED"

// pickRelease takes the rapid channel's default, since new accelerators need new versions. A version
// that was asked for comes from the regular channel where that has it. only, if given, is the one channel to look in.
func pickRelease(config *container.ServerConfig, want, only string) (release, error) {
	order, where := []string{"REGULAR", "RAPID", "STABLE"}, "here"
	if only != "" {
		order, where = []string{only}, "on the release channel "+only
	} else if want == "" {
		order = []string{"RAPID", "REGULAR", "STABLE"}
	}
	channels := append(slices.Clone(config.Channels), &container.ReleaseChannelConfig{
		Channel: noChannel, DefaultVersion: config.DefaultClusterVersion, ValidVersions: config.ValidMasterVersions,
	})
	var offered []string
	for _, name := range order {
		for _, channel := range channels {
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
	ps.Addf("gke_version", "GKE does not offer %q %s; it offers %s", want, where, cmp.Or(strings.Join(slices.Compact(offered), ", "), "nothing"))
	return release{}, ps
}

// upgrade returns the version that an existing control plane is to have.
func (cp controlPlane) upgrade(c *spec.Cluster, channel string, p *plan.Plan) (string, spec.Problems) {
	have, want := cp.live.CurrentMasterVersion, strings.TrimPrefix(c.GKEVersion, "v")
	switch {
	case want == "" || isVersion(have, want):
		return have, nil
	case semver.IsValid("v"+want) && compareGKE(have, want) > 0:
		p.Notef("the control plane is at %s, which is newer than %s; GKE does not downgrade", have, want)
		return have, nil
	}
	var ps spec.Problems
	if cp.versions == nil {
		ps.Addf("gke_version", "the versions that GKE offers in %s could not be read; give the cluster's zone and try again", cp.ref.Location)
		return have, ps
	}
	next, err := pickRelease(cp.versions, want, cmp.Or(channel, noChannel))
	if errors.As(err, &ps) {
		return have, ps
	}
	if minorOf(next.version) > minorOf(have)+1 {
		ps.Addf("gke_version", "cluster %s is at %s, and GKE upgrades one minor version at a time; ask for 1.%d first", c.Name, have, minorOf(have)+1)
	}
	return next.version, ps
}

func minorOf(version string) int {
	n, _ := strconv.Atoi(strings.TrimPrefix(semver.MajorMinor("v"+version), "v1."))
	return n
}
