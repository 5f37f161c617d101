apiVersion: v1
kind: Pod
metadata:
  annotations:
    networking.gke.io/default-interface: eth0
    networking.gke.io/interfaces: '[{"interfaceName":"eth0","network":"default"},{"interfaceName":"eth1","network":"gvnic-1"},{"interfaceName":"eth2","network":"rdma-0"},{"interfaceName":"eth3","network":"rdma-1"},{"interfaceName":"eth4","network":"rdma-2"},{"interfaceName":"eth5","network":"rdma-3"},{"interfaceName":"eth6","network":"rdma-4"},{"interfaceName":"eth7","network":"rdma-5"},{"interfaceName":"eth8","network":"rdma-6"},{"interfaceName":"eth9","network":"rdma-7"}]'
  labels:
    xpk.google.com/workload: train
spec:
  containers:
  - args:
    - python3 train.py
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
      value: "6002"
    - name: NODE_RANK
      valueFrom:
        fieldRef:
          fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
    - name: NNODES
      value: "2"
    - name: GPUS_PER_NODE
      value: "8"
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
        nvidia.com/gpu: "8"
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
    cloud.google.com/gke-accelerator: nvidia-h200-141gb
    node.kubernetes.io/instance-type: a3-ultragpu-8g
  priorityClassName: medium
  restartPolicy: Never
  terminationGracePeriodSeconds: 30
  tolerations:
  - key: nvidia.com/gpu
    operator: Exists
  - key: cloud.google.com/gke-queued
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
