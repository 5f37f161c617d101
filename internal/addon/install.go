package addon

import (
	"context"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/spec"
)

// installation puts a release in a cluster, over whatever is there.
type installation struct {
	controller
	*release
	pinned  bool
	cluster *kube.Handle
	// previous is the Deployment that was there, and from is its version. It is nil for a first install.
	previous *appsv1.Deployment
	from     string
	// leftovers are to be deleted.
	leftovers []*unstructured.Unstructured
}

func prepared(key string) plan.ID { return plan.ID("addon/" + key + "/prepare") }

func (c controller) planInstall(ctx context.Context, r Request, found installed, d decision) (plan.Plan, error) {
	var p plan.Plan
	rel, err := c.download(ctx, r.Loader, d.install)
	if err != nil {
		return p, err
	}
	in := &installation{pinned: d.pinned, controller: c, release: rel, cluster: r.Cluster, previous: found.deployment}
	if in.previous == nil && found.record != nil {
		in.previous = found.record.Previous
	}
	if in.previous != nil {
		in.from = versionOf(in.previous)
	}
	live, err := in.survey(ctx, found)
	if err != nil {
		return p, err
	}
	if p.Notes, err = in.adapt(live, r.Nodes); err != nil {
		return p, err
	}
	title, change := in.describe(found.record.interrupted())
	change.Risk = d.risk
	p.Add(
		plan.Step{ID: prepared(c.key), Title: title, Changes: []plan.Change{change}, Run: in.prepare},
		// Kueue notices a job's CRD that appears after it has started only slowly, and before v0.9 never.
		plan.Step{ID: c.ready, Title: "Start " + c.Name, Needs: []plan.ID{prepared(c.key)}, After: []plan.ID{prepared(c.peer)}, Run: in.start},
	)
	return p, nil
}

// survey reads what the release will be written over, refuses if it cannot be, and returns the settings in use.
func (in *installation) survey(ctx context.Context, found installed) (settings, error) {
	var live settings
	client := in.cluster.Client()
	if client == nil {
		return live, nil
	}
	if err := readDefinitions(ctx, client, in.crds); err != nil {
		return live, err
	}
	for _, c := range in.crds {
		if c.live != nil && found.record == nil && ownerOf(c.live.ObjectMeta) != "" {
			return live, spec.Invalidf("CustomResourceDefinition %s is managed by %s, which must be the one to install or upgrade %s",
				c.live.Name, ownerOf(c.live.ObjectMeta), in.Name)
		}
		if len(c.stranded()) > 0 {
			if _, err := c.bridge(); err != nil {
				return live, spec.Invalidf("cannot install %s %s: %v", in.Name, in.version, err)
			}
		}
	}
	config, err := kube.Get[corev1.ConfigMap](ctx, client, kube.Core("configmaps", in.namespace()), in.configName())
	if err != nil {
		return live, err
	}
	if config != nil {
		live.config = config.Data[configKey]
	}
	if in.previous != nil {
		live.args = manager(in.previous).Args
		in.leftovers, err = in.findLeftovers(ctx, client, in.release, in.from)
	}
	return live, err
}

// adapt fits the release to the cluster, and returns notes on what it could not keep.
func (in *installation) adapt(live settings, nodes int) ([]string, error) {
	if in.previous != nil {
		inherit(in.deployment, in.previous)
	}
	place(&in.deployment.Spec.Template.Spec)
	container := manager(in.deployment)
	container.Resources = in.sizeFor(nodes).fit(container.Resources, in.previous)

	stock, _, _ := unstructured.NestedString(in.config.Object, "data", configKey)
	carried, notes, err := in.carry(settings{container.Args, stock}, live, in.from, in.version)
	if err != nil {
		return nil, err
	}
	container.Args = carried.args
	return notes, unstructured.SetNestedField(in.config.Object, carried.config, "data", configKey)
}

// replaces reports whether the Deployment must be made anew, because its selector cannot be changed.
func (in *installation) replaces() bool {
	return in.previous != nil && !equality.Semantic.DeepEqual(in.previous.Spec.Selector, in.deployment.Spec.Selector)
}

func (in *installation) describe(resumed bool) (title string, change plan.Change) {
	change = plan.Change{Action: plan.Update, Kind: "add-on", Name: in.Name}
	details := []string{in.version}
	switch {
	case in.from != "" && in.from != in.version:
		title, details[0] = fmt.Sprintf("Upgrade %s to %s", in.Name, in.version), in.from+" to "+in.version
	case resumed:
		title = fmt.Sprintf("Finish installing %s %s", in.Name, in.version)
	default:
		title, change.Action = fmt.Sprintf("Install %s %s", in.Name, in.version), plan.Create
	}
	if resumed {
		details = append(details, "finishes what an earlier run began")
	}
	if moving := in.moving(); len(moving) > 0 {
		details = append(details, "moves "+strings.Join(moving, ", ")+" to a newer API version")
	}
	for _, obj := range in.leftovers {
		details = append(details, "deletes "+obj.GetKind()+" "+obj.GetName())
	}
	change.Detail = strings.Join(details, "; ")
	return title, change
}

// moving returns the resources that are stored in a version that the release drops.
func (in *installation) moving() []string {
	var resources []string
	for _, c := range in.crds {
		if len(c.stranded()) > 0 {
			resources = append(resources, c.want.Spec.Names.Plural)
		}
	}
	return resources
}
