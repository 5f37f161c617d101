// Package loopback hands out ports and serves HTTP on this machine's own address.
package loopback

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"time"
)

// Host is the only address that the sandbox listens on.
const Host = "127.0.0.1"

// Reserved ports lie below the range from which Linux and macOS give ports to
// outgoing connections, so none is taken by chance before its program binds it.
const firstPort, lastPort = 20000, 32000

// Address returns the address of a local port.
func Address(port int) string { return net.JoinHostPort(Host, strconv.Itoa(port)) }

// Reserve finds a free TCP port for a program that cannot be handed a listener,
// and keeps it from every other caller on the machine until ctx ends. The claim
// is the UDP port of the same number, which the kernel frees if we are killed.
func Reserve(ctx context.Context) (int, error) {
	var err error
	for range 200 {
		port := firstPort + rand.IntN(lastPort-firstPort)
		var claim net.PacketConn
		if claim, err = net.ListenPacket("udp", Address(port)); err != nil {
			continue
		}
		var probe net.Listener
		if probe, err = net.Listen("tcp", Address(port)); err != nil {
			_ = claim.Close()
			continue
		}
		context.AfterFunc(ctx, func() { _ = claim.Close() })
		return port, probe.Close()
	}
	return 0, fmt.Errorf("find a free port: %w", err)
}

// Serve serves handler on a new port until ctx ends, and returns the port. With
// a certificate it speaks TLS and HTTP/2.
func Serve(ctx context.Context, handler http.Handler, cert *tls.Certificate) (int, error) {
	return ServeThrough(ctx, func(l net.Listener) net.Listener { return l }, handler, cert)
}

// ServeThrough is Serve with a wrapper around the listener.
func ServeThrough(ctx context.Context, wrap func(net.Listener) net.Listener, handler http.Handler, cert *tls.Certificate) (int, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(Host)})
	if err != nil {
		return 0, err
	}
	ServeOn(ctx, wrap(listener), handler, cert)
	return int(listener.Addr().(*net.TCPAddr).AddrPort().Port()), nil
}

// ServeOn is Serve for a listener that the caller opened.
func ServeOn(ctx context.Context, listener net.Listener, handler http.Handler, cert *tls.Certificate) {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go func() {
		var err error
		if cert == nil {
			err = server.Serve(listener)
		} else {
			server.TLSConfig = &tls.Config{Certificates: []tls.Certificate{*cert}, MinVersion: tls.VersionTLS12}
			err = server.ServeTLS(listener, "", "")
		}
		if !errors.Is(err, http.ErrServerClosed) {
			log.Printf("serve %s: %v", listener.Addr(), err)
		}
	}()
}
