package kube

import (
	"context"
	"net/http"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
	"time"
)

// connection holds requests back while the first one connects, so that they share its HTTP/2
// connection. Left alone, net/http makes a handshake for each and then throws all but one away.
type connection struct {
	// bare is the transport below all that adds a token.
	bare    http.RoundTripper
	begun   atomic.Bool
	settle  sync.Once
	settled chan struct{}
	// err is why the first request could not connect.
	err error
	// near says that the handshake took less than nearby.
	near bool
}

// nearby is a handshake of two round trips and its arithmetic, within one data centre or region.
// There the network outruns gzip, which doubles the cost of a list of nodes at both ends.
const nearby = 10 * time.Millisecond

func (c *connection) RoundTrip(req *http.Request) (*http.Response, error) {
	if c.begun.CompareAndSwap(false, true) {
		return c.open(req, func() {})
	}
	select {
	case <-c.settled:
		return c.send(req)
	default:
	}
	var err error
	select {
	case <-req.Context().Done():
		err = req.Context().Err()
	case <-c.settled:
		// Those that waited share a failure, or an address that does not answer would cost two timeouts.
		if err = c.err; err == nil {
			return c.send(req)
		}
	}
	if req.Body != nil {
		_ = req.Body.Close()
	}
	return nil, err
}

func (c *connection) send(req *http.Request) (*http.Response, error) {
	if c.near {
		req = req.Clone(req.Context())
		req.Header.Set("Accept-Encoding", "identity")
	}
	return c.bare.RoundTrip(req)
}

// open sends the first request, and lets the others go as soon as it has a connection.
func (c *connection) open(req *http.Request, connected func()) (*http.Response, error) {
	started := time.Now()
	ctx := httptrace.WithClientTrace(req.Context(), &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) {
		connected()
		c.settle.Do(func() {
			c.near = !got.Reused && time.Since(started) < nearby
			close(c.settled)
		})
	}})
	resp, err := c.bare.RoundTrip(req.WithContext(ctx))
	c.settle.Do(func() {
		if ctx.Err() == nil {
			c.err = err
		}
		close(c.settled)
	})
	return resp, err
}

// WrappedRoundTripper lets client-go find the TLS settings and close idle connections.
func (c *connection) WrappedRoundTripper() http.RoundTripper { return c.bare }

// Dial starts to open the client's connection, and returns at once. It sends no token, so the server
// need not be trusted yet: net/http connects only for a request, and this one is dropped once it has.
func (c *Client) Dial(ctx context.Context) {
	if !c.connection.begun.CompareAndSwap(false, true) {
		return
	}
	req := &http.Request{Method: http.MethodHead, URL: c.Core.Discovery().RESTClient().Get().AbsPath("/livez").URL(), Header: http.Header{}}
	go func() {
		ctx, drop := context.WithCancel(ctx)
		defer drop()
		if resp, err := c.connection.open(req.WithContext(ctx), drop); err == nil {
			_ = resp.Body.Close()
		}
	}()
}
