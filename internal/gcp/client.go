// Package gcp is a thin adapter over Google's REST clients. It adds what they
// lack: retries, waiting for operations, and errors that say what to do next.
package gcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	registry "google.golang.org/api/artifactregistry/v1"
	compute "google.golang.org/api/compute/v1"
	container "google.golang.org/api/container/v1beta1"
	"google.golang.org/api/option"
	storage "google.golang.org/api/storage/v1"

	"github.com/slipway-dev/slipway/internal/trace"
	"github.com/slipway-dev/slipway/internal/trust"
)

// Client calls Google Cloud with one identity.
type Client struct {
	gke      *container.ProjectsLocationsService
	compute  *compute.Service
	storage  *storage.Service
	registry *registry.ProjectsLocationsService
	http     *http.Client
	tokens   *tokens
	getenv   func(string) string
	ops      operationCache
	shortcut *shortcut
}

// requestTimeout is longer than any call takes; Compute's wait returns within two minutes.
const requestTimeout = 150 * time.Second

// New finds credentials and endpoints as gcloud's variables and Application
// Default Credentials describe them. It sends nothing.
func New(ctx context.Context, getenv func(string) string) (*Client, error) {
	c := &Client{getenv: getenv}
	quotaProject := getenv("GOOGLE_CLOUD_QUOTA_PROJECT")
	if token := getenv("CLOUDSDK_AUTH_ACCESS_TOKEN"); token != "" {
		c.tokens = &tokens{source: oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token})}
	} else {
		signIn := &http.Client{Transport: trace.Transport("cloud", http.DefaultTransport), Timeout: requestTimeout}
		// Without the e-mail scope, Kubernetes RBAC sees a number in place of the user's address.
		find := func() (*google.Credentials, error) {
			return google.FindDefaultCredentials(context.WithValue(context.WithoutCancel(ctx), oauth2.HTTPClient, signIn),
				container.CloudPlatformScope, "https://www.googleapis.com/auth/userinfo.email")
		}
		creds, err := find()
		if err != nil {
			return nil, &Error{Kind: ErrCredentials, Message: err.Error()}
		}
		var file struct {
			QuotaProject string `json:"quota_project_id"`
		}
		_ = json.Unmarshal(creds.JSON, &file) // There is no file on a Google VM.
		c.tokens, quotaProject = &tokens{source: creds.TokenSource, find: find}, cmp.Or(quotaProject, file.QuotaProject)
	}

	base := http.DefaultTransport.(*http.Transport).Clone()
	base.MaxIdleConnsPerHost = 64
	// Without pings, a connection that died in silence would be used again and again.
	base.HTTP2 = &http.HTTP2Config{SendPingTimeout: 30 * time.Second}
	c.http = &http.Client{
		Transport: c.tokens.sign(headers{trust.Transport{Next: trace.Transport("cloud", base)}, quotaProject}),
		Timeout:   requestTimeout,
		// The transport signs every request, so following a redirect would hand the token on.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	client := option.WithHTTPClient(c.http)
	endpoint := func(api string) option.ClientOption {
		return option.WithEndpoint(getenv("CLOUDSDK_API_ENDPOINT_OVERRIDES_" + api))
	}
	gke, err := container.NewService(ctx, client, endpoint("CONTAINER"))
	if err != nil {
		return nil, fmt.Errorf("set up the GKE client: %w", err)
	}
	c.gke = gke.Projects.Locations
	if c.compute, err = compute.NewService(ctx, client, endpoint("COMPUTE")); err != nil {
		return nil, fmt.Errorf("set up the Compute Engine client: %w", err)
	}
	if c.storage, err = storage.NewService(ctx, client, endpoint("STORAGE")); err != nil {
		return nil, fmt.Errorf("set up the Cloud Storage client: %w", err)
	}
	repositories, err := registry.NewService(ctx, client, endpoint("ARTIFACTREGISTRY"))
	if err != nil {
		return nil, fmt.Errorf("set up the Artifact Registry client: %w", err)
	}
	c.registry = repositories.Projects.Locations
	return c, nil
}

// Token returns a current access token.
func (c *Client) Token() (*oauth2.Token, error) { return c.tokens.Token() }

// HasStaticToken reports whether the token came from the environment, so that no other process could renew it.
func (c *Client) HasStaticToken() bool { return c.tokens.find == nil }

// headers names slipway, and the project that is billed for the call.
type headers struct {
	next         http.RoundTripper
	quotaProject string
}

func (h headers) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("User-Agent", "slipway")
	if h.quotaProject != "" {
		req.Header.Set("X-Goog-User-Project", h.quotaProject)
	}
	resp, err := h.next.RoundTrip(req)
	if refusal, ok := errors.AsType[trust.Refusal](err); ok {
		return nil, &Error{Message: refusal.Error() + "; correct CLOUDSDK_API_ENDPOINT_OVERRIDES_*"}
	}
	return resp, err
}
