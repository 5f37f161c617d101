apiVersion: kueue.x-k8s.io/v1alpha1
kind: Cohort
metadata:
  name: lab
spec:
  parent: all
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: ClusterQueue
metadata:
  annotations:
    slipway.dev/written: '{"checks":["gate"],"defaults":true}'
  name: cluster-queue
spec:
  admissionChecks:
  - gate
  cohort: lab
  flavorFungibility:
    whenCanBorrow: Borrow
  namespaceSelector: {}
  preemption:
    withinClusterQueue: LowerPriority
# your v1beta2 objects are translated to v1beta1 for Kueue v0.9
# Kueue v0.9 has no spec.admissionScope, so it is left out of ClusterQueue cluster-queue
# your v1beta2 objects are translated to v1alpha1 for Kueue v0.9
