package wire

import (
	"net/http"
	"slices"
	"time"
)

// Trace is what all clients did for a while.
type Trace struct {
	Latency time.Duration `json:"latency"`
	// Connections counts those to Kubernetes, and one for each cloud service.
	Connections int `json:"connections"`
	// Requests are in the order of their arrival.
	Requests []Request `json:"requests"`
	// Starts is how long each of the sandbox's own programs took to be ready.
	Starts map[string]time.Duration `json:"starts"`

	began time.Time
}

// Request is one request, with times from the start of the trace as the server saw them.
type Request struct {
	// API is KubernetesAPI, or the name of a cloud service.
	API    string `json:"api"`
	Method string `json:"method"`
	URI    string `json:"uri"`
	// Accept and Encoding are the forms of answer that the client asked for.
	Accept   string `json:"accept,omitempty"`
	Encoding string `json:"encoding,omitempty"`
	// Stream is set for a watch or a followed log. It counts as answered once it is open.
	Stream bool `json:"stream,omitempty"`
	// Status is 0 for a request that got no answer.
	Status   int           `json:"status"`
	Bytes    int           `json:"bytes"`
	Arrived  time.Duration `json:"arrived"`
	Answered time.Duration `json:"answered"`
}

// Rounds numbers each request by the longest chain that ends in it, where each
// was sent after the answer to the one before had come back. That shows what
// waited for what if Latency is well above the time that client and server work.
func (t Trace) Rounds() []int {
	rounds := make([]int, len(t.Requests))
	for i, r := range t.Requests {
		for j, earlier := range t.Requests[:i] {
			if earlier.Status != 0 && earlier.Answered+t.Latency <= r.Arrived {
				rounds[i] = max(rounds[i], rounds[j])
			}
		}
		rounds[i]++
	}
	return rounds
}

// InSeries is the number of round trips in series, apart from those of connecting.
func (t Trace) InSeries() int { return slices.Max(append(t.Rounds(), 0)) }

// Begin starts a trace, during which a round trip takes latency. A connection
// to Kubernetes keeps the latency that it was opened with.
func (w *Wire) Begin(latency time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.trace = &Trace{Latency: latency, Starts: map[string]time.Duration{}, began: time.Now()}
	clear(w.sessions)
}

// End returns the trace that Begin started.
func (w *Wire) End() (t Trace) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.trace != nil {
		t, w.trace = *w.trace, nil
		t.Requests = slices.Clone(t.Requests) // streams may still be open
	}
	return t
}

// NoteStart records that a program which began to start then is ready now.
func (w *Wire) NoteStart(name string, began time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.trace != nil {
		w.trace.Starts[name] = time.Since(began)
	}
}

func (w *Wire) noteConnection() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.trace != nil {
		w.trace.Connections++
	}
}

func (w *Wire) traced(api string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		w.mu.Lock()
		if t := w.trace; t != nil {
			query := r.URL.Query()
			out = &tracedReply{out, w, t, len(t.Requests)}
			t.Requests = append(t.Requests, Request{
				API: api, Method: r.Method, URI: r.URL.RequestURI(),
				Accept: r.Header.Get("Accept"), Encoding: r.Header.Get("Accept-Encoding"),
				Stream: query.Has("watch") || query.Has("follow"), Arrived: time.Since(t.began),
			})
		}
		w.mu.Unlock()
		next.ServeHTTP(out, r)
	})
}

type tracedReply struct {
	http.ResponseWriter
	wire  *Wire
	trace *Trace
	index int
}

// note comes before the write, so that no client can have an answer sooner than the trace says.
func (t *tracedReply) note(status, bytes int) {
	t.wire.mu.Lock()
	defer t.wire.mu.Unlock()
	r := &t.trace.Requests[t.index]
	if r.Status == 0 || !r.Stream {
		r.Answered = time.Since(t.trace.began)
	}
	if r.Status == 0 {
		r.Status = status
	}
	r.Bytes += bytes
}

func (t *tracedReply) WriteHeader(status int) {
	t.note(status, 0)
	t.ResponseWriter.WriteHeader(status)
}

func (t *tracedReply) Write(data []byte) (int, error) {
	t.note(http.StatusOK, len(data))
	return t.ResponseWriter.Write(data)
}

// Unwrap lets a proxy flush and hijack.
func (t *tracedReply) Unwrap() http.ResponseWriter { return t.ResponseWriter }
