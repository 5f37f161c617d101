package e2e

import (
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/slipway-dev/slipway/internal/testkit"
)

// goSettings lets a sandbox build its components with the caller's toolchain and caches, although HOME differs.
var goSettings = sync.OnceValues(func() (map[string]string, error) {
	out, err := exec.Command("go", "env", "-json", "GOCACHE", "GOENV", "GOFLAGS", "GOMODCACHE", "GOPATH", "GOPROXY", "GOSUMDB", "GOTOOLCHAIN").Output()
	if err != nil {
		return nil, err
	}
	var settings map[string]string
	return settings, json.Unmarshal(out, &settings)
})

// environment isolates a test from the user's settings and credentials. Without the
// sandbox's variables slipway finds a credentials file that is missing, and so asks nobody.
func environment(t testing.TB, dir string) []string {
	t.Helper()
	cache, err := os.UserCacheDir()
	if err != nil {
		t.Fatal(err)
	}
	settings, err := goSettings()
	if err != nil {
		t.Fatal(err)
	}
	home := filepath.Join(dir, "home")
	if runtime.GOOS == "darwin" { // There the cache folder follows HOME alone.
		library := filepath.Join(home, "Library")
		if err := errors.Join(os.MkdirAll(library, 0o700), os.Symlink(cache, filepath.Join(library, "Caches"))); err != nil {
			t.Fatal(err)
		}
	}
	vars := []string{
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + home,
		"XDG_CACHE_HOME=" + cache,
		"SLIPWAY_HOME=" + filepath.Join(home, "slipway"),
		"KUBECONFIG=" + filepath.Join(home, "kubeconfig"),
		"GOOGLE_APPLICATION_CREDENTIALS=" + filepath.Join(home, "no-credentials.json"),
		"REPO=" + testkit.Root(),
		"REFERENCE=" + filepath.Join(testkit.Root(), "..", "shared", "reference"),
	}
	for key, value := range settings {
		vars = append(vars, key+"="+value)
	}
	for _, key := range []string{"SLIPWAY_SANDBOX_BIN", "GORACE", "HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR"} {
		if value, ok := os.LookupEnv(key); ok {
			vars = append(vars, key+"="+value)
		}
	}
	return vars
}

func stopSandbox(t testing.TB, vars []string) {
	t.Helper()
	down := exec.Command("slipway", "sandbox", "down")
	down.Env = vars
	if out, err := down.CombinedOutput(); err != nil {
		t.Errorf("sandbox down: %v\n%s", err, out)
	}
}

// request is a line of `slipway sandbox requests`.
type request struct {
	API, Method, Path string
	Body              json.RawMessage
}

func (r request) writes() bool {
	path, query, _ := strings.Cut(r.Path, "?")
	return r.Method != http.MethodGet && !strings.Contains(query, "dryRun=All") && !strings.HasSuffix(path, "/wait") && !strings.HasSuffix(path, ":getIamPolicy")
}

// writesIn returns the requests of a log that change something.
func writesIn(log string) ([]request, error) {
	var writes []request
	for dec := json.NewDecoder(strings.NewReader(log)); dec.More(); {
		var r request
		if err := dec.Decode(&r); err != nil {
			return nil, err
		}
		if r.writes() {
			writes = append(writes, r)
		}
	}
	return writes, nil
}
