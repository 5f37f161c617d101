package deploy

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-dev/slipway/internal/spec"
)

func (l *loading) asapdLite(given *spec.ASAPDLite) {
	if given == nil {
		return
	}
	if g := l.group("asapd_lite"); given.Install {
		l.sources = append(l.sources, &source{
			Manifest: spec.Manifest{Source: given.ConfigPath, TemplateVars: given.ConfigTemplateVars, Namespace: metav1.NamespaceSystem},
			group:    g, path: g.key, field: "config_path",
		})
	}
}
