#!/usr/bin/env bash
# Usage: RUN TOKEN ATTEMPT ROW. Runs one row's launch command on a copy of the candidate's tree,
# as a batch job or on the login node, and leaves `results/`, `logs/` and `exit`.
#
# It is stopped through the attempt's `stop` file, so that no process is ever signalled by a
# number that may have passed to another.
shopt -s nullglob
run=$1 name=$2.$3.$4
stop=$run/attempt-$3/stop here=$run/attempt-$3/job-$4
mkdir "$here/started" || exit 0

allocation='' project='' stem='' result='' expects='' command=() environment=()
# shellcheck source=/dev/null
source "$run/jobs/$4.sh"
workspace=$here/workspace${project:+/$project}
result=${result}_$name
signalled=''
trap 'signalled=1' TERM INT HUP

is_stopped() { [[ -e $stop || -n $signalled ]]; }

note() { echo "$2" >"$here/$1.$$" && mv -- "$here/$1.$$" "$here/$1"; }

finish() {
  note exit "$1"
  [[ $1 == cancelled ]] && exit 0
  (($1 == 0)) || touch "$stop"
  exit "$1"
}

launch() {
  set -- "${command[@]}"
  cd -- "$workspace" || exit
  [[ $allocation != launcher ]] || PATH=$run/bin:$PATH
  export "${environment[@]}" GITHUB_WORKSPACE="$workspace" RUNNER_NAME="${stem}_$name" RESULT_FILENAME="$result"
  exec "$@"
}

# Waits for the command. If it must stop, its process group gets 20 seconds to tidy up.
watch() {
  local patience=40
  while kill -0 "$1" 2>/dev/null && ! is_stopped; do
    [[ $allocation != launcher ]] || touch "$here/alive"
    sleep 0.5
  done
  kill -TERM -- "-$1" 2>/dev/null
  while kill -0 "$1" 2>/dev/null && ((patience--)); do sleep 0.5; done
  kill -KILL -- "-$1" 2>/dev/null
  wait "$1"
}

# Launchers count on their workflow to cancel the allocation that they leave behind.
release() {
  local id job
  squeue --noheader --all --me --format='%i %j' | while read -r id job; do
    [[ $job != *"$name" ]] || scancel --quiet "${id%%[_+]*}"
  done
}

collect() (
  cd -- "$workspace" && mkdir -p "$here/results" "$here/logs" || exit
  for file in "$result"*.json agg_*.json results*.json; do
    # A committed file of such a name, a baseline perhaps, is no result of this job.
    [[ ! $file -nt $here/unpacked ]] || mv -- "$file" "$here/results/"
  done
  for file in ./*.log results/*.log; do mv -- "$file" "$here/logs/"; done
  for file in ./*logs.tar.gz; do tar -xzf "$file" -C "$here/logs"; done
)

has_result() {
  local found=("$here/results/agg_"*.json)
  [[ $expects == eval ]] && found+=("$here/results/results"*.json) || found+=("$here/results/$result"*.json)
  ((${#found[@]}))
}

[[ $allocation == launcher ]] || note submitted "$SLURM_JOB_ID"
is_stopped && finish cancelled
echo "inferx: $name on ${SLURM_JOB_NODELIST:-$HOSTNAME}"
mkdir "$here/workspace"
tar -xzf "$run/tree.tar.gz" --no-same-owner -C "$here/workspace" || finish 1
# The archive gives every file and folder the same old time.
touch -r "$here/workspace" "$here/unpacked"

set -m
launch </dev/null &
set +m
watch $!
code=$?
[[ $allocation != launcher ]] || release
collect

if ((code == 0)) && has_result; then
  rm -rf -- "$here/workspace"
  finish 0
fi
# Slurm signals a job's steps before its script, so a failure may turn out to be a cancellation.
is_stopped || sleep 1
grep -aq 'DUE TO TIME LIMIT' "$here/job.log" && finish 124
is_stopped && finish cancelled
((code != 0)) || echo "inferx: error: the launch command left no $expects result in $workspace"
finish $((code ? code : 1))
