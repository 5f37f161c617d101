package cluster

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/spec"
)

// xpkRecords builds the two ConfigMaps from which xpk learns what a cluster has. slipway never
// reads them. xpk parses kubectl's rendering of the data, so no value may hold a space or a colon.
func xpkRecords(cluster string, pools []nodePool, limits chipLimits) []kube.Want {
	pools = slices.DeleteFunc(slices.Clone(pools), func(p nodePool) bool { return !p.runsJobs(cluster) })
	if len(pools) == 0 {
		return nil
	}
	vms := map[string]int{}
	resources := map[string]string{}
	for _, p := range pools {
		if limit := limits.of(p.shape.Accelerator); limit != nil {
			resources[p.shape.Accelerator] = "AUTOPROVISION"
			resources["minimum_chips"], resources["maximum_chips"] = strconv.FormatInt(limit.Minimum, 10), strconv.FormatInt(limit.Maximum, 10)
			continue
		}
		deviceType := cmp.Or(p.adoptedAs, p.shape.DeviceType)
		vms[deviceType] += p.nodes
		resources[deviceType] = strconv.Itoa(vms[deviceType])
	}
	records := []kube.Want{kube.Stated(configMap(cluster+"-resources-configmap", resources))}
	// xpk knows of one capacity type for a whole cluster, and means that of the pools with its own names.
	// The pools that GKE makes for jobs have no say in it.
	i := slices.IndexFunc(pools, func(p nodePool) bool { return p.hasStem(xpkStem(cluster)) })
	if i < 0 {
		i = slices.IndexFunc(pools, func(p nodePool) bool { return !p.autoprovisioned() || p.group != "" })
	}
	if i < 0 {
		return records
	}
	first := pools[i]
	metadata := map[string]string{"capacity_type": map[spec.Capacity]string{
		spec.OnDemand: "ON_DEMAND", spec.Spot: "SPOT", spec.Reserved: "RESERVATION", spec.Flex: "FLEX_START",
	}[first.capacity]}
	if first.reservation != "" {
		metadata["reservation_id"] = first.reservation
	}
	return append(records, kube.Default(configMap(metadataName(cluster), metadata)))
}

func configMap(name string, data map[string]string) *unstructured.Unstructured {
	return kube.Object(&corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name},
		Data:       data,
	})
}

// planRecords leaves a record to the user's manifests if they define it, as Cluster Toolkit's blueprints for xpk do.
func planRecords(ctx context.Context, k *kube.Handle, cluster string, planned []nodePool, actual *fleet, manifests []*unstructured.Unstructured) (plan.Plan, error) {
	records := func(pools []nodePool) []kube.Want {
		return slices.DeleteFunc(xpkRecords(cluster, pools, actual.limits), func(record kube.Want) bool {
			return slices.ContainsFunc(manifests, func(obj *unstructured.Unstructured) bool {
				return obj.GetKind() == record.GetKind() && obj.GetName() == record.GetName() &&
					cmp.Or(obj.GetNamespace(), metav1.NamespaceDefault) == record.GetNamespace()
			})
		})
	}
	var p plan.Plan
	deltas, err := k.Client().Diff(ctx, records(planned))
	if err != nil || len(deltas) == 0 {
		return p, err
	}
	changes := deltas.Changes()
	for i := range changes {
		changes[i].Risk = "" // The counts follow the pools, whoever wrote them last.
	}
	p.Add(plan.Step{
		ID: "records", Title: "Record the pools for xpk", Changes: changes,
		Run: func(ctx context.Context) error { return k.Client().Sync(ctx, records(actual.list())) },
	})
	return p, nil
}
