package kubelet

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"k8s.io/client-go/tools/cache"
)

// serve answers the API server's requests for logs and exec until ctx ends.
func (k *Kubelet) serve(ctx context.Context, listener net.Listener) {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", k.serveLogs)
	mux.HandleFunc("/exec/{namespace}/{pod}/{container}", k.serveExec)
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "the sandbox's nodes serve only logs and exec: there is no container to attach to or forward a port to", http.StatusNotImplemented)
	})
	server := &http.Server{
		Handler:           mux,
		ReadHeaderTimeout: time.Minute,
		TLSConfig: &tls.Config{
			Certificates: []tls.Certificate{k.opts.Cert},
			ClientCAs:    k.opts.ClientCAs,
			ClientAuth:   tls.RequireAndVerifyClientCert,
			MinVersion:   tls.VersionTLS12,
		},
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.ServeTLS(listener, "", ""); !errors.Is(err, http.ErrServerClosed) {
		slog.Error("the kubelet no longer serves logs", "error", err)
	}
}

func (k *Kubelet) serveLogs(w http.ResponseWriter, r *http.Request) {
	q, err := parseLogQuery(r.URL.Query())
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	name := cache.NewObjectName(r.PathValue("namespace"), r.PathValue("pod"))
	k.mu.Lock()
	worker := k.workers[name]
	k.mu.Unlock()
	if worker == nil {
		http.Error(w, fmt.Sprintf("pod %q does not exist", name.Name), http.StatusNotFound)
		return
	}
	log, err := worker.logOf(r.PathValue("container"), q.previous)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	var out io.Writer = w
	if q.limitBytes > 0 {
		out = &limitedWriter{w, int64(q.limitBytes)}
	}
	w.Header().Set("Content-Type", "text/plain")
	// An error means that the reader has gone or has had enough.
	_ = log.copyTo(r.Context(), out, http.NewResponseController(w).Flush, q)
}

func parseLogQuery(values url.Values) (logQuery, error) {
	var errs []error
	number := func(name string, unset int) int {
		if !values.Has(name) {
			return unset
		}
		n, err := strconv.Atoi(values.Get(name))
		errs = append(errs, err)
		return n
	}
	flag := func(name string) bool { return values.Get(name) == "true" }
	q := logQuery{
		follow: flag("follow"), previous: flag("previous"), timestamps: flag("timestamps"),
		tail: number("tailLines", -1), limitBytes: number("limitBytes", 0),
	}
	if ago := number("sinceSeconds", 0); ago > 0 {
		q.since = time.Now().Add(-time.Duration(ago) * time.Second)
	}
	if values.Has("sinceTime") {
		errs = append(errs, q.since.UnmarshalText([]byte(values.Get("sinceTime"))))
	}
	return q, errors.Join(errs...)
}

// logOf returns a container's log, or says in the kubelet's words why there is none.
func (w *worker) logOf(name string, previous bool) (*runLog, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, c := range slices.Concat(w.inits, w.mains) {
		switch {
		case c.spec.Name != name:
		case previous && c.lastLog == nil:
			return nil, fmt.Errorf("previous terminated container %q in pod %q not found", name, w.pod.Name)
		case previous:
			return c.lastLog, nil
		case c.log != nil:
			return c.log, nil
		case c.status.State.Waiting != nil:
			return nil, fmt.Errorf("container %q in pod %q is waiting to start: %s", name, w.pod.Name, c.status.State.Waiting.Reason)
		default:
			return nil, fmt.Errorf("container %q in pod %q is terminated", name, w.pod.Name)
		}
	}
	return nil, fmt.Errorf("container %q in pod %q is not available", name, w.pod.Name)
}

// limitedWriter passes on the first bytes, and then fails.
type limitedWriter struct {
	out  io.Writer
	left int64
}

func (l *limitedWriter) Write(p []byte) (int, error) {
	n, err := l.out.Write(p[:min(int64(len(p)), l.left)])
	if l.left -= int64(n); err == nil && l.left == 0 {
		err = io.ErrShortWrite
	}
	return n, err
}
