apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  annotations:
    alpha.jobset.sigs.k8s.io/exclusive-topology: cloud.google.com/gke-nodepool
  labels:
    kueue.x-k8s.io/queue-name: mine
    xpk.google.com/workload: train
  name: train
  namespace: default
spec:
  failurePolicy:
    maxRestarts: 3
    rules:
    - action: FailJobSet
      name: failOnUserError
      onJobFailureReasons:
      - PodFailurePolicy
  replicatedJobs:
  - name: slice-job
    replicas: 2
    template:
      metadata: {}
      spec:
        backoffLimit: 0
        completionMode: Indexed
        completions: 2
        parallelism: 2
        podFailurePolicy:
          rules:
          - action: Count
            onPodConditions:
            - status: "True"
              type: DisruptionTarget
          - action: FailJob
            onExitCodes:
              containerName: main-1
              operator: NotIn
              values:
              - 1
              - 42
              - 127 # and so on, to 255
          - action: FailJob
            onExitCodes:
              containerName: main-2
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
              name: main-1
              resources:
                limits:
                  google.com/tpu: "2"
              volumeMounts:
              - mountPath: /dev/shm
                name: dshm
              - mountPath: /tmp/debugging
                name: tpu-stack-trace
              - mountPath: /cache
                name: cache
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
              name: main-2
              resources:
                limits:
                  google.com/tpu: "2"
              volumeMounts:
              - mountPath: /dev/shm
                name: dshm
              - mountPath: /tmp/debugging
                name: tpu-stack-trace
              - mountPath: /cache
                name: cache
            dnsPolicy: ClusterFirstWithHostNet
            hostNetwork: true
            imagePullSecrets:
            - name: pull
            initContainers:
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
              cloud.google.com/gke-tpu-accelerator: tpu7x
              cloud.google.com/gke-tpu-topology: 2x2x2
              cloud.google.com/placement-policy-name: tpu7x-16-2x2x2-placement-policy
              cloud.google.com/reservation-name: r
            priorityClassName: high
            restartPolicy: Never
            schedulerName: gke.io/high-throughput-scheduler
            terminationGracePeriodSeconds: 30
            tolerations:
            - key: google.com/tpu
              operator: Exists
            - key: cloud.google.com/gke-queued
              operator: Exists
            volumes:
            - emptyDir:
                medium: Memory
              name: dshm
            - emptyDir: {}
              name: tpu-stack-trace
            - csi:
                driver: multitier-checkpoint.csi.storage.gke.io
              name: cache
  ttlSecondsAfterFinished: 60
