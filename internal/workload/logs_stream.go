package workload

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/plan"
)

// lastReads is how often the log of a container that has ended is asked for, if it does not come whole.
const lastReads = 5

// stream follows one run of a container. Proxies and kubelets cut long streams, some as if at their end, so it asks
// again from the last timestamp that it has. Only a whole read that began after the container ended is the last.
func (r *logReader) stream(ctx context.Context, src source, tail *int64) error {
	ctx = plan.Patient(ctx)
	options := &corev1.PodLogOptions{Follow: true, Timestamps: true, TailLines: tail}
	var at position
	readsSinceEnd := 0
	return plan.Poll(ctx, 2*time.Second, func() (bool, error) {
		at.rewind()
		var refused error
		body, broken := r.open(ctx, src, options)
		if broken == nil {
			broken = eachLine(body, func(stamped string) error {
				stamp, text, _ := strings.Cut(stamped, " ")
				when, err := time.Parse(time.RFC3339Nano, stamp)
				if err == nil && at.advance(when) {
					options.TailLines, options.SinceTime = nil, &metav1.Time{Time: when}
					refused = r.send(src, text)
				}
				return refused
			})
		}
		if refused != nil || apierrors.IsForbidden(broken) || broken == nil && readsSinceEnd > 0 {
			return true, broken
		}
		var pod *corev1.Pod
		err := kube.Retry(ctx, func() (err error) {
			pod, err = kube.Get[corev1.Pod](ctx, r.client, kube.Core("pods", r.js.Metadata.Namespace), src.pod)
			return err
		})
		if err != nil || pod == nil {
			return true, err
		}
		for _, c := range slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses) {
			switch {
			case c.ContainerID != src.id:
			case c.State.Running != nil:
				return false, nil
			case c.State.Terminated != nil && readsSinceEnd < lastReads:
				readsSinceEnd++
				return false, nil
			}
		}
		if broken != nil {
			r.Notef("Some output may be missing: %v", broken)
		}
		return true, nil
	})
}

// position is how far a log has been read. Lines may share a timestamp, so those are counted.
type position struct {
	last          time.Time
	count, replay int
}

// rewind prepares for a stream that starts at or before the position.
func (p *position) rewind() { p.replay = p.count }

// advance reports whether a line is new.
func (p *position) advance(when time.Time) bool {
	switch {
	case p.replay > 0 && when.Before(p.last):
		return false
	case p.replay > 0 && when.Equal(p.last):
		p.replay--
		return false
	case when.Equal(p.last):
		p.count++
	default:
		*p = position{last: when, count: 1}
	}
	return true
}

func (r *logReader) tail() *int64 {
	if r.Tail < 0 {
		return nil
	}
	return &r.Tail
}

func (r *logReader) open(ctx context.Context, src source, options *corev1.PodLogOptions) (io.ReadCloser, error) {
	options.Container = src.container
	body, err := r.client.Core.CoreV1().Pods(r.js.Metadata.Namespace).GetLogs(src.pod, options).Stream(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the log of worker %s: %w", src.line.Worker, err)
	}
	return body, nil
}

func (r *logReader) send(src source, text string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	src.line.Text = text
	return r.emit(src.line)
}

// eachLine reads and closes body. A line that a broken stream cuts short is not passed on.
func eachLine(body io.ReadCloser, visit func(string) error) error {
	defer func() { _ = body.Close() }()
	for lines := bufio.NewReader(body); ; {
		line, err := lines.ReadString('\n')
		switch {
		case errors.Is(err, io.EOF) && line == "":
			return nil
		case errors.Is(err, io.EOF):
			return visit(line)
		case err == nil:
			err = visit(line)
		}
		if err != nil {
			return err
		}
	}
}
