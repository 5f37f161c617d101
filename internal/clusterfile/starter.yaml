# `slipway plan -f FILE` shows what would change, and `slipway apply -f FILE` does it.
# Add --sandbox to try either on this machine, after `slipway sandbox up`.
apiVersion: slipway/v1
name: research
# project: my-project   # The default is gcloud's.
zone: us-east5-b

# Kueue and JobSet are installed, with quota for these pools.
pools:
  - name: v6e
    type: v6e-16        # `slipway accelerators` lists the types.
    slices: 1           # A GPU type has nodes instead.
    capacity: spot      # Or on-demand, flex, or reservation with `reservation: NAME`.

# Each team gets a namespace, a queue and a share of the quota. Idle quota is lent.
# teams:
#   - {name: vision, share: 60}
#   - {name: speech, share: 40}

# Your own Kubernetes objects, from a file, a folder or an https URL.
# apply_manifests:
#   - source: manifests/
