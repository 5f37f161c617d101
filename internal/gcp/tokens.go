package gcp

import (
	"net/http"
	"sync"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
)

// tokens renews itself when its token runs out, and also when a server turns the token down
// before then, as happens with a wrong clock, a revoked session or a new login.
type tokens struct {
	// find reads the credentials afresh. It is nil for a token that cannot be renewed.
	find func() (*google.Credentials, error)

	mu      sync.Mutex
	source  oauth2.TokenSource
	current *oauth2.Token
}

func (t *tokens) Token() (token *oauth2.Token, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.current, err = t.source.Token()
	return t.current, classify(err)
}

// renew reports whether there may be a better token than the one that was turned down.
// Of many requests that meet the same refusal, only the first costs a new token.
func (t *tokens) renew(refused *oauth2.Token) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.find == nil || t.current == nil || t.current.AccessToken != refused.AccessToken {
		return t.find != nil
	}
	creds, err := t.find()
	if err == nil {
		t.source, t.current = creds.TokenSource, nil
	}
	return err == nil
}

// sign gives next's requests the token.
func (t *tokens) sign(next http.RoundTripper) http.RoundTripper { return signer{t, next} }

type signer struct {
	tokens *tokens
	next   http.RoundTripper
}

// RoundTrip repeats a request that gets a 401 with a new token. Such a request had no effect, whatever it was.
func (s signer) RoundTrip(req *http.Request) (*http.Response, error) {
	const renewals = 2
	for attempt := 0; ; attempt++ {
		signed := req.Clone(req.Context())
		token, err := s.tokens.Token()
		if err == nil && attempt > 0 && req.GetBody != nil {
			signed.Body, err = req.GetBody()
		}
		if err != nil {
			if req.Body != nil {
				_ = req.Body.Close()
			}
			return nil, err
		}
		token.SetAuthHeader(signed)
		resp, err := s.next.RoundTrip(signed)
		spent := req.Body != nil && req.Body != http.NoBody && req.GetBody == nil
		if err != nil || resp.StatusCode != http.StatusUnauthorized || attempt == renewals || !s.tokens.renew(token) || spent {
			return resp, err
		}
		_ = resp.Body.Close()
	}
}

// WrappedRoundTripper lets client-go find the transport underneath.
func (s signer) WrappedRoundTripper() http.RoundTripper { return s.next }
