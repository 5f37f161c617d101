package kube

import (
	"context"
	"net/http"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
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
}

func (c *connection) RoundTrip(req *http.Request) (*http.Response, error) {
	if c.begun.CompareAndSwap(false, true) {
		return c.open(req, func() {})
	}
	select {
	case <-c.settled:
		return c.bare.RoundTrip(req)
	default:
	}
	var err error
	select {
	case <-req.Context().Done():
		err = req.Context().Err()
	case <-c.settled:
		// Those that waited share a failure, or an address that does not answer would cost two timeouts.
		if err = c.err; err == nil {
			return c.bare.RoundTrip(req)
		}
	}
	if req.Body != nil {
		_ = req.Body.Close()
	}
	return nil, err
}

// open sends the first request, and lets the others go as soon as it has a connection.
func (c *connection) open(req *http.Request, connected func()) (*http.Response, error) {
	ctx := httptrace.WithClientTrace(req.Context(), &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) {
		connected()
		c.settle.Do(func() { close(c.settled) })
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
