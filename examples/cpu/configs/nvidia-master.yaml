smollm-bf16-cpu-sglang:
  image: lmsysorg/sglang:v0.5.19
  model: HuggingFaceTB/SmolLM2-135M-Instruct
  model-prefix: smollm
  runner: cpu
  precision: bf16
  framework: sglang
  multinode: false
  scenarios:
    fixed-seq-len:
    - isl: 32
      osl: 16
      search-space:
      - { tp: 1, conc-list: [2] }
