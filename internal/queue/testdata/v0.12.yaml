apiVersion: kueue.x-k8s.io/v1beta1
kind: AdmissionCheck
metadata:
  labels:
    slipway.dev/generated: "true"
  name: dws-prov
spec:
  controllerName: kueue.x-k8s.io/provisioning-request
  parameters:
    apiGroup: kueue.x-k8s.io
    kind: ProvisioningRequestConfig
    name: dws-config
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: ClusterQueue
metadata:
  annotations:
    slipway.dev/written: '{"flavors":{"cpu-user":"* cpu ephemeral-storage google.com/tpu memory nvidia.com/gpu","h200-141gb-8-queued-tas":"* cpu ephemeral-storage google.com/tpu memory nvidia.com/gpu","v6e-16":"* cpu ephemeral-storage google.com/tpu memory nvidia.com/gpu"},"checks":["dws-prov"],"defaults":true}'
  labels:
    slipway.dev/generated: "true"
  name: cluster-queue
spec:
  admissionChecksStrategy:
    admissionChecks:
    - name: dws-prov
      onFlavors:
      - h200-141gb-8-queued-tas
  cohort: slipway
  namespaceSelector: {}
  preemption:
    withinClusterQueue: LowerPriority
  resourceGroups:
  - coveredResources:
    - google.com/tpu
    - nvidia.com/gpu
    - cpu
    - memory
    - ephemeral-storage
    flavors:
    - name: cpu-user
      resources:
      - name: google.com/tpu
        nominalQuota: "0"
      - name: nvidia.com/gpu
        nominalQuota: "0"
      - name: cpu
        nominalQuota: "0"
      - name: memory
        nominalQuota: "0"
      - name: ephemeral-storage
        nominalQuota: "0"
    - name: v6e-16
      resources:
      - name: google.com/tpu
        nominalQuota: "0"
      - name: nvidia.com/gpu
        nominalQuota: "0"
      - name: cpu
        nominalQuota: "0"
      - name: memory
        nominalQuota: "0"
      - name: ephemeral-storage
        nominalQuota: "0"
    - name: h200-141gb-8-queued-tas
      resources:
      - name: google.com/tpu
        nominalQuota: "0"
      - name: nvidia.com/gpu
        nominalQuota: "0"
      - name: cpu
        nominalQuota: "0"
      - name: memory
        nominalQuota: "0"
      - name: ephemeral-storage
        nominalQuota: "0"
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: ClusterQueue
metadata:
  annotations:
    slipway.dev/written: '{"flavors":{"cpu-user":"* cpu ephemeral-storage google.com/tpu memory nvidia.com/gpu","h200-141gb-8-queued-tas":"* cpu ephemeral-storage google.com/tpu memory nvidia.com/gpu","v6e-16":"* cpu ephemeral-storage google.com/tpu memory nvidia.com/gpu"},"checks":["dws-prov"]}'
  labels:
    slipway.dev/generated: "true"
    slipway.dev/team: speech
  name: team-speech
spec:
  admissionChecksStrategy:
    admissionChecks:
    - name: dws-prov
      onFlavors:
      - h200-141gb-8-queued-tas
  cohort: slipway
  namespaceSelector:
    matchLabels:
      kubernetes.io/metadata.name: speech
  preemption:
    reclaimWithinCohort: Any
    withinClusterQueue: LowerPriority
  resourceGroups:
  - coveredResources:
    - google.com/tpu
    - nvidia.com/gpu
    - cpu
    - memory
    - ephemeral-storage
    flavors:
    - name: cpu-user
      resources:
      - name: google.com/tpu
        nominalQuota: "0"
      - name: nvidia.com/gpu
        nominalQuota: "0"
      - name: cpu
        nominalQuota: "960"
      - name: memory
        nominalQuota: 4640G
      - name: ephemeral-storage
        nominalQuota: 16Pi
    - name: v6e-16
      resources:
      - name: google.com/tpu
        nominalQuota: "32"
      - name: nvidia.com/gpu
        nominalQuota: "0"
      - name: cpu
        nominalQuota: 1435840m
      - name: memory
        nominalQuota: 5724096Mi
      - name: ephemeral-storage
        nominalQuota: 16Pi
    - name: h200-141gb-8-queued-tas
      resources:
      - name: google.com/tpu
        nominalQuota: "0"
      - name: nvidia.com/gpu
        nominalQuota: "16"
      - name: cpu
        nominalQuota: 446740m
      - name: memory
        nominalQuota: 5910736Mi
      - name: ephemeral-storage
        nominalQuota: 16Pi
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: LocalQueue
metadata:
  labels:
    slipway.dev/generated: "true"
  name: multislice-queue
  namespace: default
spec:
  clusterQueue: cluster-queue
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: LocalQueue
metadata:
  labels:
    slipway.dev/generated: "true"
    slipway.dev/team: speech
  name: multislice-queue
  namespace: speech
spec:
  clusterQueue: team-speech
---
apiVersion: v1
kind: Namespace
metadata:
  name: speech
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: high
value: 750
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: low
value: 250
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: medium
value: 500
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: very-high
value: 1000
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: very-low
value: 100
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: ProvisioningRequestConfig
metadata:
  labels:
    slipway.dev/generated: "true"
  name: dws-config
spec:
  managedResources:
  - nvidia.com/gpu
  podSetUpdates:
    nodeSelector:
    - key: autoscaling.gke.io/provisioning-request
      valueFromProvisioningClassDetail: ResizeRequestName
  provisioningClassName: queued-provisioning.gke.io
  retryStrategy:
    backoffBaseSeconds: 60
    backoffLimitCount: 3
    backoffMaxSeconds: 1800
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: ResourceFlavor
metadata:
  labels:
    slipway.dev/generated: "true"
  name: cpu-user
spec:
  nodeLabels:
    cloud.google.com/gke-nodepool: cpu-np
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: ResourceFlavor
metadata:
  labels:
    slipway.dev/generated: "true"
  name: h200-141gb-8-queued-tas
spec:
  nodeLabels:
    cloud.google.com/gke-accelerator: nvidia-h200-141gb
    node.kubernetes.io/instance-type: a3-ultragpu-8g
  nodeTaints:
  - effect: NoSchedule
    key: nvidia.com/gpu
    value: present
  tolerations:
  - effect: NoSchedule
    key: cloud.google.com/gke-queued
    operator: Exists
  topologyName: gke-default
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: ResourceFlavor
metadata:
  labels:
    slipway.dev/generated: "true"
  name: v6e-16
spec:
  nodeLabels:
    cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice
    cloud.google.com/gke-tpu-topology: 4x4
  nodeTaints:
  - effect: NoSchedule
    key: google.com/tpu
    value: present
---
apiVersion: kueue.x-k8s.io/v1alpha1
kind: Topology
metadata:
  labels:
    slipway.dev/generated: "true"
  name: gke-default
spec:
  levels:
  - nodeLabel: cloud.google.com/gce-topology-block
  - nodeLabel: cloud.google.com/gce-topology-subblock
  - nodeLabel: cloud.google.com/gce-topology-host
  - nodeLabel: kubernetes.io/hostname
