package helm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/slipway-dev/slipway/internal/kube"
)

// Ref names a release.
type Ref struct{ Namespace, Name string }

func (r Ref) String() string { return r.Namespace + "/" + r.Name }

// Revision is one stored version of a release.
type Revision struct {
	Ref
	Number int
	// Status is in Helm's words, such as deployed or pending-upgrade.
	Status string
	Labels map[string]string

	// The rest is there only in a History.
	Chart, Version string
	Values         Values
	Objects        []*unstructured.Unstructured
}

// History is what a cluster has of a release.
type History struct {
	// Last is the newest revision, and nil if there is no release.
	Last *Revision
	// Good is the newest revision that was installed whole and has not been uninstalled, or nil.
	Good *Revision
}

// Settled reports whether the last operation on the release succeeded.
func (h History) Settled() bool {
	return h.Last != nil && h.Last.Status == common.StatusDeployed.String()
}

// List returns the last revision of each release that has a label, in all namespaces.
func List(ctx context.Context, c *kube.Client, label string) ([]Revision, error) {
	all, err := revisions(ctx, c, "", label)
	return slices.CompactFunc(all, func(a, b Revision) bool { return a.Ref == b.Ref }), err
}

// revisions reads only the labels of Helm's Secrets. Each release's newest comes first.
func revisions(ctx context.Context, c *kube.Client, namespace, selector string) ([]Revision, error) {
	var all []Revision
	q := kube.Core("secrets", namespace).Labelled("owner=helm," + selector).Metadata()
	err := kube.Each(ctx, c, q, func(s *metav1.PartialObjectMetadata) {
		if number, err := strconv.Atoi(s.Labels["version"]); err == nil {
			all = append(all, Revision{Ref: Ref{s.Namespace, s.Labels["name"]}, Number: number, Status: s.Labels["status"], Labels: s.Labels})
		}
	})
	slices.SortFunc(all, func(a, b Revision) int { return cmp.Or(cmp.Compare(a.String(), b.String()), b.Number-a.Number) })
	return all, err
}

// Read returns a release's history. A nil client stands for a cluster that does not exist yet.
func Read(ctx context.Context, c *kube.Client, ref Ref) (History, error) {
	var h History
	if c == nil {
		return h, nil
	}
	all, err := revisions(ctx, c, ref.Namespace, labels.Set{"name": ref.Name}.String())
	if err != nil || len(all) == 0 || all[0].Status == common.StatusUninstalled.String() {
		return h, err
	}
	h.Last = &all[0]
	for _, status := range []common.Status{common.StatusSuperseded, common.StatusDeployed} {
		if i := slices.IndexFunc(all, func(r Revision) bool { return r.Status == status.String() }); i >= 0 && h.Last.Status != common.StatusUninstalling.String() {
			h.Good = &all[i]
		}
	}
	cfg, err := configure(ctx, c, ref.Namespace)
	if err == nil {
		err = h.Last.fill(cfg)
	}
	if err == nil && h.Good != nil && h.Good != h.Last {
		err = h.Good.fill(cfg)
	}
	return h, err
}

func (r *Revision) fill(cfg *action.Configuration) error {
	stored, err := r.get(cfg)
	if err != nil {
		return err
	}
	r.Chart, r.Version, r.Values = stored.Chart.Name(), stored.Chart.Metadata.Version, stored.Config
	r.Objects, err = decode(stored.Manifest)
	return kube.Redact(err, r.Values.Secrets())
}

func (r *Revision) get(cfg *action.Configuration) (*release.Release, error) {
	found, err := cfg.Releases.Get(r.Name, r.Number)
	if err != nil {
		return nil, fmt.Errorf("read revision %d: %w", r.Number, err)
	}
	stored, ok := found.(*release.Release)
	if !ok || stored.Chart == nil || stored.Chart.Metadata == nil {
		return nil, fmt.Errorf("revision %d is stored in a form that slipway does not know", r.Number)
	}
	return stored, nil
}
