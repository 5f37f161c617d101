package deploy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-dev/slipway/internal/spec"
)

func (l *loading) gib(given *spec.GIB, architecture string) {
	if given == nil {
		return
	}
	g := l.group("gib")
	if !given.Install {
		return
	}
	vars := map[string]any{
		"image":           "us-docker.pkg.dev/gce-ai-infra/gpudirect-gib/nccl-plugin-gib",
		"max_unavailable": "50%",
		"node_affinity":   onNodes([]corev1.NodeSelectorRequirement{labelIs("cloud.google.com/gke-gpu", "true")}),
	}
	maps.Copy(vars, given.TemplateVars)
	l.sources = append(l.sources, &source{
		Manifest: spec.Manifest{Source: given.Path, TemplateVars: vars, Namespace: metav1.NamespaceSystem}, group: g, path: g.key, field: "path",
	})

	// These are the versions that Cluster Toolkit allows. A newer one may well work.
	known := []string{"v1.0.2", "v1.0.3", "v1.0.5", "v1.0.6", "v1.1.0"}
	if strings.EqualFold(architecture, "arm64") {
		known = []string{"v1.0.7", "v1.1.0", "v1.1.1"}
	} else {
		architecture = "x86_64"
	}
	if version := fmt.Sprint(vars["version"]); !slices.Contains(known, version) {
		l.notes = append(l.notes, fmt.Sprintf("gib %s is not one of the versions known to work on %s: %s", version, architecture, strings.Join(known, ", ")))
	}
}
