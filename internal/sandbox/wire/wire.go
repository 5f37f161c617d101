// Package wire is the network between the sandbox and its clients. It puts a
// distance between them, and traces what crosses it.
package wire

import (
	"net"
	"sync"
	"time"
)

// Wire is safe for concurrent use.
type Wire struct {
	standing time.Duration

	mu       sync.Mutex
	trace    *Trace // nil unless one is being taken
	sessions map[string]*session
}

// New returns a wire on which a round trip takes latency.
func New(latency time.Duration) *Wire {
	return &Wire{standing: latency, sessions: map[string]*session{}}
}

// latency is the time of a round trip now.
func (w *Wire) latency() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.trace != nil {
		return w.trace.Latency
	}
	return w.standing
}

// listener passes each new connection through a function.
type listener struct {
	net.Listener
	wrap func(net.Conn) net.Conn
}

func (l listener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return l.wrap(conn), nil
}
