apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  labels:
    kueue.x-k8s.io/queue-name: mine
    xpk.google.com/workload: train
  name: train
  namespace: default
spec:
  coordinator:
    replicatedJob: pathways-head
  failurePolicy:
    maxRestarts: 3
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
        podFailurePolicy:
          rules:
          - action: Count
            onPodConditions:
            - status: "True"
              type: DisruptionTarget
          - action: FailJob
            onExitCodes:
              containerName: main
              operator: NotIn
              values:
              - 1
              - 42
              - 127 # and so on, to 255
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
              - python3 train.py
              - gs://b/dumps
              command:
              - bash
              - -c
              - |
                command -v gcloud >/dev/null || { echo "--debug-dump-gcs needs gcloud in the image" >&2; exit 24; }
                trap 'gcloud storage cp --recursive /tmp/xla_dump/ "$2/$HOSTNAME"' EXIT
                trap 'trap "" TERM; kill 0; read -rd "" code <&9; code=${code##* }; exit $$((code ? code : 143))' TERM
                exec 8>&1 9< <(trap : TERM; bash -c -- "$1" 9>&1 >&8 8>&-; printf "%d\n %d" $? $?)
                (read -r code; exit "$code") <&9 & wait $!
              - slipway
              env:
              - name: PATHWAYS_HEAD
                value: train-pathways-head-0-0.train
              - name: JAX_PLATFORMS
                value: proxy
              - name: XCLOUD_ENVIRONMENT
                value: GCP
              - name: JAX_BACKEND_TARGET
                value: grpc://$(PATHWAYS_HEAD):29000
              - name: TPU_STDERR_LOG_LEVEL
                value: "0"
              - name: TPU_MIN_LOG_LEVEL
                value: $$(2)
              - name: TF_CPP_MIN_LOG_LEVEL
                value: "0"
              - name: TPU_VMODULE
                value: real_program_continuator=1
              - name: XLA_FLAGS
                value: --xla_dump_to=/tmp/xla_dump/
              image: python:3.12
              name: main
              resources:
                limits:
                  cpu: "24"
                  memory: 100G
              volumeMounts:
              - mountPath: /dev/shm
                name: dshm
              - mountPath: /tmp/debugging
                name: tpu-stack-trace
            dnsPolicy: ClusterFirstWithHostNet
            hostNetwork: true
            imagePullSecrets:
            - name: pull
            initContainers:
            - args:
              - --server_port=29001
              - --gcs_scratch_location=gs://b/tmp
              - --node_type=resource_manager
              - --instance_count=2
              - --instance_type=tpu7x:2x2x2
              - --s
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
              image: server
              name: pathways-rm
              ports:
              - containerPort: 29001
              - containerPort: 29002
              resources:
                limits:
                  cpu: "8"
                  memory: 32G
              restartPolicy: Always
            - args:
              - --server_port=29000
              - --gcs_scratch_location=gs://b/tmp
              - --resource_manager_address=$(PATHWAYS_HEAD):29001
              - --num_elastic_slices=1
              - --p
              env:
              - name: PATHWAYS_HEAD
                value: train-pathways-head-0-0.train
              image: proxy
              name: pathways-proxy
              ports:
              - containerPort: 29000
              resources:
                limits:
                  cpu: "16"
                  memory: 100G
              restartPolicy: Always
            - command:
              - sh
              - -c
              - |
                trap 'exit 0' TERM
                until set -- /tmp/debugging/*; [ -e "$1" ]; do sleep 5 & wait $!; done
                tail -n +1 -f "$@" & wait $!
              image: busybox:1.37
              name: stacktrace-explorer
              resources: {}
              restartPolicy: Always
              volumeMounts:
              - mountPath: /tmp/debugging
                name: tpu-stack-trace
            nodeSelector:
              cloud.google.com/gke-nodepool: cpu-np
            priorityClassName: high
            restartPolicy: Never
            schedulerName: gke.io/high-throughput-scheduler
            terminationGracePeriodSeconds: 30
            volumes:
            - emptyDir:
                medium: Memory
              name: dshm
            - emptyDir: {}
              name: tpu-stack-trace
  - name: worker
    replicas: 2
    template:
      metadata:
        annotations:
          alpha.jobset.sigs.k8s.io/exclusive-topology: cloud.google.com/gke-nodepool
      spec:
        backoffLimit: 10
        completionMode: Indexed
        completions: 2
        parallelism: 2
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
              - --w=$$(x)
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
              - name: TPU_STDERR_LOG_LEVEL
                value: "0"
              - name: TPU_VMODULE
                value: real_program_continuator=1
              image: server
              name: pathways-worker
              ports:
              - containerPort: 29005
              - containerPort: 29006
              - containerPort: 8471
              - containerPort: 8080
              resources:
                limits:
                  google.com/tpu: "4"
              volumeMounts:
              - mountPath: /cache
                name: cache
              - mountPath: /tmp
                name: shared-tmp
            dnsPolicy: ClusterFirstWithHostNet
            hostNetwork: true
            imagePullSecrets:
            - name: pull
            initContainers:
            - env:
              - name: GRPC_SERVER_ADDRESS
                value: 0.0.0.0:50051
              - name: PYTHONUNBUFFERED
                value: "1"
              image: sidecar
              name: colocated-python-sidecar
              ports:
              - containerPort: 50051
              resources: {}
              restartPolicy: Always
              volumeMounts:
              - mountPath: /cache
                name: cache
              - mountPath: /tmp
                name: shared-tmp
            nodeSelector:
              cloud.google.com/gke-tpu-accelerator: tpu7x
              cloud.google.com/gke-tpu-topology: 2x2x2
              cloud.google.com/placement-policy-name: tpu7x-16-2x2x2-placement-policy
              cloud.google.com/reservation-name: r
            priorityClassName: high
            restartPolicy: OnFailure
            schedulerName: gke.io/high-throughput-scheduler
            terminationGracePeriodSeconds: 30
            tolerations:
            - key: google.com/tpu
              operator: Exists
            - key: cloud.google.com/gke-queued
              operator: Exists
            volumes:
            - csi:
                driver: multitier-checkpoint.csi.storage.gke.io
              name: cache
            - emptyDir: {}
              name: shared-tmp
  startupPolicy:
    startupPolicyOrder: InOrder
  successPolicy:
    operator: All
    targetReplicatedJobs:
    - pathways-head
  ttlSecondsAfterFinished: 60
