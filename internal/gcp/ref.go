package gcp

import (
	"net/url"

	"github.com/slipway-dev/slipway/internal/spec"
)

// Ref names a GKE cluster. Location is a region or a zone.
type Ref struct {
	Project  string `json:"project,omitempty"`
	Location string `json:"location,omitempty"`
	Name     string `json:"name"`
}

func (r Ref) region() string { return spec.Region(r.Location) }

func (r Ref) parent() string { return "projects/" + r.Project + "/locations/" + r.Location }

// String returns the cluster's ID, projects/P/locations/L/clusters/C.
func (r Ref) String() string { return r.parent() + "/clusters/" + r.Name }

func (r Ref) pool(name string) string { return r.String() + "/nodePools/" + name }

// ConsoleURL is the cluster's page in the Google Cloud console.
func (r Ref) ConsoleURL() string {
	return "https://console.cloud.google.com/kubernetes/clusters/details/" + r.Location + "/" + r.Name +
		"/details?project=" + url.QueryEscape(r.Project)
}

// Context is the name that gcloud gives the cluster in a kubeconfig.
func (r Ref) Context() string { return "gke_" + r.Project + "_" + r.Location + "_" + r.Name }
