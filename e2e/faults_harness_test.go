package e2e

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-dev/slipway/internal/sandbox"
	"github.com/slipway-dev/slipway/internal/sandbox/cloud"
)

// faultyCloud is an emulator with a front that notes requests, and that has a token endpoint.
type faultyCloud struct {
	*emulator
	dir string
	// token is what the cloud behind the front takes.
	token string
	// inject and status reach that cloud's faults and contents. The kind "clear" is as for the sandbox.
	inject func(cloud.Fault)
	status func() ([]cloud.Resource, []cloud.Strike)

	mu sync.Mutex
	// issued holds the tokens from the endpoint. One that has had a 401 is false for good.
	issued map[string]bool
	log    []string
}

// faultyClouds returns a way to make clouds in this process, whose clusters are an objectStore each.
func faultyClouds(t *testing.T) func(t *testing.T, opDuration time.Duration) *faultyCloud {
	shared := environment(t, t.TempDir())
	t.Cleanup(func() { stopSandbox(t, shared) })
	mirror := shell(t, shared, `slipway sandbox up && eval "$(slipway sandbox env)" && echo "$SLIPWAY_MIRROR"`)
	documents := shell(t, os.Environ(), `go list -m -f '{{.Dir}}' google.golang.org/api`)
	return func(t *testing.T, opDuration time.Duration) *faultyCloud {
		f := newFaultyCloud(t)
		f.token, f.vars = emulatorToken, append(f.vars, "SLIPWAY_MIRROR="+mirror)
		f.kubernetes = httptest.NewUnstartedServer(&objectStore{objects: map[string]*unstructured.Unstructured{}})
		f.kubernetes.Config.ErrorLog = log.New(io.Discard, "", 0) // slipway exits with connections half open.
		f.kubernetes.StartTLS()
		t.Cleanup(f.kubernetes.Close)
		var err error
		f.server, err = cloud.New(cloud.Options{DiscoveryDir: documents, Token: emulatorToken, Backend: f.emulator, OpDuration: opDuration})
		check(t, err)
		t.Cleanup(f.server.Close)
		f.status = func() ([]cloud.Resource, []cloud.Strike) { return f.server.Inventory(), f.server.Strikes() }
		f.inject = func(fault cloud.Fault) {
			if fault.Kind == sandbox.Clear {
				f.server.ClearFaults()
			} else {
				check(t, f.server.Inject(fault))
			}
		}
		f.serve(f.server)
		return f
	}
}

// faultySandbox is a whole sandbox, with real control planes.
func faultySandbox(t *testing.T) *faultyCloud {
	f := newFaultyCloud(t)
	t.Cleanup(func() { stopSandbox(t, f.vars) })
	env := strings.Fields(shell(t, f.vars, `slipway sandbox up && eval "$(slipway sandbox env)" &&
		echo "$CLOUDSDK_AUTH_ACCESS_TOKEN $SLIPWAY_MIRROR $CLOUDSDK_API_ENDPOINT_OVERRIDES_CONTAINER"`))
	f.token, f.vars = env[0], append(f.vars, "SLIPWAY_MIRROR="+env[1])
	f.status = func() ([]cloud.Resource, []cloud.Strike) {
		var status sandbox.Status
		check(t, json.Unmarshal([]byte(shell(t, f.vars, "slipway sandbox status -o json")), &status))
		return status.Resources, status.Strikes
	}
	f.inject = func(fault cloud.Fault) {
		flags := ""
		if fault.Kind == cloud.Random {
			flags = fmt.Sprint(" --rate ", fault.Rate, " --seed ", fault.Seed)
		} else if fault.Match != "" {
			flags = fmt.Sprintf(" --match %q --count %d", fault.Match, fault.Count)
		}
		shell(t, f.vars, "slipway sandbox fault "+fault.Kind+flags)
	}
	target, err := url.Parse(env[2])
	check(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = &http.Transport{DisableKeepAlives: true} // or it would mend a lost reply by itself
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	f.serve(proxy)
	return f
}

func newFaultyCloud(t *testing.T) *faultyCloud {
	dir := t.TempDir()
	return &faultyCloud{emulator: &emulator{t: t, zone: cloudZone, vars: environment(t, dir)}, dir: dir, issued: map[string]bool{}}
}

func (f *faultyCloud) serve(next http.Handler) {
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		f.mu.Lock()
		f.log = append(f.log, r.Method+" "+r.URL.Path)
		if f.issued[token] || token == emulatorToken {
			r.Header.Set("Authorization", "Bearer "+f.token)
		}
		f.mu.Unlock()
		reply := httptest.NewRecorder()
		if next.ServeHTTP(reply, r); reply.Code == http.StatusUnauthorized {
			f.mu.Lock()
			f.issued[token] = false
			f.mu.Unlock()
		}
		for key, values := range reply.Header() {
			w.Header()[key] = values
		}
		w.WriteHeader(reply.Code)
		_, _ = reply.Body.WriteTo(w)
	}))
	f.t.Cleanup(front.Close)
	f.url, f.vars = front.URL, append(f.vars, "CLOUDSDK_AUTH_ACCESS_TOKEN="+f.token)
	for key, value := range cloud.EndpointOverrides(f.url) {
		f.vars = append(f.vars, key+"="+value)
	}
}

// logIn gives slipway a user's credentials in place of a token. They are renewed at an endpoint of the test's own.
func (f *faultyCloud) logIn() {
	endpoint, file := tokenEndpoint(func() string {
		if f.server == nil {
			return f.token // A real API server takes no other.
		}
		token := rand.Text()
		f.mu.Lock()
		defer f.mu.Unlock()
		f.issued[token] = true
		return token
	})
	f.t.Cleanup(endpoint.Close)
	path := filepath.Join(f.dir, "credentials.json")
	check(f.t, os.WriteFile(path, file, 0o600))
	f.vars = append(f.vars, "CLOUDSDK_AUTH_ACCESS_TOKEN=", "GOOGLE_APPLICATION_CREDENTIALS="+path)
}

// tokenEndpoint returns a server, and a file of credentials that leads there.
func tokenEndpoint(issue func() string) (*httptest.Server, []byte) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token": %q, "token_type": "Bearer", "expires_in": 3600}`, issue())
	}))
	return server, fmt.Appendf(nil, `{"type": "authorized_user", "client_id": "c", "client_secret": "s", "refresh_token": "r", "token_uri": %q}`, server.URL)
}

// login gives the rest of a script a user's credentials, which are renewed with the sandbox's token.
func loginCommand(ts *testscript.TestScript, _ bool, _ []string) {
	token := ts.Getenv("CLOUDSDK_AUTH_ACCESS_TOKEN")
	endpoint, file := tokenEndpoint(func() string { return token })
	ts.Defer(endpoint.Close)
	ts.Check(os.WriteFile(ts.MkAbs("credentials.json"), file, 0o600))
	ts.Setenv("GOOGLE_APPLICATION_CREDENTIALS", ts.MkAbs("credentials.json"))
	ts.Setenv("CLOUDSDK_AUTH_ACCESS_TOKEN", "")
}

// outcome is how a command ended, with the cloud requests that it made and the faults that they met.
type outcome struct {
	code     int
	output   string
	requests []string
	strikes  []cloud.Strike
}

func (o outcome) String() string {
	return "exit code " + strconv.Itoa(o.code) + "\n" + o.output + fmt.Sprintln("faults:", o.strikes)
}

// attempt runs slipway with the faults, and clears them afterwards.
func (f *faultyCloud) attempt(args []string, faults ...cloud.Fault) (o outcome) {
	_, earlier := f.status()
	for _, fault := range faults {
		f.inject(fault)
	}
	f.mu.Lock()
	f.log = nil
	f.mu.Unlock()
	cmd := exec.Command("slipway", args...)
	cmd.Env = f.vars
	output, err := cmd.CombinedOutput()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		o.code, err = exit.ExitCode(), nil
	}
	check(f.t, err)
	f.inject(cloud.Fault{Kind: sandbox.Clear})
	_, all := f.status()
	f.mu.Lock()
	defer f.mu.Unlock()
	o.output, o.requests, o.strikes = string(output), slices.Clone(f.log), all[len(earlier):]
	return o
}

// applying returns the command that applies the keys of a file for cluster c1. Only a real cluster gets controllers.
func (f *faultyCloud) applying(keys string) []string {
	if f.server != nil {
		keys += "\nkueue: {install: false}\njobset: {install: false}\ncoredns: false"
	}
	file := filepath.Join(f.dir, "cluster.yaml")
	check(f.t, os.WriteFile(file, []byte("apiVersion: slipway/v1\nname: c1\nproject: demo-project\nzone: "+f.zone+"\n"+keys+"\n"), 0o600))
	return []string{"apply", "-f", file, "--yes"}
}

func (f *faultyCloud) deleting() []string {
	return []string{"cluster", "delete", "--cluster=c1", "--project=demo-project", "--zone=" + f.zone, "--yes"}
}

// sideBySide runs subtests that mostly wait, more of them at once than -parallel would.
func sideBySide(t *testing.T, tests map[string]func(*testing.T)) {
	slots := make(chan struct{}, 24)
	var running sync.WaitGroup
	for name, test := range tests {
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			t.Run(name, test)
		})
	}
	running.Wait()
}
