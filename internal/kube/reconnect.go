package kube

import (
	"errors"
	"net"
	"net/http"
	"path"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-dev/slipway/internal/plan"
)

// reconnecting sends a request again when the API server cannot be reached or the connection breaks,
// if that is safe. It lies under every client of a cluster, Helm's too, so no caller can forget it.
type reconnecting struct {
	next http.RoundTripper
	// answered tells an outage from a wrong address, which deserves an error at once.
	answered *atomic.Bool
}

func reconnect() func(http.RoundTripper) http.RoundTripper {
	answered := new(atomic.Bool)
	return func(next http.RoundTripper) http.RoundTripper { return reconnecting{next, answered} }
}

func (t reconnecting) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx := req.Context()
	var outage plan.Outage
	for attempt := req; ; {
		resp, err := t.next.RoundTrip(attempt)
		// A 502 is from a proxy in front of the API server. A 503 may be for good, from an add-on's API.
		if err == nil && resp.StatusCode != http.StatusBadGateway {
			t.answered.Store(true)
			return resp, nil
		}
		if ctx.Err() != nil || err != nil && !unreachable(err) || !repeatable(req, err) || !t.answered.Load() && !plan.IsPatient(ctx) {
			return resp, err
		}
		if err != nil {
			plan.Waitf(ctx, "waiting for the API server: %v", err)
		}
		if !outage.Endure(ctx, 0) {
			return resp, err
		}
		if resp != nil {
			_ = resp.Body.Close()
		}
		if attempt = req.Clone(ctx); req.GetBody != nil {
			if attempt.Body, err = req.GetBody(); err != nil {
				return nil, err
			}
		}
	}
}

// WrappedRoundTripper lets client-go find the transport underneath.
func (t reconnecting) WrappedRoundTripper() http.RoundTripper { return t.next }

// repeatable reports whether a request that ended in err does no more when it is sent twice than once.
func repeatable(req *http.Request, err error) bool {
	if req.Body != nil && req.Body != http.NoBody && req.GetBody == nil {
		return false
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return true // It was never sent.
	}
	switch {
	case path.Base(req.URL.Path) == "exec":
		return false
	case req.Method == http.MethodPost:
		return req.URL.Query().Has("dryRun")
	}
	return req.Header.Get("Content-Type") != string(types.JSONPatchType)
}
