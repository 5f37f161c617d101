package e2e

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
)

// tripwire stands between slipway and a sandbox with one cluster. It kills the
// process when a chosen write has taken effect, before the answer reaches it.
type tripwire struct {
	cloud, kubernetes *httptest.Server
	// emulator is the address that cloud leads to.
	emulator string
	// cluster leads to the API server, once the cloud has said where that is.
	cluster atomic.Pointer[httputil.ReverseProxy]
	doomed  func(n int, write string) bool
	// thrifty answers a repeat of a CRD's apply without asking the API server, to which each costs a lot and changes nothing.
	thrifty bool

	// mu is held while a doomed write is under way, so that no other new one gets through.
	mu      sync.Mutex
	seen    map[string]bool
	process *exec.Cmd
	victim  string
}

var discard = log.New(io.Discard, "", 0) // A killed process leaves connections half open.

func newTripwire(cloud string) *tripwire {
	t := &tripwire{emulator: cloud, seen: map[string]bool{}}
	toCloud := proxyTo("http", cloud, nil)
	toCloud.ModifyResponse = t.divert
	t.kubernetes = httptest.NewUnstartedServer(t.watch(func(w http.ResponseWriter, r *http.Request) { t.cluster.Load().ServeHTTP(w, r) }))
	t.kubernetes.EnableHTTP2, t.kubernetes.Config.ErrorLog = true, discard
	t.kubernetes.StartTLS()
	t.cloud = httptest.NewServer(t.watch(toCloud.ServeHTTP)) // This comes last, since divert reads the other server.
	return t
}

func proxyTo(scheme, address string, roots *x509.CertPool) *httputil.ReverseProxy {
	return &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host, r.Out.Host = scheme, address, ""
			r.Out.Header.Del("Accept-Encoding")
		},
		Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true, DisableCompression: true},
		ErrorLog:  discard,
	}
}

// aim turns the variables that lead to the emulator into ones that lead here.
func (t *tripwire) aim(vars []string) (aimed []string) {
	for _, v := range vars {
		aimed = append(aimed, strings.Replace(v, "//"+t.emulator+"/", "//"+t.cloud.Listener.Addr().String()+"/", 1))
	}
	return aimed
}

func (t *tripwire) close() {
	t.cloud.Close()
	t.kubernetes.Close()
}

var (
	endpointField    = regexp.MustCompile(`"endpoint":\s*"([^"]+)"`)
	certificateField = regexp.MustCompile(`"clusterCaCertificate":\s*"([^"]+)"`)
)

// divert gives a cluster the tripwire's address and certificate.
func (t *tripwire) divert(resp *http.Response) error {
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return err
	}
	if address, ca := endpointField.FindSubmatch(body), certificateField.FindSubmatch(body); address != nil && ca != nil {
		theirs, err := base64.StdEncoding.DecodeString(string(ca[1]))
		if err != nil {
			return err
		}
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(theirs)
		t.cluster.CompareAndSwap(nil, proxyTo("https", string(address[1]), roots))
		ours := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: t.kubernetes.Certificate().Raw})
		body = bytes.ReplaceAll(body, address[1], []byte(t.kubernetes.Listener.Addr().String()))
		body = bytes.ReplaceAll(body, ca[1], base64.StdEncoding.AppendEncode(nil, ours))
	}
	resp.Header.Del("Content-Length")
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return nil
}

// run returns the write after which it killed the command, or else how that ended.
func (t *tripwire) run(cmd *exec.Cmd) (victim string, err error) {
	t.mu.Lock()
	t.process, t.victim, err = cmd, "", cmd.Start()
	t.mu.Unlock()
	if err == nil {
		err = cmd.Wait()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.victim, err
}

func (t *tripwire) watch(forward http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !(request{Method: r.Method, Path: r.URL.RequestURI()}).writes() {
			forward(w, r)
			return
		}
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		write := identify(r, body)
		t.mu.Lock()
		seen, late := t.seen[write], t.victim != "" || r.Context().Err() != nil
		if !seen && !late && t.doomed(len(t.seen)+1, write) {
			defer t.mu.Unlock()
			t.trip(w, r, forward, write)
			return
		}
		if !late {
			t.seen[write] = true
		}
		t.mu.Unlock()
		switch {
		case late:
		case seen && t.thrifty && r.URL.Query().Has("force") && strings.Contains(r.URL.Path, "/customresourcedefinitions/"):
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, "{}")
		default:
			forward(w, r)
		}
	}
}

// trip lets a write through and kills its sender. One that is refused has changed nothing, and is answered.
func (t *tripwire) trip(w http.ResponseWriter, r *http.Request, forward http.HandlerFunc, write string) {
	answer := httptest.NewRecorder()
	if forward(answer, r); answer.Code < http.StatusBadRequest {
		t.seen[write], t.victim = true, write
		_ = t.process.Process.Kill()
		<-r.Context().Done()
		return
	}
	for key, values := range answer.Header() {
		w.Header()[key] = values
	}
	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w)
}

var (
	helmRecord = regexp.MustCompile(`sh\.helm\.release\.v1\.[\w-]+`)
	helmStatus = regexp.MustCompile(`pending-(install|upgrade|rollback)|deployed|superseded|failed|uninstalling`)
)

// identify names a write so that a later run's repeat of it has the same name.
// That leaves out the lock's holder and times, and the number of a Helm revision.
func identify(r *http.Request, body []byte) string {
	switch {
	case strings.Contains(r.URL.Path, "/leases"):
		return fmt.Sprintf("%s lock, renewing: %t", r.Method, bytes.Contains(body, []byte("/spec/renewTime")))
	case strings.Contains(r.URL.Path, "/secrets") && helmRecord.Match(body):
		return fmt.Sprintf("%s %s (%s)", r.Method, helmRecord.Find(body), helmStatus.Find(body))
	}
	return fmt.Sprintf("%s %s %.4x", r.Method, r.URL.Path, sha256.Sum256(body))
}

// dropLock deletes the cluster's lock. There may be neither.
func (t *tripwire) dropLock(token string) {
	if cluster := t.cluster.Load(); cluster != nil {
		r := httptest.NewRequestWithContext(context.Background(), http.MethodDelete, "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/slipway-lock", nil)
		r.Header.Set("Authorization", "Bearer "+token)
		cluster.ServeHTTP(httptest.NewRecorder(), r)
	}
}
