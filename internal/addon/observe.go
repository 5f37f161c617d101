package addon

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/slipway-dev/slipway/internal/kube"
)

const nameLabel = "app.kubernetes.io/name"

// installed is what a cluster has of a controller. Its zero value is nothing.
type installed struct {
	deployment *appsv1.Deployment
	// version is empty if the image's tag is not one.
	version string
	// owner is the tool that manages the install. It is empty for plain manifests, ours included.
	owner string
	// record is nil unless slipway installed the controller, or began to.
	record *record
}

func deployments(namespace string) kube.Query {
	return kube.Query{Resource: appsv1.SchemeGroupVersion.WithResource("deployments"), Namespace: namespace}
}

func (c controller) observe(ctx context.Context, client *kube.Client) (installed, error) {
	var found installed
	if client == nil {
		return found, nil
	}
	var reads errgroup.Group
	reads.Go(func() (err error) {
		found.deployment, err = c.findDeployment(ctx, client)
		return err
	})
	reads.Go(func() (err error) {
		found.record, err = c.readRecord(ctx, client)
		return err
	})
	if err := reads.Wait(); err != nil || found.deployment == nil {
		return found, err
	}
	d := found.deployment
	found.version, found.owner = versionOf(d), ownerOf(d.ObjectMeta)
	if found.owner == "" && (d.Namespace != c.namespace() || d.Name != c.deploymentName()) {
		found.owner = "whoever made Deployment " + d.Namespace + "/" + d.Name
	}
	return found, nil
}

// findDeployment looks beyond the usual place, because a chart names things after its release.
func (c controller) findDeployment(ctx context.Context, client *kube.Client) (*appsv1.Deployment, error) {
	if d, err := kube.Get[appsv1.Deployment](ctx, client, deployments(c.namespace()), c.deploymentName()); d != nil || err != nil {
		return d, err
	}
	q := deployments(metav1.NamespaceAll)
	q.Labels = labels.Set{nameLabel: c.key}.String()
	all, err := kube.List[appsv1.Deployment](ctx, client, q)
	for i := range all {
		if repository, _ := splitImage(manager(&all[i]).Image); path.Base(repository) == c.key {
			return &all[i], err
		}
	}
	return nil, err
}

// manager returns the controller's own container.
func manager(d *appsv1.Deployment) *corev1.Container {
	containers := d.Spec.Template.Spec.Containers
	return &containers[max(0, slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == "manager" }))]
}

func versionOf(d *appsv1.Deployment) string {
	_, tag := splitImage(manager(d).Image)
	return cmp.Or(canonical(tag), canonical(d.Labels["app.kubernetes.io/version"]))
}

func splitImage(image string) (repository, tag string) {
	image, _, _ = strings.Cut(image, "@")
	folder, name := path.Split(image)
	name, tag, _ = strings.Cut(name, ":")
	return folder + name, tag
}

// ownerOf names the tool that keeps an object, by the marks that each leaves.
func ownerOf(m metav1.ObjectMeta) string {
	managedBy := m.Labels["app.kubernetes.io/managed-by"]
	switch {
	case m.Labels["kustomize.toolkit.fluxcd.io/name"] != "", m.Labels["helm.toolkit.fluxcd.io/name"] != "":
		return "Flux"
	case m.Annotations["argocd.argoproj.io/tracking-id"] != "", m.Labels["argocd.argoproj.io/instance"] != "",
		slices.ContainsFunc(m.ManagedFields, func(e metav1.ManagedFieldsEntry) bool { return e.Manager == "argocd-controller" }):
		return "Argo CD"
	case m.Annotations["meta.helm.sh/release-name"] != "":
		return "Helm (release " + path.Join(m.Annotations["meta.helm.sh/release-namespace"], m.Annotations["meta.helm.sh/release-name"]) + ")"
	case m.Labels["addonmanager.kubernetes.io/mode"] != "":
		return "GKE"
	case managedBy == "kustomize": // JobSet's release manifest says so of itself.
		return ""
	}
	return managedBy
}
