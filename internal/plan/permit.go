package plan

import (
	"context"
	"net/http"
)

type permitKey struct{}

// WithPermit returns a context whose Permit is permit.
func WithPermit(ctx context.Context, permit func(context.Context) error) context.Context {
	return context.WithValue(ctx, permitKey{}, permit)
}

// Permit waits until the work that ctx belongs to may change things.
func Permit(ctx context.Context) error {
	if permit, ok := ctx.Value(permitKey{}).(func(context.Context) error); ok {
		return permit(ctx)
	}
	return nil
}

// Guarded has every request but a GET wait for its context's Permit.
func Guarded(next http.RoundTripper) http.RoundTripper { return guarded{next} }

type guarded struct{ next http.RoundTripper }

func (g guarded) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method != http.MethodGet {
		if err := Permit(req.Context()); err != nil {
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
