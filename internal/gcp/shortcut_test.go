package gcp

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	container "google.golang.org/api/container/v1beta1"

	"github.com/slipway-dev/slipway/internal/kube"
)

// apiServer counts what reaches it.
type apiServer struct {
	cluster             *Cluster
	connections, tokens atomic.Int32
	dialled             chan struct{}
}

func newAPIServer(t *testing.T) *apiServer {
	s := &apiServer{dialled: make(chan struct{}, 100)}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			s.tokens.Add(1)
		}
		fmt.Fprint(w, `{"items":[]}`)
	}))
	server.EnableHTTP2 = true
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.connections.Add(1)
			s.dialled <- struct{}{}
		}
	}
	server.StartTLS()
	t.Cleanup(server.Close)
	s.cluster = &Cluster{Ref{"p", "us-east5", "c1"}, &container.Cluster{Name: "c1", Endpoint: server.Listener.Addr().String()}}
	s.trust(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	return s
}

func (s *apiServer) trust(ca []byte) {
	s.cluster.MasterAuth = &container.MasterAuth{ClusterCaCertificate: base64.StdEncoding.EncodeToString(ca)}
}

func approach(t *testing.T, api string, cache EndpointCache) *Client {
	t.Helper()
	env := map[string]string{"CLOUDSDK_AUTH_ACCESS_TOKEN": "secret", "CLOUDSDK_API_ENDPOINT_OVERRIDES_CONTAINER": "http://127.0.0.1/" + api}
	c, err := New(t.Context(), func(key string) string { return env[key] })
	if err != nil {
		t.Fatal(err)
	}
	c.Approach(t.Context(), Ref{"p", "us-east5-b", "c1"}, cache)
	return c
}

func reach(t *testing.T, c *Client, s *apiServer) *kube.Client {
	t.Helper()
	k, err := c.Kubernetes(s.cluster)
	if err != nil {
		t.Fatal(err)
	}
	return k
}

const manyReads = 20

func readMany(t *testing.T, k *kube.Client) {
	var reads sync.WaitGroup
	for range manyReads {
		reads.Go(func() {
			if _, err := kube.List[any](t.Context(), k, kube.Core("pods", "")); err != nil {
				t.Error(err)
			}
		})
	}
	reads.Wait()
}

func TestParallelReadsShareOneConnection(t *testing.T) {
	s := newAPIServer(t)
	readMany(t, reach(t, approach(t, "gke", EndpointCache{}), s))
	if n := s.connections.Load(); n != 1 {
		t.Errorf("%d connections", n)
	}
}

func TestAKnownClusterIsDialledBeforeItIsFound(t *testing.T) {
	s, cache := newAPIServer(t), EndpointCache{Dir: t.TempDir()}
	reach(t, approach(t, "gke", cache), s)
	c := approach(t, "gke", cache)
	<-s.dialled
	readMany(t, reach(t, c, s))
	if connections, tokens := s.connections.Load(), s.tokens.Load(); connections != 1 || tokens != manyReads {
		t.Errorf("%d connections and %d requests with a token", connections, tokens)
	}
}

// Both servers have the same certificate, as two DNS endpoints may.
func TestAClusterMadeAgainIsNotMistaken(t *testing.T) {
	old, current, cache := newAPIServer(t), newAPIServer(t), EndpointCache{Dir: t.TempDir()}
	reach(t, approach(t, "gke", cache), old)
	c := approach(t, "gke", cache)
	<-old.dialled
	readMany(t, reach(t, c, current))
	if old.tokens.Load() != 0 || current.tokens.Load() != manyReads {
		t.Errorf("the old server saw %d tokens, and the new one %d", old.tokens.Load(), current.tokens.Load())
	}
	if got := approach(t, "gke", cache).shortcut.known.URL; got != "https://"+current.cluster.Endpoint {
		t.Errorf("the cache has %s", got)
	}
}

func TestAnOldCAIsNotTrusted(t *testing.T) {
	s, cache := newAPIServer(t), EndpointCache{Dir: t.TempDir()}
	live, _ := s.cluster.KubernetesEndpoint()
	reach(t, approach(t, "gke", cache), s)
	c := approach(t, "gke", cache)
	if c.shortcut.confirm(s.cluster.Ref, Endpoint{URL: live.URL, CA: []byte("rotated")}) != nil {
		t.Error("the connection under the old CA was handed on")
	}
}

func TestTheCacheIsLeftAlone(t *testing.T) {
	s, dir := newAPIServer(t), filepath.Join(t.TempDir(), "endpoints")
	reach(t, approach(t, "gke", EndpointCache{Dir: dir, ReadOnly: true}), s)
	if _, err := os.Stat(dir); !os.IsNotExist(err) {
		t.Errorf("a dry run made the folder: %v", err)
	}
	reach(t, approach(t, "gke", EndpointCache{Dir: dir}), s)
	if approach(t, "another", EndpointCache{Dir: dir}).shortcut.client != nil {
		t.Error("a cluster of another API was dialled")
	}
}
