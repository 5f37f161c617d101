# yaml-language-server: $schema=../schema/cluster.schema.json
# Flex-start pools have no nodes until a job needs them, and give them back afterwards.
apiVersion: slipway/v1
name: flex
zone: us-east5-b
pools:
  - {name: v6e-flex, type: v6e-16, slices: 1, capacity: flex}
  - {name: h100-flex, type: h100-80gb-8, nodes: 4, capacity: flex} # 4 is the most there may be.
