package batch

import (
	"context"
	"crypto/sha256"
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/workload"
)

// idle keeps a shell's pod up between visits.
const idle = `trap 'exit 0' TERM; while :; do sleep 3600 & wait $!; done`

// Shell is the place of one user's interactive pod.
type Shell struct {
	Name string
	// Job is nil if there is none.
	Job *batchv1.Job
}

// FindShell looks for the caller's shell. The name comes from both their identity in the
// cluster and their login name, since people share service accounts, and login names too.
func FindShell(ctx context.Context, c *kube.Client, login string) (Shell, error) {
	// A review stores nothing. Marking it so keeps a dry run's trail free of anything like a write.
	options := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
	review, err := c.Core.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, options)
	if err != nil {
		return Shell{}, fmt.Errorf("ask cluster %s who you are: %w", c.Name, err)
	}
	digest := sha256.Sum256([]byte(review.Status.UserInfo.Username + "\x00" + login))
	sh := Shell{Name: fmt.Sprintf("%s-%x", slug("shell "+login), digest[:4])}
	sh.Job, err = find(ctx, c, sh.Name)
	return sh, err
}

// Usable reports whether the shell is running, or on its way.
func (sh Shell) Usable() bool {
	return sh.Job != nil && sh.Job.Status.Succeeded+sh.Job.Status.Failed == 0
}

// Await returns the shell's pod once it runs, and tells report why it does not yet.
func (sh Shell) Await(ctx context.Context, c *kube.Client, report func(Status)) (running *corev1.Pod, err error) {
	err = watch(ctx, c, sh.Job, func(_ *batchv1.Job, s Status, pods []*corev1.Pod) bool {
		for _, pod := range pods {
			if started(pod) && pod.Status.ContainerStatuses[0].State.Running != nil && pod.DeletionTimestamp == nil && s.State != workload.Queued && s.State != workload.Suspended {
				running = pod
				return true
			}
		}
		report(s)
		return s.State.Finished()
	})
	if err == nil && running == nil {
		err = fmt.Errorf("shell %s ended before it could be entered; `slipway job info %[1]s` says why", sh.Name)
	}
	return running, err
}
