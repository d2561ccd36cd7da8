- config-keys:
    - smollm-bf16-cpu-sglang
  description:
    - "Serve SmolLM2 on a CPU."
  pr-link: https://github.com/OWNER/REPOSITORY/pull/1
