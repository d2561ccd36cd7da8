#!/usr/bin/env bash
# Serves the release that $IMAGE names from its wheel, and measures it with InferenceX's client.
set -euo pipefail

tag=${IMAGE%@*}
release=$CPU_ENGINES/sglang-${tag##*:v}
export PATH=$CPU_ENGINES/python/bin:$PATH HF_HUB_CACHE=$CPU_ENGINES/hub HF_HUB_OFFLINE=1
export SGLANG_USE_CPU_ENGINE=1 SGLANG_CPU_OMP_THREADS_BIND=0 TORCHDYNAMO_DISABLE=1 OMP_NUM_THREADS=1

RELEASE=$release PYTHONPATH=site:$CPU_ENGINES/harness:$release python3 -m sglang.launch_server \
  --model-path "$MODEL" --host 127.0.0.1 --port "$PORT" \
  --device cpu --attention-backend torch_native --sampling-backend pytorch --grammar-backend none \
  --disable-overlap-schedule --max-total-tokens 4096 >server.log 2>&1 &
server=$!
trap 'kill $server' EXIT
until grep -q 'ready to roll' server.log; do
  kill -0 $server
  sleep 2
done

PYTHONPATH=$release python3 "$INFERENCEX_CHECKOUT/utils/bench_serving/benchmark_serving.py" \
  --backend vllm --base-url "http://127.0.0.1:$PORT" --model "$MODEL" --dataset-name random --ignore-eos \
  --random-input-len "$ISL" --random-output-len "$OSL" --random-range-ratio "$RANDOM_RANGE_RATIO" \
  --num-prompts $((CONC * 4)) --max-concurrency "$CONC" --percentile-metrics ttft,tpot,itl,e2el \
  --save-result --result-dir . --result-filename "$RESULT_FILENAME.json"
