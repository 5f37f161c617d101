package manifest

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/slipway-dev/slipway/internal/trace"
	"github.com/slipway-dev/slipway/internal/trust"
)

const downloadTimeout = 2 * time.Minute

// reply is a finished download.
type reply struct {
	name    string // the URL, fit to print
	body    []byte
	noStore bool // The server forbids keeping it, or it cannot be told from one that was cut short.
}

// refusal is a failure that trying again would not change.
type refusal struct{ error }

// Fetch returns what is at a URL, which may be up to limit bytes. The mirror does not apply.
func (l Loader) Fetch(ctx context.Context, address string, limit int64) ([]byte, error) {
	l.limit = limit
	got, err := l.download(ctx, address)
	return got.body, err
}

// download fetches a URL with no credentials, and tries again for a second or
// two if the network or the server falters.
func (l Loader) download(ctx context.Context, address string) (reply, error) {
	u, err := parseURL(address)
	if err != nil {
		return reply{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, downloadTimeout, fmt.Errorf("not finished after %s", downloadTimeout))
	defer cancel()

	var got reply
	backoff := wait.Backoff{Duration: 100 * time.Millisecond, Factor: 3, Jitter: 0.5, Steps: 4}
	stopped := wait.ExponentialBackoffWithContext(ctx, backoff, func(ctx context.Context) (bool, error) {
		got, err = l.get(ctx, u)
		return err == nil || !transient(err), nil
	})
	if ctx.Err() != nil && (err != nil || stopped != nil) {
		err = context.Cause(ctx)
	}
	if err != nil {
		return reply{}, fmt.Errorf("download %s: %w", trust.Printable(u), err)
	}
	return got, nil
}

func (l Loader) get(ctx context.Context, u *url.URL) (reply, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return reply{}, refusal{err}
	}
	client := http.Client{Transport: trace.Transport("download", cmp.Or(l.transport, http.DefaultTransport)), CheckRedirect: checkRedirect}
	response, err := client.Do(request)
	if err != nil {
		return reply{}, withoutURL(err)
	}
	defer func() { _ = response.Body.Close() }()

	if status := response.StatusCode; status != http.StatusOK {
		err := fmt.Errorf("%d %s", status, http.StatusText(status))
		// A server's error may repeat the query, and so its signature.
		if u.RawQuery == "" && response.Request.URL.RawQuery == "" {
			start, _ := io.ReadAll(io.LimitReader(response.Body, 300)) // the status is the error; this only adds to it
			err = fmt.Errorf("%w: %q", err, strings.Join(strings.Fields(string(start)), " "))
		}
		if status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout {
			return reply{}, err
		}
		return reply{}, refusal{err}
	}
	limit := cmp.Or(l.limit, MaxSize)
	if response.ContentLength > limit {
		return reply{}, refusal{TooLarge(limit)}
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, limit+1))
	if err != nil {
		return reply{}, err
	}
	if int64(len(body)) > limit {
		return reply{}, refusal{TooLarge(limit)}
	}
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") && strings.HasPrefix(http.DetectContentType(body), "text/html") {
		return reply{}, refusal{errors.New("this is a web page; use the address of the raw file")}
	}
	cacheControl := strings.ToLower(strings.Join(response.Header.Values("Cache-Control"), ","))
	// A body that ends only with its connection looks whole however much of it came. Gzip marks its own end.
	framed := response.ContentLength >= 0 || len(response.TransferEncoding) > 0 || response.ProtoMajor >= 2 || response.Uncompressed
	return reply{name: trust.Printable(u), body: body, noStore: !framed || strings.Contains(cacheControl, "no-store")}, nil
}

func transient(err error) bool {
	_, refused := errors.AsType[refusal](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	dns, isDNS := errors.AsType[*net.DNSError](err)
	return !refused && !untrusted && (!isDNS || !dns.IsNotFound)
}

func checkRedirect(next *http.Request, via []*http.Request) error {
	// A signed URL's query is a credential, and Referer would pass it on.
	next.Header.Del("Referer")
	err := checkURL(next.URL)
	switch {
	case len(via) >= trust.MaxRedirects:
		err = fmt.Errorf("more than %d redirects", trust.MaxRedirects)
	case via[len(via)-1].URL.Scheme == "https" && next.URL.Scheme != "https":
		err = errors.New("a redirect may not leave https")
	}
	if err != nil {
		return refusal{fmt.Errorf("redirected to %s: %w", trust.Printable(next.URL), err)}
	}
	return nil
}

func parseURL(address string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil {
		// The parser's reason quotes part of the URL, and an unescaped password is the usual cause.
		return nil, &Error{Err: errors.New("the URL is not valid; check its port and its % escapes, and leave out any user or password")}
	}
	if err := checkURL(u); err != nil {
		return nil, &Error{Origin: Origin{File: trust.Printable(u)}, Err: err}
	}
	return u, nil
}

func checkURL(u *url.URL) error {
	switch {
	case u.User != nil:
		return errors.New("a URL may not hold credentials; download the file and give its path")
	case trust.Private(u):
		return nil
	default:
		return errors.New("a URL must start with https:// and a host")
	}
}

// withoutURL drops the whole URL that net/url and net/http put in their errors.
func withoutURL(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err
	}
	return err
}
