package batch

import (
	"cmp"
	"context"
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/queue"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/workload"
)

const (
	// labelKind marks this package's Jobs, as kindScript or kindShell.
	labelKind  = workload.LabelBatch
	kindScript = "script"
	kindShell  = "shell"
	labelQueue = "kueue.x-k8s.io/queue-name"

	annotationScript = "slipway.dev/script"
	annotationArray  = "slipway.dev/array"
	annotationUser   = "slipway.dev/user"

	containerName = "main"
)

// Submission is a job that is ready to be sent.
type Submission struct {
	Job *batchv1.Job
	// Service gives the nodes of a job that has several their names.
	Service  *corev1.Service
	Warnings []string
}

// Queue is the job's LocalQueue.
func (sub *Submission) Queue() string { return sub.Job.Labels[labelQueue] }

func (sub *Submission) warnf(format string, args ...any) {
	sub.Warnings = append(sub.Warnings, fmt.Sprintf(format, args...))
}

// Objects is what Submit creates.
func (sub *Submission) Objects() []*unstructured.Unstructured {
	objects := []*unstructured.Unstructured{kube.Object(sub.Job)}
	if sub.Service != nil {
		objects = append(objects, kube.Object(sub.Service))
	}
	return objects
}

// Submit creates the job, and leaves it in sub.Job as the cluster has it.
func (sub *Submission) Submit(ctx context.Context, c *kube.Client) error {
	job, err := kube.Create[batchv1.Job](ctx, c, jobsOf(c), kube.Object(sub.Job), metav1.CreateOptions{})
	if err != nil {
		return fmt.Errorf("submit job %s: %w", sub.Job.Name, workload.ExplainOutage(ctx, c, err))
	}
	if sub.Job = job; sub.Service == nil {
		return nil
	}
	sub.Service.OwnerReferences = []metav1.OwnerReference{{APIVersion: batchv1.SchemeGroupVersion.String(), Kind: "Job", Name: job.Name, UID: job.UID}}
	if _, err = kube.Create[corev1.Service](ctx, c, kube.Core("services", c.Namespace), kube.Object(sub.Service), metav1.CreateOptions{}); err != nil {
		return cmp.Or(Cancel(context.WithoutCancel(ctx), c, job), fmt.Errorf("job %s was withdrawn, because its nodes could not be given names: %w", job.Name, err))
	}
	return nil
}

// build makes the objects of a job that may run anywhere, with all its pods at once.
func (s *Spec) build(cluster, namespace, localQueue string) (*Submission, error) {
	pods := int32(s.nodes)
	job := &batchv1.Job{
		TypeMeta: metav1.TypeMeta{APIVersion: batchv1.SchemeGroupVersion.String(), Kind: "Job"},
		ObjectMeta: metav1.ObjectMeta{
			Name: s.Name, Namespace: namespace,
			Labels:      map[string]string{labelKind: kindShell, labelQueue: localQueue},
			Annotations: map[string]string{annotationUser: s.User},
		},
		Spec: batchv1.JobSpec{
			Suspend: new(true), CompletionMode: new(batchv1.IndexedCompletion),
			Completions: new(pods), Parallelism: new(pods), BackoffLimit: new(int32(0)),
			TTLSecondsAfterFinished: new(int32(spec.DefaultTTL.Seconds())),
			Template:                corev1.PodTemplateSpec{Spec: s.pod()},
		},
	}
	sub := &Submission{Job: job}
	pod := &job.Spec.Template.Spec
	main := &pod.Containers[0]
	if s.File == "" {
		main.Command = []string{"sh", "-c", workload.Literal(idle)}
		return sub, nil
	}

	job.Labels[labelKind], job.Annotations[annotationScript] = kindScript, s.File
	launcher := s.launcher()
	if len(launcher) > maxText {
		return nil, spec.Invalidf("the array's list and the script's arguments come to more than the limit of %d KiB", maxText>>10)
	}
	main.Command = workload.Wrap(launcher)
	env := append(s.variables(cluster, localQueue), s.env...)
	for _, v := range append(env, spec.EnvVar{Name: "SLIPWAY_SRUN", Value: srunScript}, spec.EnvVar{Name: scriptVariable, Value: s.Script}) {
		main.Env = append(main.Env, corev1.EnvVar{Name: v.Name, Value: workload.Literal(v.Value)})
	}
	if a := s.array; a != nil {
		// One task's failure does not stop the others.
		job.Annotations[annotationArray] = a.text
		job.Spec.BackoffLimit, job.Spec.BackoffLimitPerIndex = nil, new(int32(0))
		job.Spec.Completions, job.Spec.Parallelism = new(int32(len(a.ids))), new(int32(min(len(a.ids), cmp.Or(a.limit, maxTasks))))
	}
	if s.nodes == 1 {
		// As in Slurm, a script whose node is lost starts again. One node of several could not rejoin the rest.
		job.Spec.PodFailurePolicy = &batchv1.PodFailurePolicy{Rules: []batchv1.PodFailurePolicyRule{{
			Action:          batchv1.PodFailurePolicyActionIgnore,
			OnPodConditions: []batchv1.PodFailurePolicyOnPodConditionsPattern{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue}},
		}}}
		return sub, nil
	}
	pod.Subdomain = s.Name
	sub.Service = &corev1.Service{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Service"},
		ObjectMeta: metav1.ObjectMeta{Name: s.Name, Namespace: namespace},
		Spec: corev1.ServiceSpec{
			ClusterIP: corev1.ClusterIPNone, PublishNotReadyAddresses: true,
			Selector: map[string]string{batchv1.JobNameLabel: s.Name},
		},
	}
	return sub, nil
}

func (s *Spec) pod() corev1.PodSpec {
	r := corev1.ResourceRequirements{Requests: corev1.ResourceList{}, Limits: corev1.ResourceList{}}
	if s.milliCPU > 0 {
		r.Requests[corev1.ResourceCPU] = *resource.NewMilliQuantity(s.milliCPU, resource.DecimalSI)
	}
	if s.memoryMiB > 0 {
		r.Limits[corev1.ResourceMemory] = *resource.NewQuantity(s.memoryMiB<<20, resource.BinarySI)
	}
	if s.chips.count > 0 {
		r.Limits[s.chips.resource] = *resource.NewQuantity(int64(s.chips.count), resource.DecimalSI)
	}
	for name, amount := range r.Limits {
		r.Requests[name] = amount
	}
	pod := corev1.PodSpec{
		RestartPolicy:     corev1.RestartPolicyNever,
		PriorityClassName: cmp.Or(s.Priority, queue.DefaultPriority),
		Containers: []corev1.Container{{
			Name: containerName, Image: s.Image, WorkingDir: s.WorkingDir, Resources: r,
			VolumeMounts: []corev1.VolumeMount{{Name: "dshm", MountPath: "/dev/shm"}},
		}},
		Volumes: []corev1.Volume{{Name: "dshm", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory}}}},
	}
	// The pod's deadline, unlike the Job's, gives each task of an array the whole time.
	if s.seconds > 0 {
		pod.ActiveDeadlineSeconds = new(s.seconds)
	}
	return pod
}
