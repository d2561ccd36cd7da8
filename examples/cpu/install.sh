#!/usr/bin/env bash
# Puts both releases of SGLang and the model in $CPU_ENGINES. It borrows the Python of `inferx rehearse --setup`.
set -euo pipefail

python=${INFERX_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/inferx}/rehearsal/python
mkdir -p "$CPU_ENGINES"
ln -sfn "$python" "$CPU_ENGINES/python"
ln -sfn "$(realpath "$(dirname "$0")/../../crates/inferx-adapters/src/rehearsal/harness")" "$CPU_ENGINES/harness"
for pair in 0.5.19:5.12.1 1.0.1:5.19.0; do
  install=("$python/bin/python" -m pip install --quiet --no-compile --only-binary=:all: --target "$CPU_ENGINES/sglang-${pair%:*}")
  "${install[@]}" --no-deps --python-version 3.12 --platform manylinux_2_34_x86_64 "sglang==${pair%:*}"
  "${install[@]}" "transformers==${pair#*:}"
done
HF_HUB_CACHE=$CPU_ENGINES/hub "$python/bin/hf" download HuggingFaceTB/SmolLM2-135M-Instruct --exclude '*/*'
