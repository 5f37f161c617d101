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
    replicas: 1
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
              containerName: gpu-image
              operator: NotIn
              values:
              - 42
              - 127 # and so on, to 255
        template:
          metadata:
            annotations:
              networking.gke.io/default-interface: eth0
              networking.gke.io/interfaces: '[{"interfaceName":"eth0","network":"default"},{"interfaceName":"eth1","network":"gvnic-1"},{"interfaceName":"eth2","network":"rdma-0"},{"interfaceName":"eth3","network":"rdma-1"},{"interfaceName":"eth4","network":"rdma-2"},{"interfaceName":"eth5","network":"rdma-3"}]'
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
              - name: JAX_COORDINATOR_PORT
                value: "7001"
              - name: NODE_RANK
                valueFrom:
                  fieldRef:
                    fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
              - name: NNODES
                value: "2"
              - name: GPUS_PER_NODE
                value: "4"
              - name: USE_GPUDIRECT
                value: rdma
              - name: COMMAND
                value: python3 train.py
              - name: LD_LIBRARY_PATH
                value: /usr/local/nvidia/lib64
              image: python:3.12
              name: gpu-image
              resources:
                limits:
                  nvidia.com/gpu: "4"
              volumeMounts:
              - mountPath: /dev/shm
                name: dshm
              - mountPath: /usr/local/nvidia
                name: library-dir-host
                readOnly: true
              - mountPath: /usr/local/gib
                name: gib
                readOnly: true
            nodeSelector:
              cloud.google.com/gke-accelerator: nvidia-gb200
              cloud.google.com/gke-spot: "true"
              cloud.google.com/placement-policy-name: gb200-4-1x72-placement-policy
              node.kubernetes.io/instance-type: a4x-highgpu-4g
            priorityClassName: medium
            restartPolicy: Never
            schedulingGates:
            - name: gke.io/topology-aware-auto-train
            terminationGracePeriodSeconds: 30
            tolerations:
            - key: nvidia.com/gpu
              operator: Exists
            - key: cloud.google.com/gke-queued
              operator: Exists
            - key: kubernetes.io/arch
              operator: Exists
            - key: cloud.google.com/gke-spot
              operator: Exists
            - effect: NoSchedule
              key: user-workload
              value: "true"
            volumes:
            - emptyDir:
                medium: Memory
              name: dshm
            - hostPath:
                path: /home/kubernetes/bin/nvidia
              name: library-dir-host
            - hostPath:
                path: /home/kubernetes/bin/gib
              name: gib
  ttlSecondsAfterFinished: 43200
