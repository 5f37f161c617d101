package addon

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

const (
	topologyGate  = "TopologyAwareScheduling"
	configV1beta1 = "config.kueue.x-k8s.io/v1beta1"
	configV1beta2 = "config.kueue.x-k8s.io/v1beta2"
)

func tuneKueue(o *carryover) {
	tuneGates(o)
	switch have, want := o.config["apiVersion"], o.stock["apiVersion"]; {
	case have == configV1beta1 && want == configV1beta2:
		configToV1beta2(o)
	case have != nil && have != want:
		o.notef("Kueue %s cannot read the configuration that is there (%v), and starts with its own", o.to, have)
		o.config = nil
	}
	integrations := at(o.config, "integrations")
	if frameworks, ok := integrations["frameworks"].([]any); ok && !before(o.to, "v0.11") {
		integrations["frameworks"] = slices.DeleteFunc(frameworks, func(name any) bool { return name == "kubeflow.org/mxjob" })
	}
	if o.from != "" && before(o.from, "v0.19") && !before(o.to, "v0.19") && o.config["waitForPodsReady"] == nil {
		o.notef("from v0.19, Kueue requeues a job whose pods are not all ready within 30 minutes; waitForPodsReady in its configuration changes that")
	}
}

// configToV1beta2 does what Kueue's own conversion does (apis/config/v1beta1), where a block
// that had an enable key comes to act by being present, and loses its defaults.
func configToV1beta2(o *carryover) {
	for key, defaults := range map[string]section{
		"waitForPodsReady": {"timeout": "5m", "blockAdmission": true},
		"fairSharing":      {"preemptionStrategies": []any{"LessThanOrEqualToFinalShare", "LessThanInitialShare"}},
	} {
		block := at(o.config, key)
		if block["enable"] != true {
			delete(o.config, key)
			continue
		}
		delete(block, "enable")
		o.config[key] = overlay(defaults, block)
	}
	if at(o.config, "integrations", "podOptions") != nil {
		o.notef("Kueue %s has no integrations.podOptions, which is left out of its configuration; managedJobsNamespaceSelector takes its place", o.to)
		if selector := at(o.config, "integrations", "podOptions", "namespaceSelector"); selector != nil && o.config["managedJobsNamespaceSelector"] == nil {
			o.config["managedJobsNamespaceSelector"] = selector
		}
	}
	if o.config["queueVisibility"] != nil {
		o.notef("Kueue %s has no queueVisibility, which is left out of its configuration", o.to)
	}
	delete(at(o.config, "integrations"), "podOptions")
	delete(o.config, "queueVisibility")
}

// tuneGates keeps the feature gates that the release still has, and turns topology-aware scheduling on
// where it is off. The gates stay where they were, as Kueue refuses to have both the flag and the key.
func tuneGates(o *carryover) {
	inConfig := at(o.config, "featureGates")
	gates := overlay(nil, inConfig)
	o.oldArgs = slices.DeleteFunc(o.oldArgs, func(arg string) bool {
		if flagName(arg) != "feature-gates" {
			return false
		}
		_, list, _ := strings.Cut(arg, "=")
		for pair := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
			name, value, _ := strings.Cut(pair, "=")
			gates[strings.TrimSpace(name)], _ = strconv.ParseBool(strings.TrimSpace(value))
		}
		return true
	})
	if gates[topologyGate] == true && before(o.from, "v0.14") && !before(o.to, "v0.17") {
		o.notef("before an upgrade to Kueue %s, its makers advise letting topology-aware jobs from before v0.14 finish", o.to)
	}
	switch {
	case before(o.to, "v0.9"):
	case before(o.to, "v0.14"):
		gates = overlay(section{topologyGate: true}, gates)
	case gates[topologyGate] == true:
		delete(gates, topologyGate)
	}
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(gates)) {
		if hasGate(o.to, name) {
			pairs = append(pairs, name+"="+strconv.FormatBool(gates[name] == true))
		} else {
			o.notef("Kueue %s starts without feature gate %s, which it may not accept", o.to, name)
			delete(gates, name)
		}
	}
	delete(o.config, "featureGates")
	switch {
	case len(gates) == 0:
	case len(inConfig) > 0:
		o.config["featureGates"] = gates
	default:
		o.args = append(o.args, "--feature-gates="+strings.Join(pairs, ","))
	}
}

// hasGate reports whether a gate that an older release took is sure to be settable in this one.
// The list is of the gates from before v0.17 that pkg/features of v0.17 has, and has not locked.
func hasGate(version, name string) bool {
	if name == topologyGate {
		// Later releases exit if it is off while the gates that depend on it are on, as they are by default.
		return before(version, "v0.14")
	}
	return before(version, "v0.18") && slices.Contains([]string{
		"AdmissionFairSharing", "DynamicResourceAllocation", "ElasticJobsViaWorkloadSlices", "FailureRecoveryPolicy",
		"FlavorFungibility", "LocalQueueMetrics", "ManagedJobsNamespaceSelectorAlwaysRespected", "MultiKueue",
		"MultiKueueAdaptersForCustomJobs", "MultiKueueAllowInsecureKubeconfigs", "MultiKueueClusterProfile",
		"MultiKueueRedoAdmissionOnEvictionInWorker", "MultiKueueWaitForWorkloadAdmitted", "PartialAdmission",
		"PrioritySortingWithinCohort", "ReclaimablePods", "SkipFinalizersForPodsSuspendedByParent", "TASBalancedPlacement",
		"TASFailedNodeReplacement", "TASFailedNodeReplacementFailFast", "TASHandleOverlappingFlavors", "TASProfileMixed",
		"TASReplaceNodeOnPodTermination", "TLSOptions", "VisibilityOnDemand", "WorkloadRequestUseMergePatch",
	}, name)
}
