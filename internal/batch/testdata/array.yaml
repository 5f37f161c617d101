apiVersion: batch/v1
kind: Job
metadata:
  annotations:
    slipway.dev/array: 0-15:4%2
    slipway.dev/script: jobs/train.sh
    slipway.dev/user: user
  labels:
    kueue.x-k8s.io/queue-name: multislice-queue
    slipway.dev/batch: script
  name: train-12345678
  namespace: default
spec:
  backoffLimitPerIndex: 0
  completionMode: Indexed
  completions: 4
  parallelism: 2
  podFailurePolicy:
    rules:
    - action: Ignore
      onPodConditions:
      - status: "True"
        type: DisruptionTarget
  suspend: true
  template:
    metadata: {}
    spec:
      activeDeadlineSeconds: 3600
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
              - key: cloud.google.com/gke-accelerator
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
          export SLURM_JOB_ID=$$((12345678 + JOB_COMPLETION_INDEX)) SLURM_NODEID=0 SLURM_PROCID=0
          _place=$JOB_COMPLETION_INDEX; set -- 0 4 4
          while ((_place >= $3)); do ((_place -= $3)); shift 3; done
          export SLURM_ARRAY_TASK_ID=$$(($1 + _place * $2))
          _chdir='' _append=
          _input=''
          _output='out/'$$(printf %01d 12345678)'_'$$(printf %01d ${SLURM_ARRAY_TASK_ID:-4294967294})'.log'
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
          value: train.sh
        - name: SLURM_CLUSTER_NAME
          value: c1
        - name: SLURM_JOB_PARTITION
          value: multislice-queue
        - name: SLURM_JOB_USER
          value: user
        - name: SLURM_SUBMIT_HOST
          value: desk
        - name: SLURM_JOB_NUM_NODES
          value: "1"
        - name: SLURM_NNODES
          value: "1"
        - name: SLURM_NTASKS
          value: "1"
        - name: SLURM_NPROCS
          value: "1"
        - name: SLURM_NTASKS_PER_NODE
          value: "1"
        - name: SLURM_TASKS_PER_NODE
          value: "1"
        - name: SLURM_CPUS_ON_NODE
          value: "1"
        - name: SLURM_JOB_CPUS_PER_NODE
          value: "1"
        - name: SLURM_LOCALID
          value: "0"
        - name: SLURM_MEM_PER_NODE
          value: "4096"
        - name: SLURM_ARRAY_JOB_ID
          value: "12345678"
        - name: SLURM_ARRAY_TASK_COUNT
          value: "4"
        - name: SLURM_ARRAY_TASK_MIN
          value: "0"
        - name: SLURM_ARRAY_TASK_MAX
          value: "12"
        - name: SLURM_ARRAY_TASK_STEP
          value: "4"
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
            #!/usr/bin/env python3
            #SBATCH -a 0-15:4%2 -t 1:00:00 --mem=4G -o out/%A_%a.log
            print('$$(HOME) $$$')
        image: ubuntu:22.04
        name: main
        resources:
          limits:
            memory: 4Gi
          requests:
            cpu: "1"
            memory: 4Gi
        volumeMounts:
        - mountPath: /dev/shm
          name: dshm
      nodeSelector:
        node.kubernetes.io/instance-type: n2-standard-32
      priorityClassName: medium
      restartPolicy: Never
      volumes:
      - emptyDir:
          medium: Memory
        name: dshm
  ttlSecondsAfterFinished: 43200
