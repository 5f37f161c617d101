package image

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"golang.org/x/oauth2"
)

func TestAForeignRegistryNeverSeesTheToken(t *testing.T) {
	var visits, signed atomic.Int32
	challenge := func(w http.ResponseWriter) {
		w.Header().Set("WWW-Authenticate", `Basic realm="yours"`)
		w.WriteHeader(http.StatusUnauthorized)
	}
	foreign := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if visits.Add(1); r.Header.Get("Authorization") != "" {
			t.Errorf("%s was given %s", r.URL.Path, r.Header.Get("Authorization"))
		}
		challenge(w)
	}))
	defer foreign.Close()
	// The two differ only in their port, which net/http takes for one host.
	google := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "" {
			challenge(w)
			return
		}
		signed.Add(1)
		http.Redirect(w, r, foreign.URL+r.URL.Path, http.StatusTemporaryRedirect)
	}))
	defer google.Close()
	logins := Logins{Trusted: google.Listener.Addr().String(), Google: func() (*oauth2.Token, error) { return &oauth2.Token{AccessToken: "google"}, nil }}
	for _, server := range []*httptest.Server{foreign, google} {
		ref, err := ParseBase(server.Listener.Addr().String()+"/base:1", "")
		check(t, err)
		if _, err := logins.Base(t.Context(), ref, "amd64"); err == nil || visits.Swap(0) == 0 {
			t.Errorf("%s did not lead to the foreign registry: %v", ref, err)
		}
	}
	if signed.Load() == 0 {
		t.Error("the trusted registry never got the token")
	}
}
