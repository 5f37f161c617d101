package addon

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/spec"
)

// DNSRequest is what should answer a cluster's DNS queries. Every pod of a large job looks up
// its peers at once, which CoreDNS, answering from memory, takes better than kube-dns.
type DNSRequest struct {
	Cluster *kube.Handle
	// CoreDNS is the user's choice. Where it is nil their last one stands, or else Default.
	CoreDNS *bool
	Default bool
	// Nodes is the most nodes that the cluster's job pools will have.
	Nodes int
}

const dnsLimit = 10 * time.Minute

// dns is a cluster's DNS as it was found. Each object is nil if it is not there.
type dns struct {
	DNSRequest
	coreDNS, kubeDNS, autoscaler, kubeDNSConfig, optOut *unstructured.Unstructured
}

func systemDeployment(name string) *unstructured.Unstructured {
	return kube.Named("apps/v1", "Deployment", metav1.NamespaceSystem, name)
}

// optOut records, by being there, that CoreDNS was turned off.
func optOut() *unstructured.Unstructured {
	return kube.Named("v1", "ConfigMap", metav1.NamespaceSystem, "slipway-coredns-off")
}

// PlanDNS plans the change from kube-dns to CoreDNS, or back. Both serve the kube-dns
// Service, and neither is stopped until the other is ready, so DNS never goes dark.
func PlanDNS(ctx context.Context, r DNSRequest) (plan.Plan, error) {
	if r.CoreDNS == nil && !r.Default {
		return plan.Plan{}, nil
	}
	// The usual plan compares these, so they are read in the same round trip.
	ours := sync.OnceValues(func() ([]*unstructured.Unstructured, error) {
		return r.Cluster.Client().LiveAll(ctx, kube.Objects(coreDNSObjects(0)))
	})
	go func() { _, _ = ours() }()
	live, err := r.Cluster.Client().LiveAll(ctx, []*unstructured.Unstructured{
		systemDeployment(coreDNSName), systemDeployment(kubeDNSName), systemDeployment(kubeDNSAutoscaler),
		kube.Named("v1", "ConfigMap", metav1.NamespaceSystem, kubeDNSName), optOut(),
	})
	if err != nil {
		return plan.Plan{}, err
	}
	d := dns{r, live[0], live[1], live[2], live[3], live[4]}
	foreign := d.coreDNS != nil && !slices.Contains(kube.Managers(d.coreDNS, ".spec.selector"), kube.Manager)
	off := r.CoreDNS != nil && !*r.CoreDNS
	switch {
	case foreign && off:
		return refuseDNS("the cluster's CoreDNS was not installed by slipway, and is left to whoever did")
	case off, r.CoreDNS == nil && d.optOut != nil:
		return d.planKubeDNS(), nil
	case foreign:
		return plan.Plan{}, nil
	case d.coreDNS == nil && d.customised():
		if r.CoreDNS != nil {
			return refuseDNS("ConfigMap kube-system/kube-dns has stub domains or name servers that CoreDNS would not use; keep kube-dns, or remove them")
		}
		return plan.Plan{}, nil
	}
	if live, err = ours(); err != nil {
		return plan.Plan{}, err
	}
	return d.planCoreDNS(ctx, live)
}

func refuseDNS(why string) (plan.Plan, error) {
	return plan.Plan{}, spec.Problems{{Path: "coredns", Message: why}}
}

func (d dns) customised() bool {
	if d.kubeDNSConfig == nil {
		return false
	}
	data, _, _ := unstructured.NestedStringMap(d.kubeDNSConfig.Object, "data")
	return data["stubDomains"] != "" || data["upstreamNameservers"] != ""
}

func replicas(deployment *unstructured.Unstructured) int64 {
	if deployment == nil {
		return 0
	}
	n, _, _ := unstructured.NestedInt64(deployment.Object, "spec", "replicas")
	return n
}

func (d dns) planCoreDNS(ctx context.Context, live []*unstructured.Unstructured) (p plan.Plan, err error) {
	wants := coreDNSObjects(max(coreDNSReplicas(d.Nodes), int32(replicas(d.coreDNS))))
	deltas, err := d.Cluster.Client().DiffLive(ctx, wants, live)
	if err != nil || len(deltas) == 0 && d.optOut == nil && replicas(d.kubeDNS)+replicas(d.autoscaler) == 0 {
		return p, err
	}
	changes := deltas.Changes()
	if d.coreDNS == nil || len(changes) == 0 {
		changes = []plan.Change{{Action: plan.Create, Kind: "add-on", Name: "CoreDNS", Detail: coreDNSVersion + ", in place of kube-dns"}}
	}
	p.Add(plan.Step{ID: "addon/coredns", Title: "Start CoreDNS", Changes: changes, Run: func(ctx context.Context) error {
		c := d.Cluster.Client()
		if d.optOut != nil {
			if err := c.Delete(ctx, d.optOut); err != nil {
				return err
			}
		}
		if err := c.Apply(ctx, deltas.Wants()); err != nil {
			return err
		}
		if err := c.Await(ctx, []*unstructured.Unstructured{systemDeployment(coreDNSName)}, kube.Rollout{Timeout: dnsLimit}); err != nil {
			return err
		}
		// The autoscaler goes first, and wholly, or it would scale kube-dns up again.
		if err := scale(ctx, c, kubeDNSAutoscaler, 0); err != nil {
			return err
		}
		return scale(ctx, c, kubeDNSName, 0)
	}})
	return p, nil
}

func (d dns) planKubeDNS() (p plan.Plan) {
	if d.optOut != nil && d.coreDNS == nil {
		return p
	}
	change := kube.ChangeOf(plan.Create, optOut())
	if d.coreDNS != nil {
		change = plan.Change{Action: plan.Delete, Kind: "add-on", Name: "CoreDNS", Risk: "kube-dns takes over, and any changes to the Corefile are lost"}
	}
	p.Add(plan.Step{ID: "addon/coredns", Title: "Leave DNS to kube-dns", Changes: []plan.Change{change}, Run: func(ctx context.Context) error {
		c := d.Cluster.Client()
		if err := c.Apply(ctx, []kube.Want{kube.Stated(optOut())}); err != nil || d.coreDNS == nil {
			return err
		}
		if d.kubeDNS == nil {
			return fmt.Errorf("the cluster has no Deployment %s to take over, so CoreDNS stays", kubeDNSName)
		}
		if err := scale(ctx, c, kubeDNSName, max(replicas(d.kubeDNS), 2)); err != nil {
			return err
		}
		if err := scale(ctx, c, kubeDNSAutoscaler, 1); err != nil {
			return err
		}
		// The Deployment goes last, since it is how the next run would know that something is left.
		rest := slices.DeleteFunc(kube.Objects(coreDNSObjects(0)), func(obj *unstructured.Unstructured) bool { return obj.GetKind() == "Deployment" })
		if err := c.Delete(ctx, rest...); err != nil {
			return err
		}
		return c.Delete(ctx, d.coreDNS)
	}})
	return p
}

// scale sets the replicas of one of GKE's Deployments, if it is there, and waits until it has them.
func scale(ctx context.Context, c *kube.Client, name string, n int64) error {
	live, err := c.Live(ctx, systemDeployment(name))
	if err != nil || live == nil {
		return err
	}
	if replicas(live) != n {
		patch := fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, n)
		if err := kube.Retry(ctx, func() error {
			_, err := c.Core.AppsV1().Deployments(metav1.NamespaceSystem).
				Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: kube.Manager}, "scale")
			return err
		}); err != nil {
			return fmt.Errorf("scale %s to %d: %w", name, n, err)
		}
	}
	return c.Await(ctx, []*unstructured.Unstructured{live}, kube.Rollout{Timeout: dnsLimit})
}
