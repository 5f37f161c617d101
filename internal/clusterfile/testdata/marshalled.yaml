apiVersion: slipway/v1
name: research
project: demo-project
zone: us-east5-b
gke_version: "1.30"
pathways: true
pools:
  - name: a
    type: v6e-16
    slices: 2
    capacity: spot
  - name: b
    type: v6e-16
    slices: 2
    capacity: on-demand
  - name: c
    type: h100-80gb-8
    nodes: 10
    capacity: flex
  - name: d
    type: v6e-8
    capacity: reservation
    reservation: mine
    host_maintenance_interval: AS_NEEDED
teams: []
cpu_limit: "112"
kueue:
  version: v0.17.8
  config_path: queues.yaml.tftpl
  config_template_vars:
    country: "NO"
    fast: true
    "n": 3
    owner: Zoë 研究
    ratio: 0.5
    tag: "1.10"
apply_manifests:
  - content: |
      kind: A
      b: 1
