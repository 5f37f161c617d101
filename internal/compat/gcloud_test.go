package compat

import (
	"strings"
	"testing"

	container "google.golang.org/api/container/v1beta1"

	"github.com/slipway-dev/slipway/internal/apijson"
	"github.com/slipway-dev/slipway/internal/spec"
)

// outcome is the error, or else the spec as JSON, once its raw fields have passed as those of a T.
func outcome[T any](err error, raw spec.Raw, filled any) string {
	if _, problems := apijson.Normalize[T](raw, "raw"); err == nil {
		err = problems.Err()
	}
	if err != nil {
		return err.Error()
	}
	return apijson.Text(apijson.Of(filled))
}

func TestPoolArguments(t *testing.T) {
	for text, want := range map[string]string{
		`--disk-size 1TB`:                                                `"diskSizeGb":1024`,
		`--metadata 'note=two words',a.b="$HOME"`:                        `"metadata":{"a.b":"$HOME","note":"two words"}`,
		"--tags=a \\\n --tags=b,c":                                       `"tags":["b","c"]`,
		`--scopes=gke-default --service-account=a@b`:                     `auth/cloud-platform","https://www.googleapis.com/auth/userinfo.email"]`,
		`--enable-autoscaling --total-max-nodes 8`:                       `"min_nodes":0,"nodes":8`,
		`--placement-type=COMPACT --max-run-duration=1h`:                 `"compact":true,"raw":{"config":{"maxRunDuration":"3600s"}}`,
		`--accelerator type=nvidia-l4,gpu-driver-version=disabled`:       `"gpuDriverVersion":"INSTALLATION_DISABLED"`,
		`--additional-pod-network subnetwork=s,pod-ipv4-range=r`:         `[{"secondaryPodRange":"r","subnetwork":"s"}]`,
		`--ephemeral-storage-local-ssd count=2 --no-enable-gvnic`:        `{"localSsdCount":"2"},"gvnic":{"enabled":false}`,
		`--additional-node-network network=n,subnetwork=s --disk-type=x`: `"additional_networks":[{"network":"n","subnetwork":"s"}]`,
		`--spot`:                `does not know the gcloud flag --spot`,
		`--no-tags`:             `does not know the gcloud flag --no-tags`,
		`--disk-size --tags=a`:  `--disk-size needs a value`,
		`--enable-gvnic=false`:  `write --no-enable-gvnic`,
		`--node-taints=a=b:No`:  `the effect "No" is not one of`,
		`--accelerator tipe=x`:  `"tipe" is not one of count, gpu-driver-version, type`,
		`--tags='a`:             `a quote is never closed`,
		`--tags=a; rm -rf x`:    `"rm" is not a flag`,
		`--max-pods-per-node x`: `must be a whole number`,
	} {
		pool := spec.Pool{Type: "l4-1"}
		err := PoolArguments(text, &pool)
		if got := outcome[container.NodePool](err, pool.Raw, pool); !strings.Contains(got, want) {
			t.Errorf("%s gave %s, want %s", text, got, want)
		}
	}
}

func TestClusterArguments(t *testing.T) {
	for text, want := range map[string]string{
		` --network=n --subnetwork s `:                                   `{"network":"n","subnetwork":"s"}`,
		`--addons=GcsFuseCsiDriver,NodeLocalDNS`:                         `{"gcsfuse":true},"raw":{"addonsConfig":{"dnsCacheConfig":{"enabled":true}}}`,
		`--create-subnetwork name=s,range=/20 --enable-ip-alias`:         `{"createSubnetwork":true,"nodeIpv4CidrBlock":"/20","subnetworkName":"s","useIpAliases":true}`,
		`--enable-private-nodes --master-ipv4-cidr 172.16.0.0/28`:        `"private":true,"raw":{"privateClusterConfig":{"enablePrivateNodes":true`,
		`--release-channel=none --gateway-api=standard`:                  `"CHANNEL_STANDARD"}},"releaseChannel":{"channel":"UNSPECIFIED"}`,
		`--monitoring=SYSTEM,API_SERVER --enable-managed-prometheus`:     `["SYSTEM_COMPONENTS","APISERVER"]},"managedPrometheusConfig":{"enabled":true}`,
		`--maintenance-window=03:00 --enable-cost-allocation`:            `"dailyMaintenanceWindow":{"startTime":"03:00"}`,
		`--master-authorized-networks=10.0.0.0/8 --no-enable-dns-access`: `"authorized_networks":["10.0.0.0/8"]`,
		`--disk-size=50 --max-nodes=9`:                                   `"system_pool":{"raw":{"autoscaling":{"totalMaxNodeCount":"9"},"config":{"diskSizeGb":50}}}`,
		`--addons=Istio`:                                                 `"Istio" is not one of`,
		`--node-locations=a,b`:                                           `give it as --zone`,
	} {
		var c spec.Cluster
		err := ClusterArguments(text, &c)
		if got := outcome[container.Cluster](err, c.Raw, c); !strings.Contains(got, want) {
			t.Errorf("%s gave %s, want %s", text, got, want)
		}
	}
}
