package sandbox

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/slipway-dev/slipway/internal/sandbox/cloud"
	"github.com/slipway-dev/slipway/internal/sandbox/components"
	"github.com/slipway-dev/slipway/internal/sandbox/journal"
	"github.com/slipway-dev/slipway/internal/sandbox/loopback"
	"github.com/slipway-dev/slipway/internal/sandbox/mirror"
	"github.com/slipway-dev/slipway/internal/sandbox/registry"
	"github.com/slipway-dev/slipway/internal/sandbox/wire"
)

// The daemon's own API, which shares the emulator's port and token.
const (
	contentsPath   = "/_sandbox/contents"
	reservePath    = "/_sandbox/reserve"
	faultPath      = "/_sandbox/fault"
	freezePath     = "/_sandbox/freeze"
	beginTracePath = "/_sandbox/trace/begin"
	endTracePath   = "/_sandbox/trace/end"
)

const readyWord = "ready\n"

// orders is what Up tells a new daemon.
type orders struct {
	Options    Options        `json:"options"`
	Components components.Set `json:"components"`
}

type contents struct {
	Resources []cloud.Resource `json:"resources"`
	Problems  []string         `json:"problems"`
	Strikes   []cloud.Strike   `json:"strikes"`
}

type daemon struct {
	token    string
	cloud    *cloud.Server
	clusters *clusters
}

// Serve is the daemon that Up starts: in and out lead to Up, and the working
// folder is the sandbox's. All its paths are relative to that folder, which
// keeps those of sockets short. It runs until ctx ends or the folder is deleted.
func Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	var o orders
	if err := json.NewDecoder(in).Decode(&o); err != nil {
		return fmt.Errorf("only `slipway sandbox up` starts the daemon: %w", err)
	}
	lock := flock.New(lockFile, flock.SetFlag(os.O_RDONLY))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if o.Options.Attached {
		dir, err := filepath.Abs(".")
		if err != nil {
			return err
		}
		defer func() { _ = remove(dir) }()
		go func() {
			_, _ = io.Copy(io.Discard, in)
			stop()
		}()
	}
	return serve(ctx, o, out)
}

func serve(ctx context.Context, o orders, out io.Writer) error {
	requests, err := os.OpenFile(journalFile, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = requests.Close() }()
	record, network := journal.New(requests), wire.New(seconds(o.Options.LatencySeconds))

	d := &daemon{token: "sandbox-" + rand.Text()}
	images, err := registry.New("registry", d.token)
	if err != nil {
		return err
	}
	upstream := http.NewServeMux()
	upstream.Handle("/", mirror.New(o.Components))
	upstream.Handle("/v2/", images)
	mirrorPort, err := loopback.Serve(ctx, upstream, nil)
	if err != nil {
		return err
	}
	d.clusters = &clusters{orders: o, token: d.token, registry: loopback.Address(mirrorPort), journal: record, wire: network, running: map[cloud.ClusterRef]*cluster{}}
	defer d.clusters.stopAll()
	d.cloud, err = cloud.New(cloud.Options{
		DiscoveryDir: o.Components.DiscoveryDir(),
		Token:        d.token,
		OpDuration:   seconds(o.Options.OpSeconds),
		Registry:     d.clusters.registry,
		Backend:      d.clusters,
	})
	if err != nil {
		return err
	}
	defer d.cloud.Close()
	d.clusters.cloud = d.cloud

	mux := http.NewServeMux()
	mux.Handle("/", network.Cloud(d.cloud.ServiceOf, record.Cloud(d.cloud)))
	mux.Handle(contentsPath, control(d.token, func(context.Context, struct{}) (any, error) {
		return contents{d.cloud.Inventory(), d.clusters.problems(), d.cloud.Strikes()}, nil
	}))
	mux.Handle(reservePath, control(d.token, func(_ context.Context, r cloud.Reservation) (any, error) {
		return nil, d.cloud.Reserve(r)
	}))
	mux.Handle(faultPath, control(d.token, func(ctx context.Context, f Fault) (any, error) {
		return nil, d.inject(ctx, f)
	}))
	mux.Handle(freezePath, control(d.token, d.clusters.freeze))
	mux.Handle(beginTracePath, control(d.token, func(_ context.Context, latency time.Duration) (any, error) {
		network.Begin(latency)
		return nil, nil
	}))
	mux.Handle(endTracePath, control(d.token, func(context.Context, struct{}) (any, error) { return network.End(), nil }))
	cloudPort, err := loopback.ServeThrough(ctx, network.CloudListener, mux, nil)
	if err != nil {
		return err
	}
	if err := publish(state{
		PID: os.Getpid(), Token: d.token, Options: o.Options,
		CloudURL: "http://" + loopback.Address(cloudPort), MirrorURL: "http://" + loopback.Address(mirrorPort),
	}); err != nil {
		return err
	}
	if _, err := io.WriteString(out, readyWord); err != nil {
		return err
	}

	// With its folder gone, nothing could find this daemon to stop it.
	_ = wait.PollUntilContextCancel(ctx, time.Second, false, func(context.Context) (bool, error) {
		_, err := os.Stat(stateFile)
		return errors.Is(err, os.ErrNotExist), nil
	})
	return nil
}

func publish(s state) error {
	text, err := json.Marshal(s)
	if err != nil {
		return err
	}
	if err := os.WriteFile(stateFile+".new", text, 0o600); err != nil {
		return err
	}
	return os.Rename(stateFile+".new", stateFile)
}

// control serves one call of the daemon's own API.
func control[In any](token string, call func(context.Context, In) (any, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) != 1 {
			http.Error(w, "this needs the sandbox's token", http.StatusUnauthorized)
			return
		}
		var in In
		var out any
		err := json.NewDecoder(r.Body).Decode(&in)
		if err == nil {
			out, err = call(r.Context(), in)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		_ = json.NewEncoder(w).Encode(out)
	})
}
