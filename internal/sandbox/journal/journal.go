// Package journal records what clients ask of the sandbox.
package journal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"mime"
	"net/http"
	"strings"
	"sync"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"
)

// maxBody is well above the API server's limit of 3 MiB, so only uploads exceed it.
const maxBody = 8 << 20

// Entry is one line of the journal.
type Entry struct {
	API    string          `json:"api"`
	Method string          `json:"method"`
	Path   string          `json:"path"`
	Body   json.RawMessage `json:"body"`
}

// Journal writes requests as lines of JSON.
type Journal struct {
	mu  sync.Mutex
	out io.Writer
}

// New returns a journal that writes to out.
func New(out io.Writer) *Journal { return &Journal{out: out} }

// Cloud records every request on its way to next.
func (j *Journal) Cloud(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		j.record("cloud", r, peekBody(r))
		next.ServeHTTP(w, r)
	})
}

// Kubernetes records every write on its way to next, without Secrets' values.
func (j *Journal) Kubernetes(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.Method {
		case http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete:
			body := peekBody(r)
			if isSecret(r.URL.Path) && r.Method != http.MethodDelete {
				body = redact(body)
			}
			j.record("kubernetes", r, body)
		}
		next.ServeHTTP(w, r)
	})
}

func (j *Journal) record(api string, r *http.Request, body json.RawMessage) {
	url := *r.URL
	if query := url.Query(); query.Has("access_token") {
		query.Set("access_token", hidden)
		url.RawQuery = query.Encode()
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	encoder := json.NewEncoder(j.out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(Entry{API: api, Method: r.Method, Path: url.RequestURI(), Body: body}); err != nil {
		log.Printf("record %s %s: %v", r.Method, url.Path, err)
	}
}

// peekBody returns the request's body as JSON, and leaves it to be read again.
func peekBody(r *http.Request) json.RawMessage {
	body, _ := io.ReadAll(io.LimitReader(r.Body, maxBody)) // the next reader meets the same error
	if len(body) == 0 {
		return nil
	}
	r.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(body), r.Body), r.Body}
	if len(body) == maxBody {
		return quote(fmt.Sprintf("(%d MiB or more)", maxBody>>20))
	}
	media, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if converted, ok := toJSON(media, body); ok {
		return converted
	}
	if utf8.Valid(body) {
		return quote(string(body))
	}
	return quote(fmt.Sprintf("(%d bytes of %s)", len(body), media))
}

func toJSON(media string, body []byte) (json.RawMessage, bool) {
	var err error
	switch {
	case json.Valid(body):
	case strings.HasSuffix(media, "yaml"):
		body, err = yaml.YAMLToJSON(body)
	case media == runtime.ContentTypeProtobuf:
		var object runtime.Object
		if object, _, err = scheme.Codecs.UniversalDeserializer().Decode(body, nil, nil); err == nil {
			body, err = json.Marshal(object)
		}
	default:
		return nil, false
	}
	return body, err == nil
}

func quote(text string) json.RawMessage {
	quoted, _ := json.Marshal(text)
	return quoted
}
