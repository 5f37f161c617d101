package cloud

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	container "google.golang.org/api/container/v1beta1"
)

const (
	noChannel      = "UNSPECIFIED"
	defaultChannel = "REGULAR"
	defaultImage   = "COS_CONTAINERD"
	// maxSkew is how many minor versions nodes may be behind their control plane.
	maxSkew = 2
)

// channels lists the release channels from the least mature, each with its newest version first.
func channels() []*container.ReleaseChannelConfig {
	regular := []string{"1.34.4-gke.1193000", "1.33.9-gke.1060000", "1.32.13-gke.1059000"}
	return []*container.ReleaseChannelConfig{
		{Channel: "RAPID", DefaultVersion: "1.35.2-gke.1842000",
			ValidVersions: []string{"1.35.3-gke.1389000", "1.35.2-gke.1842000", "1.34.6-gke.1068000"}},
		{Channel: "REGULAR", DefaultVersion: regular[0], ValidVersions: regular},
		{Channel: "STABLE", DefaultVersion: regular[1], ValidVersions: slices.Concat(regular[1:], []string{"1.31.1-gke.1678000"})},
		{Channel: "EXTENDED", DefaultVersion: regular[0], ValidVersions: regular},
	}
}

// offered returns a channel's versions. A cluster on no channel may have any of them.
func offered(channel string) *container.ReleaseChannelConfig {
	all := &container.ReleaseChannelConfig{Channel: noChannel}
	for _, c := range channels() {
		if c.Channel == channel {
			return c
		}
		if c.Channel == defaultChannel {
			all.DefaultVersion = c.DefaultVersion
		}
		all.ValidVersions = append(all.ValidVersions, c.ValidVersions...)
	}
	slices.SortFunc(all.ValidVersions, func(a, b string) int { return compareVersions(b, a) })
	all.ValidVersions = slices.Compact(all.ValidVersions)
	return all
}

func imageTypes() []string {
	return []string{defaultImage, "UBUNTU_CONTAINERD", "WINDOWS_LTSC_CONTAINERD"}
}

func serverConfig(*call) (any, error) {
	all := offered(noChannel)
	return &container.ServerConfig{
		Channels: channels(), DefaultClusterVersion: all.DefaultVersion,
		ValidMasterVersions: all.ValidVersions, ValidNodeVersions: all.ValidVersions,
		DefaultImageType: defaultImage, ValidImageTypes: imageTypes(),
	}, nil
}

// resolveVersion turns a version or one of its documented aliases into the newest of valid that it stands for.
func resolveVersion(alias, fallback string, valid []string) (string, bool) {
	if alias == "" || alias == "-" {
		return fallback, true
	}
	for _, v := range valid {
		prefix := strings.Contains(alias, ".") && (strings.HasPrefix(v, alias+".") || strings.HasPrefix(v, alias+"-gke."))
		if v == alias || alias == "latest" || prefix && !strings.Contains(alias, "-") {
			return v, true
		}
	}
	return "", false
}

func masterVersion(alias, channel string) (string, error) {
	c := offered(channel)
	v, ok := resolveVersion(alias, c.DefaultVersion, c.ValidVersions)
	if !ok {
		return "", invalid("Master version %q is unsupported in release channel %s. Valid versions are %s.",
			alias, channel, strings.Join(c.ValidVersions, ", "))
	}
	return v, nil
}

// channelFor picks the channel of a cluster that names none: REGULAR, or else one that has the version.
func channelFor(alias string) string {
	if _, err := masterVersion(alias, defaultChannel); err != nil {
		return "RAPID"
	}
	return defaultChannel
}

func nodeVersion(alias string, cl *container.Cluster) (string, error) {
	master := cl.CurrentMasterVersion
	v, ok := resolveVersion(alias, master, offered(cl.ReleaseChannel.Channel).ValidVersions)
	if !ok {
		return "", invalid("Node version %q is unsupported in release channel %s.", alias, cl.ReleaseChannel.Channel)
	}
	return v, checkSkew(v, master)
}

func checkSkew(node, master string) error {
	if compareVersions(node, master) > 0 {
		return invalid("Node version %q must not be greater than master version %q.", node, master)
	}
	if minorOf(master)-minorOf(node) > maxSkew {
		return invalid("Node version %q is more than %d minor versions behind master version %q.", node, maxSkew, master)
	}
	return nil
}

// versionNumbers splits 1.35.2-gke.1842000 into its four numbers.
func versionNumbers(version string) (numbers []int) {
	for _, digits := range strings.FieldsFunc(version, func(r rune) bool { return r < '0' || r > '9' }) {
		n, _ := strconv.Atoi(digits) // only the table's own versions come here
		numbers = append(numbers, n)
	}
	return numbers
}

func minorOf(version string) int { return versionNumbers(version)[1] }

func compareVersions(a, b string) int {
	return slices.CompareFunc(versionNumbers(a), versionNumbers(b), cmp.Compare[int])
}
