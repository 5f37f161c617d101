package helm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"helm.sh/helm/v4/pkg/action"
	helmkube "helm.sh/helm/v4/pkg/kube"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/resource"
	"k8s.io/client-go/discovery"

	"github.com/slipway-dev/slipway/internal/kube"
)

// writer is configure for an action that writes.
func writer(ctx context.Context, c *kube.Client, namespace string, o Options) (*action.Configuration, error) {
	cfg, err := configure(ctx, c, namespace)
	if err == nil {
		cfg.KubeClient = cluster{cfg.KubeClient, ctx, c, cfg.RESTClientGetter.(getter).discovery, o}
	}
	return cfg, err
}

// cluster is Helm's client with slipway's habits: it waits out webhooks that are
// starting, spares what holds users' data, and says which pod holds a rollout up.
type cluster struct {
	helmkube.Interface
	ctx       context.Context
	client    *kube.Client
	discovery discovery.CachedDiscoveryInterface
	Options
}

// Build waits for kinds to be listed, which can lag their CRD being established.
func (c cluster) Build(r io.Reader, validate bool) (resources helmkube.ResourceList, err error) {
	text, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	stopped := kube.Retry(c.ctx, func() error {
		// The SDK keeps only the words of this error.
		if resources, err = c.Interface.Build(bytes.NewReader(text), validate); err != nil && strings.Contains(err.Error(), "no matches for kind") {
			if c.uninstalling {
				err = nil // The objects went with their CRD, and the others have been read.
				return nil
			}
			c.discovery.Invalidate()
			return &meta.NoKindMatchError{}
		}
		return err
	})
	return resources, cmp.Or(err, stopped)
}

func (c cluster) Create(resources helmkube.ResourceList, options ...helmkube.ClientCreateOption) (result *helmkube.Result, err error) {
	err = c.retry(resources, func() (err error) {
		result, err = c.Interface.Create(resources, options...)
		return err
	})
	return result, err
}

func (c cluster) Update(original, target helmkube.ResourceList, options ...helmkube.ClientUpdateOption) (result *helmkube.Result, err error) {
	// Helm deletes what is in original and not in target.
	original = original.Filter(func(info *resource.Info) bool { return target.Contains(info) || !c.kept(info) })
	err = c.retry(target, func() (err error) {
		result, err = c.Interface.Update(original, target, options...)
		return err
	})
	return result, err
}

// retry gives each try the objects as they were rendered, since Helm overwrites them with the server's answers.
func (c cluster) retry(resources helmkube.ResourceList, write func() error) error {
	rendered := objects(resources)
	ctx, cancel := context.WithTimeout(c.ctx, c.Rollout.Timeout)
	defer cancel()
	return kube.Retry(ctx, func() error {
		for i, info := range resources {
			info.Object = rendered[i].DeepCopy()
		}
		return kube.Redact(write(), kube.SecretsOf(rendered...))
	})
}

func (c cluster) Delete(resources helmkube.ResourceList, policy metav1.DeletionPropagation) (*helmkube.Result, []error) {
	if resources = resources.Filter(c.doomed); len(resources) == 0 {
		return &helmkube.Result{}, nil
	}
	return c.Interface.Delete(resources, policy)
}

func (c cluster) kept(info *resource.Info) bool {
	obj := objects(helmkube.ResourceList{info})[0]
	// A hook is deleted so that it can be made again.
	return obj.GetAnnotations()["helm.sh/hook"] == "" && c.Keep(obj)
}

func (c cluster) doomed(info *resource.Info) bool { return !c.kept(info) }

func (c cluster) GetWaiter(helmkube.WaitStrategy) (helmkube.Waiter, error) { return c, nil }

func (c cluster) Wait(resources helmkube.ResourceList, _ time.Duration) error {
	if c.NoWait {
		return nil
	}
	return c.client.Await(c.ctx, objects(resources), c.Rollout)
}

func (cluster) WaitWithJobs(helmkube.ResourceList, time.Duration) error { return errors.ErrUnsupported }

func (c cluster) WaitForDelete(resources helmkube.ResourceList, _ time.Duration) error {
	return c.client.AwaitGone(c.ctx, objects(resources.Filter(c.doomed)))
}

// WatchUntilReady waits for a hook.
func (c cluster) WatchUntilReady(resources helmkube.ResourceList, _ time.Duration) error {
	c.Rollout.Finish = true
	return c.client.Await(c.ctx, slices.DeleteFunc(objects(resources), func(obj *unstructured.Unstructured) bool {
		return obj.GetKind() != "Job" && obj.GetKind() != "Pod"
	}), c.Rollout)
}

func objects(resources helmkube.ResourceList) []*unstructured.Unstructured {
	objs := make([]*unstructured.Unstructured, len(resources))
	for i, info := range resources {
		objs[i] = info.Object.(*unstructured.Unstructured) // Helm builds no other type.
	}
	return objs
}
