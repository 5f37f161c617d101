package blueprint

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/testkit"
)

// facts says in short lines what a cluster holds.
func facts(c *spec.Cluster) []string {
	all := []string{
		fmt.Sprintf("cluster %s in %s", c.Name, c.Subnetwork), fmt.Sprint("pathways ", spec.On(c.Pathways)), fmt.Sprint("networks ", len(c.Networks)),
		fmt.Sprint("kueue ", *c.Kueue.Install, " ", filepath.Base(c.Kueue.ConfigPath)), fmt.Sprint("jobset ", *c.JobSet.Install),
		fmt.Sprint("versions ", c.GKEVersion, ",", c.Kueue.Version, ",", c.JobSet.Version), fmt.Sprint("manifests ", len(c.ApplyManifests)),
		fmt.Sprint("cert_manager ", c.CertManager != nil && c.CertManager.Install), fmt.Sprint("gib ", c.GIB != nil && c.GIB.Install),
		fmt.Sprint("dra ", c.NvidiaDRADriver != nil && c.NvidiaDRADriver.Install), fmt.Sprint("filestore ", spec.On(c.CSIDrivers.Filestore)),
		fmt.Sprint("own NCCL installer ", spec.Off(c.GPUAddons.NCCLPlugin)),
	}
	for _, p := range c.Pools {
		all = append(all, fmt.Sprintf("pool %d of %s, %s", p.Slices+p.Nodes, p.Type, strings.TrimSpace(string(p.Capacity)+" "+p.Reservation)),
			fmt.Sprint("interfaces ", len(p.AdditionalNetworks)), "policy "+p.PlacementPolicy, fmt.Sprint("queued ", p.QueuedProvisioning))
	}
	for _, s := range c.Storage {
		all = append(all, fmt.Sprint("storage ", s.Instance, " at ", s.MountPoint))
	}
	for name, value := range c.Kueue.ConfigTemplateVars {
		all = append(all, fmt.Sprint(name, " ", value))
	}
	return all
}

func TestTheToolkitsExamples(t *testing.T) {
	for _, c := range []struct {
		blueprint, empty string
		want, left       []string
	}{
		{
			"01-tpu-v6e/gke-tpu-v6e.yaml", "authorized_cidr, project_id, region, reservation, zone",
			[]string{"pool 2 of v6e-16, reservation r1", "pathways true", "tpu_quota 32", "networks 2", "interfaces 1", "cert_manager true", "versions 1.35,,"},
			[]string{"node_pool_service_account", "workload_service_account"},
		},
		{
			"02-tpu-7x-advanced/gke-tpu-7x-advanced.yaml", "authorized_cidr, project_id, region, reservation, zone",
			[]string{"pool 1 of tpu7x-8, reservation r1", "pathways true", "tpu_quota 4", "networks 2", "filestore true"},
			[]string{"training_bucket", "checkpoint_bucket", "fio-bench-job-template"},
		},
		{
			"03-a4x-gib-dra/gke-a4x.yaml", "authorized_cidr, num_node_pools, project_id, region, reservation, static_node_count, zone",
			[]string{"pool 3 of gb200-4, reservation r1", "policy a4x-workload-policy", "pathways false", "num_gpus 12", "gib true", "dra true", "manifests 1"},
			[]string{"job-template", "training_bucket"},
		},
		{
			"04-a3-mega-manifests/gke-a3-megagpu.yaml", "authorized_cidr, project_id, region, reservation, static_node_count, zone",
			[]string{"cluster gke-a3-mega in gke-a3-mega-subnet", "pool 3 of h100-mega-80gb-8, reservation r1", "num_gpus 24", "networks 9", "interfaces 8", "manifests 3", "own NCCL installer true"},
			[]string{"workload_service_account"},
		},
		{
			"05-dws-queued-tpu/gke-tpu-7x/gke-tpu-7x.yaml", "authorized_cidr, project_id, region, zone",
			[]string{"pool 1 of tpu7x-16, flex", "queued true", "policy tpu7x-workload-policy", "pathways true", "tpu_quota 8", "interfaces 1", "kueue true tpu-dws-queues.yaml.tftpl"},
			[]string{"training_bucket"},
		},
		{
			"06-xpk-cpu-filestore/xpk-n2-filestore.yaml", "authorized_cidr, project_id",
			[]string{"pool 1 of n2-standard-32-2, on-demand", "cpu_count 64", "versions ,v0.17.1,v0.10.1", "manifests 7", "storage xpk-01-homefs at /home"},
			[]string{"gke_cluster.version_prefix"},
		},
	} {
		t.Run(filepath.Base(c.blueprint), func(t *testing.T) {
			in := Input{Blueprint: testkit.Reference(t, filepath.Join("blueprints", c.blueprint))}
			if found, _ := filepath.Glob(filepath.Join(filepath.Dir(in.Blueprint), "*-deployment.yaml")); len(found) > 0 {
				in.Deployment = found[0]
			}
			if _, err := Import(in); err == nil || !strings.Contains(err.Error(), "need a value: "+c.empty+"\n") {
				t.Errorf("as it comes, got %v; want the variables %s", err, c.empty)
			}
			values := map[string]string{
				"authorized_cidr": "203.0.113.7/32", "project_id": "p1", "region": "us-central1", "zone": "us-central1-a",
				"reservation": "r1", "static_node_count": "3", "num_node_pools": "1",
			}
			for name := range strings.SplitSeq(c.empty, ", ") {
				in.Vars = append(in.Vars, name+"="+values[name])
			}
			result := mustImport(t, in)
			holds := func(got, want []string) {
				for _, one := range want {
					if !slices.Contains(got, one) {
						t.Errorf("no %q among %q", one, got)
					}
				}
			}
			holds(facts(result.Cluster), append(c.want, "jobset true"))
			holds(paths(result), c.left)
		})
	}
}
