package kube

import (
	"bytes"
	"errors"
	"io"
	"net/http"
)

// unconverted lets a read fail at once while its kind's conversion webhook is down, as it is in the middle of
// an upgrade. The API server answers 429 with a Retry-After of up to 30 s, which client-go would sit out ten
// times, although the run that is reading may be the one that is to bring the webhook up.
type unconverted struct{ next http.RoundTripper }

func (u unconverted) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := u.next.RoundTrip(req)
	if err != nil || resp.StatusCode != http.StatusTooManyRequests {
		return resp, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, 1<<20))
	if err != nil {
		return nil, err
	}
	if WebhookDown(errors.New(string(body))) {
		resp.Header.Del("Retry-After")
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return resp, nil
}

// WrappedRoundTripper lets client-go reach the connections underneath.
func (u unconverted) WrappedRoundTripper() http.RoundTripper { return u.next }
