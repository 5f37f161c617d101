apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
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
    replicas: 3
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
            affinity:
              nodeAffinity:
                requiredDuringSchedulingIgnoredDuringExecution:
                  nodeSelectorTerms:
                  - matchExpressions:
                    - key: cloud.google.com/gke-nodepool
                      operator: NotIn
                      values:
                      - default-pool
                      - cpu-np
                    - key: cloud.google.com/gke-tpu-accelerator
                      operator: DoesNotExist
                    - key: cloud.google.com/gke-accelerator
                      operator: DoesNotExist
                    - key: cloud.google.com/gke-spot
                      operator: DoesNotExist
                    - key: cloud.google.com/gke-flex-start
                      operator: DoesNotExist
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
              env:
              - name: JOBSET_NAME
                valueFrom:
                  fieldRef:
                    fieldPath: metadata.annotations['jobset.sigs.k8s.io/jobset-name']
              - name: REPLICATED_JOB_NAME
                valueFrom:
                  fieldRef:
                    fieldPath: metadata.annotations['jobset.sigs.k8s.io/replicatedjob-name']
              - name: JAX_COORDINATOR_ADDRESS
                value: $(JOBSET_NAME)-$(REPLICATED_JOB_NAME)-0-0.$(JOBSET_NAME)
              - name: JOB_INDEX
                valueFrom:
                  fieldRef:
                    fieldPath: metadata.annotations['jobset.sigs.k8s.io/job-index']
              - name: JOB_COMPLETION_INDEX
                valueFrom:
                  fieldRef:
                    fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
              - name: PROCESSES_IN_JOB
                value: "2"
              - name: JAX_PROCESS_COUNT
                value: "6"
              image: python:3.12
              name: jax-tpu
              resources:
                limits:
                  cpu: 30400m
              volumeMounts:
              - mountPath: /dev/shm
                name: dshm
            nodeSelector:
              node.kubernetes.io/instance-type: n2-standard-32
            priorityClassName: medium
            restartPolicy: Never
            terminationGracePeriodSeconds: 30
            volumes:
            - emptyDir:
                medium: Memory
              name: dshm
  ttlSecondsAfterFinished: 43200
