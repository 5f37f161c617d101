package queue

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/slipway-dev/slipway/internal/kube"
)

// rule is an admission check in a queue.
type rule struct {
	check string
	// flavors is nil for all of them.
	flavors []string
	source  source
	rest    map[string]any
}

func rulesOf(queue *object) (rules []rule) {
	for _, fields := range each[map[string]any](field[any](queue, "spec", "admissionChecksStrategy", "admissionChecks")) {
		rules = append(rules, rule{check: as[string](fields["name"]), flavors: each[string](fields["onFlavors"]), rest: fields})
	}
	return rules
}

func (d *draft) rule(check string) *rule {
	if i := slices.IndexFunc(d.rules, func(r rule) bool { return r.check == check }); i >= 0 {
		return &d.rules[i]
	}
	return nil
}

func (b *builder) check(name string) *object {
	return cmp.Or(b.file.get(kindCheck, name), b.live.get(kindCheck, name))
}

// provisions reports whether an admission check orders nodes. Ours may not have been made yet.
func (b *builder) provisions(name string) bool {
	controller := field[string](b.check(name), "spec", "controllerName")
	return controller == kueue.ProvisioningRequestControllerName || controller == "" && name == provisioningCheck
}

// provisioned reports whether the queue orders nodes for the jobs of a flavor.
func (d *draft) provisioned(flavor string) bool {
	return slices.ContainsFunc(d.rules, func(r rule) bool {
		return d.provisions(r.check) && (r.flavors == nil || slices.Contains(r.flavors, flavor))
	})
}

// addProvisioning has nodes ordered for the flavors of queued pools, and for none of our other flavors.
func (d *draft) addProvisioning() {
	rows := d.groups.rows()
	queued := func(r *row) bool { return slices.ContainsFunc(r.pools, func(p Pool) bool { return p.Queued }) }
	standing := func(r *row) bool { return r.source == computed && !queued(r) && !r.pools[0].Pathways }
	if slices.ContainsFunc(rows, standing) {
		others := (&group{rows: where(rows, func(r *row) bool { return queued(r) || r.source != computed })}).flavors()
		for i, r := range d.rules {
			if r.flavors == nil && d.provisions(r.check) {
				d.rules[i].flavors = others
			}
		}
	}
	for _, r := range where(rows, queued) {
		if d.provisioned(r.flavor) {
			continue
		}
		if d.rule(provisioningCheck) == nil {
			d.rules = append(d.rules, rule{check: provisioningCheck, flavors: []string{}})
		}
		ours := d.rule(provisioningCheck)
		ours.flavors = append(ours.flavors, r.flavor)
	}
}

// writeRules returns the checks that are in the queue on our account.
func (d *draft) writeRules(queue *object) (checks []string) {
	var list []any
	for _, r := range d.rules {
		fields := union(r.rest, map[string]any{"name": r.check})
		if r.flavors != nil {
			listed := where(r.flavors, func(flavor string) bool { return d.groups.row(flavor) != nil })
			if len(listed) == 0 {
				continue // An empty list would mean every flavor.
			}
			fields["onFlavors"] = untyped(listed)
		}
		if list = append(list, fields); r.source != found {
			checks = append(checks, r.check)
		}
	}
	if list != nil {
		set(queue, list, "spec", "admissionChecksStrategy", "admissionChecks")
	} else {
		delete(field[map[string]any](queue, "spec"), "admissionChecksStrategy")
	}
	return checks
}

// wantProvisioning adds our check, if a queue lists it, and keeps Pathways heads out of the user's.
func (b *builder) wantProvisioning() {
	var managed []corev1.ResourceName
	for _, name := range accelerators {
		if slices.ContainsFunc(b.Pools, func(p Pool) bool { return p.Queued && p.resource() == name }) {
			managed = append(managed, corev1.ResourceName(name))
		}
	}
	if slices.ContainsFunc(b.Pools, isPathways) && managed != nil {
		for _, config := range b.file.ofKind(kindConfig) {
			if config.GetName() != provisioningConfig || !b.listed(provisioningCheck) {
				b.want(kueueObject(kindConfig, config.GetName(), &struct {
					Managed []corev1.ResourceName `json:"managedResources"`
				}{managed}))
			}
		}
	}
	if !b.listed(provisioningCheck) {
		return
	}
	b.wantUnlessTheirs(kueueObject(kindCheck, provisioningCheck, &kueue.AdmissionCheckSpec{
		ControllerName: kueue.ProvisioningRequestControllerName,
		Parameters:     &kueue.AdmissionCheckParametersReference{APIGroup: kube.KueueGroup, Kind: kindConfig, Name: provisioningConfig},
	}))
	if named := field[string](b.check(provisioningCheck), "spec", "parameters", "name"); named != "" && named != provisioningConfig {
		return
	}
	b.want(kueueObject(kindConfig, provisioningConfig, &kueue.ProvisioningRequestConfigSpec{
		ProvisioningClassName: "queued-provisioning.gke.io",
		ManagedResources:      managed,
		RetryStrategy:         &kueue.ProvisioningRequestRetryStrategy{BackoffLimitCount: new(int32(3)), BackoffBaseSeconds: new(int32(60)), BackoffMaxSeconds: new(int32(1800))},
		// Holds a job to the nodes that were ordered for it.
		PodSetUpdates: &kueue.ProvisioningRequestPodSetUpdates{NodeSelector: []kueue.ProvisioningRequestPodSetUpdatesNodeSelector{
			{Key: "autoscaling.gke.io/provisioning-request", ValueFromProvisioningClassDetail: "ResizeRequestName"},
		}},
	}))
}

// listed reports whether any queue that is wanted, ours or the user's, has a check.
func (b *builder) listed(check string) bool {
	return slices.ContainsFunc(b.wanted.ofKind(kindClusterQueue), func(queue *object) bool {
		return slices.ContainsFunc(rulesOf(queue), func(r rule) bool { return r.check == check })
	})
}
