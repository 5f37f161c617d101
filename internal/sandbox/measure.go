package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-dev/slipway/internal/sandbox/controlplane"
	"github.com/slipway-dev/slipway/internal/sandbox/kubelet"
	"github.com/slipway-dev/slipway/internal/sandbox/wire"
)

// Trace returns what clients ask of the sandbox while run runs. For that long a round trip takes latency.
func (s *Sandbox) Trace(ctx context.Context, latency time.Duration, run func() error) (t wire.Trace, err error) {
	if err := s.call(ctx, beginTracePath, latency, nil); err != nil {
		return t, err
	}
	err = run()
	return t, errors.Join(err, s.call(context.WithoutCancel(ctx), endTracePath, nil, &t))
}

// Freeze stops for good all of a cluster but etcd and the API server, so that
// objects stay as they are stored. It returns the ways in that no trace sees.
func (s *Sandbox) Freeze(ctx context.Context, cluster string) (doors controlplane.Doors, err error) {
	err = s.call(ctx, freezePath, cluster, &doors)
	doors.Kubeconfig, doors.EtcdSocket = filepath.Join(s.dir, doors.Kubeconfig), filepath.Join(s.dir, doors.EtcdSocket)
	return doors, err
}

// Boot names the start of a control plane in a trace. The other starts are those of controllers.
const Boot = "control plane"

// timedRuntime notes how long each controller takes to start.
type timedRuntime struct {
	kubelet.Runtime
	wire *wire.Wire
}

func (t timedRuntime) Run(ctx context.Context, pod *corev1.Pod, logs io.Writer, ready func()) error {
	began := time.Now()
	return t.Runtime.Run(ctx, pod, logs, func() {
		t.wire.NoteStart(pod.Namespace, began)
		ready()
	})
}

func (cs *clusters) freeze(_ context.Context, name string) (any, error) {
	for ref, c := range cs.all() {
		if ref.Name == name {
			doors := c.plane.Freeze()
			c.stopNodes()
			c.kubelet.Wait()
			return doors, nil
		}
	}
	return nil, fmt.Errorf("cluster %s is not running", name)
}
