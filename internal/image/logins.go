package image

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"golang.org/x/oauth2"

	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/trust"
)

// Logins is how to sign in to registries. Docker's credential helpers are other programs, and are never run.
type Logins struct {
	// Google gives the user's token, which goes only to Google's registries and to Trusted.
	Google  func() (*oauth2.Token, error)
	Trusted string
	// DockerConfig is the path of Docker's config.json, which need not exist.
	DockerConfig string
}

func (l Logins) isGoogle(host string) bool {
	return host == l.Trusted || trust.GoogleRegistry(host)
}

// Resolve makes Logins an authn.Keychain.
func (l Logins) Resolve(target authn.Resource) (authn.Authenticator, error) {
	host := target.RegistryStr()
	if l.isGoogle(host) {
		// Without a token, a public image can still be read.
		if _, err := l.Google(); err == nil {
			return googleLogin(l.Google), nil
		}
	}
	config, err := l.docker()
	if err != nil {
		return nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(config.Auths)) {
		if login := config.Auths[key]; hostOf(key) == host && login.Password+login.IdentityToken+login.RegistryToken != "" {
			return authn.FromConfig(login), nil
		}
	}
	return authn.Anonymous, nil
}

// googleLogin asks for the token each time, since an upload may outlast one.
type googleLogin func() (*oauth2.Token, error)

func (g googleLogin) Authorization() (*authn.AuthConfig, error) {
	token, err := g()
	if err != nil {
		return nil, err
	}
	return &authn.AuthConfig{Username: "oauth2accesstoken", Password: token.AccessToken}, nil
}

type dockerConfig struct {
	Auths   map[string]authn.AuthConfig `json:"auths"`
	Store   string                      `json:"credsStore"`
	Helpers map[string]string           `json:"credHelpers"`
}

func (l Logins) docker() (config dockerConfig, err error) {
	if info, _ := os.Stat(l.DockerConfig); info == nil || info.Size() == 0 {
		return config, nil
	}
	text, err := manifest.ReadFile(l.DockerConfig)
	// The decoder's error may quote a password.
	if err == nil && json.Unmarshal(text, &config) != nil {
		err = fmt.Errorf("%s is not a valid Docker configuration; repair it, or set DOCKER_CONFIG to another folder", l.DockerConfig)
	}
	return config, err
}

// hostOf reads a key of "auths", which older Docker writes as a URL.
func hostOf(key string) string {
	host, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(key, "https://"), "http://"), "/")
	if host == "docker.io" {
		return name.DefaultRegistry
	}
	return host
}

// advice says how to get into a registry that has refused.
func (l Logins) advice(host string) string {
	if l.isGoogle(host) {
		if _, err := l.Google(); err != nil {
			return err.Error()
		}
		return "Reading needs the role Artifact Registry Reader, and pushing needs Artifact Registry Writer."
	}
	advice := fmt.Sprintf(`A login for %s goes under "auths" in %s.`, host, l.DockerConfig)
	config, _ := l.docker()
	if helper := cmp.Or(config.Helpers[host], config.Store); helper != "" {
		advice += fmt.Sprintf(" slipway runs no other program, so it does not ask docker-credential-%s.", helper)
	}
	return advice
}
