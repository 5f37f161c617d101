package deploy

import (
	"maps"
	"slices"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/spec"
)

const (
	identitiesKey = "service_account_annotations"
	// identityManager owns only the annotation, so that a manifest or a chart can own the account.
	identityManager = kube.Manager + "-identity"
)

func (l *loading) identities(bindings map[string]spec.ServiceAccountBinding) {
	if bindings == nil {
		return
	}
	g := l.group(identitiesKey)
	for _, name := range slices.Sorted(maps.Keys(bindings)) {
		account := kube.Named("v1", "ServiceAccount", bindings[name].Namespace, name)
		account.SetAnnotations(map[string]string{"iam.gke.io/gcp-service-account": bindings[name].GCPServiceAccountEmail})
		g.items = append(g.items, item{Want: kube.Stated(account), path: identitiesKey + "." + name})
	}
}
