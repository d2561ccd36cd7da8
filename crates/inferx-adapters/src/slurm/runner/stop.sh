# shellcheck shell=bash
# Usage: RUN TOKEN ATTEMPT [FOLDER...]. Stops a run: nothing more is submitted, and its jobs are
# cancelled. The FOLDERs are those of failed jobs, which must not be taken for cancelled ones later.
run=$1 token=$2 attempt=$3
# The jobs are cancelled even if the folder is gone or its disk is full.
if cd -- "$run" 2>/dev/null; then
  for folder in "${@:4}"; do mkdir -p "$folder/failed"; done
  touch "attempt-$attempt/stop"
  exec 9>>lock && flock --wait 60 9
fi 2>/dev/null
queue=$(squeue --noheader --all --me --format='%i %j') || exit
ours=()
while read -r id name; do
  # scancel refuses an array's `7_[1-9%2]` and a waiting heterogeneous job's `7+1`. `7` is the whole.
  [[ $name =~ "$token."([0-9]+)\.[0-9]+$ ]] && ((BASH_REMATCH[1] <= attempt)) && ours+=("${id%%[_+]*}")
done <<<"$queue"
((${#ours[@]} == 0)) || scancel --quiet "${ours[@]}"
