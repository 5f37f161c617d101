# yaml-language-server: $schema=../schema/cluster.schema.json
# Add-ons for a cluster that already exists. With no `pools`, no machine is touched,
# and quota comes from the nodes that are there. Put your cluster's ID below, or
# pass --context to use any cluster in your kubeconfig.
apiVersion: slipway/v1
cluster_id: projects/demo-project/locations/us-east5/clusters/research
kueue: {install: true, version: v0.17.8}
jobset: {install: true, version: v0.11.1}
apply_manifests:
  - source: addons/ # Paths start at this file.
    namespace: training
    template_vars:
      bucket: my-checkpoints
      datasets: [c4, laion]
