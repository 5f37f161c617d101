package batch

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/testkit"
	"github.com/slipway-dev/slipway/internal/workload"
)

// cluster has a queue with these flavors, each of two machines.
func cluster(t *testing.T, flavors string) *workload.Snapshot {
	t.Helper()
	var rows []string
	for name := range strings.FieldsSeq(flavors) {
		chips := map[string][2]int{"h100": {16, 0}, "h100-tas": {16, 0}, "v6e": {0, 16}}[name]
		rows = append(rows, fmt.Sprintf(`{name: %s, resources: [{name: nvidia.com/gpu, nominalQuota: %d}, {name: google.com/tpu, nominalQuota: %d},
      {name: cpu, nominalQuota: 60800m}, {name: memory, nominalQuota: 240Gi}]}`, name, chips[0], chips[1]))
	}
	text := `
Cluster: c1
Namespace: default
Priorities: [{metadata: {name: medium}}]
LocalQueues: [{metadata: {name: multislice-queue}, spec: {clusterQueue: cq}}]
Topologies: [{metadata: {name: gke}, spec: {levels: [{nodeLabel: kubernetes.io/hostname}]}}]
Flavors:
- {metadata: {name: plain}}
- {metadata: {name: heads}, spec: {nodeLabels: {cloud.google.com/gke-nodepool: cpu-np}}}
- {metadata: {name: n2}, spec: {nodeLabels: {node.kubernetes.io/instance-type: n2-standard-32}}}
- {metadata: {name: v6e}, spec: {nodeLabels: {cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice, cloud.google.com/gke-tpu-topology: 4x4}}}
- metadata: {name: h100}
  spec:
    nodeLabels: &h100 {cloud.google.com/gke-accelerator: nvidia-h100-80gb, node.kubernetes.io/instance-type: a3-highgpu-8g}
    nodeTaints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]
- {metadata: {name: h100-tas}, spec: {topologyName: gke, nodeLabels: *h100}}
ClusterQueues:
- metadata: {name: cq}
  spec:
    namespaceSelector: {}
    resourceGroups: [{coveredResources: [nvidia.com/gpu, google.com/tpu, cpu, memory], flavors: [` + strings.Join(rows, ", ") + "]}]"
	var s workload.Snapshot
	if err := yaml.Unmarshal([]byte(text), &s); err != nil {
		t.Fatal(err)
	}
	return &s
}

func TestWhereAJobRuns(t *testing.T) {
	for _, tc := range []struct{ flavors, directives, want string }{
		{"v6e", "", "1 on map[]"},
		{"v6e", "-a 1-100", "8 on map[]"},
		{"v6e", "-c 2", "Pass --device-type v6e-16"},
		{"v6e", "-c 2 -C v6e-16", "ct6e-standard-4t"},
		{"v6e", "--gpus-per-task google.com/tpu:4", "slipway workload create"},
		{"v6e", "-G 1", ":1: --gpus: queue multislice-queue has no machines with nvidia.com/gpu; it has v6e-16"},
		{"h100-tas", "", "1 on map[cloud.google.com/gke-accelerator:nvidia-h100-80gb"},
		{"h100-tas", "--mem=1G", "Pass --device-type h100-80gb-8"},
		{"heads v6e", "", "1 on map[cloud.google.com/gke-nodepool:cpu-np]"},
		{"v6e heads n2", "", "1 on map[node.kubernetes.io/instance-type:n2-standard-32]"},
		{"plain", "-a 1-1000", "60 on map[]"},
		{"n2", "-a 1-1000%5", "5 on "},
		{"n2", "-a 1-1000 -c 20", "2 on "},
		{"n2", "-c 32", "needs 32 of cpu, and a n2-standard-32 machine has 30400m"},
		{"n2", "-p gpu", ":1: --partition: namespace default of cluster c1 has no queue gpu"},
		{"n2 h100", "-N2 --gres=gpu:h100:8", "2 on map[cloud.google.com/gke-accelerator:nvidia-h100-80gb"},
		{"n2 h100", "--gres=gpu:a100:1", "no a100 machines with nvidia.com/gpu"},
		{"h100", "-G 9", "machine has 8"},
		{"h100", "-N3 --gres=gpu:8", "needs 24 of nvidia.com/gpu and the quota is 16"},
		{"h100", "-N3 --gres=gpu:5", "needs 3 h100-80gb-8 machines"},
	} {
		sub, err := parse(t, request("#SBATCH "+tc.directives)).Plan(cluster(t, tc.flavors))
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("%d on %v", *sub.Job.Spec.Parallelism, sub.Job.Spec.Template.Spec.NodeSelector)
		}
		if !strings.Contains(got, tc.want) {
			t.Errorf("%q on %s: got %s, want %s", tc.directives, tc.flavors, got, tc.want)
		}
	}
}

func TestTheObjectsOfAJob(t *testing.T) {
	for name, r := range map[string]Request{
		"array": request("#!/usr/bin/env python3\n#SBATCH -a 0-15:4%2 -t 1:00:00 --mem=4G -o out/%A_%a.log\nprint('$(HOME) $$')\n"),
		"nodes": request("#!/bin/sh\n#SBATCH -N2 --gpus-per-task=8 -c 16\nsrun train\n", "job-name=Big run"),
		"shell": {Image: "busybox:1.37", WorkingDir: "/work", User: "user"},
	} {
		sub, err := parse(t, r).Plan(cluster(t, "n2 h100-tas"))
		var text bytes.Buffer
		if err == nil {
			err = manifest.Encode(&text, sub.Objects())
		}
		if err != nil {
			t.Fatal(err)
		}
		testkit.Golden(t, name+".yaml", text.Bytes())
	}
}
