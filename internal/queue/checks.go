package queue

import (
	"cmp"
	"maps"
	"slices"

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

func (r rule) covers(flavor string) bool {
	return r.flavors == nil || slices.Contains(r.flavors, flavor)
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

// addRule puts a check on one more flavor.
func (d *draft) addRule(check, flavor string) {
	if d.rule(check) == nil {
		d.rules = append(d.rules, rule{check: check})
	}
	ours := d.rule(check)
	ours.flavors = append(ours.flavors, flavor)
}

func (b *builder) check(name string) *object {
	return cmp.Or(b.file.get(kindCheck, name), b.live.get(kindCheck, name))
}

// provisions reports whether an admission check orders nodes. Ours may not have been made yet.
func (b *builder) provisions(name string) bool {
	controller := field[string](b.check(name), "spec", "controllerName")
	return controller == kueue.ProvisioningRequestControllerName || controller == "" && name == provisioningCheck
}

// provisioner returns the check that orders nodes for the jobs of a flavor, or "".
func (d *draft) provisioner(flavor string) string {
	for _, r := range d.rules {
		if d.provisions(r.check) && r.covers(flavor) {
			return r.check
		}
	}
	return ""
}

func (d *draft) provisioned(flavor string) bool { return d.provisioner(flavor) != "" }

// confine takes checks of one sort that are on every flavor off those of our flavors that have no need of them.
func (d *draft) confine(ofSort func(rule) bool, needs func(*row) bool) {
	rows := d.groups.rows()
	if !slices.ContainsFunc(rows, func(r *row) bool { return r.source == computed && !needs(r) && !r.pools[0].Pathways }) {
		return
	}
	others := (&group{rows: where(rows, func(r *row) bool { return needs(r) || r.source != computed })}).flavors()
	for i, r := range d.rules {
		if r.flavors == nil && ofSort(r) {
			d.rules[i].flavors = others
		}
	}
}

// addProvisioning has nodes ordered for the flavors of queued pools, and for none of our other flavors.
func (d *draft) addProvisioning() {
	rows := d.groups.rows()
	queued := func(r *row) bool { return slices.ContainsFunc(r.pools, func(p Pool) bool { return p.Queued }) }
	d.confine(func(r rule) bool { return d.provisions(r.check) }, queued)
	for _, r := range where(rows, queued) {
		if !d.provisioned(r.flavor) {
			d.addRule(provisioningCheck, r.flavor)
		}
		config := d.configOf(d.provisioner(r.flavor))
		for _, p := range where(r.pools, Pool.accelerated) {
			d.ordered[config] = append(d.ordered[config], p.resource())
		}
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

// wantProvisioning adds our check, if a queue lists it, and has each check order what its flavors need.
func (b *builder) wantProvisioning() {
	if b.listed(provisioningCheck) {
		b.wantUnlessTheirs(kueueObject(kindCheck, provisioningCheck, &kueue.AdmissionCheckSpec{
			ControllerName: kueue.ProvisioningRequestControllerName,
			Parameters:     &kueue.AdmissionCheckParametersReference{APIGroup: kube.KueueGroup, Kind: kindConfig, Name: provisioningConfig},
		}))
		if b.configOf(provisioningCheck) == provisioningConfig {
			b.want(kueueObject(kindConfig, provisioningConfig, &kueue.ProvisioningRequestConfigSpec{
				ProvisioningClassName: "queued-provisioning.gke.io",
				RetryStrategy:         &kueue.ProvisioningRequestRetryStrategy{BackoffLimitCount: new(int32(3)), BackoffBaseSeconds: new(int32(60)), BackoffMaxSeconds: new(int32(1800))},
				// Holds a job to the nodes that were ordered for it.
				PodSetUpdates: &kueue.ProvisioningRequestPodSetUpdates{NodeSelector: []kueue.ProvisioningRequestPodSetUpdatesNodeSelector{
					{Key: "autoscaling.gke.io/provisioning-request", ValueFromProvisioningClassDetail: "ResizeRequestName"},
				}},
			}))
		}
	}
	// A check passes at once, with no nodes, for a resource that it does not manage. One that
	// names no resource would order a node for the Pathways head too.
	for _, name := range slices.Sorted(maps.Keys(b.ordered)) {
		config := b.wanted.get(kindConfig, name)
		if config == nil {
			if cmp.Or(b.file.get(kindConfig, name), b.live.get(kindConfig, name)) == nil {
				continue
			}
			config = b.want(newObject(kueue.GroupVersion.String(), kindConfig, name)).Unstructured
		}
		managed := &group{resources: each[string](field[any](config, "spec", "managedResources"))}
		managed.cover(b.ordered[name]...)
		set(config, untyped(managed.resources), "spec", "managedResources")
	}
}

func (b *builder) configOf(check string) string {
	return cmp.Or(field[string](b.check(check), "spec", "parameters", "name"), provisioningConfig)
}

// listed reports whether any queue that is wanted, ours or the user's, has a check.
func (b *builder) listed(check string) bool {
	return slices.ContainsFunc(b.wanted.ofKind(kindClusterQueue), func(queue *object) bool {
		return slices.ContainsFunc(rulesOf(queue), func(r rule) bool { return r.check == check })
	})
}
