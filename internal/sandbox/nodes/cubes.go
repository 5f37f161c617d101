package nodes

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
)

const (
	sliceController = "accelerator.gke.io/slice"
	hostsPerCube    = 16
	chipsPerHost    = 4
)

// joinCubes stands in for the Kueue slice controller and for GKE's own, while the first is
// installed and the second is turned on. It answers their admission checks, and joins nothing.
func (f *Fleet) joinCubes(ctx context.Context) {
	for {
		changed, again := f.changed(), (<-chan time.Time)(nil)
		if f.joining.Load() {
			// Kueue's kinds come and go, which a poll gets over more simply than a watch. What fails is tried again.
			_ = f.answerSliceChecks(ctx)
			changed, again = nil, time.After(300*time.Millisecond)
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-again:
		}
	}
}

func (f *Fleet) answerSliceChecks(ctx context.Context) error {
	controller, err := f.client.AppsV1().Deployments("slice-controller-system").Get(ctx, "slice-controller-controller-manager", metav1.GetOptions{})
	if err != nil || controller.Status.ReadyReplicas == 0 {
		return err
	}
	checks, err := listKueue[kueue.AdmissionCheck](ctx, f, "admissionchecks")
	if err != nil {
		return err
	}
	checks = slices.DeleteFunc(checks, func(c kueue.AdmissionCheck) bool { return c.Spec.ControllerName != sliceController })
	for _, c := range checks {
		if meta.SetStatusCondition(&c.Status.Conditions, metav1.Condition{Type: kueue.AdmissionCheckActive, Status: metav1.ConditionTrue, Reason: "Active"}) {
			if err := f.patchKueueStatus(ctx, "admissionchecks", &c, c.Status); err != nil {
				return err
			}
		}
	}
	workloads, err := listKueue[kueue.Workload](ctx, f, "workloads")
	for _, w := range workloads {
		for i, state := range w.Status.AdmissionChecks {
			ours := slices.ContainsFunc(checks, func(c kueue.AdmissionCheck) bool { return c.Name == string(state.Name) })
			if !ours || state.State != kueue.CheckStatePending || w.Status.Admission == nil {
				continue
			}
			if state.State, state.Message = judgeSlices(w.Spec.PodSets); state.State != kueue.CheckStatePending {
				state.LastTransitionTime = metav1.Now()
				w.Status.AdmissionChecks[i] = state
				err = f.patchKueueStatus(ctx, "workloads", &w, kueue.WorkloadStatus{AdmissionChecks: w.Status.AdmissionChecks})
			}
		}
	}
	return err
}

// judgeSlices passes pods that fill the slices they name, in whole cubes of one block. A job that names none is not answered.
func judgeSlices(sets []kueue.PodSet) (state kueue.CheckState, message string) {
	state = kueue.CheckStatePending
	for _, set := range sets {
		var x, y, z int32
		if _, err := fmt.Sscanf(set.Template.Annotations[gke+"gke-tpu-slice-topology"], "%dx%dx%d", &x, &y, &z); err != nil {
			continue
		}
		if x < 4 || x > y || y > z || x%4+y%4+z%4 != 0 || set.Count%(x*y*z/chipsPerHost) != 0 {
			return kueue.CheckStateRejected, fmt.Sprintf("The pods of %s do not fill slices of whole cubes.", set.Name)
		}
		r := set.TopologyRequest
		if r == nil || !holds(r.Required, gke+"gce-topology-block") || !holds(r.PodSetSliceRequiredTopology, gke+"gke-tpu-partition-4x4x4-id") || !holds(r.PodSetSliceSize, hostsPerCube) {
			return kueue.CheckStateRejected, fmt.Sprintf("The pods of %s do not ask for whole cubes of one block.", set.Name)
		}
		state, message = kueue.CheckStateReady, "The slices are active."
	}
	return state, message
}

func holds[T comparable](field *T, value T) bool { return field != nil && *field == value }

func listKueue[T any](ctx context.Context, f *Fleet, resource string) (items []T, err error) {
	list, err := f.dynamic.Resource(kueue.GroupVersion.WithResource(resource)).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	err = convert(list.Items, &items)
	return items, err
}

// patchKueueStatus fails if the object has changed since it was read.
func (f *Fleet) patchKueueStatus(ctx context.Context, resource string, read metav1.Object, status any) error {
	patch, err := json.Marshal(map[string]any{"metadata": map[string]string{"resourceVersion": read.GetResourceVersion()}, "status": status})
	if err != nil {
		return err
	}
	_, err = f.dynamic.Resource(kueue.GroupVersion.WithResource(resource)).Namespace(read.GetNamespace()).
		Patch(ctx, read.GetName(), types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	return err
}
