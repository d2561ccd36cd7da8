# What to try after a failed run, in order. The first rule that fits the failure, changes something and passes
# every check is taken. rules.rs says what each key means. Each rule must fit its own `example`, which a test checks.

# The names of one setting in each engine. Where a family sets none of them, the first is added.
settings:
  fraction:
    sglang: [--mem-fraction-static]
    vllm: [--gpu-memory-utilization]
    atom: [--gpu-memory-utilization]
    tensorrt-llm: [kv_cache_config.free_gpu_memory_fraction, --kv_cache_free_gpu_memory_fraction, --free_gpu_memory_fraction]
  graph:
    sglang: [--cuda-graph-max-bs-decode, --cuda-graph-max-bs]
    vllm: [--max-cudagraph-capture-size]
    tensorrt-llm: [cuda_graph_config.max_batch_size]
  batch:
    sglang: [--chunked-prefill-size]
    vllm: [--max-num-batched-tokens]
    atom: [--max-num-batched-tokens]
  slots:
    sglang: [--max-running-requests]
    vllm: [--max-num-seqs]
    atom: [--max-num-seqs]
  vision-attention: { sglang: [--mm-attention-backend] }
  deepgemm: { sglang: [SGLANG_ENABLE_JIT_DEEPGEMM, SGL_ENABLE_JIT_DEEPGEMM] }
  graph-estimate: { vllm: [VLLM_MEMORY_PROFILER_ESTIMATE_CUDAGRAPHS] }

known:
  - id: b300-vision-attention
    says: 'Only SM 10\.x and 11\.x are supported'
    gpus: [b300, gb300]
    setting: vision-attention
    value: { to: triton_attn }
    why:
      en: The vision encoder's FlashAttention kernel refuses this GPU
      zh: 视觉编码器的 FlashAttention 内核不支持该 GPU
    evidence: https://github.com/SemiAnalysisAI/InferenceX/pull/1422
    example: 'AssertionError: Only SM 10.x and 11.x are supported'

  - id: deepgemm-fault
    says: 'deep_?gemm.*(ILLEGAL_ADDRESS|illegal memory access)'
    setting: deepgemm
    value: { to: '0' }
    why:
      en: A DeepGEMM kernel faults, so other kernels take its place
      zh: DeepGEMM 内核出错，改用其他内核
    evidence: https://github.com/SemiAnalysisAI/InferenceX/pull/1421
    example: 'Exception: Capture cuda graph failed: CUDA driver error (/deepgemm/csrc/x.hpp:143): 700 (CUDA_ERROR_ILLEGAL_ADDRESS)'

  - id: stated-slots
    says: 'lower max_num_seqs to at most (?<value>\d+)'
    setting: slots
    value: stated
    why:
      en: The engine names the most requests that it has room for
      zh: 引擎给出了可容纳的最大请求数
    example: 'ValueError: max_num_seqs (1024) exceeds available Mamba cache blocks (856). Please lower max_num_seqs to at most 856'

  - id: fewer-slots
    says: 'with (?<value>\d+) dummy requests|smaller number for .--max-running-requests'
    setting: slots
    value: { halve: 1 }
    why:
      en: The engine asks for room for fewer requests, which still covers each point
      zh: 引擎要求减少可同时处理的请求数，减少后仍覆盖所有测量点
    example: 'RuntimeError: CUDA out of memory occurred when warming up sampler with 1024 dummy requests.'

# A failure that fits one of these gets no rule of `memory`.
small-cache:
  - id: higher-fraction
    says: &small-cache >-
      No available memory for the cache|larger than the (available KV cache|maximum number of tokens)|leaves? no (GPU )?(memory|room) for
      |exceeds available \w+ cache blocks|smaller number for .--max-running-requests
      |cache is too small|(raise|increas(e|ing)) .?(--)?(mem.fraction|gpu.memory.util|free_gpu_memory)
    setting: fraction
    value: { by: 0.03, limit: 0.95 }
    why:
      en: The KV cache was too small
      zh: KV 缓存过小
    example: 'RuntimeError: Not enough memory. Please try to increase --mem-fraction-static.'

  - id: no-graph-estimate
    says: *small-cache
    setting: graph-estimate
    value: { to: '0' }
    why:
      en: The KV cache was too small, and vLLM takes its estimate of the graphs' memory out of it
      zh: KV 缓存过小，且 vLLM 会从中扣除对计算图显存的估算值
    evidence: https://github.com/SemiAnalysisAI/InferenceX/pull/1395
    example: 'ValueError: No available memory for the cache blocks.'

# For GPU memory that runs out. No setting helps weights that do not fit, so that phase has no rule.
memory:
  - id: smaller-graphs
    phases: [capturing-graphs]
    setting: graph
    value: { halve: 8 }
    why:
      en: GPU memory ran out while graphs were captured
      zh: 捕获计算图时显存不足

  # vLLM measures its memory with one full batch, before the fraction has any effect.
  - id: smaller-profile
    phases: [sizing-cache]
    engines: [vllm, atom]
    setting: batch
    value: { halve: 2048 }
    why:
      en: GPU memory ran out while the engine tried its largest batch
      zh: 引擎试运行最大批次时显存不足

  - id: lower-fraction
    setting: fraction
    value: { by: -0.05, limit: 0.8 }
    why: &ran-out
      en: GPU memory ran out
      zh: 显存不足

  - { id: smaller-batch, setting: batch, value: { halve: 8192 }, why: *ran-out }
  - { id: lowest-fraction, setting: fraction, value: { by: -0.05, limit: 0.7 }, why: *ran-out }
  - { id: smallest-batch, setting: batch, value: { halve: 2048 }, why: *ran-out }
