package sandbox

import (
	"context"
	"errors"
	"net"
	"sync"
)

// serviceLinks is the API server's connections to the cluster's Services, which is where webhooks are.
type serviceLinks struct {
	mu sync.Mutex
	// up ends, and its connections with it, when the Services go down.
	up   context.Context
	down context.CancelFunc
}

// set cuts the connections and refuses new ones, or lets new ones be made.
func (l *serviceLinks) set(down bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.up == nil || l.up.Err() != nil {
		l.up, l.down = context.WithCancel(context.Background())
	}
	if down {
		l.down()
	}
}

func (l *serviceLinks) dial(ctx context.Context, address string) (net.Conn, error) {
	l.mu.Lock()
	up := l.up
	l.mu.Unlock()
	if up.Err() != nil {
		return nil, errors.New("no endpoints available for service")
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return link{conn, context.AfterFunc(up, func() { _ = conn.Close() })}, nil
}

type link struct {
	net.Conn
	forget func() bool
}

func (l link) Close() error {
	l.forget()
	return l.Conn.Close()
}
