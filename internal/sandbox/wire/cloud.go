package wire

import (
	"maps"
	"net"
	"net/http"
	"time"
)

// handshakes is the round trips of connecting: one for TCP and one for TLS 1.3.
const handshakes = 2

// session is the one HTTP/2 connection that a client would have to a service's
// host. The emulator has one address for all services and speaks plain HTTP/1.1,
// so its own connections say nothing of that cost.
type session struct {
	ready time.Time
	// carriers are the addresses of the real connections that keep it open.
	carriers map[string]bool
}

// CloudListener ends a service's session when the last connection that used it closes.
func (w *Wire) CloudListener(l net.Listener) net.Listener {
	return listener{l, func(conn net.Conn) net.Conn { return carrier{conn, w} }}
}

// Cloud delays and traces the requests that come through a CloudListener.
func (w *Wire) Cloud(serviceOf func(*http.Request) string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		service, latency := serviceOf(r), w.latency()
		time.Sleep(time.Until(w.join(service, r.RemoteAddr, latency)))
		time.Sleep(latency / 2)
		reply := &slowReply{out, latency / 2}
		defer reply.travel()
		w.traced(service, next).ServeHTTP(reply, r)
	})
}

// join returns when the service's session is, or will be, ready.
func (w *Wire) join(service, address string, latency time.Duration) time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := w.sessions[service]
	if s == nil {
		s = &session{time.Now().Add(handshakes * latency), map[string]bool{}}
		w.sessions[service] = s
		if w.trace != nil {
			w.trace.Connections++
		}
	}
	s.carriers[address] = true
	return s.ready
}

type carrier struct {
	net.Conn
	wire *Wire
}

func (c carrier) Close() error {
	c.wire.mu.Lock()
	defer c.wire.mu.Unlock()
	maps.DeleteFunc(c.wire.sessions, func(_ string, s *session) bool {
		delete(s.carriers, c.RemoteAddr().String())
		return len(s.carriers) == 0
	})
	return c.Conn.Close()
}

// slowReply holds back a reply's body. The server sends the header with it, or when the handler returns.
type slowReply struct {
	http.ResponseWriter
	delay time.Duration
}

func (s *slowReply) travel() {
	time.Sleep(s.delay)
	s.delay = 0
}

func (s *slowReply) Write(data []byte) (int, error) {
	s.travel()
	return s.ResponseWriter.Write(data)
}
