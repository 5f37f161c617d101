package addon

import (
	"context"
	"slices"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/plan"
)

// installation puts a release in a cluster, over whatever was there.
type installation struct {
	controller
	*release
	cluster *kube.Handle
}

func prepared(key string) plan.ID { return plan.ID("addon/" + key + "/prepare") }

func (c controller) planInstall(ctx context.Context, r Request, found installed, d decision) (plan.Plan, error) {
	rel, err := c.download(ctx, r.Loader, d.install)
	if err != nil {
		return plan.Plan{}, err
	}
	in := &installation{controller: c, release: rel, cluster: r.Cluster}
	if found.deployment != nil {
		inherit(rel.deployment, found.deployment)
	}
	place(&rel.deployment.Spec.Template.Spec)
	container := manager(rel.deployment)
	container.Resources = c.sizeFor(r.Nodes).fit(container.Resources, found.deployment)

	var p plan.Plan
	p.Add(
		plan.Step{ID: prepared(c.key), Title: "Install " + c.Name + " " + d.install, Run: in.prepare,
			Changes: []plan.Change{{Action: plan.Create, Kind: "add-on", Name: c.Name, Detail: d.install, Risk: d.risk}}},
		plan.Step{ID: c.ready, Title: "Start " + c.Name, Run: in.start, Needs: []plan.ID{prepared(c.key)}, After: []plan.ID{prepared(c.peer)}},
	)
	return p, nil
}

func (in *installation) prepare(ctx context.Context) error {
	client := in.cluster.Client()
	if err := client.Apply(ctx, []kube.Want{in.release.namespace}); err != nil {
		return err
	}
	if err := in.writeRecord(ctx, client, record{Version: in.version}); err != nil {
		return err
	}
	return client.Apply(ctx, slices.Concat(in.crds, in.rest, []kube.Want{kube.Stated(in.config)}))
}

func (in *installation) start(ctx context.Context) error {
	client := in.cluster.Client()
	if err := client.Apply(ctx, []kube.Want{wantDeployment(in.deployment)}); err != nil {
		return err
	}
	if err := client.Apply(ctx, in.hooks); err != nil {
		return err
	}
	w := waiter{client: client, name: in.Name, deployment: in.deployment.ObjectMeta, probe: in.probe(in.version)}
	if err := w.wait(ctx, w.rolledOut, w.answers); err != nil {
		return err
	}
	return in.writeRecord(ctx, client, record{Version: in.version, Complete: true})
}

type settings struct{}
