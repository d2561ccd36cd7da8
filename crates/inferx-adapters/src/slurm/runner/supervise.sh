#!/usr/bin/env bash
# Usage: RUN TOKEN ATTEMPT ROW. Runs one row's launch command on a copy of the candidate's tree,
# as a batch job, on the login node or on a machine without Slurm, and leaves `results/`, `logs/` and `exit`.
#
# It is stopped through the attempt's `stop` file, so that no process is ever signalled by a
# number that may have passed to another.
shopt -s nullglob
run=$1 name=$2.$3.$4
stop=$run/attempt-$3/stop here=$run/attempt-$3/job-$4
mkdir "$here/started" || exit 0

allocation='' project='' stem='' result='' expects='' limit=0 command=() environment=()
# shellcheck source=/dev/null
source "$run/jobs/$4.sh"
[[ $allocation != local ]] || source "$run/local.sh"
workspace=$here/workspace${project:+/$project}
result=${result}_$name
signalled='' interrupted='' lost_step=''
trap 'signalled=1' TERM INT HUP

is_stopped() { [[ -e $stop || -n $signalled || ! -d $here/started ]]; }

is_overdue() { ((limit > 0 && SECONDS >= limit)); }

note() { echo "$2" >"$here/$1.$$" && mv -- "$here/$1.$$" "$here/$1"; }

finish() {
  note exit "$1"
  [[ $1 == cancelled ]] && exit 0
  (($1 == 0)) || touch "$stop"
  exit "$1"
}

launch() {
  set -- "${command[@]}"
  local bin=$run/bin
  [[ $allocation != sbatch ]] || { bin=$here/bin && mkdir "$bin" && ln -s "$run/bin/scancel" "$bin"; }
  [[ $allocation == local ]] || export PATH=$bin:$PATH INFERX_RELEASED=$here/released
  # Under any other value, srun would not hand the variables below to its tasks.
  export SLURM_EXPORT_ENV=ALL "${environment[@]}"
  export GITHUB_WORKSPACE="$workspace" RUNNER_NAME="${stem}_$name" RESULT_FILENAME="$result"
  [[ $allocation != local ]] || launch_here "$@"
  exec "$@"
}

# Whether Slurm cancelled more steps than the command stopped itself, through scancel or its srun.
# The step's node may say so twice, and srun says it too if the step was killed.
has_lost_step() {
  said() { LC_ALL=C sed '/inferx: the launch command calls scancel/q' "$here/job.log" | LC_ALL=C grep -aoE "$1"; }
  local by_node by_srun own
  by_node=$(said '\*\*\* STEP \S+ ON \S+ CANCELLED AT \S+ (\*|DUE to SIGNAL)' | cut -d ' ' -f 3 | sort -u | wc -l)
  by_srun=$(said 'srun: Job step aborted' | wc -l)
  own=$(said 'srun: .*(forcing job termination|sending Ctrl-C|Terminating (StepId|job step))' | wc -l)
  ((by_node > own || by_srun > own))
}

# Waits for the command. If it must stop, its process group gets 20 seconds to tidy up.
watch() {
  local patience=40
  while kill -0 "$1" 2>/dev/null && ! is_stopped && ! is_overdue; do
    [[ $allocation != launcher ]] || touch "$here/alive"
    sleep 0.5
  done
  ! kill -0 "$1" 2>/dev/null || interrupted=1
  ! has_lost_step || lost_step=1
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

# Prints `cancelled`, `preempted` or `timeout` if Slurm ended a job of this row. The command's exit code cannot
# tell, since a script may trap the signal. Slurm hides how a job ended while it is COMPLETING.
ended_by_slurm() {
  local patience=90 listing id state preempted job ending=''
  while listing=$(timeout 15 squeue --noheader --all --me --states=all --sort=i \
    --Format='ArrayJobID:|,State:|,PreemptTime:|,Name:' 2>/dev/null | grep -F -- "$name") &&
    [[ $allocation == launcher && $listing == *'|COMPLETING|'* ]] && ((patience--)); do
    touch "$here/alive" && sleep 1
  done
  while IFS='|' read -r id state preempted job; do
    [[ $job =~ "$name"\ *$ && ($allocation == launcher || $id == "$SLURM_JOB_ID") ]] || continue
    [[ $preempted != *[0-9]* ]] || state=PREEMPTED
    case $state in
      CANCELLED | COMPLETING)
        [[ $allocation == launcher ]] && grep -qsx -- "$id" "$here/released" || { echo cancelled && return; }
        ;;
      PREEMPTED) echo preempted && return ;;
      TIMEOUT) ending=timeout ;;
      *) ending='' ;; # The launcher went on with another job.
    esac
  done <<<"$listing"
  echo "$ending"
}

results=("$result*.json" 'agg_*.json' 'results*.json')
logs=({,results/}'*.log'{,'.[0-9]*',.old,.gz})
declare -A committed_size committed_sum

# shellcheck disable=SC2068
matching() { (IFS='' && for file in $@; do [[ ! -f $file ]] || printf '%s\0' "$file"; done); }

# The tree may hold old logs and results, which are not this job's.
note_committed() {
  while IFS= read -rd '' file; do
    committed_size[$file]=$(stat -Lc %s -- "$file") committed_sum[$file]=$(sha256sum <"$file")
  done < <(matching "${results[@]}" "${logs[@]}" '*logs.tar.gz')
}

# Moves what the job wrote of the matching files into a folder. Of a committed file, that is what it appended.
take() {
  local folder=$here/$1 file size
  mkdir "$folder" || return
  while IFS= read -rd '' file; do
    size=${committed_size[$file]:-0}
    [[ $file != */* ]] || mkdir -p "$folder/${file%/*}"
    if ((size == 0)) || [[ $(head -c "$size" -- "$file" | sha256sum) != "${committed_sum[$file]}" ]]; then
      [[ -s $file || -z ${committed_sum[$file]} ]] || continue
      if [[ -L $file ]]; then cp -- "$file" "$folder/$file"; else mv -- "$file" "$folder/$file"; fi
    elif (($(stat -Lc %s -- "$file") > size)); then
      tail -c "+$((size + 1))" -- "$file" >"$folder/$file"
    fi
  done < <(matching "${@:2}")
}

collect() {
  take results "${results[@]}"
  take logs "${logs[@]}" '*logs.tar.gz'
  for file in "$here/logs/"*logs.tar.gz; do tar -xzf "$file" -C "$here/logs" && rm -- "$file"; done
}

has_result() {
  local found=("$here/results/agg_"*.json)
  [[ $expects == eval ]] && found+=("$here/results/results"*.json) || found+=("$here/results/$result"*.json)
  ((${#found[@]}))
}

[[ $allocation != sbatch ]] || note submitted "$SLURM_JOB_ID"
[[ $allocation != local ]] || take_turn
is_stopped && finish cancelled
echo "inferx: $name on ${SLURM_JOB_NODELIST:-$HOSTNAME}"
mkdir "$here/workspace"
tar -xzf "$run/tree.tar.gz" --no-same-owner -C "$here/workspace" || finish 1
cd -- "$workspace" || finish 1
note_committed

set -m
launch </dev/null &
group=$!
set +m
[[ $allocation != local ]] || { guard "$group" 8>&- & }
watch "$group"
code=$?
# Slurm signals a job's steps before its script, so a failure may turn out to be a cancellation.
((code == 0)) || is_stopped || sleep 1
if [[ $allocation == local ]]; then
  disown $! && kill -KILL $!
  end_leftovers
  ending='' && [[ -n $interrupted ]] && ! is_stopped && ending=timeout
else
  ending=$(ended_by_slurm)
fi
[[ $allocation != launcher ]] || release
collect
cd /

if ((code == 0)) && [[ -z $ending$signalled$interrupted ]] && has_result; then
  [[ -z $lost_step ]] || { echo "inferx: a step of its job was cancelled from outside" && finish cancelled; }
  rm -rf -- "$here/workspace"
  finish 0
fi
[[ $ending == preempted ]] && echo "inferx: its Slurm job was preempted" && finish cancelled
[[ $ending == timeout ]] && echo "inferx: error: its job was ended: it exceeded its time limit" && finish 124
grep -aq 'DUE TO TIME LIMIT' "$here/job.log" && finish 124
[[ $ending == cancelled ]] && echo "inferx: its Slurm job was cancelled" && finish cancelled
is_stopped && finish cancelled
((code != 0)) || echo "inferx: error: the launch command left no $expects result in $workspace"
finish $((code ? code : 1))
