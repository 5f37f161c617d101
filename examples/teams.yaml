# yaml-language-server: $schema=../schema/cluster.schema.json
# Two teams share five slices. Each gets a namespace and a queue, and may borrow
# what the other leaves idle.
apiVersion: slipway/v1
name: shared
zone: us-east5-b
pools:
  - {name: v6e-small, type: v6e-4, slices: 5, capacity: spot}
teams:
  - {name: vision, share: 60}
  - {name: speech, share: 40}
