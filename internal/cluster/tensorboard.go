package cluster

import (
	"cmp"
	"context"
	"fmt"
	"path"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/spec"
)

// TensorBoard is the one that a cluster's jobs report to.
type TensorBoard struct {
	spec.TensorBoard
	// ID is the last part of its full name.
	ID string
}

// record has xpk's keys.
func (b TensorBoard) record() map[string]string {
	return map[string]string{"tensorboard_name": b.Name, "tensorboard_region": b.Region, "tensorboard_id": b.ID}
}

func metadataName(cluster string) string { return cluster + "-metadata-configmap" }

// RecordedTensorBoard reads it from xpk's metadata ConfigMap. It is zero if there is none, or no client.
func RecordedTensorBoard(ctx context.Context, k *kube.Client, cluster string) (b TensorBoard, err error) {
	if k == nil {
		return b, nil
	}
	query := kube.Core("configmaps", metav1.NamespaceDefault)
	m, err := kube.Get[corev1.ConfigMap](ctx, k, query, metadataName(cluster))
	// Any of xpk's keys may be absent, and with no region a name leads nowhere.
	if m == nil || err != nil || m.Data["tensorboard_region"] == "" {
		return b, err
	}
	b.Name, b.Region, b.ID = m.Data["tensorboard_name"], m.Data["tensorboard_region"], m.Data["tensorboard_id"]
	// The region becomes part of a host's name, to which the user's token is sent.
	if b.Name != "" && spec.CheckLocation(b.Region) != nil {
		return TensorBoard{}, fmt.Errorf("the tensorboard_region of ConfigMap %s, %q, is not a region; correct it with `kubectl edit`", m.Name, b.Region)
	}
	return b, nil
}

// planTensorBoard makes the TensorBoard and records it in the cluster. Names may repeat, so it waits for the cluster and its lock.
func (p *planner) planTensorBoard(ctx context.Context) (steps plan.Plan, err error) {
	c := p.spec
	if c.TensorBoard == nil || p.Cloud == nil {
		return steps, nil
	}
	have, err := RecordedTensorBoard(ctx, p.kube.Client(), c.Name)
	if err != nil {
		return steps, err
	}
	var want TensorBoard
	usual := spec.DefaultTensorBoard(c.Name)
	want.Name, want.Region = cmp.Or(c.TensorBoard.Name, have.Name, usual.Name), cmp.Or(c.TensorBoard.Region, have.Region, usual.Region)
	ref := gcp.Ref{Project: p.Ref.Project, Location: want.Region, Name: want.Name}
	found, err := p.Cloud.FindTensorBoard(ctx, ref)
	if err != nil {
		return steps, err
	}
	const createID plan.ID = "tensorboard"
	if want.ID = path.Base(cmp.Or(found, "not known yet")); found == "" {
		steps.Add(plan.Step{
			ID: createID, Title: "Create TensorBoard " + want.Name, Needs: []plan.ID{clusterID},
			Changes: []plan.Change{{Action: plan.Create, Kind: "TensorBoard", Name: want.Name, Detail: "in " + want.Region}},
			Run: func(ctx context.Context) error {
				name, err := p.Cloud.EnsureTensorBoard(ctx, ref)
				want.ID = path.Base(name)
				return err
			},
		})
	}
	if have == want {
		return steps, nil
	}
	if have.Name != "" && have.TensorBoard != want.TensorBoard {
		steps.Notef("TensorBoard %s in %s keeps the experiments of earlier jobs", have.Name, have.Region)
	}
	change := kube.ChangeOf(plan.Update, configMap(metadataName(c.Name), nil))
	change.Fields = plan.Differences(have.record(), want.record())
	steps.Add(plan.Step{
		ID: "tensorboard/record", Title: "Record the TensorBoard", Needs: []plan.ID{clusterID, createID}, Changes: []plan.Change{change},
		Run: func(ctx context.Context) error {
			// Under a manager of their own, these keys outlast the applies that record the pools.
			keys := kube.Want{Unstructured: configMap(metadataName(c.Name), want.record()), Manager: kube.Manager + "-tensorboard"}
			return p.kube.Client().Apply(ctx, []kube.Want{keys})
		},
	})
	return steps, nil
}

// noteKeptTensorBoard is a courtesy, so a cluster that does not answer is no error.
func (p *Planned) noteKeptTensorBoard(ctx context.Context, cloud *gcp.Client, live *gcp.Cluster) {
	ctx, cancel := context.WithTimeout(ctx, glanceLimit)
	defer cancel()
	k, _ := cloud.Kubernetes(live)
	if b, _ := RecordedTensorBoard(ctx, k, live.Name); b.Name != "" {
		p.Notef("TensorBoard %s in %s is kept, since it holds your experiments, and its storage is still billed; `gcloud ai tensorboards delete %s --region %s` deletes it",
			b.Name, b.Region, b.ID, b.Region)
	}
}
