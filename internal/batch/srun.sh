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
  SLURM_LOCALID=$_i SLURM_PROCID=$((SLURM_NODEID * _tasks + _i)) "$@" <&0 &
  _pids+=($!)
done
for _pid in "${_pids[@]}"; do
  while wait "$_pid"; _code=$?; kill -0 "$_pid" 2>/dev/null; do :; done
  ((_code > _worst)) && _worst=$_code
done
exit "$_worst"
