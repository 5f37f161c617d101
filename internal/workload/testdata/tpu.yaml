apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  annotations:
    alpha.jobset.sigs.k8s.io/exclusive-topology: cloud.google.com/gke-nodepool
  labels:
    kueue.x-k8s.io/queue-name: multislice-queue
    xpk.google.com/workload: train
  name: train
  namespace: default
spec:
  failurePolicy:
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
        completions: 4
        parallelism: 4
        podFailurePolicy:
          rules:
          - action: Count
            onPodConditions:
            - status: "True"
              type: DisruptionTarget
          - action: FailJob
            onExitCodes:
              containerName: jax-tpu
              operator: NotIn
              values:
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
              command:
              - bash
              - -c
              - |
                trap 'trap "" TERM; kill 0; read -rd "" code <&9; code=${code##* }; exit $$((code ? code : 143))' TERM
                exec 8>&1 9< <(trap : TERM; bash -c -- "$1" 9>&1 >&8 8>&-; printf "%d\n %d" $? $?)
                (read -r code; exit "$code") <&9 & wait $!
              - slipway
              image: python:3.12
              name: jax-tpu
              resources:
                limits:
                  google.com/tpu: "4"
              volumeMounts:
              - mountPath: /dev/shm
                name: dshm
            dnsPolicy: ClusterFirstWithHostNet
            hostNetwork: true
            nodeSelector:
              cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice
              cloud.google.com/gke-tpu-topology: 4x4
            priorityClassName: medium
            restartPolicy: Never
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
  ttlSecondsAfterFinished: 43200
