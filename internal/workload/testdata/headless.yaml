apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  labels:
    kueue.x-k8s.io/queue-name: multislice-queue
    xpk.google.com/workload: train
  name: train
  namespace: default
spec:
  coordinator:
    replicatedJob: pathways-head
  failurePolicy:
    rules:
    - action: FailJobSet
      name: failOnUserError
      onJobFailureReasons:
      - PodFailurePolicy
  network:
    enableDNSHostnames: true
    publishNotReadyAddresses: true
  replicatedJobs:
  - name: pathways-head
    replicas: 1
    template:
      metadata: {}
      spec:
        backoffLimit: 0
        completionMode: Indexed
        completions: 1
        parallelism: 1
        template:
          metadata:
            labels:
              xpk.google.com/workload: train
          spec:
            affinity:
              nodeAffinity:
                requiredDuringSchedulingIgnoredDuringExecution:
                  nodeSelectorTerms:
                  - matchExpressions:
                    - key: cloud.google.com/gke-tpu-accelerator
                      operator: DoesNotExist
                    - key: cloud.google.com/gke-accelerator
                      operator: DoesNotExist
            containers:
            - args:
              - --server_port=29001
              - --gcs_scratch_location=gs://b/tmp
              - --node_type=resource_manager
              - --instance_count=1
              - --instance_type=tpuv6e:4x4
              env:
              - name: JOBSET_NAME
                valueFrom:
                  fieldRef:
                    fieldPath: metadata.annotations['jobset.sigs.k8s.io/jobset-name']
              - name: REPLICATED_JOB_NAME
                valueFrom:
                  fieldRef:
                    fieldPath: metadata.annotations['jobset.sigs.k8s.io/replicatedjob-name']
              - name: HOST_ADDRESS
                value: train-pathways-head-0-0.train
              - name: TPU_SKIP_MDS_QUERY
                value: "true"
              image: us-docker.pkg.dev/cloud-tpu-v2-images/pathways/server:latest
              name: pathways-rm
              ports:
              - containerPort: 29001
              - containerPort: 29002
              resources:
                limits:
                  cpu: "8"
                  memory: 32G
            - args:
              - --server_port=29000
              - --gcs_scratch_location=gs://b/tmp
              - --resource_manager_address=$(PATHWAYS_HEAD):29001
              env:
              - name: PATHWAYS_HEAD
                value: train-pathways-head-0-0.train
              image: us-docker.pkg.dev/cloud-tpu-v2-images/pathways/proxy_server:latest
              name: pathways-proxy
              ports:
              - containerPort: 29000
              resources:
                limits:
                  cpu: "16"
                  memory: 100G
            dnsPolicy: ClusterFirstWithHostNet
            hostNetwork: true
            nodeSelector:
              cloud.google.com/gke-nodepool: cpu-np
            priorityClassName: medium
            restartPolicy: Never
            terminationGracePeriodSeconds: 30
  - name: worker
    replicas: 1
    template:
      metadata:
        annotations:
          alpha.jobset.sigs.k8s.io/exclusive-topology: cloud.google.com/gke-nodepool
      spec:
        backoffLimit: 16
        completionMode: Indexed
        completions: 4
        parallelism: 4
        template:
          metadata:
            labels:
              xpk.google.com/workload: train
          spec:
            containers:
            - args:
              - --server_port=29005
              - --gcs_scratch_location=gs://b/tmp
              - --resource_manager_address=$(PATHWAYS_HEAD):29001
              env:
              - name: JOBSET_NAME
                valueFrom:
                  fieldRef:
                    fieldPath: metadata.annotations['jobset.sigs.k8s.io/jobset-name']
              - name: REPLICATED_JOB_NAME
                valueFrom:
                  fieldRef:
                    fieldPath: metadata.annotations['jobset.sigs.k8s.io/replicatedjob-name']
              - name: PATHWAYS_HEAD
                value: train-pathways-head-0-0.train
              - name: MEGASCALE_COORDINATOR_ADDRESS
                value: train-pathways-head-0-0.train
              - name: MEGASCALE_NUM_SLICES
                valueFrom:
                  fieldRef:
                    fieldPath: metadata.labels['jobset.sigs.k8s.io/replicatedjob-replicas']
              - name: MEGASCALE_SLICE_ID
                valueFrom:
                  fieldRef:
                    fieldPath: metadata.labels['jobset.sigs.k8s.io/job-index']
              - name: MEGASCALE_GRPC_ENABLE_XOR_TRACER
                value: "false"
              - name: TPU_MIN_LOG_LEVEL
                value: "0"
              - name: TF_CPP_MIN_LOG_LEVEL
                value: "0"
              - name: XCLOUD_ENVIRONMENT
                value: GCP
              image: us-docker.pkg.dev/cloud-tpu-v2-images/pathways/server:latest
              name: pathways-worker
              ports:
              - containerPort: 29005
              - containerPort: 29006
              - containerPort: 8471
              - containerPort: 8080
              resources:
                limits:
                  google.com/tpu: "4"
            dnsPolicy: ClusterFirstWithHostNet
            hostNetwork: true
            nodeSelector:
              cloud.google.com/gke-flex-start: "true"
              cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice
              cloud.google.com/gke-tpu-topology: 4x4
            priorityClassName: medium
            restartPolicy: OnFailure
            terminationGracePeriodSeconds: 30
            tolerations:
            - key: google.com/tpu
              operator: Exists
            - key: cloud.google.com/gke-queued
              operator: Exists
  startupPolicy:
    startupPolicyOrder: InOrder
  ttlSecondsAfterFinished: 43200
