package doctor

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/slipway-dev/slipway/internal/addon"
	"github.com/slipway-dev/slipway/internal/kube"
)

// Kubernetes checks that a cluster answers, what the caller may do there, and its controllers.
func Kubernetes(ctx context.Context, c *kube.Client) []Check {
	version, err := c.Version(ctx)
	switch {
	case apierrors.IsUnauthorized(err):
		return []Check{trouble("kubernetes", Failed, err, "Sign in again. For a kubeconfig context, run `slipway cluster credentials` again.")}
	case apierrors.IsForbidden(err):
		return []Check{trouble("kubernetes", Failed, err, "Ask for "+UserRole+", which has container.clusters.connect.")}
	case err != nil:
		return []Check{trouble("kubernetes", Failed, err, "Check that this machine, or its HTTPS_PROXY, can reach "+c.Config.Host+
			". A cluster with authorized networks must list your address, or have its DNS endpoint open.")}
	}
	return append([]Check{passed("kubernetes", "Kubernetes %s answers", version)}, together(ctx,
		rights{"submit", "run jobs in namespace " + c.Namespace, c.Namespace, Failed, UserRole, []string{
			"create jobsets.jobset.x-k8s.io", "list jobsets.jobset.x-k8s.io", "delete jobsets.jobset.x-k8s.io",
			"list workloads." + kube.KueueGroup, "list localqueues." + kube.KueueGroup, "list pods", "get pods/log",
		}}.check(c),
		rights{"administer", "install controllers and change queues", "", Warning, AdminRole, []string{
			"patch customresourcedefinitions.apiextensions.k8s.io", "escalate clusterroles.rbac.authorization.k8s.io",
			"patch mutatingwebhookconfigurations.admissionregistration.k8s.io", "patch clusterqueues." + kube.KueueGroup,
			"update leases.coordination.k8s.io",
		}}.check(c),
		controller(c, "Kueue", addon.KueueHealth),
		controller(c, "JobSet", addon.JobSetHealth),
	)...)
}

// rights is what one use takes inside a cluster.
type rights struct {
	name, to, namespace string
	// without is the status if any is lacking, and role the IAM role that has them all.
	without Status
	role    string
	// actions are written as for `kubectl auth can-i`.
	actions []string
}

func (r rights) check(c *kube.Client) func(context.Context) []Check {
	return func(ctx context.Context) []Check {
		allowed := make([]bool, len(r.actions))
		var asking errgroup.Group
		for i, action := range r.actions {
			a := authorizationv1.ResourceAttributes{Namespace: r.namespace}
			a.Verb, a.Resource, _ = strings.Cut(action, " ")
			a.Resource, a.Subresource, _ = strings.Cut(a.Resource, "/")
			a.Resource, a.Group, _ = strings.Cut(a.Resource, ".")
			asking.Go(func() (err error) {
				allowed[i], err = c.Allowed(ctx, a)
				return err
			})
		}
		if err := asking.Wait(); err != nil {
			return []Check{trouble(r.name, Failed, err, seeRequests)}
		}
		var refused []string
		for i, action := range r.actions {
			if !allowed[i] {
				refused = append(refused, action)
			}
		}
		if refused == nil {
			return []Check{passed(r.name, "You may %s", r.to)}
		}
		return []Check{{r.name, r.without, "To " + r.to + ", you must be allowed to " + strings.Join(refused, ", "),
			"Ask for " + r.role + " on the project, or for a Kubernetes role that allows these."}}
	}
}

func controller(c *kube.Client, name string, examine func(context.Context, *kube.Client) (addon.Health, error)) func(context.Context) []Check {
	return func(ctx context.Context) []Check {
		h, err := examine(ctx, c)
		return []Check{judgeController(name, h, err)}
	}
}

func judgeController(name string, h addon.Health, err error) Check {
	key, title := strings.ToLower(name), strings.TrimSpace(name+" "+h.Version)
	mend := rerun
	if h.Owner != "" {
		mend = "Mend it through " + h.Owner + ", which manages it."
	}
	switch {
	case apierrors.IsForbidden(err):
		return Check{key, Warning, "Not checked: you may not read " + name + "'s Deployment", "Ask an administrator of the cluster to run `slipway doctor`."}
	case err != nil:
		return trouble(key, Failed, err, seeRequests)
	case h.Deployment == "":
		return Check{key, Failed, name + " is not installed", "Install it with `slipway cluster adapt`."}
	case h.Oldest != "":
		return Check{key, Failed, fmt.Sprintf("%s is older than %s, the oldest that slipway supports", title, h.Oldest), mend}
	case h.Fault != "":
		return Check{key, Failed, title + " is down: " + h.Fault, fmt.Sprintf("kubectl describe deployment/%s -n %s\n%s", h.Deployment, h.Namespace, mend)}
	case h.Answers:
		return passed(key, "%s runs, and its webhook answers", title)
	}
	return passed(key, "%s runs; its webhook was not tried", title)
}
