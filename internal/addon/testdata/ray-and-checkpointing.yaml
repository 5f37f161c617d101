apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: raycluster
  namespace: ray
spec:
  headGroupSpec:
    rayStartParams: {}
    template:
      metadata: {}
      spec:
        containers:
        - image: rayproject/ray:2.39.0
          name: ray-head
          ports:
          - containerPort: 6379
            name: gcs-server
          - containerPort: 8265
            name: dashboard
          - containerPort: 10001
            name: client
          - containerPort: 8081
            name: multislice
          resources:
            limits:
              cpu: 7945m
              memory: 29912Mi
  rayVersion: 2.39.0
  workerGroupSpecs:
  - groupName: workergroup0
    maxReplicas: 2
    minReplicas: 2
    numOfHosts: 4
    rayStartParams: {}
    replicas: 2
    template:
      metadata: {}
      spec:
        containers:
        - image: rayproject/ray:2.39.0
          name: ray-worker
          resources:
            limits:
              cpu: 161532m
              google.com/tpu: "4"
              memory: 643960Mi
        nodeSelector:
          cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice
          cloud.google.com/gke-tpu-topology: 4x4
  - groupName: workergroup1
    maxReplicas: 3
    minReplicas: 3
    numOfHosts: 1
    rayStartParams: {}
    replicas: 3
    template:
      metadata: {}
      spec:
        containers:
        - image: rayproject/ray:2.39.0
          name: ray-worker
          resources:
            limits:
              cpu: 10710m
              memory: 39980Mi
              nvidia.com/gpu: "1"
        nodeSelector:
          cloud.google.com/gke-accelerator: nvidia-l4
          node.kubernetes.io/instance-type: g2-standard-12
---
apiVersion: checkpointing.gke.io/v1
kind: CheckpointConfiguration
metadata:
  name: my-checkpointconfiguration
spec:
  cloudStorageBucketName: checkpoints
  inMemoryVolumeSize: 32Gi
  mountOptions:
  - implicit-dirs
  - client-protocol=http1
  - metadata-cache:negative-ttl-secs:0
  - metadata-cache:ttl-secs:-1
  - metadata-cache:stat-cache-max-size-mb:-1
  - metadata-cache:type-cache-max-size-mb:-1
  - file-system:kernel-list-cache-ttl-secs:0
  - read_ahead_kb=1024
  - write:enable-streaming-writes:true
  nodeSelector:
    node.kubernetes.io/instance-type: ct6e-standard-4t
  tolerations:
  - effect: NoSchedule
    key: google.com/tpu
    operator: Exists
