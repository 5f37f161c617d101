package workload

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-dev/slipway/internal/explain"
	"github.com/slipway-dev/slipway/internal/kube"
)

// Switch is the result of suspending or resuming a workload.
type Switch struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Suspended bool   `json:"suspended"`
	// Changed is false if it was so already.
	Changed bool `json:"changed"`
}

// SetSuspended takes a JobSet or a Job out of its queue, stopping its pods, or puts it back.
// It sets the Workload's spec.active, because Kueue owns the job's spec.suspend and would undo a change to it.
func SetSuspended(ctx context.Context, c *kube.Client, name string, suspended, dryRun bool) (Switch, error) {
	job, err := findJob(ctx, c, name)
	if err != nil {
		return Switch{}, err
	}
	s := jobSetStatus(job.liveJobSet)
	result := Switch{Name: s.Name, Namespace: s.Namespace, Suspended: suspended}
	switch {
	case s.State.Finished():
		return result, fmt.Errorf("workload %s has ended (%s); to run it again, submit it again", s.Name, s.State)
	case s.Queue == "":
		return result, fmt.Errorf("workload %s is in no queue; set spec.suspend of the %s with kubectl", s.Name, job.Kind)
	}
	// A job that was submitted a moment ago has no Workload yet.
	waiting, cancel := context.WithTimeoutCause(ctx, recordPatience, fmt.Errorf("workload %s has no record in Kueue; `slipway workload why` says why", s.Name))
	defer cancel()
	err = c.WithKueue("workloads", func(gvr schema.GroupVersionResource) error {
		var record *explain.Workload
		err := kube.Watch(waiting, c, job.record(gvr), func(live []*explain.Workload) (bool, error) {
			record = byJob(explain.Peers{All: live})[s.uid]
			return record != nil, nil
		})
		if result.Changed = err == nil && record.Active() == suspended; !result.Changed || dryRun {
			return err
		}
		patch := fmt.Appendf(nil, `{"spec": {"active": %t}}`, !suspended)
		_, err = c.Dynamic.Resource(gvr).Namespace(s.Namespace).Patch(ctx, record.Metadata.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: kube.Manager})
		return err
	})
	return result, explainOutage(ctx, c, err)
}

const recordPatience = 10 * time.Second
