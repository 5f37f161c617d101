// Package trace reports each HTTP request, for --verbose. It never reads a header or a body.
package trace

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// Logf writes one line. It is called from many goroutines.
type Logf func(format string, args ...any)

type key struct{}

// To returns a context whose requests are reported to logf.
func To(ctx context.Context, logf Logf) context.Context { return context.WithValue(ctx, key{}, logf) }

// Transport reports the requests that go through next, where their context asks for that.
// kind says whom they are for, as in "cloud".
func Transport(kind string, next http.RoundTripper) http.RoundTripper { return transport{kind, next} }

type transport struct {
	kind string
	next http.RoundTripper
}

// slow is when a request is mentioned before its answer, so that one that hangs can be seen.
const slow = 5 * time.Second

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	logf, ok := req.Context().Value(key{}).(Logf)
	if !ok {
		return t.next.RoundTrip(req)
	}
	request, started := t.kind+": "+req.Method+" "+address(req), time.Now()
	late := time.AfterFunc(slow, func() { logf("%s: no answer yet", request) })
	resp, err := t.next.RoundTrip(req)
	late.Stop()
	if took := time.Since(started).Milliseconds(); err != nil {
		logf("%s: failed after %d ms: %v", request, took, err)
	} else {
		logf("%s: %d in %d ms", request, resp.StatusCode, took)
	}
	return resp, err
}

// WrappedRoundTripper lets client-go reach the connections beneath.
func (t transport) WrappedRoundTripper() http.RoundTripper { return t.next }

// address is what is safe to show of a request's URL. A signed URL has its credential in the
// query, and the one that a server redirects to may have it in the path.
func address(req *http.Request) string {
	if req.Response != nil {
		return req.URL.Scheme + "://" + req.URL.Host + "/... (redirected)"
	}
	query := req.URL.Query()
	var shown []string
	for _, name := range []string{"container", "dryRun", "fieldSelector", "follow", "labelSelector", "watch"} {
		if query.Has(name) {
			shown = append(shown, name+"="+query.Get(name))
		}
	}
	bare := url.URL{Scheme: req.URL.Scheme, Host: req.URL.Host, Path: req.URL.Path}
	return strings.TrimSuffix(bare.String()+"?"+strings.Join(shown, "&"), "?")
}
