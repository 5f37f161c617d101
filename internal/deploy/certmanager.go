package deploy

import "github.com/slipway-dev/slipway/internal/spec"

func (l *loading) certManager(given *spec.BuiltinChart) {
	l.builtin(builtinChart{
		key: "cert_manager", repository: "https://charts.jetstack.io", chart: "cert-manager", version: "v1.17.2",
		values: tree{"installCRDs": true},
	}, given)
}
