package gcp

import (
	"bytes"
	"context"
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	"github.com/slipway-dev/slipway/internal/kube"
)

// EndpointCache is a folder that remembers where clusters answered. The zero value remembers nothing.
type EndpointCache struct {
	Dir      string
	ReadOnly bool
}

// remembered is one file of the cache.
type remembered struct {
	// API is the override of GKE's address, under which the same name is another cluster.
	API string `json:"api,omitempty"`
	Endpoint
}

// shortcut is a connection that was opened on the cache's word, and has yet to be vouched for.
type shortcut struct {
	cache     EndpointCache
	file, api string
	ref       Ref

	mu     sync.Mutex
	known  Endpoint
	client *kube.Client
}

// Approach starts the handshake with a cluster where it last answered, to run while the caller looks it up.
//
// That is all that the cache is believed for. No request and no token takes the connection until GKE has named the same
// address and the same CA in this run. The cache alone could not tell: an IP address is given to others once a cluster has
// gone, a CA may have been rotated out because it leaked, and a DNS endpoint's public certificate is not the cluster's own.
func (c *Client) Approach(ctx context.Context, ref Ref, cache EndpointCache) {
	if cache.Dir == "" {
		return
	}
	file := filepath.Join(cache.Dir, url.QueryEscape(ref.Context())+".json")
	s := &shortcut{cache: cache, file: file, api: c.getenv("CLOUDSDK_API_ENDPOINT_OVERRIDES_CONTAINER"), ref: ref}
	c.shortcut = s
	// A file that is missing, or half written by another run, costs only the head start.
	var last remembered
	if text, err := os.ReadFile(file); err != nil || json.Unmarshal(text, &last) != nil || last.API != s.api {
		return
	}
	if client, err := c.kubernetesAt(ref.Name, last.Endpoint); err == nil {
		s.known, s.client = last.Endpoint, client
		client.Dial(ctx)
	}
}

// confirm takes the endpoint that GKE has just named. It returns the client that is already on its way there, or nil.
func (s *shortcut) confirm(ref Ref, live Endpoint) *kube.Client {
	if s == nil || ref.Project != s.ref.Project || ref.Name != s.ref.Name {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	client := s.client
	s.client = nil
	if live.URL == s.known.URL && bytes.Equal(live.CA, s.known.CA) {
		return client
	}
	if s.known = live; !s.cache.ReadOnly && os.MkdirAll(s.cache.Dir, 0o700) == nil {
		text, _ := json.Marshal(remembered{s.api, live})
		_ = os.WriteFile(s.file, text, 0o600)
	}
	return nil
}
