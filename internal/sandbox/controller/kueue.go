package controller

import (
	"context"
	"encoding/json"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-dev/slipway/internal/sandbox/loopback"
)

const (
	kueueConfigVersion = "config.kueue.x-k8s.io/v1beta2"
	visibilityPort     = 8082
)

func (in *instance) adaptKueue(ctx context.Context, config section) error {
	config.text("kind", "Configuration")
	config.text("namespace", in.pod.Namespace)
	in.elect(config, "c1f6bfd2.kueue.x-k8s.io")
	in.projectCertificates(ctx, config.at("webhook").text("certDir", defaultCertDir))

	// An older configuration has no way to keep the visibility server on loopback.
	if config.text("apiVersion", kueueConfigVersion) != kueueConfigVersion || !in.components.CanServeVisibility() {
		return in.withoutVisibility(ctx, config)
	}
	server := config.at("visibilityServer")
	port, err := in.listen(ctx, server.port("bindPort", visibilityPort))
	server["bindAddress"], server["bindPort"] = loopback.Host, port
	return err
}

// withoutVisibility turns Kueue's visibility API off and offers an empty one in
// its place, because an APIService that does not answer breaks discovery, and
// with it the deletion of every namespace.
func (in *instance) withoutVisibility(ctx context.Context, config section) error {
	in.note("the visibility API is off: it needs the sandbox's own build of Kueue and a %s configuration", kueueConfigVersion)
	// Kueue refuses feature gates that come from both places.
	if gates := flag(in.args, "feature-gates"); gates != "" {
		in.args = append(in.args, "--feature-gates="+gates+",VisibilityOnDemand=false")
	} else {
		config.at("featureGates")["VisibilityOnDemand"] = false
	}

	pair, err := in.plane.CA.Issue("kueue-visibility-server")
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /apis/{group}/{version}", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(metav1.APIResourceList{
			TypeMeta:     metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"},
			GroupVersion: r.PathValue("group") + "/" + r.PathValue("version"),
		})
	})
	in.ports[visibilityPort], err = loopback.Serve(ctx, mux, new(pair.TLS()))
	return err
}
