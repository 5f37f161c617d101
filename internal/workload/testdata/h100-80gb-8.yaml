apiVersion: v1
kind: Pod
metadata:
  annotations:
    devices.gke.io/container.tcpx-daemon: |
      - path: /dev/nvidia0
      - path: /dev/nvidia1
      - path: /dev/nvidia2
      - path: /dev/nvidia3
      - path: /dev/nvidia4
      - path: /dev/nvidia5
      - path: /dev/nvidia6
      - path: /dev/nvidia7
      - path: /dev/nvidiactl
      - path: /dev/nvidia-uvm
    networking.gke.io/default-interface: eth0
    networking.gke.io/interfaces: '[{"interfaceName":"eth0","network":"default"},{"interfaceName":"eth1","network":"vpc1"},{"interfaceName":"eth2","network":"vpc2"},{"interfaceName":"eth3","network":"vpc3"},{"interfaceName":"eth4","network":"vpc4"}]'
  labels:
    xpk.google.com/workload: train
spec:
  containers:
  - args:
    - python3 train.py
    env:
    - name: NCCL_SOCKET_IFNAME
      value: eth0
    - name: NCCL_GPUDIRECTTCPX_CTRL_DEV
      value: eth0
    - name: NCCL_GPUDIRECTTCPX_SOCKET_IFNAME
      value: eth1,eth2,eth3,eth4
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
      value: tcpx
    - name: COMMAND
      value: python3 train.py
    - name: LD_LIBRARY_PATH
      value: /usr/local/nvidia/lib64
    image: python:3.12
    name: gpu-image
    resources:
      limits:
        nvidia.com/gpu: "8"
    securityContext:
      capabilities:
        add:
        - IPC_LOCK
    volumeMounts:
    - mountPath: /dev/shm
      name: dshm
    - mountPath: /usr/local/nvidia/lib64
      name: libraries
      readOnly: true
    - mountPath: /tmp
      name: tcpx-socket
  initContainers:
  - command:
    - /tcpgpudmarxd/build/app/tcpgpudmarxd
    - --gpu_nic_preset
    - a3vm
    - --gpu_shmem_type
    - fd
    - --uds_path
    - /run/tcpx
    - --setup_param
    - \"--verbose 128 2 0 \"
    env:
    - name: LD_LIBRARY_PATH
      value: /usr/local/nvidia/lib64
    image: us-docker.pkg.dev/gce-ai-infra/gpudirect-tcpx/tcpgpudmarxd-dev:v2.0.12
    name: tcpx-daemon
    resources: {}
    restartPolicy: Always
    securityContext:
      capabilities:
        add:
        - NET_ADMIN
    volumeMounts:
    - mountPath: /usr/local/nvidia/lib64
      name: libraries
    - mountPath: /hostsysfs
      name: sys
    - mountPath: /hostprocsysfs
      name: proc-sys
    - mountPath: /run/tcpx
      name: tcpx-socket
  nodeSelector:
    cloud.google.com/gke-accelerator: nvidia-h100-80gb
    node.kubernetes.io/instance-type: a3-highgpu-8g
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
      path: /home/kubernetes/bin/nvidia/lib64
    name: libraries
  - emptyDir: {}
    name: tcpx-socket
  - hostPath:
      path: /sys
    name: sys
  - hostPath:
      path: /proc/sys
    name: proc-sys
