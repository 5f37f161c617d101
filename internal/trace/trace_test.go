package trace

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
)

func TestEveryRequestIsShownWithNoSecret(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/blob":
			http.Redirect(w, r, "/downloads/SECRET?signature=SECRET", http.StatusFound)
		case "/drop":
			panic(http.ErrAbortHandler)
		}
		fmt.Fprint(w, "SECRET")
	}))
	defer server.Close()
	var log strings.Builder
	ctx := To(t.Context(), func(format string, args ...any) { fmt.Fprintf(&log, format+"\n", args...) })
	client := http.Client{Transport: Transport("test", server.Client().Transport)}
	for _, path := range []string{"/pods?watch=true&token=SECRET&labelSelector=a%3Db", "/blob", "/drop"} {
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.Replace(server.URL, "//", "//me:SECRET@", 1)+path, strings.NewReader("SECRET"))
		if err != nil {
			t.Fatal(err)
		}
		req.Header.Set("Authorization", "Bearer SECRET")
		if resp, err := client.Do(req); err == nil {
			resp.Body.Close()
		}
	}
	const want = `test: POST URL/pods?labelSelector=a=b&watch=true: 200 in N ms
test: POST URL/blob: 302 in N ms
test: GET URL/... (redirected): 200 in N ms
test: POST URL/drop: failed after N ms
`
	got := regexp.MustCompile(`\d+ ms.*`).ReplaceAllString(strings.ReplaceAll(log.String(), server.URL, "URL"), "N ms")
	if got != want || strings.Contains(log.String(), "SECRET") {
		t.Errorf("got\n%swant\n%s", &log, want)
	}
}
