package e2e

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"unicode"

	"github.com/slipway-dev/slipway/internal/sandbox/cloud"
)

const guardedToken = "ya29.not-for-strangers"

// trustScene is a cloud with one cluster, c1, whose servers answer as a test says.
type trustScene struct {
	t          *testing.T
	dir        string
	vars       []string
	kubernetes *httptest.Server
}

func loopbackServer(t *testing.T, secure bool, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	if secure {
		server.StartTLS()
	} else {
		server.Start()
	}
	t.Cleanup(server.Close)
	return server
}

// newTrustScene's cloud describes the cluster, unless google is given. Context c1 of the kubeconfig is the same cluster.
func newTrustScene(t *testing.T, google, kubernetes http.HandlerFunc) *trustScene {
	s := &trustScene{t: t, dir: t.TempDir(), kubernetes: loopbackServer(t, true, kubernetes)}
	ca := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.kubernetes.Certificate().Raw}))
	if google == nil {
		google = func(w http.ResponseWriter, r *http.Request) {
			c1 := fmt.Sprintf(`{"name": "c1", "location": "us-east5", "locations": ["us-east5-b"], "status": "RUNNING", "endpoint": %q, "masterAuth": {"clusterCaCertificate": %q}}`,
				s.kubernetes.Listener.Addr(), ca)
			if strings.HasSuffix(r.URL.Path, "/clusters") {
				c1 = `{"clusters": [` + c1 + `]}`
			}
			fmt.Fprint(w, c1)
		}
	}
	s.vars = append(environment(t, s.dir), "CLOUDSDK_AUTH_ACCESS_TOKEN="+guardedToken, "CLOUDSDK_CORE_PROJECT=demo-project", "CLOUDSDK_COMPUTE_ZONE=us-east5-b",
		"XDG_CACHE_HOME="+s.dir, "SLIPWAY_MIRROR="+loopbackServer(t, false, http.NotFound).URL, "KUBECONFIG="+s.write("kubeconfig", fmt.Sprintf(`
clusters:
- {name: c1, cluster: {server: %[1]q, certificate-authority-data: %[2]s}}
- {name: unknown, cluster: {server: %[1]q}}
- {name: unverified, cluster: {server: %[1]q, insecure-skip-tls-verify: true}}
users: [{name: me, user: {token: %[3]s}}]
contexts:
- {name: c1, context: {cluster: c1, user: me}}
- {name: unknown, context: {cluster: unknown, user: me}}
- {name: unverified, context: {cluster: unverified, user: me}}
`, s.kubernetes.URL, ca, guardedToken)))
	for key, value := range cloud.EndpointOverrides(loopbackServer(t, false, google).URL) {
		s.vars = append(s.vars, key+"="+value)
	}
	return s
}

func (s *trustScene) write(name, text string) string {
	file := filepath.Join(s.dir, name)
	check(s.t, os.WriteFile(file, []byte(text), 0o600))
	return file
}

// says runs a command that must print want, and neither the token nor anything that a terminal acts on.
func (s *trustScene) says(line, want string) string {
	s.t.Helper()
	cmd := exec.Command("slipway", strings.Fields(line)...)
	cmd.Env, cmd.Dir = s.vars, s.dir
	out, _ := cmd.CombinedOutput()
	text := string(out)
	if !strings.Contains(text, want) || strings.Contains(text, guardedToken) ||
		strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
		s.t.Errorf("%s printed %q; want %q in it, and no token or control character", line, text, want)
	}
	return text
}

// stranger is a server that must never see a credential. It counts its visits.
func stranger(t *testing.T, secure bool, then http.HandlerFunc) (*httptest.Server, *atomic.Int32) {
	visits := new(atomic.Int32)
	return loopbackServer(t, secure, func(w http.ResponseWriter, r *http.Request) {
		if visits.Add(1); r.Header.Get("Authorization") != "" {
			t.Errorf("%s was given %s", r.URL.Path, r.Header.Get("Authorization"))
		}
		then(w, r)
	}), visits
}

func redirectTo(server *httptest.Server) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, server.URL+r.URL.Path, http.StatusTemporaryRedirect)
	}
}

func TestATokenDoesNotFollowARedirect(t *testing.T) {
	t.Parallel()
	// It has the cluster's own certificate, so only slipway stands in the way.
	elsewhere, visits := stranger(t, true, http.NotFound)
	s := newTrustScene(t, nil, redirectTo(elsewhere))
	s.says("workload list --cluster c1", "may not have its credentials")
	s.says("workload list --context c1", "may not have its credentials")

	plain, plainVisits := stranger(t, false, http.NotFound)
	newTrustScene(t, redirectTo(plain), http.NotFound).says("cluster list", "307")
	if n := visits.Load() + plainVisits.Load(); n != 0 {
		t.Errorf("%d redirects were followed", n)
	}
}

func TestManifestsAndChartsAreFetchedWithoutTheToken(t *testing.T) {
	t.Parallel()
	server, visits := stranger(t, false, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", `Basic realm="yours"`)
		w.WriteHeader(http.StatusUnauthorized)
	})
	list := regexp.MustCompile(`/v1\w*/(namespaces/[^/]+/)?[a-z]+s$`)
	host := server.Listener.Addr().String()
	s := newTrustScene(t, nil, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if list.MatchString(r.URL.Path) {
			fmt.Fprint(w, `{"items": []}`)
		} else {
			w.WriteHeader(http.StatusNotFound)
		}
	})
	for _, keys := range []string{
		"apply_manifests: [{source: 'http://HOST/m.yaml?sig=hunter2'}]",
		"kueue: {config_path: 'http://HOST/q.yaml?sig=hunter2'}",
		"charts: [{name: a, repository: 'http://HOST/charts?sig=hunter2'}]",
		"charts: [{name: a, repository: 'oci://HOST/charts', version: 1.0.0}]",
	} {
		s.write("c.yaml", "apiVersion: slipway/v1\nname: c1\n"+strings.ReplaceAll(keys, "HOST", host))
		if out := s.says("plan -f c.yaml", host); visits.Swap(0) == 0 || strings.Contains(out, "hunter2") {
			t.Errorf("%s was not asked for, or its signature was printed: %s", keys, out)
		}
	}
}

func TestNoServerIsTakenOnTrust(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	s := newTrustScene(t, nil, func(http.ResponseWriter, *http.Request) { requests.Add(1) })
	unknown := s.kubernetes.URL // Only context c1 and the cloud vouch for its certificate.
	s.says("workload list --context unknown", "certificate")
	s.says("workload list --context unverified", "slipway always verifies")
	s.write("c.yaml", "apiVersion: slipway/v1\napply_manifests: [{source: '"+unknown+"/m.yaml'}]")
	s.says("render -f c.yaml", "certificate")
	s.vars = append(s.vars, "CLOUDSDK_API_ENDPOINT_OVERRIDES_CONTAINER="+unknown+"/")
	s.says("cluster list", "certificate")
	if requests.Load() != 0 {
		t.Errorf("the server got %d requests", requests.Load())
	}
}

// hostile would set the clipboard, clear the screen, and do the same by a one-character code.
const hostile = "evil\x1b]52;c;eA==\a\x1b[2J\u009b2J\r\b\x7f"

func jsonText(text string) []byte {
	data, _ := json.Marshal(text)
	return data
}

func TestAnErrorCarriesNoTokenAndNoEscapeCode(t *testing.T) {
	t.Parallel()
	refuse := func(form string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprintf(w, form, jsonText(r.Header.Get("Authorization")+" "+hostile))
		}
	}
	newTrustScene(t, refuse(`{"error": {"code": 400, "message": %s}}`), http.NotFound).says("cluster list", "Bearer (hidden) evil")
	s := newTrustScene(t, nil, refuse(`{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": 400, "message": %s}`))
	s.says("workload list --cluster c1", "Bearer (hidden) evil")
	s.says("workload list --context c1", "Bearer (hidden) evil")
}

func TestTheCloudsTextCannotDriveTheTerminal(t *testing.T) {
	t.Parallel()
	s := newTrustScene(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"clusters": [{"name": %[1]s, "location": "us-east5", "locations": ["us-east5-b"], "status": %[1]s}]}`, jsonText(hostile))
	}, http.NotFound)
	s.says("cluster list", "evil")
	s.says("__complete cluster describe --cluster e", `evil\u001b]52`)
	var name string
	check(t, json.Unmarshal([]byte(`"evil`+strings.Split(strings.SplitN(s.says("cluster list -o json", "evil"), `"evil`, 2)[1], `"`)[0]+`"`), &name))
	if name != hostile {
		t.Errorf("in JSON the name became %q", name)
	}
}
