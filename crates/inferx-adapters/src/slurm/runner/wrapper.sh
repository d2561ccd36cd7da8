#!/usr/bin/env bash
# Comes before sbatch, salloc, srun and scancel on the PATH of a launcher that allocates for itself.
# It lowers the priority of each allocation, keeps it off unready nodes and, if it has no name,
# names it. Slurm has no environment variable for the first two. A batch job gets only scancel.
program=${0##*/}
while IFS= read -r real; do
  [[ $real -ef $0 ]] || break
done < <(type -aP "$program")
[[ -n $real ]] || { echo "$program: command not found" >&2; exit 127; }

# Slurm does not say who cancelled a job, so those that the launcher may have are noted here.
if [[ $program == scancel ]]; then
  squeue --noheader --all --me --states=PD,R,CF,S --format=%F >>"${INFERX_RELEASED:-/dev/null}"
  [[ -z $INFERX_RELEASED ]] || echo 'inferx: the launch command calls scancel' >>"${INFERX_RELEASED%/*}/job.log"
  exec "$real" "$@"
fi
if [[ $program == srun && (-n ${SLURM_JOB_ID:-} || " $* " == *' --jobid'[=\ ]*) ]]; then
  exec "$real" "$@"
fi

options=("--nice=${INFERX_NICE:-0}") own=''
# A batch script may name itself, and an option would override that.
[[ $program == sbatch ]] || options+=("--job-name=${RUNNER_NAME:-}")
# The last --exclude wins, so the launcher's own is joined with ours. Its options end at the first
# word that is neither one nor the value of one.
valued='^-([AaBbCcDdeFGiJLMmNnopqrSTtw]|-(account|chdir|comment|constraint|container-(image|mounts|name|workdir)'
valued+='|cpus-.*|error|export|gpus.*|gres|job-name|mem.*|mpi|nodelist|nodes|ntasks.*|output|partition|qos'
valued+='|reservation|time))$'
while [[ ${1:-} == -?* && $1 != -- ]]; do
  case $1 in
    --exclude=*) own=${1#*=} ;;
    --exclude | -x) own=${2:-} && shift ;;
    -x*) own=${1#-x} ;;
    *) options+=("$1") && [[ $1 =~ $valued && $# -gt 1 ]] && options+=("$2") && shift ;;
  esac
  shift
done
exclude=${INFERX_EXCLUDE:-}
if [[ -n $exclude && -z $own && $program == sbatch && -f ${1:-} ]]; then
  own=$(sed -En 's/^#SBATCH.*\s(--exclude[= ]|-x ?)(\S+).*/\2/p' -- "$1" | tr -d "\"'" | tail -n 1)
fi
exclude+=${exclude:+${own:+,}}$own
exec "$real" ${exclude:+"--exclude=$exclude"} "${options[@]}" "$@"
