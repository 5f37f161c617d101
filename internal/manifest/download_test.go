package manifest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

// site is a server that gives its replies in turn, and then repeats the last.
type site struct {
	*httptest.Server
	requests atomic.Int32
}

func newSite(t *testing.T, replies ...http.HandlerFunc) *site {
	s := &site{}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" || r.Referer() != "" {
			t.Errorf("the request gives something away: %v", r.Header)
		}
		replies[min(int(s.requests.Add(1)), len(replies))-1](w, r)
	}))
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	t.Cleanup(s.Close)
	return s
}

// loader connects to the site, whatever host a URL names, and trusts it.
func (s *site) loader() Loader {
	transport := s.Client().Transport.(*http.Transport).Clone()
	transport.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, s.Listener.Addr().String())
	}
	return Loader{transport: transport}
}

func says(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if len(header) > 0 {
			w.Header().Set(header[0], header[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func redirects(to string) http.HandlerFunc { return says(http.StatusFound, "", "Location", to) }

func TestDownloads(t *testing.T) {
	const (
		address = "https://example.com/m.yaml"
		found   = "ConfigMap/a " + address + ":1"
		failed  = "download " + address + ": "
	)
	good, cut := says(200, named("a")), says(200, named("cut"), "Content-Length", "999")
	type replies = []http.HandlerFunc
	for _, tc := range []struct {
		claim, url string
		replies    replies
		requests   int32
		want       string
	}{
		{"a signature is not passed on or printed", address + "?sig=secret", replies{redirects("/other"), good}, 2, found},
		{"passing faults are retried", address, replies{says(429, ""), cut, good}, 3, found},
		{"but not for ever", address, replies{says(503, "busy")}, 4, failed + `503 Service Unavailable: "busy"`},
		{"a refusal is quoted, and final", address, replies{says(404, "no such\n\x1b[2J release")}, 1, failed + `404 Not Found: "no such \x1b[2J release"`},
		{"a web page", address, replies{says(200, "<!DOCTYPE html>")}, 1, failed + "this is a web page; use the address of the raw file"},
		{"too large", address, replies{says(200, strings.Repeat("#", MaxSize+1))}, 1, failed + "it is larger than the limit of 16 MiB"},
		{"said to be too large", address, replies{says(200, "", "Content-Length", "99999999999")}, 1, failed + "it is larger than the limit of 16 MiB"},
		{"a refusal that repeats a signature", address + "?sig=secret", replies{says(403, "bad sig=secret")}, 1, failed + "403 Forbidden"},
		{"a password that breaks the URL", "https://me:secret/@example.com", replies{good}, 0, "the URL is not valid; check its port and its % escapes, and leave out any user or password"},
		{"no downgrade", address, replies{redirects("http://localhost/m")}, 1, failed + "redirected to http://localhost/m: a redirect may not leave https"},
		{"a redirect loop", address, replies{redirects("/m")}, 10, failed + "redirected to https://example.com/m: more than 10 redirects"},
		{"plain http", "http://example.com/m.yaml", replies{good}, 0, "http://example.com/m.yaml: a URL must start with https:// and a host"},
		{"another scheme", "gs://bucket/m.yaml", replies{good}, 0, "gs://bucket/m.yaml: a URL must start with https:// and a host"},
		{"a password", "https://me:secret@example.com/m.yaml", replies{good}, 0, address + ": a URL may not hold credentials; download the file and give its path"},
	} {
		t.Run(tc.claim, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, tc.replies...)
			s.StartTLS()
			if got := outcome(s.loader().Load(t.Context(), Source{Path: tc.url})); got != tc.want || s.requests.Load() != tc.requests {
				t.Errorf("after %d requests: %s\nwant, after %d: %s", s.requests.Load(), got, tc.requests, tc.want)
			}
		})
	}
}

func TestCertificatesAreVerified(t *testing.T) {
	s := newSite(t, says(200, named("a")))
	s.StartTLS()
	if got := outcome(Loader{}.Load(t.Context(), Source{Path: s.URL})); !strings.Contains(got, "failed to verify certificate") {
		t.Errorf("got %s", got)
	}
}

func TestADownloadEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s := newSite(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	s.Start()
	if _, err := (Loader{}).Load(ctx, Source{Path: s.URL}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestReleasesAreCachedWholeOrNotAtAll(t *testing.T) {
	good := says(200, named("a"))
	for _, tc := range []struct {
		claim    string
		first    http.HandlerFunc
		noCache  bool
		damage   bool
		wantErr  string
		requests int32 // after two calls
		entries  int   // after the first
	}{
		{claim: "the second call is served from the cache", first: good, requests: 1, entries: 1},
		{claim: "a damaged entry is fetched again", first: good, damage: true, requests: 2, entries: 1},
		{claim: "no-store is obeyed", first: says(200, named("a"), "Cache-Control", "private, No-Store"), requests: 2},
		{claim: "a reply with no marked end is not kept", first: says(200, named("a"), "Transfer-Encoding", "identity"), requests: 2},
		{claim: "no folder, no cache", first: good, noCache: true, requests: 2},
		{claim: "an empty reply is not kept", first: says(200, ""), wantErr: "/base/v1/m.yaml: not a release manifest: it holds no objects", requests: 2},
		{claim: "nor is other text", first: says(200, "Please sign in"), wantErr: `it starts "Please sign in"`, requests: 2},
	} {
		t.Run(tc.claim, func(t *testing.T) {
			s := newSite(t, tc.first, good)
			s.Start()
			t.Chdir(t.TempDir())
			l := s.loader()
			l.Mirror = s.URL + "/base/"
			if !tc.noCache {
				l.CacheDir = "."
			}
			const address = "https://example.com/v1/m.yaml"
			if _, err := l.Upstream(t.Context(), address); (err != nil) != (tc.wantErr != "") || !strings.HasSuffix(fmt.Sprint(err), tc.wantErr) {
				t.Fatalf("got %v, want %q", err, tc.wantErr)
			}
			entries, err := filepath.Glob("*")
			if err != nil || len(entries) != tc.entries {
				t.Fatalf("the cache holds %v (%v)", entries, err)
			}
			if tc.damage {
				// What is left is still YAML, and still an object.
				if err := os.Truncate(entries[0], int64(len(seal(nil))+len(header))); err != nil {
					t.Fatal(err)
				}
			}
			got, want := outcome(l.Upstream(t.Context(), address)), "ConfigMap/a "+s.URL+"/base/v1/m.yaml:1"
			if got != want || s.requests.Load() != tc.requests {
				t.Errorf("after %d requests: %s\nwant, after %d: %s", s.requests.Load(), got, tc.requests, want)
			}
		})
	}
}

func TestOneMirrorsCopyIsNotTakenForAnothers(t *testing.T) {
	cache := t.TempDir()
	for _, name := range []string{"first", "second"} {
		s := newSite(t, says(200, named(name)))
		s.Start()
		l := s.loader()
		l.Mirror, l.CacheDir = s.URL, cache
		if got := outcome(l.Upstream(t.Context(), "https://example.com/m.yaml")); !strings.HasPrefix(got, "ConfigMap/"+name) {
			t.Errorf("the %s mirror gave %s", name, got)
		}
	}
}
