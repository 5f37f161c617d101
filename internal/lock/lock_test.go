package lock

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/rest"

	"github.com/slipway-dev/slipway/internal/kube"
)

// server is an API server for what a real one cannot be made to do in a test: to be away for minutes.
type server struct {
	// failure, unless 0, is the status of every answer about the Lease.
	failure atomic.Int32
	// writes counts those to other objects.
	writes atomic.Int32
}

func (s *server) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	w.Header().Set("Content-Type", "application/json")
	switch {
	case !strings.Contains(r.URL.Path, "/leases"):
		s.writes.Add(1)
	case s.failure.Load() != 0:
		w.WriteHeader(int(s.failure.Load()))
	case r.Method == http.MethodGet:
		w.WriteHeader(http.StatusNotFound)
	default:
		fmt.Fprint(w, `{"apiVersion": "coordination.k8s.io/v1", "kind": "Lease"}`)
	}
	return w.Result(), nil
}

func TestAHolderWritesNothingThroughAnOutage(t *testing.T) {
	for name, tc := range map[string]struct {
		// after is the answer to a renewal once the outage is over.
		after   int32
		deleted bool
		writes  int32
	}{
		"and carries on if the lock is still its own": {writes: 1},
		"and stops if it is not":                      {after: http.StatusUnprocessableEntity},
		"and needs no lock once the cluster has gone": {after: http.StatusServiceUnavailable, deleted: true, writes: 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var s server
				var gone atomic.Bool
				client, err := kube.New("c1", &rest.Config{Host: "http://127.0.0.1", Transport: &s})
				if err != nil {
					t.Fatal(err)
				}
				ctx, l := New(t.Context(), func(context.Context) (*kube.Client, error) {
					if gone.Load() {
						return nil, nil
					}
					return client, nil
				})
				defer l.Release()
				if contended, err := l.Acquire(ctx, time.Now()); contended || err != nil {
					t.Fatalf("got %v, %v; want a lock that nobody has had", contended, err)
				}
				s.failure.Store(http.StatusServiceUnavailable)
				time.Sleep(trusted)
				written := make(chan error, 1)
				go func() {
					written <- client.Core.CoreV1().RESTClient().Delete().Resource("pods").Name("p").Do(ctx).Error()
				}()
				if time.Sleep(2 * time.Minute); s.writes.Load() != 0 || ctx.Err() != nil {
					t.Fatalf("%d writes and error %v during the outage, want none", s.writes.Load(), context.Cause(ctx))
				}
				s.failure.Store(tc.after)
				gone.Store(tc.deleted)
				if err := <-written; s.writes.Load() != tc.writes || (err == nil) != (tc.writes > 0) {
					t.Errorf("%d writes and error %v, want %d", s.writes.Load(), err, tc.writes)
				}
			})
		})
	}
}

func TestOnlyAnImpatientRunDoesWithoutAServerThatFails(t *testing.T) {
	for _, patience := range []time.Duration{0, 15 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			var s server
			s.failure.Store(http.StatusServiceUnavailable)
			client, err := kube.New("c1", &rest.Config{Host: "http://127.0.0.1", Transport: &s})
			if err != nil {
				t.Fatal(err)
			}
			ctx, l := New(t.Context(), At(client))
			defer l.Release()
			l.Patience = patience
			if _, err := l.Acquire(ctx, time.Now()); (err == nil) != (patience > 0) || errors.Is(err, context.Canceled) {
				t.Errorf("with patience %v: got %v", patience, err)
			}
		})
	}
}
