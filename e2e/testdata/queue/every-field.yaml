# Whatever is spelt differently, or missing, in some release of Kueue.
apiVersion: kueue.x-k8s.io/v1alpha1
kind: Cohort
metadata: {name: lab}
spec: {parent: company, fairSharing: {weight: 2}}
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: AdmissionCheck
metadata: {name: budget}
spec: {controllerName: example.com/budget, retryDelayMinutes: 5}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Topology
metadata: {name: racks}
spec: {levels: [{nodeLabel: example.com/rack}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: chips}
spec: {nodeLabels: {cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice}, topologyName: racks}
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: ClusterQueue
metadata: {name: cluster-queue}
spec:
  cohort: lab
  admissionChecks: [budget]
  admissionScope: {admissionMode: NoAdmissionFairSharing}
  flavorFungibility: {whenCanBorrow: Borrow, whenCanPreempt: Preempt}
  resourceGroups:
  - coveredResources: [google.com/tpu]
    flavors: [{name: chips, resources: [{name: google.com/tpu, nominalQuota: 16, borrowingLimit: 16}]}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: jobs, namespace: research}
spec: {clusterQueue: cluster-queue, fairSharing: {weight: 1}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: WorkloadPriorityClass
metadata: {name: urgent}
value: 2000
