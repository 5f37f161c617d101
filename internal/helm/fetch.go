package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	"go.yaml.in/yaml/v4"
	"golang.org/x/oauth2"
	"helm.sh/helm/v4/pkg/registry"

	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/suggest"
	"github.com/slipway-dev/slipway/internal/trace"
	"github.com/slipway-dev/slipway/internal/trust"
)

const registryTimeout = 2 * time.Minute

// Source is a chart in a repository or a registry.
type Source struct {
	// Repository starts with https:// or oci://.
	Repository, Chart string
	// Version may be a range. If it is empty, the newest is meant.
	Version string
	// Upstream marks a repository that slipway chose and the user did not, for which the mirror stands in.
	Upstream bool
}

// CheckRepository checks the form of a repository's address, and does not repeat it, as it may hold a password.
func CheckRepository(address string) error {
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Host == "" || u.Scheme != registry.OCIScheme && !trust.Private(u):
		return errors.New("a repository is a URL that starts with https:// or oci://")
	case u.User != nil:
		return errors.New("a URL may not hold credentials; use an OCI registry and `helm registry login`, or a local chart")
	}
	return nil
}

// CheckVersion checks the form of a version or a range.
func CheckVersion(version string) error {
	if _, err := semver.NewConstraint(cmp.Or(version, "*")); err != nil {
		return fmt.Errorf("%q is not a version such as 1.2.3, or a range such as ^1.2; leave it out for the newest", version)
	}
	return nil
}

// Pinned reports whether the source names one version.
func (s Source) Pinned() bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(s.Version, "v"))
	return err == nil
}

// Digest changes with the repository and the chart, and not with the version or the mirror.
func (s Source) Digest() string { return digest(strings.TrimSuffix(s.Repository, "/"), s.Chart) }

// SameVersion compares versions with or without their v.
func SameVersion(a, b string) bool { return strings.TrimPrefix(a, "v") == strings.TrimPrefix(b, "v") }

// Fetch downloads a chart. google, which may be nil, is asked for a token only for Google's own registries.
func Fetch(ctx context.Context, loader *manifest.Loader, google oauth2.TokenSource, s Source) (*Chart, error) {
	base, err := url.Parse(s.Repository)
	if err != nil {
		return nil, err
	}
	var data []byte
	if base.Scheme == registry.OCIScheme {
		data, err = s.pull(ctx, base, google)
	} else {
		data, err = s.download(ctx, loader, base)
	}
	if err != nil {
		return nil, err
	}
	return unpack(data)
}

// index is what is needed of a repository's index.yaml.
type index struct {
	Entries map[string][]struct {
		Version string   `yaml:"version"`
		URLs    []string `yaml:"urls"`
	} `yaml:"entries"`
}

func (s Source) download(ctx context.Context, loader *manifest.Loader, base *url.URL) ([]byte, error) {
	get := func(u *url.URL, limit int64) (data []byte, err error) {
		address := u.String()
		// A mirror's own index may already point at the mirror.
		if s.Upstream && !strings.HasPrefix(address, strings.TrimSuffix(loader.Mirror, "/")+"/") {
			if address, err = loader.Mirrored(address); err != nil {
				return nil, err
			}
		}
		return loader.Fetch(ctx, address, limit)
	}
	indexURL := base.JoinPath("index.yaml")
	data, err := get(indexURL, maxIndex)
	if err != nil {
		return nil, err
	}
	if manifest.Entries(data) > maxIndexEntries {
		return nil, fmt.Errorf("the repository's index.yaml has more than the limit of %d lines and list entries", maxIndexEntries)
	}
	// Decoding straight to the type skips the rest, and so expands none of its aliases.
	var listing index
	if err := yaml.Load(data, &listing, yaml.WithUniqueKeys(false)); err != nil || listing.Entries == nil {
		return nil, errors.New("the repository's index.yaml is not a list of charts")
	}
	files := map[string]string{}
	for _, entry := range listing.Entries[s.Chart] {
		if len(entry.URLs) > 0 {
			files[entry.Version] = entry.URLs[0]
		}
	}
	if len(files) == 0 {
		if near := suggest.Nearest(s.Chart, slices.Sorted(maps.Keys(listing.Entries)), 1); len(near) > 0 {
			return nil, fmt.Errorf("the repository has no chart %s; the nearest is %s", s.Chart, near[0])
		}
		return nil, fmt.Errorf("the repository has no chart %s", s.Chart)
	}
	version, err := s.choose(slices.Sorted(maps.Keys(files)))
	if err != nil {
		return nil, err
	}
	file, err := indexURL.Parse(files[version])
	if err != nil {
		return nil, fmt.Errorf("the repository's index gives no valid address for version %s", version)
	}
	if file.Host == base.Host && file.RawQuery == "" {
		file.RawQuery = base.RawQuery
	}
	return get(file, manifest.MaxSize)
}

// choose returns the newest of versions that the source allows.
func (s Source) choose(versions []string) (string, error) {
	var parsed []*semver.Version
	for _, text := range versions {
		if v, err := semver.NewVersion(text); err == nil {
			parsed = append(parsed, v)
		}
	}
	slices.SortStableFunc(parsed, func(a, b *semver.Version) int { return b.Compare(a) })
	var newest []string
	for _, v := range parsed {
		newest = append(newest, v.Original())
	}
	version, err := registry.GetTagMatchingVersionOrConstraint(newest, s.Version)
	if err != nil {
		return "", fmt.Errorf("chart %s has no version %s; its newest are %s",
			s.Chart, cmp.Or(s.Version, "that is not a pre-release"), strings.Join(newest[:min(3, len(newest))], ", "))
	}
	return version, nil
}

// pull reads from an OCI registry, with the logins that helm and docker have saved for that host.
func (s Source) pull(ctx context.Context, base *url.URL, google oauth2.TokenSource) ([]byte, error) {
	setUp()
	ctx, cancel := context.WithTimeout(ctx, registryTimeout)
	defer cancel()
	transport := bound{ctx, trust.Transport{Next: limited{trace.Transport("registry", registry.NewTransport(false))}}}
	options := []registry.ClientOption{registry.ClientOptHTTPClient(&http.Client{Transport: transport})}
	if trust.Loopback(base.Host) {
		options = append(options, registry.ClientOptPlainHTTP())
	}
	if google != nil && trust.GoogleRegistry(base.Host) {
		token, err := google.Token()
		if err != nil {
			return nil, err
		}
		options = append(options, registry.ClientOptBasicAuth("oauth2accesstoken", token.AccessToken))
	}
	client, err := registry.NewClient(options...)
	if err != nil {
		return nil, err
	}
	name, version := base.Host+"/"+strings.TrimPrefix(base.JoinPath(s.Chart).Path, "/"), s.Version
	if !s.Pinned() {
		tags, err := client.Tags(name)
		if err != nil {
			return nil, err
		}
		if version, err = s.choose(tags); err != nil {
			return nil, err
		}
	}
	pulled, err := client.Pull(name + ":" + version)
	if err != nil {
		return nil, err
	}
	return pulled.Chart.Data, nil
}
