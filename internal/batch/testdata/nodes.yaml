apiVersion: batch/v1
kind: Job
metadata:
  annotations:
    slipway.dev/script: jobs/train.sh
    slipway.dev/user: user
  labels:
    kueue.x-k8s.io/queue-name: multislice-queue
    slipway.dev/batch: script
  name: big-run-12345678
  namespace: default
spec:
  backoffLimit: 0
  completionMode: Indexed
  completions: 2
  parallelism: 2
  suspend: true
  template:
    metadata:
      annotations:
        kueue.x-k8s.io/podset-preferred-topology: kubernetes.io/hostname
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: cloud.google.com/gke-nodepool
                operator: NotIn
                values:
                - cpu-np
              - key: cloud.google.com/gke-tpu-accelerator
                operator: DoesNotExist
      containers:
      - command:
        - bash
        - -c
        - |
          trap 'trap "" TERM; kill 0; read -rd "" code <&9; code=${code##* }; exit $$((code ? code : 143))' TERM
          exec 8>&1 9< <(trap : TERM; bash -c -- "$1" 9>&1 >&8 8>&-; printf "%d\n %d" $? $?)
          (read -r code; exit "$code") <&9 & wait $!
        - slipway
        - |
          export SLURM_JOB_ID=12345678 SLURM_NODEID=$JOB_COMPLETION_INDEX SLURM_PROCID=$$((JOB_COMPLETION_INDEX * 1))
          export PATH=$PATH:/usr/local/nvidia/bin LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}/usr/local/nvidia/lib64
          _chdir='' _append=
          _input=''
          _output=''
          _error=''
          set --
          _scratch=$$(mktemp -d) || exit
          trap 'rm -rf -- "$_scratch"' EXIT
          trap : TERM
          printf %s "$SLIPWAY_SCRIPT" >"$_scratch/slurm_script"
          printf %s "$SLIPWAY_SRUN" >"$_scratch/srun"
          chmod +x "$_scratch"/*
          unset SLIPWAY_SCRIPT SLIPWAY_SRUN
          export PATH=$PATH:$_scratch SLURM_SUBMIT_DIR=$PWD SLURM_JOBID=$SLURM_JOB_ID
          export SLURM_JOB_NODELIST=${SLURM_JOB_NODELIST:-$HOSTNAME} SLURMD_NODENAME=$HOSTNAME
          export SLURM_NODELIST=$SLURM_JOB_NODELIST
          [ -z "$_chdir" ] || cd -- "$_chdir" || exit
          [ -z "$_input" ] || exec <"$_input" || exit
          _copies=()
          create() { mkdir -p -- "$$(dirname -- "$1")" && : >>"$1" && { [ "$_append" ] || : >"$1"; } || exit; }
          if [ "$_error" ] && [ "$_error" != "$_output" ]; then
            create "$_error"
            exec 2> >(trap '' TERM; exec tee -a -- "$_error" >&2)
            _copies+=($!)
          fi
          if [ "$_output" ]; then
            create "$_output"
            exec > >(trap '' TERM; exec tee -a -- "$_output")
            _copies+=($!)
            [ "${#_copies[@]}" = 2 ] || exec 2>&1
          fi
          "$_scratch/slurm_script" "$@"
          _code=$?
          # Let the copies catch up, but not wait for what the script left in the background.
          exec >/dev/null 2>&1
          for _ in {1..50}; do kill -0 "${_copies[@]}" && sleep 0.1 || break; done
          exit "$_code"
        env:
        - name: SLURM_JOB_NAME
          value: Big run
        - name: SLURM_CLUSTER_NAME
          value: c1
        - name: SLURM_JOB_PARTITION
          value: multislice-queue
        - name: SLURM_JOB_USER
          value: user
        - name: SLURM_SUBMIT_HOST
          value: desk
        - name: SLURM_JOB_NUM_NODES
          value: "2"
        - name: SLURM_NNODES
          value: "2"
        - name: SLURM_NTASKS
          value: "2"
        - name: SLURM_NPROCS
          value: "2"
        - name: SLURM_NTASKS_PER_NODE
          value: "1"
        - name: SLURM_TASKS_PER_NODE
          value: 1(x2)
        - name: SLURM_CPUS_ON_NODE
          value: "16"
        - name: SLURM_JOB_CPUS_PER_NODE
          value: 16(x2)
        - name: SLURM_LOCALID
          value: "0"
        - name: SLURM_CPUS_PER_TASK
          value: "16"
        - name: SLURM_GPUS_ON_NODE
          value: "8"
        - name: SLURM_GPUS_PER_TASK
          value: "8"
        - name: SLURM_JOB_NODELIST
          value: big-run-12345678-0.big-run-12345678,big-run-12345678-1.big-run-12345678
        - name: SLIPWAY_SRUN
          value: |
            #!/usr/bin/env bash
            # Every node runs the script, so each starts only its own tasks.
            while [[ $1 == -u || $1 == --unbuffered ]]; do shift; done
            if [[ $# == 0 || $1 == -* ]]; then
              echo "srun: this srun takes a command and no options; put them in #SBATCH lines" >&2
              exit 2
            fi
            trap : TERM
            _tasks=${SLURM_TASKS_PER_NODE%%[!0-9]*} _pids=() _worst=0
            for ((_i = 0; _i < _tasks; _i++)); do
              SLURM_LOCALID=$_i SLURM_PROCID=$$((SLURM_NODEID * _tasks + _i)) "$@" <&0 &
              _pids+=($!)
            done
            for _pid in "${_pids[@]}"; do
              while wait "$_pid"; _code=$?; kill -0 "$_pid" 2>/dev/null; do :; done
              ((_code > _worst)) && _worst=$_code
            done
            exit "$_worst"
        - name: SLIPWAY_SCRIPT
          value: |
            #!/bin/sh
            #SBATCH -N2 --gpus-per-task=8 -c 16
            srun train
        image: ubuntu:22.04
        name: main
        resources:
          limits:
            nvidia.com/gpu: "8"
          requests:
            cpu: "16"
            nvidia.com/gpu: "8"
        volumeMounts:
        - mountPath: /dev/shm
          name: dshm
      nodeSelector:
        cloud.google.com/gke-accelerator: nvidia-h100-80gb
        node.kubernetes.io/instance-type: a3-highgpu-8g
      priorityClassName: medium
      restartPolicy: Never
      subdomain: big-run-12345678
      tolerations:
      - key: nvidia.com/gpu
        operator: Exists
      - key: user-workload
        operator: Exists
      volumes:
      - emptyDir:
          medium: Memory
        name: dshm
  ttlSecondsAfterFinished: 43200
---
apiVersion: v1
kind: Service
metadata:
  name: big-run-12345678
  namespace: default
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    batch.kubernetes.io/job-name: big-run-12345678
