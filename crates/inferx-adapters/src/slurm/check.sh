# shellcheck shell=bash
# Usage: WORK_DIR [PARTITION...]. Checks the login node without writing, and prints Slurm's version.
# WORK_DIR is empty where there is no runner.
folder=$1
programs=(sinfo scontrol srun timeout)
[[ -z $folder ]] || programs+=(sbatch squeue scancel tar gzip setsid sha256sum)
for program in "${programs[@]}"; do
  command -v "$program" >/dev/null || { echo "$program is not on the login node's PATH" >&2; exit 78; }
done
if [[ -n $folder ]]; then
  while [[ ! -e $folder ]]; do folder=$(dirname -- "$folder"); done
  [[ -d $folder && -w $folder ]] || { echo "$folder is not a folder that $(id -un) may write" >&2; exit 78; }
fi
# sinfo passes over a partition that it does not know, but sbatch refuses it.
for partition in "${@:2}"; do
  found=$(sinfo --local --noheader --partition="$partition" --format=%R) || exit
  [[ -n $found ]] || { echo "there is no partition $partition" >&2; exit 78; }
done
sinfo --version
