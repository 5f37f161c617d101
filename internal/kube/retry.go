package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	utilnet "k8s.io/apimachinery/pkg/util/net"

	"github.com/slipway-dev/slipway/internal/plan"
)

// kindLimit is how long a kind may take to be served once its definition is written.
const kindLimit = time.Minute

// Retry calls do, which must be safe to repeat, until it succeeds or fails in a way that waiting cannot mend.
func Retry(ctx context.Context, do func() error) error {
	started, renewals := time.Now(), 0
	var last error
	err := plan.Poll(ctx, 250*time.Millisecond, func() (bool, error) {
		err := do()
		if ctx.Err() != nil {
			return err == nil, nil
		}
		last = err
		switch waited := time.Since(started); {
		case meta.IsNoMatchError(err) && waited < kindLimit:
			plan.Waitf(ctx, "waiting for a definition to be served")
		case apierrors.IsUnauthorized(err) && renewals < 2:
			renewals++ // A 401 has a kubeconfig's plugin renew the token, for the next request.
		case WebhookDown(err) && waited < plan.OutageLimit:
			plan.Waitf(ctx, "waiting for a webhook to answer")
		case (transient(err) || unreachable(err)) && waited < plan.OutageLimit:
			plan.Waitf(ctx, "waiting for the API server: %v", err)
		default:
			return true, err
		}
		return false, nil
	})
	if ctx.Err() != nil && err != nil && last != nil {
		return fmt.Errorf("%w; the last answer was: %w", context.Cause(ctx), last)
	}
	return err
}

// WebhookDown reports whether a request failed because an admission or conversion webhook
// did not answer, as opposed to answering no. The API server tells the two apart only in words.
func WebhookDown(err error) bool {
	return err != nil && (strings.Contains(err.Error(), "failed calling webhook") || strings.Contains(err.Error(), "conversion webhook for"))
}

// transient reports whether the API server answered that it cannot serve the request just now.
func transient(err error) bool {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return false
	}
	switch status.Status().Code {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	// Other 500s are final: a patch that does not fit the schema is one.
	return WebhookDown(err) || apierrors.IsServerTimeout(err) || strings.Contains(err.Error(), "etcdserver:")
}

// unreachable reports whether a request got no answer, or only part of one, for a reason that may pass.
func unreachable(err error) bool {
	if err == nil {
		return false
	}
	// A "remote error" is the server's refusal of our certificate.
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Op != "remote error"
	}
	// The source of tokens says so of its own failures.
	if passing, ok := errors.AsType[interface {
		error
		Temporary() bool
	}](err); ok && passing.Temporary() {
		return true
	}
	return utilnet.IsProbableEOF(err) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || utilnet.IsHTTP2ConnectionLost(err) ||
		utilnet.IsTimeout(err) || strings.Contains(err.Error(), "stream error: stream ID")
}
