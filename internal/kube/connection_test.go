package kube

import (
	"net/http"
	"net/http/httptrace"
	"testing"
	"testing/synctest"
	"time"
)

// distant connects after a while, and keeps the last request's Accept-Encoding.
type distant struct {
	handshake time.Duration
	encoding  string
}

func (d *distant) RoundTrip(req *http.Request) (*http.Response, error) {
	if trace := httptrace.ContextClientTrace(req.Context()); trace != nil {
		time.Sleep(d.handshake)
		trace.GotConn(httptrace.GotConnInfo{})
	}
	d.encoding = req.Header.Get("Accept-Encoding")
	return &http.Response{Body: http.NoBody}, nil
}

func TestOnlyANearServerIsSparedCompression(t *testing.T) {
	for handshake, want := range map[time.Duration]string{3 * time.Millisecond: "identity", 100 * time.Millisecond: ""} {
		synctest.Test(t, func(t *testing.T) {
			server := &distant{handshake: handshake}
			c := &connection{bare: server, settled: make(chan struct{})}
			for range 2 {
				resp, err := c.RoundTrip(&http.Request{Header: http.Header{}})
				if err != nil {
					t.Fatal(err)
				}
				_ = resp.Body.Close()
			}
			if server.encoding != want {
				t.Errorf("after a handshake of %s, Accept-Encoding is %q", handshake, server.encoding)
			}
		})
	}
}
