package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/spec"
)

func jobSets(namespace string) kube.Query {
	return kube.Query{Resource: jobset.GroupVersion.WithResource("jobsets"), Namespace: namespace}
}

// Check asks the cluster whether it would take the job, and writes nothing.
// That the name is taken is the last thing that the API server finds, and is no error here.
func (sub *Submission) Check(ctx context.Context, c *kube.Client, w *spec.Workload) error {
	if err := sub.create(ctx, c, w, []string{metav1.DryRunAll}); err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	if len(w.Patch) == 0 {
		return nil
	}
	// JobSet does not validate pod templates; the Job API does.
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{GenerateName: "check-"}, Spec: sub.JobSet.Spec.ReplicatedJobs[0].Template.Spec}
	_, err := c.Core.BatchV1().Jobs(c.Namespace).Create(ctx, job, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsInvalid(err) {
		_, why, _ := strings.Cut(status.Error(), "is invalid: ")
		return problem("patch", "Kubernetes refuses the pod: %s", why)
	}
	return nil // A user may be allowed JobSets and not Jobs.
}

// Submit creates the job. It never changes one that exists.
func (sub *Submission) Submit(ctx context.Context, c *kube.Client, w *spec.Workload) error {
	return sub.create(ctx, c, w, nil)
}

func (sub *Submission) create(ctx context.Context, c *kube.Client, w *spec.Workload, dryRun []string) error {
	options := metav1.CreateOptions{DryRun: dryRun, FieldValidation: metav1.FieldValidationStrict}
	made, err := kube.Create[metav1.PartialObjectMetadata](ctx, c, jobSets(c.Namespace), sub.Object(), options)
	if err == nil && dryRun == nil {
		return sub.createDomain(ctx, c, made.UID)
	} else if err == nil {
		return nil
	}
	if apierrors.IsBadRequest(err) {
		if dropped, err := sub.dropUnknown(w, err.Error()); err != nil {
			return err
		} else if dropped {
			return sub.create(ctx, c, w, dryRun)
		}
	}
	return fmt.Errorf("submit workload %s: %w", w.Name, explainOutage(ctx, c, noJobSet(c, err)))
}

// Object is the JobSet as it is sent or printed.
func (sub *Submission) Object() *unstructured.Unstructured { return kube.Object(sub.JobSet) }

// dropUnknown leaves out the defaults that an older JobSet refused, and refuses in turn if the user asked for one.
func (sub *Submission) dropUnknown(w *spec.Workload, refusal string) (dropped bool, err error) {
	js := &sub.JobSet.Spec
	for _, f := range []struct {
		field, since, flag string
		present, asked     bool
		drop               func()
	}{
		{"spec.ttlSecondsAfterFinished", "v0.5.0", "ttl-seconds-after-finished", js.TTLSecondsAfterFinished != nil, w.TTL != nil, func() { js.TTLSecondsAfterFinished = nil }},
		{"spec.failurePolicy.rules", "v0.6.0", "max-restarts", js.FailurePolicy.Rules != nil, w.MaxRestarts > 0, func() { js.FailurePolicy.Rules = nil }},
		{"spec.coordinator", "v0.6.0", "use-pathways", js.Coordinator != nil, true, nil},
	} {
		if !f.present || !strings.Contains(refusal, `unknown field "`+f.field+`"`) {
			continue
		}
		if f.asked {
			return false, problem(f.flag, "this needs JobSet %s or later, and the cluster's has no %s; `slipway cluster create` upgrades it", f.since, f.field)
		}
		f.drop()
		dropped = true
		sub.warnf("the cluster's JobSet is older than %s, so the job has no %s", f.since, f.field)
	}
	return dropped, nil
}

var errNoJobSet = errors.New("there is no JobSet controller")

// noJobSet words the NotFound that stands for a whole kind. One about an object names it.
func noJobSet(c *kube.Client, err error) error {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if ok && apierrors.IsNotFound(err) && (status.ErrStatus.Details == nil || status.ErrStatus.Details.Name == "") {
		return fmt.Errorf("%w in cluster %s; `slipway cluster create` installs it", errNoJobSet, c.Name)
	}
	return err
}

// explainOutage adds, to the error of a webhook that does not answer, what is wrong with its controller.
func explainOutage(ctx context.Context, c *kube.Client, err error) error {
	if !kube.WebhookDown(err) {
		return err
	}
	for _, name := range []string{"JobSet", "Kueue"} {
		if !strings.Contains(err.Error(), "."+controllerNamespace(name)+".svc") {
			continue
		}
		controller, _ := ReadController(ctx, c, name)
		return fmt.Errorf("the %s controller is down: %s. See `kubectl describe deployment,pods -n %s`, and try again once it is ready\n%w",
			name, cmp.Or(controller.Fault(), "its webhook does not answer"), controller.Namespace, err)
	}
	return err
}
