#!/usr/bin/env bash
# A stand-in benchmark. It leaves the raw files that upstream's scripts leave, with made-up figures.
#
# The test steers it through the folder $CONTROL: it waits while `hold` or `hold-CONC` is there,
# and fails while `fail-CONC` is. It notes each start, with its environment, in `started/`.
# It ends with the commands in `after`, if that is there.
set -eu
env >"$(mktemp "$CONTROL/started/XXXXXX")"
echo "serving $MODEL from $IMAGE" >server.log
if [[ -e $CONTROL/fail-$CONC ]]; then
  cat "$CONTROL/fail-$CONC" >>server.log
  exit 1
fi
while [[ -e $CONTROL/hold || -e $CONTROL/hold-$CONC ]]; do sleep 0.2; done

measure() {
  printf '{"max_concurrency": %d, "total_token_throughput": %d, "output_throughput": %d, "mean_ttft_ms": 200,
    "mean_tpot_ms": 10, "num_prompts": 10, "completed": 10}' "$1" $(($1 * 900)) $(($1 * 100)) >"$2.json"
}

if [[ $EVAL_ONLY == true ]]; then
  echo '{"results": {"gsm8k": {"exact_match,strict-match": 0.96}}, "n-samples": {"gsm8k": {"effective": 1319}}}' \
    >results_1.json
elif [[ $IS_MULTINODE == true ]]; then
  for concurrency in $CONC_LIST; do measure "$concurrency" "${RESULT_FILENAME}_conc$concurrency"; done
else
  measure "$CONC" "$RESULT_FILENAME"
fi
# shellcheck source=/dev/null
[[ ! -e $CONTROL/after ]] || source "$CONTROL/after"
