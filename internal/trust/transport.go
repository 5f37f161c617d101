package trust

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

const (
	// MaxRedirects is how many requests one may turn into.
	MaxRedirects = 10
	// maxErrorBody is how much of a failure's text is kept.
	maxErrorBody = 1 << 20
	// shortestToken keeps a stand-in such as "x" from garbling a message.
	shortestToken = 8
)

// Refusal is a request that was not sent. Trying again would not change that.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Transport goes below whatever adds a credential, since those add it again after each redirect. It sends
// nothing in the clear, takes no credential to another server, and hides one that a server's error repeats.
type Transport struct {
	Next http.RoundTripper
	// Only, if it is set, is the one server that a redirect may lead to. Without
	// it a redirect is followed, and the first server's credential is left behind.
	Only *url.URL
}

// WrappedRoundTripper lets client-go reach the connections below.
func (t Transport) WrappedRoundTripper() http.RoundTripper { return t.Next }

func (t Transport) RoundTrip(r *http.Request) (*http.Response, error) {
	first, requests := r, 1
	for first.Response != nil && first.Response.Request != nil {
		first, requests = first.Response.Request, requests+1
	}
	var refusal Refusal
	switch {
	case !Private(r.URL):
		refusal = Refusal(fmt.Sprintf("%s is not reached over https, and slipway sends nothing in the clear", r.URL.Host))
	case requests > MaxRedirects:
		refusal = Refusal(fmt.Sprintf("more than %d redirects", MaxRedirects))
	case t.Only != nil && r.Response != nil && !sameServer(r.URL, t.Only):
		refusal = Refusal(fmt.Sprintf("%s redirects to %s, which may not have its credentials", t.Only.Host, r.URL.Host))
	case !sameServer(r.URL, first.URL) && r.Header.Get("Authorization") == first.Header.Get("Authorization"):
		r = r.Clone(r.Context())
		r.Header.Del("Authorization")
	}
	if refusal != "" {
		if r.Body != nil {
			_ = r.Body.Close() // A RoundTripper must, whatever else happens.
		}
		return nil, refusal
	}
	response, err := t.Next.RoundTrip(r)
	if _, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); err == nil && response.StatusCode >= http.StatusBadRequest && len(token) >= shortestToken {
		hide(response, token)
	}
	return response, err
}

func sameServer(a, b *url.URL) bool { return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host) }

func hide(response *http.Response, token string) {
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBody)) // The status is the error; this only adds to it.
	_ = response.Body.Close()
	body = bytes.ReplaceAll(body, []byte(token), []byte(Hidden))
	response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
}
