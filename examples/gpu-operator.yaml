# yaml-language-server: $schema=../schema/cluster.schema.json
# H100 machines with NVIDIA's GPU Operator, set up for the drivers that GKE installs.
apiVersion: slipway/v1
name: gpus
zone: us-east5-b
pools:
  - {name: h100, type: h100-80gb-8, nodes: 2, capacity: spot}
gpu_operator:
  install: true
  version: v25.3.0
