apiVersion: v1
kind: Pod
metadata:
  annotations:
    devices.gke.io/container.tcpxo-daemon: |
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
      - path: /dev/dmabuf_import_helper
    networking.gke.io/default-interface: eth0
    networking.gke.io/interfaces: '[{"interfaceName":"eth0","network":"default"},{"interfaceName":"eth1","network":"gpunet-0"},{"interfaceName":"eth2","network":"gpunet-1"},{"interfaceName":"eth3","network":"gpunet-2"},{"interfaceName":"eth4","network":"gpunet-3"},{"interfaceName":"eth5","network":"gpunet-4"},{"interfaceName":"eth6","network":"gpunet-5"},{"interfaceName":"eth7","network":"gpunet-6"},{"interfaceName":"eth8","network":"gpunet-7"}]'
  labels:
    xpk.google.com/workload: train
spec:
  containers:
  - args:
    - python3 train.py
    env:
    - name: NCCL_LIB_DIR
      value: /usr/local/nvidia/lib64
    - name: NCCL_FASTRAK_LLCM_DEVICE_DIRECTORY
      value: /dev/aperture_devices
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
      value: tcpxo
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
    - mountPath: /usr/local/nvidia/lib64
      name: libraries
      readOnly: true
    - mountPath: /dev/aperture_devices
      name: aperture-devices
  initContainers:
  - command:
    - /bin/sh
    - -c
    - chmod 755 /fts/entrypoint_rxdm_container.sh && exec /fts/entrypoint_rxdm_container.sh --num_hops=2
    env:
    - name: LD_LIBRARY_PATH
      value: /usr/local/nvidia/lib64
    image: us-docker.pkg.dev/gce-ai-infra/gpudirect-tcpxo/tcpgpudmarxd-dev:v1.0.21
    name: tcpxo-daemon
    resources: {}
    restartPolicy: Always
    securityContext:
      capabilities:
        add:
        - NET_ADMIN
        - NET_BIND_SERVICE
    volumeMounts:
    - mountPath: /usr/local/nvidia/lib64
      name: libraries
    - mountPath: /hostsysfs
      name: sys
    - mountPath: /hostprocsysfs
      name: proc-sys
  nodeSelector:
    cloud.google.com/gke-accelerator: nvidia-h100-mega-80gb
    node.kubernetes.io/instance-type: a3-megagpu-8g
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
  - hostPath:
      path: /dev/aperture_devices
    name: aperture-devices
  - hostPath:
      path: /sys
    name: sys
  - hostPath:
      path: /proc/sys
    name: proc-sys
