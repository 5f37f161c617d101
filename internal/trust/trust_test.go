package trust

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

const token = "ya29.the-token"

func TestOnlyGooglesRegistriesGetItsToken(t *testing.T) {
	for host, want := range map[string]bool{
		"us-east5-docker.pkg.dev": true, "gcr.io": true, "eu.gcr.io": true,
		"ghcr.io": false, "notgcr.io": false, "xpkg.dev": false, "gcr.io.example.com": false, "us-docker.pkg.dev.example.com": false, "127.0.0.1:5000": false,
	} {
		if GoogleRegistry(host) != want {
			t.Errorf("%s: want %t", host, want)
		}
	}
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestNothingIsSentInTheClear(t *testing.T) {
	// The request stops here, so none of these hosts is reached.
	passed := errors.New("passed on")
	guard := Transport{Next: transportFunc(func(*http.Request) (*http.Response, error) { return nil, passed })}
	for address, want := range map[string]bool{
		"https://registry.test": true, "http://localhost:5000": true, "http://127.0.0.1": true, "http://[::1]:80": true,
		"http://registry.test": false, "http://10.0.0.5:5000": false, "http://localhost.test": false, "http://127.0.0.1.test": false,
	} {
		_, err := guard.RoundTrip(httptest.NewRequest(http.MethodGet, address, nil)) //nolint:bodyclose // There is no response.
		if _, refused := errors.AsType[Refusal](err); errors.Is(err, passed) != want || refused == want {
			t.Errorf("%s gave %v", address, err)
		}
	}
}

// get signs every request anew, as oauth2's and client-go's transports do.
func get(t *testing.T, guard Transport, address string) string {
	t.Helper()
	client := http.Client{Transport: transportFunc(func(r *http.Request) (*http.Response, error) {
		r = r.Clone(r.Context())
		r.Header.Set("Authorization", "Bearer "+token)
		return guard.RoundTrip(r)
	})}
	response, err := client.Get(address)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return string(body)
}

func TestACredentialStaysWithItsServer(t *testing.T) {
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch to := r.URL.Query().Get("to"); {
		case to != "":
			http.Redirect(w, r, to, http.StatusTemporaryRedirect)
		case r.URL.Path == "/refuse":
			http.Error(w, "bad "+r.Header.Get("Authorization"), http.StatusUnauthorized)
		default:
			_, _ = io.WriteString(w, "got ["+r.Header.Get("Authorization")+"]")
		}
	})
	home, other := httptest.NewServer(handler), httptest.NewServer(handler)
	defer home.Close()
	defer other.Close()
	only, err := url.Parse(home.URL)
	if err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct {
		claim, path string
		only        *url.URL
		want        string
	}{
		{"it follows a redirect within the server", "/?to=/b", only, "got [Bearer " + token + "]"},
		{"but not to another", "/?to=" + other.URL, nil, "got []"},
		{"nor on a later hop there", "/?to=" + other.URL + "/?to=/b", nil, "got []"},
		{"a client of one server goes nowhere else", "/?to=" + other.URL, only, "may not have its credentials"},
		{"an error cannot repeat it", "/refuse", nil, "bad Bearer (hidden)\n"},
	} {
		if got := get(t, Transport{Next: home.Client().Transport, Only: tc.only}, home.URL+tc.path); !strings.HasSuffix(got, tc.want) {
			t.Errorf("%s: got %q, want %q", tc.claim, got, tc.want)
		}
	}
}
