package wire

import (
	"bytes"
	"net"
	"net/http"
	"time"
)

// A link has room for 64 MiB under way in each direction, so that only the
// protocols' own windows limit its speed.
const packetSize, packetsUnderWay = 64 << 10, 1024

// KubernetesAPI is the API of a Request that is not to the cloud.
const KubernetesAPI = "kubernetes"

// KubernetesListener delays the bytes of each connection, so that TLS and HTTP/2
// pay for their own exchanges. TCP's handshake adds one round trip.
func (w *Wire) KubernetesListener(l net.Listener) net.Listener {
	return listener{l, func(client net.Conn) net.Conn {
		w.noteConnection()
		latency := w.latency()
		if latency == 0 {
			return client
		}
		server, far := net.Pipe()
		go carry(client, far, latency, latency/2)
		go carry(far, client, 0, latency/2)
		return server
	}}
}

// Kubernetes traces the requests that come through a KubernetesListener.
func (w *Wire) Kubernetes(next http.Handler) http.Handler { return w.traced(KubernetesAPI, next) }

// carry starts after a wait, and delivers what it reads a delay later.
func carry(from, to net.Conn, wait, delay time.Duration) {
	type packet struct {
		data []byte
		due  time.Time
	}
	packets := make(chan packet, packetsUnderWay)
	go func() {
		defer close(packets)
		time.Sleep(wait)
		for buffer := make([]byte, packetSize); ; {
			n, err := from.Read(buffer)
			if n > 0 {
				packets <- packet{bytes.Clone(buffer[:n]), time.Now().Add(delay)}
			}
			if err != nil {
				return
			}
		}
	}()
	for p := range packets {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.data) // the other direction meets the same end, and closes from
	}
	_ = to.Close()
}
