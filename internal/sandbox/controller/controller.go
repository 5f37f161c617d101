// Package controller runs the real Kueue and JobSet controllers as local
// processes on behalf of their pods, and routes Service traffic to them.
package controller

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/slipway-dev/slipway/internal/sandbox/components"
	"github.com/slipway-dev/slipway/internal/sandbox/controlplane"
	"github.com/slipway-dev/slipway/internal/sandbox/loopback"
	"github.com/slipway-dev/slipway/internal/sandbox/proc"
)

const (
	pollInterval = 50 * time.Millisecond
	// stopGrace lets a controller answer the webhook calls that are under way.
	stopGrace = 2 * time.Second
)

// Runtime is the container runtime for controllers' pods in one cluster.
type Runtime struct {
	components components.Set
	plane      *controlplane.Plane
	client     kubernetes.Interface
	dir        string

	mu      sync.Mutex
	serving []*instance // ready, oldest first
}

// New returns a runtime that keeps the controllers' files under dir.
func New(set components.Set, plane *controlplane.Plane, dir string) (*Runtime, error) {
	client, err := kubernetes.NewForConfig(plane.Config)
	if err != nil {
		return nil, err
	}
	return &Runtime{components: set, plane: plane, client: client, dir: dir}, os.MkdirAll(dir, 0o700)
}

// instance is one run of a controller.
type instance struct {
	*Runtime
	pod       *corev1.Pod
	container *corev1.Container
	logs      io.Writer
	// root is the process's working folder, and stands for the container's files.
	root string
	args []string
	// ports leads from the ports that the container would open to the local ones.
	ports map[int32]int
	// health is the address of the process's probes.
	health string
	lease  metav1.ObjectMeta
}

// identify finds the pod's controller by its image, in whichever registry.
func identify(pod *corev1.Pod) (container *corev1.Container, release components.Release, version string) {
	for i, c := range pod.Spec.Containers {
		reference, _, _ := strings.Cut(c.Image, "@")
		name, tag, _ := strings.Cut(path.Base(reference), ":")
		if found, ok := components.FindRelease(name); ok {
			return &pod.Spec.Containers[i], found, tag
		}
	}
	return nil, components.Release{}, ""
}

// Claims reports whether the pod is Kueue's or JobSet's, of any version.
func (*Runtime) Claims(pod *corev1.Pod) bool {
	container, _, _ := identify(pod)
	return container != nil && pod.Spec.RestartPolicy == corev1.RestartPolicyAlways
}

// Run runs the pod's controller until it exits or ctx ends, and calls ready once
// its webhooks answer. A version that the sandbox lacks never becomes ready.
func (r *Runtime) Run(ctx context.Context, pod *corev1.Pod, logs io.Writer, ready func()) error {
	container, release, version := identify(pod)
	in := &instance{Runtime: r, pod: pod, container: container, logs: logs, ports: map[int32]int{}}
	if !release.Covers(version) {
		in.note("no controller was started for %s: the sandbox has only %s", container.Image, release.Coverage())
		<-ctx.Done()
		return nil
	}
	in.note("running %s %s for %s", release.Name, release.Built(), container.Image)

	running, stop := context.WithCancel(ctx)
	defer stop()
	var err error
	if in.root, err = os.MkdirTemp(r.dir, release.Name+"-"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(in.root) }()
	if err = in.prepare(running, release); err == nil {
		err = in.run(running, release, ready)
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// note adds a line of the sandbox's own to the pod's log.
func (in *instance) note(format string, args ...any) {
	_, _ = fmt.Fprintf(in.logs, "sandbox: "+format+"\n", args...)
}

func (in *instance) path(name string) string { return filepath.Join(in.root, name) }

func (in *instance) run(ctx context.Context, release components.Release, ready func()) error {
	cmd := exec.Command(in.components.Program(release.Name), in.args...)
	cmd.Dir = in.root
	cmd.Env = []string{}
	for _, variable := range in.container.Env {
		if variable.ValueFrom == nil {
			cmd.Env = append(cmd.Env, variable.Name+"="+variable.Value)
		}
	}
	cmd.Stdout, cmd.Stderr = in.logs, in.logs
	process, err := proc.Start(cmd)
	if err != nil {
		return err
	}
	defer in.releaseLease()
	// With the API server gone, there is nothing left to finish.
	defer context.AfterFunc(in.plane.Context(), func() { process.Kill() })()
	defer process.Stop(stopGrace)

	alive, exited := context.WithCancel(ctx)
	go func() {
		process.Wait()
		exited()
	}()
	if wait.PollUntilContextCancel(alive, pollInterval, false, in.probe) == nil {
		defer in.route()()
		ready()
	}
	<-alive.Done()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("%s exited with status %d", release.Name, process.Wait())
}

func (in *instance) probe(ctx context.Context) (bool, error) {
	// Kueue holds the port for a while before it answers on it.
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+in.health+"/readyz", nil)
	if err != nil {
		return false, err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false, nil // not listening yet
	}
	_ = response.Body.Close()
	return response.StatusCode == http.StatusOK, nil
}

// releaseLease spares the next controller the wait for a dead leader's lease to
// run out. If the leader is another replica, it makes the lease again.
func (in *instance) releaseLease() {
	ctx, cancel := context.WithTimeout(in.plane.Context(), stopGrace)
	defer cancel()
	_ = in.client.CoordinationV1().Leases(in.lease.Namespace).Delete(ctx, in.lease.Name, metav1.DeleteOptions{})
}

// listen returns the local port that stands for one of the container's.
func (in *instance) listen(ctx context.Context, containerPort int32) (int, error) {
	port, err := loopback.Reserve(ctx)
	in.ports[containerPort] = port
	return port, err
}
