package controlplane

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Mishap is what can befall a client's request to the API server.
type Mishap int

// The mishaps.
const (
	// Expired is a 401.
	Expired Mishap = iota + 1
	// Throttled is a 429 with Retry-After.
	Throttled
	// Unavailable is a 503.
	Unavailable
	// Dropped lets a write take effect, and loses its reply.
	Dropped
)

type fault struct {
	mishap Mishap
	match  string
	count  int
}

// faults is what has been arranged to go wrong between clients and the API server.
type faults struct {
	mu      sync.Mutex
	waiting []*fault
	streams map[*http.Request]context.CancelFunc
}

// Arrange has a mishap befall count requests that have match in their "METHOD path". A negative count lasts until ClearFaults.
func (p *Plane) Arrange(m Mishap, match string, count int) {
	p.faults.mu.Lock()
	defer p.faults.mu.Unlock()
	p.faults.waiting = append(p.faults.waiting, &fault{m, match, count})
}

// ClearFaults removes the mishaps that have yet to befall.
func (p *Plane) ClearFaults() {
	p.faults.mu.Lock()
	defer p.faults.mu.Unlock()
	p.faults.waiting = nil
}

// BreakStreams cuts the clients' watches and followed logs that have match in their path.
func (p *Plane) BreakStreams(match string) error {
	p.faults.mu.Lock()
	defer p.faults.mu.Unlock()
	err := errors.New("no client has such a watch or log open")
	for r, cut := range p.faults.streams {
		if strings.Contains(r.URL.Path, match) {
			cut()
			err = nil
		}
	}
	return err
}

// RestartAPIServer kills the API server, and returns when a new one is ready.
func (p *Plane) RestartAPIServer(ctx context.Context) error {
	back := make(chan struct{})
	select {
	case p.restarts <- back:
		<-back
		return p.await("the API server", p.apiServerReady)
	case <-p.life.Done():
		return p.Err()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// keepAPIServer is keep for the one program that may be restarted.
func (p *Plane) keepAPIServer(prog program) {
	p.restarts = make(chan chan struct{})
	p.running.Go(func() {
		for p.life.Err() == nil {
			ctx, kill := context.WithCancel(p.life)
			var running sync.WaitGroup
			running.Go(func() { p.run(ctx, prog) })
			asked := make(chan struct{})
			select {
			case asked = <-p.restarts:
			case <-p.life.Done():
			}
			kill()
			running.Wait()
			close(asked)
		}
	})
}

func (f *faults) next(r *http.Request) Mishap {
	f.mu.Lock()
	defer f.mu.Unlock()
	writes := r.Method != http.MethodGet && !r.URL.Query().Has("dryRun")
	for i, w := range f.waiting {
		if strings.Contains(r.Method+" "+r.URL.Path, w.match) && (writes || w.mishap != Dropped) {
			if w.count--; w.count == 0 {
				f.waiting = slices.Delete(f.waiting, i, i+1)
			}
			return w.mishap
		}
	}
	return 0
}

// open lets BreakStreams end a request, until done is called.
func (f *faults) open(r *http.Request) (_ *http.Request, done func()) {
	ctx, cut := context.WithCancel(r.Context())
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.streams == nil {
		f.streams = map[*http.Request]context.CancelFunc{}
	}
	f.streams[r] = cut
	return r.WithContext(ctx), func() {
		cut()
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.streams, r)
	}
}

// befall puts the faults in front of next.
func (f *faults) befall(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch f.next(r) {
		case Expired:
			refuse(w, apierrors.NewUnauthorized("Unauthorized"))
		case Throttled:
			w.Header().Set("Retry-After", "1")
			refuse(w, apierrors.NewTooManyRequests("Too many requests, please try again later.", 1))
		case Unavailable:
			refuse(w, apierrors.NewServiceUnavailable("the server is currently unable to handle the request"))
		case Dropped:
			next.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		default:
			if query := r.URL.Query(); query.Get("watch") == "true" || query.Get("follow") == "true" {
				var done func()
				r, done = f.open(r)
				defer done()
			}
			next.ServeHTTP(w, r)
		}
	})
}

func refuse(w http.ResponseWriter, err *apierrors.StatusError) {
	status := err.Status()
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(int(status.Code))
	_ = json.NewEncoder(w).Encode(status) // a client that has gone needs no answer
}
