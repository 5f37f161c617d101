# yaml-language-server: $schema=../schema/cluster.schema.json
# Two TPU slices for Pathways jobs. `pathways` adds the CPU pool that their heads
# run on, and quota for it. Submit jobs with `slipway workload create-pathways`.
apiVersion: slipway/v1
name: pathways
zone: us-east5-b
pathways: true
pools:
  - {name: v6e, type: v6e-16, slices: 2, capacity: on-demand}
