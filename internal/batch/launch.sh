_scratch=$(mktemp -d) || exit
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
create() { mkdir -p -- "$(dirname -- "$1")" && : >>"$1" && { [ "$_append" ] || : >"$1"; } || exit; }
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
