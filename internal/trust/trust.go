// Package trust says where a credential may go, and holds HTTP clients to that.
package trust

import (
	"net"
	"net/url"
	"strings"
)

// Hidden stands for a value that is not to be printed.
const Hidden = "(hidden)"

// Loopback reports whether a host, with or without a port, is this machine.
func Loopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	return name == "localhost" || net.ParseIP(name).IsLoopback()
}

// Private reports whether nobody on the way can read a request to u.
func Private(u *url.URL) bool {
	return u.Host != "" && (u.Scheme == "https" || u.Scheme == "http" && Loopback(u.Host))
}

// GoogleRegistry reports whether a registry's host is Google's, and so may have the user's token.
func GoogleRegistry(host string) bool {
	return host == "gcr.io" || strings.HasSuffix(host, ".gcr.io") || strings.HasSuffix(host, ".pkg.dev")
}

// Printable leaves out the parts of a URL where secrets go.
func Printable(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}
