package deploy

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-dev/slipway/internal/helm"
	"github.com/slipway-dev/slipway/internal/spec"
)

// builtinChart is a chart that has a key of its own in the file. Its release and its namespace are named for it.
type builtinChart struct {
	key, repository, chart, version string
	critical                        bool
	values                          tree
}

// tree is values, whose shape only the chart knows.
type tree = map[string]any

func (l *loading) builtin(b builtinChart, given *spec.BuiltinChart) {
	if given == nil {
		return
	}
	l.chartKeys = append(l.chartKeys, b.key)
	if !given.Install {
		return
	}
	values, err := helm.ValuesOf(b.values)
	l.report(b.key, err)
	l.release(&release{
		Ref: helm.Ref{Namespace: b.chart, Name: b.chart}, key: b.key, path: b.key,
		source: helm.Source{Repository: b.repository, Chart: b.chart, Version: cmp.Or(given.Version, b.version), Upstream: true},
		values: values, critical: b.critical, timeout: given.Timeout,
	}, given.Values)
}

const (
	nvidiaRepository = "https://helm.ngc.nvidia.com/nvidia"
	// driverRoot is where GKE installs NVIDIA's driver, since the rest of a node's disk is read-only.
	driverRoot = "/home/kubernetes/bin/nvidia"
	gpuTaint   = "nvidia.com/gpu"
)

func tolerate(key, value string) corev1.Toleration {
	return corev1.Toleration{Key: key, Operator: corev1.TolerationOpEqual, Value: value, Effect: corev1.TaintEffectNoSchedule}
}

// gpuNodeTolerations are for the taints that GKE puts on nodes with GPUs, and on Arm nodes.
func gpuNodeTolerations() []corev1.Toleration {
	return []corev1.Toleration{tolerate(gpuTaint, "present"), tolerate(corev1.LabelArchStable, "arm64")}
}

func labelIs(key, value string) corev1.NodeSelectorRequirement {
	return corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}}
}

// onNodes requires a node that meets any one of anyOf, and all of allOf.
func onNodes(anyOf []corev1.NodeSelectorRequirement, allOf ...corev1.NodeSelectorRequirement) *corev1.NodeAffinity {
	selector := &corev1.NodeSelector{}
	for _, r := range anyOf {
		term := corev1.NodeSelectorTerm{MatchExpressions: append([]corev1.NodeSelectorRequirement{r}, allOf...)}
		selector.NodeSelectorTerms = append(selector.NodeSelectorTerms, term)
	}
	return &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: selector}
}
