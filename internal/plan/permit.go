package plan

import (
	"context"
	"net/http"
)

type permitKey struct{}

// WithPermit returns a context in which no write leaves a Guarded transport until permit has returned nil.
func WithPermit(ctx context.Context, permit func(context.Context) error) context.Context {
	return context.WithValue(ctx, permitKey{}, permit)
}

// Guarded has every request but a GET wait for its context's permit, if that has one.
func Guarded(next http.RoundTripper) http.RoundTripper { return guarded{next} }

type guarded struct{ next http.RoundTripper }

func (g guarded) RoundTrip(req *http.Request) (*http.Response, error) {
	if permit, ok := req.Context().Value(permitKey{}).(func(context.Context) error); ok && req.Method != http.MethodGet {
		if err := permit(req.Context()); err != nil {
			if req.Body != nil {
				_ = req.Body.Close()
			}
			return nil, err
		}
	}
	return g.next.RoundTrip(req)
}

// WrappedRoundTripper lets client-go reach the connections underneath.
func (g guarded) WrappedRoundTripper() http.RoundTripper { return g.next }
