# shellcheck shell=bash
# Usage: RUN. Unpacks a run's folder from standard input. It appears whole or not at all.
set -e
run=$1
mkdir -p -- "${run%/*}/" || exit 78
draft=$(mktemp -d -- "$run.XXXXXX") || exit 78
trap 'rm -rf -- "$draft"' EXIT
tar -xmf - --no-same-owner -C "$draft"
mkdir "$draft/attempt-1"
echo "1 $UID ${run##*/}" >"$draft/inferx-run"
chmod 700 "$draft"
mv -T -- "$draft" "$run" 2>/dev/null || [[ -d $run/jobs ]] ||
  { echo "$run is partly deleted: delete the rest" >&2 && exit 78; }
