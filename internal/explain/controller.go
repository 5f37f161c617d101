package explain

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-dev/slipway/internal/kube"
)

// The codes of the programs that a job depends on.
const (
	ControllerDown     Code = "controller-down"
	WebhookDown        Code = "webhook-down"
	IntegrationMissing Code = "integration-missing"
)

// Controller is Kueue's or JobSet's, as far as it could be read. The zero value has no fault.
type Controller struct {
	Name, Namespace string
	Deployment      *appsv1.Deployment
	Pods            []corev1.Pod
}

// Fault says what keeps the controller from running, if anything is seen to.
func (c Controller) Fault() string {
	fault := ""
	for i := range c.Pods {
		if pod := &c.Pods[i]; pod.DeletionTimestamp == nil && pod.Status.Phase != corev1.PodSucceeded {
			if fault = kube.PodHoldup(pod).Text; fault == "" {
				return ""
			}
		}
	}
	switch d := c.Deployment; {
	case d != nil && d.Spec.Replicas != nil && *d.Spec.Replicas == 0:
		return fmt.Sprintf("Deployment %s/%s is scaled to 0", c.Namespace, d.Name)
	case d != nil && fault == "":
		return "it has no pod"
	}
	return strings.TrimSuffix(fault, ".")
}

func (c Controller) down(consequence string) *Explanation {
	fault := c.Fault()
	if fault == "" {
		return nil
	}
	return because(ControllerDown, "The %s controller is down, so %s", c.Name, consequence).note("What is wrong with it: %s", fault).
		fix("See `kubectl describe deployment,pods -n %s`. The job goes on by itself once the controller is back", c.Namespace)
}

// Ignores says why Kueue would never notice a kind of job, if its frameworks are known and lack that kind.
func Ignores(frameworks []string, kind string) *Explanation {
	framework := "batch/job"
	if kind == "JobSet" {
		framework = "jobset.x-k8s.io/jobset"
	}
	if frameworks == nil || slices.Contains(frameworks, framework) {
		return nil
	}
	return because(IntegrationMissing, "Kueue ignores %ss, because its configuration lacks the integration %s", kind, framework).
		note("It has %s", few(frameworks)).
		fix("Add it to integrations.frameworks with `kubectl edit configmap kueue-manager-config -n kueue-system`, then run `kubectl rollout restart deployment -n kueue-system`")
}

func (s *Snapshot) ignored() *Explanation {
	if s.Workload != nil || s.WorkloadUnread || s.Job.Queue == "" {
		return nil
	}
	return Ignores(s.Frameworks, s.Job.Kind)
}
