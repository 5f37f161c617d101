package addon

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-dev/slipway/internal/kube"
)

const (
	kueueKey = "kueue"
	// shipsFlowControl is the one release whose manifest holds flow-control objects, which broke its installation on GKE.
	shipsFlowControl = "v0.12.0"
)

func kueue() controller {
	return controller{
		Versions: KueueVersions(),
		key:      kueueKey,
		ready:    KueueReady,
		peer:     jobSetKey,
		// Kueue caches every node and pod. These allow xpk's 32Mi a node, up to half of a system node.
		sizes: []size{
			{nodes: 128, cpu: "500m", memory: "1Gi", memoryLimit: "4Gi"},
			{nodes: 512, cpu: "2", memory: "8Gi", memoryLimit: "16Gi"},
			{cpu: "4", memory: "24Gi", memoryLimit: "32Gi"},
		},
		probe:   kueueProbe,
		tune:    tuneKueue,
		renamed: renamer{"Cohort": {"parent": "parentName"}},
	}
}

func kueueProbe(version string) *unstructured.Unstructured {
	kind := schema.GroupVersionKind{Group: kube.KueueGroup, Version: "v1beta2", Kind: "ResourceFlavor"}
	if before(version, "v0.15") {
		kind.Version = "v1beta1"
	}
	var flavor unstructured.Unstructured
	flavor.SetGroupVersionKind(kind)
	flavor.SetName(probeName)
	return &flavor
}
