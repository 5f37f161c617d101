package addon

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/spec"
)

// controller is a kubernetes-sigs project that ships as one release manifest:
// CRDs, and a Deployment that serves their webhooks.
type controller struct {
	Versions
	// key names the repository, the image and the key of the cluster file, and starts the objects' names.
	key   string
	ready plan.ID
	// peer is the key of the controller that comes up at the same time.
	peer string
	// sizes is in rising order. The last one has no upper bound.
	sizes []size
	// probe returns an object whose creation passes through the controller's webhooks.
	probe func(version string) *unstructured.Unstructured
	// tune translates the cluster's settings for a release of another line. It may be nil.
	tune    func(*carryover)
	renamed renamer
}

func namespaceOf(key string) string { return key + "-system" }

func (c controller) namespace() string      { return namespaceOf(c.key) }
func (c controller) deploymentName() string { return c.key + "-controller-manager" }
func (c controller) configName() string     { return c.key + "-manager-config" }

func (c controller) manifestURL(version string) string {
	return fmt.Sprintf("https://github.com/kubernetes-sigs/%s/releases/download/%s/manifests.yaml", c.key, version)
}

// outcome is one controller's part of a plan, and the version that it leads to.
type outcome struct {
	plan.Plan
	version string
}

func (c controller) plan(ctx context.Context, r Request, want spec.Controller) (outcome, error) {
	found, err := c.observe(ctx, r.Cluster.Client())
	if err != nil {
		return outcome{}, err
	}
	var d decision
	if spec.On(want.Install) {
		if d, err = c.decide(found, canonical(want.Version)); err != nil {
			return outcome{}, err
		}
		if r.Guest && d.risk != "" && want.Version == "" && !c.tooOld(found.version) {
			d = c.stays(found.version)
		}
	}
	if d.install != "" {
		d.pinned = want.Version != "" || found.record != nil && found.record.Pinned && found.record.Version == d.install
		p, err := c.planInstall(ctx, r, found, d)
		return outcome{p, d.install}, err
	}
	if found.deployment == nil {
		return outcome{}, nil
	}
	out := outcome{version: found.version}
	if out.version == "" {
		if out.version, err = c.guessVersion(ctx, r.Cluster.Client()); err != nil {
			return outcome{}, err
		}
	}
	if !spec.On(want.Install) {
		if want.Install != nil && found.record != nil {
			out.Notef("%s %s stays installed: with install: false slipway does not manage it, and never uninstalls it", c.Name, out.version)
		}
		return out, nil
	}
	if d.note != "" {
		out.Notef("%s", d.note)
	}
	return out, c.planUpkeep(ctx, r, found, &out)
}

// planUpkeep adds what an install that stays may still need: more room, or time to start.
func (c controller) planUpkeep(ctx context.Context, r Request, found installed, out *outcome) error {
	client := r.Cluster.Client()
	growth, err := c.growth(ctx, client, found, r.Nodes)
	if err != nil {
		return err
	}
	w := waiter{client: client, name: c.Name, deployment: found.deployment.ObjectMeta, probe: c.probe(out.version)}
	switch {
	case len(growth) > 0:
		out.Add(plan.Step{ID: c.ready, Title: fmt.Sprintf("Resize %s for %d nodes", c.Name, r.Nodes), Changes: growth.Changes(),
			Run: func(ctx context.Context) error {
				if err := client.Apply(ctx, growth.Wants()); err != nil {
					return err
				}
				return w.wait(ctx, w.rolledOut, w.answers)
			}})
	case found.deployment.Status.AvailableReplicas == 0:
		out.Add(plan.Step{ID: c.ready, Title: "Wait for " + c.Name, Run: func(ctx context.Context) error { return w.wait(ctx, w.answers) }})
	}
	return nil
}

// guessVersion stands in for an image tag that is not a version, going by the API that is served.
func (c controller) guessVersion(ctx context.Context, client *kube.Client) (string, error) {
	_, err := client.Locate(ctx, c.probe(c.Default))
	if meta.IsNoMatchError(err) {
		return c.Releases[0], nil
	}
	return c.Default, err
}
