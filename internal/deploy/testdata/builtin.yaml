--- # cert_manager: {install: true}
release: cert-manager/cert-manager
scaffold:
- apiVersion: v1
  kind: Namespace
  metadata:
    labels:
      slipway.dev/key: cert_manager
    name: cert-manager
source:
  Chart: cert-manager
  Repository: https://charts.jetstack.io
  Upstream: true
  Version: v1.17.2
values:
  installCRDs: true
--- # gpu_operator: {install: true}
release: gpu-operator/gpu-operator
scaffold:
- apiVersion: v1
  kind: Namespace
  metadata:
    labels:
      slipway.dev/key: gpu_operator
    name: gpu-operator
- apiVersion: v1
  kind: ResourceQuota
  metadata:
    labels:
      slipway.dev/key: gpu_operator
    name: gpu-operator-quota
    namespace: gpu-operator
  spec:
    hard:
      pods: 1G
    scopeSelector:
      matchExpressions:
      - operator: In
        scopeName: PriorityClass
        values:
        - system-node-critical
        - system-cluster-critical
source:
  Chart: gpu-operator
  Repository: https://helm.ngc.nvidia.com/nvidia
  Upstream: true
  Version: v25.3.0
values:
  cdi:
    default: true
    enabled: true
  daemonsets:
    tolerations:
    - effect: NoSchedule
      key: nvidia.com/gpu
      operator: Equal
      value: present
    - effect: NoSchedule
      key: kubernetes.io/arch
      operator: Equal
      value: arm64
  driver:
    enabled: false
  hostPaths:
    driverInstallDir: /home/kubernetes/bin/nvidia
  node-feature-discovery:
    worker:
      tolerations:
      - effect: NoSchedule
        key: kubernetes.io/arch
        operator: Equal
        value: arm64
      - effect: NoSchedule
        key: node-role.kubernetes.io/master
        operator: Equal
      - effect: NoSchedule
        key: node-role.kubernetes.io/control-plane
        operator: Equal
      - effect: NoSchedule
        key: nvidia.com/gpu
        operator: Exists
  toolkit:
    installDir: /home/kubernetes/bin/nvidia
--- # nvidia_dra_driver: {install: true}
release: nvidia-dra-driver-gpu/nvidia-dra-driver-gpu
scaffold:
- apiVersion: v1
  kind: Namespace
  metadata:
    labels:
      slipway.dev/key: nvidia_dra_driver
    name: nvidia-dra-driver-gpu
- apiVersion: v1
  kind: ResourceQuota
  metadata:
    labels:
      slipway.dev/key: nvidia_dra_driver
    name: nvidia-dra-driver-gpu-quota
    namespace: nvidia-dra-driver-gpu
  spec:
    hard:
      pods: 1G
    scopeSelector:
      matchExpressions:
      - operator: In
        scopeName: PriorityClass
        values:
        - system-node-critical
        - system-cluster-critical
source:
  Chart: nvidia-dra-driver-gpu
  Repository: https://helm.ngc.nvidia.com/nvidia
  Upstream: true
  Version: v25.3.0
values:
  controller:
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
          - matchExpressions:
            - key: nvidia.com/gpu
              operator: DoesNotExist
  kubeletPlugin:
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
          - matchExpressions:
            - key: feature.node.kubernetes.io/pci-10de.present
              operator: In
              values:
              - "true"
          - matchExpressions:
            - key: feature.node.kubernetes.io/cpu-model.vendor_id
              operator: In
              values:
              - ARM
          - matchExpressions:
            - key: nvidia.com/gpu.present
              operator: In
              values:
              - "true"
    tolerations:
    - effect: NoSchedule
      key: nvidia.com/gpu
      operator: Equal
      value: present
    - effect: NoSchedule
      key: kubernetes.io/arch
      operator: Equal
      value: arm64
  nvidiaCtkPath: /home/kubernetes/bin/nvidia/toolkit/nvidia-ctk
  nvidiaDriverRoot: /home/kubernetes/bin/nvidia
  resources:
    gpus:
      enabled: false
--- # nvidia_dra_driver: {install: true, version: 25.8.0, accelerator_type: nvidia-gb200, values: {resources: {gpus: {enabled: true}}}}
release: nvidia-dra-driver-gpu/nvidia-dra-driver-gpu
scaffold:
- apiVersion: v1
  kind: Namespace
  metadata:
    labels:
      slipway.dev/key: nvidia_dra_driver
    name: nvidia-dra-driver-gpu
- apiVersion: v1
  kind: ResourceQuota
  metadata:
    labels:
      slipway.dev/key: nvidia_dra_driver
    name: nvidia-dra-driver-gpu-quota
    namespace: nvidia-dra-driver-gpu
  spec:
    hard:
      pods: 1G
    scopeSelector:
      matchExpressions:
      - operator: In
        scopeName: PriorityClass
        values:
        - system-node-critical
        - system-cluster-critical
source:
  Chart: nvidia-dra-driver-gpu
  Repository: https://helm.ngc.nvidia.com/nvidia
  Upstream: true
  Version: 25.8.0
values:
  controller:
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
          - matchExpressions:
            - key: nvidia.com/gpu
              operator: DoesNotExist
  kubeletPlugin:
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
          - matchExpressions:
            - key: feature.node.kubernetes.io/pci-10de.present
              operator: In
              values:
              - "true"
            - key: cloud.google.com/gke-accelerator
              operator: In
              values:
              - nvidia-gb200
          - matchExpressions:
            - key: feature.node.kubernetes.io/cpu-model.vendor_id
              operator: In
              values:
              - ARM
            - key: cloud.google.com/gke-accelerator
              operator: In
              values:
              - nvidia-gb200
          - matchExpressions:
            - key: nvidia.com/gpu.present
              operator: In
              values:
              - "true"
            - key: cloud.google.com/gke-accelerator
              operator: In
              values:
              - nvidia-gb200
    tolerations:
    - effect: NoSchedule
      key: nvidia.com/gpu
      operator: Equal
      value: present
    - effect: NoSchedule
      key: kubernetes.io/arch
      operator: Equal
      value: arm64
  nvidiaCtkPath: /home/kubernetes/bin/nvidia/toolkit/nvidia-ctk
  nvidiaDriverRoot: /home/kubernetes/bin/nvidia
  resources:
    gpus:
      enabled: true
