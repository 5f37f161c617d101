package explain

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
)

// Snapshot is a job and what bears on it. Only the parts that its state calls for need be there.
type Snapshot struct {
	Job Job
	// Workload is Kueue's record of the job. WorkloadUnread says that nil does not mean that there is none.
	Workload       *Workload
	WorkloadUnread bool
	// Queues is nil where it could not be read.
	Queues *Queues
	Checks []kueue.AdmissionCheck
	// Peers is all the Workloads that could be read, with the job's own.
	Peers   Peers
	Workers []Worker
	// Nodes and Claims are nil where they were not read.
	Nodes  []corev1.Node
	Claims []corev1.PersistentVolumeClaim
	// Events is those of the job, its Jobs, its pods and their claims, oldest first.
	Events        []corev1.Event
	Kueue, JobSet Controller
	// Frameworks is the kinds of job that Kueue is configured for, or nil where that is not known.
	Frameworks []string
	// Log is the last lines of the Culprit.
	Log    []string
	Unread []string
	Now    time.Time
	// Command writes out the slipway command that does VERB to the job.
	Command func(verb string) string `json:"-"`
}

// Job is a JobSet or a Job.
type Job struct {
	Kind, Name, Namespace, Queue string
	Created                      time.Time
	Suspended, Ready, Succeeded  bool
	// Batch says that `slipway batch`, `run` or `shell` made it.
	Batch bool
	// Failure is set for a job that has failed: it is its controller's account.
	Failure string
	// Pods is how many run at once.
	Pods, Restarts int
	PodSets        []PodSet
	Conditions     []metav1.Condition
}

// Worker is a pod, under the name that `workload logs` knows it by.
type Worker struct {
	Name string
	Pod  *corev1.Pod
}

// lastEvent returns the message of the latest event that has one of the reasons.
// An empty name stands for any of the job's objects.
func (s *Snapshot) lastEvent(name string, reasons ...string) string {
	for _, e := range slices.Backward(s.Events) {
		if (name == "" || e.InvolvedObject.Name == name) && slices.Contains(reasons, e.Reason) {
			return e.Message
		}
	}
	return ""
}

// Named is an object that has a name.
type Named[T any] interface {
	*T
	GetName() string
}

// Find returns the object of a name, or nil.
func Find[T any, P Named[T]](objects []T, name string) *T {
	for i := range objects {
		if P(&objects[i]).GetName() == name {
			return &objects[i]
		}
	}
	return nil
}
